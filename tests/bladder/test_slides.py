"""The shipped model on drawn slides, whose objects the fields' borders cut."""

import numpy as np
import pytest

from tests.bladder.drawn import discs, stained
from tests.synthetic import write_slide
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER


def analysed(circles_um, folder):
    rgb = stained(discs(*circles_um, size_px=(512, 1024)))
    with open_slide(write_slide(folder / "slide.tiff", rgb, 2.0, compression="zlib")) as slide:
        return analyse(slide, BLADDER, load_grader(BLADDER))


@pytest.mark.parametrize("seed", range(3))
def test_no_cut_nest_becomes_a_bud_or_makes_a_slide_infiltrative(seed, tmp_path):
    random = np.random.default_rng(seed)
    places_um = [(x, y) for x in range(200, 1900, 370) for y in range(190, 900, 330)]
    nests = [(*place + random.uniform(-70, 70, 2), random.uniform(90, 170)) for place in places_um]
    result = analysed(nests, tmp_path)
    assert not len(result.fields.readings.landmarks_um)
    assert result.summary.label == "mild"


def test_a_bud_on_a_border_is_counted_once(tmp_path):
    buds_um = np.array([(256, 130), (512, 400), (650, 256), (900, 512), (1024, 640)])
    found_um = analysed([(*bud, 24) for bud in buds_um], tmp_path).fields.readings.landmarks_um
    assert found_um[found_um[:, 0].argsort()] == pytest.approx(buds_um, abs=4)
