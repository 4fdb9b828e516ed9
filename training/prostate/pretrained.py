"""Port timm's ConvNeXt weights, which are laid out for PyTorch, into the reader."""

from collections.abc import Mapping

import keras
from huggingface_hub import hf_hub_download
from keras import layers
from safetensors.numpy import load_file

from urolens.pipeline.arrays import Floats
from urolens.pipeline.encoders import DataCredit

REPOSITORY = "timm/convnext_tiny.fb_in22k"
CREDIT = DataCredit(
    name=f"ConvNeXt-T weights ({REPOSITORY})",
    credit="Liu et al. 2022; learned from ImageNet-22k",
    terms="Apache-2.0",
)
_AXES = {layers.Conv2D: (2, 3, 1, 0), layers.DepthwiseConv2D: (2, 3, 0, 1), layers.Dense: (1, 0)}


def download_weights() -> dict[str, Floats]:
    return dict(load_file(hf_hub_download(REPOSITORY, "model.safetensors")))


def port_weights(network: keras.Model, weights: Mapping[str, Floats]) -> None:
    """Set each layer from its namesake. A block's scale is folded into its last layer."""
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            port_weights(layer, weights)
        elif layer.name.startswith(("stem.", "stages.")):
            kernel = weights[f"{layer.name}.weight"].transpose(_AXES.get(type(layer)))
            scale = weights.get(layer.name.replace("mlp.fc2", "gamma"), 1)
            layer.set_weights([kernel * scale, weights[f"{layer.name}.bias"] * scale])
