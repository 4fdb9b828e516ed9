"""Find pen on the glass or over the tissue.

Ink tints every pixel under it, so it shows as a step in the density of the lightest pixel around.
Green, blue, yellow and black are no stain's colours. Red, purple and brown are, and count as ink
only in the shape of a stroke, over tissue or holding a single dye. In a patch or a photograph, a
small network adds the pale marks, dots and thin strokes that these rules pass over.
"""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Mask, Rgb
from urolens.pipeline.density import optical_density
from urolens.pipeline.encoders import Encoder
from urolens.pipeline.inputs.resampling import average_blocks
from urolens.pipeline.models import SHIPPED_MODELS, Model
from urolens.pipeline.quality.illumination import GLASS_LEVEL

SHIPPED_MODEL = SHIPPED_MODELS / "pen"
WORKING_UM_PER_PX = 3.0
GAP_UM = 15.0
"""Within any square this wide, tissue has a lighter spot between its nuclei and fibres."""
MIN_AREA_UM2 = 45.0**2
MIN_AREA_PX = 60
STEPS = (0.22, 0.35, 0.5, 0.7, 0.95, 1.25, 1.6, 2.0)
TINT_STEPS = (0.03, 0.06, 0.1, 0.17, 0.27, 0.42)
"""The densities at which outlines are tried."""
MIN_STEP = 0.25
STRAIGHT_UM = 70.0
MIN_STRAIGHT_PX = 12
MIN_STRAIGHT_SHARE = 0.75
MAX_WIDTH_SPREAD = 0.15
MAX_SECOND_DYE = 0.02
MAX_FILM_TEXTURE = 0.11
"""Per density. Ink adds little texture to what lies under it."""
DENSE_INK = 1.0

COARSEST_LEARNED_UM_PER_PX = 4.5
NETWORK_STRIDE_PX = 8
SURE_LOGIT = 3.0
"""For most of a mark. Secretions and dense stroma come close; a tumour's nests stay under 2."""
LIKELY_LOGIT = 2.2
"""Enough for a mark whose outline runs on as smoothly as a stroke's."""


def find_pen(rgb: Rgb, um_per_px: float, model_folder: Path = SHIPPED_MODEL) -> Mask:
    """Where an image (height, width, 3) in clean light lies under ink, up to about 32 µm/px."""
    block = max(1, round(WORKING_UM_PER_PX / um_per_px))
    small, um_per_px = average_blocks(rgb, block), block * um_per_px
    gap = _disc(max(3, round(GAP_UM / um_per_px)))
    density = optical_density(small, GLASS_LEVEL)
    floor = optical_density(np.asarray(cv2.morphologyEx(small, cv2.MORPH_CLOSE, gap)), GLASS_LEVEL)
    min_area_px = max(MIN_AREA_PX, MIN_AREA_UM2 / um_per_px**2)

    pen = np.zeros(small.shape[:2], bool)
    for window, blot in _blots(_is_foreign(*np.moveaxis(floor, -1, 0)), min_area_px):
        pen[window] |= blot
    if um_per_px <= COARSEST_LEARNED_UM_PER_PX:
        logits = _ink_logits(small, model_folder)
        for window, blot in _blots(logits > 0, min_area_px, narrowest_px=3):
            typical = np.median(logits[window][blot])
            if typical > (LIKELY_LOGIT if _is_smooth(blot, MIN_STRAIGHT_PX) else SURE_LOGIT):
                pen[window] |= blot
    for outline in _outlines(density, floor):
        for window, blot in _blots(outline, 4 * min_area_px):
            new = blot & ~pen[window]
            is_new = np.count_nonzero(new) > 0.05 * np.count_nonzero(blot)
            if is_new and _is_stroke(blot, new, density[window], floor[window], um_per_px):
                pen[window] |= blot
    if not pen.any():
        return np.zeros(rgb.shape[:2], bool)
    # Ink thins out at its rim.
    grown = cv2.dilate(cv2.morphologyEx(pen.view(np.uint8), cv2.MORPH_CLOSE, _disc(9)), _disc(5))
    smoothed = cv2.GaussianBlur(grown * 255, (7, 7), 0)
    return cv2.resize(smoothed, rgb.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127


def _ink_logits(rgb: Rgb, model_folder: Path) -> Floats:
    """(height, width), from an image at about WORKING_UM_PER_PX."""
    height, width = rgb.shape[:2]
    margins = (0, -height % NETWORK_STRIDE_PX), (0, -width % NETWORK_STRIDE_PX), (0, 0)
    halved = _encoder(model_folder)(np.pad(rgb, margins, "symmetric")[None])["logits"][0]
    return np.asarray(cv2.resize(halved, None, fx=2, fy=2), np.float32)[:height, :width]


@cache
def _encoder(model_folder: Path) -> Encoder:
    return Model(model_folder).encoders["pen"]


def _outlines(density: Floats, floor: Floats) -> Iterator[Mask]:
    """Masks of which one may follow a stroke's edge.

    Where the tissue varies too much for any density to, the colours in which it varies least do.
    """
    for channel in cv2.split(floor):
        yield from (channel > step for step in STEPS)
    step = 1 + max(density.shape) // 200
    texture = (density[::step, ::step] - floor[::step, ::step]).reshape(-1, 3)
    for colour in np.linalg.eigh(texture.T @ texture)[1].T[:2]:
        tint = cv2.medianBlur(density @ colour, 5)
        yield from (sign * tint > step for sign in (1, -1) for step in TINT_STEPS)


def _is_foreign(red: Floats, green: Floats, blue: Floats) -> Mask:
    """Densities that no mixture of haematoxylin, eosin, DAB and red chromogen gives."""
    is_green_or_blue = (red > 0.25) & (red > 1.3 * green + 0.04)
    is_green = (np.minimum(red, blue) > 0.25) & (red + blue > 2.1 * green) & (red > 0.8 * green)
    is_yellow = (blue > 0.35) & (blue > 1.8 * green + 0.1)
    is_black = (np.minimum(red, blue) > np.maximum(0.5, 0.87 * green)) & (red > 0.87 * blue)
    return np.asarray(is_green_or_blue | is_green | is_yellow | is_black)


def _blots(
    mask: Mask, min_area_px: float, narrowest_px: int = 5
) -> Iterator[tuple[tuple[slice, slice], Mask]]:
    """Each large piece of a mask without its thin spurs, in a window with room around it."""
    if np.count_nonzero(mask) < min_area_px:
        return
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(narrowest_px))
    # Labelling every pixel would take ten times as long as following the outlines.
    for outline in cv2.findContours(opened, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(outline)
        if width * height < min_area_px or cv2.contourArea(outline, oriented=True) > 0:  # A hole.
            continue
        left, top = max(x - 10, 0), max(y - 10, 0)
        window = np.s_[top : y + height + 10, left : x + width + 10]
        start = (outline[0, 0] - (left, top)).tolist()
        area_px, filled, *_ = cv2.floodFill(opened[window].copy(), None, start, (2,), flags=8)
        if area_px >= min_area_px:
            yield window, filled == 2


def _is_stroke(blot: Mask, new: Mask, density: Floats, floor: Floats, um_per_px: float) -> bool:
    """Only the `new` part shows its colour, or a core would pass for the pen that crosses it."""
    if not _is_smooth(blot, max(MIN_STRAIGHT_PX, STRAIGHT_UM / um_per_px)):
        return False
    depth = np.asarray(cv2.distanceTransform(blot.view(np.uint8), cv2.DIST_L2, 5), np.float32)
    distance = cv2.distanceTransform((~blot).view(np.uint8), cv2.DIST_L2, 5)
    inside, outside = new & (depth > 2) & (depth < 7), (distance > 2) & (distance < 7)
    if not (inside.any() and outside.any()):
        return False
    ink = np.median(floor[inside], axis=0) - np.median(floor[outside], axis=0)
    if ink.max() < MIN_STEP or ink.min() < -0.1:
        return False
    if _is_foreign(*ink[:, None])[0]:
        return True

    # A core has the shape of a stroke too, but it has a texture that the glass beside it lacks.
    texture = (density - floor)[..., ink.argmax()]
    is_film = texture[inside].mean() - texture[outside].mean() < MAX_FILM_TEXTURE * ink.max()
    is_over_tissue = np.mean(texture[outside] > 0.025) > 0.35
    is_counterstain = ink[0] > 0.7 * ink[1] > 0.7 * ink[2]
    is_one_dye = not is_counterstain and _second_dye(density[depth > 2]) < MAX_SECOND_DYE
    if is_film and is_one_dye:
        return True
    is_unlike_core = is_over_tissue or (is_one_dye and ink.max() > DENSE_INK)
    is_unlike_core |= is_film and not is_counterstain
    return bool(is_unlike_core and _width_spread(depth) < MAX_WIDTH_SPREAD)


def _is_smooth(blot: Mask, min_length_px: float) -> bool:
    """Whether most of an outline, holes included and the image's edge left out, runs on."""
    last = np.array(blot.shape[::-1]) - 1
    outlines = cv2.findContours(blot.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    corners = [cv2.approxPolyDP(outline, 2, closed=True)[:, 0] for outline in outlines]
    starts = np.concatenate(corners)
    ends = np.concatenate([part for one in corners for part in (one[1:], one[:1])])
    on_edge = ((np.maximum(starts, ends) <= 1) | (np.minimum(starts, ends) >= last - 1)).any(1)
    lengths = np.hypot(*(ends - starts)[~on_edge].T)
    straight, total = lengths[lengths > min_length_px].sum(), lengths.sum()
    return bool(total > 3 * min_length_px and straight >= MIN_STRAIGHT_SHARE * total)


def _width_spread(depth: Floats) -> float:
    """How much a blot's width varies along its middle. Infinite for one that is not long."""
    ridge = depth[(depth >= cv2.dilate(depth, _disc(3)) - 0.5) & (depth > 0.4 * depth.max())]
    low, middle, high = np.percentile(ridge, (25, 50, 90))
    is_long = np.count_nonzero(depth) > 1.5 * (2 * middle) ** 2
    return float((high - low) / middle) if is_long else np.inf


def _second_dye(densities: Floats) -> float:
    """How far colours (n, 3) stray from those of one dye at any strength. Tissue holds two."""
    amounts = np.linalg.eigvalsh(densities.T @ densities)
    return float(np.sqrt(max(amounts[1], 0) / amounts[2]))


def _disc(side_px: int) -> Rgb:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side_px | 1,) * 2), np.uint8)
