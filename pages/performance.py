"""How well each model does, read from its own evaluation file."""

import streamlit as st

from urolens import workspace
from urolens.catalogue import sort_models
from urolens.pages.evaluation.model import show_model
from urolens.pages.exports.downloads import deck_download
from urolens.pages.widgets.text import heading, literal
from urolens.pipeline.models import ENCODERS_FOLDER, SHIPPED_MODELS
from urolens.pipeline.organs import ORGANS, PROSTATE

shipped = [folder for folder in SHIPPED_MODELS.glob("*/") if folder.name != ENCODERS_FOLDER]
opened, faults = sort_models([*shipped, *workspace.current().settings.models_dir.glob("*/")])
models = {
    organ.name if folder in shipped else f"{organ.name}: {folder.name}": model
    for organ in ORGANS.values()
    for folder, model in sorted(opened.items(), key=lambda entry: entry[0] not in shipped)
    if model.card.task == organ.key
}
models |= {
    model.card.name: model
    for folder, model in opened.items()
    if folder in shipped and model.card.task not in ORGANS
}

for folder, fault in faults.items():
    st.warning(literal(f"{folder.name}: {fault}"), icon=":material/warning:")
if not models:
    st.stop()
with st.container(horizontal=True, vertical_alignment="center"):
    heading("Performance")
    first = list(models).index(PROSTATE.name) if PROSTATE.name in models else 0
    chosen = st.selectbox("Model", list(models), first, label_visibility="collapsed", width=320)
    model, download = models[chosen], st.container(width="content")
model.verify()
with download:
    deck_download(model.title, model.evaluation, "deck", card=model.card)
show_model(model, model.fingerprint)
