"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from urolens.pipeline.organs import ORGANS
from urolens.settings import Settings

OrganKey = StrEnum("OrganKey", list(ORGANS))  # type: ignore[misc]

Mpp = Annotated[
    float | None,
    typer.Option(help="µm per pixel, for pictures and for slides that state no scale."),
]
ModelFolder = Annotated[
    Path | None,
    typer.Option(help="A model folder, in place of the shipped one.", exists=True, file_okay=False),
]
DataDir = Annotated[Path | None, typer.Option(help="Where cases are kept.")]


def settings_for(data_dir: Path | None) -> Settings:
    settings = Settings.from_environment()
    return settings.model_copy(update={"data_dir": data_dir}) if data_dir else settings
