"""A case as one row of the list of cases."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens.cases.records import Case, Item
from urolens.pages.casework.dialogs import delete_case, rename_case
from urolens.pages.casework.standing import standing_html
from urolens.pages.widgets.links import CASE_PAGE, case_query
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.text import counted, literal, small


def show_case_row(case: Case, items: Sequence[Item]) -> None:
    organs = ", ".join(dict.fromkeys(item.organ.name for item in items))
    details = [organs, counted(len(items), "image"), f"{case.created.astimezone():%d %b %Y, %H:%M}"]
    with st.container(horizontal=True, vertical_alignment="center", key=f"row-{case.id}"):
        st.html(thumbnail_html(next(filter(None, map(thumbnail_url, items)), "")), width=56)
        with st.container(gap=None):
            st.page_link(CASE_PAGE, label=literal(case.alias), query_params=case_query(case.id))
            small(" · ".join(filter(None, details)))
        if items:
            st.html(_result_html(items), width=330)
        action = st.menu_button(
            "Edit", ["Rename", "Delete"], key=f"edit-{case.id}", type="tertiary"
        )
    if action == "Rename":
        rename_case(case)
    elif action == "Delete":
        delete_case(case)


def _result_html(items: Sequence[Item]) -> str:
    """The most severe result stands for several, with a word on those that are still open."""
    notes = ["The most severe image"] if len(items) > 1 else []
    if notes and (unread := sum(item.severity[0] < 0 for item in items)):
        notes = [] if unread == len(items) else [f"{notes[0]}; {unread:,} without an opinion"]
    note = "".join(f'<p class="ul-small">{escape(line)}</p>' for line in notes)
    return standing_html(max(items, key=lambda item: item.severity)) + note
