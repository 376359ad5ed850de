"""What the report adds to a run: the summary, the page, the tables and the figures."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.suite import print_table, tasks
from benchmarks.tables import Synthetic
from brs import threads
from brs.evaluation.profit import Stakes
from brs.job import make_job
from brs.report.artifacts import REPORT, write_artifacts
from brs.report.summary import summarise
from brs.sample import Sample
from brs.sources.opening import open_table
from brs.training import fitting, problem
from brs.training.ingest import ingest
from brs.training.outcome import Outcome, conclude
from brs.training.plan import plan_job

LEARNT_ROWS = 100_000
COPIES = 50


def run(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        for name, preset in (("kdd09-churn", "default"), ("otto", "fast")):
            task = tasks(data)[name]
            flags = {"target": task.target, "drop": task.unused, "preset": preset}
            yield [name, *_cost(_trained(task.folder / "train.csv.gz", flags), folder)]
        Synthetic.tall().write(folder / "tall.tsv", LEARNT_ROWS, seed=1)
        tall = _trained(folder / "tall.tsv", {"target": "y", "preset": "fast"})
        yield ["tall, 100 columns", *_cost(_repeated(tall, COPIES), folder)]

    with tempfile.TemporaryDirectory() as scratch, threads.budget(None):
        header = ["Table", "Rows", "Time", "CPU time", "Extra memory", "Page"]
        print_table("The report", header, rows(Path(scratch)))


def _trained(path: Path, flags: dict[str, Any]) -> Outcome:
    job = make_job(flags | {"data": str(path)})
    with open_table(job) as table:
        plan = plan_job(job, table)
        read = ingest(plan.table, plan.roles, {})
    binned = problem.binarize(read, plan.settings, plan.calendar, guard=True)
    posed = problem.pose(read, binned, read.targets[0], plan.settings, 0, guard=True)
    selections = fitting.select_variables(posed)
    fitted = [fitting.fit_folds(posed, selections, name) for name in plan.members]
    return conclude(posed, selections, fitted, plan.models, Stakes(100, 10))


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
