"""Lay a grid of fields over a patch or a slide, and keep those that hold tissue."""

import math

import cv2
import numpy as np

from urolens.pipeline.arrays import Ints, Mask
from urolens.pipeline.errors import RefusedError
from urolens.pipeline.fields import Kind, Layout
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.quality import check_colour
from urolens.pipeline.tissue import tissue_mask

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


def lay_out(slide: Slide, *, field_px: int, um_per_px: float) -> Layout:
    """A slide gets the model's own tiles. A patch is divided evenly, so no sliver is left over."""
    sides_um = size_um(slide)
    kind, tile_um = kind_of(slide), field_px * um_per_px
    if kind == "patch":
        columns, rows = (max(1, round(side / tile_um)) for side in sides_um)
        field_um = (sides_um[0] / columns, sides_um[1] / rows)
    else:
        columns, rows = (math.ceil(side / tile_um - 1e-6) for side in sides_um)
        field_um = (tile_um, tile_um)

    cell_px = MASK_PX_PER_FIELD[kind]
    mask_um_per_px = max(field_um) / cell_px
    overview, damaged = slide.survey(mask_um_per_px)
    # What is damaged may be tissue: its fields are tried, and shown as unassessed if they fail.
    mask = tissue_mask(overview, mask_um_per_px) | damaged
    mask = _fit_to_grid(mask, (columns * cell_px, rows * cell_px), stretch=kind == "patch")
    shares = _by_cell(mask, cell_px).mean(axis=-1)
    kept = shares >= MIN_TISSUE_SHARE
    if not kept.any():
        check_colour([overview])  # Grey scale and fluorescence show no tissue either.
        raise RefusedError("There is too little tissue to assess: the image is mostly blank glass.")
    return Layout(
        kind=kind,
        field_um=field_um,
        grid=(columns, rows),
        cells=np.argwhere(kept)[:, ::-1].astype(np.int32),
        tissue_mm2=shares[kept] * field_um[0] * field_um[1] / 1e6,
        fragments=_fragment_numbers(_by_cell(_pieces(mask, mask_um_per_px), cell_px)[kept]),
        tissue=_by_cell(mask, cell_px)[kept].reshape(-1, cell_px, cell_px),
    )


def _fit_to_grid(mask: Mask, size_px: tuple[int, int], *, stretch: bool) -> Mask:
    if stretch:
        return cv2.resize(mask.astype(np.uint8), size_px, interpolation=cv2.INTER_NEAREST) > 0
    width, height = size_px
    mask = mask[:height, :width]
    return np.pad(mask, ((0, height - mask.shape[0]), (0, width - mask.shape[1])))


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
