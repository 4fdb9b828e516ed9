"""A model folder: weights, `card.json` and `evaluation.json`. Data only, never code."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.evaluation import Evaluation

SHIPPED_MODELS = Path(__file__).resolve().parent.parent / "models"
CARD_FILE = "card.json"
EVALUATION_FILE = "evaluation.json"

Settings = TypeVar("Settings", bound=BaseModel)


class DataCredit(BaseModel):
    """A data set, or public weights, that a model learned from."""

    name: str
    credit: str
    terms: str


class Card(BaseModel):
    """What a model is, where it comes from and what it cannot do."""

    format_version: Literal[1] = 1
    name: str
    version: str
    task: str
    """An organ's key, or `nuclei` for a segmenter."""
    learned_from: str
    """The one plain line shown beside every result."""
    performance: str
    """The headline figures in a line or two, written from the evaluation by the training code."""
    data: list[DataCredit]
    terms: str
    recipe: dict[str, JsonValue]
    seed: int
    limits: list[str]


@dataclass(frozen=True)
class Model:
    """A model folder on disk."""

    folder: Path
    card: Card

    @classmethod
    def open(cls, folder: Path) -> "Model":
        try:
            return cls(folder, Card.model_validate_json((folder / CARD_FILE).read_bytes()))
        except (OSError, ValidationError) as error:
            raise UnreadableError(
                f"This is not a model folder that this release can open: its {CARD_FILE} is "
                "missing, damaged or from a later release."
            ) from error

    @cached_property
    def evaluation(self) -> Evaluation:
        return Evaluation.model_validate_json((self.folder / EVALUATION_FILE).read_bytes())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every file that can change a result."""
        digest = hashlib.sha256()
        for path in sorted(self.folder.iterdir()):
            if path.is_file() and path.name not in (CARD_FILE, EVALUATION_FILE):
                digest.update(path.read_bytes())
        return digest.hexdigest()[:12]

    @property
    def title(self) -> str:
        return f"{self.card.name} {self.card.version} ({self.fingerprint})"


def read_settings(kind: type[Settings], path: Path) -> Settings:
    """A grader's own JSON file in a model folder."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValidationError) as error:
        raise UnreadableError(
            f"The model's {path.name} is missing, damaged or from a later release."
        ) from error


def describe_model(folder: Path, card: Card, evaluation: Evaluation) -> None:
    """Write a model's card and evaluation. The card comes last: it marks the folder as whole."""
    (folder / EVALUATION_FILE).write_text(evaluation.model_dump_json(), encoding="utf-8")
    (folder / CARD_FILE).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")
