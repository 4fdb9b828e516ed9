"""Fit the segmenter's weights on a short schedule."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from urolens.training.nuclei.crops import Source, batches
from urolens.training.nuclei.network import build_network, map_loss

BATCH_SIZE = 10
LEARNING_RATE = 4e-3
STEPS_PER_REPORT = 1000


class ConvolutionMuon(keras.optimizers.Muon):  # type: ignore[misc]
    """Muon, which Keras applies to matrices only, on kernels flattened to (inputs, filters)."""

    def _should_use_adamw(self, variable: Any) -> bool:
        return len(variable.shape) != 4 or variable.shape[-1] < 16

    def _muon_update_step(self, gradient: Any, variable: Any, lr: Any, m: Any) -> None:
        self.assign(m, gradient + self.momentum * m)
        kernel = ops.reshape(gradient + self.momentum * m, (-1, variable.shape[-1]))
        step = self.lr_adjust(lr * self.zeropower_via_newtonschulz5(kernel, self.ns_steps))
        self.assign_sub(variable, ops.reshape(step, variable.shape))


def fit_network(sources: Sequence[Source], *, steps: int, seed: int) -> Any:
    """Train in mixed precision, and return the float32 network."""
    keras.utils.set_random_seed(seed)
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        learner = build_network()
    finally:
        keras.config.set_dtype_policy(policy)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, warmup_target=LEARNING_RATE, warmup_steps=steps // 100 + 1
    )
    learner.compile(ConvolutionMuon(schedule, weight_decay=0.05), map_loss, jit_compile=False)
    learner.fit(
        batches(sources, size=BATCH_SIZE, seed=seed),
        epochs=max(steps // STEPS_PER_REPORT, 1),
        steps_per_epoch=min(steps, STEPS_PER_REPORT),
        shuffle=False,
        verbose=2,
    )
    network = build_network()
    network.set_weights(learner.get_weights())
    return network
