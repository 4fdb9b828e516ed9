import json
import socket

import psutil
import pytest
import requests

from tests.server import Server, upload_body, wait_for
from urolens.cases.records import Case

MEGABYTE = bytes(range(256)) * 4096


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("uploads")) as running:
        yield running


def manifest(size, name="slide.svs"):
    files = [{"name": name, "size": size}]
    return json.dumps({"order": {"organ": "bladder"}, "files": files}).encode() + b"\n"


def post(server, body):
    return requests.post(f"{server.url}/api/uploads", body)


def test_a_large_upload_streams_past_the_servers_memory(server):
    process, megabytes, peaks = psutil.Process(server.process.pid), 600, []

    def body():
        yield manifest(megabytes * len(MEGABYTE))
        for _ in range(megabytes):
            peaks.append(process.memory_info().rss)
            yield MEGABYTE

    case_id = post(server, body()).json()["case_id"]
    assert max(peaks) - peaks[0] < 100e6
    (item,) = server.store.items(case_id)
    assert server.store.source_path(item).stat().st_size == megabytes * len(MEGABYTE)
    server.store.delete(Case, case_id)


def test_an_upload_that_breaks_off_leaves_nothing(server):
    cases = server.store.count(Case)
    head = b"POST /api/uploads HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(head + manifest(8_000_000) + MEGABYTE)
        wait_for(lambda: list(server.store.incoming.rglob("slide.svs")))
    wait_for(lambda: not list(server.store.incoming.iterdir()))
    assert server.store.count(Case) == cases
    assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (manifest(1, "../../outside.png") + b"x", "outside"),
        (manifest(1, "..\\..\\outside.png") + b"x", "outside"),
        (manifest(10**12), "too large"),
        (manifest(10) + b"short", "broke off"),
        (b"not a manifest\n", "list of files"),
        (upload_body({"a.png": b"x"}, organ="kidney"), "list of files"),
        (upload_body({}, organ="bladder"), "no slide or picture"),
    ],
)
def test_a_bad_upload_is_told_why(server, body, cause):
    assert cause in post(server, body).json()["error"]
    assert not list(server.data_dir.parent.rglob("outside.png"))


def test_bad_files_get_their_cause_and_the_rest_go_on(server):
    item_ids = server.upload({"a.png": b"", "b.txt": b"words"}, organ="prostate")
    reasons = [server.finished(item_id).original.reasons[0] for item_id in item_ids]
    assert "empty" in reasons[0]
    assert "not an image" in reasons[1]
