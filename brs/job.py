"""A job: what to train on and how. One model serves the TOML file, the flags and Prefect's form."""

import glob
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from brs.days import checked_day
from brs.errors import InputError
from brs.schedules import checked_cron, checked_zone
from brs.settings import Preset, Section, explain, merge
from brs.sources.locations import anchored_url, is_url, refuse_password

Kind = TypeVar("Kind", bound=Section)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Location = Annotated[str, AfterValidator(refuse_password)]
Names = Annotated[list[str], BeforeValidator(_listed)]
Locations = Annotated[list[Location], BeforeValidator(_listed)]
Day = Annotated[str, BeforeValidator(checked_day)]
Cron = Annotated[str, AfterValidator(checked_cron)]


class Reading(Section):
    """Where a table is, and how to read it."""

    # Prefect makes its form from the JSON schema, which leaves out the settings that have no effect on a run.
    model_config = ConfigDict(str_strip_whitespace=True, json_schema_extra={"additionalProperties": True})

    data: Locations = Field(min_length=1)
    """The table: files, folders of parts, globs, URLs of object storage, or the URL of a database."""
    query: str | None = None
    """The SELECT that gives the table, where `data` is a database."""
    latest: int | None = Field(default=None, ge=1)
    """Read only this many of the parts, the last by name."""
    sheet: Annotated[str, StringConstraints(strip_whitespace=False)] | None = None
    """A workbook's sheet, where it has several."""
    encoding: str | None = None
    """The text encoding, where it is not detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2026, where a column does not show it."""
    as_of: Day | None = None
    """The day that the table describes: a date, today, or today-90d. Ages of dates are counted from it."""


class Batch(Reading):
    """A table to score with a job's champion, and where the scores go."""

    out: Location
    """A file, a URL of object storage, or with `table` the URL of a database."""
    table: str | None = None
    """The database table whose rows the scores replace."""
    id: str | None = None
    """The column to copy to the scores. By default the one named in training; "" for none."""
    reasons: int = Field(default=0, ge=0)
    """How many of each row's strongest drivers to add."""
    top: int | None = Field(default=None, ge=1)
    """Mark this many of the best rows to contact."""
    schedule: SkipJsonSchema[Cron | None] = None
    """When to score, as a cron line."""


class Job(Reading):
    target: Names = Field(default=[])
    """The columns to predict. Each gets its own model."""
    labels: Names = Field(default=[])
    """Files with one label per row of the table, as in the KDD Cup. Each is a target."""
    positive: str | bool | int | float | None = None
    """The class to score. By default the champion's, else 1, yes or true, else the rarer one."""
    id: str | None = None
    """The column that names a row. It is copied to the scores."""
    time: str | None = None
    """The column that dates a row. Later rows are validated by earlier ones."""
    horizon: int | None = Field(default=None, ge=1, le=36_500)
    """The days that an outcome takes. Rows whose outcome is not known yet are left out."""
    group: str | None = None
    """Rows that share this column's value stay in one fold."""
    weight: str | None = None
    """The column that says how many of the population a row stands for."""
    drop: Names = Field(default=[])
    """Columns to ignore."""
    keep: Names = Field(default=[])
    """Columns to use even if they are nearly empty or look like a leak."""
    categorical: Names = Field(default=[])
    """Columns whose numbers are codes."""
    value: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """What one response is worth, before the cost of the contact."""
    cost: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """What one contact costs."""
    models: Names = Field(default=[])
    """The models to fit. By default the five members and their committee."""
    preset: Preset = "default"
    method: dict[str, Any] = Field(default={})
    """Settings that override the preset's."""
    name: str | None = None
    """The name of the MLflow experiment and registered model."""
    experiment: str | None = None
    """The MLflow experiment, if it is not to be the name. Databricks wants a path."""
    seed: int = Field(default=0, ge=0)
    out: str | None = None
    """A folder to save the model in, besides the registry. In retraining, only a promoted model is saved."""
    threads: int | None = Field(default=None, ge=1)
    """By default, every core."""
    cluster: Annotated[int, Field(ge=1)] | Location | None = None
    """The address of a Dask scheduler, or a number of workers to start on this machine."""
    schedule: SkipJsonSchema[Cron | None] = None
    """When to retrain, as a cron line."""
    timezone: SkipJsonSchema[Annotated[str, AfterValidator(checked_zone)]] = "UTC"
    """The time zone of the schedules, such as Europe/Paris."""
    score: SkipJsonSchema[Batch | None] = None
    """Batch scoring with the champion."""

    @model_validator(mode="after")
    def _has_both_stakes(self) -> Self:
        if (self.value is None) != (self.cost is None):
            raise ValueError("Give both the value of a response and the cost of a contact, or neither.")
        return self


class ScoringJob(Section):
    """What batch scoring needs of a job. It may be given a whole job, whose other settings it ignores."""

    model_config = ConfigDict(extra="ignore", str_strip_whitespace=True)

    score: Batch
    """The table to score, and where the scores go."""
    name: str
    """The job whose champions score it."""
    target: Names = Field(default=[])
    """The targets to score. By default all."""
    experiment: str | None = None
    """The job's MLflow experiment, if that is not its name."""
    threads: int | None = Field(default=None, ge=1)
    """By default, every core."""

    @model_validator(mode="before")
    @classmethod
    def _from_whole_job(cls, job: Any) -> Any:
        if not isinstance(job, Job) and not (isinstance(job, Mapping) and "data" in job):
            return job
        whole = checked(Job, job.model_dump() if isinstance(job, Job) else job)
        if whole.score is None:
            raise ValueError(f"The job {job_name(whole)!r} has no [score] section.")
        # Labels files name their own targets.
        return dict(whole) | {"name": job_name(whole), "target": [] if whole.labels else whole.target}


def job_name(job: Job) -> str:
    """Return the job's name, or else its table's."""
    if job.name:
        return job.name
    from brs.tables.parts import bare_name

    if is_url(job.data[0]):
        raise InputError("A table at a URL has no name to give the model. Give one with --name.")
    first = Path(job.data[0])
    return slug(bare_name(first) if first.exists() else first.parent.name)


def slug(text: str) -> str:
    return re.sub(r"[^\w. -]+", "_", text).strip(". ")[:100] or "_"


def make_job(flags: Mapping[str, Any], file: Path | None = None) -> Job:
    """A job from a TOML file, flags, or both. Flags win, and every path comes out absolute."""
    settings = anchored({"name": file.stem} | _read(file), file.parent) if file else {}
    return checked(Job, overridden(settings, anchored(flags, Path())))


def with_data(job: Job, data: str) -> Job:
    """The job on another table, if `data` names one."""
    return checked(Job, overridden(job.model_dump(), {"data": data})) if data.strip() else job


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A file that is given in place of a database takes the query's place too."""
    files = "data" in changes and not any(map(is_url, _listed(changes["data"])))
    return merge({key: value for key, value in settings.items() if not (files and key == "query")}, changes)


def checked(kind: type[Kind], settings: Mapping[str, Any]) -> Kind:
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise explain(error, kind) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {file}: {error}") from None


def anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The settings with their relative paths taken from `folder`."""

    def anchor(key: str, value: Any) -> Any:
        if key == "score" and isinstance(value, Mapping):
            return anchored(value, folder)
        if key not in ("data", "labels", "out"):
            return value
        if isinstance(value, list):
            return [anchor(key, item) for item in value]
        if not isinstance(value, str):
            return value
        if is_url(value):
            return anchored_url(value, folder)
        path, base = Path(value).expanduser(), folder.absolute()
        if key == "data" and not (base / path).exists():
            base = Path(glob.escape(str(base)))  # Brackets in the folder's own name are no pattern.
        return str(base / path)

    return {key: anchor(key, value) for key, value in settings.items()}
