"""What the clinician chooses for a batch before it is handed in."""

from collections.abc import Sequence

import streamlit as st

from urolens import workspace
from urolens.cases.intake import Grouping, Order, specimen_of
from urolens.cases.records import Case, Item, Scale
from urolens.catalogue import available_models, sort_models
from urolens.pages.casework.dialogs import ALIAS_HELP, LONGEST_ALIAS
from urolens.pages.intake.scale import KEPT_SCALE
from urolens.pages.widgets.text import small
from urolens.pipeline.organs import ORGANS, Organ

GROUPINGS: dict[Grouping, str] = {
    "": "One case for all files",
    "numbered": "A case for each sub-folder, numbered",
    "named": "A case for each sub-folder, named after it",
}


def choose_order(case: Case | None) -> Order:
    """For a new case, or for adding to `case`."""
    items = workspace.current().store.items(case.id) if case else []
    organ = choose_organ(items[-1] if items else None)
    # A case's own choices have their own keys, so those for the last new case never reach it.
    scope, specimen = f"{organ.key}-{case.id if case else 'new'}", ""
    if organ.specimens:
        so_far = specimen_of(items, organ.key) or organ.specimens[0]
        specimen = st.selectbox(
            "Specimen",
            organ.specimens,
            organ.specimens.index(so_far),
            key=f"specimen-{scope}-{so_far}",
            help="It decides which reporting rules apply to a whole slide.",
            persist_state="session",
        )
    alias = ""
    case_per_folder: Grouping = ""
    if case is None:
        case_per_folder = st.selectbox(
            "Cases",
            list(GROUPINGS),
            format_func=GROUPINGS.__getitem__,
            help="For a folder with a sub-folder for each patient. A case’s name is shown at "
            "meetings and in exports, so choose numbers if the folders’ names identify anyone.",
        )
        alias = st.text_input(
            "Alias", max_chars=LONGEST_ALIAS, placeholder="Optional", help=ALIAS_HELP, live=True
        )
    model = choose_model(organ, [item for item in items if item.organ is organ])
    held_back = st.toggle(
        "Let me read it first",
        value=any(item.is_hidden for item in items),
        key=f"read-first-{case.id if case else 'new'}",
        help="The model’s opinion stays hidden until you have given yours.",
        persist_state="session",
    )
    return Order(
        organ=organ.key,
        case_id=case.id if case else None,
        alias=alias,
        case_per_folder=case_per_folder,
        model=model,
        specimen=specimen,
        fallback_scale=kept_scale(),
        held_back=held_back,
    )


def choose_organ(like: Item | None = None) -> Organ:
    """It starts at the organ of `like`, or else at the last choice."""
    key = st.radio(
        "Organ",
        list(ORGANS),
        format_func=lambda key: ORGANS[key].name,
        captions=[
            f"{organ.stain_name[0].upper()}{organ.stain_name[1:]}" for organ in ORGANS.values()
        ],
        index=list(ORGANS).index(like.organ_key) if like else 0,
        key=f"organ-{like.id}" if like else "organ",
        persist_state="session",
    )
    return ORGANS[key]


def choose_model(organ: Organ, like: Sequence[Item] = ()) -> str:
    """A folder's name, or nothing for the shipped one. It starts at that of the last of `like`,
    or else at the default."""
    models_dir = workspace.current().settings.models_dir
    for folder, fault in sort_models(models_dir.glob("*/"))[1].items():
        small(f"{folder.name} is not offered. {fault}")
    models = available_models(organ, models_dir)
    if len(models) == 1:
        return ""
    default = workspace.current().default_model(organ)
    so_far = like[-1].model_folder if like and like[-1].model_folder in models else default
    return st.selectbox(
        "Model",
        list(models),
        list(models).index(so_far),
        format_func=lambda name: f"{name or 'Shipped'}: {models[name].title}",
        key=f"model-{like[-1].id if like else organ.key}-{so_far}",
        persist_state="session",
    )


def kept_scale() -> Scale | None:
    """It is shown wherever it is about to be used."""
    scale: Scale | None = st.session_state.get(KEPT_SCALE)
    if scale:
        small(f"Files that give no scale will be read at {scale}.")
        st.button("Ask me again", on_click=st.session_state.pop, args=[KEPT_SCALE, None])
    return scale
