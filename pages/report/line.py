"""A case's result in one line, wherever cases are listed. It always says whose result it is."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens.cases.records import Case, Item
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.signout.wording import authorship, headline
from urolens.pages.widgets.controls import CASE_PAGE, case_query
from urolens.pages.widgets.summary import swatch_html


def case_line_html(case: Case, items: Sequence[Item], *, hold_back: bool = False) -> str:
    """With `hold_back`, only what the clinician has entered."""
    reports = sign_outs(case, items)
    return "".join(_line_html(report.held_back if hold_back else report) for report in reports)


def _line_html(report: SignOut) -> str:
    swatch = swatch_html(report.colour) if report.colour else ""
    return (
        f'<p class="ul-result"><b>{swatch}{escape(headline(report))}</b></p>'
        f'<p class="ul-small">{escape(authorship(report))}</p>'
    )


def link_to_report(case_id: str, label: str) -> None:
    query = case_query(case_id) | {"show": "Report"}
    st.page_link(CASE_PAGE, label=label, icon=":material/assignment:", query_params=query)
