"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from urolens.pipeline.organs import ORGANS

OrganKey = StrEnum("OrganKey", list(ORGANS))  # type: ignore[misc]

Mpp = Annotated[
    float | None,
    typer.Option(help="µm per pixel, for pictures and for slides that state no scale."),
]
ModelFolder = Annotated[
    Path | None,
    typer.Option(help="A model folder, in place of the shipped one.", exists=True, file_okay=False),
]
