"""How much each patch counts, so that no class, lab or slide teaches a shortcut."""

import numpy as np

from urolens.pipeline.arrays import Floats
from urolens.training.prostate.rows import Rows, balancing_weights

CLASS_SHARES = np.array([0.36, 0.26, 0.28, 0.10])
"""Benign tissue is the commonest and most varied. Pattern 5 is rare, and a false one is costly."""
FULL_SHARE_PATCHES = 30
BALANCE = 0.75
"""Short of full balance, which would have the reader learn a small lab's patches by heart."""
LAB_PRIOR_SHARE = 0.4
"""Well short of 1, so that a lab without benign patches still teaches what cancer looks like."""


def sampling_weights(rows: Rows) -> Floats:
    """(n,) how often to draw each patch: balanced over classes, then labs, then slides."""
    weights = balancing_weights(rows) ** BALANCE
    scarcity = np.sqrt(np.minimum(np.bincount(rows.labels)[rows.labels] / FULL_SHARE_PATCHES, 1))
    in_class = np.bincount(rows.labels, weights)[rows.labels]
    return np.asarray(weights / in_class * CLASS_SHARES[rows.labels] * scarcity)


def lab_priors(rows: Rows, weights: Floats) -> Floats:
    """(n, classes) how much likelier each class is in a patch's lab than overall, as logits.

    Training adds them to the reader's own (Menon et al. 2021), so recognising a lab earns it
    less, even where one lab gave no benign patch and another nearly all of pattern 5.
    """
    _, lab = np.unique(rows.sources, return_inverse=True)
    joint = np.zeros((lab.max() + 1, len(rows.classes)))
    np.add.at(joint, (lab, rows.labels), weights / weights.sum())
    by_chance = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    lift = np.divide(joint, by_chance, out=np.ones_like(joint), where=by_chance > 0)
    return np.asarray(np.log(LAB_PRIOR_SHARE * lift + 1 - LAB_PRIOR_SHARE)[lab].astype(np.float32))
