"""The step from the cases of release 0.2.0 to format 2.

It works on plain JSON and arrays, and imports no record type: those move on, and this must not.
"""

import base64
import io
import json
import re
import zlib
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from urolens import blobs

Json = dict[str, Any]

UNNAMED_RULES = 0
"""These results do not say which release's reporting rules scored them."""
MAIN_IMAGE = 0
"""Of a file with several scenes, only this one was analysed."""
SYNTHETIC_SAMPLE = re.compile(r"\(synthetic (patch|slide)\)")
"""Only its case's alias marked a drawing, from which no model must learn."""
ROLES = ("overview", "field-1", "field-2", "field-3", "trees", "hot-spot")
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
            summary["core_scores"] = _core_scores(summary)
    lab_checks = {case["id"] for case in cases if case["is_lab_check"]}
    drawn = {case["id"] for case in cases if SYNTHETIC_SAMPLE.search(case["alias"])}
    for item in items:
        was_blind = item.pop("own_opinion_was_blind") or item["case_id"] in lab_checks
        item["blind_opinion"] = item["own_opinion"] if was_blind else ""
        item["is_synthetic"] = item["case_id"] in drawn and item["title"] == "Image 1"
        item["scene"] = MAIN_IMAGE if item["geometry"] else None
    items_by_id = {item["id"]: item for item in items}
    for case in cases:
        _file_conclusion(case, [one for one in meetings if case["id"] in one["case_ids"]])
        _give_suggestions_roles(case, items_by_id)


def upgrade_blobs(item: Json, stored: dict[str, bytes]) -> dict[str, bytes]:
    """One item's bulky results, by name. Its record has been upgraded already."""
    results = {
        name: _with_arrays(json.loads(blobs.inflate(content)))
        for name, content in stored.items()
        if name != "thumbnail"
    }
    for name, part in results.items():
        if name.startswith("readings"):
            side_px = 64 if part["cams"].shape[-1] == 64 else 32
            part["epithelium"] = np.zeros((len(part["states"]), side_px, side_px), np.uint8)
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


def _core_scores(summary: Json) -> list[Json]:
    """The cores were kept only as the words of their table, to whole percents and 0.1 mm."""
    cores = []
    for row in summary["cores"]:
        site, score = row["Core"].removesuffix(" (repeat)"), row["Gleason score"]
        lengths = re.match(r"([\d.]+) of ([\d.]+) mm", row["Tumour length"])
        tumour_mm, tissue_mm = map(float, lengths.groups()) if lengths else (0, 0)
        percents = dict(re.findall(r"pattern (\d): (\d+)%", row["Share of the tumour"]))
        cores.append(
            {
                "site": site,
                "fragments": [int(number) for number in row["Fragments"].split(",")],
                "repeat": site != row["Core"],
                "in_totals": site == row["Core"],
                "label": {"Benign": "benign", "Not assessed": ""}.get(score, score),
                "needs_review": False,
                # No core's area was kept. A width of 1 mm gives the shares, which are all we read.
                "scored_mm2": {
                    f"G{n}": max(tumour_mm, 0.1) * int(percents.get(n, 0)) / 100 for n in "345"
                },
                "tissue_mm": tissue_mm,
                "tumour_mm": tumour_mm,
                "tumour_with_gaps_mm": tumour_mm,
            }
        )
    return cores


def _file_conclusion(case: Json, meetings: list[Json]) -> None:
    """It had no date and named no meeting, so it is given one only where there is no other."""
    text = case.pop("conclusion")
    occasion = meetings[0]["id"] if len(meetings) == 1 else "unknown"
    title = meetings[0]["title"] if len(meetings) == 1 else ""
    case["conclusions"] = {occasion: {"text": text, "meeting_title": title}} if text else {}


def _give_suggestions_roles(case: Json, items: dict[str, Json]) -> None:
    """The list was frozen by its first edit. Each suggestion in it stays; no other joins them."""
    views = case["views"] = case["views"] or []
    for item_id in filter(items.__contains__, case.pop("suggested_for")):
        suggested = [view for view in views if view["item_id"] == item_id and view["suggested"]]
        ranked, free = _suggested_fields(items[item_id]), list(ROLES)
        for view in sorted(suggested, key=lambda view: view["field"] not in ranked):
            role = _role(view, ranked, free)
            view.update(role=role, kept=True)
            free = [other for other in free if other != role]
        views += [
            {"item_id": item_id, "suggested": True, "role": role, "removed": True} for role in free
        ]


def _role(view: Json, ranked_fields: list[int], free: list[str]) -> str:
    if view["trees"] != "none":
        return "trees"
    if view["field"] is None:
        return "hot-spot" if view["box"] else "overview"
    if view["field"] in ranked_fields:
        return f"field-{ranked_fields.index(view['field']) + 1}"
    return next((role for role in free if role.startswith("field")), "field-3")


def _suggested_fields(item: Json) -> list[int]:
    """Three deciding fields: the first of each reason before the second of any."""
    deciding = (item["corrected"] or item["original"] or {}).get("deciding", [])
    reasons = [field["why"] for field in deciding]
    turns = [(reasons[:at].count(why), at) for at, why in enumerate(reasons)]
    return [deciding[at]["index"] for _, at in sorted(turns)[:3]]


def _with_arrays(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {k: _with_arrays(one, key if key in ARRAYS else k) for k, one in value.items()}
    if isinstance(value, list):
        return [_with_arrays(one, key) for one in value]
    if key in ARRAYS:
        return np.lib.format.read_array(io.BytesIO(base64.b64decode(value)))
    return msgpack.ExtType(blobs.JPEG, base64.b64decode(value)) if key == "rgb" else value
