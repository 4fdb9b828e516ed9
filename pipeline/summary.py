"""An opinion in a clinician's words: the same type for either organ, a patch or a slide."""

from typing import Literal, Self, get_args

import numpy as np
from pydantic import BaseModel

from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import RefusedError, UnreadableError, UroLensError, WrongStainError

RESEARCH_NOTICE = "For research use only. Not a medical device, and not for diagnosis."

RULES_VERSION = 2
"""Raised whenever the same fields would get another summary."""

Status = Literal["graded", "uncertain", "refused", "error"]
CarcinomaCall = Literal["unlikely", "cannot tell", "likely"]
"""In rising order of concern."""


def percent(probability: float) -> str:
    """Never 0% or 100%: no model is that sure."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


class DecidingField(BaseModel):
    """A field to look at first."""

    index: int
    why: str
    pattern: str
    """The key of the pattern that it was chosen for."""


class HotSpot(BaseModel):
    """The circle in which objects are counted."""

    centre_um: tuple[float, float]
    radius_um: float
    count: int

    def outline_um(self) -> Floats:
        """(vertices, 2) x and y."""
        angles = np.linspace(0, 2 * np.pi, 120, endpoint=False)
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        return np.asarray(self.radius_um * circle + self.centre_um)


class CoreScore(BaseModel):
    """One core of a needle biopsy, judged by itself."""

    site: str
    fragments: list[int]
    repeat: bool
    in_totals: bool
    label: str
    """A Gleason score, `benign`, or empty where nothing could be assessed."""
    needs_review: bool
    """It holds something that does not count, and would change its score if it did."""
    scored_mm2: dict[str, float]
    tissue_mm: float
    tumour_mm: float
    tumour_with_gaps_mm: float


class Summary(BaseModel):
    """What pages, reports and `results.csv` say of one input."""

    status: Status
    rules: int = RULES_VERSION
    """The version of the rules that scored it."""
    label: str = ""
    """A pattern key, or a Gleason score such as `4+3`."""
    headline: str
    carcinoma: CarcinomaCall | None = None
    """For prostate: the first question, answered apart from the pattern."""
    carcinoma_probability: float | None = None
    """For a slide: where it is most suspicious."""
    pattern: str = ""
    """The key of the most severe pattern in the result, for its colour."""
    reasons: list[str] = []
    """Why it is not `graded`."""
    suggested_organ: str = ""
    """For a refusal: the organ whose stain this seems to be."""
    probabilities: dict[str, float] = {}
    """For a patch."""
    readers: dict[str, dict[str, float]] = {}
    """For a patch: the probabilities of each reader that was fused."""
    areas_mm2: dict[str, float] = {}
    """For a slide: the area of each pattern."""
    numbers: dict[str, float] = {}
    """For a slide: its measurements, by their column in `results.csv`."""
    facts: dict[str, str] = {}
    core_scores: list[CoreScore] = []
    cores: list[dict[str, str]] = []
    """The rows of the table of cores, by column heading."""
    scored_mm2: dict[str, float] = {}
    """The area of each pattern that entered a Gleason score, for the score of a whole specimen."""
    not_assessed: list[str] = []
    deciding: list[DecidingField] = []
    hot_spot: HotSpot | None = None

    @classmethod
    def of_failure(cls, error: UroLensError) -> Self:
        refused = isinstance(error, RefusedError)
        failure = "Could not be read" if isinstance(error, UnreadableError) else "Not analysed"
        return cls(
            status="refused" if refused else "error",
            headline="Not assessed" if refused else failure,
            reasons=[str(error)],
            suggested_organ=error.suggested_organ if isinstance(error, WrongStainError) else "",
        )

    @property
    def concern(self) -> tuple[int, float]:
        """A sort key for triage: the carcinoma call, and then its probability."""
        calls = get_args(CarcinomaCall)
        return calls.index(self.carcinoma or "cannot tell"), self.carcinoma_probability or 0

    @property
    def qualified_headline(self) -> str:
        """For where the status has no place of its own."""
        return self.headline + " (uncertain)" * (self.status == "uncertain")

    @property
    def has_opinion(self) -> bool:
        return self.status in ("graded", "uncertain")
