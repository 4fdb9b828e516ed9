"""A slide's result as GeoJSON for QuPath.

Coordinates are full-resolution pixels from the corner of the scanned area. That is QuPath's origin,
since it crops a slide to its bounds.
"""

import json
from typing import Any

from PIL import ImageColor

from urolens.pipeline.arrays import Floats
from urolens.pipeline.fields import UNASSESSED, State
from urolens.pipeline.overlays import LEFT_OUT_KEY
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import HotSpot


def to_geojson(reviewed: Reviewed, hot_spot: HotSpot | None, um_per_px: float) -> bytes:
    """A classified tile for each field, and an annotation for the hot spot."""
    layout, organ = reviewed.fields.layout, reviewed.organ
    features = []
    for index, label in enumerate(reviewed.labels.tolist()):
        if label >= 0:
            name, colour = organ.patterns[label].name, organ.patterns[label].colour
            probabilities = reviewed.probabilities[index].astype(float).round(4).tolist()
            measurements = {f"p_{k}": p for k, p in zip(organ.classes, probabilities, strict=True)}
        else:
            why = UNASSESSED.get(State(reviewed.states[index]), "left out")
            name, colour, measurements = f"Not assessed ({why})", LEFT_OUT_KEY[1], {}
        properties = {
            "objectType": "tile",
            "classification": {"name": name, "color": ImageColor.getrgb(colour)},
            "measurements": measurements,
        }
        outline_um = layout.box(index).corners_um()
        features.append(_feature(outline_um / um_per_px, properties))
    if hot_spot:
        properties = {
            "objectType": "annotation",
            "name": "Hot spot",
            "measurements": {"Count": hot_spot.count},
        }
        features.append(_feature(hot_spot.outline_um() / um_per_px, properties))
    return json.dumps({"type": "FeatureCollection", "features": features}).encode()


def _feature(outline_px: Floats, properties: Any) -> dict[str, Any]:
    ring = outline_px.round(1).tolist()
    geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
