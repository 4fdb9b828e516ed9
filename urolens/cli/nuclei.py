"""`urolens nuclei`: outline the nuclei of H&E images and measure their spanning trees."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Final

import typer

from urolens.catalogue import load_grader
from urolens.cli.options import ModelFolder, Mpp, PreferScale
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE


class Method(StrEnum):
    WATERSHED = "watershed"
    LEARNED = "learned"


def nuclei(
    images: Annotated[list[Path], typer.Argument(help="H&E images, or folders of them.")],
    out: Annotated[Path, typer.Option(help="The folder to write into.", file_okay=False)],
    mpp: Mpp = None,
    prefer_scale: PreferScale = None,
    method: Annotated[
        Method | None,
        typer.Option(
            help="Build the trees on this method's outlines, in place of the nuclei that the "
            "prostate model sees. The learned segmenter outlines better; watershed is quicker."
        ),
    ] = None,
    cut_um: Annotated[
        float | None,
        typer.Option(
            min=0,
            help="Longer edges part two clusters. By default the model's own cut, "
            "or 10 with --method.",
        ),
    ] = None,
    model: ModelFolder = None,
) -> None:
    """Outline nuclei: a 16-bit PNG of ids for each image, and MST features in features.csv."""
    from urolens.batch.nuclei import COLUMNS, FEATURES_FILE, Outlining, find_targets
    from urolens.pipeline.nuclei.segmentation import open_segmenter
    from urolens.tables import write_csv

    targets = find_targets(images, out)
    outliner: Final = "watershed" if method == Method.WATERSHED else "learned"
    segmenter = open_segmenter(outliner, Model.shipped("nuclei"), thorough=True)
    grader = None if method else load_grader(PROSTATE, model)
    outlining = Outlining(segmenter, grader, mpp, prefer_scale, cut_um)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for path, target in targets.items():
        for row in outlining.rows(path, target):
            name = f"{path}, scene {row['scene']}" if row["scene"] else path
            said = row["reason"] or f"{row['nuclei']} nuclei"
            typer.echo(f"{name}: {said}", err=bool(row["reason"]))
            rows.append(row | {"method": outliner})
    write_csv(out / FEATURES_FILE, rows, COLUMNS)
    if any(row["reason"] for row in rows):
        raise typer.Exit(1)
