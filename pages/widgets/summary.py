"""The opinion card, for a patch, a field or a slide of any organ."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import streamlit as st

from urolens.cases.records import Item
from urolens.pages.widgets.text import facts_html, small
from urolens.pipeline.organs import Organ
from urolens.pipeline.summary import Status, Summary, percent

STATUS_NAMES: dict[Status, str] = {
    "graded": "Confident",
    "uncertain": "Uncertain",
    "refused": "Refused",
    "error": "Error",
}
NO_PATTERN_COLOUR = "#98A4AB"


def show_summary(organ: Organ, summary: Summary, *, is_corrected: bool = False) -> None:
    source = "With your corrections" if is_corrected else "Model’s opinion"
    label = source if summary.has_opinion else "No opinion"
    parts = [
        f'<header><span class="ul-label">{label}</span>{status_html(summary.status)}</header>',
        f'<p class="ul-headline">{escape(summary.headline)}</p>',
        reasons_html(summary.reasons, summary.status),
    ]
    if summary.probabilities:
        texts = {key: percent(share) for key, share in summary.probabilities.items()}
        parts.append(_bars(organ, summary.probabilities, texts))
    if total_mm2 := sum(summary.areas_mm2.values()):
        shares = {key: area / total_mm2 for key, area in summary.areas_mm2.items()}
        texts = {key: f"{area:.2f} mm²" for key, area in summary.areas_mm2.items()}
        parts.append(_bars(organ, shares, texts))
    if summary.facts:
        parts.append(facts_html(summary.facts))
    if summary.not_assessed:
        parts.append('<p class="ul-label">Not assessed</p>')
        parts += [f'<p class="ul-small">{escape(line)}</p>' for line in summary.not_assessed]
    st.html(
        f'<section class="ul-opinion" style="border-top-color:{colour_of(organ, summary)}">'
        f"{''.join(parts)}</section>"
    )


def show_scoring_notes(item: Item) -> None:
    for note in item.scoring_notes:
        small(note)
    if item.wanted_model_problem:
        small(f"It was not scored again. {item.wanted_model_problem}")


def show_provenance(item: Item) -> None:
    """The scale, on which every length rests, and behind one click the model and its method."""
    if item.geometry:
        small(f"Scale: {item.geometry.scale}")
    if not item.model:
        return
    named = {"Model": item.model.title, "Ran on": item.model.device}
    lines = item.organ.scope, item.model.learned_from, item.model.performance
    notes = "".join(f'<p class="ul-small">{escape(line)}</p>' for line in lines)
    with st.expander("About this result", type="compact"):
        st.html(f'<div class="ul-provenance">{notes}{facts_html(named)}</div>')


def show_legend(entries: Iterable[tuple[str, str]]) -> None:
    """Names with their colours."""
    keys = (f"<span>{swatch_html(colour)}{escape(name)}</span>" for name, colour in entries)
    st.html(f'<div class="ul-legend">{"".join(keys)}</div>')


def votes_html(organ: Organ, votes: Mapping[str, Mapping[str, float]]) -> str:
    """For each voter: its likeliest pattern, over a bar that its probabilities share."""
    rows = []
    for voter, shares in votes.items():
        best = _likeliest(shares)
        segments = "".join(
            f'<i style="flex:{shares[pattern.key]:.4f};background:{pattern.colour}" '
            f'title="{escape(pattern.name)}: {escape(percent(shares[pattern.key]))}"></i>'
            for pattern in organ.patterns
        )
        verdict = f"{organ.pattern(best).name}, {percent(shares[best])}"
        rows.append(
            f'<div class="ul-vote"><span>{escape(voter)}</span><b>{escape(verdict)}</b>'
            f"<div>{segments}</div></div>"
        )
    return "".join(rows)


def reasons_html(reasons: Sequence[str], status: Status) -> str:
    lines = "".join(f"<p>{escape(reason)}</p>" for reason in reasons)
    return lines and f'<div class="ul-reasons ul-{status}">{lines}</div>'


def status_html(status: Status) -> str:
    return f'<span class="ul-status ul-{status}">{STATUS_NAMES[status]}</span>'


def swatch_html(colour: str) -> str:
    return f'<i class="ul-swatch" style="background:{escape(colour)}"></i>'


def colour_of(organ: Organ, summary: Summary | None) -> str:
    return (
        organ.pattern(summary.pattern).colour if summary and summary.pattern else NO_PATTERN_COLOUR
    )


def _bars(organ: Organ, shares: Mapping[str, float], texts: Mapping[str, str]) -> str:
    rows = (
        f"<span>{swatch_html(pattern.colour)}{escape(pattern.name)}</span>"
        f'<div><i style="width:{shares[pattern.key]:.1%};background:{pattern.colour}"></i></div>'
        f"<b>{escape(texts[pattern.key])}</b>"
        for pattern in organ.patterns
        if pattern.key in shares
    )
    return f'<div class="ul-bars">{"".join(rows)}</div>'


def _likeliest(shares: Mapping[str, float]) -> str:
    return max(shares, key=shares.__getitem__)
