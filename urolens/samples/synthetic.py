"""Drawn samples, which show the controls without a network."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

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
SCALE = Scale(um_per_px=UM_PER_PX, origin="entered")


@dataclass(frozen=True)
class Sample:
    """A drawing that becomes a case with one click."""

    title: str
    organ: Organ
    drawing: Drawing

    @property
    def origin(self) -> str:
        return "synthetic slide" if self.drawing.on_glass else "synthetic patch"

    @cached_property
    def preview(self) -> bytes:
        """A JPEG. A slide is drawn smaller for it, which is quicker."""
        size_um = SLIDE_PREVIEW_UM if self.drawing.on_glass else PATCH_UM
        rgb = replace(self.drawing, size_um=size_um).render()
        factor = PREVIEW_PX / max(rgb.shape)
        small = cv2.resize(rgb, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        return encode_jpeg(np.asarray(small, np.uint8), quality=80)

    def pixels(self) -> Rgb:
        return self.drawing.render()

    def add_to(self, space: Workspace) -> Item:
        alias = f"{self.title} ({self.origin})"
        order = Order(organ=self.organ.key, alias=alias, fallback_scale=SCALE)
        with staging(space.store) as folder:
            (folder / "sample.png").write_bytes(encode_png(self.pixels()))
            (item,) = space.take_in(folder, order)
        with space.store.editing(Item, item.id) as stored:
            stored.is_synthetic = True
        return stored


def _drawn(
    title: str, organ: Organ, *patterns: Growth, slide_um: tuple[int, int] | None = None
) -> Sample:
    patch = Drawing(PATCH_UM, patterns, keratin=organ.stain == "IHC")
    drawing = replace(patch, size_um=slide_um, on_glass=True) if slide_um else patch
    return Sample(title, organ, drawing)


SAMPLES = (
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
