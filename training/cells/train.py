"""Train the tumour-cell map, on scenes that are made anew for each epoch."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from numpy.random import Generator
from numpy.typing import NDArray
from rich.progress import Progress

from urolens.pipeline.arrays import Rgb
from urolens.pipeline.bladder.objects import TUMOUR, UM_PER_PX
from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation, Table
from urolens.pipeline.models import Card, Model, describe_model, write_model
from urolens.training.cache import digest
from urolens.training.cells.network import MAPS, cell_network, map_loss
from urolens.training.cells.scenes import SCENE_PX, make_scene
from urolens.training.cells.sources import Source, read_sources
from urolens.training.checkpoints import Checkpoints
from urolens.training.export import as_encoder, export_onnx
from urolens.training.muon import ConvolutionMuon
from urolens.training.options import TrainingOptions

CHECKED_SCENES = 400
SIDES_PX = (48, 64, 80, 96, 96, SCENE_PX)
"""Each scene is seen once at each of these sizes, the least of them a field of 96 µm."""


@dataclass(frozen=True)
class Schedule:
    epochs: int = 72
    scenes: int = 1024
    batch_size: int = 16
    learning_rate: float = 2e-3


SCHEDULES = {"default": Schedule(), "quick": Schedule(epochs=1, scenes=16)}
CHECKPOINTS = "checkpoints"


def train(folder: Path, out: Path, options: TrainingOptions) -> None:
    """Write the model folder `out`, from the folder of keratin images that sources.toml names."""
    if options.recipe not in SCHEDULES:
        raise UroLensError(f"There is no such recipe. Choose: {', '.join(SCHEDULES)}.")
    schedule, sources = SCHEDULES[options.recipe], read_sources(folder)
    with Progress() as progress:
        network = fit(sources, schedule, options.seed, Checkpoints(out / CHECKPOINTS, progress))
    encoder = to_encoder(network, out, options)
    model = write_model(out, um_per_px=UM_PER_PX, field_px=SCENE_PX, encoders={"cells": encoder})
    evaluation = evaluate(model, folder).model_copy(update={"command": options.command})
    overlap = evaluation.tables[0].rows[0][1]
    card = Card(
        name=options.name,
        version=options.version,
        task="cells",
        learned_from=options.learned_from or "Keratin stains, restained and marked synthetically.",
        performance=f"Dice {overlap:.2f} for tumour on new scenes from its own training images "
        "(a development figure). The bladder model's card has held-out figures.",
        data=options.data,
        terms="Those of its data. For research use.",
        recipe=asdict(schedule),
        seed=options.seed,
        limits=options.limits,
    )
    describe_model(out, card, evaluation)
    shutil.rmtree(out / CHECKPOINTS)


def evaluate(model: Model, folder: Path) -> Evaluation:
    """How well each map overlaps its truth, on scenes that no epoch holds."""
    sources, random = read_sources(folder), np.random.default_rng([0, 0, 1])
    shared, total = np.zeros((2, len(MAPS)))
    for _ in range(CHECKED_SCENES):
        rgb, truth = make_scene(sources, random)
        found = model.encoders["cells"](rgb[None])["maps"][0] >= TUMOUR
        wanted, is_known = truth[::2, ::2, :-1] > 0, truth[::2, ::2, -1] > 0
        shared += (found & wanted)[is_known].sum(axis=0)
        total += found[is_known].sum(axis=0) + wanted[is_known].sum(axis=0)
    table = Table(
        title="Overlap with the scenes' truth",
        method=f"{CHECKED_SCENES} new scenes, made from the training images as in training.",
        role="development",
        columns=["Map", "Dice"],
        rows=[[name, dice] for name, dice in zip(MAPS, (2 * shared / total).tolist(), strict=True)],
    )
    return Evaluation(command="urolens evaluate cells DATA/keratin", tables=[table])


def to_encoder(network: keras.Model, folder: Path, options: TrainingOptions) -> Encoder:
    levels = ops.cast(255 * ops.sigmoid(network.output), "uint8")
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8, "rgb")]
    export_onnx(
        keras.Model(network.input, levels),
        graph := folder / "cells.onnx",
        signature,
        ["maps"],
        half_weights=True,
    )
    manifest = EncoderManifest(
        name="Tumour-cell map", um_per_px=UM_PER_PX, outputs=["maps"], credit=options.data
    )
    return as_encoder(graph, manifest)


def fit(
    sources: Sequence[Source], schedule: Schedule, seed: int, checkpoints: Checkpoints
) -> keras.Model:
    """The trained network, in float32."""
    keras.utils.set_random_seed(seed)
    network = cell_network("mixed_bfloat16")
    steps = schedule.epochs * len(SIDES_PX) * schedule.scenes // schedule.batch_size
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps - steps // 40, warmup_target=schedule.learning_rate, warmup_steps=steps // 40
    )
    optimiser = ConvolutionMuon(rate, weight_decay=0.03, adam_beta_2=0.99, global_clipnorm=1.0)
    optimiser.build(network.trainable_variables)
    network.compile(optimiser, map_loss, jit_compile=False, auto_scale_loss=False)
    key = digest(schedule, seed, *(source.labels for source in sources))
    variables = [*network.weights, *optimiser.variables]
    for epoch in checkpoints.epochs("Tumour-cell map", key, variables, schedule.epochs):
        random = np.random.default_rng([seed, epoch])
        for images, truth in _batches(sources, schedule, random):
            network.train_on_batch(images, truth)
    exact = cell_network()
    exact.set_weights(network.get_weights())
    return exact


def _batches(
    sources: Sequence[Source], schedule: Schedule, random: Generator
) -> Iterator[tuple[Rgb, NDArray[np.uint8]]]:
    scenes = np.stack([np.dstack(make_scene(sources, random)) for _ in range(schedule.scenes)])
    batches = [
        (side_px, rows)
        for side_px in SIDES_PX
        for rows in random.permutation(len(scenes)).reshape(-1, schedule.batch_size)
    ]
    for index in random.permutation(len(batches)):
        side_px, rows = batches[index]
        top, left = random.integers(SCENE_PX - side_px + 1, size=2)
        batch = scenes[rows, top : top + side_px, left : left + side_px]
        batch = np.rot90(batch, int(random.integers(4)), (1, 2))[:, :: random.choice([1, -1])]
        yield batch[..., :3], batch[..., 3:]
