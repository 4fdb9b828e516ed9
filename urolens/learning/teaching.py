"""The labels that are given on the teaching screen."""

from typing import NamedTuple

from urolens.cases.records import Item
from urolens.cases.store import Store
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.fields import Box

SKIPPED = ""


class Card(NamedTuple):
    """A field to be labelled."""

    item_id: str
    run: int
    field: int
    box: Box


def teach(store: Store, card: Card, label: str | None) -> None:
    """Keep a label or SKIPPED, after which the field is not dealt again. None takes it back."""
    with store.editing(Item, card.item_id) as item:
        if item.run != card.run:
            raise UroLensError("This image has been analysed again, so the label was not kept.")
        if label is None:
            item.taught.pop(card.field, None)
        else:
            item.taught[card.field] = label and item.organ.labels[label].key
