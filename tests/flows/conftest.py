import pytest

from support import trained


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return trained(tmp_path_factory)


@pytest.fixture(scope="session")
def ui(runs):
    with runs.shell.ui() as running:
        yield running


@pytest.fixture
def remote(ui, tmp_path):
    return ui.beside(tmp_path)
