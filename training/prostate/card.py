"""The prostate model's card, written from its data and its evaluation."""

from dataclasses import asdict

import numpy as np

from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.metrics import QUADRATIC_KAPPA, TUMOUR_AUC
from urolens.pipeline.models import Card, Model
from urolens.pipeline.organs import PROSTATE
from urolens.training.options import TrainingOptions
from urolens.training.prostate.head import CARCINOMA_LIMITS, LEAST_COVERAGE, PATTERN_COVERAGE
from urolens.training.prostate.paper.ensemble import GRADING_SEGMENTER, NUCLEI_MODEL
from urolens.training.prostate.recipes import RECIPES, Recipe
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.study import Study

FEW_GROUPS = 10
UNGROUPED = (
    "Not every file names its patient. If files share one, these figures are far too high and the "
    "model is too sure of itself: train from a table with a group column."
)


def write_card(
    study: Study, model: Model, evaluation: Evaluation, recipe: Recipe, options: TrainingOptions
) -> Card:
    dataset = study.dataset
    learned = dataset.rows.take(~dataset.reserved)
    inherited = [credit for one in model.encoders.values() for credit in one.manifest.credit]
    inherited += Model.open(NUCLEI_MODEL).card.data
    credits = list({credit.name: credit for credit in [*options.data, *inherited]}.values())
    groups = f"{len(set(learned.groups))} {'slides or patients' if dataset.is_grouped else 'files'}"
    reserved = np.unique(dataset.rows.groups[dataset.reserved & ~dataset.reported]).tolist()
    return Card(
        name=options.name,
        version=options.version,
        task=PROSTATE.key,
        learned_from=options.learned_from
        or f"Learned from {len(learned.labels):,} prostate patches of {groups}.",
        performance=_performance(study, evaluation)
        + ("" if dataset.is_grouped else f" {UNGROUPED}"),
        data=credits,
        terms="The weights are bound by the terms of all that they learned from: "
        f"{'; '.join(dict.fromkeys(credit.terms for credit in credits)) or 'not stated'}.",
        recipe={
            "name": options.recipe,
            **asdict(recipe),
            "encoders": [one.manifest.name for one in model.encoders.values()],
            "segmenter": GRADING_SEGMENTER,
            "carcinoma_limits": list(CARCINOMA_LIMITS),
            "pattern_coverage": PATTERN_COVERAGE,
            "least_coverage": LEAST_COVERAGE,
            "held_out_groups": reserved if recipe.is_public else len(reserved),
        },
        seed=options.seed,
        limits=[*options.limits, *_limits(learned, recipe)],
    )


def _performance(study: Study, evaluation: Evaluation) -> str:
    lines = []
    for test, scores in zip(study.deciding, evaluation.scores, strict=False):
        names = {TUMOUR_AUC: "cancer AUC"}
        if list(scores.classes) == list(PROSTATE.classes):
            names[QUADRATIC_KAPPA] = "κ"
        if figures := [f"{n} {scores.overall[k]}" for k, n in names.items() if k in scores.overall]:
            lines.append(f"{test.title}: {', '.join(figures)}")
    if not lines:
        return "The data lack the classes for κ and cancer AUC: see the evaluation."
    return f"Development figures. {'; '.join(lines)}."


def _limits(rows: Rows, recipe: Recipe) -> list[str]:
    limits = [
        "The development figures and the calibration come from heads that learned from part of "
        "the data. The final one learns from all of it.",
        "Conformal coverage is promised only for tissue like the calibration patches.",
    ]
    if len(set(rows.sources)) == 1:
        limits.append("It learned from one lab, and has not been tested on another.")
    if recipe == RECIPES["quick"]:
        limits.append("A trial run on a few crops: it only shows that the data can be read.")
    for index, pattern in enumerate(PROSTATE.patterns):
        groups = len(set(rows.groups[rows.labels == index]))
        if not rows.allowed[:, index].any():
            limits.append(f"{pattern.name}: no example was given, so the model never names it.")
        elif not groups:
            limits.append(f"{pattern.name}: no label named it, so the model cannot tell it apart.")
        elif groups < FEW_GROUPS:
            limits.append(f"{pattern.name}: learned from only {groups} slides or patients.")
    return limits
