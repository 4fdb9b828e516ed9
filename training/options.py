"""What the command line tells an organ's training code."""

from dataclasses import dataclass, field

from pipeline.models import DataCredit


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
    command: str = ""
    """The command that repeats this run, for the evaluation file."""
