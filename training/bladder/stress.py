"""Agreement on patches that are restained, or cut down, as another lab might send them."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.bladder.chromogen import UM_PER_PX
from urolens.training.bladder.data import Tile
from urolens.training.bladder.restaining import DAB, Style, restain, separate
from urolens.training.patches import Patch

STYLES = {
    "Synthetic DAB": Style(DAB),
    "Synthetic DAB, counterstain twice as heavy": Style(DAB, counterstain_gain=2),
    "Synthetic DAB, weak": Style(DAB, strength=0.22, unevenness=0.3),
    "Synthetic DAB, membranous": Style(DAB, cytoplasm=0.15, unevenness=0.3),
}
SMALL_FIELDS_UM = (160, 100)
METHOD = (
    "Synthetic rows take each patch's stains apart and recompose them. Training recomposes stains "
    "in the same way, so these rows are kinder than another lab will be. A small field is the most "
    "stained window of its patch and keeps the patch's label, which may no longer fit it."
)


def stressed(patches: Sequence[Patch]) -> dict[str, list[Patch]]:
    """The patches under each stress, by its name."""
    random = np.random.default_rng(0)
    tiles = [Tile.alone(patch.rgb) for patch in patches]
    layers = [separate(tile.rgb, tile.profile) for tile in tiles]
    images = {
        name: [restain(one, style, random) for one in layers] for name, style in STYLES.items()
    } | {
        f"Field of {side_um} µm": [_most_stained_window(tile, side_um) for tile in tiles]
        for side_um in SMALL_FIELDS_UM
    }
    return {
        name: [replace(patch, rgb=rgb) for patch, rgb in zip(patches, rgbs, strict=True)]
        for name, rgbs in images.items()
    }


def _most_stained_window(tile: Tile, side_um: float) -> Rgb:
    side_px = min(round(side_um / UM_PER_PX), *tile.mask.shape)
    # Weighted to the middle, so that a lone bud is framed and not left on the window's edge.
    taper = np.hanning(side_px).astype(np.float32) + 1
    totals = cv2.matchTemplate(tile.mask.astype(np.float32), np.outer(taper, taper), cv2.TM_CCORR)
    left, top = cv2.minMaxLoc(totals)[3]
    return tile.rgb[top : top + side_px, left : left + side_px]
