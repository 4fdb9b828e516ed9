"""Conformal prediction sets, from the threshold that training stores in a model folder."""

import numpy as np

from urolens.pipeline.arrays import Floats


def prediction_set(probabilities: Floats, threshold: float) -> list[int]:
    """The classes that reach the threshold, likeliest first. The likeliest is always there."""
    best, *others = np.argsort(-probabilities, kind="stable").tolist()
    return [best, *(other for other in others if probabilities[other] >= threshold)]
