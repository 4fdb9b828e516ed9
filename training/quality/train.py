"""Train the stain network."""

from pathlib import Path

import keras
import tensorflow as tf
from keras import layers, ops

from urolens.pipeline.encoders import EncoderManifest
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.models import Card, describe_model, write_model
from urolens.pipeline.quality.stain import KINDS, NETWORK_UM_PER_PX, WINDOW_PX
from urolens.training.export import as_encoder, export_onnx
from urolens.training.options import TrainingOptions
from urolens.training.quality.evaluate import ALL, COMMAND, evaluate_refusals
from urolens.training.quality.sources import learned_photographs, learned_sources
from urolens.training.quality.windows import Windows

STEPS = 6000
BATCH = 64


def build_network() -> keras.Model:
    """From uint8 windows to logits over KINDS."""
    rgb = keras.Input((WINDOW_PX, WINDOW_PX, 3), dtype="uint8")
    density = -ops.log((ops.cast(rgb, "float32") + 1) / 256)
    # Hue and contrast are also given apart from strength, or pale IHC would be a faint signal.
    hue = density / (ops.mean(density, axis=(1, 2, 3), keepdims=True) + 0.05)
    centred = density - ops.mean(density, axis=(1, 2), keepdims=True)
    contrast = centred / (ops.mean(ops.abs(centred), axis=(1, 2, 3), keepdims=True) + 0.01)
    views = density, hue, contrast / 2
    # Colour differences are small beside brightness, so they get channels of their own.
    opponents = [4 * (view[..., :2] - view[..., 1:]) for view in views]
    features = ops.concatenate([*(view[..., 1:2] for view in views), *opponents], axis=-1)
    for filters, size, stride in ((24, 2, 2), (32, 3, 2), (48, 3, 2), (48, 3, 1)):
        features = layers.Conv2D(filters, size, stride, padding="same", use_bias=False)(features)
        features = layers.ReLU()(layers.BatchNormalization(momentum=0.95)(features))
    pooled = layers.Dense(48, activation="relu")(layers.GlobalAveragePooling2D()(features))
    return keras.Model(rgb, layers.Dense(len(KINDS))(pooled))


def train(data: Path, out: Path, options: TrainingOptions, *, steps: int = STEPS) -> None:
    """Write the model folder `out`, from the public data that `sources` names."""
    keras.utils.set_random_seed(options.seed)
    windows = Windows(list(learned_sources(data)), learned_photographs(), options.seed)
    network = build_network()
    rate = keras.optimizers.schedules.CosineDecay(0.0, steps, warmup_target=5e-3, warmup_steps=100)
    network.compile(
        keras.optimizers.AdamW(rate, weight_decay=0.02),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
        jit_compile=False,
    )
    batches = (windows.batch(BATCH) for _ in range(steps + 1))
    network.fit(batches, steps_per_epoch=steps // 10, epochs=10, shuffle=False, verbose=2)
    out.mkdir(parents=True, exist_ok=True)
    signature = [tf.TensorSpec((None, WINDOW_PX, WINDOW_PX, 3), tf.uint8, "rgb")]
    export_onnx(network, graph := out / "stain.onnx", signature, ["logits"], half_weights=True)
    manifest = EncoderManifest(
        name="Stain check",
        um_per_px=NETWORK_UM_PER_PX,
        outputs=["logits"],
        credit=options.data,
        cpu_only=True,
    )
    encoders = {"stain": as_encoder(graph, manifest)}
    write_model(out, um_per_px=NETWORK_UM_PER_PX, field_px=WINDOW_PX, encoders=encoders)
    _describe(out, data, options, steps)


def _describe(out: Path, data: Path, options: TrainingOptions, steps: int) -> None:
    refusals = evaluate_refusals(data, out)
    good, bad = (row for row in refusals.rows if row[0] == ALL)
    card = Card(
        name=options.name,
        version=options.version,
        task="quality",
        learned_from=options.learned_from or "H&E, IHC and photographs, restained synthetically.",
        performance=f"With the other input checks, it refused {bad[3]} of {bad[2]} bad inputs and "
        f"{good[3]} of {good[2]} good patches (development figures).",
        data=options.data,
        terms="Non-commercial, as some of the data that it learned from are.",
        recipe={"steps": steps, "batch": BATCH, "window_px": WINDOW_PX},
        seed=options.seed,
        limits=options.limits,
    )
    describe_model(out, card, Evaluation(command=COMMAND, tables=[refusals]))
