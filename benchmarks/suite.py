"""The public tasks, and what every benchmark needs: a stopwatch and a table."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

Result = TypeVar("Result")


@dataclass(frozen=True)
class Split:
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None


@dataclass(frozen=True)
class Task:
    name: str
    folder: Path
    target: str
    unused: list[str]
    group: str | None

    def load(self, part: str) -> Split:
        table = pd.read_csv(self.folder / f"{part}.csv.gz", low_memory=False)
        groups = table[self.group] if self.group else None
        return Split(table.drop(columns=[self.target, *self.unused]), table[self.target], groups)


def tasks(data: Path) -> dict[str, Task]:
    """The tasks that `tasks.json` lists. Id and group columns are never features."""
    return {
        spec["name"]: Task(
            spec["name"],
            data / spec["data"],
            spec["target"],
            [*spec["drop"], *(spec[key] for key in ("id", "group") if key in spec)],
            spec.get("group"),
        )
        for spec in json.loads((data / "tasks.json").read_text())
    }


def auc(y: Any, probabilities: np.ndarray) -> float:
    """By scikit-learn, so that brs does not judge itself."""
    if probabilities.shape[1] == 2:
        return roc_auc_score(y, probabilities[:, 1])
    return roc_auc_score(y, probabilities / probabilities.sum(axis=1, keepdims=True), multi_class="ovr")


def timed(work: Callable[..., Result], *arguments: Any, **options: Any) -> tuple[Result, float]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return result, time.perf_counter() - started


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        cells = (f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
