"""The named settings for fitting a prostate head."""

from dataclasses import dataclass

from urolens.pipeline.errors import UroLensError


@dataclass(frozen=True)
class Recipe:
    crops: int = 6000
    """Distorted crops that the head learns from, beside the patches themselves."""
    penalty: float = 0.1
    """On the head's squared weights. With few slides, a tighter head travels better."""
    folds: int = 5
    rounds: int = 20
    """How many times the synthetic biopsies and the draws of a lab's labels are repeated."""
    is_public: bool = False
    """It builds DINOv2's graph from its makers' weights, and names the reserved slides on the card.
    A lab's own names may identify patients."""


RECIPES = {
    "default": Recipe(),
    "public": Recipe(is_public=True),
    "long": Recipe(crops=60_000, penalty=0.02),
    "quick": Recipe(crops=16, folds=2, rounds=1),
}
"""`long` is for hundreds of slides or more. `quick` only shows that the data can be read."""


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise UroLensError(f"The prostate recipes are {', '.join(RECIPES)}; not {name}.")
    return RECIPES[name]
