"""What the step before the fields masked or corrected, in words and as a picture."""

import cv2
import numpy as np
from PIL import ImageColor

from urolens.pipeline.arrays import Rgba
from urolens.pipeline.fields import Artefact, Layout
from urolens.pipeline.review import Reviewed, in_regions

MASKED_KEY = ("Masked: pen, drawing, surround or window", "#607D8B")
MASKED_WORDS = {
    Artefact.PEN: "Pen on the glass was left out.",
    Artefact.SURROUND: "The black surround was left out.",
    Artefact.LINE: "Drawn lines were filled in from their sides.",
    Artefact.PANEL: "Parts of a program's window, such as a toolbar or a scale bar, were left out.",
}
LONGEST_PICTURE_PX = 2048


def under_pen_mm2(reviewed: Reviewed) -> float:
    """The tissue that pen hides, but for what the clinician has left out anyway."""
    layout = reviewed.fields.layout
    if layout.covered is None:
        return 0
    pixel_um = np.divide(layout.extent[2:], layout.covered.shape[::-1])
    points_um = (np.argwhere(layout.covered == Artefact.PEN_ON_TISSUE)[:, ::-1] + 0.5) * pixel_um
    return float(in_regions(points_um, reviewed.review.regions).sum() * pixel_um.prod() / 1e6)


def masked_lines(reviewed: Reviewed) -> list[str]:
    if (covered := reviewed.fields.layout.covered) is None:
        return []
    lines = {kind: words for kind, words in MASKED_WORDS.items() if (covered == kind).any()}
    if area_mm2 := under_pen_mm2(reviewed):
        lines[Artefact.PEN] = f"About {max(area_mm2, 0.01):.2f} mm² of tissue is under pen."
    return list(lines.values())


def light_facts(layout: Layout) -> dict[str, str]:
    return {"Light": "Corrected to an even white"} if layout.is_relit else {}


def draw_masked(layout: Layout) -> Rgba | None:
    """It spans the layout's extent. None where nothing is masked."""
    if layout.covered is None:
        return None
    # A whole number of pixels a field, so that it lines up with a map of the fields.
    side_px = min(len(layout.covered) // layout.grid[1], LONGEST_PICTURE_PX // max(layout.grid))
    size_px = np.multiply(layout.grid, max(side_px, 1)).tolist()
    is_masked = cv2.resize(layout.covered, size_px, interpolation=cv2.INTER_NEAREST) > 0
    colour = np.array(ImageColor.getcolor(MASKED_KEY[1], "RGBA"), np.uint8)
    return np.where(is_masked[..., None], colour, np.uint8(0))
