"""Which pixel sizes can be believed, and whose word counts: the file's or the user's."""

import math
from typing import Literal

from urolens.pipeline.errors import NoScaleError

ScaleOrigin = Literal["file", "user"]

UM_PER_INCH = 25_400
FINEST_UM_PER_PX = 0.02
COARSEST_UM_PER_PX = 40.0
"""Finer than 600 dpi, a print resolution that converters carry into scanner metadata."""
COARSEST_RESOLUTION_TAG_UM_PER_PX = 5.0
"""Any editor writes a resolution tag, so it must be finer than print, which ends at 4800 dpi."""


def plausible_scale(
    x_um: float, y_um: float, *, coarsest_um: float = COARSEST_UM_PER_PX
) -> float | None:
    """The side of a pixel, if it is square and of a size that a microscope gives."""
    if FINEST_UM_PER_PX <= x_um <= coarsest_um and math.isclose(x_um, y_um, rel_tol=0.03):
        return (x_um + y_um) / 2
    return None


def scale_from_resolution(x_px: float, y_px: float, *, per_um: float) -> float | None:
    """The pixel size from a resolution tag, which counts the pixels in a unit of `per_um`."""
    if not (x_px > 0 and y_px > 0):
        return None
    return plausible_scale(
        per_um / x_px, per_um / y_px, coarsest_um=COARSEST_RESOLUTION_TAG_UM_PER_PX
    )


def choose_scale(
    from_file: float | None, from_user: float | None, *, is_flat: bool
) -> tuple[float, ScaleOrigin]:
    """A scanner knows its scale. A flat picture may have been resized since, so the user wins."""
    if from_file is not None and (from_user is None or not is_flat):
        return from_file, "file"
    if from_user is None:
        raise NoScaleError(
            "The file gives no pixel size (a print resolution is none). State its scale in µm/px."
        )
    if plausible_scale(from_user, from_user) is None:
        raise NoScaleError(
            f"A scale of {from_user:g} µm/px is too fine or too coarse for a microscope. "
            "Scanners give about 0.25 at 40× and 0.5 at 20×."
        )
    return from_user, "user"
