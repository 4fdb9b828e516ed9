"""A patch, or one field of a slide: the opinion, beside a tab for each kind of evidence."""

from collections.abc import Callable
from functools import partial
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.library import CloseUp
from urolens.cases.records import Item
from urolens.pages.casework.own_reading import show_own_reading
from urolens.pages.evidence.embedding import evaluation_of, show_placement
from urolens.pages.evidence.ensemble import say_its_part, show_ensemble
from urolens.pages.evidence.heat_map import show_heat_map
from urolens.pages.evidence.measures import show_measures
from urolens.pages.evidence.similar import show_similar
from urolens.pages.evidence.trees import show_trees
from urolens.pages.slide.workbench import show_workbench
from urolens.pages.widgets.pictures import picture_html
from urolens.pages.widgets.summary import (
    show_provenance,
    show_scoring_notes,
    show_summary,
)
from urolens.pages.widgets.text import errors_as_messages, small

COLUMNS = (2, 1)
OF_NUCLEI = ("Nuclei graph", "Stages", "Measures", "Nuclei ensemble")


def show_close_up(item: Item, field: int | None = None) -> None:
    """It needs the page's full width. While the opinion is held back, it shows tissue alone."""
    close_up = workspace.current().library.close_up(item, field)
    evidence, opinion = st.columns(COLUMNS, gap="medium")
    with opinion:
        if not item.held_back:
            show_summary(item.organ, close_up.summary)
        if field is None:  # A field's slide has said it.
            with st.container():  # Even empty, so that what follows keeps its place.
                show_scoring_notes(item)
            show_own_reading(item.id)
            show_provenance(item)
    with evidence:
        if close_up.summary.has_opinion and not item.held_back:
            _show_evidence(item, field, close_up)
        elif field is None:
            show_workbench(item, None, None)
        else:
            st.html(picture_html(item, close_up.rgb, close_up.box.width_um))


@st.fragment
@errors_as_messages()
def _show_evidence(item: Item, field: int | None, close_up: CloseUp) -> None:
    evidence, key = close_up.evidence, f"{item.id}-{item.run}-{field}"
    views: dict[str, Callable[[], None]] = {
        "Heat map": partial(show_heat_map, item, field, close_up, key)
    }
    if field is None:
        views["Zoom and measure"] = partial(show_workbench, item, None, None)
    if evidence.nuclei:
        views["Nuclei graph"] = partial(show_trees, item, field, close_up, key)
    if evidence.stages:
        views["Stages"] = partial(_show_stages, item, close_up)
    if evidence.measures:
        views["Measures"] = partial(show_measures, item, field, evidence, key)
    if evidence.votes or close_up.summary.readers:
        views["Nuclei ensemble"] = partial(show_ensemble, item, close_up, key)
    views["Similar tissue"] = partial(show_similar, item, field)
    if evidence.placement and evaluation_of(item).map_points:
        views["t-SNE map"] = partial(show_placement, item, evidence.placement, key)
    # Keyed on the organ, so that the open tab stays open from one image or field to the next.
    tabs = st.tabs(list(views), key=f"evidence-{item.organ_key}", on_change="rerun")
    for tab, (name, show) in zip(tabs, views.items(), strict=True):
        if tab.open:
            with tab:
                if evidence.nuclei and name in OF_NUCLEI:
                    say_its_part(close_up)
                show()
    if note := close_up.explain().note:
        small(note)


def _show_stages(item: Item, close_up: CloseUp) -> None:
    figures = (
        f"<figure>{picture_html(item, stage.rgb, close_up.box.width_um)}"
        f"<figcaption>{number}. {escape(stage.title)}</figcaption></figure>"
        for number, stage in enumerate(close_up.evidence.stages, start=1)
    )
    st.html(f'<div class="ul-figures">{"".join(figures)}</div>')
