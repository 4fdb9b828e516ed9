"""Show text as text. Streamlit reads Markdown, images included, in nearly every string."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape

import streamlit as st

from urolens.figures.scores import Cell, cell_text
from urolens.pipeline.errors import UroLensError
from urolens.reports.outline import keep_scores_in_order

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji, icons and arrows are found after escapes are undone, so they must be broken up.
FOUND_LATER = re.compile(r"(?<=:)(?=\S)|(?=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)
WORD_JOINER = "\u2060"


def literal(text: str) -> str:
    """Markdown that shows `text` on one line as it is: for labels, captions and messages."""
    line = keep_scores_in_order(" ".join(text.split()))
    return PUNCTUATION.sub(r"\\\g<0>", FOUND_LATER.sub(WORD_JOINER, line))


def heading(text: str, level: int = 1) -> None:
    st.html(f'<h{level} class="ul-heading">{escape(keep_scores_in_order(text))}</h{level}>')


def small(text: str) -> None:
    st.html(f'<p class="ul-small">{escape(keep_scores_in_order(text))}</p>')


def facts(named: Mapping[str, str]) -> None:
    st.html(facts_html(named))


def facts_html(named: Mapping[str, str]) -> str:
    pairs = (f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in named.items())
    return f'<dl class="ul-facts">{"".join(pairs)}</dl>'


def table(columns: Sequence[str], rows: Iterable[Iterable[Cell]]) -> None:
    """A static table. Numbers line up on the right, and None is a dash."""
    body = [list(row) for row in rows]
    is_text = [any(isinstance(row[i], str) for row in body) for i in range(len(columns))]

    def line(tag: str, values: Iterable[Cell]) -> str:
        cells = (
            f'<{tag} class="{"" if text else "ul-number"}">{escape(cell_text(value))}</{tag}>'
            for value, text in zip(values, is_text, strict=False)
        )
        return f"<tr>{''.join(cells)}</tr>"

    lines = "".join(line("td", row) for row in body)
    st.html(
        f'<div class="ul-table"><table><thead>{line("th", columns)}</thead>'
        f"<tbody>{lines}</tbody></table></div>"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextmanager
def errors_as_messages() -> Iterator[None]:
    """Show a problem that the user can act on, and carry on with the page.

    Also a decorator. Fragments and dialogs rerun by themselves, so each needs its own.
    """
    try:
        yield
    except UroLensError as error:
        st.error(literal(str(error)), icon=":material/error:")
