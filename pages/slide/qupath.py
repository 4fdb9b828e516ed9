"""Take a slide's map and corrections to QuPath, and bring regions back."""

from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.geojson import export_geojson
from urolens.cases.records import Item
from urolens.pages.exports.controls import import_file
from urolens.pages.widgets.text import small
from urolens.reports.formats import file_name
from urolens.server.transfers import geojson_url


def offer_geojson(item: Item) -> None:
    with st.popover("QuPath", icon=":material/swap_horiz:"):
        st.download_button(
            "Download GeoJSON",
            partial(export_geojson, workspace.current().library, item.id),
            file_name(item.title, ".geojson"),
            "application/geo+json",
            icon=":material/download:",
            on_click="ignore",
        )
        small("The corrected map, regions and buds. Drag the file onto this slide in QuPath.")
        import_file("Apply GeoJSON", ".geojson,.json,.gz", geojson_url(item.id))
        small("It replaces this slide’s regions, labels and buds. Undo brings them back.")
