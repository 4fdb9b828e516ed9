"""The clinician's own opinion, findings and notes. Each is saved as soon as it is changed."""

from typing import Any

import streamlit as st

from urolens import workspace
from urolens.cases.records import NOT_ASSESSED, Item
from urolens.pages.casework.notes import show_notes
from urolens.pages.widgets.errors import errors_as_messages
from urolens.pages.widgets.text import heading, small

FINDING_ANSWERS = (NOT_ASSESSED, "Absent", "Present")


def show_own_reading(item: Item, *, first: bool) -> None:
    """`first` asks for the opinion alone, and then lets the model’s be shown."""
    with st.container(border=True):
        if first:
            _ask_before_showing(item)
        else:
            _edit_reading(item.id)


def _ask_before_showing(item: Item) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        opinion = _choose_opinion(
            item, "Your opinion, before the model’s", f"blind-{item.id}", width=340
        )
        st.button(
            "Record it and show the model’s",
            type="primary",
            disabled=not opinion,
            on_click=_reveal,
            args=[item.id, opinion],
        )
        st.button("Show without recording", type="tertiary", on_click=_reveal, args=[item.id, None])


@st.fragment
@errors_as_messages()
def _edit_reading(item_id: str) -> None:
    item = workspace.current().store.get(Item, item_id)
    heading("Your reading", 3)
    opinion, *findings, notes = st.columns([1, 2, 2] if item.organ.findings else [1, 4])
    with opinion:
        key = f"opinion-{item.id}-{item.organ_key}"
        _follow_store(key, item.own_opinion or None)
        _choose_opinion(item, "Your opinion", key, on_change=_save_opinion, args=[item.id, key])
        if item.own_opinion_was_blind:
            small("Recorded before the model’s was shown.")
    for column in findings:
        grid = column.grid(2, min_column_width=150)
        for finding in item.organ.findings:
            key = f"finding-{item.id}-{finding}"
            _follow_store(key, item.findings.get(finding, NOT_ASSESSED))
            grid.selectbox(
                finding,
                FINDING_ANSWERS,
                key=key,
                on_change=_save_finding,
                args=[item.id, finding, key],
            )
    with notes:
        show_notes(item)


def _follow_store(key: str, stored: str | None) -> None:
    """Another window may have changed it, or it may not have been saved."""
    if st.session_state.get(key) != stored:
        st.session_state[key] = stored


def _choose_opinion(item: Item, label: str, key: str, **options: Any) -> str | None:
    names = item.organ.opinions("slide" if item.is_slide else "patch")
    if item.own_opinion:  # One given under another scale or organ stays on record.
        names = names | {item.own_opinion: names.get(item.own_opinion, item.own_opinion)}
    return st.selectbox(
        label,
        list(names),
        index=None,
        format_func=names.__getitem__,
        placeholder="Not recorded",
        key=key,
        **options,
    )


@errors_as_messages()
def _reveal(item_id: str, opinion: str | None) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        if opinion:
            item.own_opinion, item.own_opinion_was_blind = opinion, item.held_back
        item.held_back = False


@errors_as_messages()
def _save_opinion(item_id: str, key: str) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        item.own_opinion, item.own_opinion_was_blind = st.session_state[key] or "", False


@errors_as_messages()
def _save_finding(item_id: str, finding: str, key: str) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        item.findings[finding] = st.session_state[key]
