import pytest

from tests.reports.desk import Desk
from urolens.cases.records import Case
from urolens.settings import Settings
from urolens.workspace import Workspace


@pytest.fixture
def space(tmp_path):
    return Workspace(Settings(data_dir=tmp_path / "data"))


@pytest.fixture
def store(space):
    return space.store


@pytest.fixture
def case(store):
    return store.add(Case(alias="Case A"))


@pytest.fixture
def desk(store, case):
    return Desk(store, case)
