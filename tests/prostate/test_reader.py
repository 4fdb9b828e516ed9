import keras
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.prostate import reader
from pipeline.runtime import Network
from tests.synthetic import draw_tissue
from training.prostate.network import HEAD, FoldedConv, StandardisedRed, build_reader
from training.prostate.pretrained import port_weights
from training.prostate.readers import export_reader


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    built = build_reader(4)
    kernel, bias = built.get_layer(HEAD).get_weights()
    built.get_layer(HEAD).set_weights([np.random.default_rng(0).normal(size=kernel.shape), bias])
    return built


@pytest.fixture(scope="module")
def fields():
    return np.stack([draw_tissue((96, 64), 1.5, seed=seed) for seed in range(2)])


def weights_as_timm_stores_them(network):
    rng, weights = np.random.default_rng(0), {}
    for layer in network.layers:
        if isinstance(layer, FoldedConv):
            side, _, inputs, filters = layer.kernel.shape
            shape = filters, 3 if inputs == 1 else inputs, side, side
            weights[f"{layer.name}.weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
            norm = layer.name.replace("conv", "bn").replace("sample.0", "sample.1")
            for name in ("weight", "bias", "running_mean"):
                weights[f"{norm}.{name}"] = rng.normal(size=filters)
            weights[f"{norm}.running_var"] = rng.uniform(0.5, 2, filters)
    return weights


def resnet_by_definition(image, weights):
    """PyTorch's ResNet-18 to its third stage, on one (channels, height, width) image."""

    def windows(maps, side, stride):
        padded = np.pad(maps, [(0, 0), (side // 2,) * 2, (side // 2,) * 2])
        return sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]

    def conv_norm(maps, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        maps = np.tensordot(kernel, windows(maps, kernel.shape[-1], stride), ((1, 2, 3), (0, 3, 4)))
        gain, bias, mean, variance = (
            weights[f"{norm}.{name}"][:, None, None]
            for name in ("weight", "bias", "running_mean", "running_var")
        )
        return (maps - mean) / np.sqrt(variance + 1e-5) * gain + bias

    maps = windows(conv_norm(image, "conv1", "bn1", 2).clip(0), 3, 2).max(axis=(3, 4))
    for block in [f"layer{stage}.{index}" for stage in (1, 2, 3) for index in (0, 1)]:
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        inner = conv_norm(maps, f"{block}.conv1", f"{block}.bn1", stride).clip(0)
        if stride == 2:
            maps = conv_norm(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        maps = (conv_norm(inner, f"{block}.conv2", f"{block}.bn2", 1) + maps).clip(0)
    return maps


def test_ported_weights_compute_what_resnet_18_does(fields):
    network = build_reader(4)
    weights = weights_as_timm_stores_them(network)
    port_weights(network, weights)
    grey = np.asarray(StandardisedRed()(fields[:1]))[0, ..., 0]

    expected = resnet_by_definition(np.stack([grey] * 3), weights).transpose(1, 2, 0)

    found = keras.Model(network.input, network.get_layer(HEAD).input)(fields[:1])[0]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-3)


def test_onnx_agrees_with_keras(network, fields, tmp_path):
    export_reader(network, tmp_path)
    outputs = Network(tmp_path / reader.NETWORK_FILE)(fields, reader.OUTPUTS)
    for found, expected in zip(outputs, network(fields), strict=True):
        np.testing.assert_allclose(found, expected, atol=0.01 * np.abs(expected).max())


def test_a_darker_flatter_stain_looks_the_same_to_the_reader():
    rgb = np.random.default_rng(0).integers(0, 200, (1, 32, 32, 3), np.uint8)
    grey, darker = (np.asarray(StandardisedRed()(one)) for one in (rgb, rgb // 2 + 10))
    np.testing.assert_allclose(darker, grey, atol=0.3)


def test_both_views_put_a_finding_in_the_same_place():
    def brightness_of_cells(stack):
        count, height, width, _ = stack.shape
        cells = stack.reshape(count, height // 16, 16, width // 16, 16, 3).mean(axis=(2, 4))
        return cells, cells.mean(axis=(1, 2))

    field = np.zeros((1, 48, 80, 3), np.uint8)
    field[0, :16, 48:64, 1] = 90
    expected = np.zeros((3, 3, 5))
    expected[:, 0, 3] = -30, 60, -30

    seen = reader.read_fields(brightness_of_cells, field)

    np.testing.assert_allclose(seen.cams[0], expected)
    np.testing.assert_allclose(seen.logits[0], [-2, 4, -2])


def test_glass_has_no_say():
    def alarmed_by_glass(stack):
        glass = stack[:, ::16, ::16, :1] > 200
        return np.where(glass, [0, 10.0], [2.0, 0]), np.zeros((len(stack), 1))

    field = np.full((1, 64, 64, 3), 245, np.uint8)
    field[0, :16] = 120

    seen = reader.read_fields(alarmed_by_glass, field)

    np.testing.assert_allclose(seen.logits[0], [1, -1], atol=0.2)
    assert np.abs(seen.cams[0, :, 1:]).max() < 0.1
