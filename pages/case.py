"""One case, at `?case=<id>`: its gallery or, with `&item=<id>`, one image."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case
from urolens.pages.casework.gallery import show_gallery
from urolens.pages.casework.header import show_header, show_specimen_summary
from urolens.pages.casework.image import offer_other_organs, show_item
from urolens.pages.intake.scale import ask_for_missing_scales
from urolens.pages.meeting.views import show_views

if "case" not in st.query_params:
    st.switch_page("cases.py")

store = workspace.current().store
case = store.get(Case, st.query_params["case"])
items = store.items(case.id)
item_id = items[0].id if len(items) == 1 else st.query_params.get("item")
position = next((index for index, item in enumerate(items) if item.id == item_id), None)

if show_header(case) == "Saved views":
    show_views(case)
elif position is not None:
    show_item(items, position)
elif items:
    ask_for_missing_scales(items)
    offer_other_organs(items)
    show_specimen_summary(items)
    show_gallery(case, items)
else:
    st.info("This case holds no image.")
