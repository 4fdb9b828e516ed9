"""The frame around every page: menu, style and the research-use notice."""

from importlib import import_module
from pathlib import Path

import streamlit as st

from urolens.pages.widgets.connection import watch_connection
from urolens.pages.widgets.controls import CASE_PAGE
from urolens.pages.widgets.text import errors_as_messages
from urolens.pipeline.summary import RESEARCH_NOTICE

FOLDER = Path(__file__).parent

st.set_page_config(page_icon=FOLDER / "icon.svg", layout="wide")
st.logo(FOLDER / "logo.svg", size="large")
st.html(FOLDER / "style.css")

presenter = st.Page("present.py", title="Presenting", visibility="hidden")
page = st.navigation(
    [
        st.Page("home.py", title="Home", default=True),
        st.Page("upload.py", title="New case"),
        st.Page("cases.py", title="Cases"),
        st.Page(CASE_PAGE, title="Case", visibility="hidden"),
        st.Page("meetings.py", title="Meetings"),
        presenter,
        st.Page("performance.py", title="Performance"),
        st.Page("lab_check.py", title="Check your lab"),
        st.Page("adapt.py", title="Adapt to my lab"),
        st.Page("teach.py", title="Teach"),
        st.Page("study.py", title="Cluster"),
    ],
    position="top",
)
st.set_page_config(page_title=f"{page.title} · UroLens")
watch_connection()
with errors_as_messages():
    page.run()
if page.url_path != presenter.url_path:
    st.html(f'<footer class="ul-footer">{RESEARCH_NOTICE}</footer>')
# Once the page is drawn, and so before its first result is waited for.
import_module("urolens.pages.casework.image")
