"""The list of meetings, and the choice of cases for one."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Meeting
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.text import counted, heading, literal, small

PER_PAGE = 8
ALIASES_NAMED = 8
MEETINGS_PAGE = "meetings.py"
MAX_TITLE_LENGTH = 80


def show_meetings() -> None:
    store = workspace.current().store
    heading("Meetings")
    listing, new = st.columns([3, 2], gap="large")
    with new:
        _offer_new()
    with listing:
        rows = st.container(gap=None)
        shown = choose_page(store.count(Meeting), per_page=PER_PAGE, key="meetings-page")
        meetings = store.newest(Meeting, limit=PER_PAGE, skip=shown.start)
    with rows:
        for meeting in meetings:
            _show_row(meeting)
        if not meetings:
            st.info(
                "A meeting is a list of cases to present in order. Each case comes with suggested "
                "views, so it can be shown as soon as it is on the list."
            )


def _show_row(meeting: Meeting) -> None:
    store, query = workspace.current().store, {"meeting": meeting.id}
    aliases = [store.get(Case, case_id).alias for case_id in meeting.case_ids[:ALIASES_NAMED]]
    more = ", …" if len(meeting.case_ids) > ALIASES_NAMED else ""
    details = [counted(len(meeting.case_ids), "case"), ", ".join(aliases) + more]
    with st.container(key=f"row-{meeting.id}", gap=None):
        st.page_link(MEETINGS_PAGE, label=literal(meeting.title), query_params=query)
        small(" · ".join(filter(None, details)))


def _offer_new() -> None:
    usual_title = f"Tumour board, {datetime.now():%d %b %Y}"
    with st.form("new-meeting", enter_to_submit=False):
        heading("New meeting", 3)
        title = st.text_input("Title", max_chars=MAX_TITLE_LENGTH, placeholder=usual_title)
        case_ids = choose_cases("Cases, in the order of discussion", key="new-meeting-cases")
        if st.form_submit_button("Create meeting", type="primary"):
            meeting = Meeting(title=title.strip() or usual_title, case_ids=case_ids)
            workspace.current().store.add(meeting)
            st.switch_page(MEETINGS_PAGE, query_params={"meeting": meeting.id})


def choose_cases(label: str, *, key: str, without: Collection[str] = ()) -> list[str]:
    """Their ids, in the order in which they were picked. The newest are offered first."""
    cases = [case for case in workspace.current().store.newest(Case) if case.id not in without]
    names = {case.id: f"{case.alias} · {case.created.astimezone():%d %b %Y}" for case in cases}
    # Streamlit tells options apart by their labels, and two cases may share an alias.
    uses = Counter(names.values())
    return st.multiselect(
        label,
        list(names),
        format_func=lambda one: names[one] + (f" · {one[:6]}" if uses[names[one]] > 1 else ""),
        placeholder="Choose, or type an alias" if cases else "There is no case to add",
        key=key,
    )
