"""The one interface behind which an organ's model stands: encoders, then a head."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.evidence import Evidence
from urolens.pipeline.fields import State
from urolens.pipeline.models import Head, Model
from urolens.pipeline.organs import Organ

StainProfile = TypeVar("StainProfile")
Features: TypeAlias = dict[str, NDArray[Any]]
"""All that the encoders found in one field. A head needs nothing else."""


@dataclass(frozen=True)
class Reading:
    """What a grader makes of one field. Classes are in the order of the organ's patterns."""

    probabilities: Floats
    """(classes,), calibrated."""
    cams: Floats
    """(classes, h, w), spanning the field exactly. Positive values speak for the class, in units
    that compare between fields, so that the maps of a slide can be stitched."""
    doubt: State | None = None
    """One of `fields.DOUBTS`: why the field needs review whatever its probabilities."""
    readers: dict[str, Floats] = field(default_factory=dict)
    """Where several methods give an opinion: each one's probabilities, by its display name."""
    tumour: NDArray[np.uint8] | None = None
    """(h, w) at the grader's scale: 1 on the objects among which buds are counted, and
    `budding.HALF` on those that count only if they go on in the next field."""
    anatomy: NDArray[np.uint8] | None = None
    """(2, h, w) spanning the field: how much of each pixel is epithelium, and lumen, of 255."""


class Grader(ABC, Generic[StainProfile]):
    """An organ's model. Safe to call from several threads at once.

    Every image that it is given is already at `um_per_px`.
    """

    organ: ClassVar[Organ]
    counts_buds: ClassVar[bool] = False
    carcinoma_limits: tuple[float, float] | None = None
    """Carcinoma is `unlikely` under the first probability, and `likely` from the second. Without
    them, a prostate model's conformal set makes the call."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.um_per_px, self.field_px = model.manifest.um_per_px, model.manifest.field_px

    @property
    def features_key(self) -> str:
        """Names what `encode` gives, for the cache."""
        return self.model.features_key(*sorted(self.model.manifest.encoders))

    @abstractmethod
    def profile(self, samples: Sequence[Rgb]) -> StainProfile:
        """Measure the stain once, on a whole patch or on tiles from all over a slide."""

    @abstractmethod
    def encode(self, fields: Rgb, profile: StainProfile) -> list[Features]:
        """Run the encoders on a stack of fields (count, height, width, 3)."""

    @abstractmethod
    def classify(self, features: Sequence[Features]) -> list[Reading]:
        """Run the head, in NumPy, on fields of one size."""

    @abstractmethod
    def candidates(self, probabilities: Floats) -> list[int]:
        """The conformal prediction set: the classes that cannot be ruled out, likeliest first."""

    @abstractmethod
    def explain(self, rgb: Rgb, profile: StainProfile) -> Evidence:
        """Measure what a clinician can check by eye in one patch or field, up to 1.5 mm across."""

    @abstractmethod
    def embed(self, features: Sequence[Features]) -> Floats:
        """(n, dimensions) rows of length 1, near one another where the tissue is alike."""

    @abstractmethod
    def refit(self, features: Sequence[Features], labels: Mask, groups: Ints) -> Head:
        """A head for a lab's fields, held near this one.

        `labels` is (n, classes): those that each label allows, as "carcinoma" allows three.
        """

    def with_head(self, head: Head) -> Self:
        """The same encoders under another head, in memory."""
        return type(self)(self.model.replace(head=head))

    def read(self, fields: Rgb, profile: StainProfile) -> list[Reading]:
        return self.classify(self.encode(fields, profile))


def stacked(features: Sequence[Features], name: str) -> NDArray[Any]:
    """One feature of several fields, a row a field."""
    return np.stack([one[name] for one in features])
