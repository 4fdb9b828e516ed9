"""All cases, newest first."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case
from urolens.pages.casework.listing import show_case_row
from urolens.pages.exports.controls import import_control
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.text import heading

PER_PAGE = 12

store = workspace.current().store
with st.container(horizontal=True, vertical_alignment="center"):
    heading("Cases")
    with st.popover("Import a case", icon=":material/upload_file:"):
        import_control()
    if st.button("New case", type="primary", icon=":material/add:"):
        st.switch_page("upload.py")

rows = st.container(gap=None)
shown = choose_page(store.count(Case), per_page=PER_PAGE, key="cases-page")
cases = store.newest(Case, limit=PER_PAGE, skip=shown.start)
with rows:
    for case in cases:
        show_case_row(case, store.items(case.id))
if not cases:
    st.info("There is no case yet. Start one, or open a sample from Home.")
