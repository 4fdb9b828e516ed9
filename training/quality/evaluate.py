"""Measure how often bad inputs are refused, and how often good tissue is."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.density import optical_density
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.evaluation import Evaluation, Table
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.models import Model
from urolens.pipeline.quality import Stain, check_image
from urolens.pipeline.quality.artefacts import find_artefacts
from urolens.pipeline.quality.checks import SHIPPED_MODEL
from urolens.training.augment import through_jpeg
from urolens.training.quality.sources import (
    FIELD_UM,
    Source,
    held_out_photographs,
    held_out_sources,
)

COMMAND = "urolens evaluate quality DATA"

Case = tuple[Rgb, Stain]
"""An image at 1 µm/px, and the stain that it is offered as."""
ALL = "All"
STAINS: tuple[Stain, Stain] = "H&E", "IHC"
CHANGED_PATCHES_PER_SOURCE = 20
GLASS_SLIDE = "ihc-jpeg2000.svs"
"""Its top right corner is blank."""
HARMLESS_CHANGES: dict[str, Callable[[Rgb], Rgb]] = {
    "Faded to 60%": lambda rgb: _stained(rgb, 0.6),
    "Overstained to 160%": lambda rgb: _stained(rgb, 1.6),
    "Yellow cast": lambda rgb: _scaled(rgb, (1, 0.97, 0.88)),
    "Blue cast": lambda rgb: _scaled(rgb, (0.9, 0.95, 1.02)),
    "Pink cast": lambda rgb: _scaled(rgb, (1.02, 0.93, 0.98)),
    "Dim lamp": lambda rgb: _scaled(rgb, (0.8, 0.8, 0.8)),
    "Warm lamp": lambda rgb: _scaled(rgb, (0.95, 0.75, 0.6)),
    "Soft focus, σ = 0.7 µm": lambda rgb: np.asarray(cv2.GaussianBlur(rgb, (0, 0), 0.7)),
}
PALE_HE: dict[str, Callable[[Rgb], Rgb]] = {
    "H&E faded to 25%": lambda rgb: _stained(rgb, 0.25),
    "H&E over-exposed by 30%": lambda rgb: _scaled(rgb, (1.3,) * 3),
    "H&E over-exposed by 60%": lambda rgb: _scaled(rgb, (1.6,) * 3),
}
"""A counterstain alone would vanish under these."""


def evaluate(model: Model, data: Path) -> Evaluation:
    return Evaluation(command=COMMAND, tables=[evaluate_refusals(data, model.folder)])


def evaluate_refusals(data: Path, model_folder: Path = SHIPPED_MODEL) -> Table:
    """Run the input checks on images that the stain network never saw."""
    sources = list(held_out_sources(data))
    some = [
        (patch, source.stain)
        for source in sources
        for patch in source.patches[:: -(-len(source.patches) // CHANGED_PATCHES_PER_SOURCE)]
    ]
    good = {source.name: _cases(source) for source in sources}
    good |= {name: _changed(some, change) for name, change in HARMLESS_CHANGES.items()}
    he = [case for case in some if case[1] == "H&E"]
    good |= {name: _changed(he, change) for name, change in PALE_HE.items()}
    bad: dict[str, list[Case]] = {
        "H&E as bladder": [(p, "IHC") for s in sources if s.stain == "H&E" for p in s.patches],
        "IHC as prostate": [(p, "H&E") for s in sources if s.stain == "IHC" for p in s.patches],
        "Photographs and drawings": [(p, stain) for p in _photographs() for stain in STAINS],
        "Blank glass": [(p, stain) for p in _glass(data) for stain in STAINS],
    }
    bad |= {name: _changed(some, change) for name, change in SPOILS.items()}
    return Table(
        title="Refusals",
        method="Single patches from sources that the stain network did not learn from, and "
        "synthetic changes to up to 20 patches of each. Photographs are scikit-image's.",
        role="development",
        columns=["Input", "Should be", "Images", "Refused", "Share refused"],
        rows=[*_rows(good, "accepted", model_folder), *_rows(bad, "refused", model_folder)],
    )


def _rows(
    groups: dict[str, list[Case]], verdict: str, model_folder: Path
) -> Iterator[list[str | int | float | None]]:
    outcomes = {
        name: [_is_refused(case, model_folder) for case in cases] for name, cases in groups.items()
    }
    outcomes[ALL] = [outcome for group in outcomes.values() for outcome in group]
    for name, refused in outcomes.items():
        yield [name, verdict, len(refused), sum(refused), round(sum(refused) / len(refused), 3)]


def _is_refused(case: Case, model_folder: Path) -> bool:
    rgb, stain = case
    try:
        check_image([find_artefacts(rgb, 1.0).remove(rgb)], 1.0, stain, model_folder=model_folder)
    except RefusedError:
        return True
    return False


def _cases(source: Source) -> list[Case]:
    return [(patch, source.stain) for patch in source.patches]


def _changed(cases: Sequence[Case], change: Callable[[Rgb], Rgb]) -> list[Case]:
    """Saved as JPEG afterwards, as a real file would be."""
    return [(through_jpeg(change(rgb), 85), stain) for rgb, stain in cases]


def _photographs() -> Iterator[Rgb]:
    """Each one whole at three stated scales, and its quarters."""
    for photograph in held_out_photographs():
        yield from (resample(photograph, um_per_px, 1) for um_per_px in (0.25, 0.5, 1))
        for half in np.array_split(photograph, 2):
            yield from (resample(part, 0.75, 1) for part in np.array_split(half, 2, axis=1))


def _glass(data: Path) -> Iterator[Rgb]:
    """Real glass, then the same as grey, yellow and blue scanners would show it."""
    with open_slide(data / "files" / GLASS_SLIDE) as slide:
        for x in range(8000, 11000, 600):
            glass = slide.read((x, 600), (FIELD_UM, FIELD_UM), 1)
            for gains in ((1, 1, 1), (0.8, 0.8, 0.8), (1, 0.96, 0.86), (0.9, 0.92, 1)):
                yield _scaled(glass, gains)


def _scaled(rgb: Rgb, gains: tuple[float, float, float]) -> Rgb:
    return np.asarray((rgb * np.array(gains)).clip(0, 255), np.uint8)


def _stained(rgb: Rgb, strength: float) -> Rgb:
    return np.asarray(255 * (rgb / 255) ** strength, np.uint8)


def _glowing(rgb: Rgb) -> Rgb:
    """Nuclei in blue and the rest in green, on black."""
    density = optical_density(rgb)
    glow = (density - np.median(density, axis=(0, 1))).clip(0)
    glow /= glow.max(axis=(0, 1)) + 1e-6
    return _scaled(np.asarray(255 * glow[..., ::-1], np.uint8), (0.2, 1, 1.6))


def _sliver(rgb: Rgb) -> Rgb:
    glass = np.full_like(rgb, 240)
    glass[: len(rgb) // 20] = rgb[: len(rgb) // 20]
    return glass


SPOILS: dict[str, Callable[[Rgb], Rgb]] = {
    "Grey scale": lambda rgb: np.dstack([cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)] * 3),
    "Fluorescence, synthetic": _glowing,
    "Inverted": lambda rgb: ~rgb,
    "A sliver of tissue": _sliver,
    "Blur, σ = 2 µm": lambda rgb: np.asarray(cv2.GaussianBlur(rgb, (0, 0), 2)),
    "Blur, σ = 5 µm": lambda rgb: np.asarray(cv2.GaussianBlur(rgb, (0, 0), 5)),
}
