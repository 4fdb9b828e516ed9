import keras
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtr
from scipy.stats import zscore

from tests.synthetic import draw_tissue
from urolens.pipeline.prostate import reader
from urolens.pipeline.runtime import Network
from urolens.training.prostate.network import (
    StandardisedColour,
    build_reader,
    build_top,
    build_trunk,
)
from urolens.training.prostate.pretrained import port_weights
from urolens.training.prostate.readers import export_network


@pytest.fixture(scope="module")
def published():
    """Random weights, named and laid out as timm stores ConvNeXt-T's."""
    rng, weights = np.random.default_rng(0), {}

    def add(name, *shape):
        weights[f"{name}.weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weights[f"{name}.bias"] = rng.normal(0, 0.3, shape[0])

    add("stem.0", 96, 3, 4, 4)
    add("stem.1", 96)
    for stage, channels in enumerate((96, 192, 384)):
        add(f"stages.{stage}.downsample.0", channels // 2)
        add(f"stages.{stage}.downsample.1", channels, channels // 2, 2, 2)
        for block in (f"stages.{stage}.blocks.{index}" for index in range(3)):
            add(f"{block}.conv_dw", channels, 1, 7, 7)
            add(f"{block}.norm", channels)
            add(f"{block}.mlp.fc1", 4 * channels, channels)
            add(f"{block}.mlp.fc2", channels, 4 * channels)
            weights[f"{block}.gamma"] = rng.normal(size=channels)
    return weights


@pytest.fixture(scope="module")
def networks(published):
    keras.utils.set_random_seed(0)
    trunk, top = build_trunk(), build_top(4)
    whole = build_reader(trunk, top)
    port_weights(whole, published)
    return trunk, top, whole


def convnext_by_definition(maps, weights):
    """timm's ConvNeXt up to the start of its third stage, on one (height, width, 3) image."""

    def layer(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(maps, gain, bias):
        return zscore(maps, axis=-1) * gain + bias

    def patchify(maps, kernel, bias):
        side = kernel.shape[-1]
        windows = sliding_window_view(maps, (side, side), (0, 1))[::side, ::side]
        return np.tensordot(windows, kernel, ((2, 3, 4), (1, 2, 3))) + bias

    def depthwise(maps, kernel, bias):
        windows = sliding_window_view(np.pad(maps, [(3, 3), (3, 3), (0, 0)]), (7, 7), (0, 1))
        return np.einsum("hwcij,cij->hwc", windows, kernel[:, 0]) + bias

    def dense(maps, kernel, bias):
        return maps @ kernel.T + bias

    maps = norm(patchify(maps, *layer("stem.0")), *layer("stem.1"))
    for stage in range(2):
        for block in (f"stages.{stage}.blocks.{index}" for index in range(3)):
            inner = norm(depthwise(maps, *layer(f"{block}.conv_dw")), *layer(f"{block}.norm"))
            inner = dense(inner, *layer(f"{block}.mlp.fc1"))
            inner = dense(inner * ndtr(inner), *layer(f"{block}.mlp.fc2"))
            maps = maps + weights[f"{block}.gamma"] * inner
        down = f"stages.{stage + 1}.downsample"
        maps = patchify(norm(maps, *layer(f"{down}.0")), *layer(f"{down}.1"))
    return maps


def test_ported_weights_compute_what_convnext_does(networks, published):
    trunk, top, _ = networks
    rgb = draw_tissue((64, 48), 1.5)[None]

    expected = convnext_by_definition(np.asarray(StandardisedColour()(rgb))[0], published)

    _, cells = top(trunk(rgb))
    # The sigmoid form of GELU is up to 0.02 off the exact one.
    np.testing.assert_allclose(cells[0], expected, atol=0.06 * expected.std())


def test_onnx_agrees_with_keras_and_covers_a_field_of_any_size(networks, tmp_path):
    *_, whole = networks
    export_network(whole, tmp_path / "reader.onnx", reader.OUTPUTS)
    fields = np.stack([draw_tissue((97, 50), 1.5, seed=seed) for seed in range(2)])
    outputs = Network(tmp_path / "reader.onnx")(fields, reader.OUTPUTS)
    assert outputs[0].shape == (2, 4, 7, 4)
    for found, expected in zip(outputs, whole(fields), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


def test_a_darker_flatter_stain_of_another_tint_looks_the_same_to_the_reader():
    rgb = np.random.default_rng(0).integers(0, 200, (1, 32, 32, 3), np.uint8)
    tinted = rgb // 2 + np.uint8([90, 10, 40])
    np.testing.assert_allclose(StandardisedColour()(tinted), StandardisedColour()(rgb), atol=0.3)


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
