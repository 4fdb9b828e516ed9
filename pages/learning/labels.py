"""The lab's labels so far, and the job that adapts a model to them."""

from collections import Counter

import numpy as np
import streamlit as st

from urolens import workspace
from urolens.cases.adaptations import Adaptation
from urolens.learning.lab_models import LabModels
from urolens.learning.labels import MAX_LABELS, Gathered, Source, gather
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small, table
from urolens.pipeline.gain import labels_lacking
from urolens.pipeline.inputs.labels import allowed_classes
from urolens.pipeline.organs import Organ

FIRST_NAME = "Our lab"
LONGEST_NAME = 40
REFRESH_S = 0.5


def show_labels(lab: LabModels) -> None:
    gathered = gather(workspace.current().store, lab.organ)
    heading("Your labels", 2)
    if gathered.labels:
        _show_counts(lab.organ, gathered)
    else:
        small(
            "There are none yet. Your opinions on patches, the fields that you relabel and the "
            "regions that you draw all count, in any case."
        )
    with st.container(horizontal=True):
        query = {"organ": lab.organ.key}
        st.page_link(
            "teach.py", label="Label fields", icon=":material/keyboard:", query_params=query
        )
        st.page_link("lab_check.py", label="Add labelled patches", icon=":material/upload:")
    latest = next(iter(lab.adaptations()), None)
    with st.container(border=True):
        if latest and latest.stage == "running":
            _follow(lab, latest)
        else:
            _offer_to_adapt(lab, latest, has_labels=bool(gathered.labels))


def _show_counts(organ: Organ, gathered: Gathered) -> None:
    labels = gathered.labels
    groups = [gathered.groups[label.item_id] for label in labels]
    by_key, by_source = Counter(one.key for one in labels), Counter(one.source for one in labels)
    blind = Counter(one.key for one in labels if one.blind_key)
    rows = [(one.name, by_key[key], blind[key]) for key, one in organ.labels.items()]
    table(["Label", "Given", "Of them blind"], rows)
    sources = " · ".join(f"{one}: {by_source[one]:,}" for one in Source if one in by_source)
    small(f"{counted(len(labels), 'label')} from {counted(len(set(groups)), 'case')}. {sources}.")
    if len(labels) == MAX_LABELS:
        small("That is the most that are used. They are taken from each case in turn.")
    allowed = np.array([allowed_classes(label.key, organ.classes) for label in labels])
    if lacking := labels_lacking(organ, allowed, groups):
        st.info(literal(f"These are too few to tell whether adapting helps. That takes {lacking}."))


def _offer_to_adapt(lab: LabModels, latest: Adaptation | None, *, has_labels: bool) -> None:
    if latest and latest.stage == "failed":
        st.error(literal(f"No model was made. {latest.problem}"), icon=":material/error:")
    with st.form(f"adapt-{lab.organ.key}", border=False):
        name = st.text_input(
            "Name of the model",
            latest.name if latest else FIRST_NAME,
            max_chars=LONGEST_NAME,
            required=True,
            help="It is shown with every result, and to any colleague whom you send the model.",
        )
        start_from = ""
        if len(starts := lab.starting_points) > 1:
            start_from = st.selectbox(
                "Start from", starts, format_func=lambda one: lab.models[one].title
            )
        encoder = None
        if encoders := lab.encoders:
            encoder = st.selectbox(
                "Add an encoder",
                encoders,
                index=None,
                placeholder="None",
                help="It is tested beside adapting without it. All labelled tissue is read again, "
                "and every analysis with the new model takes longer.",
            )
        if st.form_submit_button("Adapt", type="primary", disabled=not has_labels):
            lab.adapt(name.strip() or FIRST_NAME, start_from, encoder or "")
            st.query_params.pop("model", None)
            st.rerun()
    small("It makes a new version and tests it. No case changes until you ask.")


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _follow(lab: LabModels, drawn: Adaptation) -> None:
    job = next((one for one in lab.adaptations() if one.id == drawn.id), None)
    if job is None or job.stage != "running":
        st.rerun()
    st.progress(job.share_done, job.step)
    small(workspace.current().jobs.problem or "You can close this tab: the work goes on.")
    if st.button("Cancel", icon=":material/stop:"):
        lab.cancel(job)
        st.rerun()
