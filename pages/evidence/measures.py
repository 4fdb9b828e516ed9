"""Where each of an image's measures lies among those of each pattern in the training data."""

from collections.abc import Sequence
from html import escape

import numpy as np
import streamlit as st

from urolens.cases.records import Item
from urolens.pages.exports.downloads import measures_download
from urolens.pages.widgets.summary import show_legend
from urolens.pages.widgets.text import counted, small
from urolens.pipeline.evidence import Evidence, Measure
from urolens.pipeline.organs import Organ
from urolens.reports.downloads import PERCENTILES

SHOWN_FIRST = 5


def show_measures(item: Item, field: int | None, evidence: Evidence, key: str) -> None:
    organ, measures = item.organ, evidence.measures
    if evidence.measures_note:
        small(evidence.measures_note)
    if any(measure.quantiles for measure in measures):
        small(
            "The black line is this image. For each pattern in the training data, the box spans "
            "the middle half and the whisker nine in ten."
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        show_legend((pattern.name, pattern.colour) for pattern in organ.patterns)
        measures_download(item, field, f"measures-{key}")
    ranked = most_distinctive_first(measures)
    first, others = ranked[:SHOWN_FIRST], ranked[SHOWN_FIRST:]
    if others and first[0].quantiles:
        st.html('<p class="ul-label">Those that point most clearly to one pattern</p>')
    _show_tiles(organ, first)
    if others:
        with st.expander(f"The other {counted(len(others), 'measure')}", type="compact"):
            _show_tiles(organ, [measure for measure in measures if measure in others])


def most_distinctive_first(measures: Sequence[Measure]) -> list[Measure]:
    """By how much better the value suits one pattern than it suits them all."""

    def contrast(measure: Measure) -> float:
        # How far into a pattern's tail the value lies: 0 at its median, and at most 45.
        tails = [
            abs(float(np.interp(measure.value, five, PERCENTILES)) - 50)
            for five in measure.quantiles.values()
        ]
        return float(np.mean(tails) - min(tails)) if tails else -1

    return sorted(measures, key=contrast, reverse=True)


def _show_tiles(organ: Organ, measures: Sequence[Measure]) -> None:
    st.html(f'<div class="ul-measures">{"".join(_tile(organ, one) for one in measures)}</div>')


def _tile(organ: Organ, measure: Measure) -> str:
    value = f"{measure.value:,.0f}" if abs(measure.value) >= 100 else f"{measure.value:.3g}"
    name = escape(measure.name) + (" <small>used by the ensemble</small>" * measure.used_by_model)
    return (
        f"<div><p><span>{name}</span><b>{value} {escape(measure.unit)}</b></p>"
        f"{_spreads(organ, measure) if measure.quantiles else ''}</div>"
    )


def _spreads(organ: Organ, measure: Measure) -> str:
    values = [measure.value, *(value for five in measure.quantiles.values() for value in five)]
    low, span = min(values), max(values) - min(values) or 1.0

    def between(start: float, end: float) -> str:
        return f"left:{(start - low) / span:.1%};width:{(end - start) / span:.1%}"

    rows = []
    for pattern in organ.patterns:
        if five := measure.quantiles.get(pattern.key):
            hint = f"{pattern.name}: median {five[2]:.3g}, {five[0]:.3g} to {five[4]:.3g}"
            rows.append(
                f'<div title="{escape(hint)}" style="color:{pattern.colour}">'
                f'<u style="{between(five[0], five[4])}"></u>'
                f'<i style="{between(five[1], five[3])}"></i></div>'
            )
    marker = f'<b style="{between(measure.value, measure.value)}"></b>'
    return f'<div class="ul-spreads">{"".join(rows)}{marker}</div>'
