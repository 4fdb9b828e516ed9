"""The entry. `streamlit run` finds the app by parsing this file, so the call must stand here."""

import streamlit as st

from urolens.server import wiring

app = st.App(
    "pages/navigation.py",
    routes=wiring.routes(),
    middleware=wiring.middleware(),
    exception_handlers=wiring.EXCEPTION_HANDLERS,
    lifespan=wiring.lifespan,
)
