"""Fit a small convolutional network on a CPU: Muon, in mixed precision."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import keras
from keras import ops

STEPS_PER_REPORT = 500


class ConvolutionMuon(keras.optimizers.Muon):  # type: ignore[misc]
    """Muon, which Keras applies to matrices only, on kernels flattened to (inputs, filters)."""

    def _should_use_adamw(self, variable: Any) -> bool:
        return len(variable.shape) != 4 or variable.shape[-1] < 16

    def _muon_update_step(self, gradient: Any, variable: Any, lr: Any, m: Any) -> None:
        self.assign(m, gradient + self.momentum * m)
        kernel = ops.reshape(gradient + self.momentum * m, (-1, variable.shape[-1]))
        step = self.lr_adjust(lr * self.zeropower_via_newtonschulz5(kernel, self.ns_steps))
        self.assign_sub(variable, ops.reshape(step, variable.shape))


def fit_network(
    build: Callable[[], keras.Model],
    batches: Iterator[tuple[Any, Any]],
    loss: Any,
    *,
    steps: int,
    learning_rate: float,
    seed: int,
) -> keras.Model:
    """Train in mixed precision, and return the float32 network."""
    keras.utils.set_random_seed(seed)
    policy = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16")
    try:
        learner = build()
    finally:
        keras.config.set_dtype_policy(policy)
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, steps, warmup_target=learning_rate, warmup_steps=steps // 100 + 1
    )
    learner.compile(ConvolutionMuon(schedule, weight_decay=0.05), loss, jit_compile=False)
    for step, batch in enumerate(islice(batches, steps), 1):
        mean_loss = learner.train_on_batch(*batch, return_dict=True)["loss"]
        if step % STEPS_PER_REPORT == 0:
            print(f"Step {step} of {steps}: loss {mean_loss:.4f}", flush=True)
            learner.reset_metrics()
    network = build()
    network.set_weights(learner.get_weights())
    return network
