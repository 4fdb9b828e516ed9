"""Reorder and remove the entries of a list: a case's views, or a meeting's cases."""

from collections.abc import Callable, Sequence

import streamlit as st

from urolens.pages.widgets.errors import errors_as_messages


def move_buttons(
    ids: Sequence[str],
    entry: str,
    *,
    across: bool,
    on_swap: Callable[[str, str], None],
    on_remove: Callable[[str], None],
) -> None:
    """Entries are named by id, not by place, as the list may have changed in another window."""
    padded = [None, *ids, None]
    place = padded.index(entry)
    moves = {
        "Earlier": (padded[place - 1], "arrow_back" if across else "arrow_upward"),
        "Later": (padded[place + 1], "arrow_forward" if across else "arrow_downward"),
    }
    for label, (other, icon) in moves.items():
        _button(label, icon, on_swap, entry, other)
    _button("Remove", "close", on_remove, entry)


def swapped(ids: Sequence[str], one: str, other: str) -> list[str]:
    trade = {one: other, other: one} if one in ids and other in ids else {}
    return [trade.get(entry, entry) for entry in ids]


def _button(label: str, icon: str, action: Callable[..., None], *ids: str | None) -> None:
    st.button(
        f":material/{icon}:",
        help=label,
        type="tertiary",
        key=f"{label.lower()}-{ids[0]}",
        disabled=None in ids,
        on_click=errors_as_messages()(action),
        args=ids,
    )
