"""Regions drawn in QuPath, read from GeoJSON and turned into masks.

Nothing here depends on an outline being valid: it may cross itself or be left open.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.labels import pattern_named, squeezed
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit

EXCLUDING_CLASSES = ("ignore", "exclude", "excluded")
SUBPIXEL_BITS = 4
MAX_COORDINATE_PX = 10**7


@dataclass(frozen=True)
class Region:
    """One polygon in level-0 pixels."""

    rings: list[Floats]
    """The outline and then its holes, each (n, 2) x and y."""
    name: str
    """Its class, or failing that its name."""

    @property
    def excludes(self) -> bool:
        return squeezed(self.name) in EXCLUDING_CLASSES

    @property
    def area_px(self) -> float:
        return float(cv2.contourArea(self.rings[0].astype(np.float32)))

    def pattern(self, classes: Sequence[str]) -> str | None:
        """A bare number is taken as a count of the regions, and names no pattern."""
        return None if self.name.isdigit() else pattern_named(self.name, classes)


def read_regions(content: bytes) -> list[Region]:
    """The polygons of a feature collection, a list of features, one feature or one geometry."""
    check_limit(len(content), MAX_TABLE_BYTES, "bytes in a file of regions")
    try:
        document = json.loads(content)
    except json.JSONDecodeError as error:
        raise UnreadableError(
            f"The regions are not valid GeoJSON: line {error.lineno}, column {error.colno}."
        ) from error
    except (UnicodeDecodeError, RecursionError) as error:
        raise UnreadableError("The regions are not valid GeoJSON.") from error
    features = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(features, list):
        raise UnreadableError("The regions are not GeoJSON: there is no list of features.")
    drawn: list[Region] = []
    detected: list[Region] = []
    for number, feature in enumerate(features, start=1):
        try:
            properties = feature.get("properties") or {}
            kind = properties.get("objectType") or properties.get("object_type")
            (detected if kind in ("cell", "detection", "tile") else drawn).extend(
                Region([_ring(points) for points in rings], _name(properties))
                for rings in _polygons(feature.get("geometry", feature))
                if rings and rings[0]
            )
        except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
            raise UnreadableError(
                f"Region {number} is not a GeoJSON feature with x and y in pixels."
            ) from error
    if not (drawn or detected):
        raise UnreadableError("The GeoJSON holds no outlined area. Points and lines do not count.")
    return drawn or detected


def rasterise(regions: Sequence[Region], shape: tuple[int, int], downsample: float) -> Ints:
    """(height, width): the index of each pixel's region, or -1.

    Where regions overlap the smaller one wins, as when a focus is drawn inside a tumour, and an
    excluding region wins over all.
    """
    indices = np.full(shape, -1, np.int32)
    order = sorted(range(len(regions)), key=lambda i: (regions[i].excludes, -regions[i].area_px))
    for index in order:
        rings = [ring / downsample - 0.5 for ring in regions[index].rings]
        left, top = np.maximum(np.floor(rings[0].min(axis=0)), 0).astype(int)
        right, bottom = np.maximum(np.ceil(rings[0].max(axis=0)) + 1, 0).astype(int)
        window = indices[top:bottom, left:right]
        if window.size:
            inside = np.zeros(window.shape, np.uint8)
            for number, ring in enumerate(rings):
                points = ((ring - (left, top)) * 2**SUBPIXEL_BITS).round().astype(np.int32)
                cv2.fillPoly(inside, [points], 0 if number else 1, shift=SUBPIXEL_BITS)
            window[inside > 0] = -1 if regions[index].excludes else index
    return indices


def _polygons(geometry: dict[str, Any] | None) -> Iterator[list[Any]]:
    if geometry is None:
        return
    match geometry["type"]:
        case "Polygon":
            yield geometry["coordinates"]
        case "MultiPolygon":
            yield from geometry["coordinates"]
        case "GeometryCollection":
            for part in geometry["geometries"]:
                yield from _polygons(part)
        case "Point" | "MultiPoint" | "LineString" | "MultiLineString":
            return
        case other:
            raise ValueError(f"Unknown geometry {other}.")


def _ring(points: list[Any]) -> Floats:
    ring = np.array([point[:2] for point in points], float)
    if ring.shape[1:] != (2,) or not (np.abs(ring) < MAX_COORDINATE_PX).all():
        raise ValueError("Not a list of pixel positions.")
    return ring


def _name(properties: dict[str, Any]) -> str:
    classification = properties.get("classification")
    if isinstance(classification, dict):
        classification = classification.get("name") or ": ".join(classification.get("names", []))
    # QuPath writes a derived class as "Tumor: G4".
    return str(classification or properties.get("name") or "").rpartition(":")[2].strip()
