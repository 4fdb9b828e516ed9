"""What the command line tells an organ's training code."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from urolens.pipeline.encoders import DataCredit, Encoder
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.evaluation import Role


@dataclass(frozen=True)
class TrainingOptions:
    """Settings that every organ understands."""

    name: str
    version: str
    seed: int = 0
    recipe: str = "default"
    """One of the organ's named recipes."""
    data: list[DataCredit] = field(default_factory=list)
    """Credit and terms of the training data, for the card."""
    learned_from: str = ""
    """The card's one line on the training data; left empty, it is written from the counts."""
    labelled_by: str = ""
    """Who made the labels, as a phrase."""
    limits: list[str] = field(default_factory=list)
    """What the data cannot show, for the card."""
    report_guided_choices: bool = False
    """The `report` rows were looked at before a change, so their figures are development ones."""
    command: str = ""
    """The command that repeats this run, for the evaluation file."""
    encoder: Encoder | None = None
    """For prostate: one that the user added, to read the fields beside the shipped ones."""

    @property
    def report_role(self) -> Role:
        return "development" if self.report_guided_choices else "report"


class _About(BaseModel, extra="forbid"):
    learned_from: str = ""
    labelled_by: str = ""
    limits: list[str] = []
    report_guided_choices: bool = False
    data: list[DataCredit] = []


def with_provenance(options: TrainingOptions, about: Path) -> TrainingOptions:
    """Add what only a person can say of the data, from a TOML file."""
    try:
        stated = _About.model_validate(tomllib.loads(about.read_text(encoding="utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise UnreadableError(f"The file about the data is not valid: {error}") from None
    return replace(options, **dict(stated))
