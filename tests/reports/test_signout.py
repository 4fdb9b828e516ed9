"""The clinician's report. A line of a drawn slide is a fragment."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fieldmaps import field_map
from tests.reports.desk import BENIGN, G33, G34, G44
from tests.reports.made_up import add_patch, add_slide
from urolens.cases.records import Case, Item
from urolens.cases.signout import editing
from urolens.cases.signout.entries import Entry, Values
from urolens.cases.signout.row import RowKey
from urolens.cases.signout.text import rows_to_assess, summary_lines
from urolens.cases.signout.totals import sign_outs
from urolens.cases.signout.wording import authorship, headline
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.gleason import Score
from urolens.pipeline.review import Core, Review
from urolens.pipeline.scoring import summarise_slide
from urolens.upgrade import format_1

FIXTURES = Path(__file__).parents[1] / "fixtures"
SIX_CORES = """PROSTATE, NEEDLE BIOPSY

1. Left apex: Acinar adenocarcinoma, Gleason 4+3 = 7, grade group 3. 70% pattern 4. \
Tumour length 6.0 of 15.0 mm (40%). Cribriform growth present.
2. Left mid: Acinar adenocarcinoma, Gleason 3+4 = 7, grade group 2. 25% pattern 4. \
Tumour length 4.0 of 15.0 mm (27%).
3. Left base: Benign prostatic tissue. Tissue length 15.0 mm.
4. Right apex: Benign prostatic tissue. Tissue length 15.0 mm. Chronic inflammation.
5. Right mid: Benign prostatic tissue. Tissue length 15.0 mm.
6. Right base: Benign prostatic tissue. Tissue length 15.0 mm.

SUMMARY
Positive cores: 2 of 6
Highest score: Gleason 4+3 = 7, grade group 3 (Left apex)
Overall score: Gleason 4+3 = 7, grade group 3
Of all tumour: 52% pattern 4
Tumour length: 10.0 of 90.0 mm (11%)
Longest in one core: 6.0 mm
Cribriform growth: Present (Left apex)
Not identified: intraductal carcinoma, perineural invasion, lymphovascular invasion, \
seminal vesicle invasion, extraprostatic extension
Not assessed: high-grade PIN
Tumour lengths leave out benign gaps.

A UroLens model (research use only, not for diagnosis) gave a second opinion. \
It differed on: Left apex (4+4, GG 4); Right mid (3+3, GG 1).
"""


def test_six_cores_are_signed_out(store, case, desk):
    add_slide(store, case, "\n".join([G44, G34, BENIGN]))
    add_slide(store, case, "\n".join([BENIGN, G33, BENIGN]))
    for number, site in enumerate(["apex", "mid", "base"] * 2):
        desk.enter(number, site=f"{'Right' if number > 2 else 'Left'} {site}", tissue_mm=15)
    desk.enter(
        0, diagnosis="4+3", pattern_4_percent=70, tumour_mm=6, **{"Cribriform growth": "Present"}
    )
    desk.enter(1, tumour_mm=4)
    desk.enter(3, remark="chronic inflammation")
    desk.enter(4, diagnosis="benign")
    desk.confirm()
    for finding in PROSTATE.findings[:-1]:
        for row in rows_to_assess(desk.report, finding):
            editing.answer_finding(store, row.key, finding, is_absent=True)
    assert desk.text == SIX_CORES


def test_the_case_follows_opinions_given_on_each_slide(store, case, desk):
    for opinion in ("4+3", "3+4", "benign") * 2:
        add_slide(store, case, f"{G44}\n{G44}", own_opinion=opinion)
    assert desk.report.totals.highest == Score(4, 3)
    assert desk.report.totals.overall == (Score(3, 4), Score(4, 3))
    assert desk.report.model_totals.highest == Score(4, 4)
    assert authorship(desk.report).startswith("Draft")


def test_the_highest_core_reaches_the_line(store, case, desk):
    assert add_slide(store, case, f"{G34}\n{G33}\n{G44}\n{BENIGN}").original.label == "3+4"
    line = "Carcinoma in 3 of 4 cores: highest Gleason 4+4 = 8, grade group 4; overall 3+4"
    assert (headline(desk.report), desk.report.totals.overall) == (line, (Score(3, 4),))
    assert authorship(desk.report).startswith("Model’s opinion, not confirmed")
    with store.editing(Item, desk.report.items[0].id) as item:
        item.reported_by = "slide"
    assert (len(desk.report.rows), headline(desk.report)) == (1, line)


def test_the_line_gives_the_pathologists_overall_score(store, case, desk):
    add_slide(store, case, f"{G34}\n{G44}")
    editing.give_overall_score(store, case.id, "4+3", None)
    assert headline(desk.report).endswith("4+4 = 8, grade group 4; overall 4+3")


def test_a_patchs_row_names_patterns_that_tie_and_assumes_no_specimen(store, case, desk):
    with store.editing(Item, add_patch(store, case, "G3").id) as item:
        item.original.carcinoma = "likely"
        item.original.probabilities = {"benign": 0.04, "G3": 0.5, "G4": 0.44, "G5": 0.02}
    assert desk.text.startswith("PROSTATE\n")
    assert "[Model, not confirmed, pattern 3 or 4: " in desk.text
    add_patch(store, case, "G3")
    assert headline(desk.report).endswith("highest Gleason pattern 3 or 4")
    desk.confirm()
    assert "3 or 4" not in desk.text


def test_what_is_not_confirmed_stays_in_brackets(store, case, desk):
    add_slide(store, case, f"{G34}\n{G44}")
    desk.enter(0, diagnosis="4+3")
    first, second = desk.text.split("\n\n")[1].splitlines()
    assert "fragment 1: Carcinoma, Gleason 4+3 = 7, grade group 3. [Model, not confirmed" in first
    assert "pattern 4" not in first  # The model's 25% belongs to its 3+4.
    assert "fragment 2: [Model, not confirmed" in second
    lines = summary_lines(desk.report)
    assert all(
        lines[label].endswith("[not confirmed]") for label in lines.keys() - {"Not assessed"}
    )
    desk.enter(1, diagnosis="4+4")
    lines = summary_lines(desk.report)
    assert lines["Positive cores"] == "2 of 2"
    assert lines["Tumour length"].endswith("[not confirmed]")


def test_nothing_of_the_model_shows_while_it_is_held_back(store, case, desk):
    item = add_slide(store, case, f"{G34}\n{G44}", held_back=True)
    assert headline(desk.report) == "No diagnosis yet"
    desk.enter(0, diagnosis="benign")
    desk.confirm()
    assert headline(desk.report) == "No carcinoma detected in 1 core; 1 without a diagnosis"
    assert not any(row.model.given or row.is_uncertain for row in desk.report.rows)
    assert not any(word in desk.text for word in ("Gleason", "mm", "odel"))
    with store.editing(Item, item.id) as shown:
        shown.held_back = False
    desk.enter(0, diagnosis="3+4")
    assert desk.report.rows[0].entry.blind_diagnosis == "benign"


def test_a_focus_to_review_is_not_proposed_as_benign(store, case, desk):
    item = add_slide(store, case, f"{G44}\n{BENIGN}")
    with store.editing(Item, item.id) as edited:
        edited.original.core_scores[1].needs_review = True
    desk.confirm()
    assert [row.own.diagnosis for row in desk.report.rows] == ["4+4", None]
    assert not desk.report.is_confirmed


def test_entries_survive_regrouping(space, store, case, desk):
    item = add_slide(store, case, f"{G34}\n{G44}\n{BENIGN}")
    desk.enter(1, diagnosis="4+5", **{"Perineural invasion": "Present"})
    desk.confirm()
    signed = desk.text
    with space.correcting(item.id) as review:
        review.cores = [Core(site="Left apex", fragments=[1, 2])]
    assert not desk.report.is_confirmed
    assert "Gleason 4+5" in desk.text
    space.undo_correction(item.id)
    assert desk.text == signed

    with space.correcting(item.id) as review:
        review.cores = [Core(site="Left apex", fragments=[1, 2])]
    editing.settle_earlier(store, RowKey(item.id, (1, 2)), (2,), keep=True)
    editing.settle_earlier(store, RowKey(item.id, (1, 2)), (1,), keep=True)
    row = desk.report.rows[0]
    assert (row.name, row.own.diagnosis, row.earlier) == ("Left apex", "4+5", ())
    assert row.findings == {"Perineural invasion": "Present"}


@pytest.mark.parametrize(("again", "is_same_tissue"), [(f"{G33}\n{G33}", True), ("1\n1\n1", False)])
def test_entries_survive_a_new_analysis(space, store, case, desk, again, is_same_tissue):
    item = add_slide(store, case, f"{G34}\n{G44}")
    desk.confirm()
    space.analyse_again(item.id)
    assert "Gleason 4+4" in desk.text
    other = add_slide(store, store.add(Case(alias="Other")), again)
    with store.editing(Item, item.id) as done:
        done.original, done.geometry, done.stage = other.original, other.geometry, "done"
    second = desk.report.rows[1]
    assert (second.own.diagnosis == "4+4") == is_same_tissue == (not second.earlier)
    assert "Gleason 4+4" in desk.text


def test_two_windows_lose_nothing_and_confirm_only_what_they_saw(space, store, case, desk):
    item = add_slide(store, case, G34)
    (stale,) = desk.report.rows
    desk.enter(0, tumour_mm=3)
    editing.enter(store, stale.key, "site", "Left apex", None)
    with pytest.raises(UroLensError, match="another window"):
        editing.enter(store, stale.key, "tumour_mm", 2, None)
    with space.correcting(item.id) as review:
        review.relabelled = dict.fromkeys(range(12), "G5")
    with pytest.raises(UroLensError, match="confirm again"):
        editing.confirm(store, stale.key, stale.proposed.given)
    (row,) = desk.report.rows
    assert (row.site, row.own) == ("Left apex", Values(tumour_mm=3))


@pytest.mark.parametrize("entered", [{"tumour_mm": -1}, {"diagnosis": "2+2"}, {"site": "x" * 41}])
def test_a_bad_value_is_refused(store, case, desk, entered):
    add_slide(store, case, G34)
    with pytest.raises(UroLensError, match=r"not saved|not among"):
        desk.enter(0, **entered)
    assert desk.report.rows[0].entry == Entry()


@pytest.mark.parametrize(
    ("entered", "problem"),
    [
        ({"pattern_4_percent": 70}, "would make it 4+3, not 3+4"),
        ({"tumour_mm": 9}, "longer than the tissue"),
        ({"cores": 2, "positive_cores": 3}, "More cores are positive"),
        ({"pattern_4_percent": 50}, None),
    ],
)
def test_values_that_contradict_each_other_keep_it_a_draft(store, case, desk, entered, problem):
    add_slide(store, case, G34)
    desk.enter(0, **entered)
    desk.confirm()
    assert desk.report.is_confirmed == (problem is None)
    assert (problem or "") in desk.text


@given(st.lists(st.integers(0, 3), min_size=4, max_size=40))
def test_the_model_never_contradicts_itself(marks):
    summary = summarise_slide(PROSTATE, field_map("".join(map(str, sorted(marks)))), Review())
    case = Case(alias="A")
    item = Item(case_id=case.id, title="A", source="a", organ_key="prostate", original=summary)
    (report,) = sign_outs(case, [item])
    assert not report.rows[0].contradictions
    assert [str(score) for score in report.totals.overall] in ([summary.label], [])


def test_a_repeated_level_raises_the_highest_score_and_no_count(store, case, desk):
    for drawing in (BENIGN, G34, G44, G33):
        add_slide(store, case, drawing)
    desk.enter(0, site="Base")
    desk.enter(1, site="Apex")
    desk.enter(2, site="apex", role="repeat")
    desk.enter(3, site="Base", role="repeat")
    totals = desk.report.totals
    assert (totals.positive, totals.count, totals.highest) == (2, 2, Score(4, 4))
    assert totals.tumour_mm == pytest.approx(6, abs=0.2)


def test_patches_are_rows_only_without_slides(store, case, desk):
    for pattern in ("G3", "G4", "benign"):
        add_patch(store, case, pattern)
    assert headline(desk.report) == "Carcinoma in 2 of 3 images: highest Gleason pattern 4"
    for number, site in enumerate(["Apex", "Apex", "Base"]):
        desk.enter(number, site=site)
    desk.enter(1, diagnosis="4+3")
    assert headline(desk.report) == "Carcinoma in 1 of 2 sites: Gleason 4+3 = 7, grade group 3"
    add_patch(store, case)
    add_slide(store, case, G34)
    assert [row.name for row in desk.report.rows] == ["Apex", "Apex", "Base", "Image 5"]


def test_bladder_has_pattern_areas_and_buds(store, case, desk):
    add_slide(store, case, "11112222", "bladder", buds_um=[(1300, 100), (1400, 100)])
    add_slide(store, case, "1111", "bladder")
    assert "2 candidate buds" in desk.text
    desk.enter(0, buds=5)
    desk.confirm()
    assert desk.text.startswith(
        "BLADDER, CYTOKERATIN STAIN\n\n1. Image 1: Infiltrative growth pattern. Nodular/trabecular "
        "0.25 mm2, infiltrative 0.25 mm2. 5 tumour buds in a hot spot of 0.785 mm2.\n"
    )
    assert "Area: nodular/trabecular 0.50 mm2, infiltrative 0.25 mm2\n" in desk.text
    assert desk.report.rows[0].differences == Values(buds=2)
    desk.enter(0, buds=None)
    assert "Counted as a bud: " in desk.text
    assert desk.text.isascii()


def test_a_doubtful_call_is_not_headed_as_carcinoma(store, case, desk):
    with store.editing(Item, add_slide(store, case, G34).id) as item:
        item.original.carcinoma = "cannot tell"
    assert headline(desk.report).startswith("Possible carcinoma: Gleason 3+4")
    desk.confirm()
    assert headline(desk.report).startswith("Carcinoma: Gleason 3+4")


def test_the_cores_and_sites_of_release_0_2_0_become_rows():
    records = json.loads((FIXTURES / "format-1" / "records.json").read_text("utf-8"))
    slide = next(item for item in records["Item"] if item["original"]["cores"])
    columns = "Core", "Fragments", "Gleason score", "Share of the tumour", "Tumour length"
    table = [
        ("Left apex", "1, 3", "3+4", "pattern 3: 80%, pattern 4: 20%", "4.0 of 12.5 mm (32%)"),
        ("Left apex (repeat)", "4", "4+4", "pattern 4: 100%", "1.0 of 9.0 mm (11%)"),
        ("Fragment 2", "2", "Benign", "–", "0.0 of 7.5 mm (0%)"),
    ]
    slide["corrected"] = slide["original"] | {
        "cores": [dict(zip(columns, row, strict=True)) for row in table]
    }
    slide["own_opinion"], slide["review"]["cores"] = (
        "",
        [
            {"site": "Left apex", "fragments": [1, 3]},
            {"site": "Left apex", "fragments": [4], "repeat": True},
        ],
    )
    format_1.upgrade_records(records["Case"], records["Item"], [])
    case, item = Case(**records["Case"][0]), Item(**slide)
    (report,) = sign_outs(case, [item])
    assert [(row.site, row.role) for row in report.rows] == [
        ("Left apex", "counted"),
        ("", "counted"),
        ("Left apex", "repeat"),
    ]
    assert report.rows[0].model == Values(
        diagnosis="3+4", pattern_4_percent=20, tumour_mm=4, tissue_mm=12.5
    )
    assert "in 1 of 2 cores: Gleason 4+4" in headline(report)

    item.own_opinion = "4+3"  # That release knew only an opinion on the whole slide.
    (row,) = sign_outs(case, [item])[0].rows
    assert (row.site, row.own, row.proposed.cores) == ("Left apex", Values(diagnosis="4+3"), 2)


def test_carcinoma_without_a_pattern_overrides_the_models_benign(store, case, desk):
    add_patch(store, case, "benign", own_opinion="carcinoma")
    assert headline(desk.report) == "Carcinoma: not graded"
    assert "1. Image 1: Carcinoma, not graded." in desk.text
    add_patch(store, case, "G3")
    assert headline(desk.report) == "Carcinoma in 2 of 2 images: highest Gleason pattern 3"


def test_a_length_is_given_as_exactly_as_it_was_entered(store, case, desk):
    add_slide(store, case, G34)
    desk.enter(0, tumour_mm=0.25)
    assert "Tumour length 0.25 mm." in desk.text


@pytest.mark.parametrize("keep", [False, True])
def test_a_correction_after_confirming_asks_which_holds(space, store, case, desk, keep):
    item = add_slide(store, case, G34)
    desk.enter(0, tissue_mm=9)
    desk.confirm()
    with space.correcting(item.id) as review:
        review.relabelled = dict.fromkeys(range(12, 16), "benign")
    desk.confirm()
    assert not desk.report.is_confirmed
    assert "Gleason 3+4" in desk.text
    assert "[To check: A correction" in desk.text
    editing.settle_outdated(store, desk.report.rows[0].key, keep)
    desk.confirm()
    own = desk.report.rows[0].own
    assert desk.report.is_confirmed
    assert (own.diagnosis, own.tumour_mm, own.tissue_mm) == (("3+3", 3, 9), ("3+4", 4, 9))[keep]


def test_another_models_opinion_leaves_a_report_signed_and_a_new_scale_does_not(store, case, desk):
    item = add_slide(store, case, G34)
    desk.confirm()
    with store.editing(Item, item.id) as edited:
        edited.original = add_slide(store, store.add(Case(alias="B")), G44).original
    assert desk.report.is_confirmed
    assert "It differed on: Image 1 (4+4, GG 4)" in desk.text
    with store.editing(Item, item.id) as edited:
        edited.geometry.scale.um_per_px *= 2
    assert not desk.report.is_confirmed


def test_the_models_line_leaves_out_what_the_report_does(store, case, desk):
    add_slide(store, case, f"{G34}\n{G44}")
    desk.enter(1, role="omitted")
    desk.confirm()
    assert desk.report.model_totals == desk.report.totals
