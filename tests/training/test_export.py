import keras
import numpy as np
import tensorflow as tf

from urolens.pipeline.runtime import Network
from urolens.training.export import export_onnx


def test_onnx_matches_keras_at_any_size_and_half_weights_halve_the_file(tmp_path):
    keras.utils.set_random_seed(0)
    image = keras.Input((None, None, 16))
    maps = keras.layers.Conv2D(64, 3)(image)
    model = keras.Model(image, [maps, keras.layers.GlobalAveragePooling2D()(maps)])
    signature = [tf.TensorSpec((None, None, None, 16), tf.float32, name="image")]
    batch = np.random.default_rng(0).random((2, 9, 7, 16), np.float32)
    full, half, names = tmp_path / "full.onnx", tmp_path / "half.onnx", ["maps", "average"]

    export_onnx(model, full, signature, names)
    export_onnx(model, half, signature, names, half_weights=True)

    for path, tolerance in [(full, 1e-5), (half, 2e-3)]:
        for found, expected in zip(Network(path)(batch, names), model(batch), strict=True):
            np.testing.assert_allclose(found, expected, atol=tolerance)
    assert half.stat().st_size < 0.6 * full.stat().st_size
