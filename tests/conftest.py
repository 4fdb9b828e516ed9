import os
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real images that UROLENS_TEST_DATA names."""
    folder = os.environ.get("UROLENS_TEST_DATA")
    if not folder:
        pytest.skip("UROLENS_TEST_DATA names no folder of real images")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def keratin():
    """The real immunohistochemistry image that comes with scikit-image, 512 px square."""
    return skimage.data.immunohistochemistry()


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "data"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, check=False).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)
