import hashlib
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.server import free_port
from tests.synthetic import draw_tissue
from urolens.cases.records import Case
from urolens.catalogue import load_grader
from urolens.pages.intake.slide_folder import list_slides
from urolens.pipeline.analysis import analyse
from urolens.pipeline.arrays import encode_png
from urolens.pipeline.errors import UroLensError
from urolens.pipeline.inputs.slides import open_slide
from urolens.samples.downloads import DOWNLOADS, RemoteFile
from urolens.samples.installed import SAMPLES
from urolens.settings import Settings
from urolens.workspace import Workspace

PICTURE = encode_png(draw_tissue())


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.fixture
def served(tmp_path):
    """A download of one picture from a server on this machine, and the file that it serves."""
    file = tmp_path / "site" / "patch.png"
    file.parent.mkdir()
    file.write_bytes(PICTURE)
    handler = partial(SimpleHTTPRequestHandler, directory=file.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        remote = RemoteFile("sample.png", file.name, hashlib.sha256(PICTURE).hexdigest())
        url = f"http://127.0.0.1:{site.server_port}/"
        yield replace(DOWNLOADS[0], base_url=url, files=(remote,)), file
        site.shutdown()


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.title)
def test_every_installed_sample_gets_an_opinion(sample, space):
    item = sample.add_to(space)
    with open_slide(space.store.source_path(item), item.fallback_scale.um_per_px) as slide:
        result = analyse(slide, item.organ, load_grader(item.organ))
    assert result.summary.has_opinion
    assert (result.fields.layout.kind == "slide") == ("slide" in sample.origin)
    assert sample.origin in space.store.get(Case, item.case_id).alias


def test_a_download_becomes_a_case_and_is_fetched_once(served, space):
    download, file = served
    download.add_to(space)
    file.unlink()
    (item,) = download.add_to(space)
    assert space.store.source_path(item).read_bytes() == PICTURE
    assert item.fallback_scale.um_per_px == download.um_per_px


def test_a_download_with_another_checksum_is_thrown_away(served, space):
    download, file = served
    file.write_bytes(PICTURE[:-1])
    with pytest.raises(UroLensError, match="checksum"):
        download.add_to(space)
    assert not list((space.store.folder / "samples").iterdir())
    assert space.store.count(Case) == 0


def test_a_download_without_a_connection_says_so(served, space):
    download = replace(served[0], base_url=f"http://127.0.0.1:{free_port()}/")
    with pytest.raises(UroLensError, match="internet connection"):
        download.add_to(space)


def test_the_slide_folder_lists_nothing_outside_itself(tmp_path):
    top = tmp_path / "slides"
    (top / "ward").mkdir(parents=True)
    for path in (top / "ward" / "inside.png", tmp_path / "outside.png"):
        path.write_bytes(PICTURE)
    (top / "link.png").symlink_to(tmp_path / "outside.png")
    assert list_slides(top) == {"ward": ["inside.png"]}
