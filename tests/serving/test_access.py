import re
import sys
from pathlib import Path

import pytest
import requests
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.server import Server, upload_body
from tests.synthetic import draw_tissue
from urolens.pipeline.arrays import encode_png
from urolens.server.access import Policy

APP = str(Path(__file__).parents[2] / "app.py")
STREAMLIT_RUN = [str(Path(sys.executable).with_name("streamlit")), "run", APP]
PATCH = {"Roe_Jane.png": encode_png(draw_tissue((256, 256), 1.0, stain="IHC"))}
PREFIX = "/pathology/urolens"


@pytest.fixture(scope="module", params=[None, STREAMLIT_RUN], ids=["urolens", "streamlit run"])
def local(request, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("local"), command=request.param) as server:
        yield server


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    public_url = f"--public-url=http://urolens.test{PREFIX}"
    with Server(tmp_path_factory.mktemp("proxied"), public_url, prefix=PREFIX) as server:
        server.token = re.search(r"token=(\S+)", server.log.read_text())[1]
        yield server


def opens_socket(server, **options):
    try:
        with connect(server.url.replace("http", "ws") + "/_stcore/stream", **options):
            return True
    except InvalidStatus:
        return False


def test_a_tile_is_a_jpeg_however_the_server_was_started(local):
    (item_id,) = local.upload(PATCH, organ="bladder")
    tile = requests.get(f"{local.url}/api/items/{item_id}/tiles/8/0_0.jpg")
    assert tile.headers["content-type"] == "image/jpeg"
    assert "default-src 'self'" in tile.headers["content-security-policy"]
    local.finished(item_id)
    assert "Roe" not in local.log.read_text()
    assert f"http://127.0.0.1:{local.port}/" in local.log.read_text()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.test"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_other_pages_reach_no_route(local, headers):
    body = upload_body(PATCH, organ="bladder")
    assert requests.post(f"{local.url}/api/uploads", body, headers=headers).status_code == 403
    assert requests.get(local.url, headers=headers).status_code == 403


def test_other_pages_cannot_open_the_socket(local):
    assert opens_socket(local, origin=local.url)
    assert not opens_socket(local, origin="http://localhost:1")


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/api/uploads",
        "/api/items/0/tiles/0/0_0.jpg",
        "/media/a.pdf",
        "/?token=wrong",
        "/?token=",
    ],
)
def test_beyond_this_machine_every_route_needs_the_token(proxied, path):
    assert requests.get(proxied.url + path).status_code == 401


def test_the_token_becomes_a_cookie_that_opens_everything_under_the_prefix(proxied):
    assert not opens_socket(proxied)
    with requests.Session() as browser:
        home = browser.get(f"{proxied.url}/?token={proxied.token}")
        assert (home.status_code, home.url) == (200, proxied.url + "/")
        added = browser.post(f"{proxied.url}/api/uploads", upload_body(PATCH, organ="bladder"))
        tile = browser.get(f"{proxied.url}/api/items/{added.json()['item_ids'][0]}/tiles/0/0_0.jpg")
        assert tile.headers["content-type"] == "image/jpeg"
        assert opens_socket(proxied, additional_headers={"Cookie": home.request.headers["Cookie"]})


@pytest.mark.parametrize("address", ["", "0.0.0.0", "::", "192.0.2.1", "pathology.test"])
def test_any_other_address_needs_a_token(address):
    assert Policy(address, prefix="", public_url="", token="").needs_token
