"""The format of a model's `evaluation.json`, from which the Performance page is drawn."""

from typing import Literal

from pydantic import BaseModel

Role = Literal["report", "development", "published", "given"]
"""`report`: never used for a choice. `development`: guided our choices. `published`: a paper's.
`given`: whatever data the user gave, of whose past we know nothing."""
Verdict = Literal["too few", "worse", "no gain", "unclear", "mixed", "better"]
"""On an adapted model. `unclear`: fewer errors, perhaps by chance. `mixed`: fewer, but graver."""


class Figure(BaseModel):
    """A measured value, with its 95% interval by group where there are enough groups."""

    value: float
    interval: tuple[float, float] | None = None

    def __str__(self) -> str:
        interval = " ({:.2f} to {:.2f})".format(*self.interval) if self.interval else ""
        return f"{self.value:.2f}{interval}"


class Rates(BaseModel):
    """One class against the rest, or an average of that. None where it is undefined."""

    sensitivity: float | None
    specificity: float | None
    precision: float | None
    f1: float | None
    accuracy: float | None
    auc: float | None
    """The area under the ROC curve of the probabilities."""
    hard_auc: float | None
    """(sensitivity + specificity) / 2, which the bladder paper calls AUC."""


class Scores(BaseModel):
    """One set of predictions against its labels."""

    title: str
    method: str
    """How the data were split and who made the labels."""
    role: Role
    classes: list[str]
    confusion: list[list[int]]
    """Rows are labels, columns predictions."""
    groups_per_class: list[int]
    per_class: list[Rates]
    micro: Rates
    macro: Rates
    overall: dict[str, Figure]


class Table(BaseModel):
    """Any further result, ready to show."""

    title: str
    method: str
    role: Role
    columns: list[str]
    rows: list[list[str | int | float | None]]


class MapPoint(BaseModel):
    """A labelled patch on the t-SNE map of the embedding."""

    x: float
    y: float
    label: str
    prediction: str


class Evaluation(BaseModel):
    """All that was measured of a model. The headline is `calls`, or else the first scores."""

    command: str
    """The command that repeats it."""
    calls: Table | None = None
    """What a clinician asks first: on labs left out, what was missed, overcalled and declined."""
    gain: Table | None = None
    """What labels from a new lab gain: a row for each lab and number of labels."""
    scores: list[Scores] = []
    tables: list[Table] = []
    map_points: list[MapPoint] = []
