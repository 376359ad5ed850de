import shutil
from dataclasses import replace

import pytest

from support import Shell, trained


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    """A copy, since its servers stay up while other tests expect to start their own."""
    original, folder = trained(tmp_path_factory), tmp_path_factory.mktemp("served")
    shutil.copytree(original.shell.folder, folder, dirs_exist_ok=True)
    return replace(original, shell=Shell(folder))


@pytest.fixture(scope="session")
def ui(runs):
    with runs.shell.ui() as running:
        yield running


@pytest.fixture
def remote(ui, tmp_path):
    return ui.beside(tmp_path)
