import pytest

from tests.cases.conftest import slide, slide_file, space  # noqa: F401
from urolens.cases import features


@pytest.fixture(autouse=True)
def _any_disk_has_room(monkeypatch):
    monkeypatch.setattr(features, "LEAVE_FREE_BYTES", 0)
