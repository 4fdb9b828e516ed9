"""Scores and tables, each with its role made plain."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens.figures.scores import ROLE_NAMES, class_name, score_tables
from urolens.pages.exports.downloads import confusion_download, gain_download, table_download
from urolens.pages.widgets.text import heading, small, table
from urolens.pipeline.evaluation import Role, Scores, Table
from urolens.reports.downloads import gain_picture

ROLE_STYLES: dict[Role, str] = {
    "report": "ul-graded",
    "development": "ul-uncertain",
    "given": "",
    "published": "",
}


def choose_result(label: str, results: Sequence[Scores | Table], key: str) -> int:
    return st.selectbox(
        label, range(len(results)), format_func=lambda index: results[index].title, key=key
    )


def show_chosen_scores(scores: Sequence[Scores], key: str) -> None:
    index = choose_result("Test", scores, f"scores-{key}")
    show_scores(scores[index], f"{key}-{index}")


def show_scores(scores: Scores, key: str) -> None:
    tables = score_tables(scores)
    figures, confusion = st.columns(2, gap="large")
    with figures:
        _introduce(scores)
        st.html(_figures_html(scores))
        table_download(tables.overall, f"overall-{key}")
    with confusion:
        with st.container(horizontal=True, vertical_alignment="center"):
            heading("Confusion matrix", 3)
            confusion_download(scores, f"confusion-{key}")
        st.html(_confusion_html(scores))
    with st.container(horizontal=True, vertical_alignment="center"):
        heading("By class, and averages", 3)
        table_download(tables.per_class, f"classes-{key}")
    table(tables.per_class.columns, tables.per_class.rows)


def show_table(result: Table, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            _introduce(result)
        table_download(result, key)
    table(result.columns, result.rows)


def show_gain(gain: Table, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container():
            _introduce(gain)
        gain_download(gain, key)
    st.image(_gain_picture(gain.model_dump_json()), width="stretch")
    with st.expander("The figures", type="compact"):
        table(gain.columns, gain.rows)


@st.cache_data(max_entries=4, show_spinner=False)
def _gain_picture(gain_json: str) -> bytes:
    return gain_picture(Table.model_validate_json(gain_json), titled=False)


def _introduce(result: Scores | Table) -> None:
    with st.container(gap="xsmall"):
        heading(result.title, 3)
        st.html(
            f'<span class="ul-status {ROLE_STYLES[result.role]}">{ROLE_NAMES[result.role]}</span>'
        )
        small(result.method)


def _figures_html(scores: Scores) -> str:
    tiles = []
    for name, figure in scores.overall.items():
        interval = (
            "95% interval {:.2f} to {:.2f}".format(*figure.interval) if figure.interval else ""
        )
        tiles.append(
            f'<div><p class="ul-small">{escape(name)}</p><b>{figure.value:.2f}</b>'
            f'<p class="ul-small">{interval}</p></div>'
        )
    return f'<div class="ul-overall">{"".join(tiles)}</div>'


def _confusion_html(scores: Scores) -> str:
    """Counts, shaded by their share of the row."""
    names = [escape(class_name(key)) for key in scores.classes]
    rows = []
    for name, counts in zip(names, scores.confusion, strict=True):
        shares = [count / max(sum(counts), 1) for count in counts]
        cells = (
            f'<td style="background:rgb(15 108 122 / {share:.2f});'
            f'{"color:#fff" if share > 0.65 else ""}" title="{share:.0%} of the row">{count:,}</td>'
            for count, share in zip(counts, shares, strict=True)
        )
        rows.append(f"<tr><th>{name}</th>{''.join(cells)}</tr>")
    header = "".join(f"<th>{name}</th>" for name in names)
    return (
        f'<table class="ul-confusion"><thead><tr><th>Label ↓ &nbsp; Model →</th>{header}</tr>'
        f"</thead><tbody>{''.join(rows)}</tbody></table>"
    )
