import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest
from disk import files_limited_to

from brs.files import DiskFull, atomic_path, held_scratch
from brs.tables.writer import write_table


def write(path, text):
    with atomic_path(path) as scratch:
        scratch.write_text(text)


def test_the_next_write_clears_what_a_killed_one_left(tmp_path):
    path, bystander = tmp_path / "scores.csv", tmp_path / ".brs-notes"
    write(path, "old")
    bystander.touch()
    code = """
import os, pathlib, sys
from brs.files import atomic_path, held_scratch
path = pathlib.Path(sys.argv[1])
with atomic_path(path) as file, held_scratch(path) as folder:
    file.write_text("half"), (folder / "part").touch(), os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code, path]).returncode == -9
    assert path.read_text() == "old" and len(list(tmp_path.iterdir())) == 4
    write(path, "new")
    assert set(tmp_path.iterdir()) == {path, bystander}


def test_a_living_writer_is_left_alone(tmp_path):
    path = tmp_path / "scores.csv"
    with atomic_path(path) as slow, held_scratch(path) as folder:
        slow.write_text("slow")
        write(path, "quick")
        assert path.read_text() == "quick" and folder.is_dir()
    assert path.read_text() == "slow"


def test_many_writers_at_once_all_succeed_and_stay_private(tmp_path):
    def private_write(number):
        with atomic_path(tmp_path / "secret", 0o600) as scratch:
            scratch.write_text(str(number % 10) * 1000)
            assert scratch.stat().st_mode & 0o777 == 0o600

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(private_write, range(300)))
    (file,) = tmp_path.iterdir()
    assert len(set(file.read_text())) == 1


def test_a_link_is_followed_and_permissions_are_kept(tmp_path):
    real, link = tmp_path / ("é" * 125), tmp_path / "link"
    real.touch(0o640)
    link.symlink_to(real)
    write(link, "new")
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["scores.csv", "scores.csv.gz", "scores.parquet"])
def test_a_full_disk_is_named_and_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    batch = pa.record_batch({"score": np.random.default_rng(0).random(500_000)})
    with (
        pytest.raises(DiskFull, match=f"Cannot write .*{name}: .* Free some space"),
        files_limited_to(1 << 20),
    ):
        write_table([batch], tmp_path / name)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
