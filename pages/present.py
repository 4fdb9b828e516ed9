"""Presenter mode, for `?meeting=<id>` or one `?case=<id>`."""

import streamlit as st
from pydantic import validate_call

from urolens import workspace
from urolens.cases.records import Case, Meeting
from urolens.pages.casework.own_reading import reveal
from urolens.pages.meeting.presenter import describe_case
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.text import heading, small
from urolens.pipeline.summary import RESEARCH_NOTICE

store = workspace.current().store
meeting = store.get(Meeting, st.query_params["meeting"]) if "meeting" in st.query_params else None
case_ids = meeting.case_ids if meeting else st.query_params.get_all("case")[:1]
has_ended = "ended" in st.query_params

if not case_ids or (meeting and has_ended):
    st.switch_page("meetings.py", query_params={"meeting": meeting.id} if meeting else {})
elif has_ended:  # The projector is still on, and a case's own page names its files.
    heading("The presentation has ended")
    small("The case’s page shows file names, so switch the projector off first.")
    query = case_query(case_ids[0])
    st.page_link("present.py", label="Present again", query_params=query, icon=":material/replay:")
    st.page_link(CASE_PAGE, label="Open the case", query_params=query, icon=":material/folder:")
else:
    key = meeting.id if meeting else case_ids[0]
    mount(
        "presenter/presenter",
        {
            "key": key,
            "cases": [describe_case(store.get(Case, case_id), meeting) for case_id in case_ids],
            "hold_back": bool(meeting and meeting.holds_back),
            "notice": RESEARCH_NOTICE,
        },
        key=f"presenter-{key}",
        actions={
            "refresh": lambda: None,
            "reveal": validate_call(reveal),
            "leave": lambda: st.query_params.update(ended="1"),
        },
    )
