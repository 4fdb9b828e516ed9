"""Cluster a lab's bladder fields, and name the clusters. `?study=<id>` shows one that was made."""

import streamlit as st

from urolens import workspace
from urolens.cases.studies import Study
from urolens.pages.clustering.clusters import show_study
from urolens.pages.clustering.start import offer_study, show_earlier
from urolens.pages.widgets.text import heading, small

if "study" in st.query_params:
    with st.container(horizontal=True, vertical_alignment="center"):
        heading("Clusters in your bladder slides")
        st.page_link("study.py", label="All studies", icon=":material/arrow_back:")
    show_study(workspace.current().store.get(Study, st.query_params["study"]))
else:
    heading("Cluster your bladder slides")
    small(
        "The bladder paper’s study, on your own cytokeratin slides. Their fields are sorted into "
        "clusters without labels. You look at each cluster and name it, and that makes a model."
    )
    new, earlier = st.columns([3, 2], gap="large")
    with new:
        offer_study()
    with earlier:
        show_earlier()
