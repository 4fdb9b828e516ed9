"""From labelled examples to a prostate model folder, in one command that can be resumed."""

import shutil
from pathlib import Path

import numpy as np
from rich.progress import Progress

from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import CARD_FILE, describe_model
from urolens.pipeline.prostate.grader import SETTINGS_FILE, GraderSettings
from urolens.pipeline.prostate.novelty import NOVELTY_FILE
from urolens.pipeline.prostate.reader import NETWORK_FILE
from urolens.training.options import TrainingOptions
from urolens.training.prostate.calibration import calibrate
from urolens.training.prostate.card import write_card
from urolens.training.prostate.crops import discard_crops
from urolens.training.prostate.data import load_dataset
from urolens.training.prostate.ensemble_export import export_ensemble
from urolens.training.prostate.readers import Readers
from urolens.training.prostate.recipes import recipe_named
from urolens.training.prostate.report import evaluation_of
from urolens.training.prostate.settings import settings_of
from urolens.training.prostate.study import run_study


def train(examples: list[Example], out: Path, options: TrainingOptions) -> None:
    """Finished stages are kept beside `out`, keyed on all that they depend on."""
    recipe = recipe_named(options.recipe)
    work = out.resolve().with_name(f"{out.resolve().name}.work")
    with Progress() as progress:
        dataset = load_dataset(examples, work, progress, options.seed)
        study = run_study(Readers(dataset, recipe, work, progress, options.seed))
    discard_crops(work)
    fusion, threshold = calibrate(study.calibrating, dataset.rows, study.final.split)
    settings = settings_of(study, dataset, options.labelled_by)
    evaluation = evaluation_of(study, dataset, settings, seed=options.seed, command=options.command)
    card = write_card(dataset, settings, recipe, options)

    out.mkdir(parents=True, exist_ok=True)
    (out / CARD_FILE).unlink(missing_ok=True)  # A half-replaced folder must not open as a model.
    shutil.copyfile(study.final.reader, out / NETWORK_FILE)
    export_ensemble(study.final.ensemble, out)
    np.savez(out / NOVELTY_FILE, **vars(study.final.novelty))
    fitted = GraderSettings(fusion=fusion, conformal_threshold=threshold)
    (out / SETTINGS_FILE).write_text(fitted.model_dump_json(indent=2) + "\n", encoding="utf-8")
    describe_model(out, card, evaluation)
