import onnxruntime
import pytest

from urolens.pipeline import device, parallel
from urolens.pipeline.gpu import sessions


def problem_with(monkeypatch, driver):
    monkeypatch.setattr(device, "find_driver", lambda: driver)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [sessions.PROVIDER])
    monkeypatch.setattr(onnxruntime, "cuda_version", "13.0", raising=False)
    return device.cuda_problem(0)


def test_an_old_driver_is_told_the_versions_that_it_needs(monkeypatch):
    problem = problem_with(monkeypatch, device.Driver((12, 4), 1))
    assert all(version in problem for version in ("12.4", "CUDA 13", "driver 580"))


def test_a_session_that_dropped_to_the_cpu_is_no_gpu(monkeypatch):
    """Here the provider really fails to load, or is given a card that does not exist."""
    monkeypatch.setattr(device, "find_driver", lambda: device.Driver((99, 0), 100))
    assert device.cuda_problem(99)


def test_a_card_on_which_no_convolution_runs_is_no_gpu(monkeypatch):
    class WithoutCudnn:
        def run(self, *_):
            raise RuntimeError("libcudnn.so.9: cannot open shared object file")

    monkeypatch.setattr(sessions, "open_session", lambda *_: WithoutCudnn())
    assert "libcudnn" in problem_with(monkeypatch, device.Driver((13, 0), 1))


def test_the_trial_passes_where_convolutions_work(monkeypatch):
    def on_cpu(graph, _):
        return onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])

    monkeypatch.setattr(sessions, "open_session", on_cpu)
    assert not problem_with(monkeypatch, device.Driver((13, 0), 1))


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16),
        ({}, 16),
    ],
)
def test_the_core_count_heeds_a_containers_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.delenv(parallel.THREADS_VARIABLE, raising=False)
    monkeypatch.setattr(parallel, "CGROUP", tmp_path)
    monkeypatch.setattr(parallel.os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert parallel.core_count() == cores
