"""What is laid over the tissue, as RGBA pictures that span the layout's extent."""

from typing import Literal

import cv2
import numpy as np
from PIL import ImageColor

from urolens.pipeline.arrays import Floats, Mask, Rgb, Rgba
from urolens.pipeline.fields import CAM_PX, MAP_PX, Layout, State
from urolens.pipeline.masked import MASKED_KEY, draw_masked
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.prostate.maps import map_fragments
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
    State.INK: ("Ink or dirt", "#D55E00"),
}
UNASSESSED_KEY = {
    State.BLURRED: ("Out of focus", "#009E73"),
    State.UNREADABLE: ("Unreadable", "#000000"),
    State.PENDING: ("Not yet analysed", "#BBBBBB"),
}
LEFT_OUT_KEY = ("Left out by the clinician", "#666666")
STROMA_TINTS = np.array([30, 100, 130, 130])
"""Of 255, in benign tissue and in each pattern."""
GLAND_GAINS = np.array([1, 1, 2.5, 2.5])
"""The anatomy network gives poorly formed glands under half of what it gives the others."""
GREYING = 1.5
EDGE_PX = 16
"""A field's side, where a map of fields is cut at the tissue's edge."""
LONGEST_MAP_PX = 4096
HEAT_COLOURS: Rgb = np.ascontiguousarray(
    cv2.applyColorMap(np.arange(256, dtype=np.uint8)[:, None], cv2.COLORMAP_VIRIDIS)[:, 0, ::-1],
    np.uint8,
)
"""(256, 3). Viridis reads without colour vision, and no stain is green or yellow."""


def draw_overlay(reviewed: Reviewed, overlay: Overlay, *, cam_class: str = "") -> Rgba:
    layout = reviewed.fields.layout
    if overlay == "cam":
        return _stitch_cam(reviewed, reviewed.organ.classes.index(cam_class))
    if is_smooth(reviewed.organ, overlay):
        return _paint_glands(reviewed)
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
        if (masked := draw_masked(layout)) is not None:
            side_px = len(masked) // layout.grid[1]
            fields = layout.paint(colours).repeat(side_px, axis=0).repeat(side_px, axis=1)
            return np.where(masked[..., 3:] > 0, masked, fields)
        return layout.paint(colours)
    side_px = EDGE_PX if max(layout.grid) * EDGE_PX <= LONGEST_MAP_PX else EDGE_PX // 4
    return layout.stitch(layout.tissue_tiles(side_px)[..., None] * colours[:, None, None])


def is_smooth(organ: Organ, overlay: Overlay) -> bool:
    """Whether an overlay is finer than the fields, and so is enlarged with smoothing."""
    return overlay == "cam" or (overlay == "classes" and organ is PROSTATE)


def greying(organ: Organ, overlay: Overlay) -> float:
    """The share of its colour that the tissue loses, for each unit of the overlay's opacity.

    On eosin the orange of pattern 4 would pass for the stain itself.
    """
    return GREYING if overlay == "classes" and organ is PROSTATE else 0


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
            if organ.stain == "IHC"
            or state not in (State.FAINT_STAIN, State.DIFFUSE_STAIN, State.INK)
        ],
        "unassessed": [*UNASSESSED_KEY.values(), MASKED_KEY, LEFT_OUT_KEY],
    }[overlay]


def colour_cams(cams: Floats, class_index: int) -> Rgba:
    """Colour one class of (..., classes, h, w); what speaks against the class stays clear.

    All classes share one scale, so a class with little evidence looks faint, not hot.
    """
    return _colour_heat(_heat(cams, class_index))


def close_up_cams(organ: Organ, layout: Layout, cams: Floats, field: int | None) -> Floats:
    """The (classes, h, w) maps of a patch, or of one field, blended and cut as a slide's are."""
    if organ is not PROSTATE:
        return cams
    side_px = CAM_PX["patch"]
    tiles = layout.tissue_tiles(side_px, np.s_[:] if field is None else np.s_[field : field + 1])
    tissue = layout.stitch(tiles) if field is None else tiles[0]
    maps = [cv2.resize(cam.astype(np.float32), tissue.shape[::-1]) for cam in cams]
    if len(tiles) > 1:
        maps = [_across_fields(cam, tissue, side_px) for cam in maps]
    return np.asarray(np.stack(maps) * tissue)


def _heat(cams: Floats, class_index: int) -> Floats:
    sample = cams.reshape(-1, *cams.shape[-3:])
    sample = sample[:: 1 + len(sample) // 2000].astype(np.float32)
    hottest = max(float(np.percentile(sample.max(axis=1), 99)), 1e-6)
    return np.asarray(cams[..., class_index, :, :] / np.float32(hottest)).clip(0, 1)


def _colour_heat(heat: Floats) -> Rgba:
    alpha = np.minimum(2 * np.arange(256), 255)
    palette = np.column_stack([HEAT_COLOURS, alpha]).astype(np.uint8)
    return np.asarray(palette[(heat * 255).astype(np.uint8)], np.uint8)


def blend(rgb: Rgb, overlay: Rgba, opacity: float) -> Rgb:
    """Lay an overlay of the same size on the tissue."""
    alpha = overlay[..., 3].astype(np.float32) * np.float32(opacity / 255)
    colours = np.ascontiguousarray(overlay[..., :3])
    return np.asarray(cv2.blendLinear(colours, rgb, alpha, 1 - alpha), np.uint8)


def _stitch_cam(reviewed: Reviewed, class_index: int) -> Rgba:
    layout, cams = reviewed.fields.layout, reviewed.fields.readings.cams
    side_px = cams.shape[-1]
    shown = layout.stitch(layout.tissue_tiles(side_px) & reviewed.counted[:, None, None])
    heat = layout.stitch(_heat(cams, class_index))
    if reviewed.organ is PROSTATE and len(layout) > 1:  # A bud's heat must stay on the bud.
        heat = _across_fields(heat, shown, side_px).clip(0, 1)
    return _colour_heat(heat * shown)


def _across_fields(values: Floats, shown: Mask, field_px: int) -> Floats:
    """Smoothed enough to hide the seams between fields, and over what is shown alone."""
    weights = shown.astype(np.float32)
    sums, total = (cv2.GaussianBlur(a, (0, 0), field_px / 14) for a in (values * weights, weights))
    return np.asarray(sums / (total + 1e-6))


def _paint_glands(reviewed: Reviewed) -> Rgba:
    """Epithelium in full colour. The rest of a focus is tinted, as single cells form no gland."""
    layout = reviewed.fields.layout
    side_px = MAP_PX[layout.kind]
    stride = 1
    while max(layout.grid) * side_px > stride * LONGEST_MAP_PX and stride < side_px:
        stride *= 2
    columns, rows = np.multiply(layout.grid, side_px // stride)
    picture = np.zeros((rows, columns, 4), np.uint8)
    colours = np.array([_rgba(pattern.colour) for pattern in reviewed.organ.patterns], np.uint8)
    picture[:] = colours[0] * [1, 1, 1, 0]  # Smoothing would rim the map with black.
    has_glands = reviewed.fields.readings.epithelium.any()
    for found in map_fragments(reviewed):
        labels, epithelium = found.labels[::stride, ::stride], found.epithelium[::stride, ::stride]
        mapped = labels >= 0
        painted = colours[labels[mapped]]
        if has_glands:
            of_pixels = labels[mapped]
            strength = epithelium[mapped] * GLAND_GAINS[of_pixels]
            painted[:, 3] = strength.clip(STROMA_TINTS[of_pixels], 255)
        left, top = (found.corner_um / found.um_per_px / stride).round().astype(int)
        picture[top:, left:][: len(labels), : labels.shape[1]][mapped] = painted
    return picture


def _rgba(colour: str) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), 255)
