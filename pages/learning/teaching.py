"""The teaching screen: a hand of fields, and the labels that it has given."""

from contextlib import suppress
from functools import partial

import numpy as np
import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError
from urolens.figures.scale_bar import bar_length_um, length_text
from urolens.learning.labels import Source, labels_of
from urolens.learning.teaching import Card, deal_hand, teach
from urolens.pages.learning.tiles import label_html, show_tile
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.scene import Json
from urolens.pages.widgets.text import counted, errors_as_messages, small
from urolens.pipeline.fields import Box
from urolens.pipeline.organs import Organ
from urolens.server.pictures import tissue_url

FIELD_PX = 720
SURROUNDINGS_PX = 600
SURROUNDINGS_FIELDS = 4
TAUGHT_PER_PAGE = 18
SHORTCUTS = {"benign": "b", "carcinoma": "c", "G3": "3", "G4": "4", "G5": "5"}
SHORTCUTS |= {"non-tumour": "1", "mild": "2", "infiltrative": "3"}


def show_hand(organ: Organ) -> None:
    state = f"hand-{organ.key}"
    if not st.session_state.get(state):
        st.session_state[state] = deal_hand(workspace.current().store, organ)
    hand: list[Card] = st.session_state[state]
    if not (cards := _describe_hand(hand)):
        del st.session_state[state]
        if hand:
            st.rerun()
        st.info(
            f"There is no {organ.name.lower()} field left to label. Add slides or patches from "
            "your lab, of ten cases or more. Drawn samples are not dealt."
        )
        return
    content = {
        "cards": cards,
        "choices": [vars(one) | {"shortcut": SHORTCUTS[key]} for key, one in organ.labels.items()],
    }
    actions = {"label": partial(_label, hand), "deal": partial(_end_hand, state)}
    mount("teaching/hand", content, key=f"teaching-{organ.key}", actions=actions)
    small(
        "Label the worst that you see in the field; skip it if you cannot tell. The model’s "
        "opinion is not shown, and these labels change no case’s result."
    )


def show_taught(organ: Organ) -> None:
    store = workspace.current().store
    taught = [
        (item, label)
        for item in reversed(store.items_with_labels(organ.key))
        if item.taught
        for label in labels_of(store, item)
        if label.source == Source.TAUGHT
    ]
    small(f"{counted(len(taught), 'field')} labelled here.")
    page = choose_page(len(taught), per_page=TAUGHT_PER_PAGE, key=f"taught-{organ.key}")
    grid = st.grid(6, min_column_width=190)
    for item, label in taught[page]:
        assert label.field is not None
        with grid.container(gap=None):
            show_tile(item, label.field, label.box, label_html(organ, label.key), key="taught")
            st.button(
                "Take back",
                type="tertiary",
                icon=":material/undo:",
                key=f"take-back-{item.id}-{label.field}",
                on_click=errors_as_messages()(teach),
                args=[store, Card(item.id, item.run, label.field, label.box), None],
            )


def _label(hand: list[Card], card: str, label: str) -> None:
    for one in hand:
        if _name(one) == card:
            teach(workspace.current().store, one, label)


def _end_hand(state: str) -> None:
    st.session_state.pop(state, None)


def _name(card: Card) -> str:
    return f"{card.item_id}-{card.run}-{card.field}"


def _describe_hand(hand: list[Card]) -> list[Json]:
    """Without the cards of images that have since been deleted or analysed again."""
    store, described = workspace.current().store, []
    with store.connected():
        for card in hand:
            with suppress(NotFoundError):
                if (item := store.get(Item, card.item_id)).run == card.run:
                    described.append(_describe(item, card))
    return described


def _describe(item: Item, card: Card) -> Json:
    assert item.geometry
    corner, size = np.array(card.box[:2]), np.array(card.box[2:])
    image = np.maximum(item.geometry.extent[2:], corner + size)
    wide = np.minimum(SURROUNDINGS_FIELDS * size, image)
    start = np.clip(corner + (size - wide) / 2, 0, image - wide)
    surroundings = {
        "url": tissue_url(item.id, Box(*start, *wide), SURROUNDINGS_PX),
        "frame": [*((corner - start) / wide).tolist(), *(size / wide).tolist()],
    }
    bar_um = bar_length_um(card.box.width_um)
    return {
        "name": _name(card),
        "label": item.taught.get(card.field),
        "url": tissue_url(item.id, card.box, FIELD_PX),
        "shape": card.box.width_um / card.box.height_um,
        "bar_share": bar_um / card.box.width_um,
        "bar_text": length_text(bar_um, assumed=item.has_assumed_scale),
        "surroundings": surroundings if (wide > 1.2 * size).any() else None,
    }
