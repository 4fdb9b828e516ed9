import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fieldmaps import field_map
from urolens.pipeline.bladder.budding import HOT_SPOT_RADIUS_UM, find_hot_spot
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
