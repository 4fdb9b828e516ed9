"""The named schedules for the image reader."""

from dataclasses import dataclass

from urolens.pipeline.errors import UroLensError


@dataclass(frozen=True)
class Recipe:
    """The head learns first, alone; then the last public layer joins it (Kumar et al. 2022)."""

    crops: int = 20_000
    """About how many are made. Every patch gives at least one."""
    crop_px: int = 112
    batch: int = 64
    head_steps: int = 500
    head_learning_rate: float = 3e-3
    tuning_steps: int = 200
    tuning_learning_rate: float = 3e-5
    penalty: float = 0.5
    """On the head's squared weights. With few slides, a tighter head travels better."""
    folds: int = 5
    pretrained: bool = True
    names_groups: bool = False
    """Whether the card lists the reserved slides. A lab's own names may identify patients."""


RECIPES = {
    "default": Recipe(),
    "public": Recipe(names_groups=True),
    "long": Recipe(crops=60_000, batch=128, head_steps=3000, tuning_steps=3000, penalty=0.05),
    "quick": Recipe(64, 48, batch=8, head_steps=4, tuning_steps=1, folds=2, pretrained=False),
}
"""`long` is for hundreds of slides or more. `quick` only shows that the data can be read."""


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise UroLensError(f"The prostate recipes are {', '.join(RECIPES)}; not {name}.")
    return RECIPES[name]
