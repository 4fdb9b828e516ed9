"""What UroLens is, and a sample one click away."""

import streamlit as st

from urolens import workspace
from urolens.pages.intake.demo import show_demo
from urolens.pages.intake.samples import show_own_samples, show_synthetic_samples
from urolens.pages.widgets.text import heading, small

with st.container(horizontal=True, vertical_alignment="center", key="welcome"):
    with st.container(gap="xsmall"):
        heading("A second opinion that you can inspect")
        st.markdown(
            "UroLens reads a patch or a whole slide of bladder or prostate, shows the tissue "
            "behind its opinion, and says when it is unsure. Correct it, then present the case."
        )
    if st.button("Analyse your own images", icon=":material/upload:"):
        st.switch_page("upload.py")

if own_samples := workspace.current().settings.samples:
    heading("Your samples", 2)
    show_own_samples(own_samples)

show_demo()

with st.container(gap=None):
    heading("Try the controls offline", 2)
    small("These are drawings. What a model says of them tells nothing of its accuracy.")
show_synthetic_samples()
