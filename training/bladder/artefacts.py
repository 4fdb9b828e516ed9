"""What befalls a picture besides its stain: light, fading, pen, dirt and what a viewer draws.

All of it is synthetic, at `UM_PER_PX`. Whatever covers tissue also returns where it could hide
a cell.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from urolens.pipeline.arrays import Floats, Ints, Mask, Rgb
from urolens.pipeline.density import optical_density, transmitted
from urolens.training.augment import log_uniform, smooth_noise

FINE = 3
"""Shapes are drawn this many times finer than the image, so that a line can be under a pixel."""
PENS = np.array(
    [
        *[(215, 35, 40), (190, 20, 60), (230, 70, 130), (235, 120, 30), (140, 75, 40)],
        *[(30, 130, 70), (30, 60, 170), (110, 40, 150), (35, 35, 40)],
    ]
)
LINES = np.array([(255, 0, 0), (255, 255, 0), (0, 255, 0), (255, 0, 255), (255, 140, 0), (0, 0, 0)])
DIRT = np.array([(25, 25, 25), (70, 65, 60), (75, 55, 35), (120, 85, 45), (110, 45, 35)])

Covered = tuple[Rgb, Mask]


def cast(rgb: Rgb, lamp: Floats) -> Rgb:
    """Under a lamp of these red, green and blue shares."""
    return np.asarray(cv2.transform(rgb, np.diag(lamp)), np.uint8)


def random_lamp(random: Generator) -> Floats:
    warmth, tint = random.uniform(-0.35, 0.65), random.normal(0, 0.07)
    lamp = np.exp([0, tint - 0.55 * warmth, -warmth])
    return np.asarray(lamp / lamp.max() * random.uniform(0.7, 1.1))


def shade(rgb: Rgb, random: Generator) -> Rgb:
    """Darker away from some point, as through a camera's lens."""
    rows, columns = (np.linspace(0, 1, side) - random.random() for side in rgb.shape[:2])
    away = rows[:, None] ** 2 + columns**2
    return np.asarray(rgb * (1 - random.uniform(0.1, 0.45) * away / away.max())[..., None], "u1")


def fade(rgb: Rgb, share: float) -> Rgb:
    """With this share of every stain left."""
    return transmitted(share * optical_density(rgb))


def pen(rgb: Rgb, random: Generator, colour: Ints | None = None) -> Covered:
    """A felt pen's stroke or dot on the cover slip: out of focus, and the tissue shows through."""
    canvas = _canvas(rgb)
    width_px = log_uniform(random, 8, 80)
    length_px = random.uniform(60, 260) if random.random() < 0.8 else 1
    _stroke(canvas, _path(rgb, length_px, random.uniform(0, 0.15), random), width_px)
    cover = _reduced(canvas, log_uniform(random, 0.4, 4))
    streaks = np.exp(random.uniform(0, 0.25) * smooth_noise(cover.shape, 25, random))
    ink = _near(random.choice(PENS) if colour is None else colour, random)
    if random.random() < 0.25:  # As a viewer fills a region.
        return _painted(rgb, cover * random.uniform(0.25, 0.75), ink), cover > 0.4
    density = (cover * streaks * random.uniform(0.5, 1.2))[..., None] * -np.log(ink / 255)
    return np.asarray(rgb * np.exp(-density), np.uint8), cover > 0.4


def outline(rgb: Rgb, random: Generator, colour: Ints | None = None) -> Covered:
    """A viewer's annotations: ellipses, boxes, freehand lines, arrows and words."""
    canvas = _canvas(rgb)
    for _ in range(random.integers(1, 4)):
        width_px = log_uniform(random, 0.35, 3.5)
        thickness = round(width_px * FINE)
        start, end = (_point(canvas, random) for _ in range(2))
        match random.integers(5):
            case 0:
                axes = (
                    random.uniform(0.04, 0.45) * random.uniform(0.7, 1, 2) * len(canvas)
                ).round()
                cv2.ellipse(canvas, start, axes.astype(int).tolist(), 0, 0, 360, (255,), thickness)
            case 1:
                cv2.rectangle(canvas, start, end, (255,), thickness)
            case 2:
                cv2.arrowedLine(canvas, start, end, (255,), thickness, tipLength=0.15)
            case 3:
                word = "".join(random.choice(list("Tumorae 0123458"), 6))
                cv2.putText(
                    canvas, word, start, 0, random.uniform(0.5, 1.6), (255,), thickness // 2
                )
            case _:
                _stroke(canvas, _path(rgb, random.uniform(80, 400), 0.6, random), width_px)
    if colour is None:
        colour = random.choice(LINES) if random.random() < 0.6 else random.integers(256, size=3)
    return _painted(rgb, _reduced(canvas), _near(colour, random)), np.zeros(rgb.shape[:2], bool)


def dirt(rgb: Rgb, random: Generator) -> Covered:
    """Opaque grit, droplets and fibres, sharp or out of focus."""
    canvas = _canvas(rgb)
    for _ in range(round(log_uniform(random, 1, 14))):
        if random.random() < 0.2:
            fibre = _path(rgb, random.uniform(20, 150), 0.3, random)
            _stroke(canvas, fibre, random.uniform(1, 4))
            continue
        angles = np.sort(random.uniform(0, 2 * np.pi, random.integers(4, 14)))
        radii = FINE * log_uniform(random, 1.5, 12) * random.uniform(0.3, 1.2, len(angles))
        if random.random() < 0.2:
            angles, radii = np.linspace(0, 2 * np.pi, 16), np.full(16, radii.mean())
        corners = np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None]
        cv2.fillPoly(canvas, [(corners + _point(canvas, random)).astype(np.int32)], (255,))
    cover = _reduced(canvas, random.uniform(1, 4) if random.random() < 0.3 else 0)
    colour = _near(random.choice(DIRT), random)
    return _painted(rgb, cover * random.uniform(0.8, 1), colour), cover > 0.6


def furniture(rgb: Rgb, random: Generator) -> Covered:
    """A viewer's panel in a corner, with a scale bar or a small picture of the slide."""
    height, width = (round(side * random.uniform(0.08, 0.33)) for side in rgb.shape[:2])
    panel = np.full((height, width, 3), random.choice([255, 255, 235, 50]), np.uint8)
    if random.random() < 0.5:
        cv2.line(panel, (2, height - 3), (width - 3, height - 3), (0, 0, 0))
        cv2.putText(panel, "50 um", (2, height // 2), 0, 0.2, (0, 0, 0))
    else:
        tissue = smooth_noise((height, width), 7, random) > 0.3
        mottle = np.exp(0.3 * smooth_noise((height, width), 1.5, random))[tissue, None]
        panel[tissue] = 255 * (_near(random.choice(PENS), random) / 255) ** (0.45 * mottle)
        cv2.rectangle(panel, (0, 0), (width - 1, height - 1), random.choice(LINES).tolist())
    margin = random.integers(4)
    top, left = (
        random.choice([margin, side - own - margin])
        for side, own in zip(rgb.shape, (height, width), strict=False)
    )
    rgb, hidden = rgb.copy(), np.zeros(rgb.shape[:2], bool)
    rgb[top : top + height, left : left + width] = panel
    hidden[top : top + height, left : left + width] = True
    return rgb, hidden


def surround(rgb: Rgb, random: Generator) -> Covered:
    """The black beyond an eyepiece's field."""
    canvas = _canvas(rgb) + 255
    radius = round(len(canvas) * log_uniform(random, 0.55, 2))
    angle, off_centre = (
        random.uniform(0, 2 * np.pi),
        radius - len(canvas) * random.uniform(0.1, 0.55),
    )
    centre = len(canvas) / 2 + off_centre * np.array([np.cos(angle), np.sin(angle)])
    cv2.circle(canvas, centre.astype(int).tolist(), radius, (0,), cv2.FILLED)
    cover = _reduced(canvas, log_uniform(random, 0.4, 4))
    return _painted(rgb, cover, random.uniform(0, 25, 3)), cover > 0.6


def _canvas(rgb: Rgb) -> NDArray[np.uint8]:
    return np.zeros((FINE * rgb.shape[0], FINE * rgb.shape[1]), np.uint8)


def _reduced(canvas: NDArray[np.uint8], blur_px: float = 0) -> Floats:
    small = cv2.resize(canvas, None, fx=1 / FINE, fy=1 / FINE, interpolation=cv2.INTER_AREA)
    cover = small.astype(np.float32) / 255
    return np.asarray(cv2.GaussianBlur(cover, (0, 0), blur_px) if blur_px else cover)


def _point(canvas: NDArray[np.uint8], random: Generator) -> list[int]:
    return [int(random.integers(side)) for side in canvas.shape[::-1]]


def _path(rgb: Rgb, length_px: float, bend: float, random: Generator) -> Floats:
    headings = random.uniform(0, 2 * np.pi) + random.normal(0, bend, 12).cumsum()
    path = (np.column_stack([np.cos(headings), np.sin(headings)]) * length_px / 12).cumsum(axis=0)
    return np.asarray(path - path.mean(axis=0) + random.random(2) * rgb.shape[1::-1])


def _stroke(canvas: NDArray[np.uint8], path_px: Floats, width_px: float) -> None:
    cv2.polylines(
        canvas, [(FINE * path_px).astype(np.int32)], False, (255,), round(FINE * width_px)
    )


def _near(colour: Ints, random: Generator) -> Floats:
    return np.asarray((colour + random.normal(0, 10, 3)).clip(5, 255))


def _painted(rgb: Rgb, cover: Floats, colour: Floats) -> Rgb:
    return np.asarray(rgb + cover[..., None] * (colour.astype(np.float32) - rgb), np.uint8)
