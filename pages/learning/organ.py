"""The organ that a page is about, kept in its address."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.pipeline.organs import ORGANS, PROSTATE, Organ


def organ_switch() -> Organ:
    """It starts at the organ of the newest image."""
    if (shown := st.query_params.get("organ", "")) not in ORGANS:
        newest = workspace.current().store.newest(Item, limit=1)
        # Not written to the address, where it would trap the browser's Back button.
        shown = newest[0].organ_key if newest else PROSTATE.key
    key = st.segmented_control(
        "Organ",
        list(ORGANS),
        default=shown,
        required=True,
        format_func=lambda key: ORGANS[key].name,
        key=f"learning-organ-{shown}",
        label_visibility="collapsed",
    )
    if key != shown:
        st.query_params.from_dict({"organ": key})
        st.rerun()
    return ORGANS[key]
