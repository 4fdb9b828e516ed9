"""The kinds of evidence that a grader can offer. Pages and reports draw whichever are present."""

from dataclasses import dataclass, field, replace

from urolens.pipeline.arrays import Floats, Ints, Rgb


@dataclass(frozen=True)
class Stage:
    """One step from the stain to the measured objects, as a picture of the whole image."""

    title: str
    rgb: Rgb


@dataclass(frozen=True)
class Outlines:
    """All objects of one kind, such as "Nests"."""

    name: str
    polygons_um: list[Floats]
    """Each (vertices, 2), x and y."""


@dataclass(frozen=True)
class Measure:
    """A measurement and, where the model knows it, how it is spread in each pattern."""

    name: str
    value: float
    unit: str = ""
    quantiles: dict[str, list[float]] = field(default_factory=dict)
    """By pattern key: the 5th, 25th, 50th, 75th and 95th percentiles in the training data."""
    used_by_model: bool = False


@dataclass(frozen=True)
class Nuclei:
    """The nuclei from which the minimum spanning trees are built."""

    centres_um: Floats
    """(n, 2), x and y."""
    areas_um2: Floats
    cut_um: float
    """The model's own edge cut: longer edges part two clusters."""


@dataclass(frozen=True)
class Placement:
    """Where an image lies on the map of the model's evaluation file."""

    xy: tuple[float, float]
    neighbours: Ints
    """Indices of the nearest map points in the embedding, nearest first."""


@dataclass(frozen=True)
class Evidence:
    """What can be inspected behind one opinion."""

    stages: list[Stage] = field(default_factory=list)
    outlines: list[Outlines] = field(default_factory=list)
    measures: list[Measure] = field(default_factory=list)
    measures_note: str = ""
    """How the measures were taken, where their names could mislead."""
    votes: dict[str, Floats] = field(default_factory=dict)
    """The class probabilities of each base learner, by its display name."""
    nuclei: Nuclei | None = None
    placement: Placement | None = None

    def of_tissue_alone(self) -> "Evidence":
        """Without what only this model would say, to stand beside another model's opinion."""
        measures = [Measure(one.name, one.value, one.unit) for one in self.measures]
        return replace(self, measures=measures, votes={}, placement=None)
