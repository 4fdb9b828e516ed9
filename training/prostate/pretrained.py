"""Port timm's ResNet-18 weights, which are laid out for PyTorch, into the reader."""

from collections.abc import Mapping

import keras
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from pipeline.arrays import Floats
from pipeline.models import DataCredit
from training.prostate.network import FoldedConv

CREDITS = {
    "timm/resnet18.a1_in1k": DataCredit(
        name="ResNet-18 weights (timm/resnet18.a1_in1k)",
        credit="Wightman, Touvron and Jégou 2021; learned from ImageNet-1k",
        terms="Apache-2.0",
    ),
    "timm/resnet18.tv_in1k": DataCredit(
        name="ResNet-18 weights (timm/resnet18.tv_in1k)",
        credit="torchvision; learned from ImageNet-1k",
        terms="BSD-3-Clause",
    ),
}
"""By repository. The two were trained apart, so they make different mistakes."""
BATCH_NORM_EPSILON = 1e-5
KERNEL_RMS = 0.05


def download_weights(repository: str) -> dict[str, Floats]:
    return dict(load_file(hf_hub_download(repository, "model.safetensors")))


def port_weights(reader: keras.Model, weights: Mapping[str, Floats]) -> None:
    """Set each convolution from its namesake and the batch normalisation that follows it."""
    for layer in reader.layers:
        if not isinstance(layer, FoldedConv):
            continue
        norm = layer.name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        spread = np.sqrt(weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON)
        scale = weights[f"{norm}.weight"] / spread
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        kernel = weights[f"{layer.name}.weight"].transpose(2, 3, 1, 0) * scale
        if layer.name == "conv1":
            kernel = kernel.sum(axis=2, keepdims=True)  # One channel stands in for all three.
        gain = np.sqrt(np.mean(kernel**2, axis=(0, 1, 2))) / KERNEL_RMS + 1e-12
        layer.set_weights([kernel / gain, np.log(gain), bias])
