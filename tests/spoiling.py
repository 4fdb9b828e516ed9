"""Spoil an image as pens, lamps, eyepieces and screens do. Those that cover it also say where."""

import cv2
import numpy as np

PENS = {
    "red": (215, 35, 45),
    "blue": (35, 70, 190),
    "green": (30, 140, 85),
    "black": (45, 45, 50),
    "purple": (125, 45, 160),
    "orange": (245, 130, 30),
    "brown": (130, 80, 45),
    "cyan": (40, 170, 205),
    "pink": (240, 90, 170),
}
LAMPS = {
    "warm": (0.95, 0.75, 0.6),
    "slightly warm": (1, 0.93, 0.8),
    "cool": (0.72, 0.86, 1),
    "green": (0.8, 0.97, 0.78),
    "dim": (0.62, 0.62, 0.62),
}
LINES = {
    "yellow": (255, 255, 0),
    "green": (0, 255, 0),
    "cyan": (0, 255, 255),
    "red": (255, 0, 0),
    "blue": (0, 0, 255),
    "azure": (60, 130, 255),
    "violet": (128, 0, 210),
    "black": (0, 0, 0),
}


def _as_rgb(values):
    return values.round().clip(0, 255).astype(np.uint8)


def with_pen(rgb, colour, *, strength=1.0, width=0.25, path=None, seed=0):
    """A mottled, translucent stroke. `width` and `path` are shares of the image."""
    random = np.random.default_rng(seed)
    size = np.array(rgb.shape[1::-1])
    if path is None:
        path = np.column_stack([(-0.2, 0.5, 1.2), random.uniform(0.35, 0.65, 3)])
    stroke = np.zeros(rgb.shape[:2], np.uint8)
    points = (np.array(path) * size).astype(np.int32)
    cv2.polylines(stroke, [points], False, 255, round(width * size.min()))
    mottle = cv2.resize(random.normal(1, 0.07, (60, 60)), size, interpolation=cv2.INTER_CUBIC)
    amount = strength * mottle * cv2.GaussianBlur(stroke, (0, 0), 1.5) / 255
    return _as_rgb(rgb * (np.array(colour) / 255) ** amount[..., None]), stroke > 0


def _radii(rgb):
    rows, columns = np.indices(rgb.shape[:2])
    return np.hypot(rows - len(rgb) / 2, columns - rgb.shape[1] / 2)


def in_light(rgb, lamp=(1, 1, 1), *, fall_off=0.0):
    """`fall_off` is the share of the light that the corners lose."""
    radii = _radii(rgb)
    return _as_rgb(rgb * np.array(lamp) * (1 - fall_off * (radii / radii.max()) ** 2)[..., None])


def through_eyepiece(rgb, *, diameter=0.95, dark=10):
    """`diameter` is a share of the shorter side."""
    depth = diameter * min(rgb.shape[:2]) / 2 - _radii(rgb)
    lit = np.clip(depth / 6 + 0.5, 0, 1)[..., None]
    noise = np.random.default_rng(0).normal(dark, 2, rgb.shape)
    return _as_rgb(rgb * lit + noise * (1 - lit)), depth < 0


def with_outline(rgb, colour, *, width_px=2):
    line = np.zeros(rgb.shape[:2], np.uint8)
    size = np.array(rgb.shape[1::-1])
    cv2.ellipse(line, (size / 2, size * (0.75, 0.6), 20), 255, width_px, cv2.LINE_AA)
    opacity = line[..., None] / 255
    return _as_rgb(rgb * (1 - opacity) + opacity * colour), line > 127


def in_window(rgb, *, theme=236):
    """With a toolbar, a side panel, a scale bar's box and an overview, as in a viewer."""
    shot, covered = rgb.copy(), np.zeros(rgb.shape[:2], bool)
    height, width = covered.shape
    bar, inset = np.s_[height - 34 : height - 8, 60:140], np.s_[34:74, width - 80 : width - 8]
    for box, level in (np.s_[:24], theme), (np.s_[:, :44], theme), (bar, 255), (inset, 255):
        shot[box], covered[box] = level, True
    ink = (255 - theme,) * 3
    cv2.putText(shot, "File  Edit  View", (6, 16), cv2.FONT_HERSHEY_PLAIN, 0.9, ink)
    cv2.putText(shot, "50 um", (70, height - 21), cv2.FONT_HERSHEY_PLAIN, 0.8, (0, 0, 0))
    cv2.line(shot, (68, height - 15), (132, height - 15), (0, 0, 0), 2)
    cv2.ellipse(shot, ((width - 44, 54), (50, 18), 10), (200, 110, 170), -1)
    return shot, covered
