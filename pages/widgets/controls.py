"""Controls that several pages share: links to a case, paging, and the ordering of a list."""

import math
from collections.abc import Callable, Sequence
from typing import NoReturn

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.pages.widgets.text import errors_as_messages

CASE_PAGE = "case.py"
REFRESH_S = 2


def case_query(case_id: str, item_id: str | None = None) -> dict[str, str]:
    return {"case": case_id} | ({"item": item_id} if item_id else {})


def open_case(case_id: str, item_id: str | None = None) -> NoReturn:
    st.switch_page(CASE_PAGE, query_params=case_query(case_id, item_id))


def show_stored(key: str, stored: object) -> str:
    """Make a widget show what is stored, which another window may have changed. Returns `key`."""
    if st.session_state.get(key) != stored:
        st.session_state[key] = stored
    return key


def follow_case(
    case: Case, items: Sequence[Item], draw: Callable[[Case, Sequence[Item]], None]
) -> None:
    """Draw part of a case's row, and afresh every few seconds if its images are being analysed.

    The page itself is left alone, so a dialog that is open stays open.
    """
    if not any(item.is_busy for item in items):
        draw(case, items)
        return

    @st.fragment(run_every=REFRESH_S)
    @errors_as_messages()
    def refresh() -> None:
        store = workspace.current().store
        draw(store.get(Case, case.id), store.items(case.id))

    refresh()


def choose_page(count: int, *, per_page: int, key: str) -> slice:
    """The part of a list to show. The control is drawn only where there are several pages."""
    pages = math.ceil(count / per_page)
    page = st.pagination(pages, key=key, persist_state="session") if pages > 1 else 1
    return slice((page - 1) * per_page, page * per_page)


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
