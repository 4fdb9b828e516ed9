"""Which pixel sizes can be believed, and whose word counts: the file's or the user's."""

import math
import re
from typing import Literal

from urolens.pipeline.errors import NoScaleError, ScaleConflictError
from urolens.pipeline.inputs.labels import folded

ScaleOrigin = Literal["file", "stated"]
PixelSize = tuple[float, float]
"""Width and height in µm."""

SAME_SCALE = 0.03
"""Closer than this, two pixel sizes are one: 0.5 is a fair way to state 0.4862."""
MOST_OBLONG = 4
UM_PER_INCH = 25_400
UM_PER_UNIT = {
    r"[uμ]m|microns?|micromet(er|re)s?": 1.0,
    r"nm|nanomet(er|re)s?": 1e-3,
    r"mm|millimet(er|re)s?": 1e3,
    r"cm|centimet(er|re)s?": 1e4,
    r"m|met(er|re)s?": 1e6,
    r"in|inch(es)?": UM_PER_INCH,
}
FINEST_UM_PER_PX = 0.02
COARSEST_UM_PER_PX = 40.0
"""Finer than 600 dpi, a print resolution that converters carry into scanner metadata."""
COARSEST_RESOLUTION_TAG_UM_PER_PX = 5.0
"""Any editor writes a resolution tag, so it must be finer than print, which ends at 4800 dpi."""


def is_plausible(um_per_px: float) -> bool:
    return FINEST_UM_PER_PX <= um_per_px <= COARSEST_UM_PER_PX


def typed_um(text: str) -> float | None:
    """A length or a pixel size as people type it. A comma is always the decimal mark."""
    match = re.fullmatch(r"\+?(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(?:[uμ]m.*|mpp)?", folded(text).strip())
    return float(match[1].replace(",", ".")) if match else None


def um_per_unit(unit: str) -> float | None:
    """For a unit as ImageJ and OME spell it. ImageJ writes µ as an escape."""
    name = folded(re.sub(r"\\u(00b5|03bc)", "µ", unit.strip(), flags=re.I))
    return next((um for names, um in UM_PER_UNIT.items() if re.fullmatch(names, name)), None)


def pixel_size(x_um: float, y_um: float) -> PixelSize | None:
    """What a file states, if a microscope could give it. Nearly square pixels are square."""
    if not (is_plausible(x_um) and is_plausible(y_um)):
        return None
    if math.isclose(x_um, y_um, rel_tol=SAME_SCALE):
        return ((x_um + y_um) / 2,) * 2
    return (x_um, y_um) if max(x_um, y_um) <= MOST_OBLONG * min(x_um, y_um) else None


def pixel_size_from_resolution(x_px: float, y_px: float, *, per_um: float) -> PixelSize | None:
    """From a resolution tag, which counts the pixels in a unit of `per_um`."""
    if not (x_px > 0 and y_px > 0) or per_um / min(x_px, y_px) > COARSEST_RESOLUTION_TAG_UM_PER_PX:
        return None
    return pixel_size(per_um / x_px, per_um / y_px)


def choose_scale(
    from_file: PixelSize | None, stated: float | None, *, is_flat: bool, prefer: ScaleOrigin | None
) -> tuple[PixelSize, ScaleOrigin]:
    """A flat picture may well have been resized, so the stated scale wins there.

    So may a tiled one, but a cohort's stated scale may be meant only for the files that have none.
    Where those two differ, only `prefer` can tell.
    """
    if from_file and (stated is None or prefer == "file"):
        return from_file, "file"
    if stated is None:
        raise NoScaleError(
            "The file gives no pixel size (a print resolution is none). State its scale in µm/px."
        )
    if not is_plausible(stated):
        raise NoScaleError(
            f"A scale of {stated:g} µm/px is too fine or too coarse for a microscope. "
            "Scanners give about 0.25 at 40× and 0.5 at 20×."
        )
    if from_file is None or is_flat or prefer == "stated":
        return (stated, stated), "stated"
    if any(math.isclose(side_um, stated, rel_tol=SAME_SCALE) for side_um in from_file):
        return from_file, "file"
    own = " × ".join(f"{side_um:.4g}" for side_um in dict.fromkeys(from_file))
    raise ScaleConflictError(
        f"The file gives {own} µm/px, but {stated:.4g} was stated. A file that was resized may "
        "still give its old scale."
    )
