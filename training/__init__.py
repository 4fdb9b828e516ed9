"""Offline training, evaluation and export. Needs the `train` extra."""

import os

# Or TensorFlow takes all of a GPU's memory as it starts.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
