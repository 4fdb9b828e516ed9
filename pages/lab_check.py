"""Score a model on a lab's own labelled patches. `?case=<id>` shows a check that was made."""

import streamlit as st

from urolens import workspace
from urolens.cases.intake import Order
from urolens.cases.records import Case
from urolens.pages.evaluation.lab import show_check
from urolens.pages.intake.drop_zone import drop_zone
from urolens.pages.intake.order import choose_model, choose_organ, kept_scale
from urolens.pages.widgets.text import heading, small
from urolens.pipeline.inputs.labels import labels_for

if "case" in st.query_params:
    show_check(workspace.current().store.get(Case, st.query_params["case"]))
else:
    heading("Check on your lab’s data")
    small(
        "Stains and scanners differ, so figures from other labs may not hold in yours. Give "
        "patches that you have labelled, and get the same tables for your own tissue."
    )
    choices, files = st.columns([1, 2], gap="large")
    with choices:
        organ = choose_organ()
        order = Order(
            organ=organ.key,
            alias=f"Lab check, {organ.name.lower()}",
            model=choose_model(organ),
            fallback_scale=kept_scale(),
            labelled=True,
        )
        folders = ", ".join(f"`{key}`" for key in labels_for(organ.classes))
        st.markdown(
            f"**Labels** come from sub-folders named {folders}, or from a table (CSV or xlsx) "
            "with the columns `file` and `label`.\n\nAdd `group`, the patient or slide, for "
            "honest intervals, and `um_per_px` if the files give no scale."
        )
    with files:
        drop_zone(
            order,
            prompt="Drop a folder of labelled patches here",
            hint="The check is kept with your cases. It does not change the model.",
            key="lab-drop-zone",
            on_stored=lambda case_id, _: st.switch_page(
                "lab_check.py", query_params={"case": case_id}
            ),
        )
