"""Presenter mode, for `?meeting=<id>` or one `?case=<id>`. `&hold=1` holds the opinions back."""

import streamlit as st
from pydantic import validate_call

from urolens import workspace
from urolens.cases.records import Case, Item, Meeting
from urolens.pages.meeting.programme import describe_case
from urolens.pages.viewer.component import mount
from urolens.pages.widgets.links import open_case
from urolens.pipeline.summary import RESEARCH_NOTICE

store = workspace.current().store


@validate_call
def conclude(case_id: str, conclusion: str) -> str:
    with store.editing(Case, case_id) as case:
        case.conclusion = conclusion
    return "Conclusion recorded on the case."


@validate_call
def reveal(item_id: str) -> None:
    with store.editing(Item, item_id) as item:
        item.held_back = False


def leave() -> None:
    st.session_state["leave-presenter"] = True


meeting_id, only_case_id = st.query_params.get("meeting"), st.query_params.get("case")
case_ids = (
    store.get(Meeting, meeting_id).case_ids if meeting_id else list(filter(None, [only_case_id]))
)
if st.session_state.pop("leave-presenter", False) or not case_ids:
    if only_case_id:
        open_case(only_case_id)
    st.switch_page("meetings.py", query_params={"meeting": meeting_id} if meeting_id else {})

mount(
    "presenter/presenter",
    {
        "key": meeting_id or only_case_id,
        "cases": [describe_case(store.get(Case, case_id)) for case_id in case_ids],
        "hold_back": st.query_params.get("hold") == "1",
        "notice": RESEARCH_NOTICE,
    },
    key=f"presenter-{meeting_id or only_case_id}",
    actions={"conclude": conclude, "reveal": reveal, "leave": leave},
)
