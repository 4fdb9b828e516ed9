"""How much ink is masked, and how much clean tissue, on patches that the network never saw."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from urolens.pipeline.arrays import Mask, Rgb
from urolens.pipeline.evaluation import Evaluation, Table
from urolens.pipeline.fields import Artefact
from urolens.pipeline.models import Model
from urolens.pipeline.quality.artefacts import find_artefacts
from urolens.training.augment import through_jpeg
from urolens.training.pen.scenes import PENS, mark, under_ink
from urolens.training.quality.sources import Source, further_labs, held_out_sources

COMMAND = "urolens evaluate pen DATA"
ALL = "All"
INKED_PATCHES_PER_SOURCE = 3
STRENGTHS = {"strong": 1.0, "pale": 0.5}
MIN_COVER = 0.05
FOUND_SHARE = 0.8


def evaluate(model: Model, data: Path) -> Evaluation:
    """The network together with the rules, as every patch meets them."""
    sources = [*held_out_sources(data), *further_labs(data)]
    tables = [_clean_tissue(sources, model.folder), _ink(sources, model.folder)]
    return Evaluation(command=COMMAND, tables=tables)


def headline(evaluation: Evaluation) -> str:
    (_, clean, masked, _), (_, inked, strong, pale) = (one.rows[-1] for one in evaluation.tables)
    return (
        f"With the rules, it found {strong} of {inked} strong synthetic marks and {pale} of "
        f"{inked} pale ones, and masked a part of {masked} of {clean} patches that were left as "
        "they came (development figures)."
    )


def _clean_tissue(sources: list[Source], folder: Path) -> Table:
    shares = {one.name: [_pen(rgb, folder).mean() for rgb in one.patches] for one in sources}
    shares[ALL] = [share for of_source in shares.values() for share in of_source]
    return Table(
        title="Tissue as it came",
        method="Patches from sources that the network did not learn from. Some of TCGA's hold "
        "the ink of a surgical margin.",
        role="development",
        columns=["Source", "Patches", "With a part masked as pen", "Share of the area masked"],
        rows=[
            [name, len(masked), int(np.count_nonzero(masked)), round(float(np.mean(masked)), 4)]
            for name, masked in shares.items()
        ],
    )


def _ink(sources: list[Source], folder: Path) -> Table:
    random = np.random.default_rng(0)
    patches = [
        rgb
        for one in sources
        for rgb in one.patches[:: -(-len(one.patches) // INKED_PATCHES_PER_SOURCE)]
    ]
    found = {
        name.capitalize(): [list(_are_found(rgb, colour, folder, random)) for rgb in patches]
        for name, colour in PENS.items()
    }
    found[ALL] = [outcomes for of_colour in found.values() for outcomes in of_colour]
    return Table(
        title="Synthetic ink",
        method="Strokes, dots and edges of broad marks, drawn as in training on a few patches of "
        f"each of those sources. A mark is found when {FOUND_SHARE:.0%} of it is masked.",
        role="development",
        columns=["Colour", "Marks", *(f"Found, if {name}" for name in STRENGTHS)],
        rows=[[name, len(one), *np.sum(one, axis=0).tolist()] for name, one in found.items()],
    )


def _are_found(
    rgb: Rgb, colour: tuple[int, int, int], folder: Path, random: Generator
) -> Iterator[bool]:
    """One mark, at each strength."""
    while (cover := mark(rgb.shape[:2], 1, random)).mean() < MIN_COVER:
        pass
    for strength in STRENGTHS.values():
        inked = through_jpeg(under_ink(rgb, cover, np.array(colour, float), strength, random), 85)
        yield bool(_pen(inked, folder)[cover > 0.5].mean() > FOUND_SHARE)


def _pen(rgb: Rgb, folder: Path) -> Mask:
    artefacts = find_artefacts(rgb, 1, pen_model=folder)
    return np.equal(artefacts.within((0, 0, 1, 1), rgb.shape[1::-1]), Artefact.PEN)
