"""One of the lab's models: what adapting gained, what it gets wrong, and what to do with it."""

from contextlib import suppress

import streamlit as st

from urolens import workspace
from urolens.cases.adaptations import Adaptation, Disagreement
from urolens.cases.records import Item
from urolens.cases.store import NotFoundError
from urolens.catalogue import ADAPTED_FROM, ADDED_ENCODER
from urolens.learning.lab_models import LabModels
from urolens.pages.evaluation.results import show_table
from urolens.pages.learning.tiles import label_html, show_tile
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small
from urolens.pipeline.models import Model
from urolens.server.transfers import model_file_url

ERRORS_PER_PAGE = 12
REFRESH_S = 1.0
BANNERS = {"better": st.success, "worse": st.error, "mixed": st.warning}


def choose_lab_model(lab: LabModels) -> str:
    """The one in the address, or else the newest."""
    names, default = list(lab.models), lab.defaults[-1]
    shown = st.query_params.get("model")
    shown = shown if shown in names else names[0]
    name = st.selectbox(
        "Model",
        names,
        names.index(shown),
        format_func=lambda one: (
            (_title(lab, one) if one else "Shipped") + (" (default)" if one == default else "")
        ),
        key=f"lab-model-{lab.organ.key}-{shown}-{default}",
        label_visibility="collapsed",
        width=320,
    )
    if name != shown:
        st.query_params["model"] = name
        st.rerun()
    return name


def show_outcome(lab: LabModels, name: str) -> None:
    model = lab.models[name]
    verdict, record = str(model.card.recipe.get("verdict")), _record_of(lab, name)
    is_adapted = ADAPTED_FROM in model.card.recipe
    if is_adapted:
        BANNERS.get(verdict, st.info)(literal(model.card.performance))
    if is_adapted and not record:
        small("It was adapted elsewhere, and these figures are from there. Check it on your lab.")
    small(model.card.learned_from)
    if ADDED_ENCODER in model.card.recipe:
        small(f"Before you send it to a colleague, mind its terms. {model.card.terms}")
    _show_actions(lab, name, is_advised=verdict == "better" and record is not None)
    for cause, count in record.left_out.items() if record else ():
        st.warning(literal(f"Left out: {counted(count, 'label')}. {cause}"))
    for index, result in enumerate(model.evaluation.tables if is_adapted else ()):
        show_table(result, f"gain-{index}")


def show_errors(lab: LabModels, name: str) -> None:
    record = _record_of(lab, name)
    if not (record and record.errors):
        return
    heading(f"Where it still differs from your label: {len(record.errors):,}", 2)
    small("As read without that case’s labels, the most confident first. A label may be wrong too.")
    page = choose_page(len(record.errors), per_page=ERRORS_PER_PAGE, key=f"errors-{record.id}")
    with st.grid(6, min_column_width=190):
        for error in record.errors[page]:
            with suppress(NotFoundError):
                _show_error(workspace.current().store.get(Item, error.item_id), error)


def _show_error(item: Item, error: Disagreement) -> None:
    if item.held_back:
        small("The opinion on this image is held back.")
        return
    yours, its = label_html(item.organ, error.label), label_html(item.organ, error.called)
    caption = f'<dl class="ul-facts"><dt>You</dt><dd>{yours}</dd><dt>Model</dt><dd>{its}</dd></dl>'
    if error.was_right_before:
        caption += '<span class="ul-status ul-uncertain">New error</span>'
    show_tile(item, error.field, error.box, caption, key="error")


def _show_actions(lab: LabModels, name: str, *, is_advised: bool) -> None:
    *earlier, default = lab.defaults
    with st.container(horizontal=True):
        if name != default:
            st.button(
                "Make it the default",
                type="primary" if is_advised else "secondary",
                help="New cases start with it. Stored cases keep their results.",
                on_click=errors_as_messages()(lab.make_default),
                args=[name],
            )
        elif earlier:
            label = literal(f"Undo: back to {_title(lab, earlier[-1])}")
            undo = errors_as_messages()(lab.undo_default)
            st.button(label, icon=":material/undo:", on_click=undo, args=[name])
        if st.button("Score stored cases again"):
            _confirm_scoring(lab, name)
        if name:
            st.link_button(
                "Send to a colleague",
                model_file_url(name),
                icon=":material/download:",
                help="One file: the model, its card and its figures. No image and no case’s name.",
            )
            if st.button("Delete", type="tertiary"):
                _confirm_deletion(lab, name, lab.models[name])
    if workspace.current().store.items_to_score_again(limit=1):
        _follow_scoring()


@st.dialog("Score stored cases again?")
@errors_as_messages()
def _confirm_scoring(lab: LabModels, name: str) -> None:
    if not (items := lab.scored_otherwise(name)):
        st.markdown("No stored case has a result from another model.")
        return
    images, cases = len(items), len({item.case_id for item in items})
    st.markdown(
        literal(
            f"{counted(images, 'image')} in {counted(cases, 'case')} will get the result of "
            f"{_title(lab, name)}. Your corrections stay, and each earlier result stays on record."
        )
    )
    st.caption("Where it learned from your labels on a case, it is no second opinion on that case.")
    if st.button("Score them again", type="primary"):
        workspace.current().score_again([item.id for item in items], name)
        st.rerun()


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _follow_scoring() -> None:
    if not (waiting := workspace.current().store.items_to_score_again()):
        st.rerun()
    st.info(f"Scoring again: {counted(len(waiting), 'image')} to go.", icon="spinner")


@st.dialog("Delete this model?")
@errors_as_messages()
def _confirm_deletion(lab: LabModels, name: str, model: Model) -> None:
    st.markdown(literal(f"{model.title} will be removed. Your labels and its results stay."))
    if st.button("Delete the model", type="primary"):
        lab.delete(name)
        st.rerun()


def _title(lab: LabModels, name: str) -> str:
    card = lab.models[name].card
    return f"{card.name} {card.version}" if name else "the shipped model"


def _record_of(lab: LabModels, name: str) -> Adaptation | None:
    return next((one for one in lab.adaptations() if name and one.model_folder == name), None)
