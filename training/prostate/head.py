"""Fit a prostate head so that it travels between labs, and calibrate it on labs that it lacked."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.conformal import conformal_threshold
from urolens.pipeline.prostate.fitting import (
    CARCINOMA,
    PATTERN,
    QUESTIONS,
    Question,
    fit_slope,
    fit_softmax,
    moved,
    sharpened,
)
from urolens.pipeline.prostate.head import LinearHead
from urolens.training.prostate.rows import Rows, balancing_weights
from urolens.training.prostate.views import Views

ANSWER_SHARES = {CARCINOMA.name: np.array([0.5, 0.5]), PATTERN.name: np.array([0.41, 0.41, 0.18])}
"""Pattern 5 is rare, and a false one is costly."""
FULL_SHARE_PATCHES = 30
LAB_PRIOR_SHARE = 0.5
"""Short of 1, so that a lab without benign patches still teaches what cancer looks like."""
CARCINOMA_LIMITS = (0.2, 0.8)
PATTERN_COVERAGE, LEAST_COVERAGE = 0.95, 0.8
"""Overall, and of each pattern: the rare pattern 5 must not be all of what is missed."""
CALIBRATION_ROWS = 5
"""A small data set keeps the head's own scale, which pulls as hard as this many rows."""
FAMILIAR_AXES = 256
FAMILIAR_MARGIN = 1.7
"""The limit, as a multiple of the typical crop's distance."""


def fit_head(views: Views, rows: Rows, train: Ints, *, penalty: float) -> LinearHead:
    crops = np.flatnonzero(np.isin(views.origins, train))
    seen = np.vstack([views.means[train], views.varied[crops]])
    origins = np.append(train, views.origins[crops])
    head = _blank_head(seen, np.asarray(rows.allowed[train].any(axis=0)))
    for question in QUESTIONS:
        head = _fit_question(head, question, seen, origins, rows, penalty)
    return head


def calibrate(head: LinearHead, logits: Floats, rows: Rows) -> LinearHead:
    """From the (n, 4) logits that other heads gave to `rows`, which they never saw."""
    # The pattern is asked only of what is taken for carcinoma.
    for question, asked in ((CARCINOMA, np.ones(len(logits), bool)), (PATTERN, logits[:, 0] < 0)):
        answers = question.answers(rows.allowed)
        asked &= answers >= 0
        if len(set(answers[asked])) < 2:
            continue
        own, weights = question.logits(logits[asked]), answer_weights(question, rows.take(asked))
        slope = fit_slope(own, answers[asked], weights * asked.sum(), penalty=CALIBRATION_ROWS)
        head = sharpened(head, question, slope)
        if question is PATTERN:
            threshold = _pattern_threshold(softmax(slope * own, axis=1), answers[asked])
            head = replace(head, conformal_threshold=np.array(threshold))
    return head


def _pattern_threshold(shares: Floats, answers: Ints) -> float:
    by_pattern = (
        conformal_threshold(shares[own], answers[own], coverage=LEAST_COVERAGE)
        for own in answers == np.unique(answers)[:, None]
    )
    # A pattern with too few rows to promise anything gives 0, and has no say.
    overall = conformal_threshold(shares, answers, coverage=PATTERN_COVERAGE)
    return min([overall, *filter(None, by_pattern)])


def answer_weights(question: Question, rows: Rows) -> Floats:
    """(n,) adding up to 1: balanced over the answers, then labs, then slides."""
    answers = question.answers(rows.allowed)
    scarcity = np.sqrt(np.minimum(np.bincount(answers)[answers] / FULL_SHARE_PATCHES, 1))
    weights = balancing_weights(replace(rows, labels=answers))
    weights *= ANSWER_SHARES[question.name][answers] * scarcity
    return np.asarray(weights / weights.sum())


def lab_priors(question: Question, rows: Rows, weights: Floats) -> Floats:
    """(n, answers) how much likelier each answer is in a patch's lab than overall, as logits.

    Fitting adds them to the head's own (Menon et al. 2021), so recognising a lab earns it less,
    even where one lab gave no benign patch and another nearly all of pattern 5.
    """
    _, lab = np.unique(rows.sources, return_inverse=True)
    joint = np.zeros((lab.max() + 1, len(ANSWER_SHARES[question.name])))
    np.add.at(joint, (lab, question.answers(rows.allowed)), weights)
    lift = (joint / joint.sum(axis=1, keepdims=True) + 0.05) / (joint.sum(axis=0) + 0.05)
    return np.asarray(LAB_PRIOR_SHARE * np.log(lift)[lab])


def _fit_question(
    head: LinearHead, question: Question, seen: Floats, origins: Ints, rows: Rows, penalty: float
) -> LinearHead:
    """`seen` holds several views of each patch, which share its weight."""
    answers = question.answers(rows.allowed)[origins]
    if len(set(answers[asked := answers >= 0])) < 2:
        return head
    patches, patch, views = np.unique(origins[asked], return_inverse=True, return_counts=True)
    weights = answer_weights(question, own := rows.take(patches))
    offsets = lab_priors(question, own, weights)[patch] + question.logits(head.bias)
    features = (seen[asked] - head.centre) / head.spread
    # Two answers share one difference of logits, which halves the pull on it.
    penalty *= 2 if question is CARCINOMA else 1
    found = fit_softmax(
        features, answers[asked], (weights / views)[patch], offsets, penalty=penalty
    )
    return moved(head, question, *found)


def _blank_head(seen: Floats, is_learned: Mask) -> LinearHead:
    """With no opinion yet, but knowing its tissue: crops too, to make light of a lab's look."""
    centre, spread = seen.mean(axis=0), seen.std(axis=0) + 1e-6
    variances, axes = np.linalg.eigh(ledoit_wolf((seen - centre) / spread)[0])
    whitening = (axes / np.sqrt(variances + 1e-6))[:, -FAMILIAR_AXES:] / spread[:, None]
    distances = np.linalg.norm((seen - centre) @ whitening, axis=1)
    return LinearHead(
        weights=np.zeros((len(centre), len(is_learned)), np.float32),
        bias=np.where(is_learned, 0, -np.inf),
        centre=centre,
        spread=spread,
        carcinoma_limits=np.array(CARCINOMA_LIMITS),
        conformal_threshold=np.array(0.0),
        whitening=whitening.astype(np.float32),
        familiar_centres=(centre @ whitening)[None],
        familiar_limits=np.array([FAMILIAR_MARGIN * np.median(distances)]),
    )
