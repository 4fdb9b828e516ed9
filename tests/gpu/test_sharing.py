"""Batches and the card's owner, with a stand-in for the card."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from urolens.pipeline.errors import DeviceError
from urolens.pipeline.gpu import owner
from urolens.pipeline.gpu.batching import BATCH_SIZES, Batcher


class Card:
    def __init__(self, factor=2, busy_s=0.0):
        self.factor, self.busy_s, self.sizes = factor, busy_s, []

    def __call__(self, batch, outputs):
        if (batch < 0).any():
            raise RuntimeError("out of memory")
        self.sizes.append(len(batch))
        time.sleep(self.busy_s)
        return [batch * self.factor for _ in outputs]


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(1, 2)), min_size=1, max_size=8))
def test_each_caller_gets_its_own_rows_from_batches_of_fixed_sizes(shapes):
    card = Card()
    batcher = Batcher(card)
    requests = [np.random.default_rng(n).random(shape) for n, shape in enumerate(shapes)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda fields: batcher(fields, ["y"]), requests))
    for fields, (rows,) in zip(requests, answers, strict=True):
        np.testing.assert_array_equal(rows, 2 * fields)
    assert set(card.sizes) <= set(BATCH_SIZES)


def test_what_waits_while_the_card_is_busy_goes_in_together():
    card = Card(busy_s=0.3)
    batcher = Batcher(card)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda _: batcher(np.ones((4, 3)), ["y"]), range(12)))
    assert len(card.sizes) < 6


@pytest.fixture
def loaded(monkeypatch):
    """The graphs that a running owner has loaded."""
    graphs = []

    def load(graph):
        if graph == b"broken":
            raise RuntimeError("no kernel")
        graphs.append(graph)
        return Card(int(graph))

    with Listener(authkey=b"secret") as listener:
        threading.Thread(target=owner.serve, args=[listener, load], daemon=True).start()
        monkeypatch.setenv(owner.OWNERS_VARIABLE, json.dumps(["secret", listener.address]))
        yield graphs


def test_many_callers_share_one_copy_of_each_graph(loaded):
    def call(number):
        factor = str(2 + number % 2)
        return owner.RemoteGraph(factor.encode())(np.full((2, 1), number), ["y"])[0][0, 0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, range(6))) == [0, 3, 4, 9, 8, 15]
    assert sorted(loaded) == [b"2", b"3"]


def test_a_failure_on_the_card_is_named_and_the_next_call_works(loaded):
    graph = owner.RemoteGraph(b"2")
    with pytest.raises(DeviceError, match=r"GPU.*out of memory"):
        graph(-np.ones((1, 1)), ["y"])
    with pytest.raises(DeviceError, match="no kernel"):
        owner.RemoteGraph(b"broken")(np.ones((1, 1)), ["y"])
    assert graph(np.ones((1, 1)), ["y"]) == [2]


def test_a_caller_without_the_secret_is_turned_away(loaded):
    graph = owner.RemoteGraph(b"2")
    with pytest.raises(AuthenticationError):
        Client(graph._addresses[0], authkey=b"guess")
    assert graph(np.ones((1, 1)), ["y"]) == [2]
