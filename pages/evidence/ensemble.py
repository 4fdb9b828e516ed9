"""The paper's stacked ensemble on the nuclei's trees: its votes, and how well it does alone."""

import streamlit as st

from urolens.cases.library import CloseUp
from urolens.cases.records import Item
from urolens.pages.evaluation.results import show_chosen_scores
from urolens.pages.evidence.embedding import evaluation_of
from urolens.pages.widgets.summary import show_legend, votes_html
from urolens.pages.widgets.text import small


def say_its_part(close_up: CloseUp) -> None:
    """Beside everything that comes from the nuclei, lest it pass for the opinion's reasons."""
    part = "It is one part of" if close_up.summary.readers else "It takes no part in"
    method = "The nuclei method of Bhattacharjee et al.: minimum spanning trees and an ensemble."
    small(f"{method} {part} the model’s opinion." if close_up.evidence.votes else method)


def show_ensemble(item: Item, close_up: CloseUp, key: str) -> None:
    organ = item.organ
    votes = {
        learner: dict(zip(organ.classes, shares.tolist(), strict=True))
        for learner, shares in close_up.evidence.votes.items()
    }
    # Results that release 0.2.0 stored call the network an image reader.
    parts = {name.replace("reader", "network"): of for name, of in close_up.summary.readers.items()}
    groups = {
        "What its classifiers make of the nuclei alone": votes,
        "The parts of the model, before they are combined": parts,
    }
    show_legend((pattern.name, pattern.colour) for pattern in organ.patterns)
    for title, group in groups.items():
        if group:
            rows = votes_html(organ, group)
            st.html(f'<div class="ul-votes"><p class="ul-label">{title}</p>{rows}</div>')
    if own := [one for one in evaluation_of(item).scores if "ensemble" in one.title.lower()]:
        with st.expander("How well the ensemble does by itself", type="compact"):
            show_chosen_scores(own, f"ensemble-{key}")
