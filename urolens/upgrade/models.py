"""Model folders of format 1: each graph becomes an encoder, and the settings a manifest.

The old files stay, and the card is rewritten last, so an upgrade that is cut short starts again.
"""

import atexit
import hashlib
import io
import json
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
import onnx
from onnx.numpy_helper import to_array
from onnx.utils import Extractor
from pydantic import RootModel

from urolens.pipeline.arrays import Floats
from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.errors import ModelError
from urolens.pipeline.files import writing_whole
from urolens.pipeline.models import CARD_FILE, write_model
from urolens.pipeline.prostate.head import LinearHead
from urolens.upgrade.prostate_network import as_cell_encoder

Parsed = TypeVar("Parsed")
_Settings = RootModel[dict[str, Any]]
_NOT_FINGERPRINTED = ("card.json", "evaluation.json", "head.npz", "model.json")


def upgraded_model(folder: Path) -> Path:
    """The folder itself or, where it cannot be written, a copy that lasts as long as we run."""
    try:
        _upgrade(folder)
    except OSError:
        return _upgraded_copy(folder, _fingerprint(folder))
    return folder


@cache
def _upgraded_copy(folder: Path, _version: str) -> Path:
    scratch = Path(tempfile.mkdtemp(prefix="urolens-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    for path in filter(Path.is_file, folder.iterdir()):
        shutil.copyfile(path, scratch / path.name)
    _upgrade(scratch)
    return scratch


def _upgrade(folder: Path) -> None:
    card = _read(folder, CARD_FILE, _settings)
    if card.get("task") not in _PARTS:
        raise ModelError.of_file(CARD_FILE, "damaged")
    try:
        parts = _PARTS[card["task"]](folder)
    except KeyError as error:
        raise ModelError.of_file(f"setting {error}", "missing") from error
    write_model(folder, fingerprint=_fingerprint(folder), **parts)
    with writing_whole(folder / CARD_FILE) as file:
        file.write(
            json.dumps(card | {"format_version": 2}, indent=2, ensure_ascii=False).encode() + b"\n"
        )


def _bladder(folder: Path) -> dict[str, Any]:
    settings = _read(folder, "bladder.json", _settings)
    graph, centres = _read(folder, "dceac.onnx", _without_centres)
    dceac = EncoderManifest(
        name="DCEAC", um_per_px=2, input=settings.pop("input"), outputs=["embedding", "latent"]
    )
    moved = ("temperature", "set_threshold", "prototypes", "novelty_distance")
    head = {name: settings.pop(name) for name in moved}
    return {
        "classes": ["non-tumour", "mild", "infiltrative"],
        "um_per_px": 2,
        "field_px": 128,
        "encoders": {"dceac": Encoder.of(graph, dceac)},
        "head": head | {"centres": centres, "patterns": np.arange(len(centres))},
        "settings": _Settings(settings),
    }


def _without_centres(content: bytes) -> tuple[bytes, Floats]:
    """A DCEAC graph that ends at its embedding and its latent map, and the centres that it held."""
    model = onnx.load_from_string(_checked_graph(content))
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    subtracted = (weights.get(node.input[1]) for node in graph.node if node.op_type == "Sub")
    (centres,) = (to_array(one) for one in subtracted if one and len(one.dims) == 2)
    # The last convolution made the CAMs from the latent map, which is never negative. The map is
    # scaled so that the embedding is its mean.
    *_, last = (node for node in graph.node if node.op_type == "Conv")
    scaling = onnx.parser.parse_graph(f"""
        scaling () => (float16[count, rows, columns, dimensions] latent)
        <int64[1] channels = {{1}}, int64[2] cells = {{2, 3}}, float tiny = {{1e-20}}> {{
            pooled = GlobalAveragePool("{last.input[0]}")
            pooled_sum = ReduceSum(pooled, channels)
            never_zero = Add(pooled_sum, tiny)
            embedding_sum = ReduceSum(embedding, channels)
            wanted_sum = Unsqueeze(embedding_sum, cells)
            gain = Div(wanted_sum, never_zero)
            scaled = Mul("{last.input[0]}", gain)
            channels_last = Transpose<perm = [0, 2, 3, 1]>(scaled)
            latent = Cast<to = 10>(channels_last)
        }}""")
    graph.node.extend(scaling.node)
    graph.initializer.extend(scaling.initializer)
    graph.output.extend(scaling.output)
    cut = Extractor(model).extract_model([graph.input[0].name], ["embedding", "latent"])
    return cut.SerializeToString(), centres


def _prostate(folder: Path) -> dict[str, Any]:
    old = _read(folder, "grader.json", _settings)
    fusion, ensemble = old["fusion"], _read(folder, "ensemble.json", _settings)
    settings = {"ensemble": ensemble, "ensemble_weight": fusion["ensemble_weight"]}
    novelty = _read(folder, "novelty.npz", lambda content: dict(np.load(io.BytesIO(content))))
    bias = fusion.get("cancer_bias", 0) * np.array([0.0, 1, 1, 1])
    head = LinearHead(
        weights=fusion["reader_weight"] * np.eye(4),
        bias=np.where(fusion["learned"], bias, -np.inf),
        centre=np.zeros(4),
        spread=np.ones(4),
        carcinoma_limits=np.empty(0),
        conformal_threshold=np.array(old["conformal_threshold"]),
        whitening=novelty["whitening"],
        familiar_centres=np.zeros((1, len(novelty["mean"]))),
        familiar_limits=np.ones(1),
    )
    network = as_cell_encoder(_read(folder, "reader.onnx", _checked_graph), novelty)
    outputs = ["cells", "mean", "embedding"]
    manifest = EncoderManifest(name="Image network", um_per_px=1.6, outputs=outputs)
    stack = EncoderManifest(
        name="Nuclei graph ensemble",
        um_per_px=0.5,
        input="tree features",
        outputs=["stack", "neighbours", "forest", "boosting", "xgboost"],
        cpu_only=True,
    )
    encoders = {
        "image": Encoder.of(network, manifest),
        "ensemble": _encoder(folder, "ensemble.onnx", stack),
    }
    if ensemble["segmenter"] == "learned":
        encoders |= _nuclei(folder)["encoders"]
    return {
        "classes": ["benign", "G3", "G4", "G5"],
        "um_per_px": 1,
        "field_px": 224,
        "encoders": encoders,
        "head": vars(head),
        "settings": _Settings(settings),
    }


def _nuclei(folder: Path) -> dict[str, Any]:
    manifest = EncoderManifest(name="Nuclei segmenter", um_per_px=0.5, outputs=["maps"])
    segmenter = _encoder(folder, "nuclei.onnx", manifest)
    return {"um_per_px": 0.5, "field_px": 640, "encoders": {"segmenter": segmenter}}


def _quality(folder: Path) -> dict[str, Any]:
    manifest = EncoderManifest(name="Stain check", um_per_px=2, outputs=["logits"], cpu_only=True)
    stain = _encoder(folder, "stain.onnx", manifest)
    return {"um_per_px": 2, "field_px": 48, "encoders": {"stain": stain}}


_PARTS = {"bladder": _bladder, "prostate": _prostate, "nuclei": _nuclei, "quality": _quality}


def _fingerprint(folder: Path) -> str:
    """As stored results name the model."""
    hashed = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file() and path.name not in _NOT_FINGERPRINTED and path.suffix != ".partial":
            hashed.update(path.read_bytes())
    return hashed.hexdigest()[:12]


def _encoder(folder: Path, name: str, manifest: EncoderManifest) -> Encoder:
    return Encoder.of(_read(folder, name, _checked_graph), manifest)


def _checked_graph(content: bytes) -> bytes:
    onnx.checker.check_model(content)
    return content


def _settings(content: bytes) -> dict[str, Any]:
    settings = _Settings.model_validate_json(content).root
    settings.pop("format_version", None)
    return settings


def _read(folder: Path, name: str, parse: Callable[[bytes], Parsed]) -> Parsed:
    try:
        return parse((folder / name).read_bytes())
    except OSError as error:
        raise ModelError.of_file(name, "missing") from error
    except (ValueError, EOFError, BadZipFile, onnx.checker.ValidationError) as error:
        raise ModelError.of_file(name, "damaged or cut short") from error
