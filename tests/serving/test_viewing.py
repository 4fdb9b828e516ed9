"""Whatever is looked at, the server runs no decoder and no network, and holds on to nothing."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
import requests
from PIL import Image

from tests.cases.working import upload
from tests.server import Server
from tests.synthetic import write_sparse_slide
from urolens.cases.records import Case, Item
from urolens.server.pictures import UNREADABLE_GREY
from urolens.settings import Settings
from urolens.workspace import Workspace

CRASHING_DECODER = """
import signal
from urolens.pipeline.inputs.slides import Slide

def read(slide, corner, size_px, um_per_px, read=Slide.read):
    if (corner, size_px) == ((256, 0), (256, 256)):
        signal.raise_signal(signal.SIGSEGV)
    return read(slide, corner, size_px, um_per_px)

Slide.read = read
"""


@pytest.fixture
def slide(tmp_path, keratin):
    write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (4096, 1024))
    return {"slide.tiff": (tmp_path / "slide.tiff").read_bytes()}


def tile(server, item_id, address):
    response = requests.get(f"{server.url}/api/items/{item_id}/tiles/{address}.jpg")
    assert response.ok, response.text
    return np.asarray(Image.open(io.BytesIO(response.content)))


def test_a_tile_that_crashes_its_decoder_is_grey_and_the_others_show(tmp_path, slide):
    (tmp_path / "sitecustomize.py").write_text(CRASHING_DECODER)
    with Server(tmp_path, environment={"PYTHONPATH": str(tmp_path)}) as server:
        (item_id,) = server.upload(slide, organ="bladder")
        server.finished(item_id)
        with ThreadPoolExecutor(4) as browser:
            tiles = list(browser.map(lambda x: tile(server, item_id, f"12/{x}_0"), range(4)))
    assert [(one == UNREADABLE_GREY).all() for one in tiles] == [False, True, False, False]


def test_a_fields_heat_map_and_the_labels_load_no_network_into_the_server(tmp_path, slide):
    with Server(tmp_path) as server:
        item = server.finished(*server.upload(slide, organ="bladder"))
        with server.store.editing(Item, item.id) as edited:
            edited.review.relabelled = {0: "mild"}
        heat_map = requests.get(f"{server.url}/api/items/{item.id}/overlays/cam.png?field=0")
        assert Image.open(io.BytesIO(heat_map.content)).format == "PNG"
        labels = requests.get(f"{server.url}/api/cases/{item.case_id}/labels")
        assert labels.headers["Transfer-Encoding"] == "chunked"
        assert len(zipfile.ZipFile(io.BytesIO(labels.content)).namelist()) == 2
        assert server.has_loaded("numpy")
        assert not server.has_loaded("onnxruntime")


def test_a_deleted_slide_is_open_nowhere(tmp_path, slide):
    def open_copies():
        ours = [psutil.Process(), *psutil.Process().children()]
        paths = [file.path for process in ours for file in process.open_files()]
        return [path for path in paths if item.id in path]

    space = Workspace(Settings(data_dir=tmp_path / "data"))
    (item,) = upload(space, slide)
    close_up = space.library.close_up(item, 0)
    assert close_up.evidence.outlines
    assert open_copies()
    space.delete(Case, item.case_id)
    assert not open_copies()


def test_pictures_of_100_megapixels_take_no_process_to_a_gigabyte(tmp_path):
    picture = io.BytesIO()
    Image.new("RGB", (10_000, 10_000), "white").save(picture, "PNG", compress_level=1)
    peak_bytes, done = [0], threading.Event()

    def watch(server):
        while not done.wait(0.02):
            for process in [server, *server.children()]:
                with suppress(psutil.NoSuchProcess):
                    peak_bytes[0] = max(peak_bytes[0], process.memory_info().rss)

    with Server(tmp_path) as server, ThreadPoolExecutor(7) as browser:
        browser.submit(watch, psutil.Process(server.process.pid))
        try:
            files = {"a.png": picture.getvalue(), "b.png": picture.getvalue()}
            for item in map(server.finished, server.upload(files, organ="bladder")):
                asked = [browser.submit(tile, server, item.id, f"14/{x}_0") for x in range(12)]
                assert all(one.result().min() == 255 for one in asked)
        finally:
            done.set()
    assert 3 * 10**8 < peak_bytes[0] < 10**9
