"""A clinician's corrections, and the fields as they stand once those are applied."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat
from skimage.measure import points_in_poly

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.fields import UNASSESSED, FieldMap, State
from urolens.pipeline.organs import Organ

UNCOUNTED = -1
SAME_BUD_UM = 0.5
"""Far less than a bud's width, and far more than a position loses on its way to the browser."""

Point = tuple[FiniteFloat, FiniteFloat]


class Region(BaseModel):
    """An outline. With any `include` region, only fields inside one count; `exclude` wins.

    A `pattern` region relabels the fields inside it, over any earlier one.
    """

    kind: Literal["include", "exclude", "pattern"]
    polygon_um: list[Point] = Field(min_length=3)
    pattern: str = ""

    def contains(self, points_um: Floats) -> Mask:
        inside: Mask = points_in_poly(points_um, self.polygon_um)
        return inside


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
    left_out: Mask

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
    corrected = np.zeros(len(states), bool)
    drawn = [
        (region.contains(fields.layout.centres_um), region.pattern)
        for region in review.regions
        if region.kind == "pattern"
    ]
    for chosen, key in [*drawn, *review.relabelled.items()]:
        probabilities[chosen] = np.equal(organ.classes, key)
        states[chosen], corrected[chosen] = State.GRADED, True
    left_out = ~in_regions(fields.layout.centres_um, review.regions)
    left_out[list(review.rejected)] = True
    counted = ~np.isin(states, list(UNASSESSED)) & ~left_out
    labels = np.where(counted, probabilities.argmax(axis=1), UNCOUNTED)
    return Reviewed(
        organ, fields, review, labels, probabilities, states, corrected & counted, left_out
    )


def in_regions(points_um: Floats, regions: list[Region]) -> Mask:
    """Which points (n, 2) the regions let count."""

    def inside(kind: str) -> list[Mask]:
        return [region.contains(points_um) for region in regions if region.kind == kind]

    allowed: Mask = np.any(inside("include") or [np.ones(len(points_um), bool)], axis=0)
    for excluded in inside("exclude"):
        allowed &= ~excluded
    return allowed
