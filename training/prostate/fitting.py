"""Fine-tune the image reader on weakly labelled patches."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from pipeline.arrays import Floats, Ints, Mask, Rgb
from training.checkpoints import Checkpoints
from training.prostate import augment
from training.prostate.network import Tensor
from training.prostate.recipes import Recipe

WARM_UP_STEPS = 40
EDGE_SHARE = 0.12

LABEL_NOISE = np.array(
    [
        [0.90, 0.04, 0.04, 0.02],
        [0.02, 0.91, 0.06, 0.01],
        [0.02, 0.06, 0.86, 0.06],
        [0.02, 0.01, 0.08, 0.89],
    ],
    np.float32,
)
"""Assumed, not measured: how a crop of each true pattern (row) comes to be labelled (column).

Tiles called cancer often hold only stroma, and pathologists part neighbouring patterns differently.
"""
PLAIN_LOSS_SHARE = 0.05
"""The noise model alone would give up on a confident mistake."""


@dataclass(frozen=True)
class Crops:
    """An endless source of augmented crops from images at the grader's scale."""

    images: Sequence[Rgb]
    labels: Ints
    weights: Floats
    lab_priors: Floats
    """(n, classes) what each patch's lab alone says of its class, as logits."""

    @cached_property
    def _nuclei(self) -> list[Mask]:
        return [augment.dark_spots(rgb) for rgb in self.images]

    def batch(self, count: int, side_px: int, rng: np.random.Generator) -> tuple[Rgb, Ints, Floats]:
        rows = rng.choice(len(self.labels), count, p=self.weights / self.weights.sum())
        crops = np.stack([self._crop(row, side_px, rng) for row in rows])
        return crops, self.labels[rows], self.lab_priors[rows]

    def _crop(self, row: int, side_px: int, rng: np.random.Generator) -> Rgb:
        # A cancer crop must hold the cancer. Half of the benign ones seek glands too, or the
        # reader would learn that any gland is cancer.
        seek_glands = self.labels[row] > 0 or rng.random() < 0.5
        towards = self._nuclei[row] if seek_glands else None
        rgb = augment.random_crop(self.images[row], side_px, rng, towards=towards)
        if rng.random() < EDGE_SHARE:
            rgb = augment.cut_edge(rgb, rng)
        return augment.rescan(augment.restain(rgb, rng), rng)


def fastest_precision() -> str:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    gpus = tf.config.list_physical_devices("GPU")
    if gpus:
        capability = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability")
        native = bool(capability and capability >= (8, 0))
    else:
        native = sys.platform == "linux" and "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    return "mixed_bfloat16" if native else "float32"


def fine_tune(
    reader: keras.Model,
    crops: Crops,
    recipe: Recipe,
    checkpoints: Checkpoints,
    *,
    title: str,
    key: str,
    rounds: int,
    seed: Sequence[int],
) -> None:
    """Train the reader from its present weights, or from its checkpoint under `key`."""
    steps = rounds * recipe.round_steps
    warm_up = min(WARM_UP_STEPS, steps // 2)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps - warm_up, warmup_target=recipe.learning_rate, warmup_steps=warm_up
    )
    optimiser = keras.optimizers.Adam(schedule, global_clipnorm=2.0)
    optimiser.build(reader.trainable_variables)

    @tf.function  # type: ignore[untyped-decorator]
    def step(rgb: Tensor, labels: Tensor, lab_priors: Tensor) -> None:
        with tf.GradientTape() as tape:
            cams, _ = reader(rgb, training=True)
            loss = noisy_label_loss(ops.mean(cams, axis=(1, 2)) + lab_priors, labels)
        optimiser.apply(tape.gradient(loss, reader.trainable_variables))

    for index in checkpoints.epochs(title, key, reader.variables + optimiser.variables, rounds):
        rng = np.random.default_rng([*seed, index])
        for _ in range(recipe.round_steps):
            step(*crops.batch(recipe.batch, recipe.crop_px, rng))


def noisy_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy through LABEL_NOISE (Patrini et al. 2017): the output is the true pattern."""
    entropy = keras.losses.sparse_categorical_crossentropy
    as_labelled = entropy(labels, ops.softmax(logits) @ LABEL_NOISE)
    return ops.mean(as_labelled + PLAIN_LOSS_SHARE * entropy(labels, logits, from_logits=True))
