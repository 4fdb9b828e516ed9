"""A model folder: a manifest that names encoders, a head, and a card. Data only, never code."""

import io
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, JsonValue, PositiveFloat, PositiveInt, ValidationError

from urolens.pipeline.encoders import DataCredit, Encoder, digest
from urolens.pipeline.errors import ModelError
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.files import writing_whole

FORMAT_VERSION = 2
SHIPPED_MODELS = Path(__file__).resolve().parent.parent / "models"
ENCODERS_FOLDER = "encoders"
MANIFEST_FILE = "model.json"
HEAD_FILE = "head.npz"
CARD_FILE = "card.json"
EVALUATION_FILE = "evaluation.json"

Digest = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Head: TypeAlias = dict[str, NDArray[Any]]
"""Weights, calibration and the limit of familiar tissue."""
Parsed = TypeVar("Parsed", bound=BaseModel)


class Card(BaseModel):
    """What a model is, where it comes from and what it cannot do."""

    format_version: int = Field(default=FORMAT_VERSION, le=FORMAT_VERSION)
    name: str
    version: str
    task: str
    """An organ's key, `nuclei` for a segmenter, or `quality` for a stain check."""
    learned_from: str
    """The one plain line shown beside every result."""
    performance: str
    """The headline figures in a line or two, written from the evaluation by the training code."""
    data: list[DataCredit]
    terms: str
    recipe: dict[str, JsonValue]
    seed: int
    limits: list[str]


class Manifest(BaseModel):
    """All that decides a model's results."""

    fingerprint: str
    """Names the model in results. It is a digest of the rest, taken when the model was made."""
    classes: list[str]
    um_per_px: PositiveFloat
    field_px: PositiveInt
    """The side of a slide's fields. A patch's are 0.35 to 1.5 times this, and oblong."""
    encoders: dict[str, Digest]
    """Keys, by the part that each plays."""
    head: Digest
    settings: dict[str, JsonValue]
    """Those of the task's own grader."""


class Model:
    """A model folder, read a file at a time. Raises ModelError for one that is not whole."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def open(cls, folder: Path, task: str = "") -> Self:
        """A finished model, if it is one for `task`."""
        model = cls(folder)
        if task not in ("", model.card.task):
            raise ModelError(f"This model is for {model.card.task}, not for {task}.")
        _ = model.manifest
        return model

    @classmethod
    def shipped(cls, task: str) -> Self:
        return cls.open(SHIPPED_MODELS / task, task)

    @cached_property
    def card(self) -> Card:
        return self._parse(Card, CARD_FILE)

    @cached_property
    def manifest(self) -> Manifest:
        return self._parse(Manifest, MANIFEST_FILE)

    @cached_property
    def evaluation(self) -> Evaluation:
        return self._parse(Evaluation, EVALUATION_FILE)

    @cached_property
    def head(self) -> Head:
        if digest(content := self._read(HEAD_FILE)) != self.manifest.head:
            raise ModelError.of_file(HEAD_FILE, "damaged or cut short")
        return dict(np.load(io.BytesIO(content)))

    @cached_property
    def encoders(self) -> dict[str, Encoder]:
        """By the part that each plays: the folder's own copy, or else the one that ships."""
        own, shipped = self.folder / ENCODERS_FOLDER, SHIPPED_MODELS / ENCODERS_FOLDER
        return {
            role: Encoder.read(own if (own / f"{key}.onnx").exists() else shipped, key)
            for role, key in self.manifest.encoders.items()
        }

    @property
    def fingerprint(self) -> str:
        return self.manifest.fingerprint

    @property
    def title(self) -> str:
        return f"{self.card.name} {self.card.version} ({self.fingerprint})"

    def replace(self, *, head: Head, encoders: Mapping[str, Encoder] | None = None) -> Self:
        """A trial in memory. It keeps this model's name until `write_model` gives it its own."""
        changed = copy(self)
        changed.head, changed.encoders = head, dict(encoders or self.encoders)
        keys = {role: encoder.key for role, encoder in changed.encoders.items()}
        changed.manifest = self.manifest.model_copy(update={"encoders": keys})
        return changed

    def settings(self, kind: type[Parsed]) -> Parsed:
        try:
            return kind.model_validate(self.manifest.settings)
        except ValidationError as error:
            raise ModelError.of_file(MANIFEST_FILE, "damaged or from a later release") from error

    def features_key(self, *roles: str) -> str:
        """Models with the same key lay out the same fields, and can read each other's features."""
        manifest = self.manifest
        keys = [manifest.encoders.get(role) for role in roles]
        return digest(repr((manifest.um_per_px, manifest.field_px, keys)).encode())

    def verify(self) -> None:
        """Read every file, and run none."""
        _ = self.card, self.head, self.encoders, self.evaluation

    def _read(self, name: str) -> bytes:
        try:
            return (self.folder / name).read_bytes()
        except OSError as error:
            raise ModelError.of_file(name, "missing") from error

    def _parse(self, kind: type[Parsed], name: str) -> Parsed:
        try:
            return kind.model_validate_json(self._read(name))
        except ValidationError as error:
            raise ModelError.of_file(name, "damaged or from a later release") from error


def write_model(
    folder: Path,
    *,
    classes: Sequence[str] = (),
    um_per_px: float,
    field_px: int,
    encoders: Mapping[str, Encoder],
    head: Mapping[str, Any] | None = None,
    settings: BaseModel | None = None,
    fingerprint: str = "",
) -> Model:
    """Write all but the card, and the manifest last. Only an upgrade gives a `fingerprint`.

    A lab's model holds its own copy of each encoder, so that it outlives those that ship today.
    """
    if not fingerprint:  # An earlier model's card must not vouch for these weights.
        (folder / CARD_FILE).unlink(missing_ok=True)
    is_shipped = folder.resolve().parent == SHIPPED_MODELS
    for encoder in encoders.values():
        encoder.write((SHIPPED_MODELS if is_shipped else folder) / ENCODERS_FOLDER)
    arrays = io.BytesIO()
    np.savez(arrays, **(head or {}))
    manifest = Manifest(
        fingerprint="",
        classes=list(classes),
        um_per_px=um_per_px,
        field_px=field_px,
        encoders={role: encoder.key for role, encoder in encoders.items()},
        head=digest(arrays.getvalue()),
        settings=settings.model_dump(mode="json") if settings else {},
    )
    manifest.fingerprint = fingerprint or digest(manifest.model_dump_json().encode())[:12]
    _write(folder / HEAD_FILE, arrays.getvalue())
    _write(folder / MANIFEST_FILE, manifest.model_dump_json().encode())
    return Model(folder)


def write_with_head(folder: Path, start: Model, head: Head, settings: BaseModel) -> Model:
    """A new model with the classes, geometry and encoders of `start`."""
    return write_model(
        folder,
        classes=start.manifest.classes,
        um_per_px=start.manifest.um_per_px,
        field_px=start.manifest.field_px,
        encoders=start.encoders,
        head=head,
        settings=settings,
    )


def describe_model(folder: Path, card: Card, evaluation: Evaluation) -> None:
    """Write a model's card and evaluation. The card comes last: it marks the folder as whole."""
    _write(folder / EVALUATION_FILE, evaluation.model_dump_json().encode())
    _write(folder / CARD_FILE, card.model_dump_json(indent=2).encode() + b"\n")


def _write(path: Path, content: bytes) -> None:
    with writing_whole(path) as file:
        file.write(content)
