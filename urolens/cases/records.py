"""What a case holds. These are stored as JSON: a change here needs a default or a migration."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from urolens.pipeline.fields import Box, Kind
from urolens.pipeline.models import Model
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.overlays import Overlay
from urolens.pipeline.review import Review
from urolens.pipeline.summary import Summary

NOT_ASSESSED = "Not assessed"

Identifier = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Stage = Literal["queued", "waiting", "running", "stopped", "done"]
"""`queued`: not yet opened. `waiting`: a slide in line. `stopped`: cancelled; it can resume."""


def new_identifier() -> str:
    return secrets.token_hex(8)


class Record(BaseModel):
    id: Identifier = Field(default_factory=new_identifier)
    created: datetime = Field(default_factory=lambda: datetime.now(UTC))


class Scale(BaseModel):
    """A pixel size, and how it is known."""

    um_per_px: float = Field(gt=0, allow_inf_nan=False)
    origin: Literal["file", "entered", "measured", "assumed"]
    """`measured`: drawn along a scale bar. `assumed`: a preset, as every length must say."""

    def __str__(self) -> str:
        origin = "from the file" if self.origin == "file" else self.origin
        return f"{self.um_per_px:.3g} µm/px, {origin}"


class Geometry(BaseModel):
    kind: Kind
    size_px: tuple[int, int]
    scale: Scale

    @property
    def extent(self) -> Box:
        return Box(0, 0, *(side_px * self.scale.um_per_px for side_px in self.size_px))


class ModelUsed(BaseModel):
    """What a result must say of its model, kept so that it outlives the model's folder."""

    title: str
    fingerprint: str
    learned_from: str
    performance: str
    device: str

    @classmethod
    def of(cls, model: Model, device: str) -> Self:
        return cls(
            title=model.title,
            fingerprint=model.fingerprint,
            learned_from=model.card.learned_from,
            performance=model.card.performance,
            device=device,
        )


class Progress(BaseModel):
    """In fields."""

    done: int = 0
    total: int = 0
    seconds_left: float | None = None


class Item(Record):
    """One patch or slide of a case."""

    case_id: Identifier
    title: str
    """Such as "Image 3". Unlike `original_name`, it may be shown at meetings and exported."""
    original_name: str = ""
    source: str
    """Relative to the item's folder, or absolute for a slide that stays in the slide folder."""
    organ_key: str
    model_folder: str = ""
    """Empty for the model that ships."""
    stated_scale: Scale | None = None
    fallback_scale: Scale | None = None
    """What the clinician gave earlier for files that have no scale of their own."""

    stage: Stage = "queued"
    run: int = 0
    """Counts the analyses, so that one that was superseded cannot write its results."""
    needs_scale: bool = False
    geometry: Geometry | None = None
    model: ModelUsed | None = None
    progress: Progress = Progress()
    original: Summary | None = None
    """The model's own opinion, which no correction changes."""

    review: Review = Review()
    corrected: Summary | None = None
    """The summary under `review`, where that holds corrections."""
    held_back: bool = False
    """The model's opinion is hidden until the clinician has given theirs, or asks for it."""
    own_opinion: str = ""
    """A pattern key, a Gleason score or one of the organ's `other_opinions`."""
    own_opinion_was_blind: bool = False
    findings: dict[str, str] = {}
    """By the organ's `findings`. A missing one is NOT_ASSESSED, never absent."""
    notes: str = ""
    group: str = ""
    """In a lab check: a number that the patches of one patient or slide share."""

    @property
    def organ(self) -> Organ:
        return ORGANS[self.organ_key]

    @property
    def summary(self) -> Summary | None:
        return self.corrected or self.original

    @property
    def shown_summary(self) -> Summary | None:
        """None while the opinion is held back. A refusal is no opinion, so it always shows."""
        is_hidden = self.held_back and self.original is not None and self.original.has_opinion
        return None if is_hidden else self.summary

    @property
    def has_assumed_scale(self) -> bool:
        return self.geometry is not None and self.geometry.scale.origin == "assumed"

    @property
    def is_slide(self) -> bool:
        return self.geometry is not None and self.geometry.kind == "slide"

    @property
    def is_busy(self) -> bool:
        return self.stage in ("queued", "waiting", "running")


class View(Record):
    """A saved look at one item, for a meeting or a report."""

    item_id: Identifier
    caption: str = ""
    suggested: bool = False
    """The caption is ours and tells the model's opinion, so it is held back along with that."""
    box: Box | None = None
    """None shows all of the image, or all of `field`."""
    field: int | None = None
    """On a slide: show this field by itself, as a patch."""
    overlay: Overlay = "none"
    cam_class: str = ""
    opacity: float = 0.5
    trees: Literal["none", "intra", "inter", "both"] = "none"
    """The minimum spanning trees to draw on a patch or field."""
    cut_um: float | None = None
    """None is the model's own cut."""


class Case(Record):
    alias: str
    images_added: int = 0
    """Numbers the items, so that no title comes back after a deletion."""
    conclusion: str = ""
    """What the meeting decided."""
    views: list[View] | None = None
    """None until the clinician changes them; the suggested views stand in."""
    suggested_for: list[Identifier] = []
    """The items whose suggestions were on offer when `views` was saved; others add their own."""
    is_lab_check: bool = False
    """Its items are labelled patches, each with its label as `own_opinion`, to score a model on."""


class Meeting(Record):
    title: str
    case_ids: list[Identifier] = []
