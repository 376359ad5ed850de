"""`brs demo`."""

import shlex
from pathlib import Path

from brs.cli import train
from brs.cli.console import say, short
from brs.cli.scoring import score


def demo() -> None:
    """Make a synthetic telecom table, train on it, and score new customers."""
    from brs.home import home_folder
    from brs.synthetic import write_demo_tables

    folder = Path(short(home_folder("demo")))
    history, fresh = write_demo_tables(folder)
    model, scores = folder / "model", folder / "scores.csv"
    say(f"Made a synthetic telecom table, {history}. No row is a real customer.")
    settings = {"target": "churn", "id": "customer_id", "name": "synthetic-telecom", "out": str(model)}
    settings |= {"value": "100", "cost": "10"}
    say(
        "$ "
        + shlex.join(
            ["brs", "train", str(history), *(w for k, v in settings.items() for w in (f"--{k}", v))]
        ),
        "bold",
    )
    train.run("train", [str(history)], settings)
    say("\n$ " + shlex.join(["brs", "score", str(model), str(fresh), "--out", str(scores)]), "bold")
    score(str(model), str(fresh), out=str(scores))
    say("\nNext:", "bold")
    say(f"  head {shlex.quote(str(scores))}")
    say("  brs ui")
    say("  brs train YOUR_TABLE.csv --target YOUR_COLUMN")
