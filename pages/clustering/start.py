"""Choose the tissue for a study, or go back to an earlier one."""

from importlib.util import find_spec

import streamlit as st

from urolens import workspace
from urolens.cases.studies import Study
from urolens.pages.intake.order import choose_model
from urolens.pages.learning.labels import LONGEST_NAME
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small
from urolens.pipeline.organs import BLADDER
from urolens.study import actions

MOST_CLUSTERS = 8
OUTCOMES = {"running": "in progress", "done": "", "failed": "not finished"}


@errors_as_messages()
def offer_study() -> None:
    space = workspace.current()
    aliases = {case.id: case.alias for case in actions.bladder_cases(space)}
    if not aliases:
        st.info(
            "There is no bladder case to cluster yet. Drawn samples, and images whose opinion is "
            "held back, are not used."
        )
        st.page_link("upload.py", label="New case", icon=":material/upload:")
        return
    chosen = st.multiselect(
        "Cases",
        list(aliases),
        format_func=lambda case_id: aliases[case_id],
        placeholder=f"All bladder cases: {len(aliases):,}",
        key="study-cases",
    )
    small(
        "Regions that you drew on a slide count here too. Exclude normal urothelium and necrosis "
        "there first, as keratin stains them as well."
    )
    count = st.number_input(
        "Clusters",
        2,
        MOST_CLUSTERS,
        len(BLADDER.classes),
        help="The paper used three. With more, several can be given one name, or be left out.",
        width=200,
    )
    study = Study(
        case_ids=chosen or list(aliases), cluster_count=count, model_folder=choose_model(BLADDER)
    )
    if st.button("Find clusters", type="primary"):
        _start(study)
    with st.expander("Train DCEAC on these fields first"):
        _offer_training(study)


def show_earlier() -> None:
    if studies := workspace.current().store.newest(Study):
        heading("Earlier studies", 2)
    for study in studies:
        sizes = counted(study.cluster_count, "cluster"), counted(len(study.case_ids), "case")
        parts = f"{study.created.astimezone():%d %b %Y, %H:%M}", " in ".join(sizes)
        label = " · ".join(filter(None, [*parts, OUTCOMES[study.stage]]))
        st.page_link("study.py", label=literal(label), query_params={"study": study.id})


def _offer_training(study: Study) -> None:
    small(
        "As in the paper, the whole network learns from your fields, without labels. It takes many "
        "minutes, and wants some hundreds of fields. You then name its clusters in the same way."
    )
    if not find_spec("tensorflow"):
        st.info('This needs the `train` extra: `pip install ".[train]"`.')
        return
    with st.form("study-training", border=False):
        name = st.text_input("Name of the network", "Our DCEAC", LONGEST_NAME, required=True)
        is_trial = st.checkbox("Only a quick trial, with a small network that is not fit for use")
        if st.form_submit_button("Train, and find clusters"):
            study.train_as = " ".join(name.split()) or "Our DCEAC"
            study.recipe = "quick" if is_trial else "default"
            _start(study)


def _start(study: Study) -> None:
    actions.start(workspace.current(), study)
    st.switch_page("study.py", query_params={"study": study.id})
