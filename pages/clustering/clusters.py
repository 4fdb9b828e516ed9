"""One study: its progress, and then its clusters on the map and as galleries, to be named."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from html import escape

import streamlit as st

from urolens import workspace
from urolens.cases.records import Item
from urolens.cases.studies import ClusteredField, Study
from urolens.catalogue import available_models
from urolens.pages.clustering.cluster_map import COLOURS, show_cluster_map
from urolens.pages.learning.labels import FIRST_NAME, LONGEST_NAME, REFRESH_S
from urolens.pages.learning.tiles import show_tile
from urolens.pages.widgets.controls import choose_page
from urolens.pages.widgets.summary import swatch_html
from urolens.pages.widgets.text import counted, errors_as_messages, heading, literal, small
from urolens.pipeline.organs import BLADDER
from urolens.study import actions
from urolens.study.sampling import can_be_clustered

GALLERY_FIELDS = 6
ORDERS = ("From all over", "Most typical", "Least typical")
NAMES = {pattern.key: pattern.name for pattern in BLADDER.patterns} | {"": "Leave out"}


def show_study(study: Study) -> None:
    if study.stage == "running":
        _follow(study.id)
        return
    if study.stage == "failed":
        st.error(literal(f"No clusters were found. {study.problem}"), icon=":material/error:")
    else:
        _show_clusters(study)
    if st.button("Delete this study", type="tertiary", help="Its models and cases stay."):
        workspace.current().store.delete(Study, study.id)
        st.switch_page("study.py")


@st.fragment(run_every=REFRESH_S)
@errors_as_messages()
def _follow(study_id: str) -> None:
    space = workspace.current()
    if (study := space.store.get(Study, study_id)).stage != "running":
        st.rerun()
    st.progress(study.share_done, study.step)
    small(space.jobs.problem or "You can close this tab: the work goes on.")
    cancel = errors_as_messages()(actions.cancel)
    st.button("Cancel", icon=":material/stop:", on_click=cancel, args=[space, study_id])


def _show_clusters(study: Study) -> None:
    store = workspace.current().store
    with store.connected():
        found = (item for case_id in study.case_ids for item in store.items(case_id))
        items = {item.id: item for item in found if can_be_clustered(item)}
    runs = {(item.id, item.run) for item in items.values()}
    fields = [one for one in study.fields if (one.item_id, one.run) in runs]
    if not fields:
        st.info("All of this study’s images have since been deleted, or analysed again.")
        return
    members = [[one for one in fields if one.cluster == n] for n in range(len(study.centres))]
    on_map, naming = st.columns([3, 2], gap="large")
    with on_map:
        show_cluster_map(fields, items, key=f"map-{study.id}")
        sample = f", of {study.fields_available:,}" * (study.fields_available > len(fields))
        small(
            f"A t-SNE map of {counted(len(fields), 'field')}{sample}. Point at one to see it, and "
            "click to open it. Near points are alike; the gaps between groups mean little."
        )
        for cause, count in study.left_out.items():
            st.warning(literal(f"Left out: {counted(count, 'image')}. {cause}"))
    with naming:
        _offer_naming(study)
    order = st.segmented_control("Show", ORDERS, default=ORDERS[0], required=True, key="order")
    for cluster, own in enumerate(members):
        _show_gallery(study.id, cluster, own, items, order)


@errors_as_messages()
def _offer_naming(study: Study) -> None:
    space, earlier = workspace.current(), study.naming
    heading("Name the clusters", 2)
    models = available_models(BLADDER, space.settings.models_dir)
    if study.problem:
        st.error(literal(f"No model was made. {study.problem}"), icon=":material/error:")
    elif earlier and (model := models.get(earlier.model_folder)):
        st.success(literal(f"{model.card.name} {model.card.version} is among your models."))
        query = {"organ": BLADDER.key, "model": earlier.model_folder}
        st.page_link("lab_check.py", label="Test it on other cases", icon=":material/fact_check:")
        st.page_link("adapt.py", label="Use it", icon=":material/check:", query_params=query)
    with st.form(f"naming-{study.id}", border=False):
        patterns = [
            st.selectbox(
                f"Cluster {cluster + 1}",
                list(NAMES),
                list(NAMES).index(earlier.patterns[cluster]) if earlier else None,
                format_func=NAMES.__getitem__,
                placeholder="Look at its gallery below",
                help=f"The model that found it would call it {NAMES[suggested].lower()}.",
            )
            for cluster, suggested in enumerate(study.suggested)
        ]
        shown = earlier.name if earlier else FIRST_NAME
        name = st.text_input("Name of the model", shown, LONGEST_NAME, required=True)
        if st.form_submit_button("Make a model", type="primary"):
            actions.name_clusters(space, study.id, name, patterns)
            st.rerun()


def _show_gallery(
    study_id: str,
    cluster: int,
    fields: Sequence[ClusteredField],
    items: Mapping[str, Item],
    order: str,
) -> None:
    by_case = Counter(items[one.item_id].case_id for one in fields)
    sizes = f"{counted(len(fields), 'field')} from {counted(len(by_case), 'case')}"
    title = f"{swatch_html(COLOURS[cluster])}Cluster {cluster + 1}"
    st.html(f'<h3 class="ul-heading">{title}</h3><p class="ul-small">{escape(sizes)}</p>')
    if len(by_case) == 1 and len({item.case_id for item in items.values()}) > 2:
        st.warning("All of these are from one case. They may share a stain, and not a pattern.")
    pages = math.ceil(len(fields) / GALLERY_FIELDS)
    spread = [one for first in range(pages) for one in fields[first::pages]]
    ordered = dict(zip(ORDERS, (spread, fields, fields[::-1]), strict=True))[order]
    tiles = st.grid(GALLERY_FIELDS, min_column_width=150)
    key = f"gallery-{study_id}-{cluster}-{order}-{len(fields)}"
    shown = ordered[choose_page(len(fields), per_page=GALLERY_FIELDS, key=key)]
    with tiles:
        for one in shown:
            show_tile(items[one.item_id], one.field, one.box, "<span></span>", key="cluster")
