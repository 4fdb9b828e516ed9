"""Score both segmenters, and each variant of the watershed, against people's outlines."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from urolens.pipeline.evaluation import Evaluation, Role, Table
from urolens.pipeline.models import Model
from urolens.pipeline.prostate.nuclei import Segmenter, label_image
from urolens.pipeline.prostate.segmenter import open_segmenter
from urolens.pipeline.prostate.stains import Normalisation, StainMatrix
from urolens.pipeline.prostate.watershed import DEFAULT_RECIPE, Channel, Recipe, watershed_nuclei
from urolens.training.nuclei.dataset import Outlined, read_outlined
from urolens.training.nuclei.overlap import aggregated_jaccard

COMMAND = "urolens evaluate nuclei DATA/nuclei/labels.csv"
AJI = "The aggregated Jaccard index (AJI) of each image at its own scale, averaged"


def evaluate(model: Model, table: Path) -> Evaluation:
    """The first table is the headline: the `report` images, if there are any."""
    return Evaluation(command=COMMAND, tables=outline_tables(model.folder, read_outlined(table)))


def outline_tables(folder: Path, images: Sequence[Outlined]) -> list[Table]:
    """The segmenters on each split, then the watershed's variants on the development images."""
    report = [image for image in images if image.is_report]
    develop = [image for image in images if not image.is_report]
    tables = [_segmenters(folder, report, "report")] if report else []
    if develop:
        tables += [_segmenters(folder, develop, "development"), _recipes(develop)]
    return tables


def _segmenters(folder: Path, images: Sequence[Outlined], role: Role) -> Table:
    segmenters = {
        "Learned": open_segmenter("learned", Model(folder), thorough=True),
        "Learned, one pass": open_segmenter("learned", Model(folder)),
        "Watershed": watershed_nuclei,
    }
    scores = {name: aji_of_each(one, images) for name, one in segmenters.items()}
    use = "never used for a choice" if role == "report" else "which are training material"
    return Table(
        title=f"Nuclei outlines, {role} images",
        method=f"{AJI} over {len(images)} images {use}.",
        role=role,
        columns=["Segmenter", "AJI", "Worst image", "Best image"],
        rows=[
            [name, *np.round([np.mean(values), min(values), max(values)], 3).tolist()]
            for name, values in scores.items()
        ],
    )


def _recipes(images: Sequence[Outlined]) -> Table:
    choices = product(get_args(Normalisation), get_args(StainMatrix), get_args(Channel))
    scores = {
        recipe: float(np.mean(aji_of_each(partial(watershed_nuclei, recipe=recipe), images)))
        for recipe in (Recipe(*choice) for choice in choices)
    }
    return Table(
        title="Watershed: the paper's steps against the usual ones",
        method=(
            f"{AJI} over {len(images)} images. The paper's recipe is modified, paper, saturation. "
            "All share the constants that were tuned for the default."
        ),
        role="development",
        columns=["Reinhard form", "Stain matrix", "Channel", "AJI", "Default"],
        rows=[
            [*vars(recipe).values(), round(aji, 3), "yes" if recipe == DEFAULT_RECIPE else "no"]
            for recipe, aji in sorted(scores.items(), key=lambda item: -item[1])
        ],
    )


def aji_of_each(segmenter: Segmenter, images: Sequence[Outlined]) -> list[float]:
    return [
        aggregated_jaccard(image.instances, label_image(image.rgb, image.um_per_px, segmenter))
        for image in images
    ]
