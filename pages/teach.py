"""Label fields from all cases, one key each. `?organ=` says of which organ."""

import streamlit as st

from urolens.pages.learning.organ import organ_switch
from urolens.pages.learning.teaching import show_hand, show_taught
from urolens.pages.widgets.text import heading

VIEWS = {"Label": show_hand, "Labelled so far": show_taught}

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Teach it quickly")
    view = st.segmented_control(
        "Show", list(VIEWS), default="Label", required=True, label_visibility="collapsed"
    )
    organ = organ_switch()
    query = {"organ": organ.key}
    st.page_link("adapt.py", label="Adapt to my lab", icon=":material/tune:", query_params=query)
VIEWS[view](organ)
