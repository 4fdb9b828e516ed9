"""Part of an image, to be drawn on in µm."""

from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageEnhance

from urolens.figures.legend import LINES_OF_TEXT, Key
from urolens.figures.style import sans
from urolens.pipeline.arrays import Floats, Rgba
from urolens.pipeline.fields import Box
from urolens.pipeline.inputs.slides import Slide
from urolens.pipeline.overlays import blend

SUBPIXEL_BITS = 4
STROKES_ACROSS = 380
UNREADABLE = Key("Unreadable in the file", "#C8C8C8")
EDGING = "#FFFFFF"


class Canvas:
    """Whatever is drawn adds its entry to `keys`, so that nothing goes unexplained."""

    def __init__(self, slide: Slide, box: Box, longest_px: int) -> None:
        self.box = box
        self.um_per_px = max(box.width_um, box.height_um) / longest_px
        width, height = (max(1, round(side_um / self.um_per_px)) for side_um in box[2:])
        corner = box.x_um / slide.um_per_px, box.y_um / slide.um_per_px
        self.rgb, unreadable = slide.survey(self.um_per_px, corner, (width, height))
        self.rgb[unreadable] = ImageColor.getrgb(UNREADABLE.colour)
        self.keys = [UNREADABLE] if unreadable.any() else []
        self._stroke_px = max(1, round(longest_px / STROKES_ACROSS))

    def lay(
        self, overlay: Rgba, extent: Box, keys: Sequence[Key], *, opacity: float, smooth: bool
    ) -> None:
        """Blend in an overlay that spans `extent`."""
        step = np.divide(extent[2:], overlay.shape[1::-1]) / self.um_per_px
        # OpenCV's coordinates name the centres of pixels; ours name their corners.
        shift = self._to_px(np.array(extent[:2])) + step / 2
        fitted = cv2.warpAffine(
            overlay,
            np.column_stack([np.diag(step), shift]),
            self.rgb.shape[1::-1],
            flags=cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE if extent == self.box else cv2.BORDER_CONSTANT,
        )
        self.rgb = blend(self.rgb, np.asarray(fitted, np.uint8), opacity)
        self.keys += keys

    def grey(self, share: float) -> None:
        """Take this share of its colour from the tissue."""
        colour = ImageEnhance.Color(Image.fromarray(self.rgb))
        self.rgb = np.array(colour.enhance(max(1 - share, 0)))

    def fade(self, opacity: float) -> None:
        """Lighten the tissue, so that thin lines stand out."""
        self.rgb = (255 - opacity * (255 - self.rgb.astype(np.float32))).astype(np.uint8)

    def lines(
        self,
        paths_um: Sequence[Floats] | Floats,
        key: Key,
        *,
        closed: bool = False,
        edging: str = EDGING,
        weight: float = 1,
    ) -> None:
        """Paths (vertices, 2), edged so that they show on any stain."""
        stroke_px = max(1, round(weight * self._stroke_px))
        paths = [self._fixed_point(path) for path in paths_um if self._touches(path)]
        for colour, width in ((edging, 2 * stroke_px), (key.colour, stroke_px)):
            rgb = ImageColor.getrgb(colour)
            cv2.polylines(self.rgb, paths, closed, rgb, width, cv2.LINE_AA, SUBPIXEL_BITS)
        self.keys += [key._replace(mark="line")] if paths else []

    def dots(self, points_um: Floats, key: Key) -> None:
        points = [self._fixed_point(p).tolist() for p in points_um if self._touches(p[None])]
        for colour, strokes in ((EDGING, 1.9), (key.colour, 1.3)):
            rgb, radius = ImageColor.getrgb(colour), strokes * self._stroke_px * 2**SUBPIXEL_BITS
            for point in points:
                cv2.circle(self.rgb, point, round(radius), rgb, -1, cv2.LINE_AA, SUBPIXEL_BITS)
        self.keys += [key._replace(mark="dot")] if points else []

    def labels(self, points_um: Floats, texts: Sequence[str], key: Key) -> None:
        """Each text on a disc of the key's colour."""
        picture, size_px = Image.fromarray(self.rgb), max(self.rgb.shape) // LINES_OF_TEXT + 1
        draw = ImageDraw.Draw(picture)
        shown = [
            pair for pair in zip(points_um, texts, strict=True) if self._touches(pair[0][None])
        ]
        for point_um, text in shown:
            centre = self._to_px(point_um).tolist()
            draw.circle(centre, 0.75 * size_px, key.colour, EDGING, self._stroke_px)
            draw.text(centre, text, EDGING, sans(size_px), anchor="mm")
        self.rgb = np.array(picture)
        self.keys += [key._replace(mark="dot")] if shown else []

    def _touches(self, path_um: Floats) -> bool:
        """A neighbouring field's outline, which only meets the edge, does not."""
        path_px, last_px = self._to_px(path_um), np.subtract(self.rgb.shape[1::-1], 1)
        return bool((path_px.max(axis=0) > 0).all() and (path_px.min(axis=0) < last_px).all())

    def _to_px(self, points_um: Floats) -> Floats:
        return (points_um - self.box[:2]) / self.um_per_px - 0.5

    def _fixed_point(self, points_um: Floats) -> np.ndarray:
        return np.asarray(np.rint(self._to_px(points_um) * 2**SUBPIXEL_BITS), np.int32)
