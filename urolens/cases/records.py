"""What a case holds. These are stored as JSON: a change here needs a default or a migration."""

import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from urolens.cases.signout.entries import Entry
from urolens.pipeline.fields import Box, Kind
from urolens.pipeline.inputs.scale import ScaleOrigin
from urolens.pipeline.models import Model
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.overlays import Overlay
from urolens.pipeline.review import Review
from urolens.pipeline.summary import RULES_VERSION, Summary

NOT_ASSESSED = "Not assessed"

Identifier = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
Stage = Literal["queued", "waiting", "running", "stopped", "done"]
"""`queued`: not yet opened. `waiting`: a slide in line. `stopped`: cancelled; it can resume."""
Role = Literal["overview", "field-1", "field-2", "field-3", "trees", "hot-spot"]
"""What a suggested view shows of its image."""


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
    file_um_per_px: float | None = None
    """The file's own, where a stated scale has replaced it."""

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


class LinkedFile(BaseModel):
    """A file in the slide folder as it was analysed, since anyone may save another over it."""

    stamp: tuple[int, int]
    """Its bytes, and the time of its last write in ns."""
    sha256: str = ""


class EarlierResult(BaseModel):
    """One that a later result has replaced. It may have been reported, so it is kept."""

    original: Summary
    corrected: Summary | None
    model: ModelUsed | None
    replaced_for: Literal["rules", "model"]
    replaced: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @classmethod
    def of(cls, item: "Item", *, replaced_for: Literal["rules", "model"]) -> Self:
        assert item.original
        corrected = item.corrected if item.review.has_corrections else None
        return cls(
            original=item.original, corrected=corrected, model=item.model, replaced_for=replaced_for
        )

    def __str__(self) -> str:
        model = self.model.title if self.model else "another model"
        by = "the rules of an earlier release" if self.replaced_for == "rules" else model
        corrected = f"; as corrected, {self.corrected.headline}" if self.corrected else ""
        day = f"{self.replaced.astimezone():%d %b %Y}"
        return f"Until {day}, by {by}: {self.original.headline}{corrected}."


class Item(Record):
    """One patch or slide of a case."""

    case_id: Identifier
    title: str
    """Such as "Image 3". Unlike `original_name`, it may be shown at meetings and exported."""
    original_name: str = ""
    provenance: str = ""
    """For a public sample: its source and label, and whether the model learned from it."""
    is_synthetic: bool = False
    """A drawing, from which nothing is learned."""
    source: str
    """Relative to the item's folder, or absolute for a slide that stays in the slide folder."""
    linked_file: LinkedFile | None = None
    organ_key: str
    model_folder: str = ""
    """Empty for the model that ships."""
    stated_scale: Scale | None = None
    fallback_scale: Scale | None = None
    """What the clinician gave earlier for files that have no scale of their own."""
    prefer_scale: ScaleOrigin | None = "file"
    """Which wins where the file's own scale and `fallback_scale` differ. None asks."""
    scene: int | None = Field(default=None, ge=0)
    """Its number in a file of several images, or `scenes.MAIN_IMAGE`."""
    crop_px: tuple[int, int, int, int] | None = None
    """Left, top, right and bottom of the part of the file that it is."""

    stage: Stage = "queued"
    run: int = 0
    """Counts the analyses, so that one that was superseded cannot write its results."""
    needs_scale: bool = False
    geometry: Geometry | None = None
    model: ModelUsed | None = None
    progress: Progress = Progress()
    original: Summary | None = None
    """The model's own opinion, which no correction changes."""
    earlier: list[EarlierResult] = []
    wanted_model: str | None = None
    """A `model_folder` that is to score it again. Until then, its result stands."""
    wanted_model_problem: str = ""
    """Why the last such model did not."""

    review: Review = Review()
    corrected: Summary | None = None
    """The summary under `review`, where that holds edits."""
    taught: dict[int, str] = {}
    """Labels from the teaching screen by field, empty for one that was skipped. They change no
    result."""
    held_back: bool = False
    """The model's opinion is hidden until the clinician has given theirs, or asks for it."""
    own_opinion: str = ""
    """One of the organ's `labels`, `scores` or `other_opinions`."""
    blind_opinion: str = ""
    """The one given before the model's was shown, which no change of mind replaces."""
    findings: dict[str, str] = {}
    """By the organ's `findings`. A missing one is NOT_ASSESSED, never absent."""
    entries: list[Entry] = []
    """The rest of what was entered in the report. Read them through `signout.rows`."""
    reported_by: Literal["", "core", "slide"] = ""
    """For a slide of several cores. Empty follows what has been entered."""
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
    def is_hidden(self) -> bool:
        """Its opinion is held back, or will be. A refusal is no opinion, so it always shows."""
        return self.held_back and (self.original is None or self.original.has_opinion)

    @property
    def shown_summary(self) -> Summary | None:
        return None if self.is_hidden else self.summary

    @property
    def is_corrected(self) -> bool:
        """The summary that is shown rests on the clinician's corrections."""
        return self.corrected is not None and self.review.has_corrections and not self.is_hidden

    @property
    def severity(self) -> tuple[int, int, float]:
        """Higher is worse: by pattern, then by score, as 4+3 is to 3+4, then by probability."""
        summary, scores = self.shown_summary, self.organ.scores
        if not (summary and summary.pattern):
            return -1, -1, 0.0
        score = scores.index(summary.label) if summary.label in scores else -1
        probability = summary.probabilities.get(summary.pattern, 1.0)
        return self.organ.classes.index(summary.pattern), score, probability

    @property
    def has_assumed_scale(self) -> bool:
        return self.geometry is not None and self.geometry.scale.origin == "assumed"

    @property
    def has_scale_conflict(self) -> bool:
        return self.needs_scale and bool(self.fallback_scale) and self.prefer_scale is None

    @property
    def is_slide(self) -> bool:
        return self.geometry is not None and self.geometry.kind == "slide"

    @property
    def is_busy(self) -> bool:
        return self.stage in ("queued", "waiting", "running")

    @property
    def is_linked(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def scoring_notes(self) -> list[str]:
        """What is said wherever the result is: which rules it follows, and what it replaced."""
        if self.is_hidden or not (self.original and self.original.has_opinion):
            return []
        notes = list(map(str, self.earlier))
        if self.is_slide and self.original.rules != RULES_VERSION:
            notes.append(
                "Scored by the rules of an earlier release. A correction scores the whole slide "
                "by today’s rules, which may change the model’s own result too."
            )
        return notes

    def fail(self, failure: Summary) -> None:
        """End the work in progress. Its fields and corrections stay, and so does an old result."""
        if self.is_busy:
            self.stage, self.original = "done", failure
        elif self.wanted_model is not None:
            self.wanted_model, self.wanted_model_problem = None, " ".join(failure.reasons)

    def give_opinion(self, opinion: str) -> None:
        self.own_opinion = opinion
        if self.held_back:
            self.blind_opinion = opinion


class View(Record):
    """A saved look at one item, for a meeting or a report."""

    item_id: Identifier
    caption: str = ""
    suggested: bool = False
    """Its look and caption are ours. They follow the result, and are held back along with it."""
    role: Role | None = None
    """The suggestion that it is, or that the clinician made their own."""
    kept: bool = False
    """A suggestion that the clinician has placed, so that no other takes its turn."""
    removed: bool = False
    box: Box | None = None
    """None shows all of the image, or all of `field`."""
    field: int | None = None
    """On a slide: show this field by itself, as a patch."""
    overlay: Overlay = "none"
    cam_class: str = ""
    opacity: float = 0.5
    outlines: list[str] = []
    """The names of the kinds of object to outline on a patch or field."""
    trees: Literal["none", "intra", "inter", "both"] = "none"
    """The minimum spanning trees to draw on a patch or field."""
    cut_um: float | None = None
    """None is the model's own cut."""


class Conclusion(BaseModel):
    """What one meeting decided on a case."""

    text: str
    meeting_title: str = ""
    recorded: datetime | None = None
    """None for one from release 0.2.0, which kept no date."""
    changed: datetime | None = None

    @property
    def occasion(self) -> str:
        """Its meeting and day, and the day of a later change, in words."""
        recorded, changed = (
            f"{time.astimezone():%d %b %Y}" if time else ""
            for time in (self.recorded, self.changed)
        )
        day = f"recorded {recorded}" if recorded else "date not recorded"
        later = f"changed {changed}" if changed not in ("", recorded) else ""
        return ", ".join(filter(None, [self.meeting_title, day, later]))


class Case(Record):
    alias: str
    images_added: int = 0
    """Numbers the items, so that no title comes back after a deletion."""
    conclusions: dict[str, Conclusion] = {}
    """Oldest first, by `conclusions.occasion_of` their meetings."""
    views: list[View] = []
    """Read them through `views.views_of`, which adds and renews the suggestions."""
    overall_score: str = ""
    """The clinician's Gleason score for the case, in place of the one that its rows add up to."""
    comment: str = ""
    """The last paragraph of its report."""
    is_lab_check: bool = False
    """Its items are labelled patches, to score a model on. Each label is a `blind_opinion`."""


class Meeting(Record):
    title: str
    case_ids: list[Identifier] = []
    holds_back: bool = False
    """Presenter mode opens each case without the model's opinion or an earlier conclusion."""
