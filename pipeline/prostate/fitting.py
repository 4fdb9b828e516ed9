"""Fit and calibrate a linear head's two questions, for training and for a lab's own labels."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.prostate.head import LinearHead

MISLABELLED = 0.03
"""The share of labels that calibration takes to be wrong, so that they do not flatten it."""
LAB_PENALTIES = {"carcinoma": 60.0, "pattern": 60.0}
"""How hard a lab's head is held to the one that it starts from, against one label's pull."""
BIAS_PENALTY = 1.0
CALIBRATION_PENALTY = 10.0
CALIBRATION_FOLDS = 3
LONE_LABELS, COMPANIONS = 3, 4
"""A class weighs at most this many labels, and this many more for each label of another class.
Labels of one class alone cannot tell what marks the class from what marks the lab."""
FAMILIAR_SHARE, FEWEST_FAMILIAR = 0.97, 20


@dataclass(frozen=True)
class Question:
    """Which of a head's logits answer it, and which rows' labels do."""

    name: str
    to_answers: Floats
    """(4, answers): a head's logits to this question's."""
    from_answers: Floats
    """(answers, 4): and back."""

    def answers(self, allowed: Mask) -> Ints:
        """From (n, 4) the classes that each label allows. -1 where it gives none."""
        if self.name == "carcinoma":
            return np.where(allowed[:, 0], 0, 1)
        return np.where(allowed.sum(axis=1) == 1, allowed.argmax(axis=1) - 1, -1)

    def logits(self, logits: Floats) -> Floats:
        return np.asarray(np.maximum(logits, -30) @ self.to_answers)


CARCINOMA = Question("carcinoma", np.eye(4, 1) * [1, 0], np.eye(1, 4) * [[1], [-1]])
PATTERN = Question("pattern", np.eye(4)[:, 1:], np.eye(4)[1:])
QUESTIONS = CARCINOMA, PATTERN


def fit_softmax(
    features: Floats,
    answers: Ints,
    weights: Floats,
    offsets: Floats,
    *,
    penalty: float,
    bias_penalty: float = 0,
) -> tuple[Floats, Floats]:
    """The weights (features, answers) and bias that, added to (n, answers) `offsets`, fit best."""
    inputs = np.column_stack([features, np.ones(len(features))]).astype(np.float32)
    targets = np.eye(offsets.shape[1])[answers]
    penalties = np.append(np.full(features.shape[1], penalty), bias_penalty)[:, None]

    def loss(flat: Floats) -> tuple[float, Floats]:
        values = flat.reshape(len(penalties), -1)
        logs = log_softmax(inputs @ values.astype(np.float32) + offsets, axis=1)
        errors = (weights[:, None] * (np.exp(logs) - targets)).astype(np.float32)
        total = (penalties * values**2).sum() / 2 - weights @ (targets * logs).sum(axis=1)
        return float(total), (inputs.T @ errors + penalties * values).ravel()

    start = np.zeros(len(penalties) * offsets.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    values = found.reshape(len(penalties), -1)
    return values[:-1], values[-1]


def fit_slope(logits: Floats, answers: Ints, weights: Floats, *, penalty: float) -> float:
    """The gain that calibrates the (n, answers) logits of rows that their head never saw.

    No bias goes with it: a head that lacked a lab or a case also lacked what those had most of.
    """
    rows, count = np.arange(len(answers)), logits.shape[1]

    def loss(log_slope: float) -> float:
        right = softmax(np.exp(log_slope) * logits, axis=1)[rows, answers]
        surprise = -np.log((1 - MISLABELLED) * right + MISLABELLED / count)
        return float(weights @ surprise + penalty * log_slope**2 / 2)

    return float(np.exp(minimize_scalar(loss, bounds=(-2, 2)).x))


def moved(head: LinearHead, question: Question, weights: Floats, bias: Floats) -> LinearHead:
    """The head with these added to one question. They are for standardised features."""
    raw = weights / head.spread[:, None] @ question.from_answers
    return replace(
        head,
        weights=(head.weights + raw).astype(np.float32),
        bias=head.bias + bias @ question.from_answers - head.centre @ raw,
    )


def sharpened(head: LinearHead, question: Question, slope: float) -> LinearHead:
    gains = np.where(question.to_answers.any(axis=1), slope, 1)
    return replace(head, weights=(head.weights * gains).astype(np.float32), bias=head.bias * gains)


def refit(
    head: LinearHead, means: Floats, allowed: Mask, groups: Ints, added: Floats | float = 0
) -> LinearHead:
    """The head for a lab's fields: its weights, its calibration and what it finds familiar.

    `added` is what the model adds to the head's (n, 4) logits.
    """
    is_new = head.spread == 0
    head = replace(
        head,
        centre=np.where(is_new, means.mean(axis=0), head.centre),
        spread=np.where(is_new, means.std(axis=0) + 1e-3, head.spread),
    )
    for question in QUESTIONS:
        answers = question.answers(allowed)
        if (asked := answers >= 0).any():
            before = question.logits(head.logits(means) + added)
            own = means[asked], before[asked], answers[asked], groups[asked]
            head = _refit_question(head, question, *own)
    return _with_familiar(head, means)


def lab_weights(answers: Ints, count: int) -> Floats:
    """How many labels each row counts as. The answers that were given weigh about the same."""
    given = np.bincount(answers, minlength=count)
    shares = np.sqrt(given * len(answers) / np.count_nonzero(given))
    allowed = LONE_LABELS + COMPANIONS * (len(answers) - given)
    return np.asarray(np.minimum(shares, allowed)[answers] / given[answers])


def _refit_question(
    head: LinearHead, question: Question, means: Floats, before: Floats, answers: Ints, groups: Ints
) -> LinearHead:
    features = (means - head.centre) / head.spread
    count, penalty = before.shape[1], LAB_PENALTIES[question.name]

    def fit(rows: Mask) -> tuple[Floats, Floats]:
        given = features[rows], answers[rows], lab_weights(answers[rows], count), before[rows]
        return fit_softmax(*given, penalty=penalty, bias_penalty=BIAS_PENALTY)

    head = moved(head, question, *fit(np.ones(len(answers), bool)))
    folds = np.unique(groups, return_inverse=True)[1] % CALIBRATION_FOLDS
    if not folds.any() or len(set(answers)) < 2:
        return head
    held_out = before.copy()
    for fold in np.unique(folds):
        weights, bias = fit(folds != fold)
        held_out[folds == fold] += features[folds == fold] @ weights + bias
    slope = fit_slope(held_out, answers, lab_weights(answers, count), penalty=CALIBRATION_PENALTY)
    return sharpened(head, question, slope)


def _with_familiar(head: LinearHead, means: Floats) -> LinearHead:
    """The lab's tissue becomes familiar too, but never over a wider range than training's."""
    if len(means) < FEWEST_FAMILIAR:
        return head
    whitened = head.whiten(means)
    centre = whitened.mean(axis=0)
    limit = np.quantile(np.linalg.norm(whitened - centre, axis=1), FAMILIAR_SHARE)
    return replace(
        head,
        familiar_centres=np.vstack([head.familiar_centres, centre]),
        familiar_limits=np.append(head.familiar_limits, min(1.1 * limit, head.familiar_limits[0])),
    )
