"""Classification metrics, the same for the model cards and for a lab's own check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.evaluation import Figure, Rates, Role, Scores

MIN_GROUPS_FOR_INTERVAL = 10
BOOTSTRAP_ROUNDS = 500

ACCURACY = "Accuracy"
QUADRATIC_KAPPA = "Quadratic κ"
TUMOUR_AUC = "AUC, tumour against none"
NO_TUMOUR = ("benign", "non-tumour")


@dataclass(frozen=True)
class Predictions:
    """Class probabilities beside their labels. Classes run from least to most severe."""

    classes: Sequence[str]
    labels: Ints
    """(n,) indices into `classes`."""
    probabilities: Floats
    """(n, classes)."""
    groups: Sequence[str]
    """The patient or slide of each row."""


def score(predictions: Predictions, *, title: str, method: str, role: Role) -> Scores:
    """Per-class, averaged and overall figures, with intervals from resampling whole groups."""
    labels, probabilities = predictions.labels, predictions.probabilities
    classes = np.arange(len(predictions.classes))
    groups = np.asarray(predictions.groups)
    guesses = probabilities.argmax(axis=1)
    truth, called = labels[:, None] == classes, guesses[:, None] == classes
    per_class = [_rates(truth[:, c], called[:, c], probabilities[:, c]) for c in classes]

    statistics: dict[str, Callable[[Ints], float | None]] = {
        ACCURACY: lambda rows: float(np.mean(labels[rows] == guesses[rows])),
        QUADRATIC_KAPPA: lambda rows: quadratic_kappa(labels[rows], guesses[rows], len(classes)),
    }
    if predictions.classes[0] in NO_TUMOUR:
        statistics[TUMOUR_AUC] = lambda rows: roc_auc(labels[rows] > 0, -probabilities[rows, 0])
    figures = {name: bootstrap(statistic, groups) for name, statistic in statistics.items()}
    return Scores(
        title=title,
        method=method,
        role=role,
        classes=list(predictions.classes),
        confusion=confusion_matrix(labels, guesses, len(classes)).tolist(),
        groups_per_class=[len(set(groups[labels == c])) for c in classes],
        per_class=per_class,
        micro=_rates(truth.ravel(), called.ravel(), probabilities.ravel()),
        macro=_mean_rates([per_class[c] for c in np.unique(labels)]),
        overall={name: figure for name, figure in figures.items() if figure is not None},
    )


def confusion_matrix(labels: Ints, guesses: Ints, class_count: int) -> Ints:
    """Counts with labels in rows and guesses in columns."""
    counts = np.bincount(labels * class_count + guesses, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def quadratic_kappa(labels: Ints, guesses: Ints, class_count: int) -> float | None:
    """Cohen's κ with quadratic weights; None for labels of one class, where it means nothing."""
    if len(np.unique(labels)) < 2:
        return None
    observed = confusion_matrix(labels, guesses, class_count)
    by_chance = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(labels)
    weights = np.subtract.outer(np.arange(class_count), np.arange(class_count)) ** 2
    disagreement = _ratio((weights * observed).sum(), (weights * by_chance).sum())
    return None if disagreement is None else 1 - disagreement


def roc_auc(truth: Mask, scores: Floats) -> float | None:
    """The chance that a positive outscores a negative; None unless there are both."""
    positives = int(truth.sum())
    wins = rankdata(scores)[truth].sum() - positives * (positives + 1) / 2
    return _ratio(wins, positives * (len(truth) - positives))


def bootstrap(
    statistic: Callable[[Ints], float | None], groups: Sequence[str] | np.ndarray
) -> Figure | None:
    """A statistic of row indices, with a 95% interval from drawing groups with replacement."""
    value = statistic(np.arange(len(groups)))
    if value is None:
        return None
    names, group_of_row = np.unique(groups, return_inverse=True)
    if len(names) < MIN_GROUPS_FOR_INTERVAL:
        return Figure(value=value)
    members = [np.flatnonzero(group_of_row == group) for group in range(len(names))]
    draws = np.random.default_rng(0).integers(len(names), size=(BOOTSTRAP_ROUNDS, len(names)))
    values = [statistic(np.concatenate([members[group] for group in draw])) for draw in draws]
    low, high = np.percentile([v for v in values if v is not None], [2.5, 97.5])
    return Figure(value=value, interval=(low, high))


def _rates(truth: Mask, called: Mask, scores: Floats) -> Rates:
    hits = (truth & called).sum()
    sensitivity = _ratio(hits, truth.sum())
    specificity = _ratio((~truth & ~called).sum(), (~truth).sum())
    return Rates(
        sensitivity=sensitivity,
        specificity=specificity,
        precision=_ratio(hits, called.sum()),
        f1=_ratio(2 * hits, truth.sum() + called.sum()),
        accuracy=float(np.mean(truth == called)),
        auc=roc_auc(truth, scores),
        hard_auc=roc_auc(truth, called.astype(float)),
    )


def _mean_rates(rates: Sequence[Rates]) -> Rates:
    """The macro average. A class that is never called has precision 0, so that it still counts."""

    def mean(name: str) -> float | None:
        values = [getattr(one, name) for one in rates]
        if all(value is None for value in values):
            return None
        return float(np.mean([value or 0.0 for value in values]))

    return Rates(**{name: mean(name) for name in Rates.model_fields})


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
