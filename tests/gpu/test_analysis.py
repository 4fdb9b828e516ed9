"""From the command to the card's owner and back, with a stand-in for the card, and with a card."""

import os
import re
import signal
from functools import partial

import pytest
from PIL import Image

from tests.commands import analyse, urolens
from tests.gpu.card import own_stand_in
from tests.gpu.rounding import agreement, real_fields
from tests.server import wait_for
from urolens import gpus
from urolens.benchmark import in_form
from urolens.catalogue import load_grader
from urolens.isolation import Worker
from urolens.pipeline import device
from urolens.pipeline.gpu.forms import in_fp32
from urolens.pipeline.gpu.owner import OWNERS_VARIABLE
from urolens.pipeline.organs import ORGANS


@pytest.fixture
def card(tmp_path, monkeypatch):
    """The environment in which a claimed card's workers start."""
    workers = []
    monkeypatch.setattr(os, "environ", {**os.environ, device.DEVICE_VARIABLE: "auto"})
    monkeypatch.setattr(device, "find_driver", lambda: device.Driver((13, 0), gpu_count=2))
    monkeypatch.setattr(gpus, "_own", partial(own_stand_in, tmp_path))
    monkeypatch.setattr(gpus, "Worker", lambda: workers.append(Worker()) or workers[-1])
    gpus.claim_gpus()
    gpus.claim_gpus()
    wait_for(lambda: [worker.has_started for worker in workers] == [True, False])
    yield os.environ
    workers[0].stop()


def test_a_cards_failure_blames_no_file_and_its_owner_comes_back(tmp_path, keratin, card):
    Image.fromarray(keratin).save(patch := tmp_path / "patch.png")
    run = partial(analyse, "bladder", patch, "--mpp=0.5")
    (tmp_path / "full").touch()
    _, (failed,) = run(out=tmp_path / "gpu", env=card)
    assert (failed["status"], failed["opinion"]) == ("error", "Not analysed")
    assert failed["reason"].startswith("The GPU failed: CUDA failure 2: out of memory.")

    (tmp_path / "full").unlink()
    first = (tmp_path / "pid").read_text()
    os.kill(int(first), signal.SIGTERM)
    wait_for(lambda: (tmp_path / "pid").read_text() != first)
    _, (on_card,) = run(out=tmp_path / "gpu", env=card)
    _, (on_cpu,) = run(out=tmp_path / "cpu", env={**card, device.DEVICE_VARIABLE: "cpu"})
    assert (on_card["device"], on_cpu["device"]) == ("GPU (CUDA)", "CPU")
    assert (on_card["label"], on_card["status"]) == (on_cpu["label"], on_cpu["status"])
    assert float(on_card["p_mild"]) == pytest.approx(float(on_cpu["p_mild"]), abs=0.02)


def test_where_no_card_works_the_workers_are_told_to_use_the_cpu(monkeypatch):
    monkeypatch.setattr(os, "environ", {**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    monkeypatch.setattr(device, "find_driver", lambda: device.Driver((13, 0), gpu_count=1))
    os.environ[device.DEVICE_VARIABLE] = "cuda"
    with pytest.raises(device.DeviceError, match="asks for the GPU"):
        gpus.claim_gpus()
    os.environ[device.DEVICE_VARIABLE] = "auto"
    gpus.claim_gpus()
    assert (os.environ[device.DEVICE_VARIABLE], OWNERS_VARIABLE in os.environ) == ("cpu", False)


def test_the_benchmark_gives_each_models_speed_form_and_agreement(tmp_path, card):
    done = urolens("doctor", "--benchmark", "--data-dir", tmp_path, env=card)
    assert done.returncode == 0, done.stdout
    timed = re.findall(r"(\w+): [1-9][\d,]* fields/s on the GPU", done.stdout)
    assert timed == ["bladder", "prostate"]
    assert "DCEAC: fp16; nodes left on the CPU: none" in done.stdout
    assert done.stdout.count("of statuses") == 4


@pytest.mark.gpu
@pytest.mark.skipif(not device.find_device().is_cuda, reason="needs a CUDA device")
@pytest.mark.parametrize("organ", ORGANS)
def test_a_card_gives_the_labels_and_statuses_of_fp32(real_data, organ):
    grader = load_grader(ORGANS[organ])
    exact, fields = in_form(grader, in_fp32), real_fields(real_data, grader, 300)
    assert agreement(grader, exact, fields).min() >= 0.99
