"""Samples, each one click from its result."""

from html import escape
from pathlib import Path

import streamlit as st

from urolens import workspace
from urolens.cases.intake import Order
from urolens.pages.intake.slide_folder import list_slides
from urolens.pages.widgets.controls import choose_page, open_case
from urolens.pages.widgets.pictures import data_url, thumbnail_html
from urolens.pages.widgets.text import literal, small
from urolens.pipeline.organs import ORGANS
from urolens.samples.synthetic import SAMPLES

OWN_PER_PAGE = 24


def show_synthetic_samples() -> None:
    for column, organ in zip(st.columns([3, 4], gap="medium"), ORGANS.values(), strict=True):
        column.html(f'<p class="ul-label">{escape(organ.name)}: {escape(organ.stain_name)}</p>')
        grid = column.grid(
            sum(one.organ is organ for one in SAMPLES), min_column_width=110, gap="xsmall"
        )
        for index, sample in enumerate(SAMPLES):
            if sample.organ is organ:
                with grid.container(key=f"tile-sample-{index}", gap=None, height="stretch"):
                    st.html(thumbnail_html(data_url(sample.preview, "jpeg")))
                    chosen = st.button(sample.title, type="tertiary", wrap=True)
                    small(sample.origin[0].upper() + sample.origin[1:])
                if chosen:
                    open_case(sample.add_to(workspace.current()).case_id)


def show_own_samples(top: Path) -> None:
    """A sub-folder named after an organ says which it is. If none does, the stain check will."""
    listed = [Path(folder, name) for folder, names in list_slides(top).items() for name in names]
    if not listed:
        small("The samples folder holds no slide or picture.")
    buttons = st.container(horizontal=True)
    for path in listed[choose_page(len(listed), per_page=OWN_PER_PAGE, key="own-samples")]:
        if buttons.button(literal(path.as_posix()), key=f"own-sample-{path}"):
            named = (part.lower() for part in path.parts if part.lower() in ORGANS)
            organ = ORGANS[next(named, next(iter(ORGANS)))]
            order = Order(organ=organ.key, model=workspace.current().default_model(organ))
            open_case(workspace.current().link_in([top / path], order)[0].case_id)
