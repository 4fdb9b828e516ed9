"""All cases: to search, filter, sort, and export as a table."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case
from urolens.cohort.finding import find_cases
from urolens.pages.casework.listing import choose_cases, show_case_row
from urolens.pages.exports.controls import import_control
from urolens.pages.exports.tables import table_controls
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.text import counted, heading, small
from urolens.pipeline.organs import BLADDER, PROSTATE

PER_PAGE = 12

store = workspace.current().store
total = store.count(Case)
with st.container(horizontal=True, vertical_alignment="center"):
    heading("Cases")
    table_menu = st.container(width="content")
    with st.popover("Import a case", icon=":material/upload_file:"):
        import_control()
    if st.button("New case", type="primary", icon=":material/add:"):
        st.switch_page("upload.py")

if total:
    wanted, order = choose_cases(page_key="cases-page")
    found = find_cases(store, wanted, order)
    count = counted(total, "case")
    count = count if len(found) == total else f"{len(found):,} of {count}"
    with table_menu.popover("Export a table", icon=":material/table:", disabled=not found):
        small(f"{count}, as listed.")
        has_trees = wanted.organ != BLADDER.key and bool(store.newest_items(PROSTATE.key, limit=1))
        table_controls(found, "Cases", has_trees=has_trees, key="table", organ_key=wanted.organ)
    small(count)
    rows = st.container(gap=None)
    shown = choose_page(len(found), per_page=PER_PAGE, key="cases-page")
    with rows:
        for case, items in store.cases_with_items(found[shown]):
            show_case_row(case, items)
    if not found:
        st.info("No case meets this search and these filters.")
else:
    st.info("There is no case yet. Start one, or open a sample from Home.")
