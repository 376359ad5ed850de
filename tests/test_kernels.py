import os
import shutil
import subprocess
import sys
from pathlib import Path

import brs


def test_kernels_run_where_nothing_can_be_cached(tmp_path):
    shutil.copytree(Path(brs.__file__).parent, tmp_path / "brs", ignore=shutil.ignore_patterns("__pycache__"))
    for blocked in (tmp_path / "home", tmp_path / "brs/tables/__pycache__"):
        blocked.touch()  # A file in a folder's place stops root too.
    code = "import pyarrow as pa, brs.tables.digests as d; print(d.__file__, d.text_digests(pa.array([''])))"
    environment = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path), "PATH": os.defpath}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, cwd=tmp_path, text=True)
    assert printed.split() == [str(tmp_path / "brs/tables/digests.py"), "[0]"]
