"""Train the learned nuclei segmenter, and write its model folder."""

from itertools import islice
from pathlib import Path

from urolens.pipeline.encoders import EncoderManifest
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.evaluation import Evaluation
from urolens.pipeline.inputs.resampling import resample
from urolens.pipeline.models import Card, describe_model, write_model
from urolens.pipeline.nuclei.segmentation import TILE_PX, UM_PER_PX, resize_labels
from urolens.training.export import as_encoder
from urolens.training.muon import fit_network
from urolens.training.nuclei.data import (
    CROP_PX,
    Outlined,
    Source,
    batches,
    read_outlined,
    target_maps,
)
from urolens.training.nuclei.evaluate import COMMAND, outline_tables
from urolens.training.nuclei.network import (
    BATCH_SIZE,
    LEARNING_RATE,
    build_network,
    export_network,
    map_loss,
)
from urolens.training.options import TrainingOptions

RECIPE_STEPS = {"default": 18_000, "smoke": 2}
CALIBRATION_BATCHES = 12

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
    network = fit_network(
        build_network,
        batches(sources, size=BATCH_SIZE, seed=options.seed),
        map_loss,
        steps=RECIPE_STEPS[options.recipe],
        learning_rate=LEARNING_RATE,
        seed=options.seed,
    )
    out.mkdir(parents=True, exist_ok=True)
    crops = (rgbs for rgbs, _ in batches(sources, size=BATCH_SIZE, seed=options.seed))
    export_network(network, graph := out / "nuclei.onnx", islice(crops, CALIBRATION_BATCHES))
    manifest = EncoderManifest(
        name="Nuclei segmenter", um_per_px=UM_PER_PX, outputs=["maps"], credit=options.data
    )
    encoders = {"segmenter": as_encoder(graph, manifest)}
    write_model(out, um_per_px=UM_PER_PX, field_px=TILE_PX, encoders=encoders)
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
            "batch_size": BATCH_SIZE,
            "crop_px": CROP_PX,
            "um_per_px": UM_PER_PX,
            "optimiser": "Muon",
            "learning_rate": LEARNING_RATE,
            "precision": "int8",
            "parameters": network.count_params(),
        },
        seed=options.seed,
        limits=[*LIMITS, *options.limits],
    )
    describe_model(out, card, evaluation)


def _source(image: Outlined) -> Source:
    rgb = resample(image.rgb, image.um_per_px, UM_PER_PX)
    return Source(rgb, target_maps(resize_labels(image.instances, rgb.shape[:2])))
