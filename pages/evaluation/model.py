"""All that is known of one model: its evaluation and its card."""

import json
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from urolens.figures.scores import score_tables
from urolens.pages.evaluation.results import (
    choose_result,
    show_chosen_scores,
    show_gain,
    show_table,
)
from urolens.pages.evidence.embedding import show_map
from urolens.pages.exports.downloads import map_download
from urolens.pages.widgets.text import facts, heading, literal, small, table
from urolens.pipeline.evaluation import Table
from urolens.pipeline.models import Model
from urolens.pipeline.organs import ORGANS


def show_model(model: Model, key: str) -> None:
    evaluation = model.evaluation
    scores = evaluation.scores
    tables = [one for one in evaluation.tables if one.role != "published"]
    every = [score_tables(one).per_class for one in scores] + evaluation.tables
    published = [one for one in every if one.role == "published"]
    ours = [one for one in every if one.role != "published"]
    views: dict[str, Callable[[], None]] = {}
    if evaluation.calls:
        views["Missed and overcalled"] = partial(_show_calls, model, evaluation.calls, key)
    else:
        _show_in_short(model)
    if evaluation.gain:
        views["With your labels"] = partial(show_gain, evaluation.gain, f"gain-{key}")
    if scores:
        views["By class" if evaluation.calls else "Results"] = partial(
            show_chosen_scores, scores, key
        )
    if tables:
        views["Further tests" if scores else "Results"] = partial(_show_tables, tables, key)
    if published:
        views["Beside the paper"] = partial(_show_beside_paper, published, ours, key)
    if evaluation.map_points:
        views["t-SNE map"] = partial(_show_map, model, key)
    views["Model card"] = partial(_show_card, model)
    tabs = st.tabs(list(views), key=f"performance-{key}", on_change="rerun")
    for tab, show in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                show()


def _show_calls(model: Model, calls: Table, key: str) -> None:
    with st.container(key="calls"):
        show_table(calls, f"calls-{key}")
    _show_in_short(model)
    label = "Your lab may differ: check the model on your own patches"
    st.page_link("lab_check.py", label=label, icon=":material/science:")


def _show_in_short(model: Model) -> None:
    facts({"In short": model.card.performance, "Training": model.card.learned_from})


def _show_tables(tables: Sequence[Table], key: str) -> None:
    for index, result in enumerate(tables):
        with st.container(border=True):
            show_table(result, f"table-{key}-{index}")


def _show_beside_paper(published: Sequence[Table], ours: Sequence[Table], key: str) -> None:
    small("The paper’s data are not ours, so its figures give context and are no comparison.")
    left, right = st.container(key="beside-paper").columns(2, border=True)
    with left:
        index = choose_result("In the paper", published, f"paper-{key}")
        show_table(published[index], f"paper-table-{key}")
    if ours:
        # Our table of the same form comes first.
        columns = set(published[index].columns)
        alike = sorted(
            ours, key=lambda one: -len(columns & {*one.columns}) / len(columns | {*one.columns})
        )
        with right:
            chosen = choose_result("Measured here", alike, f"ours-{key}-{index}")
            show_table(alike[chosen], f"our-table-{key}")


def _show_map(model: Model, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        small("Each point is a labelled patch. The model sees patches that lie close as alike.")
        map_download(model.evaluation, f"map-download-{key}")
    show_map(ORGANS[model.card.task], model.evaluation.map_points, key=f"map-{key}")


def _show_card(model: Model) -> None:
    card = model.card
    about, recipe = st.columns([3, 2], gap="large")
    with about:
        heading("Limits", 3)
        st.markdown("\n".join(f"- {literal(limit)}" for limit in card.limits))
        heading("Data", 3)
        table(["Name", "Credit", "Terms"], [[d.name, d.credit, d.terms] for d in card.data])
        heading("Terms of the model", 3)
        st.text(card.terms)
        heading("To repeat the evaluation", 3)
        st.code(model.evaluation.command, language=None, wrap_lines=True)
    with recipe:
        heading("Recipe", 3)
        settings = {
            name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in card.recipe.items()
        }
        facts({"model": model.title, "seed": str(card.seed), **settings})
