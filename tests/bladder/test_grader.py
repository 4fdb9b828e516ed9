"""The shipped model, on fields whose pattern is known by construction."""

import shutil

import numpy as np
import pytest

from tests.bladder.drawn import BUDS, DAB, NEST, NOTHING, RED, discs, scattered_buds, stained
from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.bladder.objects import bud_centres_um
from urolens.pipeline.errors import ModelError
from urolens.pipeline.fields import State
from urolens.pipeline.models import MANIFEST_FILE, SHIPPED_MODELS, Model
from urolens.pipeline.organs import BLADDER

CLASSES = BLADDER.classes


@pytest.fixture(scope="module")
def grader():
    return BladderGrader(Model.open(SHIPPED_MODELS / "bladder"))


def read(grader, rgb):
    return grader.read(rgb[None], grader.profile([rgb]))[0]


def pattern(grader, rgb):
    return CLASSES[read(grader, rgb).probabilities.argmax()]


@pytest.mark.parametrize("colour", [DAB, RED], ids=["DAB", "red"])
@pytest.mark.parametrize(
    ("tumour", "expected"), [(NOTHING, "non-tumour"), (NEST, "mild"), (BUDS, "infiltrative")]
)
def test_plain_patterns_are_graded(grader, colour, tumour, expected):
    reading = read(grader, stained(tumour, colour=colour))
    assert grader.candidates(reading.probabilities) == [CLASSES.index(expected)]
    assert reading.probabilities.sum() == pytest.approx(1)
    assert not reading.doubt


def test_shape_decides_and_not_the_stained_area(grader):
    crowded_buds, lone_nest = scattered_buds(32), discs((128, 128, 70))
    assert crowded_buds.mean() > 3 * lone_nest.mean()
    assert pattern(grader, stained(crowded_buds)) == "infiltrative"
    assert pattern(grader, stained(lone_nest)) == "mild"


@pytest.mark.parametrize("size_px", [(45, 45), (50, 77), (191, 130)])
def test_the_size_of_the_field_changes_no_pattern(grader, size_px):
    for circles, expected in (([], 0), ([(45, 45, 75)], 1), ([(45, 45, 22)], 2)):
        assert pattern(grader, stained(discs(*circles, size_px=size_px))) == CLASSES[expected]


def test_the_rim_of_a_nest_at_the_edge_is_neither_cleared_nor_surely_infiltrative(grader):
    reading = read(grader, stained(discs((128, -40, 120))))
    assert grader.candidates(reading.probabilities) not in ([0], [2])


def test_the_cam_and_the_outline_lie_on_the_bud(grader):
    reading = read(grader, stained(discs((200, 56, 22))))
    cam = reading.cams[CLASSES.index("infiltrative")]
    row, column = np.unravel_index(cam.argmax(), cam.shape)
    assert (np.array([column, row]) + 0.5) * 256 / len(cam) == pytest.approx((200, 56), abs=17)
    assert bud_centres_um(reading.tumour) == pytest.approx(np.array([[200, 56]]), abs=1)


def test_a_field_reads_the_same_in_any_stack(grader):
    fields = np.stack([stained(tumour) for tumour in (NEST, NOTHING, BUDS)])
    profile = grader.profile(list(fields))
    together, alone = grader.read(fields, profile)[2], grader.read(fields[2:], profile)[0]
    assert together.probabilities == pytest.approx(alone.probabilities, abs=1e-5)


def test_a_field_far_from_every_prototype_is_doubted(grader):
    strict = grader.with_head(grader.model.head | {"novelty_distance": np.array(0.01)})
    assert read(strict, stained(NEST)).doubt == State.UNFAMILIAR


def test_the_evidence_counts_objects_and_finds_neighbours(grader):
    rgb = stained(discs((90, 128, 130), (220, 40, 20), (220, 200, 20)))
    evidence = grader.explain(rgb, grader.profile([rgb]))
    assert [len(kind.polygons_um) for kind in evidence.outlines] == [1, 0, 2]
    assert all(stage.rgb.shape == rgb.shape for stage in evidence.stages)
    assert all(set(measure.quantiles) == set(CLASSES) for measure in evidence.measures)
    points = grader.model.evaluation.map_points
    assert {points[index].prediction for index in evidence.placement.neighbours} == {"mild"}


def test_an_empty_field_can_be_explained(grader):
    rgb = stained(NOTHING)
    assert {measure.value for measure in grader.explain(rgb, grader.profile([rgb])).measures} == {0}


def test_damaged_settings_are_named(tmp_path):
    folder = shutil.copytree(SHIPPED_MODELS / "bladder", tmp_path / "model")
    (folder / MANIFEST_FILE).write_text("{")
    with pytest.raises(ModelError, match=MANIFEST_FILE):
        BladderGrader(Model.open(folder))
