"""Write a fitted ensemble into a model folder, as joblib and as one ONNX graph."""

from pathlib import Path
from typing import Any

import joblib
import numpy as np
import onnx
import onnxmltools
import skl2onnx
from onnx import compose, helper, numpy_helper
from onnxmltools.convert.common.data_types import FloatTensorType
from xgboost import XGBClassifier

from urolens.pipeline.arrays import Floats
from urolens.pipeline.encoders import Encoder, EncoderManifest
from urolens.pipeline.models import Model
from urolens.pipeline.nuclei import segmentation
from urolens.pipeline.nuclei.features import FEATURES
from urolens.pipeline.nuclei.segmentation import UM_PER_PX
from urolens.pipeline.prostate.ensemble import (
    LEARNERS,
    STACK,
    EnsembleSettings,
)
from urolens.training.prostate.paper.ensemble import GRADING_SEGMENTER, NUCLEI_MODEL, FittedEnsemble
from urolens.training.prostate.paper.selection import elected
from urolens.training.prostate.rows import at_cut

JOBLIB_FILE = "ensemble.joblib"
OPSETS = {"": 15, "ai.onnx.ml": 1}
"""The newest that both converters write."""


def export_ensemble(
    fitted: FittedEnsemble, folder: Path, *, method: segmentation.Method = GRADING_SEGMENTER
) -> tuple[EnsembleSettings, dict[str, Encoder]]:
    """All that an `Ensemble` needs of its model. The joblib is written to the folder."""
    selected = np.flatnonzero(elected(fitted.selector_votes))
    settings = EnsembleSettings(
        segmenter=method,
        cut_um=fitted.cut_um,
        selected=[FEATURES[index].key for index in selected],
        quantiles=fitted.quantiles,
    )
    folder.mkdir(parents=True, exist_ok=True)
    joblib.dump(vars(fitted), folder / JOBLIB_FILE, compress=3)
    manifest = EncoderManifest(
        name="Nuclei graph ensemble",
        um_per_px=UM_PER_PX,
        input="tree features",
        outputs=[STACK, *LEARNERS],
        cpu_only=True,
    )
    encoders = {"ensemble": Encoder.of(_whole_graph(fitted).SerializeToString(), manifest)}
    if method == "learned":  # The stack holds for this segmenter only.
        encoders |= Model(NUCLEI_MODEL).encoders
    return settings, encoders


def parity(folder: Path, features: Floats) -> float:
    """The largest gap between any ONNX and joblib probability, over (n, cuts, 26) features.

    Loading a joblib runs code from it: use this on trusted folders only.
    """
    fitted = FittedEnsemble(**joblib.load(folder / JOBLIB_FILE))
    inputs = at_cut(features, fitted.cut_um)
    expected = fitted.outputs(inputs)
    found = Model(folder).encoders["ensemble"].network(inputs, list(expected))
    return float(np.abs(np.array(found) - np.array(list(expected.values()))).max())


def _whole_graph(fitted: FittedEnsemble) -> onnx.ModelProto:
    """(n, 26) features in; scaling, selection, the learners and the judge; five outputs."""
    constants = {
        "mean": fitted.mean,
        "deviation": fitted.deviation,
        "selected": np.flatnonzero(elected(fitted.selector_votes)),
        "to_classes": fitted.to_classes,
    }
    tensors = [numpy_helper.from_array(values, name) for name, values in constants.items()]
    nodes = [
        helper.make_node("Sub", ["features", "mean"], ["centred"]),
        helper.make_node("Div", ["centred", "deviation"], ["scaled"]),
        helper.make_node("Gather", ["scaled", "selected"], ["inputs"], axis=1),
    ]

    def add(name: str, estimator: Any, source: str) -> str:
        graph = compose.add_prefix_graph(_convert(estimator).graph, f"{name}/")
        probabilities: str = graph.output[1].name
        tensors.extend(graph.initializer)
        nodes.append(helper.make_node("Identity", [source], [graph.input[0].name]))
        nodes.extend(graph.node)
        nodes.append(helper.make_node("MatMul", [probabilities, "to_classes"], [name]))
        return probabilities

    votes = [add(name, learner, "inputs") for name, learner in fitted.learners.items()]
    nodes.append(helper.make_node("Concat", votes, ["votes"], axis=1))
    add(STACK, fitted.judge, "votes")

    def table(name: str, columns: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, columns])

    outputs = [table(name, fitted.to_classes.shape[1]) for name in (STACK, *LEARNERS)]
    graph = helper.make_graph(nodes, STACK, [table("features", len(FEATURES))], outputs, tensors)
    opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def _convert(estimator: Any) -> Any:
    width = estimator.n_features_in_
    if isinstance(estimator, XGBClassifier):
        inputs = [("x", FloatTensorType([None, width]))]
        return onnxmltools.convert_xgboost(estimator, initial_types=inputs, target_opset=OPSETS[""])
    options = {"zipmap": False}
    example = np.zeros((1, width), np.float32)
    return skl2onnx.to_onnx(estimator, example, options=options, target_opset=OPSETS)
