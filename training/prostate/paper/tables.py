"""The prostate paper's experiments, repeated on our data and set beside its own tables."""

from dataclasses import dataclass

import numpy as np
from kmedoids import KMedoids
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import (
    accuracy_score,
    pairwise_distances_argmin,
    precision_recall_fscore_support,
)

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.evaluation import Scores, Table
from urolens.pipeline.metrics import Predictions, confusion_matrix, score
from urolens.pipeline.nuclei.features import FEATURES
from urolens.training.prostate.paper import published
from urolens.training.prostate.paper.ensemble import FittedEnsemble
from urolens.training.prostate.paper.selection import MIN_VOTES, SELECTORS, elected
from urolens.training.prostate.rows import Rows, at_cut

TASKS = {published.THREE_GRADES: ("G3", "G4", "G5"), published.TWO_GRADES: ("G3", "G5")}
METHODS = {
    published.STACK: "The ensemble's held-out probabilities, limited to the task's grades.",
    published.MEDOIDS: (
        "Each fold's patches are clustered on the final model's features, and the clusters then "
        "matched to the labels as well as they can be, which flatters the method."
    ),
}
MAX_MEDOID_CANDIDATES = 2000
"""k-medoids compares all pairs, so a larger fold's medoids come from a sample of it."""


@dataclass(frozen=True)
class Experiment:
    """One method on one task."""

    method: str
    task: str
    predictions: Predictions
    folds: Ints


def paper_results(
    rows: Rows, out_of_fold: Floats, folds: Ints, fitted: FittedEnsemble
) -> tuple[list[Scores], list[Table]]:
    """The paper's tasks, from the ensemble's (n, classes) held-out probabilities and (n,) folds.

    A task is left out unless the rows hold all of its grades.
    """
    experiments = [
        experiment
        for task in TASKS
        for experiment in _experiments(task, rows, out_of_fold, folds, fitted)
    ]
    scores = [
        score(
            one.predictions,
            title=f"{one.method}, {one.task}",
            method=f"Folds by group. {METHODS[one.method]}",
            role="development",
        )
        for one in experiments
    ]
    splits = [_split_table(experiments)] if experiments else []
    return scores, [*splits, _vote_table(fitted), *published.published_tables()]


def medoid_guesses(features: Floats, labels: Ints, class_count: int) -> Ints:
    """Cluster (n, features) without labels, then give each cluster the class that suits it best."""
    candidates = np.random.default_rng(0).permutation(features)[:MAX_MEDOID_CANDIDATES]
    medoids = KMedoids(min(class_count, len(features)), metric="euclidean", random_state=0)
    clusters = pairwise_distances_argmin(features, medoids.fit(candidates).cluster_centers_)
    agreement = confusion_matrix(clusters, labels, class_count)
    return np.asarray(linear_sum_assignment(agreement, maximize=True)[1][clusters])


def _experiments(
    task: str, rows: Rows, out_of_fold: Floats, folds: Ints, fitted: FittedEnsemble
) -> list[Experiment]:
    grades = [list(rows.classes).index(grade) for grade in TASKS[task]]
    if not np.isin(grades, rows.labels).all():
        return []
    in_task = np.isin(rows.labels, grades)
    rows, folds = rows.take(in_task), folds[in_task]
    labels = np.searchsorted(grades, rows.labels)
    # A fold that never saw these grades gives them all 0.
    stacked = out_of_fold[in_task][:, grades] + 1e-9
    inputs = fitted.inputs(at_cut(rows.features, fitted.cut_um))
    guesses = np.zeros_like(labels)
    for fold in np.unique(folds):
        here = folds == fold
        guesses[here] = medoid_guesses(inputs[here], labels[here], len(grades))
    probabilities = {
        published.STACK: stacked / stacked.sum(axis=1, keepdims=True),
        published.MEDOIDS: np.eye(len(grades))[guesses],
    }
    return [
        Experiment(method, task, Predictions(TASKS[task], labels, one, list(rows.groups)), folds)
        for method, one in probabilities.items()
    ]


def _split_table(experiments: list[Experiment]) -> Table:
    table = Table(
        title="The paper's tasks, fold by fold",
        method="Folds by group. Precision, recall and F1 are means over the grades in the fold.",
        role="development",
        columns=published.SPLIT_COLUMNS,
        rows=[],
    )
    for one in experiments:
        labels, guesses = one.predictions.labels, one.predictions.probabilities.argmax(axis=1)
        figures = {
            str(fold + 1): _figures(labels[one.folds == fold], guesses[one.folds == fold])
            for fold in np.unique(one.folds)
        }
        figures["Mean"] = np.mean(list(figures.values()), axis=0)
        for split, values in figures.items():
            table.rows.append([one.method, one.task, split, *values.round(3).tolist()])
    return table


def _figures(labels: Ints, guesses: Ints) -> Floats:
    *rates, _ = precision_recall_fscore_support(
        labels, guesses, labels=np.unique(labels), average="macro", zero_division=0
    )
    return np.array([accuracy_score(labels, guesses), *rates])


def _vote_table(fitted: FittedEnsemble) -> Table:
    votes = fitted.selector_votes
    marks = np.where(np.column_stack([votes, elected(votes)]), "yes", "no").tolist()
    return Table(
        title="Feature votes",
        method=(
            f"The final fit, at its edge cut of {fitted.cut_um:g} µm. "
            f"A feature is selected with {MIN_VOTES} votes."
        ),
        role="development",
        columns=["Feature", *SELECTORS, "Votes", "Selected"],
        rows=[
            [FEATURES[index].name, *marks[index][:-1], int(votes[index].sum()), marks[index][-1]]
            for index in np.argsort(-votes.sum(axis=1), kind="stable")
        ],
    )
