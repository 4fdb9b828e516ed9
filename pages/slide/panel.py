"""All that the case page shows of one slide, while it is analysed and afterwards."""

import math

import numpy as np
import streamlit as st

from urolens import workspace
from urolens.cases.records import Item, Progress
from urolens.pages.casework.own_reading import show_own_reading
from urolens.pages.evidence.close_up import show_close_up
from urolens.pages.slide import actions
from urolens.pages.slide.cores import show_cores
from urolens.pages.slide.qupath import offer_geojson
from urolens.pages.slide.workbench import show_workbench
from urolens.pages.widgets.summary import (
    STATUS_NAMES,
    show_provenance,
    show_scoring_notes,
    show_summary,
)
from urolens.pages.widgets.text import errors_as_messages, facts, heading, literal, small
from urolens.pipeline.review import Reviewed

FIELD_SECTION = "chosen-field"
"""The viewer's field card scrolls to the container with this key."""
FOLLOWED_LINK = "followed-link"
REFRESH_S = 1.0


def show_slide(item: Item) -> None:
    reviewed = None if item.held_back else workspace.current().library.reviewed(item)
    field = _chosen_field(item, reviewed) if reviewed else None
    viewer, side = st.columns([7, 3], gap="medium")
    with viewer:
        show_workbench(item, reviewed, field)
        if not item.held_back:
            show_own_reading(item.id)
    with side:
        _show_side(item)
    # The container stays when it is empty, so that what follows keeps its place and state.
    with st.container(key=FIELD_SECTION), errors_as_messages():
        if field is not None:
            heading("The chosen field", 2)
            show_close_up(item, field)
    if reviewed and item.summary and item.summary.cores:
        show_cores(item, reviewed, item.summary.cores)


def _chosen_field(item: Item, reviewed: Reviewed) -> int | None:
    """By a click, or by a link with `&field=`."""
    layout, linked = reviewed.fields.layout, st.query_params.get("field", "")
    is_new_link = st.session_state.get(FOLLOWED_LINK) != (item.id, linked)
    st.session_state[FOLLOWED_LINK] = item.id, linked
    if is_new_link and linked.isdecimal() and int(linked) < len(layout):
        actions.choose(item, layout.centres_um[int(linked)].tolist(), is_whole_field=True)
    if choice := actions.choice_on(item):
        (index,) = layout.fields_at(np.array([choice.point_um])).tolist()
        return int(index) if index >= 0 else None
    return None


def _show_side(item: Item) -> None:
    with st.container():  # However much is in it, what follows keeps its place and its focus.
        if item.stage != "done":
            _show_progress(item)
        elif summary := item.shown_summary:
            show_summary(item.organ, summary, is_corrected=item.is_corrected)
            show_scoring_notes(item)
        if item.review.has_corrections and not item.held_back:
            _show_corrections(item)
    if item.held_back:
        show_own_reading(item.id)
    if item.organ.specimens:
        _offer_specimens(item)
    if item.stage == "done" and not item.held_back:
        offer_geojson(item)
    show_provenance(item)


def _show_corrections(item: Item) -> None:
    with st.container(border=True, gap="xsmall"):
        heading("Your corrections", 3)
        small(" · ".join(item.review.describe()))
        if original := item.original:
            verdict = f"{original.headline} ({STATUS_NAMES[original.status].lower()})"
            facts({"The model alone": verdict})
            with st.expander("Its full summary", type="compact"):
                show_summary(item.organ, original)
        with st.popover("Undo all corrections", icon=":material/undo:", type="tertiary"):
            small("Labels, regions, buds, cores and the hot spot go back to the model’s.")
            if st.button("Undo them all", type="primary"):
                actions.undo_all(item)
                st.rerun()


def _offer_specimens(item: Item) -> None:
    kinds = item.organ.specimens
    stored = item.review.specimen or kinds[0]
    # The stored kind is in the key, so that this window cannot put back what another changed.
    chosen = st.selectbox("Specimen", kinds, kinds.index(stored), key=f"kind-{item.id}-{stored}")
    if chosen != stored:
        with workspace.current().correcting(item.id) as review:
            review.specimen = chosen
        st.rerun()


def _show_progress(item: Item) -> None:
    with st.container(border=True):
        if item.is_busy:
            _follow(item)
            return
        heading("Analysis stopped", 3)
        _show_bar(item.progress)
        small("There is no summary until every field has been read.")
        if st.button("Resume", type="primary", icon=":material/play_arrow:"):
            workspace.current().resume(item.id)
            st.rerun()


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _follow(drawn: Item) -> None:
    """The viewer refreshes its own map. The page is redrawn only when the job changes phase."""
    space = workspace.current()
    item = space.store.get(Item, drawn.id)
    if _phase(item) != _phase(drawn):
        st.rerun()
    if item.stage != "running":
        heading("Waiting for its turn", 3)
    else:
        heading("Analysing" if item.progress.total else "Finding the tissue", 3)
    _show_bar(item.progress)
    if item.stage == "running" and item.progress.seconds_left is not None:
        small(_time_left(item.progress.seconds_left))
    if space.jobs.problem:
        st.warning(literal(f"Work is held up. {space.jobs.problem}"), icon=":material/warning:")
    small("You can look around meanwhile, or close this tab: the analysis goes on.")
    if st.button("Cancel", icon=":material/stop:"):
        space.cancel(item.id)
        st.rerun()


def _phase(item: Item) -> tuple[int, bool, bool]:
    return item.run, item.is_busy, item.progress.total > 0


def _show_bar(progress: Progress) -> None:
    text = f"{progress.done:,} of {progress.total:,} fields" if progress.total else None
    st.progress(progress.done / max(progress.total, 1), text=text)


def _time_left(seconds: float) -> str:
    if seconds > 90:
        return f"About {round(seconds / 60)} minutes left."
    return f"About {5 * max(math.ceil(seconds / 5), 1)} seconds left."
