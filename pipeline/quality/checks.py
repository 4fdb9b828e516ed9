"""Refuse what no model here should give an opinion on, and name the cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.errors import RefusedError, WrongStainError
from urolens.pipeline.fields import Artefact
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.models import SHIPPED_MODELS
from urolens.pipeline.quality.artefacts import Artefacts
from urolens.pipeline.quality.focus import is_blurred
from urolens.pipeline.quality.stain import NETWORK_UM_PER_PX, Stain, kind_probabilities
from urolens.pipeline.tissue import tissue_mask

SHIPPED_MODEL = SHIPPED_MODELS / "quality"
SMALLEST_SIDE_UM = 40
"""Less holds too few nuclei to judge the stain or the focus by."""
MIN_TISSUE_SHARE = 0.1
ENOUGH_TISSUE_UM2 = 150.0**2
"""So much tissue is enough, however much glass lies around it."""
DIMMEST_GLASS = 130
MAX_BLURRED_SHARE = 0.8
MIN_PROBABILITY = 0.15
"""Refusing good tissue costs most, so the stain asked for need only be possible."""

NOTABLE_COVER = 0.2
COVERS = {
    Artefact.SURROUND: "A black surround",
    Artefact.PEN: "Ink, or something of its colour,",
    Artefact.PANEL: "A program's window",
}

NOT_TISSUE = (
    "This does not look like tissue stained with H&E or by immunohistochemistry. "
    "It may be a photograph, a drawing or another stain, or its scale may be far off."
)
OTHER_STAIN = {
    "H&E": (
        "This looks like immunohistochemistry, and the prostate model needs H&E. "
        "If it is a cytokeratin stain of bladder, analyse it as bladder.",
        "bladder",
    ),
    "IHC": (
        "This looks like H&E, and the bladder model needs a cytokeratin stain. "
        "If it is prostate, analyse it as prostate.",
        "prostate",
    ),
}


def check_image(
    samples: Sequence[Rgb], um_per_px: float, stain: Stain, *, model_folder: Path = SHIPPED_MODEL
) -> None:
    """Raise RefusedError unless one patch, or tiles from across a slide, show tissue in `stain`."""
    if not len(samples):
        raise RefusedError("There is no tissue here, only blank glass.")
    images = [resample(sample, um_per_px, NETWORK_UM_PER_PX) for sample in samples]
    if all(min(image.shape[:2]) * NETWORK_UM_PER_PX < SMALLEST_SIDE_UM for image in images):
        raise RefusedError("The image is too small: it has too little tissue. Check the scale.")
    check_colour(images)

    tissue = [tissue_mask(image, NETWORK_UM_PER_PX) for image in images]
    areas_px = [int(mask.sum()) for mask in tissue]
    share = sum(areas_px) / sum(mask.size for mask in tissue)
    if share < MIN_TISSUE_SHARE and sum(areas_px) * NETWORK_UM_PER_PX**2 < ENOUGH_TISSUE_UM2:
        if np.median(_some_pixels(images).min(axis=0)) < DIMMEST_GLASS:
            raise RefusedError(NOT_TISSUE)
        raise RefusedError("There is too little tissue to assess: this is nearly all blank glass.")

    probabilities = kind_probabilities(images, tissue, model_folder)
    is_unlike = probabilities[stain] < MIN_PROBABILITY
    blurred = [is_blurred(image, NETWORK_UM_PER_PX) for image in images]
    if np.average(blurred, weights=areas_px) > MAX_BLURRED_SHARE:
        doubt = ", or it is not stained tissue" if probabilities["other"] > 0.5 else ""
        raise RefusedError(f"The image is too blurred to assess: it is out of focus{doubt}.")
    if is_unlike and probabilities["other"] == max(probabilities.values()):
        raise RefusedError(NOT_TISSUE)
    if is_unlike:
        raise WrongStainError(*OTHER_STAIN[stain])


@contextmanager
def naming_what_covers(artefacts: Artefacts) -> Iterator[None]:
    """Add to a refusal what was masked, if that may be its cause."""
    try:
        yield
    except RefusedError as error:
        counts = np.bincount(artefacts.covered.ravel(), minlength=len(Artefact))
        share, kind = max((counts[kind] / counts.sum(), kind) for kind in COVERS)
        if share > NOTABLE_COVER:
            error.args = (f"{error} {COVERS[kind]} covers {share:.0%} of the image.",)
        raise


def check_colour(images: Sequence[Rgb]) -> None:
    """Refuse fluorescence and grey scale, at any scale. No tissue is found in either."""
    pixels = _some_pixels(images)
    brightest, dimmest = pixels.max(axis=0), pixels.min(axis=0)
    is_brown = pixels[0].astype(int) - pixels[2] > 10  # As the densest DAB still is.
    # Glass and pale tissue pass all three colours; a dye that glows on black gives one or two.
    if np.mean(dimmest > 110) < 0.03 and np.mean((brightest < 45) & ~is_brown) > 0.25:
        raise RefusedError(
            "The background is dark, as in fluorescence. Only bright-field images can be assessed."
        )
    if np.mean(brightest - dimmest > 3) < 0.005 and brightest.std() > 4:
        raise RefusedError("This image is in grey scale. The stains must be seen in colour.")


def _some_pixels(images: Sequence[Rgb]) -> Rgb:
    """(3, count), spread evenly."""
    step = 1 + max(images[0].shape) // 128
    return np.concatenate([image[::step, ::step].reshape(-1, 3) for image in images]).T.copy()
