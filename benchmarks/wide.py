"""`brs train` on 50,000 rows by 15,000 columns, against pandas and one default LightGBM."""

import json
import tempfile
from pathlib import Path

from benchmarks.process import BRS, measure, peer
from benchmarks.suite import print_table
from benchmarks.tables import Synthetic


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, table = Path(scratch), Synthetic.wide()
        train, test, model, rival = (folder / name for name in ("train.tsv", "test.tsv", "model", "lightgbm"))
        table.write(train, 50_000, seed=1)
        table.write(test, 10_000, seed=2)
        measure(folder, BRS, "demo")
        ours = measure(folder, BRS, "train", train, "--target", "y", "--out", model, "--json")
        found = len(set(json.loads(ours.output)[0]["selected"][:50]) & set(table.planted))
        auc = json.loads(measure(folder, BRS, "evaluate", model, test, "--json").output)["auc"]
        theirs = peer(folder, "train_lightgbm", train, rival)
        rows = [
            ["brs train", ours, auc, f"{found} of 40"],
            ["pandas + LightGBM", theirs, float(peer(folder, "test_lightgbm", test, rival).output), ""],
        ]
        title = f"The wide table ({train.stat().st_size / 1e9:.2f} GB of text)"
        print_table(title, ["Tool", "Time, peak memory", "Test AUC", "Planted in the top 50"], rows)
