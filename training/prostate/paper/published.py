"""The figures of Bhattacharjee et al., to show beside ours. They were measured on other data."""

from urolens.pipeline.evaluation import Table
from urolens.pipeline.nuclei.features import FEATURES
from urolens.training.prostate.paper.selection import MIN_VOTES

METHOD = (
    "Published by Bhattacharjee et al. on 900 patches of their own, with no benign class and "
    "grades defined by Gleason score. Not comparable with our figures."
)
SPLIT_COLUMNS = ["Method", "Task", "Split", "Accuracy", "Precision", "Recall", "F1"]
STACK, MEDOIDS = "Stacked ensemble", "k-medoids"
THREE_GRADES, TWO_GRADES = "G3, G4 and G5", "G3 against G5"
SPLITS = ("1", "2", "3", "4", "5", "Mean")

_PERCENTAGES = {
    (STACK, THREE_GRADES): (
        (97.2, 91.7, 97.2, 94.4, 91.7, 94.4),
        (97.3, 92.0, 97.3, 94.7, 91.7, 94.7),
        (97.3, 91.7, 97.3, 94.7, 91.7, 94.3),
        (97.3, 91.7, 97.3, 94.7, 91.7, 94.7),
    ),
    (STACK, TWO_GRADES): (
        (91.7, 100, 95.8, 95.8, 91.7, 95.0),
        (91.6, 100, 96.2, 96.2, 92.8, 95.0),
        (91.6, 100, 95.8, 95.8, 91.6, 95.0),
        (91.6, 100, 95.9, 95.9, 92.2, 95.0),
    ),
    (MEDOIDS, THREE_GRADES): (
        (86.1, 92.3, 86.7, 88.3, 91.6, 88.5),
        (87.0, 92.7, 88.3, 88.3, 91.7, 89.7),
        (86.0, 92.0, 86.7, 88.3, 91.7, 88.3),
        (86.3, 92.3, 87.0, 88.0, 91.7, 88.7),
    ),
    (MEDOIDS, TWO_GRADES): (
        (81.7, 96.7, 89.2, 86.7, 93.3, 88.3),
        (82.0, 96.5, 89.5, 87.5, 93.5, 88.5),
        (81.5, 96.5, 89.0, 86.5, 93.5, 88.5),
        (81.5, 97.0, 89.0, 86.5, 93.5, 88.5),
    ),
}
"""Their Table 3: accuracy, precision, recall and F1, each over SPLITS."""

_VOTES = (7, 7, 6, 6, 6, 6, 5, 5, 5, 5, 5, 5, 5, 4, 4, 4, 3, 3, 3, 2, 2, 2, 1, 1, 1, 1)
"""Their Table 2, in the order of FEATURES."""


def published_tables() -> list[Table]:
    """The paper's five splits and its feature votes."""
    splits = Table(
        title="The paper's five splits (its Table 3)",
        method=METHOD,
        role="published",
        columns=SPLIT_COLUMNS,
        rows=[
            [method, task, split, *(round(figure / 100, 3) for figure in figures)]
            for (method, task), columns in _PERCENTAGES.items()
            for split, *figures in zip(SPLITS, *columns, strict=True)
        ],
    )
    votes = Table(
        title="The paper's feature votes (its Table 2)",
        method=METHOD,
        role="published",
        columns=["Feature", "Votes", "Selected"],
        rows=[
            [feature.name, count, "yes" if count >= MIN_VOTES else "no"]
            for feature, count in zip(FEATURES, _VOTES, strict=True)
        ],
    )
    return [splits, votes]
