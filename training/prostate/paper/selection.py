"""The vote of seven feature selectors (Bhattacharjee et al., section 3.2.4 and Table 2)."""

import warnings

import numpy as np
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, chi2, f_classif, mutual_info_classif
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import minmax_scale

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.training.prostate.rows import balanced_sample

SELECTORS = ("χ²", "Fisher score", "Information gain", "ANOVA", "RFE", "Permutation", "Boruta")
MIN_VOTES = 4
VOTES_PER_SELECTOR = 16
"""The paper keeps 16 features and gives no thresholds, so each ranking votes for its best 16."""


def vote_on_features(
    scaled: Floats, labels: Ints, weights: Floats, fold: tuple[Ints, Ints], *, seed: int
) -> Mask:
    """(features, len(SELECTORS)). Permutation importance is taken on the fold's held-out rows."""
    sample = balanced_sample(labels, weights, seed)
    x, y = scaled[sample], labels[sample]
    with warnings.catch_warnings(action="ignore"):  # A constant feature scores NaN, and comes last.
        scores = [
            chi2(minmax_scale(x), y)[0],
            fisher_score(scaled, labels, weights),
            _information_gain(x, y, seed),
            f_classif(x, y)[0],
            -RFE(LogisticRegression(max_iter=300), n_features_to_select=1).fit(x, y).ranking_,
            _permutation_importance(scaled, labels, weights, fold, seed),
        ]
    ranks = [np.argsort(-score, kind="stable").argsort() for score in scores]
    return np.column_stack([*(rank < VOTES_PER_SELECTOR for rank in ranks), _boruta(x, y, seed)])


def elected(votes: Mask) -> Mask:
    """(features,) those with a majority of the selectors behind them."""
    return np.asarray(votes.sum(axis=1) >= MIN_VOTES)


def fisher_score(features: Floats, labels: Ints, weights: Floats) -> Floats:
    """(features,) the weighted variance between the classes over that within them."""
    class_means = np.zeros_like(features)
    for label in np.unique(labels):
        rows = labels == label
        class_means[rows] = np.average(features[rows], axis=0, weights=weights[rows])
    between = weights @ (class_means - np.average(features, axis=0, weights=weights)) ** 2
    return np.asarray(between / (weights @ (features - class_means) ** 2))


def _information_gain(x: Floats, y: Ints, seed: int) -> Floats:
    if len(set(y)) == len(y):  # The estimate needs two rows of some class.
        return np.zeros(x.shape[1])
    return np.asarray(mutual_info_classif(x, y, random_state=seed))


def _permutation_importance(
    features: Floats, labels: Ints, weights: Floats, fold: tuple[Ints, Ints], seed: int
) -> Floats:
    train, held_out = fold
    forest = _forest(seed).fit(features[train], labels[train], weights[train])
    importance = permutation_importance(
        forest,
        features[held_out],
        labels[held_out],
        sample_weight=weights[held_out],
        random_state=seed,
    )
    return np.asarray(importance.importances_mean)


def _boruta(x: Floats, y: Ints, seed: int) -> Mask:
    boruta = BorutaPy(_forest(seed), n_estimators=30, max_iter=15, random_state=seed).fit(x, y)
    return np.asarray(boruta.support_ | boruta.support_weak_)


def _forest(seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(30, max_depth=5, random_state=seed)
