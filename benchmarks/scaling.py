"""Ten times the tissue or the patches, against ourselves."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import skimage.data
from PIL import Image

from benchmarks.timing import Line
from tests.synthetic import write_sparse_slide

UROLENS = Path(sys.executable).with_name("urolens")


def tree_megabytes(process: psutil.Process) -> float:
    """The resident memory of a process and its workers."""
    with suppress(psutil.NoSuchProcess):
        return float(sum(one.memory_info().rss for one in [process, *process.children()]) / 1e6)
    return 0.0


def scaling(_data: Path, scratch: Path) -> Iterator[Line]:
    keratin = skimage.data.immunohistochemistry()
    slides, cohorts = [], []
    for times in (1, 10):
        slides.append(scratch / f"slide-{times}.tiff")
        write_sparse_slide(slides[-1], keratin, 0.5, (20_480, 5120 * times))
        cohorts.append(scratch / f"cohort-{times}")
        cohorts[-1].mkdir()
        for index in range(100 * times):
            shifted = np.roll(keratin, divmod(index, 512), axis=(0, 1))
            Image.fromarray(shifted).save(cohorts[-1] / f"{index}.jpg")
    yield _compare("Slide of 26 and 260 mm², command line", *map(_analyse, slides))
    yield _compare("100 and 1,000 patches, command line", *map(_analyse, cohorts))


def _analyse(path: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    started, peak_mb = time.perf_counter(), 0.0
    command = [str(UROLENS), "analyse", "bladder", str(path), "--mpp=0.5", f"--out={path}-out"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak_mb = max(peak_mb, tree_megabytes(process))
            time.sleep(0.1)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - started, peak_mb


def _compare(work: str, small: tuple[float, float], large: tuple[float, float]) -> Line:
    cost = "{:.1f} s, {:.0f} MB".format
    return Line(
        work, cost(*large), f"a tenth: {cost(*small)}", f"{large[0] / small[0]:.1f}× the time"
    )
