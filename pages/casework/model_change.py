"""Score one case again with another model, from its features."""

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.catalogue import available_models
from urolens.pages.widgets.text import counted, errors_as_messages, small
from urolens.pipeline.models import Model

REFRESH_S = 0.5


def offer_other_models(item: Item) -> None:
    """A button, where there is a result and a model that did not give it."""
    if item.wanted_model is not None:
        _await_scoring(item.id)
    elif item.model and item.stage == "done" and item.original and item.original.has_opinion:
        models = available_models(item.organ, workspace.current().settings.models_dir)
        others = {name: one for name, one in models.items() if one.title != item.model.title}
        if others and st.button("Change the model", type="tertiary"):
            _change_model(item, others)


@st.dialog("Score this case with another model")
@errors_as_messages()
def _change_model(item: Item, models: dict[str, Model]) -> None:
    space, names = workspace.current(), list(models)
    default = space.default_model(item.organ)
    first = names.index(default) if default in names else 0
    name = st.selectbox("Model", names, first, format_func=lambda one: models[one].title)
    ids = [
        one.id
        for one in space.store.items(item.case_id)
        if one.organ is item.organ and one.model and one.model.title != models[name].title
    ]
    small(
        f"{counted(len(ids), 'image')} will get its result. Your corrections stay, and each "
        "earlier result stays on record."
    )
    if st.button("Score again", type="primary"):
        space.score_again(ids, name)
        st.rerun()


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _await_scoring(item_id: str) -> None:
    if workspace.current().store.get(Item, item_id).wanted_model is None:
        st.rerun()
    small("Being scored with another model…")
