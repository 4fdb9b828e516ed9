"""Train a bladder model without labels, and write its folder."""

import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from rich.progress import Progress

from urolens.pipeline.bladder.grader import FIELD_PX, BladderGrader, Settings
from urolens.pipeline.bladder.objects import LARGEST_BUD_UM2, SMALLEST_BUD_UM2, UM_PER_PX
from urolens.pipeline.bladder.refitting import MIN_CALIBRATION_FIELDS
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation, Role, Scores
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.metrics import ACCURACY, score
from urolens.pipeline.models import Card, describe_model
from urolens.training.bladder.calibration import (
    COVERAGE,
    HIGHEST_SET_THRESHOLD,
    draw_map,
    fit_head,
    measure_quantiles,
    write_dceac,
)
from urolens.training.bladder.data import (
    Tile,
    labelled_patches,
    labels_of,
    training_tiles,
    with_splits,
)
from urolens.training.bladder.evaluate import INFILTRATIVE, evaluate, predict
from urolens.training.bladder.fields import make_fields
from urolens.training.bladder.fitting import fit
from urolens.training.bladder.published import PUBLISHED_TABLES
from urolens.training.bladder.recipes import DCEAC, PAPER, Recipe, named_recipe
from urolens.training.bladder.rules import area_rule, shape_rule
from urolens.training.bladder.study import Study
from urolens.training.checkpoints import Checkpoints
from urolens.training.options import TrainingOptions
from urolens.training.patches import Patch

CHECKPOINTS = "checkpoints"
MIN_TILES = 8


def train(
    examples: list[Example], out: Path, options: TrainingOptions, progress: Progress | None = None
) -> None:
    """Write a model to `out`. Run again after an interruption, it goes on from its last epoch."""
    recipe, seed = named_recipe(options.recipe), options.seed
    examples = with_splits(examples)
    held_out = [example for example in examples if example.split == "report"]
    report = labelled_patches(held_out)
    develop = labelled_patches(example for example in examples if example.split != "report")
    if recipe.compared_seeds and not report:
        raise UroLensError("Comparing the methods needs labelled patches that are held out.")
    tiles = training_tiles(examples, report, seed)
    if len(tiles) < MIN_TILES:
        raise UroLensError(
            f"Only {len(tiles)} patches of tissue are left to train on; {MIN_TILES} are needed."
        )

    with progress or Progress() as shown:
        checkpoints = Checkpoints(out / CHECKPOINTS, shown)
        fields = make_fields(tiles, recipe, seed)
        network = fit(fields, recipe, DCEAC, seed, checkpoints)
        card = _card(options, recipe, len(tiles), len(develop))
        evaluation = Evaluation(command=options.command)
        labelled_by = options.labelled_by or "the labels given"
        if recipe.compared_seeds:
            study = Study(tiles, develop, report, recipe, seed, checkpoints)
            evaluation.tables = study.compare_methods(labelled_by)

    settings = Settings(quantiles=measure_quantiles(network, tiles))
    settings, evaluation.map_points = draw_map(network, settings, develop + report, seed)
    model = write_dceac(out, network, fit_head(network, fields, develop, seed), settings)

    splits: list[tuple[str, Role, Sequence[Patch], str]] = [
        ("Unseen patches", options.report_role, report, "None of their pixels was trained on."),
        ("Development patches", "development", develop, "Their labels served for calibration."),
    ]
    evaluation.scores = [
        score(
            predict(BladderGrader(model), patches),
            title=title,
            method=f"Agreement with {labelled_by}. {note}",
            role=role,
        )
        for title, role, patches, note in splits
        if patches
    ]
    if report:
        card.performance = _headline(evaluation.scores[0], report, recipe, labelled_by)
        evaluation.tables += evaluate(model, held_out)
    for table in evaluation.tables:
        table.role = options.report_role
    evaluation.tables += PUBLISHED_TABLES
    describe_model(out, card, evaluation)
    shutil.rmtree(checkpoints.folder)


def _card(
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
        performance="Not measured: no labelled patches were held out.",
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


def _headline(scores: Scores, report: Sequence[Patch], recipe: Recipe, labelled_by: str) -> str:
    recall = scores.per_class[INFILTRATIVE].sensitivity
    of_infiltrative = "" if recall is None else f", infiltrative recall {recall:.2f}"
    tiles, labels = [Tile(patch.rgb) for patch in report], labels_of(report)
    by_shape, by_area = ((rule(tiles) == labels).mean() for rule in (shape_rule, area_rule))
    taught = ", and the network learned from that rule" if recipe.shape_weight else ""
    return (
        f"Agreement with {labelled_by}: {scores.overall[ACCURACY]} on {len(report)} unseen "
        f"patches{of_infiltrative}. A rule on the tumour's measured shape reaches "
        f"{by_shape:.2f}{taught}. Two thresholds on its area reach {by_area:.2f}."
    )


def _limits(recipe: Recipe, calibration_count: int) -> list[str]:
    limits = [
        f"Training read no labels. {calibration_count} labelled patches, with distorted "
        f"copies, set only the probabilities' temperature and the {COVERAGE:.0%} "
        "conformal threshold, which change no pattern. That coverage need not hold in another lab."
        if calibration_count >= MIN_CALIBRATION_FIELDS
        else "There were too few labels to calibrate: the probabilities are soft cluster "
        f"assignments, and a pattern is ruled out below {HIGHEST_SET_THRESHOLD:g}.",
        "It reads the shipped tumour-cell map, whose own card says what that learned from. Normal "
        "epithelium is stained too and counts as tumour, and unstained tumour is missed.",
        f"Candidate buds are stained cells of {SMALLEST_BUD_UM2:g} to {LARGEST_BUD_UM2:g} µm². "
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
