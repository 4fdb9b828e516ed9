"""The step from the cases of release 0.2.0 to format 2.

It works on plain JSON and arrays, and imports no record type: those move on, and this must not.
"""

import base64
import io
import json
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from urolens import blobs

Json = dict[str, Any]

UNNAMED_RULES = 0
"""These results do not say which release's reporting rules scored them."""
ARRAYS = {
    *("cells", "tissue_mm2", "fragments"),
    *("states", "probabilities", "cams", "landmarks_um"),
    *("polygons_um", "votes", "centres_um", "areas_um2", "neighbours"),
}
"""The keys under which text is a `.npy` file in base64. Under `rgb` it is a JPEG."""


def upgrade_records(cases: list[Json], items: list[Json], meetings: list[Json]) -> None:
    """Change them in place. A case file has one case and no meeting."""
    for item in items:
        for summary in filter(None, (item["original"], item["corrected"])):
            summary["rules"] = UNNAMED_RULES


def upgrade_blobs(item: Json, stored: dict[str, bytes]) -> dict[str, bytes]:
    """One item's bulky results, by name. Its record has been upgraded already."""
    results = {
        name: _with_arrays(json.loads(blobs.inflate(content)))
        for name, content in stored.items()
        if name != "thumbnail"
    }
    return stored | {name: blobs.encode(value) for name, value in results.items()}


def case_file_blobs(image_folder: Path) -> dict[str, bytes]:
    """An image's `results.json` in a case file, as the blobs that a data folder held."""
    results = json.loads((image_folder / "results.json").read_bytes())
    thumbnail = results.pop("thumbnail")
    results["readings-00000000"] = results.pop("readings")
    stored = {
        name: zlib.compress(json.dumps(value).encode(), level=0)
        for name, value in results.items()
        if value is not None
    }
    return stored | ({"thumbnail": base64.b64decode(thumbnail)} if thumbnail else {})


def _with_arrays(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {k: _with_arrays(one, key if key in ARRAYS else k) for k, one in value.items()}
    if isinstance(value, list):
        return [_with_arrays(one, key) for one in value]
    if key in ARRAYS:
        return np.lib.format.read_array(io.BytesIO(base64.b64decode(value)))
    return msgpack.ExtType(blobs.JPEG, base64.b64decode(value)) if key == "rgb" else value
