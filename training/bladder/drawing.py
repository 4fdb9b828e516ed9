"""Synthetic tumour outlines of known size, to be stained into real stroma.

A few slides show few of the ways in which a carcinoma grows. These add crowded buds, lone nests,
glands and sheets, so that the stained area alone tells the network nothing.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from urolens.pipeline.arrays import Mask
from urolens.pipeline.bladder.objects import UM_PER_PX
from urolens.training.augment import smooth_noise

Canvas = NDArray[np.uint8]
"""0 is stroma, 1 tumour and 2 a lumen."""
CLEARANCE = np.ones((5, 5), np.uint8)


def draw_tumour(side_px: int, random: np.random.Generator) -> tuple[Mask, Mask]:
    """Large objects, small ones or both: square masks of their cells, and of these with lumina."""
    canvas = np.zeros((side_px, side_px), np.uint8)
    mixture = random.random()
    if mixture < 0.55:
        draw_large = (_draw_nests, _draw_glands, _draw_bands, _draw_sheet)[random.integers(4)]
        draw_large(canvas, random)
    if mixture > 0.35:
        _draw_islands(canvas, random)
    canvas = _roughened(canvas, random)
    return canvas == 1, canvas > 0


def draw_lone_buds(side_px: int, random: np.random.Generator) -> Mask:
    """A few smooth ovals of one to four cells."""
    canvas = np.zeros((side_px, side_px), np.uint8)
    for _ in range(random.integers(2, 10)):
        _add_apart(canvas, _oval(canvas, random.uniform(11, 24), random))
    return canvas > 0


def _draw_nests(canvas: Canvas, random: np.random.Generator) -> None:
    for _ in range(random.integers(1, 9)):
        _add_apart(canvas, _oval(canvas, random.uniform(45, 150), random))


def _draw_glands(canvas: Canvas, random: np.random.Generator) -> None:
    for _ in range(random.integers(1, 7)):
        gland = _oval(canvas, random.uniform(70, 200), random)
        wall_px = random.uniform(22, 50) / UM_PER_PX
        lumen = cv2.distanceTransform(gland, cv2.DIST_L2, 3) > wall_px
        _add_apart(canvas, gland + lumen)


def _draw_bands(canvas: Canvas, random: np.random.Generator) -> None:
    for _ in range(random.integers(1, 5)):
        canvas |= _cord(canvas, random.uniform(30, 70), random.uniform(150, 400), random)


def _draw_sheet(canvas: Canvas, random: np.random.Generator) -> None:
    canvas |= smooth_noise(canvas.shape, random.uniform(25, 70), random) > random.uniform(-2, 0.3)


def _draw_islands(canvas: Canvas, random: np.random.Generator) -> None:
    strand_share, widest_um = random.random(), random.uniform(14, 34)
    for _ in range(int(np.exp(random.uniform(0, np.log(200))))):
        width_um = random.uniform(10, widest_um)
        if random.random() < strand_share:
            _add_apart(canvas, _cord(canvas, 0.8 * width_um, random.uniform(30, 140), random))
        else:
            _add_apart(canvas, _oval(canvas, width_um, random))


def _oval(like: Canvas, width_um: float, random: np.random.Generator) -> Canvas:
    width_px = width_um / UM_PER_PX
    axes = (width_px, width_px * random.uniform(1, 1.8))
    box = (random.uniform(0, len(like), 2).tolist(), axes, random.uniform(0, 180))
    return np.asarray(cv2.ellipse(np.zeros_like(like), box, (1,), cv2.FILLED), np.uint8)


def _cord(like: Canvas, width_um: float, length_um: float, random: np.random.Generator) -> Canvas:
    headings = random.uniform(0, 2 * np.pi) + random.normal(0, 0.35, 6).cumsum()
    steps_px = np.column_stack([np.cos(headings), np.sin(headings)]) * length_um / UM_PER_PX / 5
    path = steps_px.cumsum(axis=0)
    path += random.uniform(0, len(like), 2) - path.mean(axis=0)
    thickness = round(width_um / UM_PER_PX) - 1
    cord = cv2.polylines(np.zeros_like(like), [path.astype(np.int32)], False, (1,), thickness)
    return np.asarray(cord, np.uint8)


def _add_apart(canvas: Canvas, shape: Canvas) -> None:
    if not canvas[cv2.dilate(shape, CLEARANCE) > 0].any():
        canvas |= shape


def _roughened(canvas: Canvas, random: np.random.Generator) -> Canvas:
    rows, columns = (
        axis + 1.3 * smooth_noise(canvas.shape, 9, random)
        for axis in np.indices(canvas.shape, np.float32)
    )
    warped = cv2.remap(canvas, columns, rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    return np.asarray(warped, np.uint8)
