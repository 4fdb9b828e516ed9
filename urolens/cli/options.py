"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from urolens.pipeline.inputs.scale import ScaleOrigin, typed_um
from urolens.pipeline.organs import ORGANS
from urolens.settings import Settings

OrganKey = StrEnum("OrganKey", list(ORGANS))  # type: ignore[misc]


def _um_per_px(text: str) -> float:
    return typed_um(text) or float(text)


Mpp = Annotated[
    float | None,
    typer.Option(
        help="µm per pixel. A slide whose own scale differs is refused: see --prefer-scale.",
        parser=_um_per_px,
        metavar="FLOAT",
    ),
]
PreferScale = Annotated[
    ScaleOrigin | None,
    typer.Option(help="Which wins where both give a scale: the file, or the one that you state."),
]
ModelFolder = Annotated[
    Path | None,
    typer.Option(help="A model folder, in place of the shipped one.", exists=True, file_okay=False),
]
DataDir = Annotated[Path | None, typer.Option(help="Where cases are kept.")]


def settings_for(data_dir: Path | None) -> Settings:
    settings = Settings.from_environment()
    return settings.model_copy(update={"data_dir": data_dir}) if data_dir else settings
