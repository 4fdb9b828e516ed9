"""Which device runs the networks and, when it is not the GPU, why not."""

import ctypes
import os
import sys
from dataclasses import dataclass
from functools import cache
from importlib.metadata import distributions

from urolens.pipeline.errors import DeviceError
from urolens.pipeline.gpu.owner import OWNERS_VARIABLE

DEVICE_VARIABLE = "UROLENS_DEVICE"
OLDEST_DRIVERS = {12: 525, 13: 580}
"""By CUDA's major version."""


@dataclass(frozen=True)
class Device:
    """Where the networks run. A session that cannot run there is an error, so this is true."""

    why_not_cuda: str
    """The cause and its remedy; empty when CUDA is in use."""

    @property
    def is_cuda(self) -> bool:
        return not self.why_not_cuda

    @property
    def name(self) -> str:
        return "GPU (CUDA)" if self.is_cuda else "CPU"


@dataclass(frozen=True)
class Driver:
    cuda: tuple[int, int]
    """The newest version that it runs."""
    gpu_count: int


@cache
def find_device() -> Device:
    """Follow UROLENS_DEVICE: `auto`, `cpu` or `cuda`. A GPU that is asked for must be there."""
    if wanted_device() == "cpu":
        return Device(f"{DEVICE_VARIABLE} is cpu. Unset it to use a GPU.")
    problem = "" if OWNERS_VARIABLE in os.environ else cuda_problem(0)
    require_if_wanted(problem)
    return Device(problem)


def wanted_device() -> str:
    wanted = os.environ.get(DEVICE_VARIABLE, "auto").lower()
    if wanted not in ("auto", "cpu", "cuda"):
        raise DeviceError(f"{DEVICE_VARIABLE} must be auto, cpu or cuda.")
    return wanted


def require_if_wanted(problem: str) -> None:
    if problem and wanted_device() == "cuda":
        raise DeviceError(f"{DEVICE_VARIABLE} asks for the GPU, which cannot be used. {problem}")


def find_driver() -> Driver | None:
    """It takes no memory on any card."""
    try:
        library = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return None
    version, count = ctypes.c_int(), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    if not library.cuInit(0):
        library.cuDeviceGetCount(ctypes.byref(count))
    return Driver((version.value // 1000, version.value % 1000 // 10), count.value)


def cuda_problem(ordinal: int) -> str:
    """Why a card cannot run our networks, and the remedy. It opens the card to find out."""
    if (driver := find_driver()) is None:
        return "No NVIDIA driver is installed. Install one; in Docker, pass --gpus all."
    if not driver.gpu_count:
        return "The NVIDIA driver finds no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES."
    import onnxruntime

    from urolens.pipeline.gpu.sessions import PROVIDER, try_convolution

    if PROVIDER not in onnxruntime.get_available_providers():
        return "This ONNX Runtime is built for the CPU. On x86-64, install onnxruntime-gpu for it."
    major = int(onnxruntime.cuda_version.split(".")[0])
    if driver.cuda[0] < major:
        return (
            "The NVIDIA driver runs CUDA up to {}.{}, and ".format(*driver.cuda)
            + f"ONNX Runtime {onnxruntime.__version__} needs CUDA {major}. "
            f"Install driver {OLDEST_DRIVERS.get(major, 'for it')} or later."
        )
    try:
        try_convolution(ordinal)
    except Exception as error:  # noqa: BLE001  ONNX Runtime's errors share no base.
        return f"{_remedy(major)} The trial said: {str(error).strip()[:300]}"
    return ""


def _remedy(cuda_major: int) -> str:
    cudnns = {name for one in distributions() if (name := one.name).startswith("nvidia-cudnn")}
    if cudnns - {f"nvidia-cudnn-cu{cuda_major}"}:
        return (
            "The cuDNN here is for another CUDA, as TensorFlow's is. Keep the `cuda` and "
            "`train-cuda` extras in separate environments."
        )
    if cudnns:
        return (
            f"A trial convolution failed. The card may be full, or too old for CUDA {cuda_major}."
        )
    return f'CUDA {cuda_major} and cuDNN 9 did not load. Install them: pip install ".[cuda]".'
