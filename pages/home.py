"""What UroLens is, and a sample one click away."""

import streamlit as st

from urolens import workspace
from urolens.pages.intake.samples import show_downloads, show_installed_samples, show_own_samples
from urolens.pages.widgets.text import heading, small

with st.container(horizontal=True, vertical_alignment="center", key="welcome"):
    with st.container(gap="xsmall"):
        heading("A second opinion that you can inspect")
        st.markdown(
            "UroLens reads a patch or a whole slide of bladder or prostate, shows the tissue "
            "behind its opinion, and says when it is unsure. Correct it, then present the case."
        )
    if st.button("Analyse your own images", type="primary", icon=":material/upload:"):
        st.switch_page("upload.py")

if own_samples := workspace.current().settings.samples:
    heading("Your samples", 2)
    show_own_samples(own_samples)

with st.container(gap=None):
    heading("Try a sample", 2)
    small("Synthetic images are drawn by UroLens to show the dashboard. They do not test a model.")
show_installed_samples()

with st.container(gap=None):
    heading("Real tissue, from the internet", 2)
    small("Fetched from GitHub only when you ask. Nothing of yours is sent.")
show_downloads()
