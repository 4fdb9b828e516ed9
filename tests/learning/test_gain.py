"""Cross-validation over cases, and its verdict."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as some

from tests.learning.toy import ToyGrader, toy_labels
from urolens.pipeline.adaptation import assign_folds, cross_validate, fit_head, opinions_on
from urolens.pipeline.gain import measure_gain
from urolens.pipeline.organs import PROSTATE

BOTH = 30 * ["benign", "carcinoma"]


def gain_on(labelled):
    """The toy grader fails if it is asked about a case that it has learned from."""
    before, after = opinions_on(ToyGrader(), labelled), cross_validate(ToyGrader(), labelled)
    return measure_gain(PROSTATE, labelled, before, after)


def opinions(calls):
    return opinions_on(ToyGrader(), toy_labels(calls, cases=1))


def test_a_shifted_lab_gains_on_cases_left_out():
    gain = gain_on(toy_labels(BOTH, cases=15, shift=6))
    assert gain.verdict == "better"
    assert "30 of 60 before, and 0 after" in gain.in_words
    (table,) = gain.tables
    assert table.title == "Blind labels: 60 from 15 cases"
    rows = {row[0]: row[1:] for row in table.rows}
    assert rows["Benign called carcinoma"][:3] == [30, "30: 100% (100 to 100)", "0: 0% (0 to 0)"]
    assert "Another pattern named" not in rows


def test_a_lab_that_was_read_well_gains_nothing():
    gain = gain_on(toy_labels(BOTH, cases=15))
    assert (gain.verdict, gain.in_words[:19]) == ("no gain", "Nothing was gained.")


@pytest.mark.parametrize(
    ("keys", "cases", "lacking"),
    [
        (BOTH[:12], 12, "20 labels (not 12)"),
        (BOTH, 4, "10 cases (not 4)"),
        (40 * ["benign"], 20, "5 labels with tumour (not 0)"),
    ],
)
def test_too_few_labels_give_no_verdict_however_much_seems_gained(keys, cases, lacking):
    gain = gain_on(toy_labels(keys, cases=cases, shift=6))
    assert gain.verdict == "too few"
    assert lacking in gain.in_words


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [((0, 0), (12, 0), "worse"), ((3, 0), (2, 0), "unclear"), ((28, 0), (0, 8), "mixed")],
)
def test_verdicts_by_benign_overcalled_and_carcinoma_missed(before, after, verdict):
    def calls(overcalled, missed):
        benign, tumour = 30 - overcalled, 30 - missed
        return opinions(overcalled * ["G3"] + (benign + missed) * ["benign"] + tumour * ["G4"])

    labelled = toy_labels(30 * ["benign"] + 30 * ["carcinoma"], cases=60)
    gain = measure_gain(PROSTATE, labelled, calls(*before), calls(*after))
    assert gain.verdict == verdict
    assert ("misses more carcinoma" in gain.in_words) == (verdict == "mixed")


def test_labels_that_were_not_blind_are_called_biased():
    gain = gain_on(toy_labels(BOTH, cases=15, shift=6, is_blind=False))
    assert "biased" in gain.in_words
    assert "biased" in gain.tables[0].method


def test_enough_blind_labels_decide_as_they_were_first_given():
    """The clinician came round to the model's errors, which would make it look perfect."""
    blind = toy_labels(BOTH, cases=15, shift=6)
    persuaded = [replace(one, allowed=blind[1].allowed) for one in blind]
    calls = opinions_on(ToyGrader(), blind)
    gain = measure_gain(PROSTATE, persuaded, calls, calls)
    assert "blind labels in 30 of 60 before" in gain.in_words
    assert [table.rows[0][2][:3] for table in gain.tables] == ["30:", "0: "]


def test_errors_within_one_case_count_as_one_piece_of_evidence():
    labelled = toy_labels(BOTH, cases=60)
    labelled[:20:2] = [replace(one, group="one case") for one in labelled[:20:2]]
    before, after = opinions(20 * ["G3"] + BOTH[20:]), opinions(BOTH)
    assert measure_gain(PROSTATE, labelled, before, after).verdict == "unclear"


def test_a_tumour_label_is_not_taught_on_the_stroma_of_its_patch():
    stroma, tumour = toy_labels(["benign", "G4"], cases=2)
    patch = replace(tumour, fields=[*stroma.fields, *tumour.fields], tissue_mm2=np.ones(2))
    assert fit_head(ToyGrader(), [patch])["seen"] == {tumour.group}


@given(some.lists(some.sampled_from("abcdefghij"), min_size=1))
def test_a_group_lies_in_one_fold(groups):
    folds = assign_folds(groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(5, len(set(groups)))
