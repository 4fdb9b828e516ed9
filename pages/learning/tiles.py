"""A gallery's tile for a labelled patch or field, which leads to its case."""

from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.pictures import fetched_picture_html
from urolens.pages.widgets.summary import swatch_html
from urolens.pages.widgets.text import literal
from urolens.pipeline.fields import Box
from urolens.pipeline.organs import Organ

PICTURE_PX = 400


def show_tile(item: Item, field: int | None, box: Box, caption_html: str, *, key: str) -> None:
    alias = workspace.current().store.get(Case, item.case_id).alias
    query = case_query(item.case_id, item.id)
    if item.is_slide:
        query["field"] = str(field)
    with st.container(key=f"tile-{key}-{item.id}-{field}", gap=None, height="stretch"):
        st.html(fetched_picture_html(item, box, PICTURE_PX))
        st.page_link(CASE_PAGE, label=literal(f"{alias}, {item.title}"), query_params=query)
        st.html(caption_html)


def label_html(organ: Organ, key: str) -> str:
    """With its colour. A demo sample's label is its source's own words, and has none."""
    label = organ.labels.get(key)
    return swatch_html(label.colour) + escape(label.name) if label else escape(key)
