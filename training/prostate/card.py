"""The prostate model's card, written from its data and its evaluation."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from urolens.pipeline.encoders import DataCredit
from urolens.pipeline.metrics import QUADRATIC_KAPPA, TUMOUR_AUC
from urolens.pipeline.models import Card, Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.prostate import reader
from urolens.training.options import TrainingOptions
from urolens.training.prostate import pretrained
from urolens.training.prostate.calibration import COVERAGE
from urolens.training.prostate.data import Dataset
from urolens.training.prostate.ensemble import GRADING_SEGMENTER, NUCLEI_MODEL
from urolens.training.prostate.recipes import Recipe
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.settings import FUSED, Setting

FEW_GROUPS = 10
UNGROUPED = (
    "Not every file names its patient. If files share one, these figures are far too high and the "
    "model is too sure of itself: train from a table with a group column."
)


def write_card(
    dataset: Dataset, settings: Sequence[Setting], recipe: Recipe, options: TrainingOptions
) -> Card:
    learned = dataset.rows.take(~dataset.reserved)
    credits = [*options.data, *_inherited_credits(recipe)]
    groups = f"{len(set(learned.groups))} {'slides or patients' if dataset.is_grouped else 'files'}"
    reserved = np.unique(dataset.rows.groups[dataset.reserved]).tolist()
    return Card(
        name=options.name,
        version=options.version,
        task=PROSTATE.key,
        learned_from=options.learned_from
        or f"Learned from {len(learned.labels):,} prostate patches of {groups}.",
        performance=_performance(settings) + ("" if dataset.is_grouped else f" {UNGROUPED}"),
        data=credits,
        terms="The weights are bound by the terms of all that they learned from: "
        f"{'; '.join(dict.fromkeys(credit.terms for credit in credits)) or 'not stated'}.",
        recipe={
            "name": options.recipe,
            **asdict(recipe),
            "reader_um_per_px": reader.UM_PER_PX,
            "segmenter": GRADING_SEGMENTER,
            "conformal_coverage": COVERAGE,
            "held_out_groups": reserved if recipe.names_groups else len(reserved),
        },
        seed=options.seed,
        limits=[*options.limits, *_limits(learned, recipe)],
    )


def _inherited_credits(recipe: Recipe) -> list[DataCredit]:
    segmenter = Model.open(NUCLEI_MODEL).card.data if GRADING_SEGMENTER == "learned" else []
    return [*segmenter, pretrained.CREDIT] if recipe.pretrained else segmenter


def _performance(settings: Sequence[Setting]) -> str:
    lines = []
    for setting in settings:
        overall = setting.scores(FUSED).overall
        if QUADRATIC_KAPPA in overall and TUMOUR_AUC in overall:
            lines.append(
                f"{setting.title}: κ {overall[QUADRATIC_KAPPA]}, cancer AUC {overall[TUMOUR_AUC]}"
            )
    if not lines:
        return "The data lack the classes for κ and cancer AUC: see the evaluation."
    return f"Development figures on held-out patches. {'; '.join(lines)}."


def _limits(rows: Rows, recipe: Recipe) -> list[str]:
    limits = [
        "The figures and the calibration come from readers that learned from part of the data. "
        "The final one learns from all of it, so no held-out cancer is left to score it on.",
        "Conformal coverage is promised only for tissue like the calibration patches.",
    ]
    if len(set(rows.sources)) == 1:
        limits.append("It learned from one lab, and has not been tested on another.")
    if not recipe.pretrained:
        limits.append("A trial run of a few steps: its opinions mean nothing.")
    for index, pattern in enumerate(PROSTATE.patterns):
        groups = len(set(rows.groups[rows.labels == index]))
        if not groups:
            limits.append(f"{pattern.name}: no example was given, so the model never names it.")
        elif groups < FEW_GROUPS:
            limits.append(f"{pattern.name}: learned from only {groups} slides or patients.")
    return limits
