"""What reasons cost over plain scoring, and how close they come to Shapley values."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import brs
from benchmarks.process import BRS, measure
from benchmarks.suite import print_table, tasks
from brs import threads
from brs.arrays import Floats
from brs.binning.table import Codes
from brs.explain.contributions import Explainer
from brs.model import Model
from brs.scoring import Scoring
from brs.tables.frames import FrameTable

TASKS = ("kdd09-churn", "bank")
SIZES = (1000, 100_000)
JUDGED_ROWS = 100
ORDERS = 100


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, agreements = Path(scratch), []

        def timings() -> Iterator[list[object]]:
            for name in TASKS:
                train, test = (tasks(data)[name].load(part) for part in ("train", "test"))
                estimator = brs.PropensityClassifier(guard_leaks=True, random_state=0).fit(train.X, train.y)
                estimator.save(folder / name)
                with threads.budget(None):
                    codes = next(Scoring(estimator.model_, FrameTable(test.X)).blocks()).codes
                    agreements.append([name, *agreement(estimator.model_, codes)])
                table, members = folder / "rows.csv", ", ".join(bag.name for bag in estimator.model_.bags)
                score = [BRS, "score", folder / name, table, "--out", folder / "scores.csv"]
                for size in SIZES:
                    test.X.iloc[np.arange(size) % len(test.X)].to_csv(table, index=False)
                    flags: list[list[object]] = [[], ["--reasons", 3], ["--top", size // 10]]
                    yield [name, members, f"{size:,}", *(measure(folder, *score, *own) for own in flags)]

        header = ["Task", "Members", "Rows", "Scores alone", "--reasons 3", "--top, a tenth"]
        print_table("brs score, file to file: time and peak memory", header, timings())
    header = ["Task", "Correlation", "Same first reason", "Same sign in the first three"]
    print_table(f"Contributions against sampled Shapley values, on {JUDGED_ROWS} rows", header, agreements)


def agreement(model: Model, codes: Codes) -> list[str]:
    explainer, judged = Explainer(model), codes[:, :JUDGED_ROWS]
    ours = explainer.contributions(judged, model.probabilities(judged), np.ones(JUDGED_ROWS, np.int64))
    rng = np.random.default_rng(0)
    theirs = np.array([shapley(model, row, codes, rng) for row in judged.T])
    first = np.argsort(-np.abs(ours), axis=1)[:, :3]
    return [
        f"{np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.2f}",
        f"{np.mean(first[:, 0] == np.abs(theirs).argmax(axis=1)):.0%}",
        f"{np.mean(np.take_along_axis(ours * theirs, first, axis=1) > 0):.0%}",
    ]


def shapley(model: Model, row: Codes, others: Codes, rng: np.random.Generator) -> Floats:
    """Turn real customers into the row, one variable at a time in random orders, and average the steps."""
    turns = rng.permuted(np.tile(np.arange(len(row)), (ORDERS, 1)), axis=1)
    starts = others[:, rng.integers(others.shape[1], size=ORDERS), None]
    mixed = np.where(turns.T[:, :, None] < np.arange(len(row) + 1), row[:, None, None], starts)
    log_odds = np.diff(np.log(model.probabilities(mixed.reshape(len(row), -1)))).reshape(ORDERS, -1)
    return np.take_along_axis(np.diff(log_odds), turns, axis=1).mean(axis=0)
