"""The step before the fields: correct an image's light, and blank what is not tissue."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from urolens.pipeline.arrays import Ints, Mask, Rgb
from urolens.pipeline.fields import Artefact
from urolens.pipeline.inputs.resampling import average_blocks
from urolens.pipeline.quality.framing import find_lines, find_panels, find_surround
from urolens.pipeline.quality.illumination import GLASS_LEVEL, Illumination, measure_illumination
from urolens.pipeline.quality.pen import SHIPPED_MODEL, find_pen

WORKING_PX = 1600
"""A larger image is searched at about this size, which still shows a screenshot's thin lines."""
COARSEST_DRAWN_UM_PER_PX = 4.0
"""In coarser pixels a core is itself a thin line, and a scanner's filler a panel."""
COARSEST_SEARCH_UM_PER_PX = 32.0
FEATHER_UM = 8.0
"""Tissue fades into a blank over this distance. A hard edge would make a blurred field sharp."""
MAX_REFLECTIONS = 4


@dataclass(frozen=True)
class Artefacts:
    """What stands between an image and a clean scan of its tissue."""

    illumination: Illumination
    covered: Ints
    """(height, width) of Artefact, spanning the image at a resolution of its own."""
    um_per_px: float
    """That resolution."""

    @cached_property
    def covers_any(self) -> bool:
        return bool(self.covered.any())

    def remove(
        self,
        rgb: Rgb,
        window: tuple[float, float, float, float] = (0, 0, 1, 1),
        *,
        mirrored: bool = False,
    ) -> Rgb:
        """Pixels in clean light, with glass for what is covered. Clean ones are returned as given.

        `window` is their left, top, right and bottom as shares of the image. A drawn line is
        filled in from its sides, as glass there would cut glands and nests in two. With
        `mirrored`, the tissue beside a mask takes the place of glass: count nothing on that.
        """
        rgb = self.illumination.correct(rgb, window)
        if not self.covers_any:
            return rgb
        covered = self.within(window, rgb.shape[1::-1])
        if (is_line := covered == Artefact.LINE).any():
            rgb = np.asarray(cv2.inpaint(rgb, is_line.view(np.uint8), 2, cv2.INPAINT_TELEA))
        if (is_seen := is_line | (covered == Artefact.NONE)).all():
            return rgb
        if mirrored and is_seen.any():
            return _mirrored(rgb, is_seen)
        um_per_px = self.um_per_px * self.covered.shape[1] * (window[2] - window[0]) / rgb.shape[1]
        depth = cv2.distanceTransform(is_seen.view(np.uint8), cv2.DIST_L2, 3)
        kept = np.minimum(depth * (um_per_px / FEATHER_UM), 1, dtype=np.float32)
        return np.asarray(cv2.blendLinear(rgb, np.full_like(rgb, GLASS_LEVEL), kept, 1 - kept))

    def within(self, window: tuple[float, float, float, float], size_px: tuple[int, ...]) -> Ints:
        """`covered` in a window, at `size_px` (width, height)."""
        columns, rows = (
            np.clip((first + (last - first) * (np.arange(count) + 0.5) / count) * side, 0, side - 1)
            for first, last, count, side in zip(
                window[:2], window[2:], size_px, self.covered.shape[::-1], strict=True
            )
        )
        return np.asarray(self.covered[rows.astype(int)].take(columns.astype(int), axis=1))


NO_ARTEFACTS = Artefacts(Illumination(), np.zeros((1, 1), np.uint8), 1)


def find_artefacts(rgb: Rgb, um_per_px: float, *, pen_model: Path = SHIPPED_MODEL) -> Artefacts:
    """From all of a patch, or a slide's overview, (height, width, 3)."""
    may_be_drawn_on = um_per_px <= COARSEST_DRAWN_UM_PER_PX
    block = max(
        1, min(round(max(rgb.shape) / WORKING_PX), int(COARSEST_SEARCH_UM_PER_PX / um_per_px))
    )
    rgb, um_per_px = np.ascontiguousarray(average_blocks(rgb, block)), um_per_px * block

    covered = np.zeros(rgb.shape[:2], np.uint8)
    if may_be_drawn_on:
        covered[find_panels(rgb)] = Artefact.PANEL
    surround = find_surround(rgb)
    if np.count_nonzero(covered[surround]) < 0.5 * surround.sum():  # Or it is a dark window.
        covered[surround] = Artefact.SURROUND
    light = measure_illumination(rgb, um_per_px, ignored=covered > 0)
    lit = Artefacts(light, covered, um_per_px).remove(rgb)
    pen = find_pen(lit, um_per_px, pen_model)
    if may_be_drawn_on:
        covered[find_lines(lit, um_per_px) & (covered == 0)] = Artefact.LINE
    covered[pen & np.isin(covered, (Artefact.NONE, Artefact.LINE))] = Artefact.PEN
    if pen.any() or (covered == Artefact.LINE).any():
        # Ink can pass for shading, and a bright line for the light.
        light = measure_illumination(rgb, um_per_px, ignored=covered > 0)
    return Artefacts(light, covered, um_per_px)


def _mirrored(rgb: Rgb, is_seen: Mask) -> Rgb:
    """Each hidden pixel from as far on the other side of the mask's nearest edge."""
    from scipy.ndimage import distance_transform_edt  # Slow to import, and rarely needed.

    filled, is_filled, places = rgb.copy(), is_seen.copy(), np.indices(is_seen.shape)
    last = np.subtract(is_seen.shape, 1)[:, None, None]
    for _ in range(MAX_REFLECTIONS):
        if is_filled.all():
            break
        nearest = distance_transform_edt(~is_filled, return_distances=False, return_indices=True)
        # A stepped edge would scramble its reflection.
        to_edge = np.stack(
            [cv2.GaussianBlur(one, (0, 0), 2) for one in (nearest - places).astype(np.float32)]
        )
        beyond = np.rint(places + 2 * to_edge + np.sign(to_edge)).astype(int)
        rows, columns = inside = beyond.clip(0, last)
        is_new = ~is_filled & (inside == beyond).all(axis=0) & is_filled[rows, columns]
        filled[is_new] = filled[rows[is_new], columns[is_new]]
        is_filled |= is_new
    filled[~is_filled] = np.median(rgb[is_seen], axis=0)
    return filled
