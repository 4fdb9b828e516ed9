"""Find and open models: the shipped ones and the lab's own, of this release or an earlier one."""

import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path
from typing import Any

from urolens.pipeline.errors import ModelError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.grader import Grader
from urolens.pipeline.models import FORMAT_VERSION, SHIPPED_MODELS, Model
from urolens.pipeline.organs import Organ

ADAPTED_FROM = "adapted from"
"""The key in the recipe on the card of a model that was adapted to a lab."""
ADDED_ENCODER = "added encoder"
"""The same, if it was given an encoder of the lab's own."""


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


def install_model(model: Model, models_dir: Path) -> str:
    """Move a model's folder among the lab's own, under a name that is free. Returns that name."""
    card = model.card
    stem = "-".join(re.findall(r"\w+", f"{card.task} {card.name[:40]} {card.version[:12]}".lower()))
    names = (f"{stem}-copy{number}" if number else stem for number in count())
    name = next(name for name in names if not (models_dir / name).exists())
    models_dir.mkdir(exist_ok=True)
    shutil.move(model.folder, models_dir / name)
    return name


def next_version(organ: Organ, name: str, models_dir: Path) -> int:
    cards = [one.card for one in available_models(organ, models_dir).values()]
    taken = [int(card.version) for card in cards if card.name == name and card.version.isdecimal()]
    return max(taken, default=0) + 1


def defaults(organ: Organ, models_dir: Path) -> list[str]:
    """The models that new cases have started with, of those still there. The last is today's."""
    file, models = _defaults_file(organ, models_dir), available_models(organ, models_dir)
    chosen = file.read_text(encoding="utf-8").splitlines() if file.exists() else []
    return [name for name, _ in groupby(["", *(name for name in chosen if name in models)])]


def set_defaults(organ: Organ, models_dir: Path, names: Sequence[str]) -> None:
    with writing_whole(_defaults_file(organ, models_dir)) as file:
        file.write("".join(f"{name}\n" for name in names).encode())


def _defaults_file(organ: Organ, models_dir: Path) -> Path:
    return models_dir / f"default-{organ.key}.txt"
