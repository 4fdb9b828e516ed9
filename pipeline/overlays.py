"""What is laid over the tissue, as RGBA pictures that span the layout's extent."""

from typing import Literal

import cv2
import numpy as np
from PIL import ImageColor

from urolens.pipeline.arrays import Floats, Rgb, Rgba
from urolens.pipeline.fields import State
from urolens.pipeline.organs import Organ
from urolens.pipeline.review import Reviewed

Overlay = Literal["none", "classes", "cam", "uncertainty", "unassessed"]

OVERLAY_NAMES: dict[Overlay, str] = {
    "none": "Tissue only",
    "classes": "Patterns",
    "cam": "Heat map",
    "uncertainty": "Uncertainty",
    "unassessed": "Not assessed",
}
UNCERTAINTY_KEY = {
    State.UNCERTAIN: ("More than one pattern possible", "#009E73"),
    State.UNFAMILIAR: ("Unlike the training data", "#000000"),
    State.FAINT_STAIN: ("Faint stain", "#0072B2"),
    State.DIFFUSE_STAIN: ("Diffuse stain", "#CC79A7"),
}
UNASSESSED_KEY = {
    State.BLURRED: ("Out of focus", "#009E73"),
    State.UNREADABLE: ("Unreadable", "#000000"),
    State.PENDING: ("Not yet analysed", "#BBBBBB"),
}
LEFT_OUT_KEY = ("Left out by the clinician", "#666666")
HEAT_COLOURS: Rgb = np.ascontiguousarray(
    cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1],
    np.uint8,
)
"""(256, 3). Viridis reads without colour vision, and no stain is green or yellow."""


def draw_overlay(reviewed: Reviewed, overlay: Overlay, *, cam_class: str = "") -> Rgba:
    """One pixel a field, to be enlarged without smoothing; the heat map alone is finer."""
    layout = reviewed.fields.layout
    if overlay == "cam":
        return _stitch_cam(reviewed, reviewed.organ.classes.index(cam_class))
    colours = np.zeros((len(layout), 4), np.uint8)
    if overlay == "classes":
        for index, pattern in enumerate(reviewed.organ.patterns):
            colours[reviewed.labels == index] = _rgba(pattern.colour)
    elif overlay == "uncertainty":
        for state, (_, colour) in UNCERTAINTY_KEY.items():
            colours[reviewed.counted & (reviewed.states == state)] = _rgba(colour)
    elif overlay == "unassessed":
        for state, (_, colour) in UNASSESSED_KEY.items():
            colours[reviewed.states == state] = _rgba(colour)
        colours[reviewed.left_out] = _rgba(LEFT_OUT_KEY[1])
    return layout.paint(colours)


def legend(organ: Organ, overlay: Overlay, *, cam_class: str = "") -> list[tuple[str, str]]:
    """The names and colours that explain an overlay."""
    if overlay == "cam":
        name = organ.pattern(cam_class).name
        return [
            (f"{name}: {strength} evidence", "#{:02X}{:02X}{:02X}".format(*HEAT_COLOURS[level]))
            for strength, level in (("some", 128), ("strongest", 255))
        ]
    return {
        "none": [],
        "classes": [(pattern.name, pattern.colour) for pattern in organ.patterns],
        "uncertainty": [
            entry
            for state, entry in UNCERTAINTY_KEY.items()
            if organ.stain == "IHC" or state not in (State.FAINT_STAIN, State.DIFFUSE_STAIN)
        ],
        "unassessed": [*UNASSESSED_KEY.values(), LEFT_OUT_KEY],
    }[overlay]


def colour_cams(cams: Floats, class_index: int) -> Rgba:
    """Colour one class of (..., classes, h, w); what speaks against the class stays clear.

    All classes share one scale, so a class with little evidence looks faint, not hot.
    """
    sample = cams.reshape(-1, *cams.shape[-3:])
    sample = sample[:: 1 + len(sample) // 2000].astype(np.float32)
    hottest = max(float(np.percentile(sample.max(axis=1), 99)), 1e-6)
    heat = np.clip(cams[..., class_index, :, :].astype(np.float32) / hottest, 0, 1)
    alpha = np.minimum(2 * np.arange(256), 255)
    palette = np.column_stack([HEAT_COLOURS, alpha]).astype(np.uint8)
    return np.asarray(palette[(heat * 255).astype(np.uint8)], np.uint8)


def blend(rgb: Rgb, overlay: Rgba, opacity: float) -> Rgb:
    """Lay an overlay of the same size on the tissue."""
    alpha = overlay[..., 3].astype(np.float32) * np.float32(opacity / 255)
    colours = np.ascontiguousarray(overlay[..., :3])
    return np.asarray(cv2.blendLinear(colours, rgb, alpha, 1 - alpha), np.uint8)


def _stitch_cam(reviewed: Reviewed, class_index: int) -> Rgba:
    tiles = colour_cams(reviewed.fields.readings.cams, class_index)
    tiles[~reviewed.counted] = 0
    return reviewed.fields.layout.stitch(tiles)


def _rgba(colour: str) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), 255)
