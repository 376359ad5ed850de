"""The files that are logged with a run."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from brs.tables.writer import write_table
from brs.training.outcome import Outcome


def write_artifacts(outcome: Outcome, report: str, folder: Path) -> None:
    (folder / "report.md").write_text(report, encoding="utf-8")
    tables = {
        "ratings": outcome.ratings(),
        "bins": outcome.bins(),
        "set_aside": pd.DataFrame(outcome.problem.set_aside.items(), columns=["column", "reason"]),
    }
    for name, table in tables.items():
        batches = pa.Table.from_pandas(table, preserve_index=False).to_batches()
        if batches:
            write_table(batches, folder / f"{name}.csv")
