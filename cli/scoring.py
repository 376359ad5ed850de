"""`brs score` and `brs evaluate`. Neither starts Prefect."""

from pathlib import Path

from brs.cli.console import err, print_json, print_table, say, warn
from brs.cli.models import find_model
from brs.cli.options import ReadingFlags, given


def score(
    model: str,
    /,
    *data: str,
    out: str,
    table: str | None = None,
    id: str | None = None,
    reasons: int | None = None,
    top: int | None = None,
    threads: int | None = None,
    reading: ReadingFlags | None = None,
) -> None:
    """Score a table, keeping the order of its rows.

    Parameters
    ----------
    model
        A model folder, a registered name (its champion), or a models:/ URI.
    data
        A CSV, TSV, Excel or Parquet file, a folder or glob of parts, or a URL.
    out
        The file or URL to write: .csv or .tsv (plain or .gz), .xlsx or .parquet. It appears only once whole.
    table
        Where OUT is the URL of a database: the table whose rows the scores replace.
    id
        The column to copy to the scores. By default the one named in training; "" for none.
    reasons
        Add this many of each row's strongest drivers, such as "tenure = 2, raises".
    top
        Mark this many of the best rows to contact, in place of those above the model's cut-off.
    threads
        By default, every core.
    """
    from brs.batch import score_batch
    from brs.job import Batch, checked
    from brs.threads import budget

    flags = {"data": list(data), "out": out, "table": table, "id": id, "reading": reading}
    batch = checked(Batch, given(flags | {"reasons": reasons, "top": top}))
    with budget(threads):
        scoring = score_batch(find_model(model).model, batch, _secret)
    warn(scoring.notices())
    positive = scoring.model.classes.positive_label
    meaning = (
        ""
        if positive is None
        else f" `score` is the probability that {scoring.model.target} is {positive!r}."
    )
    say(f"Scored {scoring.n_rows:,} rows into {out}.{meaning}", console=err)
    if scoring.n_contacts is not None:
        rule = "the highest scores" if top else f"a score above {scoring.model.contact_above:.4g}"
        say(f"Contact {scoring.n_contacts:,} of them: `contact` is 1 for {rule}.", console=err)


def evaluate(
    model: str,
    /,
    *data: str,
    target: str | None = None,
    labels: Path | None = None,
    weight: str | None = None,
    all_rows: bool = False,
    threads: int | None = None,
    reading: ReadingFlags | None = None,
    json: bool = False,
) -> None:
    """Measure a model on those rows of a labelled table that it was not trained on.

    Parameters
    ----------
    model
        A model folder, a registered name (its champion), or a models:/ URI.
    data
        A CSV, TSV, Excel or Parquet file, a folder or glob of parts, or a URL.
    target
        The column of labels, if it has another name than in training.
    labels
        A file with one label per row, in place of that column.
    weight
        The column that says how many of the population a row stands for.
    all_rows
        Also measure on rows that look like training rows.
    threads
        By default, every core.
    json
        Print the measures as one JSON object.
    """
    from brs import assessment
    from brs.binning.calendar import Calendar
    from brs.days import resolve_day
    from brs.job import Reading, checked
    from brs.sources.opening import open_table
    from brs.tables.labels import read_labels_file
    from brs.threads import budget

    where = checked(Reading, given({"data": list(data), "reading": reading}))
    with open_table(where, _secret) as table, budget(threads):
        (found, title, version), beside = find_model(model), read_labels_file(labels) if labels else None
        calendar = Calendar(where.date_order, resolve_day(where.as_of))
        result = assessment.evaluate(
            found, table, target, beside, calendar, weight, title=title, all_rows=all_rows
        )
    warn(result.notices)
    measures = result.metrics.as_dict()
    if json:
        about: dict[str, object] = {
            "target": found.target,
            "positive": found.classes.positive_label,
            "rows": result.n_rows,
        }
        about |= {"version": version, "training_rows": result.n_trained_on}
        print_json(about | measures | {"validated_auc": found.validated_auc, "notices": result.notices})
        return
    weighted = f", weighted by {weight}" if weight else ""
    validated = f"The AUC validated in training was {found.validated_auc:.4f}."
    say(f"{found.target}: {title} on {result.n_rows:,} rows{weighted}. {validated}", "bold")
    print_table(["measure", "value"], [[name, f"{value:.4f}"] for name, value in measures.items()])


def _secret(name: str) -> str:
    from brs.deployments.run import running_secret

    return running_secret(name)
