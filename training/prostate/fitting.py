"""Fit the top of the image reader to the crops of some patches."""

from collections.abc import Iterator
from typing import TypeAlias

import keras
import numpy as np
from keras import ops

from urolens.pipeline.arrays import Floats, Ints
from urolens.training.prostate.crops import Crops
from urolens.training.prostate.network import FEATURES, TUNED
from urolens.training.prostate.recipes import Recipe
from urolens.training.prostate.rows import Rows
from urolens.training.prostate.sampling import lab_priors, sampling_weights

Batch: TypeAlias = tuple[tuple[Floats, Floats, Floats], Ints]
"""The trunk's maps, the cells' shares and the labs' priors; and the labels."""

STANDARDISING_BATCHES = 8
MIN_SPREAD = 1e-3


def draw_batches(crops: Crops, rows: Rows, chosen: Ints, size: int, seed: int) -> Iterator[Batch]:
    """Without end, from the chosen rows alone, each as often as its sampling weight says."""
    weights, priors = np.zeros(len(rows.labels)), np.zeros((len(rows.labels), len(rows.classes)))
    weights[chosen] = sampling_weights(rows.take(chosen))
    priors[chosen] = lab_priors(rows.take(chosen), weights[chosen])
    chances = weights[crops.rows] / np.bincount(crops.rows)[crops.rows]
    rng = np.random.default_rng(seed)
    while True:
        drawn = rng.choice(len(chances), size, p=chances / chances.sum())
        maps, origins = np.stack([crops.maps[index] for index in drawn]), crops.rows[drawn]
        yield (maps, crops.cell_shares[drawn], priors[origins]), rows.labels[origins]


def fit_top(top: keras.Model, batches: Iterator[Batch], recipe: Recipe) -> None:
    _standardise_features(top, batches)
    maps, shares, priors = top.input, keras.Input((None, None)), keras.Input((None,))
    logits = ops.sum(top.outputs[0] * shares[..., None], (1, 2)) + priors
    trainer = keras.Model((maps, shares, priors), logits)
    for tuning, steps, learning_rate in (
        (False, recipe.head_steps, recipe.head_learning_rate),
        (True, recipe.tuning_steps, recipe.tuning_learning_rate),
    ):
        top.get_layer(TUNED).trainable = tuning
        trainer.compile(
            keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(learning_rate, steps)),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        )
        for _ in range(steps):
            trainer.train_on_batch(*next(batches))


def _standardise_features(top: keras.Model, batches: Iterator[Batch]) -> None:
    """Give each feature a mean of 0 and a spread of 1 over crops, so one penalty suits all."""
    layer = top.get_layer(FEATURES)
    features, means = keras.Model(top.input, layer.output), []
    for _ in range(STANDARDISING_BATCHES):
        (maps, shares, _), _ = next(batches)
        means += list(np.einsum("nhwc,nhw->nc", features.predict_on_batch(maps), shares))
    gain = 1 / (np.std(means, axis=0) + MIN_SPREAD)
    layer.set_weights([gain, -gain * np.mean(means, axis=0)])
