"""Start a case or, at `?case=<id>`, add images to one."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.pages.intake.drop_zone import drop_zone
from urolens.pages.intake.order import choose_order
from urolens.pages.intake.slide_folder import browse_slides
from urolens.pages.widgets.controls import open_case
from urolens.pages.widgets.text import heading

PROMPT = "Drop patches, slides or folders here"
HINT = (
    "PNG, JPEG or TIFF from about 100 µm across, and whole slides such as SVS, NDPI or OME-TIFF. "
    "Give MIRAX and DICOM slides as a folder or a zip. Images go only to the computer that runs "
    "UroLens."
)


def open_added(case_id: str, item_ids: list[str]) -> None:
    store = workspace.current().store
    if any(store.get(Item, item_id).case_id != case_id for item_id in item_ids):
        st.switch_page("cases.py")
    open_case(case_id, item_ids[0] if len(item_ids) == 1 else None)


space = workspace.current()
case = space.store.get(Case, st.query_params["case"]) if "case" in st.query_params else None
heading(f"Add images to {case.alias}" if case else "New case")

choices, files = st.columns([1, 2], gap="large")
with choices:
    order = choose_order(case)
with files:
    drop_zone(order, prompt=PROMPT, hint=HINT, key="drop-zone", on_stored=open_added)
    if space.settings.slides:
        heading("Or pick from the slide folder", 3)
        if linked := browse_slides(space.settings.slides, order):
            open_added(linked[0].case_id, [item.id for item in linked])
