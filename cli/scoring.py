"""`brs score` and `brs evaluate`. Neither starts Prefect."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brs.cli.console import err, print_json, print_table, say, warn
from brs.cli.models import find_model
from brs.cli.options import ReadingFlags, given
from brs.errors import InputError

if TYPE_CHECKING:
    from brs.job import Batch
    from brs.scoring import Scoring


def score(
    model: str,
    /,
    *data: str,
    out: str | None = None,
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
        A model folder, a registered name (its champion), or a models:/ URI. Or a JOB.toml, whose champions
        score its [score] section; DATA and the flags then override that.
    data
        A file such as CSV, Excel or Parquet, a folder or glob of parts, or a URL.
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

    flags = given({"data": list(data) or None, "out": out, "table": table, "id": id, "reading": reading})
    flags |= given({"reasons": reasons, "top": top})
    if model.lower().endswith(".toml"):
        _score_job(Path(model), flags, threads)
        return
    if not data or not out:
        raise InputError("Name the table and where its scores go: brs score MODEL TABLE.csv --out SCORES.csv")
    batch = checked(Batch, flags)
    with budget(threads):
        _show_scores(score_batch([find_model(model).model], batch, _secret), batch)


def _score_job(file: Path, flags: dict[str, Any], threads: int | None) -> None:
    """Do what the scoring flow does, with no servers. One refusal does not hold up the other destinations."""
    from brs.batch import refuse_emptied, score_batch
    from brs.job import Batch, ScoringJob, anchored, checked, make_job, overridden
    from brs.tasks.deliveries import deliveries
    from brs.tasks.registry import existing_registry
    from brs.threads import budget

    whole = make_job({}, file)
    if whole.score or flags:
        settings = whole.score.model_dump(exclude_defaults=True) if whole.score else {}
        if "out" in flags:  # The job's table lies in the job's own database.
            settings.pop("table", None)
        whole = whole.model_copy(
            update={"score": checked(Batch, overridden(settings, anchored(flags, Path())))}
        )
    job, refusals = checked(ScoringJob, whole.model_dump()), []
    client = existing_registry(job.name)
    for delivery in deliveries(client, job):
        try:
            with budget(threads or job.threads):
                scorings = score_batch(delivery.champions(client)[0], delivery.batch, _secret, refuse_emptied)
            _show_scores(scorings, delivery.batch)
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        raise InputError(" ".join(dict.fromkeys(refusals)))


def _show_scores(scorings: "Sequence[Scoring]", batch: "Batch") -> None:
    warn(list(dict.fromkeys(notice for scoring in scorings for notice in scoring.notices())))
    say(f"Scored {scorings[0].n_rows:,} rows into {batch.out}.", console=err)
    for scoring in scorings:
        model = scoring.model
        prefix, positive = f"{model.target}_" * (len(scorings) > 1), model.classes.positive_label
        if positive is not None:
            say(f"`{prefix}score` is the probability that {model.target} is {positive!r}.", console=err)
        if scoring.n_contacts is not None:
            rule = "the highest scores" if batch.top else f"a score above {model.contact_above:.4g}"
            say(f"Contact {scoring.n_contacts:,} of them: `{prefix}contact` is 1 for {rule}.", console=err)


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
        A file such as CSV, Excel or Parquet, a folder or glob of parts, or a URL.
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
    from brs.scoring import named_columns
    from brs.sources.opening import open_table
    from brs.tables.labels import read_labels_file
    from brs.threads import budget

    where = checked(Reading, given({"data": list(data), "reading": reading}))
    (found, title, version), beside = find_model(model), read_labels_file(labels) if labels else None
    named = named_columns(found, target or found.target, weight)
    with open_table(where, _secret, named) as table, budget(threads):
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
