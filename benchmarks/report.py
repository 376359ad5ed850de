"""What the report adds to a run: the summary, the page, the tables and the figures."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.library import train
from benchmarks.suite import print_table, tasks
from benchmarks.tables import Synthetic
from brs import threads
from brs.report.artifacts import REPORT, write_artifacts
from brs.report.summary import summarise
from brs.sample import Sample
from brs.training.outcome import Outcome

LEARNT_ROWS = 100_000
COPIES = 50
STAKES = {"value": 100, "cost": 10}


def run(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        for name, preset in (("kdd09-churn", "default"), ("otto", "fast")):
            task = tasks(data)[name]
            flags = {"target": task.target, "drop": task.unused, "preset": preset}
            yield [name, *_cost(train(task.folder / "train.csv.gz", **flags, **STAKES), folder)]
        Synthetic.tall().write(folder / "tall.tsv", LEARNT_ROWS, seed=1)
        tall = train(folder / "tall.tsv", target="y", preset="fast", **STAKES)
        yield ["tall, 100 columns", *_cost(_repeated(tall, COPIES), folder)]

    with tempfile.TemporaryDirectory() as scratch, threads.budget(None):
        header = ["Table", "Rows", "Time", "CPU time", "Extra memory", "Page"]
        print_table("The report", header, rows(Path(scratch)))


def _repeated(outcome: Outcome, copies: int) -> Outcome:
    """Each row repeated, with its scores jittered: a tall run's outcome without a tall run's training."""
    posed, rng = outcome.problem, np.random.default_rng(0)
    table, n_rows = posed.sample.table, len(posed.sample.labels)
    rows = np.tile(np.arange(n_rows), copies)
    sample = Sample(replace(table, codes=np.tile(table.codes, copies)), posed.sample.labels.take(rows))
    starts = n_rows * np.arange(copies)[:, None]
    folds = tuple(replace(fold, held_out=(starts + fold.held_out).ravel()) for fold in posed.folds)
    jitter = rng.uniform(0.999, 1, (len(rows), 1))
    candidates = {
        c.name: replace(c, probabilities=c.probabilities[rows] * jitter) for c in outcome.candidates
    }
    return replace(
        outcome,
        problem=replace(posed, sample=sample, folds=folds),
        candidates=tuple(candidates.values()),
        chosen=candidates[outcome.chosen.name],
    )


def _cost(outcome: Outcome, folder: Path) -> list[str]:
    def report() -> None:
        fresh = replace(outcome)  # Without what an earlier pass has cached.
        write_artifacts(fresh, summarise(fresh), folder)

    wall, cpu = time.perf_counter(), time.process_time()
    report()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    tracemalloc.start()  # In a pass of its own, since tracing is slow.
    report()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    size = (folder / REPORT).stat().st_size
    n_rows = len(outcome.problem.sample.labels)
    return [f"{n_rows:,}", f"{wall:.2f} s", f"{cpu:.2f} s", f"{peak / 1e6:.0f} MB", f"{size / 1e3:.0f} KB"]
