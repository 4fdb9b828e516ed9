"""The two questions of the head, its calibration, and its refit on a lab's labels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import expit, softmax

from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate.carcinoma import name_patterns
from urolens.pipeline.prostate.fitting import refit
from urolens.pipeline.prostate.head import LinearHead
from urolens.training.prostate.head import calibrate, fit_head
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.views import Views

DEPTH = 40
HEAD = LinearHead(
    weights=np.eye(DEPTH, 4) * [-2, 2, 2, 2],
    bias=np.zeros(4),
    centre=np.zeros(DEPTH),
    spread=np.ones(DEPTH),
    carcinoma_limits=np.array([0.15, 0.85]),
    conformal_threshold=np.array(0.2),
    whitening=np.eye(DEPTH),
    familiar_centres=np.zeros((1, DEPTH)),
    familiar_limits=np.array([10.0]),
)
ALLOWED = np.array([[1, 0, 0, 0], [0, 1, 1, 1]], bool)


def lab(count, *, shift=0.0, seed=0):
    """Feature 0 tells carcinoma, and is off by `shift` in this lab, which has a look of its own."""
    is_cancer = np.arange(count) % 2
    means = np.random.default_rng(seed).normal(size=(count, DEPTH))
    means[:, 0] += 4 * is_cancer - 2 + shift
    means[:, 10:] += 2
    return means, is_cancer


def errors(head, means, is_cancer):
    return np.mean((head.probabilities(head.logits(means))[:, 0] < 0.5) != is_cancer)


def rows_of(labels):
    every = np.arange(len(labels))
    return Rows(every, labels, every.astype(str), np.full(len(labels), "lab"), PROSTATE.classes)


@given(arrays(float, (3, 4), elements=st.floats(-500, 500)), st.booleans())
def test_any_logits_give_probabilities_and_candidates_of_the_learned_classes(logits, asks_twice):
    head = HEAD if asks_twice else replace(HEAD, carcinoma_limits=np.empty(0))
    for probabilities in head.probabilities(logits + np.array([0, 0, 0, -np.inf])):
        assert probabilities.sum() == pytest.approx(1)
        assert probabilities[3] == 0
        assert probabilities.argmax() in head.candidates(probabilities)
        assert 3 not in head.candidates(probabilities)


def test_a_tie_of_patterns_does_not_weaken_the_carcinoma_call():
    tied, clear = HEAD.probabilities(np.array([[-3.0, 2, 2, -9], [-3, 9, 0, 0]]))
    assert tied[0] == clear[0] == pytest.approx(expit(-3))
    assert (HEAD.candidates(tied), HEAD.candidates(clear)) == ([1, 2], [1])


@pytest.mark.parametrize(("benign", "expected"), [(0.9, [0]), (0.8, [0, 2]), (0.1, [2])])
def test_benign_is_ruled_in_and_out_by_the_carcinoma_limits(benign, expected):
    assert HEAD.candidates(np.array([benign, 0, 1 - benign, 0])) == expected


def test_a_pattern_that_the_headline_names_is_never_ruled_out():
    probabilities = np.array([0.04, 0.16, 0.64, 0.16])
    assert name_patterns(probabilities) == "pattern 3, 4 or 5"
    assert HEAD.candidates(probabilities) == [2, 1, 3]


def test_a_rare_pattern_is_not_all_of_what_the_sets_miss():
    labels = np.repeat([1, 2, 3], [490, 490, 20])
    logits = 3 * np.eye(4)[np.minimum(labels, 2)] + [-5, 0, 0, 0]  # Pattern 5 looks like 4.
    head = calibrate(HEAD, logits, rows_of(labels))
    pattern_5 = head.probabilities(logits[-1] * np.diag(head.weights) / np.diag(HEAD.weights))
    assert 3 in head.candidates(pattern_5 * [1, 1, 1, 1.01])


def test_a_pattern_is_never_hot_on_a_benign_cell():
    cells = np.zeros((1, 1, 2, DEPTH), np.int8)
    cells[0, 0, :, 0], cells[0, 0, :, 2] = (3, -3), 9
    (cams,) = HEAD.cams(np.zeros((1, 4)), cells, np.ones((1, DEPTH)), np.ones((1, 1, 2)))
    assert cams[2, 0, 0] > 0 > cams[2, 0, 1]
    assert cams[0, 0, 1] > 0 > cams[0, 0, 0]


def test_each_question_is_calibrated_by_itself():
    rng = np.random.default_rng(0)
    true = rng.normal(0, 1.5, (6000, 4))
    patterns = rng.multinomial(1, softmax(true[:, 1:], axis=1)).argmax(axis=1)
    labels = np.where(rng.random(len(true)) < expit(true[:, 0]), 0, 1 + patterns)

    head = calibrate(HEAD, true * [3, 0.5, 0.5, 0.5], rows_of(labels))

    assert np.diag(head.weights) / np.diag(HEAD.weights) == pytest.approx([1 / 3, 2, 2, 2], rel=0.2)
    assert 0.05 < head.conformal_threshold < 0.3


def test_training_learns_carcinoma_from_labels_without_a_pattern():
    means, is_cancer = lab(200)
    views = Views([{"mean": one} for one in means], means[:0], np.empty(0, int), {}, np.empty(0))
    head = fit_head(views, rows_of(4 * is_cancer), np.arange(200), penalty=0.2)
    assert errors(head, *lab(500, seed=1)) < 0.06
    patterns = head.probabilities(head.logits(means))[:, 1:]
    np.testing.assert_allclose(patterns, patterns[:, ::-1])


def test_fifty_labels_mend_a_lab_that_is_overcalled_and_make_it_familiar():
    (means, is_cancer), unseen = lab(50, shift=2), lab(500, shift=2, seed=1)
    adapted = refit(HEAD, means, ALLOWED[is_cancer], np.arange(50) // 5)
    assert errors(adapted, *unseen) < errors(HEAD, *unseen) / 3
    assert HEAD.is_familiar(unseen[0]).mean() < 0.1
    assert adapted.is_familiar(unseen[0]).mean() > 0.9
    assert not adapted.is_familiar(-unseen[0]).any()
    np.testing.assert_array_equal(adapted.weights[:, 1:], HEAD.weights[:, 1:])


@pytest.mark.parametrize("only", [0, 1])
@pytest.mark.parametrize("count", [1, 500])
def test_labels_of_one_class_cannot_wreck_the_head(only, count):
    (means, is_cancer), unseen = lab(2 * count), lab(1000, seed=1)
    given = means[is_cancer == only]
    adapted = refit(HEAD, given, ALLOWED[[only] * count], np.zeros(count, int))
    assert errors(adapted, *unseen) <= errors(HEAD, *unseen) + 0.02
