"""Fit the fusion and the conformal threshold on held-out opinions."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from urolens.pipeline.arrays import Floats
from urolens.pipeline.conformal import conformal_threshold
from urolens.pipeline.prostate.fusion import Fusion
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.sampling import sampling_weights
from urolens.training.prostate.splits import Split
from urolens.training.prostate.study import Trial

COVERAGE = 0.95
"""At 0.9, an unseen lab's graded patches were wrong nearly as often as the rest."""
PRIOR = np.array([1.0, 0.1])
"""The weights of the image reader and of the ensemble."""
WEIGHT_RANGE = (0.05, 5)
PRIOR_ROWS = 5
"""A small data set stays near the prior: it pulls as hard as this many rows."""
MISLABELLED = 0.02


def calibrate(trials: Sequence[Trial], rows: Rows, split: Split) -> tuple[Fusion, float]:
    """The fusion, and the probability from which a class cannot be ruled out.

    They are for the readers of `split`, which may then be judged: its test rows play no part.
    A row that several trials tested counts once, with the first one's opinion.
    """
    learned = np.isin(np.arange(len(rows.classes)), rows.labels[split.train]).tolist()
    tested = np.concatenate([trial.split.test for trial in trials])
    kept = np.unique(tested, return_index=True)[1]
    kept = kept[~np.isin(tested[kept], split.test)]
    if not len(kept):
        return _fusion(PRIOR, learned), 0.0
    tested = tested[kept]
    logits = np.vstack([trial.reader_logits for trial in trials], dtype=np.float64)[kept]
    ensemble = np.vstack([trial.ensemble_probabilities for trial in trials], dtype=np.float64)[kept]
    labels, weights = rows.labels[tested], sampling_weights(rows.take(tested))

    def loss(values: Floats) -> float:
        of_label = _fusion(values, learned)(logits, ensemble)[np.arange(len(labels)), labels]
        surprise = np.average(-np.log(of_label + MISLABELLED / len(learned)), weights=weights)
        return float(surprise + PRIOR_ROWS / len(labels) * np.sum((values - PRIOR) ** 2))

    fusion = _fusion(minimize(loss, PRIOR, bounds=[WEIGHT_RANGE] * len(PRIOR)).x, learned)
    return fusion, conformal_threshold(fusion(logits, ensemble), labels, coverage=COVERAGE)


def _fusion(values: Floats, learned: list[bool]) -> Fusion:
    reader, ensemble = values.tolist()
    return Fusion(reader_weight=reader, ensemble_weight=ensemble, learned=learned)
