"""What the clinician enters in a row of the report. Stored on its image, as part of the record."""

from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.prostate.gleason import PATTERN_NUMBERS, Score, gleason_score, severity

PRESENT, ABSENT = "Present", "Absent"
INADEQUATE = "Inadequate for diagnosis"
USUAL_TYPE = "Acinar adenocarcinoma"
HISTOLOGICAL_TYPES = {
    USUAL_TYPE: "Acinar",
    "Ductal adenocarcinoma": "Ductal",
    "Acinar and ductal adenocarcinoma": "Acinar and ductal",
    "Small cell neuroendocrine carcinoma": "Small cell",
    "Carcinoma of another type": "Other",
}
"""With their short names."""
MAX_SITE_LENGTH, MAX_REMARK_LENGTH = 40, 300

Percent = Annotated[int, Field(ge=0, le=100)]
Size = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=1, le=10**6)]
Role = Literal["counted", "repeat", "omitted"]
"""`repeat`: another level of a core that is counted already. `omitted`: not in the report."""


class Values(BaseModel):
    """What the model can propose and the clinician can confirm or override. None is not given."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    diagnosis: str | None = None
    """One of `diagnoses`."""
    histological_type: str | None = None
    pattern_4_percent: Percent | None = None
    pattern_5_percent: Percent | None = None
    tumour_mm: Size | None = None
    """Without the benign gaps between foci."""
    tumour_with_gaps_mm: Size | None = None
    tissue_mm: Size | None = None
    cores: Count | None = None
    positive_cores: Count | None = None
    nodular_mm2: Size | None = None
    infiltrative_mm2: Size | None = None
    buds: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """In the hot spot."""

    @property
    def given(self) -> dict[str, str | float]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def score(self) -> Score | None:
        return score_of(self.diagnosis)

    def over(self, other: "Values") -> "Values":
        """These, and the other's where these give none."""
        return other.model_copy(update=self.given)

    def only(self, names: Collection[str]) -> Self:
        return self.model_copy(update=dict.fromkeys(self.given.keys() - names))


class Entry(BaseModel):
    """One row, as far as the clinician has filled it in or confirmed it."""

    model_config = ConfigDict(validate_assignment=True)

    fragments: tuple[int, ...] = ()
    """Empty for the whole image, whose diagnosis and findings are the item's own."""
    fragment_count: int = 0
    """The slide's, when this was entered. With another count the numbers mean other tissue."""
    site: str = Field(default="", max_length=MAX_SITE_LENGTH)
    role: Role | None = None
    """None follows the slide's grouping."""
    values: Values = Values()
    accepted: Values = Values()
    """Those of its values that were the model's, and were confirmed as they stood."""
    accepted_under: str = ""
    """A digest of the image's corrections and scale at that time."""
    blind_diagnosis: str = ""
    findings: dict[str, str] = {}
    remark: str = Field(default="", max_length=MAX_REMARK_LENGTH)

    @property
    def is_blank(self) -> bool:
        return self == Entry(fragments=self.fragments, fragment_count=self.fragment_count)


@cache
def diagnoses(organ: Organ) -> dict[str, str]:
    """All that a row can be called: names by key."""
    absent, *patterns = organ.labels
    keys = (absent, *organ.scores, *patterns, *organ.other_opinions, INADEQUATE)
    return {key: organ.opinion_name(key) for key in keys}


def score_of(diagnosis: str | None) -> Score | None:
    return Score(*map(int, diagnosis.split("+"))) if diagnosis in PROSTATE.scores else None


@lru_cache(256)
def pattern_of(organ: Organ, diagnosis: str | None) -> str:
    """The key of its highest tumour pattern, or CARCINOMA. Empty where it names no tumour."""
    if score := score_of(diagnosis):
        return next(key for key, number in PATTERN_NUMBERS.items() if number == max(score))
    return diagnosis if diagnosis in organ.labels and diagnosis != organ.classes[0] else ""


@lru_cache(256)
def rank(organ: Organ, diagnosis: str | None) -> tuple[int, ...]:
    """Higher is worse. A lone Gleason pattern ranks just under the score that it would double."""
    if score := score_of(diagnosis):
        return (2, *severity(score), 1)
    if diagnosis in PATTERN_NUMBERS:
        return (2, *severity(Score(*[PATTERN_NUMBERS[diagnosis]] * 2)), 0)
    if diagnosis in organ.classes[1:]:
        return 2, organ.classes.index(diagnosis)
    if pattern_of(organ, diagnosis):
        return (2,)
    return (1 if diagnosis in organ.other_opinions else 0 if diagnosis in organ.classes else -1,)


def pattern_percents(values: Values) -> dict[str, float] | None:
    """Of a scored tumour, by pattern key. None where what was entered leaves them open."""
    score, four, five = values.score, values.pattern_4_percent, values.pattern_5_percent
    if score is None:
        return None
    if score.primary == score.secondary:
        return {key: 100.0 * (number in score) for key, number in PATTERN_NUMBERS.items()}
    if 5 not in score:
        return None if four is None else {"G3": 100 - four, "G4": four, "G5": 0}
    if five is None:
        return None
    if four is None:
        four = 100 - five if 4 in score else 0
    return {"G3": 100 - four - five, "G4": four, "G5": five}


def contradictions(values: Values) -> Iterator[str]:
    if (score := values.score) and (percents := pattern_percents(values)):
        *_, second, first = sorted(percents.values())
        is_tie = first == second == percents[f"G{score.primary}"]  # It may be called either way.
        if min(percents.values()) < 0:
            yield "Patterns 4 and 5 add up to more than 100%."
        elif (implied := gleason_score(percents)) != score and not is_tie:
            yield f"These percentages would make it {implied}, not {score}."
    lengths = [values.tumour_mm, values.tumour_with_gaps_mm, values.tissue_mm]
    if (given := [length for length in lengths if length is not None]) != sorted(given):
        yield "The tumour is longer than the tissue, or than its length with gaps."
    if (values.positive_cores or 0) > (values.cores or 1):
        yield "More cores are positive than there are."
