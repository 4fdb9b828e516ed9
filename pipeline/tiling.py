"""Lay a grid of fields over a patch or a slide, and keep those that hold tissue."""

import math

import cv2
import numpy as np

from urolens.pipeline.arrays import Ints, Mask
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.fields import Artefact, Kind, Layout
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.quality import check_colour
from urolens.pipeline.survey import Survey

LARGEST_PATCH_UM = 1500
MIN_TISSUE_SHARE = 0.15
MASK_PX_PER_FIELD: dict[Kind, int] = {"patch": 64, "slide": 16}
FRAGMENT_GAP_UM = 80
"""Tissue parted by less than this, a tear or a lumen, is one fragment."""


def size_um(slide: Slide) -> tuple[float, float]:
    return slide.size_px[0] * slide.um_per_px, slide.size_px[1] * slide.um_per_px


def kind_of(slide: Slide) -> Kind:
    """By the size of the tissue alone, so that the file's format never changes the result."""
    return "patch" if max(size_um(slide)) <= LARGEST_PATCH_UM else "slide"


def survey_for(slide: Slide, tile_um: float) -> Survey:
    """At the scale that `lay_out` needs."""
    kind, (_, field_um) = kind_of(slide), _grid(slide, tile_um)
    um_per_px = max(field_um) / MASK_PX_PER_FIELD[kind]
    return Survey.of(slide, um_per_px, is_picture=slide.is_flat or kind == "patch")


def lay_out(slide: Slide, survey: Survey, tile_um: float) -> Layout:
    kind = kind_of(slide)
    (columns, rows), field_um = _grid(slide, tile_um)
    cell_px = MASK_PX_PER_FIELD[kind]
    # What is damaged may be tissue: its fields are tried, and shown as unassessed if they fail.
    found, covered = (
        _fit_to_grid(one, (columns * cell_px, rows * cell_px), stretch=kind == "patch")
        for one in (survey.tissue | survey.damaged, survey.covered)
    )
    mask = found > 0
    shares = _by_cell(mask, cell_px).mean(axis=-1)
    kept = shares >= MIN_TISSUE_SHARE
    if not kept.any():
        check_colour([survey.rgb])  # Grey scale and fluorescence show no tissue either.
        raise RefusedError("There is too little tissue to assess: the image is mostly blank glass.")
    # A stroke across a core does not make two of it.
    pieces = _pieces(mask | (covered == Artefact.PEN_ON_TISSUE), survey.um_per_px)
    return Layout(
        kind=kind,
        field_um=field_um,
        grid=(columns, rows),
        cells=np.argwhere(kept)[:, ::-1].astype(np.int32),
        tissue_mm2=shares[kept] * field_um[0] * field_um[1] / 1e6,
        fragments=_fragment_numbers(_by_cell(pieces, cell_px)[kept]),
        tissue=_by_cell(mask, cell_px)[kept].reshape(-1, cell_px, cell_px),
        covered=covered if covered.any() else None,
        is_relit=not survey.artefacts.illumination.is_clean,
    )


def _grid(slide: Slide, tile_um: float) -> tuple[tuple[int, int], tuple[float, float]]:
    """A slide gets the model's own tiles. A patch is divided evenly, so no sliver is left over."""
    sides_um = size_um(slide)
    if kind_of(slide) == "patch":
        columns, rows = (max(1, round(side / tile_um)) for side in sides_um)
        return (columns, rows), (sides_um[0] / columns, sides_um[1] / rows)
    columns, rows = (math.ceil(side / tile_um - 1e-6) for side in sides_um)
    return (columns, rows), (tile_um, tile_um)


def _fit_to_grid(mask: Mask | Ints, size_px: tuple[int, int], *, stretch: bool) -> Ints:
    codes = mask.astype(np.uint8)
    if stretch:
        return np.asarray(cv2.resize(codes, size_px, interpolation=cv2.INTER_NEAREST), np.uint8)
    width, height = size_px
    codes = codes[:height, :width]
    return np.pad(codes, ((0, height - codes.shape[0]), (0, width - codes.shape[1])))


def _by_cell(image: np.ndarray, cell_px: int) -> np.ndarray:
    """(rows, columns, the pixels of that cell)."""
    rows, columns = image.shape[0] // cell_px, image.shape[1] // cell_px
    return image.reshape(rows, cell_px, columns, cell_px).swapaxes(1, 2).reshape(rows, columns, -1)


def _pieces(mask: Mask, um_per_px: float) -> Ints:
    gap_px = max(1, round(FRAGMENT_GAP_UM / um_per_px))
    bridged = cv2.dilate(mask.astype(np.uint8), np.ones((gap_px, gap_px), np.uint8))
    return np.where(mask, cv2.connectedComponents(bridged)[1], 0).astype(np.int32)


def _fragment_numbers(pieces_by_field: Ints) -> Ints:
    commonest = [np.bincount(pieces[pieces > 0]).argmax() for pieces in pieces_by_field]
    return np.unique(commonest, return_inverse=True)[1].astype(np.int32) + 1
