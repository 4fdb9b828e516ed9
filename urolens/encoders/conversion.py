"""Make an encoder of a Hugging Face model or an ONNX file, and check it against its source."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
import numpy as np

from urolens.encoders.graphs import CELLS, Normalisation, Source, as_cells, encoder_graph, open_onnx
from urolens.pipeline.arrays import Floats, Rgb
from urolens.pipeline.encoders import DataCredit, Encoder, EncoderManifest
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.models import Model
from urolens.pipeline.organs import PROSTATE
from urolens.pipeline.runtime import Network
from urolens.samples.synthetic import SAMPLES

CHECKED_FIELDS = 3
TOLERANCE = 0.02
"""Of the length of a cell's features, in the cell that differs most."""
NO_TERMS = "Not stated: ask its makers"


class Conversion(NamedTuple):
    encoder: Encoder
    shape: tuple[int, ...]
    """The rows, columns and features of its map."""
    difference: float
    """From the source, as `TOLERANCE` is measured."""


def convert(
    origin: str,
    *,
    name: str,
    side_px: int | None = None,
    normalisation: Normalisation | None = None,
    terms: str = "",
) -> Conversion:
    """What is given takes the place of what the source states."""
    with TemporaryDirectory(prefix="urolens-") as scratch:
        source = _open(origin, Path(scratch), side_px, normalisation)
        fields = _drawn_fields(source.side_px)
        try:
            features = source.run(fields)
        except Exception as error:  # Neither runtime's errors share a base.
            raise UroLensError(f"The model fails on {source.side_px} px images: {error}") from error
        expected, graph = as_cells(features), encoder_graph(source, features)
    difference = _largest_difference(graph, fields, expected)
    if not difference <= TOLERANCE:
        raise UroLensError(
            f"The converted model differs from its source by {difference:.1%}, and "
            f"{TOLERANCE:.0%} is the limit. It was not added."
        )
    credit = DataCredit(
        name=f"{name} weights", credit=source.credit, terms=terms or source.terms or NO_TERMS
    )
    fields_of = Model.shipped(PROSTATE.key).manifest  # Each is shown to it whole.
    um_per_px = fields_of.field_px * fields_of.um_per_px / source.side_px
    manifest = EncoderManifest(
        name=name, um_per_px=um_per_px, side_px=source.side_px, outputs=[CELLS], credit=[credit]
    )
    return Conversion(Encoder.of(graph, manifest), expected.shape[1:], difference)


def _open(
    origin: str, scratch: Path, side_px: int | None, normalisation: Normalisation | None
) -> Source:
    if Path(origin).is_file():
        return open_onnx(Path(origin), side_px, normalisation)
    if origin.lower().endswith(".onnx"):
        raise UroLensError(f"There is no file {origin}.")
    if not all(map(find_spec, ("torch", "transformers", "onnxscript"))):
        raise UroLensError('A Hugging Face model needs its extra: pip install ".[convert]".')
    from urolens.encoders.hugging_face import export

    return export(origin, scratch / "model.onnx", side_px, normalisation)


def _drawn_fields(side_px: int) -> Rgb:
    drawn = [one for one in SAMPLES if one.organ is PROSTATE and not one.drawing.on_glass]
    size = (side_px, side_px)
    return np.stack(
        [cv2.resize(s.pixels(), size, interpolation=cv2.INTER_AREA) for s in drawn[:CHECKED_FIELDS]]
    )


def _largest_difference(graph: bytes, fields: Rgb, expected: Floats) -> float:
    """In batches of two sizes, as an export may hold on to the size that it was traced with."""
    try:
        network = Network(graph, cpu_only=True)
        found = np.concatenate([network(part, [CELLS])[0] for part in np.split(fields, [1])])
    except Exception as error:  # ONNX Runtime's errors share no base.
        raise UroLensError(f"The converted model does not run: {error}") from error
    lengths = np.linalg.norm(expected, axis=-1)
    # After a ReLU, a cell's features may all be 0.
    return float(np.max(np.linalg.norm(found - expected, axis=-1) / lengths.clip(lengths.mean())))
