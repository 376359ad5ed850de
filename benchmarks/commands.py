"""What the commands cost: the flow over the library, and `brs score` against pandas and CatBoost."""

import gzip
import pickle
import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path
from signal import SIGINT

import pandas as pd

from benchmarks import peers
from benchmarks.process import BRS, measure, peer
from benchmarks.suite import auc, print_table, tasks

SCORED_ROWS = 1_000_000
LIBRARY = (
    "import sys, brs, pandas; X = pandas.read_csv(sys.argv[1]).drop(columns=sys.argv[2:]); "
    "y = X.pop('churn'); brs.PropensityClassifier(guard_leaks=True, random_state=0).fit(X, y)"
)


def run(data: Path) -> None:
    task = tasks(data)["kdd09-churn"]
    source, dropped = task.folder / "train.csv.gz", [name for name in task.unused if name != "orig_row"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        train = [
            BRS,
            "train",
            source,
            "--target",
            "churn",
            "--id",
            "orig_row",
            "--out",
            folder / "model",
            "--drop",
            *dropped,
        ]
        measure(folder, BRS, "demo")
        library, alone = (
            measure(folder, sys.executable, "-c", LIBRARY, source, *task.unused),
            measure(folder, *train),
        )
        home = environ | {"BRS_HOME": str(folder / "home")}
        with subprocess.Popen([BRS, "ui"], env=home, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as ui:
            try:
                assert ui.stdout is not None
                ui.stdout.readline()  # Its first link, once the servers are up.
                served = measure(folder, *train)
            finally:
                ui.send_signal(SIGINT)
        runs = {"The library, as a script": library, "brs train": alone, "brs train beside brs ui": served}
        rows = [[name, own, f"{own.seconds - library.seconds:.1f} s"] for name, own in runs.items()]
        print_table("Training on kdd09-churn", ["Run", "Time, peak memory", "Added"], rows)

        fitted, test = task.load("train"), task.load("test")
        (folder / "catboost").write_bytes(pickle.dumps(peers.fit_catboost(fitted.X, fitted.y)))
        header, *lines = gzip.decompress((task.folder / "test.csv.gz").read_bytes()).splitlines(keepends=True)
        big, out = folder / "big.csv", folder / "scores.csv"
        with big.open("wb") as file:
            file.writelines([header, *(lines[i % len(lines)] for i in range(SCORED_ROWS))])

        def quality() -> float:
            scores = pd.read_csv(out, nrows=len(lines))["score"]
            return auc(test.y, pd.concat([1 - scores, scores], axis=1).to_numpy())

        rows = [["brs score", measure(folder, BRS, "score", folder / "model", big, "--out", out), quality()]]
        rows += [
            [
                "pandas + CatBoost",
                peer(folder, "score_catboost", big, folder / "catboost", "orig_row", out),
                quality(),
            ]
        ]
        print_table(f"Scoring {SCORED_ROWS:,} rows, file to file", ["Tool", "Time, peak memory", "AUC"], rows)
