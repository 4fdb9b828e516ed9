"""A box for notes, which the browser saves as they are typed."""

from urolens.cases.records import Item
from urolens.pages.widgets.scripts import component_beside
from urolens.server.notes import notes_url

_notes = component_beside(__file__)


def show_notes(item: Item) -> None:
    _notes(key=f"notes-{item.id}", data={"url": notes_url(item.id), "notes": item.notes})
