"""The 26 tree features as rows. The command line, the API and the dashboard all measure here."""

from collections.abc import Callable, Iterator

from urolens.batch.rows import FIELD_MEANINGS, Row, field_label, field_position
from urolens.pipeline.evidence import Evidence, Nuclei
from urolens.pipeline.fields import UNASSESSED, FieldMap
from urolens.pipeline.nuclei.features import FEATURES, WINDOW_UM, graph_features
from urolens.pipeline.parallel import map_in_order
from urolens.pipeline.review import Reviewed
from urolens.pipeline.summary import Summary

FEATURE_MEANINGS = {
    "tree_nuclei": "The nuclei from which the trees were built.",
    "cut_um": "Longer edges part two clusters.",
    **{
        key: f"{name}{f' ({unit})' if unit else ''}, in squares of {WINDOW_UM:g} µm."
        for key, name, unit in FEATURES
    },
}
MEANINGS = {
    "field": "The field's number on its slide, from 0. A patch is measured whole, and has none.",
    **FIELD_MEANINGS,
    **FEATURE_MEANINGS,
}


def feature_values(nuclei: Nuclei, cut_um: float | None = None) -> Row:
    """At the model's own edge cut, unless another is given."""
    cut_um = nuclei.cut_um if cut_um is None else cut_um
    values = graph_features(nuclei.centres_um, cut_um).round(3).tolist()
    return dict(zip(FEATURE_MEANINGS, [len(nuclei.centres_um), cut_um, *values], strict=True))


def feature_rows(
    fields: FieldMap, um_per_px: float, explain: Callable[[int | None], Evidence]
) -> Iterator[Row]:
    """One for a patch, and one for each field of a slide that could be assessed."""

    def row_of(field: int | None) -> Row:
        nuclei = explain(field).nuclei
        place = {} if field is None else field_position(fields.layout, field, um_per_px)
        return {"field": field, **place, **(feature_values(nuclei) if nuclei else {})}

    states = enumerate(fields.readings.states.tolist())
    assessed: list[int | None] = [field for field, state in states if state not in UNASSESSED]
    return map_in_order(row_of, assessed if fields.layout.kind == "slide" else [None])


def label_of(row: Row, reviewed: Reviewed, summary: Summary) -> str:
    """That of a row's field, or of its whole patch."""
    field = row["field"]
    return field_label(reviewed, field) if isinstance(field, int) else summary.label
