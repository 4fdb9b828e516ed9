"""Train the learned nuclei segmenter, and write its model folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from pipeline.errors import UroLensError
from pipeline.evaluation import Evaluation
from pipeline.inputs.resampling import resample
from pipeline.models import Card, describe_model
from pipeline.prostate.nuclei import UM_PER_PX, resize_labels
from pipeline.prostate.segmenter import NETWORK_FILE
from training.export import export_onnx
from training.nuclei import fitting
from training.nuclei.crops import CROP_PX, Source, target_maps
from training.nuclei.dataset import Outlined, read_outlined
from training.nuclei.evaluate import COMMAND, outline_tables
from training.options import TrainingOptions

RECIPE_STEPS = {"default": 18_000, "smoke": 2}

LIMITS = [
    "It knows H&E only. It outlines every kind of nucleus and does not tell them apart.",
    "Crowded, overlapping nuclei merge, and very large or pale ones may be split or missed.",
    "It was trained on a CPU, on a short schedule and with one seed.",
]


def train(table: Path, out: Path, options: TrainingOptions) -> None:
    """Learn from every image of the table that is not in its `report` split."""
    if options.recipe not in RECIPE_STEPS:
        raise UroLensError(f"The nuclei recipes are: {', '.join(RECIPE_STEPS)}.")
    images = read_outlined(table)
    sources = [_source(image) for image in images if not image.is_report]
    if not any(source.maps.any() for source in sources):
        raise UroLensError("The table has no outlined nuclei outside its report split.")
    network = fitting.fit_network(sources, steps=RECIPE_STEPS[options.recipe], seed=options.seed)
    write_model(network, images, out, options)


def write_model(
    network: Any, images: Sequence[Outlined], out: Path, options: TrainingOptions
) -> None:
    """Export a trained network, score the export, and describe it."""
    out.mkdir(parents=True, exist_ok=True)
    export_network(network, out / NETWORK_FILE)
    evaluation = Evaluation(command=options.command or COMMAND, tables=outline_tables(out, images))
    headline = evaluation.tables[0]
    figures = "; ".join(f"{name}: {aji:.2f}" for name, aji, *_ in headline.rows)
    learned_from = sum(not image.is_report for image in images)
    card = Card(
        name=options.name,
        version=options.version,
        task="nuclei",
        learned_from=options.learned_from or f"Learned from {learned_from} outlined H&E images.",
        performance=f"{headline.method} {figures}.",
        data=options.data,
        terms="The weights keep the terms of the data: "
        + ("; ".join(dict.fromkeys(credit.terms for credit in options.data)) or "not stated"),
        recipe={
            "name": options.recipe,
            "steps": RECIPE_STEPS[options.recipe],
            "batch_size": fitting.BATCH_SIZE,
            "crop_px": CROP_PX,
            "um_per_px": UM_PER_PX,
            "optimiser": "Muon",
            "learning_rate": fitting.LEARNING_RATE,
            "parameters": network.count_params(),
        },
        seed=options.seed,
        limits=LIMITS,
    )
    describe_model(out, card, evaluation)


def export_network(network: Any, path: Path) -> None:
    """Write the graph that `LearnedSegmenter` runs: bytes in, of any size."""
    rgb = keras.Input((None, None, 3), dtype="uint8")
    from_bytes = keras.Model(rgb, network(keras.ops.cast(rgb, "float32")))
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8, name="rgb")]
    export_onnx(from_bytes, path, signature, ["maps"], half_weights=True)


def _source(image: Outlined) -> Source:
    rgb = resample(image.rgb, image.um_per_px, UM_PER_PX)
    return Source(rgb, target_maps(resize_labels(image.instances, rgb.shape[:2])))
