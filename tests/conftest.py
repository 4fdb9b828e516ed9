import os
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
