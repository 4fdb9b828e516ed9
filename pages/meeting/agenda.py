"""One meeting: its cases in order with their views, and the way to present or export it."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.conclusions import rename_meeting
from urolens.cases.records import Case, Item, Meeting
from urolens.cases.views import views_of
from urolens.pages.exports.controls import export_controls
from urolens.pages.meeting.conclusions import show_conclusion
from urolens.pages.meeting.listing import MAX_TITLE_LENGTH, MEETINGS_PAGE, choose_cases
from urolens.pages.meeting.views import show_views
from urolens.pages.report.line import case_line_html
from urolens.pages.widgets.controls import (
    CASE_PAGE,
    case_query,
    choose_page,
    follow_case,
    move_buttons,
    show_stored,
)
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small

PER_PAGE = 15
OPEN_CASE = "meeting-open-case"
"""The session's key for the one case whose views are unfolded."""


def show_agenda(meeting: Meeting) -> None:
    _show_header(meeting)
    rows = st.container(gap=None)
    shown = choose_page(len(meeting.case_ids), per_page=PER_PAGE, key=f"agenda-page-{meeting.id}")
    with rows:
        for case_id in meeting.case_ids[shown]:
            _show_case(meeting, workspace.current().store.get(Case, case_id))
    _offer_cases(meeting)


def _show_header(meeting: Meeting) -> None:
    is_empty = not meeting.case_ids
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(meeting.title)
        key = show_stored(f"hold-{meeting.id}", meeting.holds_back)
        st.toggle(
            "Hold back the model’s opinion",
            help="Presenter mode shows no overlay, result, suggested caption or earlier conclusion "
            "until you ask for it.",
            key=key,
            on_change=_save_holding_back,
            args=(meeting.id, key),
        )
        if st.button("Present", type="primary", icon=":material/play_arrow:", disabled=is_empty):
            st.switch_page("present.py", query_params={"meeting": meeting.id})
        with st.popover("Export", icon=":material/download:", disabled=is_empty):
            if meeting.holds_back:
                st.warning("Exports show the model’s opinion. Hold back is for presenter mode.")
            export_controls(meeting)
        action = st.menu_button("Meeting", ["Rename", "Delete"], key=f"menu-{meeting.id}")
    if action == "Rename":
        _rename(meeting)
    elif action == "Delete":
        _delete(meeting)


def _show_case(meeting: Meeting, case: Case) -> None:
    store = workspace.current().store
    items = store.items(case.id)
    details = [*dict.fromkeys(item.organ.name for item in items), counted(len(items), "image")]
    is_open = st.session_state.get(OPEN_CASE) == case.id
    with st.container(key=f"row-{case.id}"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{meeting.case_ids.index(case.id) + 1}**", width=20)
            st.html(thumbnail_html(next(filter(None, map(thumbnail_url, items)), "")), width=56)
            with st.container(gap=None):
                st.page_link(CASE_PAGE, label=literal(case.alias), query_params=case_query(case.id))
                small(" · ".join(details))
                show_conclusion(case, meeting.id)
            with st.container(width=420, gap=None):
                follow_case(case, items, partial(_show_result, meeting))
            st.button(
                counted(len(views_of(store, case)), "view"),
                icon=f":material/expand_{'less' if is_open else 'more'}:",
                icon_position="right",
                key=f"unfold-{case.id}",
                on_click=st.session_state.update,
                args=[{OPEN_CASE: None if is_open else case.id}],
            )
            move_buttons(
                meeting.case_ids,
                case.id,
                across=False,
                on_swap=partial(_swap, meeting.id),
                on_remove=partial(_remove, meeting.id),
            )
        if is_open:
            show_views(case)


def _show_result(meeting: Meeting, case: Case, items: Sequence[Item]) -> None:
    if items and not case.is_lab_check:
        st.html(case_line_html(case, items, hold_back=meeting.holds_back))
    if unfinished := sum(item.stage != "done" for item in items):
        small(f"{unfinished:,} not yet analysed")


def _offer_cases(meeting: Meeting) -> None:
    with (
        st.form("add-cases", border=False, clear_on_submit=True, width=640),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        chosen = choose_cases("Add cases", key=f"add-{meeting.id}", without=meeting.case_ids)
        if st.form_submit_button("Add"):
            with workspace.current().store.editing(Meeting, meeting.id) as stored:
                stored.case_ids = list(dict.fromkeys(stored.case_ids + chosen))
            st.rerun()


@errors_as_messages()
def _save_holding_back(meeting_id: str, key: str) -> None:
    with workspace.current().store.editing(Meeting, meeting_id) as meeting:
        meeting.holds_back = st.session_state[key]


def _swap(meeting_id: str, one: str, other: str) -> None:
    with workspace.current().store.editing(Meeting, meeting_id) as meeting:
        trade = {one: other, other: one} if {one, other} <= set(meeting.case_ids) else {}
        meeting.case_ids = [trade.get(case_id, case_id) for case_id in meeting.case_ids]


def _remove(meeting_id: str, case_id: str) -> None:
    with workspace.current().store.editing(Meeting, meeting_id) as meeting:
        meeting.case_ids = [other for other in meeting.case_ids if other != case_id]


@st.dialog("Rename the meeting")
@errors_as_messages()
def _rename(meeting: Meeting) -> None:
    with st.form("rename-meeting", border=False):
        title = st.text_input("Title", meeting.title, max_chars=MAX_TITLE_LENGTH).strip()
        if st.form_submit_button("Rename", type="primary"):
            rename_meeting(workspace.current().store, meeting.id, title or meeting.title)
            st.rerun()


@st.dialog("Delete the meeting?")
@errors_as_messages()
def _delete(meeting: Meeting) -> None:
    small("Its cases stay, with their views and conclusions.")
    if st.button("Delete the meeting", type="primary"):
        workspace.current().store.delete(Meeting, meeting.id)
        st.switch_page(MEETINGS_PAGE)
