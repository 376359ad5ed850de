"""The files that are logged with a run."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from brs.evaluation import details
from brs.report import markdown, page
from brs.report.figures import models_figure, ratios_figure
from brs.report.summary import Summary
from brs.tables.writer import write_table
from brs.training.outcome import Outcome

REPORT = "report.html"


def write_artifacts(outcome: Outcome, summary: Summary, folder: Path) -> None:
    """Write the report, its short summary, the tables behind it and the first paper's figures."""
    bins = details.bins_by_variable(outcome)
    texts = {
        REPORT: page.render(outcome, summary, bins),
        "report.md": markdown.render(summary),
        "ratios.svg": ratios_figure(outcome),
    }
    if len(outcome.candidates) > 1:
        texts["model_against_model.svg"] = models_figure(outcome)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name, table in _tables(outcome, summary, bins).items():
        if len(table):
            batches = pa.Table.from_pandas(table, preserve_index=False, nthreads=1).to_batches()
            write_table(batches, folder / f"{name}.csv")


def _tables(outcome: Outcome, summary: Summary, bins: details.BinsByVariable) -> dict[str, pd.DataFrame]:
    evidence, labels = summary.evidence, list(summary.class_counts)
    deciles = [
        (labels[k], decile, *figures)
        for k, own in evidence.gains.items()
        for decile, figures in enumerate(
            zip(own.rates, own.predicted, own.lifts, own.cumulative, strict=True), 1
        )
    ]
    tables = {
        "deciles": pd.DataFrame(
            deciles, columns=["class", "decile", "rate", "predicted", "lift", "captured"]
        ),
        "ratings": evidence.ratings,
        "bins": details.bin_shares(outcome, bins),
        "set_aside": pd.DataFrame(summary.set_aside.items(), columns=["column", "reason"]),
        "class_aucs": evidence.class_aucs,
        "significance": evidence.comparisons,
        "search_m": details.searches(outcome),
        "periods": evidence.periods,
    }
    if evidence.confusion:
        counts = pd.DataFrame(evidence.confusion.matrix, columns=[f"as_{label}" for label in labels])
        tables["confusion"] = pd.concat([pd.DataFrame({"class": labels}), counts], axis=1)
    return tables | {f"importance_{name}": table for name, table in evidence.importances.items()}
