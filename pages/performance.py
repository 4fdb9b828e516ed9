"""How well each model does, read from its own evaluation file."""

import streamlit as st

from urolens import workspace
from urolens.catalogue import available_models
from urolens.pages.evaluation.model import show_model
from urolens.pages.exports.downloads import deck_download
from urolens.pages.widgets.text import facts, heading
from urolens.pipeline.models import CARD_FILE, SHIPPED_MODELS, Model
from urolens.pipeline.organs import ORGANS

models: dict[str, Model] = {}
for organ in ORGANS.values():
    for name, one in available_models(organ, workspace.current().settings.models_dir).items():
        models[f"{organ.name}: {name}" if name else organ.name] = one
for card_file in sorted(SHIPPED_MODELS.glob(f"*/{CARD_FILE}")):
    if (helper := Model.open(card_file.parent)).card.task not in ORGANS:
        models[helper.card.name] = helper

with st.container(horizontal=True, vertical_alignment="center"):
    heading("Performance")
    chosen = st.selectbox("Model", list(models), label_visibility="collapsed", width=320)
    model = models[chosen]
    deck_download(model.title, model.evaluation, "deck", card=model.card)
facts({"In short": model.card.performance, "Training": model.card.learned_from})
show_model(model, model.fingerprint)
