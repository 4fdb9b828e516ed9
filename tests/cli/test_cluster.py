import subprocess
import sys
from contextlib import ExitStack

import numpy as np
from distributed import Client
from PIL import Image

from tests.commands import analyse, finished_count, read_rows
from tests.server import UROLENS, free_port, wait_for

PATCHES = 400


def test_a_cluster_that_loses_a_worker_gives_the_local_results(tmp_path, keratin):
    cohort, out = tmp_path / "cohort", tmp_path / "cluster"
    cohort.mkdir()
    for shift in range(PATCHES):
        Image.fromarray(np.roll(keratin, shift, axis=1)).save(cohort / f"{shift:03}.jpg")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"

    with ExitStack() as running:

        def start(*command):
            process = running.enter_context(subprocess.Popen(command, cwd=tmp_path))
            running.callback(process.kill)
            return process

        def dask(role, *arguments):
            local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            return start(sys.executable, "-m", f"distributed.cli.dask_{role}", *arguments, *local)

        dask("scheduler", f"--port={port}")
        workers = [dask("worker", address, "--nthreads=1", "--no-nanny") for _ in range(2)]
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2)
        options = ["--mpp=0.5", f"--out={out}", f"--scheduler={address}"]
        run = start(UROLENS, "analyse", "bladder", cohort, *options)
        done_at_kill = wait_for(lambda: finished_count(out))
        workers[0].kill()
        assert done_at_kill < PATCHES
        assert run.wait(300) == 0

    assert (
        read_rows(out / "results.csv") == analyse("bladder", cohort, "--mpp=0.5", out=tmp_path)[1]
    )
