"""Regions drawn in QuPath, read from GeoJSON and turned into masks.

Nothing here depends on an outline being valid: it may cross itself or be left open.
"""

import gzip
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from urolens.pipeline.arrays import Floats, Ints
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.inputs.formats import decoding
from urolens.pipeline.inputs.labels import CARCINOMA, NO_TUMOUR, SPELLINGS, pattern_named, squeezed
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit

REGION_SUFFIXES = (".geojson", ".geojson.gz", ".json", ".json.gz")
GZIP_SIGNATURE = b"\x1f\x8b"
EXCLUDING_CLASSES = ("ignore", "exclude", "excluded")
INTENSITY_CLASSES = ("negative", "positive", "1+", "2+", "3+")
"""QuPath derives these from a class to say how strongly it stains."""
ANY_TUMOUR = re.compile(rf"({SPELLINGS[CARCINOMA]})\d*")
MERE_NAME = re.compile(r"(annotation|region|roi|area|focus|core)?\d*")
WHICH_SCENE = (
    "The file holds several scenes, and its GeoJSON does not say on which it was drawn. Name it "
    "after the scene, like “slide.scene-2.geojson”."
)
SUBPIXEL_BITS = 4
MAX_COORDINATE_PX = 10**7


@dataclass(frozen=True)
class Region:
    """One polygon in level-0 pixels."""

    rings: list[Floats]
    """The outline and then its holes, each (n, 2) x and y."""
    classes: tuple[str, ...] = ()
    """The parts of its class: "Tumor: G4" has two."""
    name: str = ""
    is_drawn: bool = True
    """An annotation, as opposed to a tile, a cell or another detection."""
    is_points: bool = False
    """Its one ring is a set of points, and no outline."""
    measurements: dict[str, float] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return ": ".join(self.classes) or self.name

    @property
    def excludes(self) -> bool:
        """Whether all that lies in it is left out, even other regions."""
        return any(squeezed(word) in EXCLUDING_CLASSES for word in (*self.classes, self.name))

    @property
    def is_left_out(self) -> bool:
        """QuPath stars the classes that it leaves out of its own measurements."""
        return self.excludes or any(part.endswith("*") for part in self.classes)

    @property
    def area_px(self) -> float:
        return float(cv2.contourArea(self.rings[0].astype(np.float32)))

    @property
    def is_tumour(self) -> bool:
        return any(ANY_TUMOUR.fullmatch(squeezed(word)) for word in self._words)

    @property
    def is_unclassified(self) -> bool:
        return not self.classes and bool(MERE_NAME.fullmatch(squeezed(self.name)))

    def pattern(self, classes: Sequence[str]) -> str | None:
        """The one that its name or any part of its class spells. A bare number is only a count."""
        named = {
            key: word
            for word in self._words
            if not word.isdigit() and (key := pattern_named(word, classes)) and key != CARCINOMA
        }
        if len(named) > 1:
            both = "” and “".join(named.values())
            raise UnreadableError(f"A region is both “{both}”. Give it one pattern.")
        return next(iter(named), None)

    def label(self, classes: Sequence[str], slide_label: str | None) -> str | None:
        """Its pattern. Only a region of no class, or tumour on a tumour's slide, inherits one."""
        if pattern := self.pattern(classes):
            return pattern
        if self.is_tumour:
            has_tumour = slide_label and not re.fullmatch(NO_TUMOUR, squeezed(slide_label))
            return slide_label if has_tumour else pattern_named(CARCINOMA, classes)
        return slide_label if self.is_unclassified else None

    @property
    def _words(self) -> list[str]:
        first, *others = [word for word in (*self.classes, self.name) if word] or [""]
        return [first, *(word for word in others if squeezed(word) not in INTENSITY_CLASSES)]


def is_geojson(path: Path) -> bool:
    return path.name.lower().endswith((".geojson", ".geojson.gz")) and path.is_file()


def regions_beside(image: Path, scene: int | None = None) -> Path | None:
    """The file of regions that is named after an image. Other JSON of that name is passed over.

    That of one scene among several is named like `slide.scene-2.geojson`.
    """
    stems = [image.stem, image.name, image.stem.removesuffix(".ome")]
    if scene:
        stems = [f"{stem}.scene-{scene}" for stem in stems]
    for suffix in REGION_SUFFIXES:
        spellings = suffix, suffix.upper(), suffix.replace("geojson", "GeoJSON")
        for path in (image.parent / (stem + one) for stem in stems for one in spellings):
            if path.is_file() and (suffix != ".json" or _mentions_coordinates(path)):
                return path
    return None


def _mentions_coordinates(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"coordinates"' in file.read(2**20)


def read_regions(content: bytes) -> list[Region]:
    """The outlines that were drawn or, where there are none, those that were detected."""
    areas = [one for one in read_objects(content) if not one.is_points]
    if not areas:
        raise UnreadableError("The GeoJSON holds no outlined area. Points and lines do not count.")
    return [one for one in areas if one.is_drawn] or areas


def read_objects(content: bytes) -> list[Region]:
    """All in a feature collection, a list of features, one feature or one geometry, but lines.

    It may be gzipped, and its objects may hold others.
    """
    if content.startswith(GZIP_SIGNATURE):
        with decoding("file of regions"), gzip.open(io.BytesIO(content)) as file:
            content = file.read(MAX_TABLE_BYTES + 1)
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
    objects: list[Region] = []
    for number, feature in enumerate(features, start=1):
        try:
            properties = feature.get("properties") or {}
            # Children join the end of the list, so any depth is reached.
            features.extend(properties.get("childObjects") or ())
            name = str(properties.get("name") or "").strip()
            kind = properties.get("objectType") or properties.get("object_type")
            is_drawn = kind not in ("cell", "detection", "tile")
            classes, measurements = _classes(properties), _measurements(properties)
            objects.extend(
                Region(list(map(_ring, rings)), classes, name, is_drawn, is_points, measurements)
                for rings, is_points in _shapes(feature.get("geometry", feature))
                if rings and rings[0]
            )
        except (AttributeError, KeyError, TypeError, ValueError, IndexError) as error:
            raise UnreadableError(
                f"Region {number} is not a GeoJSON feature with x and y in pixels."
            ) from error
    return objects


def rasterise(regions: Sequence[Region], shape: tuple[int, int], downsample: float) -> Ints:
    """(height, width): the index of each pixel's region, or -1 outside them and where left out.

    Where regions overlap the smaller one wins, as when a focus is drawn inside a tumour, and an
    excluding region wins over all.
    """
    indices = np.full(shape, -1, np.int32)
    ranks = [(one.excludes, -one.area_px, not one.is_left_out) for one in regions]
    for index in sorted(range(len(regions)), key=ranks.__getitem__):
        rings = [ring / downsample - 0.5 for ring in regions[index].rings]
        left, top = np.maximum(np.floor(rings[0].min(axis=0)), 0).astype(int)
        right, bottom = np.maximum(np.ceil(rings[0].max(axis=0)) + 1, 0).astype(int)
        window = indices[top:bottom, left:right]
        if window.size:
            inside = np.zeros(window.shape, np.uint8)
            for number, ring in enumerate(rings):
                points = ((ring - (left, top)) * 2**SUBPIXEL_BITS).round().astype(np.int32)
                cv2.fillPoly(inside, [points], 0 if number else 1, shift=SUBPIXEL_BITS)
            window[inside > 0] = -1 if regions[index].is_left_out else index
    return indices


def _shapes(geometry: dict[str, Any] | None) -> Iterator[tuple[list[Any], bool]]:
    """The rings of each, and whether they are points."""
    if geometry is None:
        return
    match geometry["type"]:
        case "Polygon":
            yield geometry["coordinates"], False
        case "MultiPolygon":
            yield from ((rings, False) for rings in geometry["coordinates"])
        case "GeometryCollection":
            for part in geometry["geometries"]:
                yield from _shapes(part)
        case "Point":
            yield [[geometry["coordinates"]]], True
        case "MultiPoint":
            yield [geometry["coordinates"]], True
        case "LineString" | "MultiLineString":
            return
        case other:
            raise ValueError(f"Unknown geometry {other}.")


def _ring(points: list[Any]) -> Floats:
    ring = np.array([point[:2] for point in points], float)
    if ring.shape[1:] != (2,) or not (np.abs(ring) < MAX_COORDINATE_PX).all():
        raise ValueError("Not a list of pixel positions.")
    return ring


def _classes(properties: dict[str, Any]) -> tuple[str, ...]:
    classification = properties.get("classification") or ""
    if isinstance(classification, dict):
        classification = classification.get("name") or ":".join(classification.get("names", []))
    return tuple(filter(None, map(str.strip, str(classification).split(":"))))


def _measurements(properties: dict[str, Any]) -> dict[str, float]:
    """Before QuPath 0.4 they were a list of names and values."""
    found = properties.get("measurements") or {}
    pairs = found.items() if isinstance(found, dict) else ((m["name"], m["value"]) for m in found)
    return {name: value for name, value in pairs if isinstance(value, int | float)}
