"""A case or an image as lists show it, in a few words that never tell a held-back opinion."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens.cases.records import Case, Item
from urolens.pages.casework.dialogs import delete_case, rename_case
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.summary import colour_of, status_html, swatch_html
from urolens.pages.widgets.text import counted, literal, small
from urolens.pipeline.summary import percent

WAITING = {"queued": "Opening…", "waiting": "Waiting its turn…", "stopped": "Stopped"}


def show_case_row(case: Case, items: Sequence[Item]) -> None:
    organs = ", ".join(dict.fromkeys(item.organ.name for item in items))
    details = [organs, counted(len(items), "image"), f"{case.created.astimezone():%d %b %Y, %H:%M}"]
    with st.container(horizontal=True, vertical_alignment="center", key=f"row-{case.id}"):
        st.html(thumbnail_html(next(filter(None, map(thumbnail_url, items)), "")), width=56)
        with st.container(gap=None):
            st.page_link(CASE_PAGE, label=literal(case.alias), query_params=case_query(case.id))
            small(" · ".join(filter(None, details)))
        if items:
            st.html(_worst_result_html(items), width=330)
        action = st.menu_button(
            "Edit", ["Rename", "Delete"], key=f"edit-{case.id}", type="tertiary"
        )
    if action == "Rename":
        rename_case(case)
    elif action == "Delete":
        delete_case(case)


def _worst_result_html(items: Sequence[Item]) -> str:
    """The most severe result stands for several, with a word on those that are still open."""
    notes = ["The most severe image"] if len(items) > 1 else []
    if notes and (unread := sum(item.severity[0] < 0 for item in items)):
        notes = [] if unread == len(items) else [f"{notes[0]}; {unread:,} without an opinion"]
    note = "".join(f'<p class="ul-small">{escape(line)}</p>' for line in notes)
    return result_html(max(items, key=lambda item: item.severity)) + note


def result_words(item: Item) -> str:
    if item.stage == "running":
        return f"Analysing: {item.progress.done / max(item.progress.total, 1):.0%}"
    if item.stage in WAITING:
        return WAITING[item.stage]
    if item.needs_scale:
        return "Needs its scale"
    summary = item.shown_summary
    if summary is None:
        return "Read; the model’s is held back" if item.own_opinion else "Awaits your reading"
    return summary.headline


def result_html(item: Item) -> str:
    words, summary = escape(result_words(item)), item.shown_summary
    if summary is None or item.needs_scale:
        return f'<p class="ul-result"><span class="ul-small">{words}</span></p>'
    swatch = swatch_html(colour_of(item.organ, summary)) if summary.pattern else ""
    share = summary.probabilities.get(summary.pattern)
    note = f"Probability {escape(percent(share))}" if share else ""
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
