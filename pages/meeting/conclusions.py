"""A meeting's conclusion on a case, to be read and edited outside presenter mode."""

from html import escape

import streamlit as st

from urolens.cases.conclusions import conclusion_text
from urolens.cases.records import Case
from urolens.pages.widgets.components import saved_text
from urolens.pages.widgets.text import errors_as_messages, heading
from urolens.reports.outline import keep_scores_in_order
from urolens.server.texts import conclusion_url


def show_conclusion(case: Case, occasion: str) -> None:
    text = conclusion_text(case, occasion).strip()
    key = f"conclusion-{case.id}-{occasion}"
    with st.container(horizontal=True, key=key):
        if text:
            st.html(
                f'<div class="ul-conclusion"><p class="ul-small">Conclusion: '
                f"{escape(case.conclusions[occasion].occasion)}</p>"
                f'<p dir="auto">{escape(keep_scores_in_order(text))}</p></div>'
            )
        label = "Edit" if text else "Add the conclusion"
        if st.button(label, key=f"edit-{key}", type="tertiary", icon=":material/edit:"):
            _edit_conclusion(case, occasion)


@st.dialog("The meeting’s conclusion", on_dismiss="rerun")
@errors_as_messages()
def _edit_conclusion(case: Case, occasion: str) -> None:
    heading(case.alias, 3)
    saved_text("Conclusion", conclusion_url(case.id, occasion), conclusion_text(case, occasion))
    if st.button("Done", type="primary"):
        st.rerun()
