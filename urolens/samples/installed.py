"""The samples that install with the product, and so work offline."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.resources import files

import cv2
import numpy as np
from PIL import Image

from urolens.cases.intake import Order, staging
from urolens.cases.records import Item, Scale
from urolens.pipeline.arrays import Rgb, encode_jpeg, encode_png
from urolens.pipeline.organs import BLADDER, PROSTATE, Organ
from urolens.samples import growths
from urolens.samples.drawing import UM_PER_PX, Drawing, Growth
from urolens.workspace import Workspace

PATCH_UM = (320, 320)
SLIDE_PREVIEW_UM = (640, 480)
PREVIEW_PX = 320


@dataclass(frozen=True)
class Sample:
    """An image that becomes a case with one click."""

    title: str
    origin: str
    organ: Organ
    scale: Scale
    pixels: Callable[[], Rgb]
    preview_pixels: Callable[[], Rgb]

    @cached_property
    def preview(self) -> bytes:
        """A JPEG."""
        rgb = self.preview_pixels()
        factor = PREVIEW_PX / max(rgb.shape)
        small = cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return encode_jpeg(np.asarray(small, np.uint8), quality=80)

    def add_to(self, space: Workspace) -> Item:
        alias = f"{self.title} ({self.origin})"
        order = Order(organ=self.organ.key, alias=alias, fallback_scale=self.scale)
        with staging(space.store) as folder:
            (folder / "sample.png").write_bytes(encode_png(self.pixels()))
            return space.take_in(folder, order)[0]


def _colonic_glands() -> Rgb:
    """`skimage.data.immunohistochemistry`, whose module takes half a second to load."""
    with (files("skimage") / "data" / "ihc.png").open("rb") as file:
        return np.asarray(Image.open(file).convert("RGB"))


def _drawn(
    title: str, organ: Organ, *patterns: Growth, slide_um: tuple[int, int] | None = None
) -> Sample:
    patch = Drawing(PATCH_UM, patterns, keratin=organ.stain == "IHC")
    drawing = replace(patch, size_um=slide_um, on_glass=True) if slide_um else patch
    preview = replace(drawing, size_um=SLIDE_PREVIEW_UM) if slide_um else patch
    origin = "synthetic slide" if slide_um else "synthetic patch"
    scale = Scale(um_per_px=UM_PER_PX, origin="entered")
    return Sample(title, origin, organ, scale, drawing.render, preview.render)


SAMPLES = (
    # Its source gives no scale. This one makes its nuclei about 7 µm across.
    Sample(
        "DAB stain",
        "real colon, scikit-image",
        BLADDER,
        Scale(um_per_px=0.5, origin="assumed"),
        _colonic_glands,
        _colonic_glands,
    ),
    _drawn("Large nests", BLADDER, growths.large_nests),
    _drawn("Strands and buds", BLADDER, growths.strands_and_buds),
    _drawn(
        "Invasive front",
        BLADDER,
        growths.large_nests,
        growths.strands_and_buds,
        slide_um=(2800, 1800),
    ),
    _drawn("Large, folded glands", PROSTATE, growths.large_folded_glands),
    _drawn("Small, separate glands", PROSTATE, growths.small_separate_glands),
    _drawn("Cribriform glands", PROSTATE, growths.cribriform_glands),
    _drawn(
        "Needle core",
        PROSTATE,
        growths.large_folded_glands,
        growths.small_separate_glands,
        growths.cribriform_glands,
        slide_um=(4600, 1100),
    ),
)
