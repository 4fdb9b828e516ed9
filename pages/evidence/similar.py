"""The labelled tissue in this installation that is most like a patch or a field."""

from contextlib import suppress
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.library import in_viewer
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError
from urolens.learning.labels import Label, Source
from urolens.learning.similar import Found, find_similar
from urolens.pages.learning.tiles import PICTURE_PX, label_html, show_tile
from urolens.pages.widgets.pictures import fetched_picture_html
from urolens.pages.widgets.text import counted, errors_as_messages, small

REFRESH_S = 1.0


def show_similar(item: Item, field: int | None) -> None:
    with errors_as_messages():
        found = _find(item, field)
        if found.unread_images:
            _show_while_reading(item, field)
        elif found.matches:
            _show_matches(item, field, found)
        else:
            st.info(
                f"There is no other labelled {item.organ.name.lower()} tissue here yet. Give your "
                "opinion on patches, label fields, or build the demo on Home."
            )


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _show_while_reading(item: Item, field: int | None) -> None:
    found = _find(item, field)
    if not found.unread_images:
        st.rerun()
    small(f"The labels of {counted(found.unread_images, 'more image')} are being read…")
    if found.matches:
        _show_matches(item, field, found)


def _find(item: Item, field: int | None) -> Found:
    return in_viewer(find_similar, workspace.current().store.folder, item.id, field)


def _show_matches(item: Item, field: int | None, found: Found) -> None:
    small(
        f"The most alike of {found.searched:,} labelled patches and fields, as the model sees "
        "them. With few to choose from, even the nearest may be quite unlike this."
    )
    store = workspace.current().store
    with st.grid(4, min_column_width=150, gap="xsmall"):
        with st.container(gap="xsmall", border=True, height="stretch"):
            close_up = workspace.current().library.close_up(item, field)
            st.html(fetched_picture_html(item, close_up.box, PICTURE_PX))
            small("This patch" if field is None else "This field")
        for label in found.matches:
            with suppress(NotFoundError):
                other = store.get(Item, label.item_id)
                show_tile(other, label.field, label.box, _caption(other, label), key="similar")


def _caption(item: Item, label: Label) -> str:
    is_published = label.source == Source.DEMO
    whose = "Its source’s label" if is_published else "Your label"
    about = escape(item.provenance if is_published else label.source)
    name = label_html(item.organ, label.key)
    return f'{name}<p class="ul-small" title="{about}">{whose}</p>'
