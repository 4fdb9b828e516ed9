"""How far a slide's analysis has come, with cancel and resume."""

import math

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item, Progress
from urolens.pages.widgets.errors import errors_as_messages
from urolens.pages.widgets.text import heading, literal, small

REFRESH_S = 1.0


def show_progress(item: Item) -> None:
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
