"""`brs train` on 100 columns, at 500,000 and five million rows."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.process import BRS, measure
from benchmarks.suite import print_table
from benchmarks.tables import Synthetic


def run(data: Path) -> None:
    def rows(folder: Path) -> Iterator[list[object]]:
        measure(folder, BRS, "demo")
        for n_rows in (500_000, 5_000_000):
            Synthetic.tall().write(folder / "train.tsv", n_rows, seed=1)
            ours = measure(folder, BRS, "train", folder / "train.tsv", "--target", "y", "--json")
            yield [f"{n_rows:,}", ours, json.loads(ours.output)[0]["auc"]]

    with tempfile.TemporaryDirectory() as scratch:
        print_table("The tall table", ["Rows", "Time, peak memory", "Validated AUC"], rows(Path(scratch)))
