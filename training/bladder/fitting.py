"""The paper's two algorithms: pre-train the autoencoder, then cluster while it goes on learning."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from sklearn.cluster import KMeans

from urolens.pipeline.arrays import Floats
from urolens.pipeline.bladder.clustering import target_distribution
from urolens.training.bladder.fields import Fields
from urolens.training.bladder.network import CLUSTERS, EMBEDDING_RADIUS, Dceac, to_unit_range
from urolens.training.bladder.recipes import Method, Recipe
from urolens.training.bladder.rules import name_clusters
from urolens.training.cache import digest
from urolens.training.checkpoints import Checkpoints

CLUSTERING_SLOWDOWN = 0.1
"""Adam's rate while clustering, beside that of pre-training."""


def fit(
    fields: Sequence[Fields], recipe: Recipe, method: Method, seed: int, checkpoints: Checkpoints
) -> Dceac:
    """Train one method without labels. The clusters come out in the order of the classes."""
    keras.utils.set_random_seed(seed)
    network = Dceac(recipe, has_attention=method.has_attention)
    arrays = (array for stack in fields for array in (stack.images, stack.shapes))
    data_key = digest((replace(recipe, compared_seeds=0), seed), *arrays)
    batches = sum(-(-len(stack.images) // recipe.batch_size) for stack in fields)

    def run(stage: str, epochs: int, *, clusters: bool, reconstructs: bool) -> None:
        optimiser = _optimiser(recipe, epochs * batches, CLUSTERING_SLOWDOWN if clusters else 1)
        step = _training_step(network, optimiser, recipe, clusters, reconstructs)
        variables = [*network.variables, *optimiser.variables]
        key = f"{data_key} {stage}"
        for epoch in checkpoints.epochs(f"{stage}, seed {seed}", key, variables, epochs):
            targets = _targets(network, fields, is_needed=clusters)
            random = np.random.default_rng([seed, clusters, epoch])
            for batch in _batches(fields, targets, recipe, random):
                step(*batch)

    # Methods with the same encoder share its pre-training, through its checkpoint.
    autoencoder = "Autoencoder with attention" if method.has_attention else "Autoencoder"
    run(autoencoder, recipe.pretraining_epochs, clusters=False, reconstructs=True)
    embeddings = embed_fields(network, fields)
    k_means = KMeans(CLUSTERS, n_init=10, random_state=seed).fit(embeddings)
    network.clusters.centres.assign(k_means.cluster_centers_)
    if method.trains_clusters:
        run(method.name, recipe.clustering_epochs, clusters=True, reconstructs=method.keeps_decoder)

    assignments = network.assign(embed_fields(network, fields))
    order = name_clusters(assignments, np.concatenate([stack.shapes for stack in fields]))
    network.clusters.centres.assign(network.clusters.centres.numpy()[order])
    return network


def embed_fields(network: Dceac, fields: Sequence[Fields]) -> Floats:
    return np.concatenate([network.embed(stack.images) for stack in fields])


def shape_loss(embedding: tf.Tensor, shapes: tf.Tensor) -> tf.Tensor:
    """Zero when any two fields are as alike in the embedding as in their measured shape."""
    unit = embedding / EMBEDDING_RADIUS
    return ops.mean(ops.square(unit @ ops.transpose(unit) - shapes @ ops.transpose(shapes)))


def _training_step(
    network: Dceac, optimiser: keras.Optimizer, recipe: Recipe, clusters: bool, reconstructs: bool
) -> Callable[..., None]:
    weights = [
        *network.encoder.trainable_variables,
        *(network.decoder.trainable_variables if reconstructs else []),
        *([network.clusters.centres] if clusters else []),
    ]
    optimiser.build(weights)

    def step(images: tf.Tensor, shapes: tf.Tensor, targets: tf.Tensor) -> None:
        inputs = to_unit_range(images)
        with tf.GradientTape() as tape:
            latent = network.encoder(inputs)
            embedding, _ = network.pool(latent)
            loss = recipe.shape_weight * shape_loss(embedding, shapes)
            if reconstructs:
                side = tf.shape(inputs)[1]
                rebuilt = network.decoder(latent, training=True)[:, :side, :side]
                loss += ops.mean(ops.square(rebuilt - inputs))
            if clusters:
                divergence = keras.losses.kl_divergence(targets, network.clusters(embedding))
                loss += recipe.clustering_weight * ops.mean(divergence)
        optimiser.apply(tape.gradient(loss, weights), weights)

    rows = tf.TensorSpec((None, None))
    images = tf.TensorSpec((None, None, None, network.channels), tf.uint8)
    compiled: Callable[..., None] = tf.function(step, [images, rows, rows], autograph=False)
    return compiled


def _optimiser(recipe: Recipe, steps: int, slowdown: float) -> keras.Optimizer:
    if recipe.optimiser == "adadelta":
        return keras.optimizers.Adadelta(recipe.learning_rate)
    schedule = keras.optimizers.schedules.CosineDecay(recipe.learning_rate * slowdown, steps)
    return keras.optimizers.Adam(schedule, global_clipnorm=1.0)


def _targets(network: Dceac, fields: Sequence[Fields], *, is_needed: bool) -> list[Floats]:
    counts = [len(stack.images) for stack in fields]
    if not is_needed:
        return [np.zeros((count, CLUSTERS), np.float32) for count in counts]
    assignments = network.assign(embed_fields(network, fields))
    return np.split(target_distribution(assignments), np.cumsum(counts)[:-1])


def _batches(
    fields: Sequence[Fields], targets: Sequence[Floats], recipe: Recipe, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, Floats, Floats]]:
    """Each field once, in shuffled batches of one size, turned and flipped unless as published."""
    batches = [
        (stack, stack_targets, rows)
        for stack, stack_targets in zip(fields, targets, strict=True)
        for rows in np.array_split(
            random.permutation(len(stack.images)), -(-len(stack.images) // recipe.batch_size)
        )
    ]
    for index in random.permutation(len(batches)):
        stack, stack_targets, rows = batches[index]
        images = stack.images[rows]
        if recipe.input == "tumour cells":
            turns, direction = int(random.integers(4)), random.choice([1, -1])
            images = np.rot90(images, turns, (1, 2))[:, ::direction]
        yield images, stack.shapes[rows], stack_targets[rows]
