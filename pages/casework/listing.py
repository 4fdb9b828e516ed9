"""A case or an image as lists show it, in a few words that never tell a held-back opinion."""

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from urolens.cases.records import Case, Item
from urolens.cases.signout.rows import is_read, own_diagnosis
from urolens.cohort.finding import ORDERS, Filter, results_of
from urolens.pages.casework.dialogs import delete_case, rename_case
from urolens.pages.report.line import case_line_html
from urolens.pages.widgets.controls import CASE_PAGE, case_query, follow_case
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.summary import colour_of, status_html, swatch_html
from urolens.pages.widgets.text import counted, literal, small
from urolens.pipeline.organs import ORGANS
from urolens.pipeline.summary import percent

WAITING = {"queued": "Opening…", "waiting": "Waiting its turn…", "stopped": "Stopped"}


def choose_cases(*, page_key: str) -> tuple[Filter, str]:
    """The filter and the order. Both outlast a visit to a case; a change shows the first page."""
    kept: dict[str, Any] = {
        "persist_state": "session",
        "on_change": partial(st.session_state.update, {page_key: 1}),
    }
    bare: dict[str, Any] = kept | {"label_visibility": "collapsed"}
    with st.container(horizontal=True, vertical_alignment="center"):
        search = st.text_input(
            "Search",
            placeholder="Search aliases, results, notes and file names",
            icon=":material/search:",
            key="cases-search",
            **bare,
        )
        organ = st.selectbox(
            "Organ",
            ["", *ORGANS],
            format_func=lambda key: ORGANS[key].name if key else "Both organs",
            key="cases-organ",
            width=150,
            **bare,
        )
        result = st.selectbox(
            "Result",
            ["", *results_of(organ)],
            format_func=lambda name: name or "Any result",
            key="cases-result",
            width=190,
            **bare,
        )
        needs_review = st.checkbox("Needs review", key="cases-review", **kept)
        corrected = st.checkbox("Corrected", key="cases-corrected", **kept)
        order = st.selectbox(
            "Sort", list(ORDERS), key="cases-order", icon=":material/sort:", width=215, **bare
        )
    return Filter(search, organ, result, needs_review, corrected), order


def show_case_row(case: Case, items: Sequence[Item]) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key=f"row-{case.id}"):
        with st.container():
            follow_case(case, items, _show_case)
        action = st.menu_button(
            "Edit", ["Rename", "Delete"], key=f"edit-{case.id}", type="tertiary"
        )
    if action == "Rename":
        rename_case(case)
    elif action == "Delete":
        delete_case(case)


def _show_case(case: Case, items: Sequence[Item]) -> None:
    organs = ", ".join(dict.fromkeys(item.organ.name for item in items))
    details = [organs, counted(len(items), "image"), f"{case.created.astimezone():%d %b %Y, %H:%M}"]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(thumbnail_html(next(filter(None, map(thumbnail_url, items)), "")), width=56)
        with st.container(gap=None):
            st.page_link(CASE_PAGE, label=literal(case.alias), query_params=case_query(case.id))
            small(" · ".join(filter(None, details)))
        if items:
            st.html(_case_result_html(case, items), width=560)


def _case_result_html(case: Case, items: Sequence[Item]) -> str:
    """The case's line or, until it has one, what it is waiting for."""
    if len(items) == 1 and not own_diagnosis(items[0]) and items[0].severity[0] < 0:
        return result_html(items[0])
    busy = [item for item in items if item.is_busy]
    note = f"{len(items) - len(busy):,} of {len(items):,} images analysed" if busy else ""
    return case_line_html(case, items) + (note and f'<p class="ul-small">{note}</p>')


def result_words(item: Item) -> str:
    if item.stage == "running":
        return f"Analysing: {item.progress.done / max(item.progress.total, 1):.0%}"
    if item.stage in WAITING:
        return WAITING[item.stage]
    if item.needs_scale:
        return "Needs its scale"
    summary = item.shown_summary
    if summary is None:
        return "Read; the model’s is held back" if is_read(item) else "Awaits your reading"
    return summary.headline


def result_html(item: Item) -> str:
    words, summary = escape(result_words(item)), item.shown_summary
    if summary is None or item.needs_scale:
        return f'<p class="ul-result"><span class="ul-small">{words}</span></p>'
    swatch = swatch_html(colour_of(item.organ, summary)) if summary.pattern else ""
    share = summary.probabilities.get(summary.pattern)
    note = f"Probability {escape(percent(share))}" if share and not summary.carcinoma else ""
    note = "With your corrections" if item.is_corrected else note
    return (
        f'<p class="ul-result"><b>{swatch}{words}</b>{status_html(summary.status)}'
        f'<span class="ul-small">{note}</span></p>'
    )


def need_of_review(item: Item) -> tuple[int, float]:
    """Higher needs a look sooner: what has no result, then the uncertain, then the least sure."""
    summary = item.shown_summary
    if summary is None:
        return -1, 0.0
    probability = summary.probabilities.get(summary.pattern, 1.0)
    return {"graded": 0, "uncertain": 1}.get(summary.status, 2), -probability
