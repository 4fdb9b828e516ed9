"""A model as one file, for a colleague. It holds weights, a card and figures, and no image."""

import zipfile
from collections.abc import Generator
from pathlib import Path

from urolens.cases.transfer.packing import Pipe
from urolens.catalogue import available_models, install_model, load_grader, open_model
from urolens.pipeline import models
from urolens.pipeline.errors import ModelError, UnreadableError
from urolens.pipeline.inputs.archives import unpack
from urolens.pipeline.models import Model
from urolens.pipeline.organs import ORGANS

FILES = models.MANIFEST_FILE, models.HEAD_FILE, models.EVALUATION_FILE, models.CARD_FILE
NO_MODEL = "This is not the file of a model. A colleague makes one on “Adapt to my lab”."


def pack_model(model: Model) -> Generator[bytes, None, None]:
    """Only what the model needs: training may have left features of patients' tissue beside it."""
    contents = {name: (model.folder / name).read_bytes() for name in FILES}
    for encoder in model.encoders.values():
        stem = f"{models.ENCODERS_FOLDER}/{encoder.key}"
        contents |= {f"{stem}.onnx": encoder.graph, f"{stem}.json": encoder.manifest_json}
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
            yield pipe.drain()
    yield pipe.drain()


def import_model(file: Path, models_dir: Path) -> tuple[str, str]:
    """Its organ's key and its folder's name. It is unpacked beside `file`, and checked there."""
    if not zipfile.is_zipfile(file):
        raise UnreadableError(NO_MODEL)
    unpack(file, unpacked := file.with_name("unpacked"))
    cards = [path for path in unpacked.rglob(models.CARD_FILE) if "__MACOSX" not in path.parts]
    if len(cards) != 1:
        raise UnreadableError(NO_MODEL)
    model = open_model("", cards[0].parent)
    organ = ORGANS.get(model.card.task)
    if organ is None or tuple(model.manifest.classes) != organ.classes:
        raise ModelError("This model grades no organ that this release of UroLens knows.")
    model.verify()
    try:
        load_grader(organ, model.folder)
    except (KeyError, ValueError):
        raise ModelError.of_file(models.HEAD_FILE, "from another release") from None
    for name, known in available_models(organ, models_dir).items():
        if known.title == model.title:
            return organ.key, name
    return organ.key, install_model(model, models_dir)
