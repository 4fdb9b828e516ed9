"""How well two label images agree."""

import numpy as np

from urolens.pipeline.arrays import Ints


def aggregated_jaccard(truth: Ints, guess: Ints) -> float:
    """The AJI of Kumar et al. 2017: each true nucleus against the guess that fits it best.

    Guesses that fit none add to the union. Two empty images agree fully.
    """
    true_areas, guess_areas = np.bincount(truth.ravel()), np.bincount(guess.ravel())
    true_areas[0] = guess_areas[0] = 0
    both = (truth > 0) & (guess > 0)
    pairs, shared = np.unique(
        truth[both].astype(np.int64) * len(guess_areas) + guess[both], return_counts=True
    )
    true_ids, guess_ids = np.divmod(pairs, len(guess_areas))
    unions = true_areas[true_ids] + guess_areas[guess_ids] - shared
    by_fit = np.argsort(-shared / unions, kind="stable")
    best = by_fit[np.unique(true_ids[by_fit], return_index=True)[1]]
    missed = np.delete(true_areas, true_ids[best]).sum()
    spurious = np.delete(guess_areas, guess_ids[best]).sum()
    union = unions[best].sum() + missed + spurious
    return float(shared[best].sum() / union) if union else 1.0
