"""One run of `urolens nuclei`: each image's outlines, and a row of its tree features."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from urolens.batch.rows import Row
from urolens.batch.trees import FEATURE_MEANINGS, feature_values
from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import (
    CHOOSE_SCALE,
    RefusedError,
    ScaleConflictError,
    SeveralScenesError,
    UnreadableError,
    UroLensError,
)
from urolens.pipeline.evidence import Nuclei
from urolens.pipeline.examination import Examination
from urolens.pipeline.grader import Grader
from urolens.pipeline.inputs.discovery import find_inputs
from urolens.pipeline.inputs.limits import check_limit
from urolens.pipeline.inputs.scale import ScaleOrigin
from urolens.pipeline.inputs.slides import Slide, open_slide
from urolens.pipeline.nuclei.segmentation import Segmenter, label_image, locate_nuclei
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.summary import Summary
from urolens.pipeline.tiling import kind_of

FEATURES_FILE = "features.csv"
_COUNTED, *_MEASURES = FEATURE_MEANINGS
COLUMNS = [
    *("file", "status", "reason", "labels", "method", "um_per_px", "nuclei"),
    *(*_MEASURES, _COUNTED, "scene"),
]
OUTLINES_CUT_UM = 10.0
MAX_AREA_MM2 = 16
MAX_PIXELS = 100_000_000
MAX_NUCLEI = 2**16 - 1
COARSEST_UM_PER_PX = 2.0
"""A nucleus is then about three pixels wide."""


@dataclass(frozen=True)
class Outlining:
    segmenter: Segmenter
    grader: Grader[Any] | None
    """The model on whose nuclei the trees are built. With none, they join the outlines."""
    um_per_px: float | None
    prefer_scale: ScaleOrigin | None
    cut_um: float | None

    def rows(self, path: Path, target: Path, scene: int | None = None) -> Iterator[Row]:
        """One for the file, or for each of its scenes. The ids go to the PNG `target`."""
        row: Row = {"file": str(path), "scene": scene, "reason": ""}
        try:
            yield row | self._measure(path, target, scene)
        except SeveralScenesError as error:
            for number in range(1, error.count + 1):
                yield from self.rows(path, target.with_suffix(f".scene-{number}.png"), number)
        except UroLensError as error:
            reason = f"{error} {CHOOSE_SCALE}" if isinstance(error, ScaleConflictError) else error
            yield row | {"status": Summary.of_failure(error).status, "reason": str(reason)}

    def _measure(self, path: Path, target: Path, scene: int | None) -> Row:
        with open_slide(path, self.um_per_px, prefer_scale=self.prefer_scale, scene=scene) as slide:
            outlined = Nuclei(*_outline(slide, self.segmenter, target), OUTLINES_CUT_UM)
            seen = _as_the_model_sees(slide, self.grader) if self.grader else outlined
        row: Row = {"status": "measured", "labels": target.name, "um_per_px": slide.um_per_px}
        return row | {"nuclei": len(outlined.centres_um), **feature_values(seen, self.cut_um)}


def find_targets(images: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Each input, and the PNG in `out` for its ids."""
    if not (paths := find_inputs(images)):
        raise UroLensError("No image was found there.")
    targets = [out / name for name in _output_names(paths)]
    beside_inputs = any(path.resolve().parent == out.resolve() for path in paths)
    if beside_inputs and any(target.exists() for target in targets):
        raise UroLensError("Choose an output folder of its own, so that no image is overwritten.")
    return dict(zip(paths, targets, strict=True))


def _outline(slide: Slide, segmenter: Segmenter, target: Path) -> tuple[Floats, Floats]:
    """Write one image's ids, and return the centres and areas of its nuclei."""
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


def _as_the_model_sees(slide: Slide, grader: Grader[Any]) -> Nuclei:
    """As the dashboard shows them. What it would refuse, or cut into fields, is taken as it is."""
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
