"""Jobs on a real server: they outlive it, fail alone and never mix up their results."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
import requests

from tests.server import Server, wait_for
from tests.synthetic import write_sparse_slide
from urolens.cases.records import Item
from urolens.cases.results import load_fields
from urolens.catalogue import load_grader
from urolens.pipeline.analysis import analyse
from urolens.pipeline.fields import State
from urolens.pipeline.inputs.slides import open_slide
from urolens.pipeline.organs import BLADDER
from urolens.settings import Settings
from urolens.workspace import Workspace

SCALE = {"um_per_px": 0.5, "origin": "entered"}


@pytest.fixture
def server(tmp_path):
    # One thread, so that the slide takes long enough to be interrupted on any machine.
    with Server(tmp_path, environment={"UROLENS_THREADS": "1"}) as running:
        yield running


@pytest.fixture(scope="module")
def slide(tmp_path_factory, keratin):
    path = tmp_path_factory.mktemp("jobs") / "slide.tiff"
    write_sparse_slide(path, keratin, 0.5, (50_000, 50_000))
    return path


def start_on(server, slide):
    (item_id,) = server.upload({"slide.tiff": slide.read_bytes()}, organ="bladder")
    wait_for(lambda: server.store.get(Item, item_id).progress.done)
    return item_id


def workers(server):
    return psutil.Process(server.process.pid).children()


def analysed_alone(path, um_per_px=None):
    with open_slide(path, um_per_px) as slide:
        return analyse(slide, BLADDER, load_grader(BLADDER))


def test_a_job_that_is_cancelled_resumed_and_killed_ends_as_an_unbroken_one(server, slide):
    item_id, space = start_on(server, slide), Workspace(Settings(data_dir=server.data_dir))
    space.cancel(item_id)
    stopped = server.store.get(Item, item_id)
    assert State.PENDING in load_fields(server.store, stopped).readings.states
    space.resume(item_id)
    wait_for(lambda: server.store.get(Item, item_id).progress.done > stopped.progress.done)
    orphans = workers(server)
    server.kill()
    wait_for(lambda: not psutil.wait_procs(orphans, 0)[1] or all_zombies(orphans))

    item = server.start().finished(item_id)

    expected = analysed_alone(slide)
    assert item.original == expected.summary
    found = load_fields(server.store, item).readings.probabilities
    np.testing.assert_array_equal(found, expected.fields.readings.probabilities)


def all_zombies(processes):
    return all(not one.is_running() or one.status() == psutil.STATUS_ZOMBIE for one in processes)


def slide_worker(server):
    return max(workers(server), key=psutil.Process.nice)


def test_a_slide_whose_worker_is_killed_goes_on_with_its_corrections(server, slide):
    item_id, space = start_on(server, slide), Workspace(Settings(data_dir=server.data_dir))
    with space.correcting(item_id) as review:
        review.relabelled[0] = "infiltrative"
    slide_worker(server).kill()
    item = server.finished(item_id)
    assert item.original == analysed_alone(slide).summary
    assert (item.run, item.review.relabelled, item.is_corrected) == (0, {0: "infiltrative"}, True)


def test_a_native_crash_fails_that_job_only(server, slide):
    item_id = start_on(server, slide)
    while server.store.get(Item, item_id).is_busy:
        with suppress(psutil.NoSuchProcess, ValueError):
            if (worker := slide_worker(server)).nice() > psutil.Process().nice():
                worker.send_signal(signal.SIGSEGV)
        time.sleep(0.1)
    assert "stopped unexpectedly" in server.finished(item_id).original.reasons[0]
    assert requests.get(f"{server.url}/api/items/{item_id}/tiles/16/0_0.jpg").ok
    assert server.finished(start_on(server, slide)).original.has_opinion


def test_ten_uploads_at_once_get_their_own_results(server, real_data):
    patches = sorted((real_data / "keratin/patches").iterdir())[::11]

    def result(patch):
        files = {"same-name.jpg": patch.read_bytes()}
        return server.finished(*server.upload(files, organ="bladder", fallback_scale=SCALE))

    with ThreadPoolExecutor(10) as users:
        items = list(users.map(result, patches))
    assert [item.original for item in items] == [analysed_alone(p, 0.5).summary for p in patches]
