"""The step before the fields: a look at a whole image for its light, marks and tissue."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from urolens.pipeline.arrays import Ints, Mask, Rgb
from urolens.pipeline.fields import Artefact
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.quality.artefacts import WORKING_PX, Artefacts, find_artefacts
from urolens.pipeline.tissue import tissue_mask

RIM_UM = 30
"""What lies beside a stroke is judged this far from it."""


def artefacts_on_picture(slide: Slide) -> Artefacts:
    """Sought close to the picture's own resolution, at which lines and panels were drawn."""
    um_per_px = slide.um_per_px * max(1, round(max(slide.size_px) / WORKING_PX))
    return find_artefacts(slide.survey(um_per_px)[0], um_per_px)


def read_clean(
    slide: Slide,
    artefacts: Artefacts,
    level0_xy: tuple[int, int],
    side_px: int,
    um_per_px: float,
    *,
    mirrored: bool = False,
) -> Rgb:
    """A square as `Slide.read` gives it, once `Artefacts.remove` has been over it."""
    left, top = np.divide(level0_xy, slide.size_px)
    width, height = np.divide(side_px * um_per_px / slide.um_per_px, slide.size_px)
    rgb = slide.read(level0_xy, (side_px, side_px), um_per_px)
    return artefacts.remove(rgb, (left, top, left + width, top + height), mirrored=mirrored)


@dataclass(frozen=True)
class Survey:
    """All of an image in coarse pixels."""

    um_per_px: float
    artefacts: Artefacts
    rgb: Rgb
    """With its artefacts removed."""
    damaged: Mask

    @classmethod
    def of(cls, slide: Slide, um_per_px: float, *, is_picture: bool) -> Self:
        """`is_picture` if a camera or a screen may have made it, and not a scanner."""
        rgb, damaged = slide.survey(um_per_px)
        artefacts = artefacts_on_picture(slide) if is_picture else find_artefacts(rgb, um_per_px)
        return cls(um_per_px, artefacts, artefacts.remove(rgb), damaged)

    @cached_property
    def tissue(self) -> Mask:
        """Where it can be seen."""
        return tissue_mask(self.rgb, self.um_per_px) & np.isin(
            self._covered, (Artefact.NONE, Artefact.LINE)
        )

    @cached_property
    def covered(self) -> Ints:
        """(height, width) of Artefact. Pen hides tissue where that is the nearest thing seen."""
        is_pen = self._covered == Artefact.PEN
        if not (is_pen.any() and self.tissue.any()):
            return self._covered
        is_seen = _distance_px(self._covered > 0) * self.um_per_px > RIM_UM
        to_tissue, to_glass = (_distance_px(is_seen & one) for one in (self.tissue, ~self.tissue))
        return np.where(
            is_pen & (to_tissue < to_glass), Artefact.PEN_ON_TISSUE, self._covered
        ).astype(np.uint8)

    @cached_property
    def _covered(self) -> Ints:
        return self.artefacts.within((0, 0, 1, 1), self.rgb.shape[1::-1])


def _distance_px(to: Mask) -> np.ndarray:
    return cv2.distanceTransform((~to).view(np.uint8), cv2.DIST_L2, 3)
