"""Which device runs the networks and, when it is not the GPU, why not."""

import ctypes
import os
import sys
from dataclasses import dataclass
from functools import cache

from urolens.pipeline.errors import UroLensError

DEVICE_VARIABLE = "UROLENS_DEVICE"
CPU_PROVIDER = "CPUExecutionProvider"
CUDA_PROVIDER = (
    "CUDAExecutionProvider",
    # Fields come in many sizes, and the exhaustive search would run again for each.
    {"prefer_nhwc": "1", "cudnn_conv_algo_search": "HEURISTIC"},
)


@dataclass(frozen=True)
class Device:
    """Where the networks run."""

    why_not_cuda: str
    """The cause and its remedy; empty when CUDA is in use."""

    @property
    def is_cuda(self) -> bool:
        return not self.why_not_cuda

    @property
    def name(self) -> str:
        return "GPU (CUDA)" if self.is_cuda else "CPU"


@cache
def find_device() -> Device:
    """Follow UROLENS_DEVICE: `auto`, `cpu` or `cuda`. A GPU that is asked for must be there."""
    wanted = os.environ.get(DEVICE_VARIABLE, "auto").lower()
    if wanted not in ("auto", "cpu", "cuda"):
        raise UroLensError(f"{DEVICE_VARIABLE} must be auto, cpu or cuda.")
    if wanted == "cpu":
        return Device(f"{DEVICE_VARIABLE} is cpu. Unset it to use a GPU.")
    problem = _driver_problem() or _provider_problem()
    if problem and wanted == "cuda":
        raise UroLensError(f"{DEVICE_VARIABLE} asks for the GPU, which cannot be used. {problem}")
    return Device(problem)


def _driver_problem() -> str:
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "No NVIDIA driver is installed. Install one; in Docker, pass --gpus all."
    if driver.cuInit(0):
        return "The NVIDIA driver finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    return ""


def _provider_problem() -> str:
    import onnxruntime
    from onnxruntime.datasets import get_example

    if CUDA_PROVIDER[0] not in onnxruntime.get_available_providers():
        return "This ONNX Runtime is built for the CPU. Uninstall onnxruntime, add onnxruntime-gpu."
    onnxruntime.preload_dlls()
    # The provider is listed even when its libraries are missing; only a session tells.
    trial = onnxruntime.InferenceSession(get_example("sigmoid.onnx"), providers=[CUDA_PROVIDER])
    if CUDA_PROVIDER[0] not in trial.get_providers():
        return 'The CUDA or cuDNN libraries did not load. Install them: pip install ".[cuda]".'
    return ""
