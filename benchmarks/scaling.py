"""Whether training and scoring grow faster than the table: ten times the rows, the columns and the levels."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.library import train
from benchmarks.process import measure
from benchmarks.suite import print_table
from brs import threads
from brs.scoring import Scoring
from brs.tables.parts import FileTable

SHAPES = {  # Rows, columns, and the levels of every tenth column.
    "Usual": (20_000, 50, 500),
    "10 x the rows": (200_000, 50, 500),
    "10 x the columns": (20_000, 500, 500),
    "10 x the levels": (20_000, 50, 5000),
}


def run(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        _write(folder / "small.csv", 1000, 20, 50)
        for title, shape in SHAPES.items():
            _write(folder / "table.csv", *shape)
            done = measure(folder, sys.executable, "-m", "benchmarks.scaling", folder)
            training, scoring, megabytes = json.loads(done.output)
            sizes = [f"{size:,}" for size in shape]
            yield [title, *sizes, f"{training:.1f} s", f"{scoring:.2f} s", f"{megabytes:.0f} MB"]

    header = ["Table", "Rows", "Columns", "Levels", "Training (CPU)", "Scoring (CPU)", "Added memory"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Scaling, with the fast preset", header, rows(Path(scratch)))


def _write(path: Path, n_rows: int, n_columns: int, n_levels: int) -> None:
    """Numbers, categories and one date. The first ten columns tell about the label."""
    rng = np.random.default_rng(0)
    risk, columns = rng.logistic(size=n_rows), {}
    for i in range(n_columns):
        if i % 10 == 9:
            levels = rng.integers(n_levels, size=n_rows)
            effect, values = rng.normal(size=n_levels)[levels], np.char.add("c", levels.astype(str))
        else:
            effect = rng.normal(size=n_rows)
            values = np.rint(100 * effect).astype(int if i else "timedelta64[D]")
        columns[f"x{i}"] = values if i else np.add(np.datetime64("2020-01-01"), values)
        risk += 0.4 * effect * (i < 10)
    pd.DataFrame(columns | {"y": risk > np.quantile(risk, 0.93)}).to_csv(path, index=False)


def _train_and_score(path: Path) -> tuple[float, float]:
    with threads.budget(None):
        started = time.process_time()
        model = train(path, target="y", preset="fast").model
        trained = time.process_time()
        for _ in Scoring(model, FileTable([str(path)])).batches():
            pass
    return trained - started, time.process_time() - trained


def _peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()  # Unlike ru_maxrss, it does not start at the parent's.
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


if __name__ == "__main__":
    _train_and_score(Path(sys.argv[1], "small.csv"))  # Imports and kernels cost the same for any table.
    before = _peak_megabytes()
    print(json.dumps([*_train_and_score(Path(sys.argv[1], "table.csv")), _peak_megabytes() - before]))
