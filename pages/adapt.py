"""Adapt a model to the lab's own labels. `?organ=` and `&model=` say which is shown."""

import streamlit as st

from urolens import workspace
from urolens.learning.lab_models import LabModels
from urolens.pages.exports.controls import import_file
from urolens.pages.learning.labels import show_labels
from urolens.pages.learning.organ import organ_switch
from urolens.pages.learning.outcome import choose_lab_model, show_errors, show_outcome
from urolens.pages.widgets.text import heading, small
from urolens.reports.formats import MODEL_FILE_SUFFIX
from urolens.server.transfers import model_file_url

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Adapt to my lab")
    organ = organ_switch()
    with st.popover("Import a model", icon=":material/upload:"):
        if stored := import_file("Choose a colleague’s model", MODEL_FILE_SUFFIX, model_file_url()):
            st.switch_page("adapt.py", query_params=stored)
small(
    "Stains and scanners differ. A few dozen of your own labels fit the model to yours, on this "
    "machine, and it is then tested on cases that it did not learn from."
)
lab = LabModels(workspace.current(), organ)
labels, outcome = st.columns([2, 3], gap="large")
with labels:
    show_labels(lab)
with outcome:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        heading("Your models", 2)
        name = choose_lab_model(lab)
    show_outcome(lab, name)
show_errors(lab, name)
