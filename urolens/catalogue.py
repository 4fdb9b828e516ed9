"""The models that the dashboard can choose from: the shipped ones and the lab's own."""

from contextlib import suppress
from pathlib import Path

from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.models import Model
from urolens.pipeline.organs import Organ


def available_models(organ: Organ, models_dir: Path) -> dict[str, Model]:
    """By folder name; the shipped model comes first, under the empty name."""
    models = {"": organ.open_model()}
    for folder in sorted(models_dir.glob("*/")):
        with suppress(UnreadableError):  # Another organ's, or still in training. See `doctor`.
            models[folder.name] = organ.open_model(folder)
    return models


def model_folder(name: str, models_dir: Path) -> Path | None:
    """None for the shipped model."""
    return models_dir / Path(name).name if name else None
