"""The Report section of a case, and the card that leads to it."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from urolens.cases.records import Case, Item
from urolens.cases.signout.totals import SignOut, sign_outs
from urolens.cases.signout.wording import authorship, headline
from urolens.pages.casework.own_reading import reveal
from urolens.pages.report.line import link_to_report
from urolens.pages.widgets.components import mount
from urolens.pages.widgets.summary import reasons_html
from urolens.pages.widgets.text import counted, errors_as_messages
from urolens.server.report import report_url
from urolens.server.texts import comment_url

MOST_DOUBTS = 4


def show_report(case: Case, items: Sequence[Item]) -> None:
    hidden = [item.id for item in items if item.is_hidden]
    with st.container():  # Even empty, so that the form keeps its place and state.
        if hidden:
            with st.container(horizontal=True, vertical_alignment="center"):
                held = counted(len(hidden), "image")
                st.text(f"The model’s opinion on {held} is held back.", width="stretch")
                label, icon = "Show the model’s opinion", ":material/visibility:"
                st.button(label, icon=icon, on_click=errors_as_messages()(reveal), args=[hidden])
    content = {
        "url": report_url(case.id),
        "comment": {"url": comment_url(case.id), "text": case.comment},
        "hidden": hidden,  # The form asks for itself again whenever this content changes.
    }
    mount("report/report", content, key=f"report-{case.id}", actions={})


def show_case_result(case: Case, items: Sequence[Item]) -> None:
    """Above the gallery: a card for each organ whose report has begun or rests on slides."""
    for report in sign_outs(case, items):
        is_biopsy = any(item.is_slide for item in report.items)
        if not case.is_lab_check and (is_biopsy or report.has_own_diagnosis):
            with st.container(horizontal=True, vertical_alignment="center", border=True):
                st.html(_card_html(report))
                link_to_report(case.id, "Open the report")


def _card_html(report: SignOut) -> str:
    """With the model's first doubt about each slide that the clinician has not yet diagnosed."""
    unread = {row.item.id: row.item for row in report.reported if not row.own.diagnosis}
    doubts = [
        f"{item.title}: {reasons[0]}" + " See its page for more." * (len(reasons) > 1)
        for item in unread.values()
        if item.is_slide and item.shown_summary and (reasons := item.shown_summary.reasons)
    ]
    if len(doubts) > MOST_DOUBTS + 1:
        doubts[MOST_DOUBTS:] = [f"And {len(doubts) - MOST_DOUBTS} more slides are uncertain."]
    return (
        f'<section class="ul-case-result"><p class="ul-label">{report.organ.name} · '
        f"{escape(authorship(report))}</p><b>{escape(headline(report))}</b>"
        f"{reasons_html(doubts, 'uncertain')}</section>"
    )
