"""One case, at `?case=<id>`: its gallery, one image (`&item=<id>`) or a section (`&show=`)."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case
from urolens.pages.casework.gallery import show_gallery
from urolens.pages.casework.header import show_header
from urolens.pages.casework.image import offer_other_organs, show_item
from urolens.pages.intake.scale import ask_for_missing_scales
from urolens.pages.meeting.views import show_views
from urolens.pages.report.form import show_case_result, show_report

if "case" not in st.query_params:
    st.switch_page("cases.py")

store = workspace.current().store
case = store.get(Case, st.query_params["case"])
items = store.items(case.id)
item_id = items[0].id if len(items) == 1 else st.query_params.get("item")
position = next((index for index, item in enumerate(items) if item.id == item_id), None)

section = show_header(case)
if section == "Saved views":
    show_views(case)
elif section == "Report" and items:
    show_report(case, items)
elif position is not None:
    show_item(items, position)
elif items:
    ask_for_missing_scales(items)
    offer_other_organs(items)
    show_case_result(case, items)
    show_gallery(case, items)
else:
    st.info("This case holds no image.")
