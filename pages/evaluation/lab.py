"""A lab's labelled patches, scored: the tables, what was refused, and the errors."""

from collections import Counter
from collections.abc import Sequence
from html import escape
from pathlib import PurePosixPath

import streamlit as st

from urolens import workspace
from urolens.cases.records import Case, Item
from urolens.figures.scores import class_name
from urolens.pages.evaluation.results import show_scores, show_table
from urolens.pages.evidence.heat_map import cam_layer_html
from urolens.pages.exports.downloads import deck_download
from urolens.pages.intake.scale import ask_for_missing_scales
from urolens.pages.widgets.controls import CASE_PAGE, case_query, choose_page
from urolens.pages.widgets.pictures import picture_html
from urolens.pages.widgets.summary import status_html, swatch_html
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small, table
from urolens.pipeline.inputs.labels import labels_for
from urolens.pipeline.summary import Summary, percent
from urolens.validation import Outcome, tally

ERRORS_PER_PAGE = 12
ERROR_PICTURE_PX = 320
REFRESH_S = 0.7


def show_check(case: Case) -> None:
    store = workspace.current().store
    items = store.items(case.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        heading(case.alias)
        label = f"All {counted(len(items), 'image')}"
        st.page_link(CASE_PAGE, label=label, query_params=case_query(case.id))
        download = st.container(width="content")
    if any(item.is_busy and not item.is_slide for item in items):
        _await_results(case.id)
        return
    ask_for_missing_scales(items)
    scored = [item for item in items if _is_scored(item)]
    if not scored:
        if not any(item.needs_scale for item in items):
            st.info("There is no labelled patch in this case.")
            _show_left_out(items)
        return
    organ = scored[0].organ
    outcomes = [
        (item, Outcome(item.blind_opinion, item.group or item.id, item.original))
        for item in scored
        if item.original and item.organ is organ
    ]
    evaluation = tally(organ, [outcome for _, outcome in outcomes])
    with download:
        deck_download(case.alias, evaluation, "lab-deck")
    models = dict.fromkeys(item.model.title for item in scored if item.model)
    small(" · ".join([f"{len(outcomes):,} of {len(items):,} images are labelled patches", *models]))
    counted_ids = {item.id for item, _ in outcomes}
    _show_left_out([item for item in items if item.id not in counted_ids])
    if revised := sum(item.own_opinion != item.blind_opinion for item, _ in outcomes):
        st.info(
            f"You have since changed your opinion on {revised:,} of them. The scores keep the "
            "labels that you gave before the model’s opinion was shown."
        )
    for scores in evaluation.scores:
        show_scores(scores, f"lab-{len(scores.classes)}")
    statuses, causes = st.columns(2, gap="large")
    with statuses:
        for number, result in enumerate(evaluation.tables):
            show_table(result, f"lab-table-{number}")
    with causes:
        _show_causes([outcome.summary for _, outcome in outcomes])
    outcomes.sort(key=lambda pair: -max(pair[1].summary.probabilities.values(), default=0))
    _show_errors(case, [item for item, outcome in outcomes if outcome.is_wrong])


def _show_left_out(items: Sequence[Item]) -> None:
    """Every image that is not in the figures, so that they never seem to cover more."""
    if items:
        st.warning(f"The figures leave out {counted(len(items), 'image')}.")
        table(["Why", "Images"], Counter(map(_why_left_out, items)).most_common())


def _why_left_out(item: Item) -> str:
    labels = labels_for(item.organ.classes)
    if item.blind_opinion not in labels:
        folder = PurePosixPath(item.original_name).parent.name
        names = ", ".join(labels)
        return f"No label: the folder “{folder}” is not one of {names}" if folder else "No label"
    if item.is_slide:
        return "A slide, which has no single pattern"
    if item.needs_scale:
        return "Its scale is not known yet"
    return "The model’s opinion is held back" if item.held_back else "Not analysed as this organ"


def _is_scored(item: Item) -> bool:
    is_labelled = item.blind_opinion in labels_for(item.organ.classes)
    return is_labelled and not (item.is_slide or item.needs_scale or item.held_back)


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _await_results(case_id: str) -> None:
    patches = [item for item in workspace.current().store.items(case_id) if not item.is_slide]
    done = sum(not item.is_busy for item in patches)
    if done == len(patches):
        st.rerun()
    st.progress(done / len(patches), f"{done:,} of {len(patches):,} patches read")


def _show_causes(summaries: Sequence[Summary]) -> None:
    causes = Counter(one.reasons[0] for one in summaries if not one.has_opinion)
    if causes:
        heading("Why some got no opinion", 3)
        table(["Cause", "Patches"], causes.most_common())


def _show_errors(case: Case, errors: Sequence[Item]) -> None:
    if not errors:
        return
    heading(f"Where the model differs from your label: {len(errors):,}", 2)
    small("The most confident first, under the heat map of the pattern that the model chose.")
    grid = st.grid(min_column_width=220)
    for item in errors[choose_page(len(errors), per_page=ERRORS_PER_PAGE, key=f"errors-{case.id}")]:
        with grid.container(key=f"tile-{item.id}", gap=None, height="stretch"):
            _show_error(item)


def _show_error(item: Item) -> None:
    library = workspace.current().library
    close_up = library.close_up(item)
    summary, box = close_up.summary, close_up.box
    rgb = library.picture(item, box, ERROR_PICTURE_PX)
    heat = cam_layer_html(item, close_up, summary.pattern)
    st.html(picture_html(item, rgb, box.width_um, layers=heat))
    st.page_link(
        CASE_PAGE, label=literal(item.title), query_params=case_query(item.case_id, item.id)
    )
    label, called = item.blind_opinion, item.organ.pattern(summary.pattern)
    swatch = swatch_html(item.organ.pattern(label).colour) if label in item.organ.classes else ""
    st.html(
        f'<dl class="ul-facts"><dt>You</dt><dd>{swatch}{escape(class_name(label))}</dd>'
        f"<dt>Model</dt><dd>{swatch_html(called.colour)}{escape(called.name)}</dd><dt></dt>"
        f"<dd>{escape(percent(summary.probabilities[called.key]))} "
        f"{status_html(summary.status)}</dd></dl>"
    )
