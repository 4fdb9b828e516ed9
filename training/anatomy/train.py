"""Train the anatomy network, and write its model folder."""

from collections.abc import Sequence
from pathlib import Path

import keras
import tensorflow as tf

from urolens.pipeline.encoders import DataCredit, Encoder, EncoderManifest
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.inputs.examples import Example
from urolens.pipeline.models import Card, describe_model, write_model
from urolens.training.anatomy import teacher
from urolens.training.anatomy.evaluate import dice_table
from urolens.training.anatomy.lessons import CROP_PX, FIELD_PX, Lesson, batches, prepare_lessons
from urolens.training.anatomy.network import (
    OUTPUTS,
    SIDE_STEP_PX,
    build_network,
    feature_loss,
    for_export,
)
from urolens.training.cache import digest, kept_arrays
from urolens.training.export import as_encoder, export_onnx
from urolens.training.muon import fit_network
from urolens.training.options import TrainingOptions
from urolens.training.patches import has_mask

RECIPE_STEPS = {"default": 7000, "quick": 2}
BATCH_SIZE = 16
LEARNING_RATE = 3e-3
LIMITS = [
    "Its lessons were model-labelled: it learned another network's maps, and no person's outline.",
    "Like that network, it can miss pale, poorly formed glands and take lymphocytes or secretions "
    "for epithelium. So it never rules carcinoma out by itself.",
    "It was trained on a CPU, on a short schedule and with one seed.",
]


def train(examples: Sequence[Example], shell: Path, out: Path, options: TrainingOptions) -> None:
    """Images with a mask test it. Of the rest, all but the `report` split teach it."""
    if options.recipe not in RECIPE_STEPS:
        raise UroLensError(f"The anatomy recipes are: {', '.join(RECIPE_STEPS)}.")
    work = out.resolve().with_name(f"{out.resolve().name}.work")
    outlined = [one for one in examples if has_mask(one)]
    teaching = [one for one in examples if one.split != "report" and one not in outlined]
    if not (lessons := prepare_lessons(teaching, teacher.Teacher(shell), work)):
        raise UroLensError(f"No patch to learn from is {CROP_PX} µm or more across.")
    network = fit_anatomy(lessons, RECIPE_STEPS[options.recipe], options.seed, work)
    credits = [teacher.CREDIT, *options.data]
    encoder = export_encoder(network, work, credits)
    write_model(out, um_per_px=teacher.UM_PER_PX, field_px=FIELD_PX, encoders={"anatomy": encoder})
    table = dice_table(encoder, outlined)
    card = Card(
        name=options.name,
        version=options.version,
        task="anatomy",
        learned_from=f"Learned from SHELL's maps of {len(lessons):,} prostate H&E patches.",
        performance="Dice of its glands on images outlined by people: "
        + ("; ".join(f"{name}: {dice:.2f}" for name, dice, _ in table.rows) or "not measured"),
        data=credits,
        terms="The weights are bound by the terms of all that they learned from: "
        + "; ".join(dict.fromkeys(credit.terms for credit in credits)),
        recipe={
            "name": options.recipe,
            "steps": RECIPE_STEPS[options.recipe],
            "batch_size": BATCH_SIZE,
            "crop_px": CROP_PX,
            "optimiser": "Muon",
            "learning_rate": LEARNING_RATE,
            "parameters": network.count_params(),
        },
        seed=options.seed,
        limits=[*LIMITS, *options.limits],
    )
    describe_model(out, card, Evaluation(command=options.command, tables=[table]))


def fit_anatomy(lessons: Sequence[Lesson], steps: int, seed: int, work: Path) -> keras.Model:
    losses = [keras.losses.BinaryCrossentropy(from_logits=True), feature_loss]
    crops = batches(lessons, size=BATCH_SIZE, seed=seed)
    weights = kept_arrays(
        work / f"weights-{digest(steps, seed, *(one.rgb for one in lessons))}.npz",
        lambda: fit_network(
            build_network, crops, losses, steps=steps, learning_rate=LEARNING_RATE, seed=seed
        ).get_weights(),
    )
    network = build_network()
    network.set_weights(weights)
    return network


def export_encoder(network: keras.Model, work: Path, credits: list[DataCredit]) -> Encoder:
    path = work / "anatomy.onnx"
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8, name="colour")]
    export_onnx(for_export(network), path, signature, OUTPUTS, half_weights=True)
    manifest = EncoderManifest(
        name="Anatomy network",
        um_per_px=teacher.UM_PER_PX,
        input="standardised colour",
        side_step_px=SIDE_STEP_PX,
        outputs=OUTPUTS,
        credit=credits,
    )
    return as_encoder(path, manifest)
