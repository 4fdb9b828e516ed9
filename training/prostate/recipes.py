"""The named schedules for the image reader."""

from dataclasses import dataclass, replace

from pipeline.errors import UroLensError
from training.prostate.pretrained import CREDITS


@dataclass(frozen=True)
class Recipe:
    """A round is `round_steps` batches, and ends with a checkpoint."""

    trial_rounds: int
    final_rounds: int
    round_steps: int = 100
    batch: int = 32
    crop_px: int = 96
    learning_rate: float = 3e-4
    kept_change: float = 0.8
    """The share of fine-tuning's change to the weights that is kept (Wortsman et al. 2022).

    On few slides, the further the weights move from the public ones, the worse they travel.
    """
    folds: int = 3
    backbones: tuple[str | None, ...] = tuple(CREDITS)
    """The reader averages one network from each. None stands for random weights."""
    names_groups: bool = False
    """Whether the card lists the reserved slides. A lab's own names may identify patients."""


DEFAULT = Recipe(trial_rounds=6, final_rounds=14)
RECIPES = {
    "default": DEFAULT,
    "public": replace(DEFAULT, names_groups=True),
    "long": Recipe(100, 150, batch=64, crop_px=128),
    "quick": Recipe(1, 1, round_steps=4, batch=8, crop_px=48, folds=2, backbones=(None,)),
}
"""`long` is for a GPU and the full public sets. `quick` only shows that the data can be read."""


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise UroLensError(f"The prostate recipes are {', '.join(RECIPES)}; not {name}.")
    return RECIPES[name]
