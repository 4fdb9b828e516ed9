"""Fit the fusion and the conformal threshold on held-out opinions."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from pipeline.arrays import Floats, Ints
from pipeline.prostate.fusion import Fusion
from training.conformal import conformal_threshold
from training.prostate.rows import Rows
from training.prostate.sampling import sampling_weights
from training.prostate.study import Trial, pool

COVERAGE = 0.95
"""Coverage falls on an unseen lab: this left about 90% there, where 0.9 left 76%."""
PRIOR = np.array([1.0, 0.3, 0.0])
PRIOR_ROWS = 5
"""A small data set stays near the prior: it pulls as hard as this many rows."""
MISLABELLED = 0.02


def calibrate(trials: Sequence[Trial], rows: Rows, learned_from: Ints) -> tuple[Fusion, float]:
    """The fusion, and the probability from which a class cannot be ruled out.

    `learned_from` holds the training rows of the readers that will be fused.
    """
    learned = np.isin(np.arange(len(rows.classes)), rows.labels[learned_from]).tolist()
    if not trials:
        return _fusion(PRIOR, learned), 0.0
    tested, logits, ensemble = pool(trials)
    labels, weights = rows.labels[tested], sampling_weights(rows.take(tested))

    def loss(values: Floats) -> float:
        of_label = _fusion(values, learned)(logits, ensemble)[np.arange(len(labels)), labels]
        surprise = np.average(-np.log(of_label + MISLABELLED / len(learned)), weights=weights)
        return float(surprise + PRIOR_ROWS / len(labels) * np.sum((values - PRIOR) ** 2))

    logits, ensemble = logits.astype(np.float64), ensemble.astype(np.float64)
    fusion = _fusion(minimize(loss, PRIOR, bounds=[(0.05, 5), (0, 5), (-5, 5)]).x, learned)
    return fusion, conformal_threshold(fusion(logits, ensemble), labels, coverage=COVERAGE)


def _fusion(values: Floats, learned: list[bool]) -> Fusion:
    reader, ensemble, bias = values.tolist()
    return Fusion(reader_weight=reader, ensemble_weight=ensemble, cancer_bias=bias, learned=learned)
