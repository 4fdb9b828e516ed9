"""All meetings or, at `?meeting=<id>`, one to prepare and present."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Meeting
from urolens.pages.meeting.agenda import show_agenda
from urolens.pages.meeting.listing import show_meetings

if meeting_id := st.query_params.get("meeting"):
    show_agenda(workspace.current().store.get(Meeting, meeting_id))
else:
    show_meetings()
