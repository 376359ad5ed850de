"""The files that are logged with a run."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from brs.report import markdown
from brs.report.figures import plot_models, plot_ratios
from brs.report.summary import Summary
from brs.tables.writer import write_table
from brs.training.outcome import Outcome

REPORT = "report.md"


def write_artifacts(outcome: Outcome, summary: Summary, folder: Path) -> None:
    """Write the report and the tables behind it."""
    (folder / REPORT).write_text(markdown.render(summary), encoding="utf-8")
    tables = {
        "ratings": outcome.ratings(),
        "bins": outcome.bins(),
        "set_aside": pd.DataFrame(outcome.problem.set_aside.items(), columns=["column", "reason"]),
        "class_aucs": outcome.class_aucs(),
        "significance": outcome.comparisons,
        "search_m": outcome.searches(),
    }
    tables |= {f"importance_{name}": table for name, table in outcome.importances.items()}
    for name, table in tables.items():
        if len(table):
            write_table(
                pa.Table.from_pandas(table, preserve_index=False).to_batches(), folder / f"{name}.csv"
            )
    plot_ratios(outcome, folder / "ratios.png")
    if len(outcome.candidates) > 1:
        plot_models(outcome, folder / "model_against_model.png")
