import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fieldmaps import FIELD_UM, field_map
from urolens.pipeline.fields import State
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.gleason import gleason_score
from urolens.pipeline.review import Core, Region, Review
from urolens.pipeline.scoring import summarise_slide


def summary_of(drawing, **corrections):
    return summarise_slide(PROSTATE, field_map(drawing), Review(**corrections))


@pytest.mark.parametrize(
    ("g3", "g4", "g5", "score", "group"),
    [
        (10, 0, 0, "3+3", 1),
        (99, 1, 0, "3+4", 2),
        (6, 94, 0, "4+3", 3),
        (4, 96, 0, "4+4", 4),
        (60, 38, 2, "3+5", 4),
        (30, 2, 68, "5+3", 4),
        (30, 69, 1, "4+5", 5),
        (30, 10, 60, "5+4", 5),
        (0, 4, 96, "5+5", 5),
        (5, 5, 0, "4+3", 3),
    ],
)
def test_isup_rules(g3, g4, g5, score, group):
    found = gleason_score({"G3": g3, "G4": g4, "G5": g5})
    assert (str(found), found.grade_group) == (score, group)


def test_a_benign_core_is_graded_and_still_offers_fields_to_look_at():
    summary = summary_of("0" * 20)
    assert (summary.status, summary.label) == ("graded", "benign")
    assert summary.deciding


@pytest.mark.parametrize(
    ("drawing", "label", "stray"), [("0011111311110", "3+3", 7), ("0000200000", "benign", 4)]
)
def test_one_stray_tile_neither_changes_the_score_nor_is_hidden(drawing, label, stray):
    summary = summary_of(drawing)
    assert (summary.label, summary.status) == (label, "uncertain")
    assert "would change" in summary.reasons[0]
    assert stray in [field.index for field in summary.deciding]


def test_a_stray_tile_that_would_lower_the_score_is_not_hidden_either():
    summary = summary_of("0222212220")
    assert (summary.label, summary.status) == ("4+4", "uncertain")
    assert summary.reasons[0].startswith("Gleason pattern 3 in 0.06 mm²")
    assert 5 in [field.index for field in summary.deciding]
    assert summary_of("2" * 30 + "1").status == "graded"  # Under 5%, it could not count anyway.


def test_the_clinicians_label_counts_at_any_amount_and_a_rejection_settles_the_doubt():
    assert summary_of("0011111311110", relabelled={7: "G5"}).label == "3+5"
    settled = summary_of("0011111311110", rejected={7})
    assert (settled.label, settled.status) == ("3+3", "graded")
    assert "left out by the clinician" in settled.not_assessed[0]


def test_regions_include_and_exclude():
    def strip(kind, first, last):
        left, right = first * FIELD_UM, last * FIELD_UM
        return Region(kind=kind, polygon_um=[(left, 0), (right, 0), (right, 300), (left, 300)])

    assert summary_of("1111100222").label == "3+4"
    assert summary_of("1111100222", regions=[strip("exclude", 7, 10)]).label == "3+3"
    assert summary_of("1111100222", regions=[strip("include", 5, 10)]).label == "4+4"
    assert summary_of("1111100222", regions=[strip("exclude", 0, 10)]).status == "refused"


def test_cores_are_scored_apart_and_as_the_clinician_groups_them():
    drawing = "11111100\n22200000\n22200000"
    apart = summary_of(drawing)
    assert [row["Gleason score"] for row in apart.cores] == ["3+3", "4+4", "4+4"]
    assert apart.facts["Highest score in a core"].startswith("Gleason 4+4")
    cores = [Core(site="Apex", fragments=[1, 2]), Core(site="Apex", fragments=[3], repeat=True)]
    grouped = summary_of(drawing, cores=cores)
    assert (apart.label, grouped.label) == ("4+3", "3+4")
    assert grouped.numbers["pattern_4_share"] == pytest.approx(1 / 3, abs=0.005)
    lengths_mm = grouped.numbers["tumour_mm"], grouped.numbers["tissue_mm"]
    assert lengths_mm == pytest.approx((2.25, 4), abs=0.05)


def test_tumour_on_a_repeated_level_alone_is_not_benign():
    cores = [Core(site="Level 2", fragments=[2], repeat=True)]
    assert summary_of("000000\n022200", cores=cores).label == "4+4"


def test_unassessed_tissue_is_never_benign():
    summary = summary_of("0000000000\nxxbb")
    assert summary.status == "uncertain"
    assert summary.cores[1]["Gleason score"] == "Not assessed"
    assert summary.areas_mm2["benign"] == pytest.approx(10 * 0.0625)
    assert len(summary.not_assessed) == 2


def test_a_worst_pattern_that_rests_on_unsure_fields_alone_is_uncertain():
    fields = field_map("1111111133")
    fields.readings.states[-2:] = State.UNFAMILIAR
    summary = summarise_slide(PROSTATE, fields, Review())
    assert (summary.label, summary.status) == ("3+5", "uncertain")


def test_a_grade_group_that_hangs_on_unsure_fields_names_its_rival():
    fields = field_map("2222222222")
    fields.readings.states[:3] = State.UNCERTAIN
    fields.readings.probabilities[:3] = (0.05, 0.3, 0.6, 0.05)
    summary = summarise_slide(PROSTATE, fields, Review())
    assert (summary.label, summary.status) == ("4+4", "uncertain")
    assert summary.headline == "Carcinoma likely: Gleason 4+3 to 4+4, grade group 3 to 4"
    assert summary.reasons == ["Where the model is unsure, its second choice would give 4+3."]


def test_the_scores_on_the_way_to_a_rival_are_named_and_the_closest_call_is_shown():
    fields = field_map("2" * 10)
    fields.readings.states[:] = State.UNCERTAIN
    fields.readings.probabilities[:] = (0.05, 0.2, 0.7, 0.05)
    fields.readings.probabilities[7] = (0.05, 0.4, 0.5, 0.05)
    summary = summarise_slide(PROSTATE, fields, Review())
    assert summary.reasons[-1].endswith("3+3 or 3+4 or 4+3.")
    assert next(field.index for field in summary.deciding if field.pattern == "G3") == 7


def test_a_weak_focus_leaves_a_core_benign_but_is_not_hidden():
    fields = field_map("0001110000")
    fields.readings.probabilities[3:6] = (0.2, 0.7, 0.05, 0.05)
    summary = summarise_slide(PROSTATE, fields, Review())
    assert (summary.label, summary.status) == ("benign", "uncertain")
    assert {field.index for field in summary.deciding} == {3, 4, 5}


def test_only_needle_biopsies_get_a_score():
    summary = summary_of("1111222", specimen="Treated")
    assert (summary.label, summary.cores) == ("G4", [])


@given(st.text("0123", min_size=1, max_size=30))
def test_the_worst_tile_is_in_the_result_or_makes_it_uncertain(drawing):
    summary = summary_of(drawing)
    if PROSTATE.classes.index(summary.pattern) < int(max(drawing)):
        assert summary.status == "uncertain"
