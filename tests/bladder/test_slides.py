"""The shipped model on drawn slides, whose objects the fields' borders cut."""

import numpy as np
import pytest
from scipy.spatial import KDTree

from tests.bladder.drawn import DAB, RED, discs, stained
from tests.synthetic import write_slide
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER


def analysed(circles_um, folder, colour=DAB):
    rgb = stained(discs(*circles_um, size_px=(512, 1024)), colour=colour)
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


# Half of a dense brown bud shows no nucleus, and can pass for dirt.
@pytest.mark.parametrize(("colour", "least"), [(RED, 5), (DAB, 4)], ids=["red", "DAB"])
def test_a_bud_on_a_border_is_counted_once(colour, least, tmp_path):
    buds_um = np.array([(256, 130), (512, 400), (650, 256), (900, 512), (1024, 640)])
    result = analysed([(*bud, 24) for bud in buds_um], tmp_path, colour)
    distances_um, nearest = KDTree(buds_um).query(result.fields.readings.landmarks_um)
    assert distances_um.max() < 8
    assert len(set(nearest)) == len(nearest) >= least
