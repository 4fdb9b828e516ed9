"""A case's views as cards, to be captioned, reordered and removed."""

from functools import partial
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item, View
from urolens.cases.views import editing_views, shown_view, views_of
from urolens.pages.meeting.ordering import move_buttons, swapped
from urolens.pages.meeting.saving import MAX_CAPTION_LENGTH
from urolens.pages.viewer.scene import result_url
from urolens.pages.widgets.errors import errors_as_messages
from urolens.pages.widgets.text import small

CARDS_IN_A_ROW = 3
PICTURE_STYLE = "display:block;width:100%;aspect-ratio:3/2;object-fit:contain"


def visible_views(case: Case) -> list[tuple[View, Item]]:
    store = workspace.current().store
    items = {item.id: item for item in store.items(case.id)}
    pairs = [(view, items[view.item_id]) for view in views_of(store, case)]
    return [(shown, item) for view, item in pairs if (shown := shown_view(view, item))]


def show_views(case: Case) -> None:
    pairs = visible_views(case)
    if not pairs:
        small("No views yet. Choose “Save view” on a slide or a patch.")
    ids = [view.id for view, _ in pairs]
    for first in range(0, len(pairs), CARDS_IN_A_ROW):
        for column, (view, item) in zip(st.columns(CARDS_IN_A_ROW), pairs[first:], strict=False):
            with column, st.container(border=True, gap="xsmall", key=f"view-{view.id}"):
                _show_card(view, item, ids)


def _show_card(view: View, item: Item, ids: list[str]) -> None:
    look = view.model_dump_json(exclude={"id", "created", "caption", "suggested"})
    st.html(
        f'<img src="{escape(result_url(item, "view.jpg", view=look))}" loading="lazy" '
        f'alt="View {ids.index(view.id) + 1}" style="{PICTURE_STYLE}">'
    )
    key = f"caption-{view.id}"
    st.text_input(
        f"Caption of view {ids.index(view.id) + 1}",
        view.caption,
        live="150ms",  # Else a click on a link would leave the page before the text is sent.
        max_chars=MAX_CAPTION_LENGTH,
        placeholder="Add a caption",
        label_visibility="collapsed",
        key=key,
        on_change=_caption,
        args=(item.case_id, view.id, key),
    )
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        small(f"{ids.index(view.id) + 1}. {item.title}{', suggested' if view.suggested else ''}")
        move_buttons(
            ids,
            view.id,
            across=True,
            on_swap=partial(_swap, item.case_id),
            on_remove=partial(_remove, item.case_id),
        )


@errors_as_messages()
def _caption(case_id: str, view_id: str, key: str) -> None:
    with editing_views(workspace.current().store, case_id) as views:
        for view in views:
            if view.id == view_id:
                view.caption = st.session_state[key].strip()


def _swap(case_id: str, one: str, other: str) -> None:
    with editing_views(workspace.current().store, case_id) as views:
        by_id = {view.id: view for view in views}
        views[:] = [by_id[view_id] for view_id in swapped(list(by_id), one, other)]


def _remove(case_id: str, view_id: str) -> None:
    with editing_views(workspace.current().store, case_id) as views:
        views[:] = [view for view in views if view.id != view_id]
