"""The one interface behind which an organ's model stands."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.models import Model

StainProfile = TypeVar("StainProfile")


@dataclass(frozen=True)
class Reading:
    """What a grader makes of one field. Classes are in the order of the organ's patterns."""

    probabilities: Floats
    """(classes,), calibrated."""
    cams: Floats
    """(classes, h, w), spanning the field exactly. Positive values speak for the class, in units
    that compare between fields, so that the maps of a slide can be stitched."""
    doubt: str = ""
    """Why the field needs review whatever its probabilities, in a clinician's words."""
    readers: dict[str, Floats] = field(default_factory=dict)
    """Where several readers are fused: each one's probabilities, by its display name."""
    landmarks_um: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """(n, 2) x and y within the field of the objects that a slide counts (candidate buds)."""


class Grader(Protocol[StainProfile]):
    """An organ's model. Safe to call from several threads at once.

    Every image that it is given is already at `um_per_px`.
    """

    @property
    def model(self) -> Model: ...

    @property
    def um_per_px(self) -> float: ...

    @property
    def field_px(self) -> int:
        """The side of a slide's tiles. A patch's fields are 0.35 to 1.5 times this, and oblong."""

    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        """Measure the stain once, on a whole patch or on tiles from all over a slide."""

    def read(self, fields: Rgb, profile: StainProfile) -> list[Reading]:
        """Read a stack of fields (count, height, width, 3)."""

    def candidates(self, probabilities: Floats) -> list[int]:
        """The conformal prediction set: the classes that cannot be ruled out, likeliest first."""

    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        """Measure what a clinician can check by eye in one patch or field, up to 1.5 mm across."""
