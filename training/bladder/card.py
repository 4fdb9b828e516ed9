"""The bladder model's card, written from what was done and measured."""

from collections.abc import Sequence
from dataclasses import asdict

from urolens.pipeline.bladder.chromogen import UM_PER_PX
from urolens.pipeline.bladder.morphology import LARGEST_BUD_UM2, SMALLEST_BUD_UM2
from urolens.pipeline.bladder.settings import FIELD_PX
from urolens.pipeline.evaluation import Scores
from urolens.pipeline.metrics import ACCURACY
from urolens.pipeline.models import Card
from urolens.training.bladder.calibration import (
    COVERAGE,
    HIGHEST_SET_THRESHOLD,
    MIN_CALIBRATION_PATCHES,
)
from urolens.training.bladder.evaluate import INFILTRATIVE, agreement_and_recall
from urolens.training.bladder.recipes import PAPER, Recipe
from urolens.training.bladder.rules import area_rule
from urolens.training.options import TrainingOptions
from urolens.training.patches import Patch

UNMEASURED = "Not measured: no labelled patches were held out."


def make_card(
    options: TrainingOptions, recipe: Recipe, tile_count: int, calibration_count: int
) -> Card:
    """The card of a model that has yet to be scored."""
    terms = sorted({credit.terms for credit in options.data})
    return Card(
        name=options.name,
        version=options.version,
        task="bladder",
        learned_from=options.learned_from
        or f"Learned without labels from {tile_count} patches of a lab's own data.",
        performance=UNMEASURED,
        data=options.data,
        terms=f"Those of its data: {'; '.join(terms) or 'not stated'}. For research use.",
        recipe={
            "name": options.recipe,
            **asdict(recipe),
            "filters": list(recipe.filters),
            "strides": list(recipe.strides),
            "real_tiles": tile_count,
            "tile_px": FIELD_PX,
            "um_per_px": UM_PER_PX,
        },
        seed=options.seed,
        limits=[*options.limits, *_limits(recipe, calibration_count)],
    )


def headline(scores: Scores, report: Sequence[Patch], labelled_by: str) -> str:
    recall = scores.per_class[INFILTRATIVE].sensitivity
    of_infiltrative = "" if recall is None else f", infiltrative recall {recall:.2f}"
    rule_agreement, _ = agreement_and_recall(area_rule(report), report)
    return (
        f"Agreement with {labelled_by}: {scores.overall[ACCURACY]} on {len(report)} held-out "
        f"patches{of_infiltrative}. Two thresholds on the stained area reach {rule_agreement:.2f}."
    )


def _limits(recipe: Recipe, calibration_count: int) -> list[str]:
    limits = [
        f"Training read no labels. {calibration_count} labelled patches, with restained and "
        f"cut-down copies, set only the probabilities' temperature and the {COVERAGE:.0%} "
        "conformal threshold, which change no pattern. That coverage need not hold in another lab."
        if calibration_count >= MIN_CALIBRATION_PATCHES
        else "There were too few labels to calibrate: the probabilities are soft cluster "
        f"assignments, and a pattern is ruled out below {HIGHEST_SET_THRESHOLD:g}.",
        "It reads the shape of whatever the chromogen stains, so normal epithelium, necrosis, "
        "cauterised edges and brown pigment can count as tumour, and unstained tumour is missed.",
        f"Candidate buds are stained objects of {SMALLEST_BUD_UM2:g} to {LARGEST_BUD_UM2:g} µm². "
        "They were not checked against a pathologist's count.",
    ]
    if recipe.shape_weight:
        limits.append(
            "Measured width and size guide the clusters, and about half of the training fields are "
            "synthetic. The limit between a nest and a strand is ours, chosen on development "
            "patches, and no clinical standard."
        )
    if recipe.pretraining_epochs < PAPER.pretraining_epochs:
        limits.append(
            f"The schedule is short enough for one processor core: {recipe.pretraining_epochs} and "
            f"{recipe.clustering_epochs} epochs, where the paper pre-trains for 200."
        )
    return limits
