"""`brs train` and `brs retrain`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rich.console import Console

from brs.cli.console import err, out, print_json, print_table, progress, say, short, warn
from brs.cli.options import ReadingFlags, TrainingFlags, given
from brs.errors import InputError, listing

if TYPE_CHECKING:
    from brs.report.summary import Summary
    from brs.tasks.publishing import Result


def train(
    *data: str, training: TrainingFlags | None = None, reading: ReadingFlags | None = None, json: bool = False
) -> None:
    """Train, validate and register a model for each target.

    Parameters
    ----------
    data
        A file such as CSV, Excel or Parquet, a folder or glob of parts, a URL, or a JOB.toml.
    json
        Print the results as one JSON list.
    """
    results = run("train", data, given({"training": training, "reading": reading}), as_json=json)
    if not json:
        _next_steps(results)


def retrain(
    *job: str, training: TrainingFlags | None = None, reading: ReadingFlags | None = None, json: bool = False
) -> None:
    """Do once what a schedule does: train if anything has changed, and promote the model if it deserves it.

    Parameters
    ----------
    job
        A JOB.toml that the flags override, and after it any table to read in place of the job's own.
    json
        Print the results as one JSON list.
    """
    run("retrain", job, given({"training": training, "reading": reading}), as_json=json)


def run(
    flow: Literal["train", "retrain"], data: Sequence[str], flags: dict[str, Any], *, as_json: bool = False
) -> list["Result"]:
    from brs.deployments.run import run_flow
    from brs.job import make_job

    if not data:
        raise InputError(f"Name the table or job file to train on: brs {flow} TABLE.csv --target COLUMN")
    files = list(data)
    job_file = Path(files.pop(0)) if files[0].lower().endswith(".toml") else None
    job = make_job(flags | ({"data": files} if files else {}), job_file)
    with progress():
        results: list[Result] = run_flow(flow, job)
    for result in results:
        _show(result, err if as_json else out)
    if as_json:
        print_json([result.record() for result in results])
    return results


def _show(result: "Result", console: Console) -> None:
    registered = result.registered
    if result.summary:
        _show_summary(result.summary, result.verdict.reason if result.verdict else None, console)
        role = {
            registered.champion: f"the champion stays version {registered.champion}",
            None: "there is no champion",
            registered.version: "the champion",
        }[registered.champion]
        saved = (
            f" {'The champion is' if result.decision else 'Saved'} in {short(result.folder)}."
            if result.folder
            else ""
        )
        say(f"Registered as {registered.name} version {registered.version}; {role}.{saved}", console=console)
        say(f"Report: {short(result.report)}", console=console)
        warn(result.summary.notices)
    if result.verdict:
        say(result.headline, "bold", console)


def _show_summary(summary: "Summary", reason: str | None, console: Console) -> None:
    say(f"\n{summary.target}: {summary.headline}. Validated on {summary.n_folds} folds.", "bold", console)
    for sentence in summary.answer:
        if sentence != reason:  # That one comes last, with the decision.
            say(sentence, console=console)
    print_table(*summary.table(), console)
    if summary.significance:
        say(summary.significance, console=console)
    if summary.top_variables:
        say(summary.top_variables, console=console)
    for reason, names in summary.set_aside_by_reason().items():
        say(f"Set aside, {reason}: {listing(names)}", console=console)


def _next_steps(results: list["Result"]) -> None:
    say("\nNext:", "bold")
    for result in results:
        registered = result.registered
        model = short(result.folder) if result.folder else registered.reference
        say(f"  brs score {shlex.quote(model)} NEW_DATA.csv --out scores.csv")
        if registered.version != registered.champion:
            say(f"  brs promote {shlex.quote(registered.name)} {registered.version}")
    say("  brs ui")
