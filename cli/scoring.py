"""`brs score` and `brs evaluate`. Neither starts Prefect."""

from pathlib import Path
from typing import Literal

from brs.cli.console import err, print_json, print_table, say, warn
from brs.cli.models import find_model


def score(
    model: str,
    /,
    *data: str,
    out: Path,
    id: str | None = None,
    threads: int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
) -> None:
    """Score a table, keeping the order of its rows.

    Parameters
    ----------
    model
        A model folder, a registered name (its champion), or a models:/ URI.
    data
        A CSV, TSV or Parquet file, or a folder or glob of parts.
    out
        The file to write: .csv or .tsv (plain or .gz), or .parquet. It appears only once it is whole.
    id
        The column to copy to the scores. By default the one named in training.
    threads
        By default, every core.
    encoding
        The text encoding, where it is not detected.
    decimal
        The decimal mark, where the file does not show it.
    """
    from brs.scoring import Scoring
    from brs.tables.parts import FileTable
    from brs.tables.writer import check_destination, write_table
    from brs.threads import budget

    table = FileTable(data, encoding, decimal)
    check_destination(out, inputs=table.paths)
    scoring = Scoring(find_model(model), table)
    with budget(threads):
        write_table(scoring.batches(id), out)
    warn(scoring.notices())
    positive = scoring.model.classes.positive_label
    meaning = (
        ""
        if positive is None
        else f" `score` is the probability that {scoring.model.target} is {positive!r}."
    )
    say(f"Scored {scoring.n_rows:,} rows into {out}.{meaning}", console=err)


def evaluate(
    model: str,
    /,
    *data: str,
    target: str | None = None,
    labels: Path | None = None,
    threads: int | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    json: bool = False,
) -> None:
    """Measure a model on a labelled table that it was not trained on.

    Parameters
    ----------
    model
        A model folder, a registered name (its champion), or a models:/ URI.
    data
        A CSV, TSV or Parquet file, or a folder or glob of parts.
    target
        The column of labels, if it has another name than in training.
    labels
        A file with one label per row, in place of that column.
    threads
        By default, every core.
    encoding
        The text encoding, where it is not detected.
    decimal
        The decimal mark, where the file does not show it.
    json
        Print the measures as one JSON object.
    """
    from brs import scoring
    from brs.tables.labels import read_labels_file
    from brs.tables.parts import FileTable
    from brs.threads import budget

    table, found = FileTable(data, encoding, decimal), find_model(model)
    with budget(threads):
        result = scoring.evaluate(found, table, target, read_labels_file(labels) if labels else None)
    warn(result.notices)
    measures = result.metrics.as_dict()
    if json:
        about = {"target": found.target, "positive": found.classes.positive_label, "rows": result.n_rows}
        print_json(about | measures | {"validated_auc": found.validated_auc})
        return
    validated = f"The AUC validated in training was {found.validated_auc:.4f}."
    say(f"{found.target}: {result.n_rows:,} rows. {validated}", "bold")
    print_table(["measure", "value"], [[name, f"{value:.4f}"] for name, value in measures.items()])
