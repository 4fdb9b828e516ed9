"""Score both segmenters, and each variant of the watershed, against people's outlines."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import get_args

import numpy as np

from urolens.pipeline.arrays import Ints
from urolens.pipeline.evaluation import Evaluation, Role, Table
from urolens.pipeline.models import Model
from urolens.pipeline.nuclei.segmentation import Segmenter, label_image, open_segmenter
from urolens.pipeline.nuclei.stains import Normalisation, StainMatrix
from urolens.pipeline.nuclei.watershed import DEFAULT_RECIPE, Channel, Recipe, watershed_nuclei
from urolens.training.nuclei.data import Outlined, read_outlined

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


def aggregated_jaccard(truth: Ints, guess: Ints) -> float:
    """The AJI of Kumar et al. 2017: each true nucleus against the guess that fits it best.

    Guesses that fit none add to the union. Two empty images agree fully.
    """
    true_areas, guess_areas = np.bincount(truth.ravel()), np.bincount(guess.ravel())
    true_areas[0] = guess_areas[0] = 0
    both = (truth > 0) & (guess > 0)
    pairs, shared = np.unique(
        truth[both].astype(np.int64) * len(guess_areas) + guess[both], return_counts=True
    )
    true_ids, guess_ids = np.divmod(pairs, len(guess_areas))
    unions = true_areas[true_ids] + guess_areas[guess_ids] - shared
    by_fit = np.argsort(-shared / unions, kind="stable")
    best = by_fit[np.unique(true_ids[by_fit], return_index=True)[1]]
    missed = np.delete(true_areas, true_ids[best]).sum()
    spurious = np.delete(guess_areas, guess_ids[best]).sum()
    union = unions[best].sum() + missed + spurious
    return float(shared[best].sum() / union) if union else 1.0
