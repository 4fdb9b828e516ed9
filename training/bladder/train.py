"""Train a bladder model without labels, and write its folder."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from rich.progress import Progress

from urolens.pipeline.bladder.grader import BladderGrader
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation, Role
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.metrics import score
from urolens.pipeline.models import describe_model
from urolens.training.bladder.calibration import draw_map, fit_settings, with_quantiles, write_dceac
from urolens.training.bladder.card import headline, make_card
from urolens.training.bladder.data import labelled_patches, training_tiles, with_splits
from urolens.training.bladder.evaluate import evaluate, predict
from urolens.training.bladder.fields import make_fields
from urolens.training.bladder.fitting import fit
from urolens.training.bladder.published import PUBLISHED_TABLES
from urolens.training.bladder.recipes import DCEAC, named_recipe
from urolens.training.bladder.study import Study
from urolens.training.checkpoints import Checkpoints
from urolens.training.options import TrainingOptions
from urolens.training.patches import Patch

CHECKPOINTS = "checkpoints"
MIN_TILES = 8


def train(examples: list[Example], out: Path, options: TrainingOptions) -> None:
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

    with Progress() as progress:
        checkpoints = Checkpoints(out / CHECKPOINTS, progress)
        fields = make_fields(tiles, recipe, seed)
        network = fit(fields, recipe, DCEAC, seed, checkpoints)
        card = make_card(options, recipe, len(tiles), len(develop))
        evaluation = Evaluation(command=options.command)
        labelled_by = options.labelled_by or "the labels given"
        if recipe.compared_seeds:
            study = Study(tiles, develop, report, recipe, seed, checkpoints)
            evaluation.tables = study.compare_methods(labelled_by) + study.leave_slides_out()

    settings = with_quantiles(network, fit_settings(network, fields, develop, seed), tiles)
    settings, evaluation.map_points = draw_map(network, settings, develop + report, seed)
    model = write_dceac(out, network, settings)

    splits: list[tuple[str, Role, Sequence[Patch], str]] = [
        ("Held-out patches", "report", report, "None of their pixels was trained on."),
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
        card.performance = headline(evaluation.scores[0], report, labelled_by)
        evaluation.tables += evaluate(model, held_out)
    evaluation.tables += PUBLISHED_TABLES
    describe_model(out, card, evaluation)
    shutil.rmtree(checkpoints.folder)
