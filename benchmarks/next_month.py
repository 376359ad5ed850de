"""Whether validation by time says what the next scoring will get, on real monthly snapshots."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.library import train_on
from benchmarks.panels import Panel, grocer, retailer
from benchmarks.suite import auc, print_table
from brs import threads
from brs.scoring import Scoring
from brs.tables.frames import FrameTable

FIRST_MONTHS = 4


def run(data: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for panel in [*retailer(data), *grocer(data)]:
            for horizon in (None, panel.horizon):
                validated, real = np.transpose(list(_aucs(panel, horizon)))
                gaps = validated - real
                figures = [validated.mean(), real.mean(), gaps.mean(), np.abs(gaps).mean()]
                yield [panel.name, "given" if horizon else "not given", len(gaps), *figures]

    header = ["Panel", "Horizon", "Months", "Validated AUC", "Next month's", "Mean gap", "Mean absolute gap"]
    with threads.budget(None):
        print_table("Validation by time", header, rows())


def _aucs(panel: Panel, horizon: int | None) -> Iterator[tuple[float, float]]:
    """Yield the validated AUC of a model of each month's table, and its AUC on the month after the last."""
    for count in range(FIRST_MONTHS, len(panel.months)):
        model = train_on(
            panel.stacked(panel.months[:count]), "y", id="customer", time="month", horizon=horizon
        ).model
        following = panel.snapshot(panel.months[count], panel.horizon)
        yield model.validated_auc, auc(following["y"], Scoring(model, FrameTable(following)).probabilities())
