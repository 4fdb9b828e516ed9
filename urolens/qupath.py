"""A slide's map and corrections as GeoJSON for QuPath, and QuPath's objects as corrections.

Coordinates are full-resolution pixels from the corner of the scanned area. That is QuPath's origin,
since it crops a slide to its bounds. Whatever must come back is in an object's class or its
measurements, which QuPath keeps when it saves the file again.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ImageColor

from urolens.pipeline.arrays import Floats
from urolens.pipeline.errors import UnreadableError
from urolens.pipeline.fields import UNASSESSED, Layout, State
from urolens.pipeline.inputs import regions as drawn
from urolens.pipeline.inputs.labels import squeezed
from urolens.pipeline.inputs.limits import MAX_TABLE_BYTES, check_limit
from urolens.pipeline.organs import Organ
from urolens.pipeline.overlays import LEFT_OUT_KEY
from urolens.pipeline.review import Point, Region, Review, Reviewed
from urolens.pipeline.summary import HotSpot, Summary

PixelSize = float | tuple[float, float]
"""In µm; across and down where they differ."""
Feature = dict[str, Any]

INCLUDED, EXCLUDED, HOT_SPOT = "Region*", "Ignore*", "Hot spot"
FOUND_BUD, ADDED_BUD, REMOVED_BUD = "Candidate bud", "Added bud", "Removed bud"
CHOSEN_CENTRE = "Chosen hot spot centre"
COLOURS = {
    INCLUDED: "#0000B4",
    EXCLUDED: "#B4B4B4",
    FOUND_BUD: "#00C853",
    ADDED_BUD: "#00B8D4",
    REMOVED_BUD: "#757575",
}
INCLUDING_CLASS = re.compile(r"(annotation|region|roi|area|tissue|core|included?)\d*")
EXCLUDING_CLASS = re.compile(r"necro(sis|tic)|art[ei]facts?|folds?|pen|ink|blur(red)?")
MAX_REGIONS = 2000
MAX_VERTICES, TOLERANCE_UM = 200, 2.0
"""A traced outline has a vertex a pixel. Longer ones than this are simplified, within a nucleus."""


def to_geojson(reviewed: Reviewed, hot_spot: HotSpot | None, pixel_um: PixelSize) -> bytes:
    """A classified tile for each field; annotations for the regions, the buds and the hot spot."""
    organ, review = reviewed.organ, reviewed.review
    colours = COLOURS | {pattern.name: pattern.colour for pattern in organ.patterns}

    def feature(shape: str, points_um: Any, name: str, numbers: Mapping[str, float]) -> Feature:
        points = (np.array(points_um, float) / pixel_um).round(4).tolist()
        colour = ImageColor.getrgb(colours.get(name, LEFT_OUT_KEY[1]))
        classified = {"classification": {"name": name, "color": colour}}
        return {
            "type": "Feature",
            "geometry": {"type": shape, "coordinates": points}
            if shape == "MultiPoint"
            else {"type": "Polygon", "coordinates": [[*points, points[0]]]},
            "properties": {
                "objectType": "tile" if shape == "tile" else "annotation",
                **({"name": name} if name == HOT_SPOT else classified),
                "measurements": numbers,
            },
        }

    features = [feature("tile", *tile) for tile in _tiles(reviewed)]
    for order, region in enumerate(review.regions):
        name = {"include": INCLUDED, "exclude": EXCLUDED}.get(region.kind)
        name = name or organ.pattern(region.pattern).name
        features.append(feature("Polygon", region.polygon_um, name, {"Order": order}))
    counted_um = reviewed.landmarks_um.tolist()
    points_um: dict[str, Sequence[Any]] = {
        FOUND_BUD: [point for point in counted_um if tuple(point) not in review.buds_added_um],
        ADDED_BUD: review.buds_added_um,
        REMOVED_BUD: review.buds_removed_um,
        CHOSEN_CENTRE: [review.hot_spot_um] if review.hot_spot_um else [],
    }
    features += [feature("MultiPoint", at, name, {}) for name, at in points_um.items() if at]
    if hot_spot:
        outline_um = hot_spot.outline_um()
        features.append(feature("Polygon", outline_um, HOT_SPOT, {"Count": hot_spot.count}))
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def read_file(path: Path) -> bytes:
    check_limit(path.stat().st_size, MAX_TABLE_BYTES, "bytes in a file of regions")
    return path.read_bytes()


def from_geojson(content: bytes, organ: Organ, layout: Layout, pixel_um: PixelSize) -> Review:
    """The corrections that a file holds.

    Raises UnreadableError for one that is damaged, ambiguous, or of another slide.
    """
    review = Review()
    outlines, marked = [], defaultdict[str, list[Point]](list)
    for one in drawn.read_objects(content):
        points_um = one.rings[0] * pixel_um
        if one.is_points:
            marked[one.title] += _points(points_um)
        elif "Field" in one.measurements:
            _correct_field(review, one, organ, layout, points_um)
        elif one.is_drawn and one.name != HOT_SPOT and len(np.unique(points_um, axis=0)) > 2:
            outlines.append(one)
    if organ.landmark_name:
        review.buds_added_um, review.buds_removed_um = marked[ADDED_BUD], marked[REMOVED_BUD]
        review.hot_spot_um = next(iter(marked[CHOSEN_CENTRE]), None)
    check_limit(len(outlines), MAX_REGIONS, "regions on a slide")
    review.regions[:0] = _regions(outlines, organ, pixel_um)
    _check_on_slide(review, layout)
    return review


def without_regions(summary: Summary) -> Summary:
    """The opinion on a patch that came with regions."""
    reason = "Its GeoJSON was not applied: an image this small is a patch, and is graded whole."
    return summary.model_copy(update={"status": "uncertain", "reasons": [*summary.reasons, reason]})


def _tiles(reviewed: Reviewed) -> Iterator[tuple[Floats, str, dict[str, float]]]:
    layout, organ, review = reviewed.fields.layout, reviewed.organ, reviewed.review
    for index, label in enumerate(reviewed.labels.tolist()):
        numbers: dict[str, float] = {"Field": index}
        if label >= 0:
            name = organ.patterns[label].name
            probabilities = reviewed.probabilities[index].astype(float).round(4).tolist()
            numbers |= {f"p_{k}": p for k, p in zip(organ.classes, probabilities, strict=True)}
        else:
            name = f"Not assessed ({UNASSESSED.get(State(reviewed.states[index]), 'left out')})"
        if index in review.relabelled:
            numbers[f"Relabelled {review.relabelled[index]}"] = 1
        yield (
            layout.box(index).corners_um(),
            EXCLUDED if index in review.rejected else name,
            numbers,
        )


def _correct_field(
    review: Review, tile: drawn.Region, organ: Organ, layout: Layout, corners_um: Floats
) -> None:
    """For a tile of ours that was corrected, here or by giving it another class in QuPath."""
    chances = {key: tile.measurements.get(f"p_{key}", -1) for key in organ.classes}
    named = tile.pattern(organ.classes)
    is_reclassified = named and chances[named] < max(0, *chances.values())
    relabelled = (key for key in organ.classes if f"Relabelled {key}" in tile.measurements)
    pattern = (named if is_reclassified else next(relabelled, None)) or ""
    if not (pattern or tile.excludes):
        return
    (index,) = layout.fields_at(corners_um[None, :-1].mean(axis=1)).tolist()
    box_um = [*corners_um.min(axis=0), *np.ptp(corners_um, axis=0)]
    if index < 0 or not np.allclose(box_um, layout.box(index), atol=TOLERANCE_UM):
        # It was made on another model's grid.
        kind = "exclude" if tile.excludes else "pattern"
        outline = {"kind": kind, "polygon_um": _points(corners_um[:-1]), "pattern": pattern}
        review.regions.append(Region.model_validate(outline))
    elif tile.excludes:
        review.rejected.add(index)
    else:
        review.relabelled[index] = pattern


def _regions(outlines: Sequence[drawn.Region], organ: Organ, pixel_um: PixelSize) -> list[Region]:
    """Ours keep their order. Of others the smaller wins, as when a focus is drawn in a tumour."""
    regions, also_counted = [], []
    for one in sorted(outlines, key=lambda o: (o.measurements.get("Order", np.inf), -o.area_px)):
        polygon_um = _polygon([ring * pixel_um for ring in one.rings])
        words = [squeezed(word) for word in one.classes]
        is_plain_area = all(map(INCLUDING_CLASS.fullmatch, words))
        is_artefact = any(map(EXCLUDING_CLASS.fullmatch, words or [squeezed(one.name)]))
        if one.excludes or is_artefact or (one.is_left_out and not is_plain_area):
            regions.append(Region(kind="exclude", polygon_um=polygon_um))
        elif pattern := one.pattern(organ.classes):
            regions.append(Region(kind="pattern", polygon_um=polygon_um, pattern=pattern))
            if "Order" not in one.measurements:
                also_counted.append(Region(kind="include", polygon_um=polygon_um))
        elif is_plain_area or one.is_tumour:
            regions.append(Region(kind="include", polygon_um=polygon_um))
        else:
            raise UnreadableError(
                f"The GeoJSON has a region of the class “{one.title}”, which could mean either to "
                f"count it or to leave it out. Class it as Tumor or {INCLUDED} to count it, as "
                f"{EXCLUDED} to leave it out, or as a {organ.name.lower()} pattern."
            )
    is_confined = any(region.kind == "include" for region in regions)
    return regions + (also_counted if is_confined else [])


def _polygon(rings_um: Sequence[Floats]) -> list[Point]:
    """Each hole is joined to the outline by a cut of no width."""
    outline, *holes = map(_simplified, rings_um)
    parts = [outline]
    for hole in holes:
        parts += [outline[:1], hole, hole[:1]]
    return _points(np.concatenate([*parts, outline[:1]] if holes else parts))


def _simplified(ring_um: Floats) -> Floats:
    ring_um = ring_um[:-1] if np.array_equal(ring_um[0], ring_um[-1]) else ring_um
    if len(ring_um) <= MAX_VERTICES:
        return ring_um
    fewer = cv2.approxPolyDP(ring_um.astype(np.float32), TOLERANCE_UM, closed=True)[:, 0]
    return np.asarray(fewer, float) if len(fewer) > 2 else ring_um


def _check_on_slide(review: Review, layout: Layout) -> None:
    far_um = layout.extent[2:]
    shapes = [np.array(region.polygon_um) for region in review.regions]
    shapes += [np.array([point]) for point in review.buds_added_um + review.buds_removed_um]
    if any((one.min(axis=0) > far_um).any() or (one.max(axis=0) < 0).any() for one in shapes):
        raise UnreadableError(
            "Part of the GeoJSON lies outside this slide. It may have been drawn on another slide, "
            "or at another resolution."
        )


def _points(points_um: Floats) -> list[Point]:
    return [(x, y) for x, y in points_um.round(3).tolist()]
