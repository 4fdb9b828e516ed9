"""Images that got no opinion: the cause, and the way on."""

from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.pages.casework.own_reading import show_own_reading
from urolens.pages.widgets.close_up import COLUMNS
from urolens.pages.widgets.errors import errors_as_messages
from urolens.pages.widgets.pictures import thumbnail_html, thumbnail_url
from urolens.pages.widgets.summary import show_provenance, show_summary
from urolens.pages.widgets.text import counted
from urolens.pipeline.organs import ORGANS, Organ
from urolens.pipeline.summary import Summary


def show_failure(item: Item, failure: Summary) -> None:
    explanation, picture = st.columns(COLUMNS, gap="medium")
    if url := thumbnail_url(item):
        picture.html(thumbnail_html(url))
    with explanation:
        show_summary(item.organ, failure)
        if other := ORGANS.get(failure.suggested_organ):
            _offer(other, [item])
        elif failure.status == "error":
            st.button("Try again", on_click=_analyse_again, args=[[item], None])
        show_provenance(item)
        show_own_reading(item.id)


def offer_other_organs(items: Sequence[Item]) -> None:
    """One click for all of a batch that was refused for having another organ's stain."""
    for organ in ORGANS.values():
        alike = [one for one in items if one.original and one.original.suggested_organ == organ.key]
        if alike:
            with st.container(border=True, horizontal=True, vertical_alignment="center"):
                images = counted(len(alike), "image")
                st.text(f"The stain of {images} looks like {organ.stain_name}.", width="stretch")
                _offer(organ, alike)


def _offer(organ: Organ, items: Sequence[Item]) -> None:
    label = f"Analyse as {organ.name.lower()}"
    st.button(label, type="primary", on_click=_analyse_again, args=[items, organ.key])


@errors_as_messages()
def _analyse_again(items: Sequence[Item], organ_key: str | None) -> None:
    for item in items:
        workspace.current().analyse_again(item.id, organ=organ_key)
