import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bladder.drawn import discs
from tests.fieldmaps import field_map
from urolens.pipeline.bladder.budding import HOT_SPOT_RADIUS_UM, BudFinder, find_hot_spot
from urolens.pipeline.bladder.objects import bud_centres_um
from urolens.pipeline.fields import Layout
from urolens.pipeline.organs import BLADDER
from urolens.pipeline.review import Region, Review
from urolens.pipeline.scoring import summarise_slide

BUDS_UM = [(100, 100), (120, 140), (3000, 100), (3100, 120), (3200, 90), (3300, 100)]


def summary_of(drawing, **corrections):
    return summarise_slide(BLADDER, field_map(drawing, 3, buds_um=BUDS_UM), Review(**corrections))


def test_the_worst_supported_pattern_is_the_result():
    assert summary_of("00111111111222").label == "infiltrative"
    stray = summary_of("00111111111200")
    assert (stray.label, stray.status) == ("mild", "uncertain")
    assert stray.areas_mm2["infiltrative"] == 0.0625


def test_the_hot_spot_follows_the_clinician():
    drawing = "11111111111222"
    assert summary_of(drawing).hot_spot.count == 4
    assert summary_of(drawing, hot_spot_um=(0, 0)).hot_spot.count == 2
    assert summary_of(drawing, rejected={12}).hot_spot.count == 2
    necrosis = Region(kind="exclude", polygon_um=[(3250, 0), (3350, 0), (3350, 110), (3250, 110)])
    assert summary_of(drawing, regions=[necrosis]).hot_spot.count == 3


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_the_count_is_exact_and_no_circle_on_the_grid_holds_more(seed):
    buds_um = np.random.default_rng(seed).uniform(0, 2500, (80, 2))

    def counts(centres_um):
        distances_um = np.linalg.norm(buds_um - np.array(centres_um)[:, None], axis=-1)
        return (distances_um <= HOT_SPOT_RADIUS_UM).sum(axis=1)

    hot_spot = find_hot_spot(buds_um)
    assert hot_spot.count == counts([hot_spot.centre_um])[0]
    assert hot_spot.count >= counts(np.argwhere(np.ones((25, 25))) * 100).max()


def test_the_hot_spot_and_the_density_leave_out_specks_far_from_tumour():
    summary = summary_of("11100000000000")
    assert (summary.hot_spot.count, summary.hot_spot.centre_um[0] < 750) == (2, True)
    assert summary.numbers["buds_per_mm2"] == pytest.approx(2 / (3 * 0.0625))
    assert summary_of("00000000000000").hot_spot is None


def buds_by_field(mask, *, unknown=(), start=0):
    """The buds of a mask of 4 by 3 fields, found a field at a time, by the field that gave them."""
    cells = np.argwhere(np.ones((3, 4)))[:, ::-1]
    finder = BudFinder(Layout("slide", (256, 256), (4, 3), cells, np.ones(12), np.ones(12, int)))
    tiles = mask.reshape(3, 128, 4, 128).swapaxes(1, 2).reshape(12, 128, 128)
    read = range(finder.first_needed(start), 12)
    found = {i: finder.add(i, None if i in unknown else tiles[i]).round(2).tolist() for i in read}
    return [found[index] for index in range(start, 12)]


def near_borders(count):
    return st.builds(
        lambda line, off: 256 * line + off, st.integers(1, count - 1), st.integers(-45, 45)
    )


@given(st.lists(st.tuples(near_borders(4), near_borders(3), st.integers(8, 70)), max_size=12))
def test_borders_change_no_bud_and_nor_does_resuming(circles):
    mask = discs(*circles, size_px=(384, 512))
    found, whole = buds_by_field(mask), bud_centres_um(mask).round(2).tolist()
    assert np.ravel(sorted(bud for buds in found for bud in buds)) == pytest.approx(
        np.ravel(sorted(whole)), abs=0.02
    )
    assert buds_by_field(mask, start=10) == found[10:]


def test_the_tip_of_a_nest_in_an_unread_field_is_no_bud():
    mask = discs((215, 128, 100), size_px=(384, 512))
    assert not any(buds_by_field(mask, unknown=[0]))
