"""A clinician's corrections, and the fields as they stand once those are applied."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, Field, FiniteFloat
from skimage.measure import points_in_poly

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.fields import UNASSESSED, FieldMap, Layout, State
from urolens.pipeline.organs import PROSTATE, Organ

UNCOUNTED = -1
SAME_BUD_UM = 0.5
"""Far less than a bud's width, and far more than a position loses on its way to the browser."""
REGION_PX_PER_FIELD = 16

Point = tuple[FiniteFloat, FiniteFloat]


class Region(BaseModel):
    """An outline. With any `include` region, only tissue inside one counts; `exclude` wins.

    A `pattern` region relabels the tissue inside it, over any earlier one.
    """

    kind: Literal["include", "exclude", "pattern"]
    polygon_um: list[Point] = Field(min_length=3)
    pattern: str = ""

    def contains(self, points_um: Floats) -> Mask:
        inside: Mask = points_in_poly(points_um, self.polygon_um)
        return inside

    def fill(self, pixels: Ints, value: int, corner_um: Floats, um_per_px: Floats) -> None:
        """Set the pixels whose centres lie inside. OpenCV is quick, but takes all of the rim."""
        outline_px = (np.array(self.polygon_um) - corner_um) / um_per_px - 0.5
        first, last = (
            np.ceil(bound).clip(0, pixels.shape[::-1]).astype(int)
            for bound in (outline_px.min(axis=0), outline_px.max(axis=0))
        )
        window = pixels[first[1] : last[1], first[0] : last[0]]
        if not window.size:
            return
        inside = np.zeros(window.shape, np.uint8)
        ring = (outline_px - first).round().astype(np.int32)
        cv2.fillPoly(inside, [ring], [1])
        cv2.polylines(inside, [ring], isClosed=True, color=[2], thickness=2)
        rim = inside == 2
        inside[rim] = points_in_poly(np.argwhere(rim)[:, ::-1] + first, outline_px)
        window[inside > 0] = value


class Core(BaseModel):
    """Fragments that the clinician groups as one core."""

    site: str
    fragments: list[int]
    repeat: bool = False
    """Another level of a core that is already counted: scored, but not added to the totals."""

    @property
    def is_regrouping(self) -> bool:
        return self.repeat or len(self.fragments) > 1


class Review(BaseModel):
    """All that the clinician has said that changes a summary. Fields are named by index."""

    specimen: str = ""
    """One of the organ's `specimens`; empty means the first."""
    relabelled: dict[int, str] = {}
    rejected: set[int] = set()
    regions: list[Region] = []
    cores: list[Core] = []
    hot_spot_um: Point | None = None
    buds_added_um: list[Point] = []
    buds_removed_um: list[Point] = []
    """Where the model found one, and the clinician sees none."""

    @property
    def has_edits(self) -> bool:
        """There is something that a new analysis would lose, if only the name of a site."""
        return self != Review(specimen=self.specimen)

    @property
    def has_corrections(self) -> bool:
        """The result is no longer the model's alone. To name a fragment's site corrects nothing."""
        regrouped = [core for core in self.cores if core.is_regrouping]
        return self.model_copy(update={"cores": regrouped}).has_edits

    def describe(self) -> list[str]:
        """The corrections, a line for each kind."""
        kinds = [region.kind for region in self.regions]
        counts = {
            "Fields relabelled": len(self.relabelled),
            "Fields rejected": len(self.rejected),
            "Regions given a pattern": kinds.count("pattern"),
            "Regions included": kinds.count("include"),
            "Regions excluded": kinds.count("exclude"),
            "Buds added": len(self.buds_added_um),
            "Buds removed": len(self.buds_removed_um),
            "Cores regrouped": sum(core.is_regrouping for core in self.cores),
        }
        lines = [f"{name}: {count}" for name, count in counts.items() if count]
        return lines + (["Hot spot moved"] if self.hot_spot_um else [])


@dataclass(frozen=True)
class Reviewed:
    """A field map with corrections applied. The map itself is never changed."""

    organ: Organ
    fields: FieldMap
    review: Review
    labels: Ints
    """(n,) class indices; UNCOUNTED where unassessed or left out."""
    probabilities: Floats
    """(n, classes); all on one class where the clinician relabelled."""
    states: Ints
    corrected: Mask
    kept_share: Floats
    """(n,) of each field's tissue, what the clinician has not left out."""

    @property
    def left_out(self) -> Mask:
        return np.equal(self.kept_share, 0)

    @property
    def counted(self) -> Mask:
        return self.labels > UNCOUNTED

    @property
    def landmarks_um(self) -> Floats:
        """The model's and the clinician's, less those that were removed or ruled out."""
        found_um = self.fields.readings.landmarks_um
        for point_um in self.review.buds_removed_um:
            found_um = found_um[np.abs(found_um - point_um).max(axis=1) > SAME_BUD_UM]
        points_um = np.concatenate([found_um, np.reshape(self.review.buds_added_um, (-1, 2))])
        return points_um.compress(self.counts_buds_at(points_um), axis=0)

    def counts_buds_at(self, points_um: Floats) -> Mask:
        """Where the clinician has not ruled them out by region, rejection or label."""
        ruled_out = self.corrected & (self.labels == 0)
        ruled_out[list(self.review.rejected)] = True
        kept: Mask = ~ruled_out[self.fields.layout.fields_at(points_um)]
        return kept & in_regions(points_um, self.review.regions)

    @property
    def loose_fragments(self) -> list[int]:
        """The fragments that the clinician has put in no core."""
        grouped = {number for core in self.review.cores for number in core.fragments}
        return [n for n in np.unique(self.fields.layout.fragments).tolist() if n not in grouped]

    def area_mm2(self, chosen: Mask) -> float:
        return float(self.fields.layout.tissue_mm2[chosen].sum())

    def areas_mm2(self, chosen: Mask) -> dict[str, float]:
        """The area of each pattern among some fields."""
        classes = enumerate(self.organ.classes)
        return {key: self.area_mm2(chosen & (self.labels == index)) for index, key in classes}


def apply_review(organ: Organ, fields: FieldMap, review: Review) -> Reviewed:
    probabilities, states = fields.readings.probabilities.copy(), fields.readings.states.copy()
    given, kept_share = regions_by_field(organ, fields.layout, review.regions)
    given[list(review.relabelled)] = [organ.classes.index(k) for k in review.relabelled.values()]
    corrected = given > UNCOUNTED
    probabilities[corrected] = np.eye(len(organ.classes))[given[corrected]]
    states[corrected] = State.GRADED
    kept_share[list(review.rejected)] = 0
    counted = ~np.isin(states, list(UNASSESSED)) & (kept_share > 0)
    labels = np.where(counted, probabilities.argmax(axis=1), UNCOUNTED)
    return Reviewed(
        organ, fields, review, labels, probabilities, states, corrected & counted, kept_share
    )


def regions_by_field(organ: Organ, layout: Layout, regions: list[Region]) -> tuple[Ints, Floats]:
    """The class drawn on each field, or UNCOUNTED, and the share of it that the regions let count.

    Regions cut a prostate map at their outline, so its field has the class drawn on most of its
    tissue. Any other field goes as its centre does.
    """
    given = np.full(len(layout), UNCOUNTED)
    if organ is not PROSTATE or not regions:
        for region in (one for one in regions if one.kind == "pattern"):
            given[region.contains(layout.centres_um)] = organ.classes.index(region.pattern)
        return given, in_regions(layout.centres_um, regions).astype(float)
    side_px, (columns, rows) = REGION_PX_PER_FIELD, layout.grid
    grid = (rows * side_px, columns * side_px), np.zeros(2), np.divide(layout.field_um, side_px)
    tissue = layout.tissue_tiles(side_px)

    def shares(pixels: Mask) -> Floats:
        by_cell = pixels.reshape(rows, side_px, columns, side_px)
        inside = by_cell[layout.cells[:, 1], :, layout.cells[:, 0]] & tissue
        return np.asarray(inside.sum(axis=(1, 2)) / np.maximum(tissue.sum(axis=(1, 2)), 1))

    drawn = drawn_pixels(organ, regions, *grid)
    for index in range(len(organ.classes)):
        given[shares(drawn == index) > 0.5] = index
    return given, shares(allowed_pixels(regions, *grid))


def drawn_pixels(
    organ: Organ,
    regions: list[Region],
    shape: tuple[int, ...],
    corner_um: Floats,
    um_per_px: Floats,
) -> Ints:
    """The class that the regions give each pixel, or UNCOUNTED."""
    drawn = np.full(shape, UNCOUNTED, np.int8)
    for region in (one for one in regions if one.kind == "pattern"):
        region.fill(drawn, organ.classes.index(region.pattern), corner_um, um_per_px)
    return drawn


def allowed_pixels(
    regions: list[Region], shape: tuple[int, ...], corner_um: Floats, um_per_px: Floats
) -> Mask:
    """The pixels that the regions let count."""
    allowed = np.full(shape, all(region.kind != "include" for region in regions), np.uint8)
    for kind, value in (("include", 1), ("exclude", 0)):
        for region in (one for one in regions if one.kind == kind):
            region.fill(allowed, value, corner_um, um_per_px)
    return allowed > 0


def in_regions(points_um: Floats, regions: list[Region]) -> Mask:
    """Which points (n, 2) the regions let count."""

    def inside(kind: str) -> list[Mask]:
        return [region.contains(points_um) for region in regions if region.kind == kind]

    allowed: Mask = np.any(inside("include") or [np.ones(len(points_um), bool)], axis=0)
    for excluded in inside("exclude"):
        allowed &= ~excluded
    return allowed
