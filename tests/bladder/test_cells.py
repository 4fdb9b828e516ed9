"""What is brown or red need not be tumour: the shipped models on drawn fields that are spoilt."""

import pytest

from tests.bladder.drawn import BUDS, DAB, NEST, NOTHING, RED, discs, stained
from tests.spoiling import LAMPS, LINES, PENS, in_light, with_outline, with_pen
from urolens.catalogue import load_grader
from urolens.pipeline.bladder.cells import is_plain
from urolens.pipeline.fields import State
from urolens.pipeline.organs import BLADDER
from urolens.training.bladder.artefacts import fade
from urolens.training.stability import read_patch

PATTERNS = (NOTHING, NEST, BUDS)


def read(rgb):
    """By the model alone, so whatever slips past the step that masks ink is met here."""
    return read_patch(load_grader(BLADDER), rgb)


def calls(spoil, **stain):
    return [read(spoil(stained(tumour, **stain))).probabilities.argmax() for tumour in PATTERNS]


@pytest.mark.parametrize("lamp", LAMPS)
def test_the_light_changes_no_pattern(lamp):
    assert calls(lambda rgb: in_light(rgb, LAMPS[lamp], fall_off=0.2)) == [0, 1, 2]


@pytest.mark.parametrize("colour", [DAB, RED], ids=["DAB", "red"])
@pytest.mark.parametrize("share", [0.6, 0.4])
def test_faded_tumour_is_still_tumour(colour, share):
    assert calls(lambda rgb: fade(rgb, share), colour=colour) == [0, 1, 2]


def test_a_heavy_counterstain_changes_no_pattern():
    assert calls(lambda rgb: rgb, counterstain=2) == [0, 1, 2]


@pytest.mark.parametrize("line", LINES)
def test_a_drawn_outline_changes_no_pattern(line):
    assert calls(lambda rgb: with_outline(rgb, LINES[line], width_px=1)[0]) == [0, 1, 2]


@pytest.mark.parametrize("pen", ["red", "orange", "brown", "pink", "purple", "black"])
def test_pen_is_no_tumour_and_may_hide_some(pen):
    reading = read(with_pen(stained(NOTHING), PENS[pen])[0])
    assert (reading.probabilities.argmax(), reading.doubt) == (0, State.INK)


def test_black_grit_is_no_bud():
    rgb = stained(NOTHING)
    rgb[BUDS] = (35, 30, 30)
    assert not read(rgb).tumour.any()


def test_flat_brown_specks_are_no_buds_and_clear_nothing():
    rgb = stained(NOTHING)
    rgb[BUDS] = (110, 75, 45)
    reading = read(rgb)
    assert (reading.tumour.any(), reading.doubt) == (False, State.INK)


def test_only_counterstain_and_glass_go_without_the_network():
    assert is_plain(stained(NOTHING))
    assert is_plain(in_light(stained(NOTHING), LAMPS["warm"]))
    assert not is_plain(stained(discs((100, 100, 12)), strength=0.5))
    assert not is_plain(stained(~NOTHING))
