"""Run the benchmarks that are named, or all, and print a Markdown table."""

import os
import platform
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.against_peers import bladder, nuclei, prostate
from benchmarks.browser import browser
from benchmarks.cohort import cohort
from benchmarks.exporting import exporting
from benchmarks.gpu import gpu
from benchmarks.half_precision import half_precision
from benchmarks.learning import adapting, similar
from benchmarks.pages import pages
from benchmarks.precision import precision
from benchmarks.presenting import presenting
from benchmarks.scaling import scaling
from benchmarks.serving import serving
from benchmarks.storing import rescoring, storing
from urolens.pipeline.device import find_device
from urolens.pipeline.parallel import core_count

_OF_ANALYSIS = nuclei, bladder, prostate, precision, half_precision, gpu
_OF_DASHBOARD = browser, pages, presenting, exporting, serving, storing, rescoring, cohort
_OF_LEARNING = adapting, similar
BENCHMARKS = {run.__name__: run for run in (*_OF_ANALYSIS, *_OF_DASHBOARD, *_OF_LEARNING, scaling)}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(BENCHMARKS)}.")
    if "UROLENS_TEST_DATA" not in os.environ:
        sys.exit("Name the folder of real images in UROLENS_TEST_DATA.")
    print(f"{platform.platform()}, {core_count()} cores, networks on the {find_device().name}\n")
    print("| Work | UroLens | Beside | Ratio |\n|---|---|---|---|")
    for name in names or BENCHMARKS:
        with TemporaryDirectory() as scratch:
            for line in BENCHMARKS[name](
                Path(os.environ["UROLENS_TEST_DATA"]).resolve(), Path(scratch)
            ):
                print(f"| {' | '.join(line)} |", flush=True)


main(sys.argv[1:])
