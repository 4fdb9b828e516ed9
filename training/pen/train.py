"""Train the pen network."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import layers, ops

from urolens.pipeline.encoders import EncoderManifest
from urolens.pipeline.models import Card, Model, describe_model, write_model
from urolens.pipeline.quality.pen import WORKING_UM_PER_PX
from urolens.pipeline.quality.stain import WINDOW_PX
from urolens.training.export import as_encoder, doubled, export_onnx
from urolens.training.options import TrainingOptions
from urolens.training.pen.evaluate import evaluate, headline
from urolens.training.pen.scenes import Scenes
from urolens.training.quality.sources import learned_sources

STEPS = 4000
BATCH = 32


def build_network() -> keras.Model:
    """From uint8 pictures, with sides that 8 divides, to a logit for each 2 × 2 pixels."""
    rgb = keras.Input((None, None, 3), dtype="uint8")
    # Ink adds to the optical density of all that lies under it.
    density = -ops.log((ops.cast(rgb, "float32") + 4) / 259)
    opponents = 3 * (density[..., :2] - density[..., 1:])
    half = _convolved(ops.concatenate([density[..., 1:2], opponents], axis=-1), 24, 2, stride=2)
    quarter = _convolved(_convolved(half, 32, 2, stride=2), 32)
    eighth = _convolved(_convolved(_convolved(quarter, 48, 2, stride=2), 48), 32)
    quarter = _convolved(quarter + layers.Lambda(doubled)(eighth), 24)
    half = _convolved(half + layers.Lambda(doubled)(quarter), 16, 1)
    return keras.Model(rgb, layers.Conv2D(1, 1)(half))


def _convolved(maps: tf.Tensor, filters: int, size: int = 3, *, stride: int = 1) -> tf.Tensor:
    maps = layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(maps)
    return layers.ReLU()(layers.BatchNormalization(momentum=0.95)(maps))


def train(data: Path, out: Path, options: TrainingOptions, *, steps: int = STEPS) -> None:
    """Write the model folder `out`, from the same public data as the stain check."""
    keras.utils.set_random_seed(options.seed)
    scenes, network = Scenes(list(learned_sources(data)), options.seed), build_network()
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=8e-3, warmup_steps=100)
    network.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.02),
        keras.losses.BinaryCrossentropy(from_logits=True),
        jit_compile=False,
    )
    batches = (scenes.batch(BATCH) for _ in range(steps + 3))
    network.fit(batches, steps_per_epoch=steps // 10, epochs=10, shuffle=False, verbose=2)
    out.mkdir(parents=True, exist_ok=True)
    signature = [tf.TensorSpec((None, None, None, 3), tf.uint8, "rgb")]
    export_onnx(network, graph := out / "pen.onnx", signature, ["logits"], half_weights=True)
    manifest = EncoderManifest(
        name="Pen finder",
        um_per_px=WORKING_UM_PER_PX,
        outputs=["logits"],
        credit=options.data,
        cpu_only=True,
    )
    encoders = {"pen": as_encoder(graph, manifest)}
    model = write_model(out, um_per_px=WORKING_UM_PER_PX, field_px=WINDOW_PX, encoders=encoders)
    _describe(model, data, options, steps)


def _describe(model: Model, data: Path, options: TrainingOptions, steps: int) -> None:
    evaluation = evaluate(model, data)
    card = Card(
        name=options.name,
        version=options.version,
        task="pen",
        learned_from=options.learned_from or "H&E and IHC under synthetic ink.",
        performance=headline(evaluation),
        data=options.data,
        terms="Non-commercial, as some of the data that it learned from are.",
        recipe={"steps": steps, "batch": BATCH, "window_px": WINDOW_PX},
        seed=options.seed,
        limits=options.limits,
    )
    describe_model(model.folder, card, evaluation)
