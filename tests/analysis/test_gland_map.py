"""The prostate map and what is measured on it, on drawn cores."""

import numpy as np
import pytest
from scipy.special import softmax
from skimage.measure import points_in_poly

from tests.fieldmaps import DRAWN_UM_PER_PX, drawn_slide, field_map
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.overlays import close_up_cams, draw_overlay
from urolens.pipeline.prostate.carcinoma import call_carcinoma, patch_headline
from urolens.pipeline.prostate.glands import list_glands, reading_at
from urolens.pipeline.prostate.maps import outlines
from urolens.pipeline.review import Core, Region, Review, apply_review
from urolens.pipeline.scoring import summarise_slide

Y_MM, X_MM = (np.indices((1280, 1280)) + 0.5) * DRAWN_UM_PER_PX / 1000


def straight(length_mm, width_mm, degrees=0):
    """The tissue, and each pixel's place along it."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    x_mm, y_mm = X_MM - 4.4, Y_MM - 4.45
    along_mm = x_mm * cos + y_mm * sin + length_mm / 2
    across_mm = y_mm * cos - x_mm * sin
    return (along_mm >= 0) & (along_mm < length_mm) & (abs(across_mm) < width_mm / 2), along_mm


def bent(length_mm, width_mm, radius_mm):
    along_mm = np.arctan2(X_MM - 4.4, Y_MM - 4.45) * radius_mm + length_mm / 2
    across_mm = np.hypot(X_MM - 4.4, Y_MM - 4.45) - radius_mm
    return (along_mm >= 0) & (along_mm < length_mm) & (abs(across_mm) < width_mm / 2), along_mm


def box(kind, left_mm, top_mm, right_mm, bottom_mm, **more):
    corners_mm = [
        (left_mm, top_mm),
        (right_mm, top_mm),
        (right_mm, bottom_mm),
        (left_mm, bottom_mm),
    ]
    return Region(kind=kind, polygon_um=(1000 * np.array(corners_mm)).tolist(), **more)


def summary_of(tissue, classes, **corrections):
    return summarise_slide(PROSTATE, drawn_slide(tissue, classes), Review(**corrections))


CORES = {
    "straight": lambda: straight(8, 0.8),
    "slanted": lambda: straight(8, 0.8, 27),
    "diagonal": lambda: straight(8, 0.6, 45),
    "wide": lambda: straight(8, 2.2, 10),
    "bent": lambda: bent(8, 0.8, 3.5),
    "hooked": lambda: bent(8, 0.7, 2),
}


@pytest.mark.parametrize("shape", CORES)
def test_lengths_run_along_the_axis_with_and_without_gaps(shape):
    tissue, along_mm = CORES[shape]()
    foci = (along_mm < 0.45) | ((along_mm > 3) & (along_mm < 5))
    numbers = summary_of(tissue, 1 * foci).numbers
    lengths = [numbers[name] for name in ("tissue_mm", "tumour_mm", "tumour_with_gaps_mm")]
    assert lengths == pytest.approx([8, 2.45, 5], abs=0.1)


@pytest.mark.parametrize("shape", CORES)
def test_a_small_focus_at_the_end_of_a_core_keeps_its_length(shape):
    tissue, along_mm = CORES[shape]()
    numbers = summary_of(tissue, 1 * (along_mm > 7.55)).numbers
    assert numbers["tumour_mm"] == pytest.approx(0.45, abs=0.1)


@pytest.mark.parametrize(("excluded", "left_mm"), [((4.4, 0, 9, 9), 0.5), ((0, 4.45, 9, 9), 1)])
def test_an_exclusion_never_lengthens_a_fragment(excluded, left_mm):
    tissue, _ = straight(1, 0.8)
    numbers = summary_of(tissue, 2 * tissue, regions=[box("exclude", *excluded)]).numbers
    assert (numbers["tissue_mm"], numbers["tumour_mm"]) == pytest.approx([left_mm] * 2, abs=0.1)


def test_areas_and_the_share_of_pattern_4_do_not_go_by_whole_fields():
    tissue, along_mm = straight(6, 0.7)
    summary = summary_of(tissue, np.select([along_mm < 1.4, along_mm < 2], [1, 2]))
    assert summary.headline == "Carcinoma likely: Gleason 3+4 = 7, grade group 2"
    assert summary.areas_mm2["G3"] == pytest.approx(1.4 * 0.7, abs=0.03)
    assert summary.numbers["pattern_4_share"] == pytest.approx(0.3, abs=0.02)


def test_a_focus_of_a_third_of_a_millimetre_is_shown_for_review():
    tissue, _ = straight(8, 0.8)
    focus = np.hypot(X_MM - 4.48, Y_MM - 4.48) < 0.15  # On the corner of four fields.
    summary = summary_of(tissue, 1 * focus)
    assert (summary.status, summary.carcinoma) == ("uncertain", "cannot tell")
    assert summary.deciding[0].why == "Gleason pattern 3, would change the result"
    assert summary_of(tissue, 0 * focus).carcinoma == "unlikely"


@pytest.mark.parametrize(("length_mm", "call"), [(0.2, "unlikely"), (0.6, "cannot tell")])
def test_doubtful_tissue_is_always_shown_but_a_speck_of_it_leaves_carcinoma_unlikely(
    length_mm, call
):
    tissue, along_mm = straight(8, 0.8)
    doubtful = (along_mm > 3.6) & (along_mm < 3.6 + length_mm) & (Y_MM < 4.7)
    slide = drawn_slide(tissue, 1 * doubtful, logit=3.0)
    slide.readings.cams[:, 1] /= 4
    slide.readings.probabilities[:] = softmax(slide.readings.cams.mean(axis=(2, 3)), axis=1)
    summary = summarise_slide(PROSTATE, slide, Review())
    assert (summary.label, summary.status, summary.carcinoma) == ("benign", "uncertain", call)
    assert "would change the result" in summary.deciding[0].why


def test_a_drawn_pattern_counts_to_its_outline():
    tissue, _ = straight(6, 0.7)
    summary = summary_of(tissue, 0 * tissue, regions=[box("pattern", 2, 0, 2.3, 9, pattern="G4")])
    assert (summary.label, summary.status) == ("4+4", "graded")
    assert summary.numbers["tumour_mm"] == pytest.approx(0.3, abs=0.05)


def test_regions_smaller_than_a_field_count_by_their_own_area():
    tissue, _ = straight(6, 0.7)
    small = (4.49, 4.27, 4.58, 4.47)  # It holds the centre of no field.
    included = summary_of(tissue, 0 * tissue, regions=[box("include", *small)])
    assert included.areas_mm2["benign"] == pytest.approx(0.018, abs=0.004)
    excluded = summary_of(tissue, 0 * tissue, regions=[box("exclude", *small)])
    assert excluded.not_assessed == ["0.02 mm² of tissue is left out by the clinician."]


def test_the_card_says_why_its_areas_and_its_shares_differ():
    tissue, along_mm = straight(6, 0.7)
    speck = np.hypot(X_MM - 6.5, Y_MM - 4.45) < 0.13
    summary = summary_of(tissue, np.select([along_mm < 2, speck], [1, 3]))
    assert summary.facts["Share of the tumour"] == "pattern 3: 100%"
    uncounted = summary.facts["On the map, but too small or doubtful to count"]
    assert uncounted == f"pattern 5: {summary.areas_mm2['G5']:.2f} mm²"


@pytest.fixture(scope="module")
def glands():
    """A gland across the border of a focus, and single cells that form none."""
    tissue, _ = straight(6, 0.7)
    ring = abs(np.hypot(X_MM - 3.03, Y_MM - 4.45) - 0.08) < 0.02
    fields = drawn_slide(tissue, np.select([X_MM < 3, X_MM > 6], [1, 3]), epithelium=ring)
    return tissue, ring, apply_review(PROSTATE, fields, Review())


def test_a_gland_has_one_reading(glands):
    *_, reviewed = glands
    left, lumen, right = (reading_at(reviewed.fields, (x_um, 4450)) for x_um in (2950, 3030, 3110))
    (listed,) = list_glands(reviewed.fields)
    for gland in (lumen, right, listed):
        assert gland.probabilities == pytest.approx(left.probabilities)
        (ring_um,) = gland.rings_um
        assert np.hypot(*(ring_um - (3030, 4450)).T) == pytest.approx(100, abs=8)
    single_cells = reading_at(reviewed.fields, (6800, 4450))
    assert (single_cells.probabilities.argmax(), single_cells.rings_um) == (3, [])
    assert reading_at(reviewed.fields, (2950, 100)) is None


@pytest.mark.parametrize("overlay", ["classes", "cam"])
def test_a_map_stops_at_the_edge_of_the_tissue(glands, overlay):
    tissue, _, reviewed = glands
    alpha = draw_overlay(reviewed, overlay, cam_class="G3")[..., 3]
    step = len(tissue) // len(alpha)
    assert alpha.any()
    assert not alpha[~tissue[step - 1 :: step, step - 1 :: step]].any()


def test_a_close_ups_heat_stops_at_the_edge_of_the_tissue(glands):
    fields = glands[2].fields
    rim = int(fields.layout.tissue_mm2.argmin())
    cams = close_up_cams(PROSTATE, fields.layout, np.ones((4, 7, 7)), rim)
    assert (cams[0] > 0).tolist() == fields.layout.tissue_tiles(len(cams[0]))[rim].tolist()


def test_glands_are_painted_fully_and_single_cells_still_show(glands):
    tissue, ring, reviewed = glands
    alpha = draw_overlay(reviewed, "classes")[..., 3]
    stroma, single_cells = (alpha[tissue & (abs(X_MM - x_mm) < 0.1)] for x_mm in (4.5, 6.8))
    assert stroma.max() < 50 < single_cells.min() < alpha[ring].min()


def test_outlines_enclose_the_map(glands):
    ((ring_um,),) = outlines(glands[-1])["G5"]
    assert points_in_poly([(6100, 4450), (5900, 4450), (6100, 4900)], ring_um).tolist() == [1, 0, 0]


def test_each_core_is_judged_by_itself():
    fields = field_map("2222222222\n0002222000")
    fields.readings.probabilities[13:17] = (0.3, 0.05, 0.6, 0.05)
    summary = summarise_slide(PROSTATE, fields, Review())
    assert (summary.label, summary.status, summary.carcinoma) == ("4+4", "uncertain", "likely")
    assert [row["Gleason score"] for row in summary.cores] == ["4+4", "A focus to review"]
    assert "Fragment 2" in summary.reasons[0]
    assert "pattern 4: 0.2" in summary.facts["On the map, but too small or doubtful to count"]


def test_carcinoma_on_a_repeated_level_alone_brings_its_length_and_area():
    review = Review(cores=[Core(site="Level 2", fragments=[2], repeat=True)])
    summary = summarise_slide(PROSTATE, field_map("000000\n022200"), review)
    assert summary.numbers["tumour_mm"] == pytest.approx(0.75, abs=0.1)
    assert summary.areas_mm2["G4"] == summary.scored_mm2["G4"] > 0


@pytest.mark.parametrize(
    ("probabilities", "headline"),
    [
        ((0.04, 0.44, 0.5, 0.02), "Carcinoma likely (96%): pattern 3 or 4"),
        ((0.04, 0.04, 0.9, 0.02), "Carcinoma likely (96%): pattern 4"),
        ((0.5, 0.45, 0.04, 0.01), "Cannot tell if this is carcinoma (50%); if so, pattern 3"),
        ((0.97, 0.01, 0.01, 0.01), "Carcinoma unlikely (3%)"),
    ],
)
def test_the_call_heads_a_patch_and_tied_patterns_are_both_named(probabilities, headline):
    call = call_carcinoma(1 - probabilities[0], (0.1, 0.9))
    assert patch_headline(call, np.array(probabilities)) == headline


def test_slides_sort_by_the_call():
    drawings = ["0002000", "0222200", "0000000"]
    summaries = [summarise_slide(PROSTATE, field_map(one), Review()) for one in drawings]
    calls = [one.carcinoma for one in sorted(summaries, key=lambda one: one.concern)]
    assert calls == ["unlikely", "cannot tell", "likely"]
