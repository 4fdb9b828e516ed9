"""The way to a case's page."""

from typing import NoReturn

import streamlit as st

CASE_PAGE = "case.py"


def case_query(case_id: str, item_id: str | None = None) -> dict[str, str]:
    return {"case": case_id} | ({"item": item_id} if item_id else {})


def open_case(case_id: str, item_id: str | None = None) -> NoReturn:
    st.switch_page(CASE_PAGE, query_params=case_query(case_id, item_id))
