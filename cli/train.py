"""`brs train`."""

import shlex
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter
from rich.console import Console

from brs.cli.console import err, out, print_json, print_table, progress, say, short, warn
from brs.cli.options import ReadingFlags, given
from brs.errors import InputError, listing

if TYPE_CHECKING:
    from brs.tasks.publishing import Published

Names = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)]


def train(
    *data: str,
    target: Names = None,
    labels: Names = None,
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    id: str | None = None,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    drop: Names = None,
    keep: Names = None,
    categorical: Names = None,
    value: float | None = None,
    cost: float | None = None,
    models: Names = None,
    preset: Literal["fast", "default", "paper"] | None = None,
    name: str | None = None,
    seed: int | None = None,
    out: str | None = None,
    threads: int | None = None,
    reading: ReadingFlags | None = None,
    json: bool = False,
) -> None:
    """Train, validate and register a model for each target.

    Parameters
    ----------
    data
        A CSV, TSV or Parquet file, a folder or glob of parts, or a JOB.toml that the flags override.
    target
        The columns to predict. Each gets its own model.
    labels
        Files with one label per row, as in the KDD Cup. Each is a target.
    positive
        The class to score. By default the champion's, or else the rarer one.
    id
        The column that names a row. It is copied to the scores.
    time
        The column that dates a row. Later rows are validated by earlier ones.
    group
        Rows that share this column's value stay in one fold.
    weight
        The column that says how many of the population a row stands for, where rows were sampled.
    drop
        Columns to ignore.
    keep
        Columns to use even if they are nearly empty or look like a leak.
    categorical
        Columns whose numbers are codes.
    value
        What one response is worth. With --cost, the scores say whom it pays to contact.
    cost
        What one contact costs.
    models
        The models to fit, as A,B. By default rlr, logitboost, binary_rf, rmnl, rnb and committee.
        There are also linear_svm, rf, mnl, nb, svm and smoother.
    preset
        Quicker settings, the defaults, or those of the papers.
    name
        The name of the MLflow experiment and registered model. By default FILE-TARGET.
    seed
        The same seed gives the same model. By default 0.
    out
        A folder to save the model in, besides the registry.
    threads
        By default, every core.
    json
        Print the results as one JSON list.
    """
    flags = given({key: own for key, own in locals().items() if key not in ("data", "json")})
    if not data:
        raise InputError("Name the table or job file to train on: brs train TABLE.csv --target COLUMN")
    files = list(data)
    job_file = Path(files.pop(0)) if files and files[0].lower().endswith(".toml") else None
    results = run(flags | ({"data": files} if files else {}), job_file, as_json=json)
    if json:
        print_json([_record(result) for result in results])
    else:
        _next_steps(results)


def run(flags: dict[str, Any], job_file: Path | None = None, *, as_json: bool = False) -> list["Published"]:
    from brs.deployments.run import run_training
    from brs.job import make_job

    job = make_job(flags, job_file)
    with progress():
        results = run_training(job)
    for result in results:
        _show(result, err if as_json else out)
    return results


def _show(result: "Published", console: Console) -> None:
    summary, registered = result.summary, result.registered
    say(f"\n{summary.target}: {summary.headline}. Validated on {summary.n_folds} folds.", "bold", console)
    print_table(*summary.table(), console)
    if summary.significance:
        say(summary.significance, console=console)
    top = ", ".join(f"{name} ({rating:.1f})" for name, rating in islice(summary.selected.items(), 10))
    say(f"Top variables, of {len(summary.selected):,} in the model: {top}", console=console)
    for reason, names in summary.set_aside_by_reason().items():
        say(f"Set aside, {reason}: {listing(names)}", console=console)
    role = (
        "the champion"
        if registered.version == registered.champion
        else f"the champion stays version {registered.champion}"
    )
    saved = f" Saved in {short(result.folder)}." if result.folder else ""
    say(f"Registered as {registered.name} version {registered.version}; {role}.{saved}", console=console)
    warn(summary.notices)


def _next_steps(results: list["Published"]) -> None:
    say("\nNext:", "bold")
    for result in results:
        registered = result.registered
        model = short(result.folder) if result.folder else registered.reference
        say(f"  brs score {shlex.quote(model)} NEW_DATA.csv --out scores.csv")
        if registered.version != registered.champion:
            say(f"  brs promote {shlex.quote(registered.name)} {registered.version}")
    say("  brs ui")


def _record(result: "Published") -> dict[str, Any]:
    summary = result.summary
    return {
        "target": summary.target,
        "positive": summary.positive,
        "run_id": result.run_id,
        "name": result.registered.name,
        "version": result.registered.version,
        "champion": result.registered.version == result.registered.champion,
        "saved": summary.saved,
        "auc": summary.auc,
        "models": {row.name: row.metrics.auc for row in summary.models},
        "significance": summary.significance,
        "selected": summary.columns,
        "set_aside": summary.set_aside,
        "notices": summary.notices,
        "out": result.folder and str(result.folder),
        "report": str(result.report),
    }
