"""A result as a row of a table, and what each column means. Every table takes them from here."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from urolens.pipeline.fields import Layout, State
from urolens.pipeline.organs import BLADDER, PROSTATE, Organ
from urolens.pipeline.summary import Summary

if TYPE_CHECKING:
    from urolens.pipeline.review import Reviewed

Row = dict[str, object]

RUN_COLUMNS = ["um_per_px", "details", "model", "device"]
GEOJSON_COLUMNS = ["corrections", "uncorrected_label"]
OWN_MEASURES = {
    BLADDER: {
        "hot_spot_buds": "For a slide: candidate buds in the hot spot, a circle of 0.785 mm².",
        "buds_per_mm2": "For a slide: candidate buds in or beside tumour, per mm² of tumour.",
    },
    PROSTATE: {
        "carcinoma": "likely, cannot tell or unlikely.",
        "carcinoma_probability": "Of carcinoma; on a slide, where it is most suspicious.",
        "grade_group": "For a needle biopsy with carcinoma: 1 to 5.",
        "pattern_4_share": "For a slide: from 0 to 1, of the tumour that entered its score.",
        "tumour_mm": "For a needle biopsy: the length of carcinoma, without gaps.",
        "tumour_with_gaps_mm": "The same, with the benign gaps within each core.",
        "tissue_mm": "For a needle biopsy: the length of its cores.",
    },
}
FIELD_MEANINGS = {
    "x_px": "The field's left edge, in full-resolution pixels from the scanned area's corner.",
    "y_px": "The field's top edge, likewise.",
    "side_px": "The field's width.",
}


def opinion_meanings(organ: Organ) -> dict[str, str]:
    return {
        "status": "graded (confident), uncertain, refused or error.",
        "label": "A pattern; for a slide the worst supported one, or a Gleason score.",
        **{
            f"p_{one.key}": f"For a patch: the probability of {one.name}." for one in organ.patterns
        },
        "reason": "Why the status is not graded.",
        "opinion": "The result in words.",
    }


def measure_meanings(organ: Organ) -> dict[str, str]:
    areas = {f"mm2_{one.key}": f"For a slide: the area of {one.name}." for one in organ.patterns}
    return OWN_MEASURES[organ] | areas


def result_columns(organ: Organ) -> list[str]:
    """Those of results.csv."""
    return [
        "file",
        *opinion_meanings(organ),
        *RUN_COLUMNS,
        *measure_meanings(organ),
        *GEOJSON_COLUMNS,
        "scene",
    ]


def result_row(organ: Organ, name: str, summary: Summary) -> Row:
    return {"file": name, **summary_values(organ, summary)}


def summary_values(organ: Organ, summary: Summary) -> Row:
    """By the columns of `opinion_meanings` and `measure_meanings`. What does not apply is None."""
    found: dict[str, str | float | None] = {
        "status": summary.status,
        "label": summary.label,
        "reason": " ".join(summary.reasons),
        "opinion": summary.headline,
        "carcinoma": summary.carcinoma,
        "carcinoma_probability": summary.carcinoma_probability,
        **{f"p_{key}": probability for key, probability in summary.probabilities.items()},
        **{f"mm2_{key}": area_mm2 for key, area_mm2 in summary.areas_mm2.items()},
        **summary.numbers,
    }
    if summary.areas_mm2:
        found["hot_spot_buds"] = summary.hot_spot.count if summary.hot_spot else 0
    return {key: rounded(found.get(key)) for key in _summary_columns(organ)}


def rounded(value: object) -> object:
    """A count stays a whole number, though it was stored among fractions."""
    if not isinstance(value, float):
        return value
    return int(value) if value.is_integer() else round(value, 5)


def field_position(layout: Layout, index: int, um_per_px: float) -> Row:
    x, y, side, _ = (round(value_um / um_per_px) for value_um in layout.box(index))
    return dict(zip(FIELD_MEANINGS, (x, y, side), strict=True))


def field_label(reviewed: "Reviewed", index: int) -> str:
    label = int(reviewed.labels[index])
    return reviewed.organ.classes[label] if label >= 0 else ""


def tile_rows(reviewed: "Reviewed", um_per_px: float) -> Iterator[Row]:
    layout, classes = reviewed.fields.layout, reviewed.organ.classes
    for index in range(len(layout)):
        label, probabilities = field_label(reviewed, index), reviewed.probabilities[index].tolist()
        yield {
            **field_position(layout, index, um_per_px),
            "fragment": int(layout.fragments[index]),
            "tissue_mm2": round(float(layout.tissue_mm2[index]), 5),
            "status": State(reviewed.states[index]).name.lower(),
            "label": label,
            **{
                f"p_{key}": round(probability, 5) if label else ""
                for key, probability in zip(classes, probabilities, strict=True)
            },
        }


@cache
def _summary_columns(organ: Organ) -> list[str]:
    return [*opinion_meanings(organ), *measure_meanings(organ)]
