"""Find and open models: the shipped ones and the lab's own, of this release or an earlier one."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from urolens.pipeline.errors import ModelError
from urolens.pipeline.grader import Grader
from urolens.pipeline.models import FORMAT_VERSION, SHIPPED_MODELS, Model
from urolens.pipeline.organs import Organ


def open_model(task: str, folder: Path | None = None) -> Model:
    """The model in a folder, or the one that ships. With no `task`, a model for any will do."""
    folder = folder or SHIPPED_MODELS / task
    if Model(folder).card.format_version < FORMAT_VERSION:
        from urolens.upgrade.models import upgraded_model

        folder = upgraded_model(folder)
    return Model.open(folder, task)


def load_grader(organ: Organ, folder: Path | None = None) -> Grader[Any]:
    from urolens.pipeline.analysis import grader_of  # The server lists models, and runs none.

    return grader_of(open_model(organ.key, folder))


def available_models(organ: Organ, models_dir: Path) -> dict[str, Model]:
    """By folder name; the shipped model comes first, under the empty name."""
    models = {"": open_model(organ.key)}
    for folder in sorted(models_dir.glob("*/")):
        with suppress(ModelError):  # Another organ's, or still in training. See `doctor`.
            models[folder.name] = open_model(organ.key, folder)
    return models


def sort_models(folders: Iterable[Path]) -> tuple[dict[Path, Model], dict[Path, ModelError]]:
    """Those that open, and for the others, why not."""
    models, faults = {}, {}
    for folder in sorted(folders):
        try:
            models[folder] = open_model("", folder)
        except ModelError as error:
            faults[folder] = error
    return models, faults


def model_folder(name: str, models_dir: Path) -> Path | None:
    """None for the shipped model."""
    return models_dir / Path(name).name if name else None
