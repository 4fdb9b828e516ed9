"""The named ways to train the bladder model."""

from dataclasses import dataclass, replace
from typing import Literal

from urolens.pipeline.errors import UroLensError


@dataclass(frozen=True)
class Recipe:
    """The network, what it is shown and for how long."""

    input: Literal["tumour cells", "rgb"]
    """`rgb` is the published form: plain patches, a spatial mean and no shape loss."""
    filters: tuple[int, ...]
    strides: tuple[int, ...]
    optimiser: Literal["adam", "adadelta"]
    learning_rate: float
    pretraining_epochs: int
    clustering_epochs: int
    fields: int
    """How many fields an epoch holds, at most."""
    clustering_weight: float = 0.3
    """The paper's γ."""
    shape_weight: float = 0.0
    batch_size: int = 32
    compared_seeds: int = 0
    """Train the paper's four methods over this many seeds as well, to compare them."""


DEFAULT = Recipe(
    input="tumour cells",
    filters=(8, 16, 32, 32, 16),
    strides=(2, 2, 2, 1, 1),
    optimiser="adam",
    learning_rate=3e-3,
    pretraining_epochs=10,
    clustering_epochs=2,
    fields=4096,
    shape_weight=3.0,
)
PAPER = Recipe(
    input="rgb",
    filters=(64, 128, 256),
    strides=(2, 2, 1),
    optimiser="adadelta",
    learning_rate=0.5,
    pretraining_epochs=200,
    clustering_epochs=200,
    fields=2995,
)
SHORT_PAPER = replace(PAPER, pretraining_epochs=4, clustering_epochs=2, fields=384)
RECIPES = {
    "default": DEFAULT,
    "study": replace(DEFAULT, compared_seeds=3),
    "paper": PAPER,
    "quick": replace(
        DEFAULT,
        filters=(8, 8, 16),
        strides=(2, 2, 2),
        pretraining_epochs=4,
        clustering_epochs=1,
        fields=256,
        batch_size=8,
    ),
}


@dataclass(frozen=True)
class Method:
    """One of the four methods that the paper compares."""

    name: str
    has_attention: bool
    trains_clusters: bool
    keeps_decoder: bool


DCEAC = Method("DCEAC", has_attention=True, trains_clusters=True, keeps_decoder=True)
METHODS = (
    Method("AE+k-means", has_attention=False, trains_clusters=False, keeps_decoder=True),
    Method("rDEC", has_attention=False, trains_clusters=True, keeps_decoder=False),
    Method("rDCEC", has_attention=False, trains_clusters=True, keeps_decoder=True),
    DCEAC,
)


def named_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise UroLensError(f"There is no bladder recipe “{name}”. Choose: {', '.join(RECIPES)}.")
    return RECIPES[name]
