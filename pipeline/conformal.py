"""Split conformal prediction: a threshold from calibration rows, and the sets that it gives."""

import math

import numpy as np

from urolens.pipeline.arrays import Floats, Ints


def conformal_threshold(probabilities: Floats, labels: Ints, *, coverage: float = 0.9) -> float:
    """The probability from which a class joins the prediction set (the LAC score).

    `probabilities` (n, classes) must come from a model that did not learn from these rows. Too
    few rows to promise the coverage give 0, so that no class is ever ruled out.
    """
    count = len(labels)
    if count <= 1 / (1 - coverage):
        return 0.0
    of_label = np.sort(probabilities[np.arange(count), labels])
    return float(of_label[count - math.ceil((count + 1) * coverage)])


def prediction_set(probabilities: Floats, threshold: float) -> list[int]:
    """The classes that reach the threshold, likeliest first. The likeliest is always there."""
    best, *others = np.argsort(-probabilities, kind="stable").tolist()
    return [best, *(other for other in others if probabilities[other] >= threshold)]
