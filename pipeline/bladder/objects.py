"""The objects of a tumour map, found and measured: nests, strands and candidate buds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray
from scipy.ndimage import find_objects

from urolens.pipeline.arrays import Floats, Ints, Mask
from urolens.pipeline.fields import State

TumourMap: TypeAlias = NDArray[np.uint8]
"""(height, width) or a stack of them, at `UM_PER_PX`: `TUMOUR` and above is tumour."""
Kind: TypeAlias = Literal["nest", "strand", "bud", "fragment"]
"""A fragment is cut by the field's edge, and too little of it shows to tell what it belongs to."""

UM_PER_PX = 2.0
PIXEL_UM2 = UM_PER_PX**2
TUMOUR = 128

SMALLEST_BUD_UM2, LARGEST_BUD_UM2 = 60.0, 700.0
"""From one small cell to about four of 15 µm. Anything less is debris."""
MAX_BUD_LENGTH_UM = 60.0
MIN_NEST_WIDTH_UM = 42.0
"""About three cells abreast."""
MAX_HOLE_UM2 = 1200.0
"""Nuclei, the insides of cells with a stained membrane and small lumina belong to their object."""
RIM_UM2, RIM_DEPTH = (300.0, 2000.0), 0.8
"""A cut object is a rim under the first area, and under the second if it is shallow: if its area is
less than this share of the square of its cut. Half a disc gives 0.4, and a strand more than 1."""
SURROUNDINGS = np.ones((17, 17), np.uint8)
WIDTH_STEPS_PX = (3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 25, 29, 35, 41)
GAP_CLOSER = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (3, 3))


@dataclass(frozen=True)
class Objects:
    """The connected parts of a mask. Each table has a row a part; row 0 is the background."""

    of_pixel: Ints
    areas_um2: Floats
    """0 for the background, and for a part that has been left out."""
    is_cut: Mask
    """Whether a part touches the field's edge."""

    @classmethod
    def of(cls, mask: Mask, *, connectivity: int = 8) -> "Objects":
        # OpenCV's own statistics take several times as long as the labelling.
        count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)
        of_pixel = labels.astype(np.intp)
        areas_um2 = np.bincount(of_pixel[mask], minlength=count) * PIXEL_UM2
        is_cut = np.zeros(count, bool)
        for edge in (of_pixel[0], of_pixel[-1], of_pixel[:, 0], of_pixel[:, -1]):
            is_cut[edge] = True
        return cls(of_pixel, areas_um2, is_cut)

    @cached_property
    def mask(self) -> Mask:
        return np.asarray((self.areas_um2 > 0).take(self.of_pixel))

    def reach(self, pixels: Mask) -> Mask:
        """For each part, whether it holds any of these pixels."""
        return np.bincount(self.of_pixel[pixels], minlength=len(self.areas_um2)) > 0

    def only(self, is_kept: Mask) -> "Objects":
        return Objects(self.of_pixel, self.areas_um2 * is_kept, self.is_cut)

    @property
    def cuts_um(self) -> Floats:
        """For each part, how much of the field's edge it lies on."""
        edges = np.concatenate([self.of_pixel[[0, -1]], self.of_pixel[:, [0, -1]]], axis=None)
        return np.bincount(edges, minlength=len(self.areas_um2)) * UM_PER_PX

    def without_rims(self) -> "Objects":
        """Too little of a rim shows to tell a nest from a bud."""
        least_um2 = (RIM_DEPTH * self.cuts_um**2).clip(*RIM_UM2)
        return self.only(~self.is_cut | (self.areas_um2 >= least_um2))


@dataclass(frozen=True)
class Mapped:
    """One field's tumour, and what speaks against trusting it."""

    levels: TumourMap
    tumour: Objects
    doubt: State | None = None
    halves: Mask | None = None
    """What the edge cuts and is not surely cells. It counts if it goes on in the next field."""

    @property
    def network_input(self) -> NDArray[np.uint8]:
        """What DCEAC reads, (height, width, 2): the map about the objects, and the objects.

        There the map tells whether they are parts of one nest.
        """
        if not self.tumour.areas_um2.any():
            return np.zeros((*self.levels.shape, 2), np.uint8)
        shown = self.tumour.without_rims().mask.view(np.uint8)
        return np.asarray(cv2.merge([self.levels * cv2.dilate(shown, SURROUNDINGS), 255 * shown]))


@dataclass(frozen=True)
class Island:
    """One connected stained object."""

    kind: Kind
    outline_um: Floats
    """(vertices, 2), x and y."""
    area_um2: float
    width_um: float
    """The diameter of the largest circle that fits inside."""


def find_tumour(levels: TumourMap, sure_level: int) -> Objects:
    """The objects that somewhere reach `sure_level`, with their holes filled."""
    is_sure = levels >= sure_level
    if not is_sure.any():
        return Objects(np.zeros(levels.shape, np.intp), np.zeros(1), np.ones(1, bool))
    mask = cv2.morphologyEx((levels >= TUMOUR).view(np.uint8), cv2.MORPH_CLOSE, GAP_CLOSER) > 0
    gaps = Objects.of(~mask, connectivity=4)
    is_hole = (gaps.areas_um2 <= MAX_HOLE_UM2) & ~gaps.is_cut
    objects = Objects.of(mask | is_hole.take(gaps.of_pixel))
    # A sliver at the edge may be the lesser part of a bud.
    is_large_enough = (objects.areas_um2 >= SMALLEST_BUD_UM2) | objects.is_cut
    return objects.only(objects.reach(is_sure) & is_large_enough)


def find_islands(tumour: Objects) -> list[Island]:
    """Outline, measure and name each object."""
    widths_um = _inscribed_px(tumour.mask) * UM_PER_PX
    islands = []
    for index, box in enumerate(find_objects(tumour.of_pixel), 1):
        if not (area_um2 := float(tumour.areas_um2[index])):
            continue
        inside = tumour.of_pixel[box] == index
        corner = (box[1].start, box[0].start)
        (outline,), _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=corner
        )
        width_um = float(widths_um[box][inside].max())
        kind: Kind = "nest" if width_um >= MIN_NEST_WIDTH_UM else "strand"
        if _bud_centre_um(outline, tumour.mask.shape) is not None:
            kind = "bud"
        elif tumour.is_cut[index] and area_um2 <= LARGEST_BUD_UM2:
            kind = "fragment"
        islands.append(Island(kind, (outline[:, 0] + 0.5) * UM_PER_PX, area_um2, width_um))
    return islands


def bud_centres_um(mask: Mask) -> Floats:
    """(n, 2) x and y of the candidate buds in a mask of tumour."""
    # Outlines are traced several times as fast as objects are labelled.
    outlines, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    outer = (outline for index, outline in enumerate(outlines) if tree[0, index, 3] < 0)
    centres_um = (_bud_centre_um(outline, mask.shape) for outline in outer)
    return np.reshape([centre for centre in centres_um if centre is not None], (-1, 2))


def local_width_um(mask: Mask) -> Floats:
    """At each pixel of a mask, the diameter of the largest circle that fits and covers it."""
    inscribed_px = _inscribed_px(mask)
    width_px = mask.astype(np.float32)
    for step_px in WIDTH_STEPS_PX:
        centres = inscribed_px >= step_px
        if not centres.any():
            break
        to_centre_px = cv2.distanceTransform((~centres).view(np.uint8), cv2.DIST_L2, 5)
        width_px[mask & (to_centre_px <= step_px / 2 + 1)] = step_px
    return width_px * UM_PER_PX


def _bud_centre_um(outline: MatLike, field_shape: tuple[int, ...]) -> Floats | None:
    """The centre of an outlined object, if it is small, whole and compact."""
    left, top, width, height = cv2.boundingRect(outline)
    is_cut = min(left, top, field_shape[1] - left - width, field_shape[0] - top - height) == 0
    if is_cut or (2 * cv2.minEnclosingCircle(outline)[1] + 1) * UM_PER_PX > MAX_BUD_LENGTH_UM:
        return None
    inside = np.zeros((height, width), np.uint8)
    cv2.drawContours(inside, [outline], 0, (1,), cv2.FILLED, offset=(-left, -top))
    moments = cv2.moments(inside)
    if not SMALLEST_BUD_UM2 <= moments["m00"] * PIXEL_UM2 <= LARGEST_BUD_UM2:
        return None
    centre_px = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (left, top)
    return np.asarray((centre_px + 0.5) * UM_PER_PX)


def _inscribed_px(mask: Mask) -> Floats:
    """The diameter of the largest circle around each pixel. Objects go on past the field's edge."""
    to_stroma_px = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5)
    return np.asarray(2 * to_stroma_px.clip(max=max(mask.shape) / 2) - 1)
