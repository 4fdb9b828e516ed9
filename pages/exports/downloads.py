"""Download a figure or a table for a talk. Each file is made when its button is clicked."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item, View
from urolens.figures.scores import MAP_TITLE, provenance, score_tables
from urolens.pipeline.evaluation import Evaluation, Scores, Table
from urolens.pipeline.models import Card
from urolens.reports import downloads
from urolens.reports.formats import DECK, file_name

ICON = ":material/download:"
PICTURE = "Picture, 300 dpi"


def table_download(table: Table, key: str) -> None:
    _table_menu(table, partial(downloads.table_picture, table), key)


def confusion_download(scores: Scores, key: str) -> None:
    _table_menu(score_tables(scores).confusion, partial(downloads.confusion_picture, scores), key)


def gain_download(gain: Table, key: str) -> None:
    _table_menu(gain, partial(downloads.gain_picture, gain), key)


def map_download(evaluation: Evaluation, key: str) -> None:
    picture = partial(downloads.map_picture, evaluation)
    _menu(downloads.map_rows(evaluation), picture, [MAP_TITLE, evaluation.command], key)


def measures_download(item: Item, field: int | None, key: str) -> None:
    """A patch's or a field's measures among those of each pattern."""
    evidence = workspace.current().library.close_up(item, field).evidence
    picture = partial(downloads.measures_picture, evidence, item)
    about = [f"{item.title} measures", "Percentiles are those of the model’s training data."]
    _menu(
        downloads.measures_rows(evidence.measures, item),
        picture,
        [*about, evidence.measures_note],
        key,
    )


def view_download(item: Item, view: View, key: str) -> None:
    picture = partial(downloads.view_picture, workspace.current().library, item, view)
    name = f"{item.title} {'trees' if view.trees != 'none' else 'view'}"
    _button(PICTURE, picture, file_name(name, ".png"), key, icon=ICON)


def deck_download(title: str, evaluation: Evaluation, key: str, card: Card | None = None) -> None:
    deck = partial(downloads.performance_deck, title, evaluation, card)
    _button("Export as a deck", deck, file_name(title, DECK.suffix), key, icon=ICON)


def _table_menu(table: Table, picture: Callable[[], bytes], key: str) -> None:
    _menu([table.columns, *table.rows], picture, [table.title, provenance(table)], key)


def _menu(
    rows: downloads.Rows, picture: Callable[[], bytes], about: Sequence[str], key: str
) -> None:
    """`about` starts with the title."""
    files: dict[str, tuple[str, Callable[[], bytes]]] = {
        ".png": (PICTURE, picture),
        ".csv": ("CSV", partial(downloads.csv_file, rows)),
        ".xlsx": ("Excel", partial(downloads.xlsx_file, rows, about)),
    }
    with st.popover("Download", icon=ICON, type="tertiary", key=f"download-{key}"):
        for suffix, (label, make) in files.items():
            _button(label, make, file_name(about[0], suffix), key + suffix)


def _button(
    label: str, make: Callable[[], bytes], name: str, key: str, *, icon: str | None = None
) -> None:
    st.download_button(label, make, name, key=f"file-{key}", icon=icon, on_click="ignore")
