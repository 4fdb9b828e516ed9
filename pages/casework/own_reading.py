"""The clinician's own opinion, findings and notes. Each is saved as soon as it is changed."""

from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.records import NOT_ASSESSED, Item
from urolens.cases.signout import editing
from urolens.cases.signout.entries import ABSENT, PRESENT
from urolens.cases.signout.row import Row
from urolens.cases.signout.rows import is_by_core, is_read, rows_of_image
from urolens.pages.report.line import link_to_report
from urolens.pages.widgets.components import saved_text
from urolens.pages.widgets.controls import show_stored
from urolens.pages.widgets.text import errors_as_messages, heading, literal, small
from urolens.server.texts import notes_url

FINDING_ANSWERS = (NOT_ASSESSED, ABSENT, PRESENT)


@st.fragment
@errors_as_messages()
def show_own_reading(item_id: str) -> None:
    """While the model's opinion is held back, it offers to show that."""
    item = workspace.current().store.get(Item, item_id)
    with st.container(border=True, key="own-reading"):
        heading("Your reading", 3)
        columns = st.grid(2, min_column_width=300)
        with columns.container(gap="xsmall"):
            by_core = is_by_core(item)
            if by_core and (item.entries or item.reported_by):
                _choose_for_each_core(item)
            else:
                _choose_opinion(item)
            if not (by_core and item.entries) or PRESENT in item.findings.values():
                _choose_findings(item)
            if item.is_slide:
                link_to_report(
                    item.case_id, "Report core by core" if by_core else "Open the report"
                )
        with columns.container():
            saved_text("Notes", notes_url(item.id), item.notes)
        if item.is_hidden and st.button(
            "Show the model’s opinion",
            type="primary" if is_read(item) else "secondary",
            icon=":material/visibility:",
        ):
            reveal([item.id])
            st.rerun()


def reveal(item_ids: Sequence[str]) -> None:
    store = workspace.current().store
    with store.transaction():
        for item_id in item_ids:
            with store.editing(Item, item_id) as item:
                item.held_back = False


def _choose_opinion(item: Item) -> None:
    # One that was given under another scale or organ stays on record.
    opinions = [*item.organ.opinions("slide" if item.is_slide else "patch"), item.own_opinion]
    key = show_stored(f"opinion-{item.id}-{item.organ_key}", item.own_opinion or None)
    st.selectbox(
        "Your opinion",
        list(dict.fromkeys(filter(None, opinions))),
        index=None,
        format_func=item.organ.opinion_name,
        placeholder="Not recorded",
        key=key,
        on_change=_save_opinion,
        args=[item.id, key],
    )
    if item.blind_opinion and not item.held_back:
        small(f"Before the model’s was shown: {item.organ.opinion_name(item.blind_opinion)}")


def _choose_for_each_core(item: Item) -> None:
    grid = st.grid(2, min_column_width=140, gap="xsmall")
    for row in rows_of_image(item):
        key = show_stored(f"core-{row.key}", row.own.diagnosis)
        grid.selectbox(
            literal(row.name),
            row.possible_diagnoses,
            index=None,
            format_func=item.organ.opinion_name,
            placeholder="Not recorded",
            key=key,
            on_change=_save_diagnosis,
            args=[row, key],
        )


def _choose_findings(item: Item) -> None:
    if not item.organ.findings:
        return
    with st.expander("Findings", expanded=PRESENT in item.findings.values(), type="compact"):
        grid = st.grid(2, min_column_width=140, gap="xsmall")
        for finding in item.organ.findings:
            stored = item.findings.get(finding, NOT_ASSESSED)
            key = show_stored(f"finding-{item.id}-{finding}", stored)
            args = item.id, finding, key
            grid.selectbox(finding, FINDING_ANSWERS, key=key, on_change=_save_finding, args=args)


@errors_as_messages()
def _save_diagnosis(row: Row, key: str) -> None:
    store = workspace.current().store
    editing.enter(store, row.key, "diagnosis", st.session_state[key], row.own.diagnosis)


@errors_as_messages()
def _save_opinion(item_id: str, key: str) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        item.give_opinion(st.session_state[key] or "")


@errors_as_messages()
def _save_finding(item_id: str, finding: str, key: str) -> None:
    with workspace.current().store.editing(Item, item_id) as item:
        item.findings[finding] = st.session_state[key]
