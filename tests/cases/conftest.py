import pytest

from tests.cases.working import upload
from tests.synthetic import write_sparse_slide
from urolens.settings import Settings
from urolens.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.fixture
def slide_file(tmp_path, keratin):
    write_sparse_slide(tmp_path / "slide.tiff", keratin, 0.5, (4096, 1024))
    return tmp_path / "slide.tiff"


@pytest.fixture
def slide(space, slide_file):
    return upload(space, {"slide.tiff": slide_file.read_bytes()})[0]
