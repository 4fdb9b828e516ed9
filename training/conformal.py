"""Split conformal prediction with MAPIE, reduced to the one number that inference needs."""

import numpy as np
from mapie.classification import SplitConformalClassifier
from sklearn.base import BaseEstimator, ClassifierMixin

from urolens.pipeline.arrays import Floats, Ints

THRESHOLD_STEPS = 10_000


class _GivenProbabilities(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Shows MAPIE predictions that were made elsewhere: its features are the probabilities."""

    def fit(self, probabilities: Floats, labels: Ints) -> "_GivenProbabilities":
        self.classes_ = np.arange(probabilities.shape[1])
        return self

    def predict_proba(self, probabilities: Floats) -> Floats:
        return probabilities

    def predict(self, probabilities: Floats) -> Ints:
        return np.asarray(probabilities.argmax(axis=1))


def conformal_threshold(probabilities: Floats, labels: Ints, *, coverage: float = 0.9) -> float:
    """The probability from which a class joins the prediction set (the LAC score).

    `probabilities` (n, classes) must come from a model that did not learn from these rows. Too
    few rows to promise the coverage give 0, so that no class is ever ruled out.
    """
    if len(labels) <= 1 / min(coverage, 1 - coverage):
        return 0.0
    # LAC looks only at the label's probability. Posing it as two classes, both in use, lets a
    # lab's data lack a class.
    of_label = probabilities[np.arange(len(labels)), labels].astype(np.float64)
    sides = np.arange(len(labels)) % 2
    pairs = _two_classes(np.where(sides == 0, of_label, 1 - of_label))
    mapie = SplitConformalClassifier(
        _GivenProbabilities().fit(pairs, sides), coverage, conformity_score="lac"
    ).conformalize(pairs, sides)
    # MAPIE keeps its quantile private, so find where its sets begin to admit a class.
    steps = np.linspace(0, 1, THRESHOLD_STEPS + 1)
    _, admitted = mapie.predict_set(_two_classes(steps))
    return float(steps[max(admitted[:, 0, 0].argmax() - 1, 0)])


def _two_classes(first: Floats) -> Floats:
    return np.column_stack([first, 1 - first])
