"""Take a slide's map and corrections to QuPath, and bring regions back."""

from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.geojson import apply_geojson, export_geojson
from urolens.cases.records import Item
from urolens.pages.widgets.text import errors_as_messages, small
from urolens.reports.formats import file_name


def offer_geojson(item: Item) -> None:
    space, count_key = workspace.current(), f"geojson-applied-{item.id}"
    applied = st.session_state.get(count_key, 0)
    with st.popover("QuPath", icon=":material/swap_horiz:", key=f"qupath-{item.id}-{applied}"):
        st.download_button(
            "Download GeoJSON",
            partial(export_geojson, space.library, item.id),
            file_name(item.title, ".geojson"),
            "application/geo+json",
            icon=":material/download:",
            on_click="ignore",
        )
        small("The corrected map, regions and buds. Drag the file onto this slide in QuPath.")
        file = st.file_uploader(
            "Apply GeoJSON", ["geojson", "json", "gz"], key=f"geojson-{item.id}-{applied}"
        )
        small("It replaces this slide’s regions, labels and buds. Undo brings them back.")
        with errors_as_messages():
            if file:
                with space.correcting(item.id) as review:
                    apply_geojson(space.library, item.id, file.getvalue(), review)
                st.session_state[count_key] = applied + 1  # A new key empties the uploader.
                st.rerun()
