"""`urolens nuclei`: outline the nuclei of H&E images and measure their spanning trees."""

from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final

import typer

from urolens.cli.options import ModelFolder, Mpp, PreferScale
from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import RefusedError, UnreadableError, UroLensError
from urolens.pipeline.evidence import Nuclei
from urolens.pipeline.inputs.limits import check_limit
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.summary import Summary

if TYPE_CHECKING:
    from urolens.pipeline.grader import Grader
    from urolens.pipeline.inputs.slides import Slide
    from urolens.pipeline.nuclei.segmentation import Segmenter

FEATURES_FILE = "features.csv"
COLUMNS = ["file", "status", "reason", "labels", "method", "um_per_px", "nuclei"]
OUTLINES_CUT_UM = 10.0
MAX_AREA_MM2 = 16
MAX_PIXELS = 100_000_000
MAX_NUCLEI = 2**16 - 1
COARSEST_UM_PER_PX = 2.0
"""A nucleus is then about three pixels wide."""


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
    from urolens.batch.trees import FEATURE_MEANINGS, feature_values
    from urolens.catalogue import load_grader
    from urolens.pipeline.inputs.discovery import find_inputs
    from urolens.pipeline.inputs.slides import open_slide
    from urolens.pipeline.models import Model
    from urolens.pipeline.nuclei.segmentation import open_segmenter
    from urolens.tables import write_csv

    paths = find_inputs(images)
    if not paths:
        raise UroLensError("No image was found there.")
    targets = [out / name for name in _output_names(paths)]
    beside_inputs = any(path.resolve().parent == out.resolve() for path in paths)
    if beside_inputs and any(target.exists() for target in targets):
        raise UroLensError("Choose an output folder of its own, so that no image is overwritten.")
    outliner: Final = "watershed" if method == Method.WATERSHED else "learned"
    segmenter = open_segmenter(outliner, Model.shipped("nuclei"), thorough=True)
    grader = load_grader(PROSTATE, model)
    out.mkdir(parents=True, exist_ok=True)
    rows = []
    for path, target in zip(paths, targets, strict=True):
        row: dict[str, object] = {"file": str(path), "method": outliner, "reason": ""}
        try:
            with open_slide(path, mpp, prefer_scale=prefer_scale) as slide:
                centres_um, areas_um2 = _outline(slide, segmenter, target)
                own = Nuclei(centres_um, areas_um2, OUTLINES_CUT_UM)
                seen = own if method else _as_the_model_sees(slide, grader)
            row |= {"status": "measured", "labels": target.name, "um_per_px": slide.um_per_px}
            row |= {"nuclei": len(centres_um), **feature_values(seen, cut_um)}
            typer.echo(f"{path}: {row['nuclei']} nuclei")
        except UroLensError as error:
            row |= {"status": Summary.of_failure(error).status, "reason": str(error)}
            typer.echo(f"{path}: {error}", err=True)
        rows.append(row)
    counted, *measures = FEATURE_MEANINGS
    write_csv(out / FEATURES_FILE, rows, [*COLUMNS, *measures, counted])
    if any(row["reason"] for row in rows):
        raise typer.Exit(1)


def _outline(slide: "Slide", segmenter: "Segmenter", target: Path) -> tuple[Floats, Floats]:
    """Write one image's ids, and return the centres and areas of its nuclei."""
    from PIL import Image

    from urolens.pipeline.nuclei.segmentation import label_image, locate_nuclei

    scale = slide.um_per_px
    _check_extent(slide.size_px, scale)
    labels = label_image(slide.whole(scale), scale, segmenter)
    if labels.max() > MAX_NUCLEI:
        raise UnreadableError(f"A PNG holds {MAX_NUCLEI:,} nuclei at most. Use a smaller region.")
    try:
        Image.fromarray(labels.astype("uint16")).save(target, "PNG")
    except OSError as error:
        raise UroLensError(f"The outlines cannot be written: {error.strerror}.") from error
    return locate_nuclei(labels, scale)


def _as_the_model_sees(slide: "Slide", grader: "Grader[Any]") -> Nuclei:
    """As the dashboard shows them. What it would refuse, or cut into fields, is taken as it is."""
    from urolens.pipeline.examination import Examination
    from urolens.pipeline.tiling import kind_of

    nuclei = None
    if kind_of(slide) == "patch":
        with suppress(RefusedError):
            nuclei = Examination(slide, PROSTATE, grader).explain().nuclei
    if nuclei is None:
        rgb = slide.whole(grader.um_per_px)
        nuclei = grader.explain(rgb, grader.profile([rgb])).nuclei
    assert nuclei is not None
    return nuclei


def _check_extent(size_px: tuple[int, int], um_per_px: float) -> None:
    if um_per_px > COARSEST_UM_PER_PX:
        raise RefusedError(
            f"At {um_per_px:.3g} µm/px nuclei cannot be made out. "
            f"The limit is {COARSEST_UM_PER_PX:g} µm/px."
        )
    area_mm2 = size_px[0] * size_px[1] * (um_per_px / 1000) ** 2
    if area_mm2 > MAX_AREA_MM2:
        raise UnreadableError(
            f"This is too large: {area_mm2:.0f} mm², and the limit is {MAX_AREA_MM2}. "
            "Export a region of it."
        )
    check_limit(size_px[0] * size_px[1], MAX_PIXELS, "pixels to outline")


def _output_names(paths: Sequence[Path]) -> list[str]:
    """`<stem>.png`, or `<stem>-2.png` and so on for a repeat, even on a disk that ignores case."""
    stems = {path.stem.casefold() for path in paths}
    taken: set[str] = set()
    names = []
    for path in paths:
        name, copy = path.stem, 1
        while name.casefold() in taken or (copy > 1 and name.casefold() in stems):
            copy += 1
            name = f"{path.stem}-{copy}"
        taken.add(name.casefold())
        names.append(f"{name}.png")
    return names
