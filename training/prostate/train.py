"""From labelled examples to a prostate model folder, in one command that can be resumed."""

from pathlib import Path

import numpy as np
from rich.progress import Progress

from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import describe_model, write_model
from urolens.pipeline.prostate import reader
from urolens.pipeline.prostate.grader import FIELD_PX, UM_PER_PX, GraderSettings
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

    ensemble, encoders = export_ensemble(study.final.ensemble, out)
    manifest = EncoderManifest(
        name="Image reader", um_per_px=reader.UM_PER_PX, outputs=list(reader.OUTPUTS)
    )
    write_model(
        out,
        classes=dataset.rows.classes,
        um_per_px=UM_PER_PX,
        field_px=FIELD_PX,
        encoders={"reader": Encoder.of(study.final.reader.read_bytes(), manifest), **encoders},
        head={**vars(study.final.novelty), "bias": np.zeros(len(dataset.rows.classes))},
        settings=GraderSettings(fusion=fusion, conformal_threshold=threshold, ensemble=ensemble),
    )
    describe_model(out, card, evaluation)
