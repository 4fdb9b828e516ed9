"""The rows of `results.csv` and of a slide's table of tiles."""

from collections.abc import Iterator

from urolens.pipeline.fields import State
from urolens.pipeline.organs import PROSTATE, Organ
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import Summary


def result_columns(organ: Organ) -> list[str]:
    probabilities = [f"p_{key}" for key in organ.classes]
    carcinoma = ["carcinoma", "carcinoma_probability"] if organ is PROSTATE else []
    return ["file", "status", "label", *probabilities, "reason", "opinion", *carcinoma]


def result_row(organ: Organ, name: str, summary: Summary) -> dict[str, object]:
    probabilities = [
        round(summary.probabilities[key], 5) if summary.probabilities else ""
        for key in organ.classes
    ]
    reason = " ".join(summary.reasons)
    values = [name, summary.status, summary.label, *probabilities, reason, summary.headline]
    if organ is PROSTATE:
        chance = summary.carcinoma_probability
        values += [summary.carcinoma or "", "" if chance is None else round(chance, 5)]
    return dict(zip(result_columns(organ), values, strict=True))


def tile_rows(reviewed: Reviewed, um_per_px: float) -> Iterator[dict[str, object]]:
    """Positions are full-resolution pixels from the corner of the scanned area."""
    layout, classes = reviewed.fields.layout, reviewed.organ.classes
    for index, label in enumerate(reviewed.labels.tolist()):
        x, y, side, _ = (round(value_um / um_per_px) for value_um in layout.box(index))
        probabilities = reviewed.probabilities[index].tolist()
        yield {
            "x_px": x,
            "y_px": y,
            "side_px": side,
            "fragment": int(layout.fragments[index]),
            "tissue_mm2": round(float(layout.tissue_mm2[index]), 5),
            "status": State(reviewed.states[index]).name.lower(),
            "label": classes[label] if label >= 0 else "",
            **{
                f"p_{key}": round(probability, 5) if label >= 0 else ""
                for key, probability in zip(classes, probabilities, strict=True)
            },
        }
