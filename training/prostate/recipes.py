"""The named schedules for the image reader."""

from dataclasses import dataclass, replace

from pipeline.errors import UroLensError


@dataclass(frozen=True)
class Recipe:
    """A round is `round_steps` batches, and ends with a checkpoint."""

    fold_rounds: int
    final_rounds: int
    round_steps: int = 100
    batch: int = 32
    crop_px: int = 96
    learning_rate: float = 6e-4
    folds: int = 3
    pretrained: bool = True
    names_groups: bool = False
    """Whether the card lists the reserved slides. A lab's own names may identify patients."""


DEFAULT = Recipe(fold_rounds=9, final_rounds=40)
RECIPES = {
    "default": DEFAULT,
    "public": replace(DEFAULT, names_groups=True),
    "long": Recipe(fold_rounds=100, final_rounds=300, batch=64, crop_px=160),
    "quick": Recipe(1, 1, round_steps=4, batch=8, crop_px=48, folds=2, pretrained=False),
}
"""`long` is for a GPU and the full public sets. `quick` only shows that the data can be read."""


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise UroLensError(f"The prostate recipes are {', '.join(RECIPES)}; not {name}.")
    return RECIPES[name]
