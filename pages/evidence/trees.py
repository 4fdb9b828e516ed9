"""The nuclei's minimum spanning trees, cut live at any length."""

import streamlit as st

from urolens.cases.library import CloseUp
from urolens.cases.records import Item, View
from urolens.figures.mst import Trees, mst_figure
from urolens.pages.exports.downloads import view_download
from urolens.pages.meeting.views import save_view_button
from urolens.pages.widgets.plot import show_plot
from urolens.pages.widgets.text import errors_as_messages, facts, small
from urolens.pipeline.evidence import Nuclei
from urolens.pipeline.nuclei.trees import CLUSTER_MEASURES, Clusters, cluster_nuclei

TREE_NAMES: dict[Trees, str] = {
    "both": "Within and between clusters",
    "intra": "Within clusters",
    "inter": "Between clusters",
}
LONGEST_CUT_UM = 50.0


@st.fragment
@errors_as_messages()
def show_trees(item: Item, field: int | None, close_up: CloseUp, key: str) -> None:
    nuclei = close_up.evidence.nuclei
    assert nuclei is not None
    if not len(nuclei.centres_um):
        st.info("No nuclei were found here.")
        return
    plot, controls = st.columns([5, 2])
    with controls:
        # A reopened tab builds its controls from their defaults, so those are the present values.
        kinds = list(TREE_NAMES)
        trees = st.radio(
            "Trees",
            kinds,
            kinds.index(st.session_state.get(f"trees-{key}", kinds[0])),
            format_func=TREE_NAMES.__getitem__,
            key=f"trees-{key}",
            persist_state="session",
        )
        cut_um = st.slider(
            "Edge cut",
            min_value=1.0,
            max_value=max(LONGEST_CUT_UM, nuclei.cut_um),
            value=st.session_state.get(f"cut-{key}", nuclei.cut_um),
            step=0.5,
            format="%.1f µm",
            key=f"cut-{key}",
            persist_state="session",
            help=f"Longer edges part two clusters. The ensemble cuts at {nuclei.cut_um:g} µm; "
            "moving this changes neither its votes nor the opinion.",
        )
    clusters = cluster_nuclei(nuclei, cut_um)
    # A nucleus stands for the selection, which so survives a change of the cut.
    nucleus_key, plot_key = f"nucleus-{key}", f"plot-{key}"
    nucleus = st.session_state.get(nucleus_key)
    selected = None if nucleus is None else int(clusters.of_nucleus[nucleus])

    def select() -> None:
        clicked = st.session_state[plot_key]["clicked"]
        if isinstance(clicked, list):  # An edge gives only its length.
            st.session_state[nucleus_key] = int((clusters.of_nucleus == clicked[0] - 1).argmax())

    figure = mst_figure(
        close_up.rgb,
        (close_up.box.width_um, close_up.box.height_um),
        clusters,
        nuclei.areas_um2,
        trees=trees,
        selected=selected,
        assumed_scale=item.has_assumed_scale,
    )
    with plot:
        show_plot(figure, key=plot_key, on_click=select)
    with controls:
        _show_measures(clusters, selected)
    with st.container(horizontal=True):
        view = View(item_id=item.id, field=field, trees=trees, cut_um=cut_um)
        save_view_button(view, f"save-trees-{key}")
        view_download(item, view, f"trees-{key}")
        st.download_button(
            "GraphML",
            lambda: _graphml(clusters, nuclei),
            "nuclei.graphml",
            "application/graphml+xml",
            key=f"graphml-{key}",
            on_click="ignore",
            icon=":material/download:",
        )


def _show_measures(clusters: Clusters, selected: int | None) -> None:
    small(f"{len(clusters.of_nucleus):,} nuclei in {clusters.count:,} clusters.")
    if selected is None:
        small("Click a nucleus for its cluster’s measures. Scroll to zoom, and drag to move.")
        return
    st.html(f'<p class="ul-label">Cluster {selected + 1}</p>')
    values = (f"{value:,.1f}".removesuffix(".0") for value in clusters.measures[selected])
    with st.container(key=f"cluster-measures-{selected}"):
        facts(dict(zip(CLUSTER_MEASURES, values, strict=True)))


def _graphml(clusters: Clusters, nuclei: Nuclei) -> str:
    from urolens.pipeline.nuclei.trees import to_graphml  # networkx is slow to load.

    return to_graphml(clusters, nuclei.areas_um2)
