"""The flags that several commands share. They mirror the keys of a job file."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

Names = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    query: str | None = None
    """The SELECT that gives the table, where DATA is the URL of a database."""
    latest: int | None = None
    """Read only this many of the parts, the last by name."""
    sheet: str | None = None
    """A workbook's sheet, where it has several."""
    encoding: str | None = None
    """The text encoding, where it is not detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2026, where a column does not show it."""
    as_of: str | None = None
    """The day that the table describes: 2026-12-31, today or today-90d. Ages of dates count from it."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TrainingFlags:
    target: Names = None
    """The columns to predict. Each gets its own model."""
    labels: Names = None
    """Files with one label per row, as in the KDD Cup. Each is a target."""
    positive: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The class to score. By default the champion's, else 1, yes or true, else the rarer one."""
    id: str | None = None
    """The column that names a row. It is copied to the scores."""
    time: str | None = None
    """The column that dates a row. Later rows are validated by earlier ones."""
    horizon: int | None = None
    """The days that an outcome takes. Rows whose outcome is not known yet are left out."""
    group: str | None = None
    """Rows that share this column's value stay in one fold."""
    weight: str | None = None
    """The column that says how many of the population a row stands for, where rows were sampled."""
    drop: Names = None
    """Columns to ignore."""
    keep: Names = None
    """Columns to use even if they are nearly empty or look like a leak."""
    categorical: Names = None
    """Columns whose numbers are codes."""
    value: float | None = None
    """What one response is worth. With --cost, the scores say whom it pays to contact."""
    cost: float | None = None
    """What one contact costs."""
    models: Names = None
    """The models to fit, as A,B. By default rlr, logitboost, binary_rf, rmnl, rnb and committee.
    There are also linear_svm, rf, mnl, nb, svm and smoother."""
    preset: Literal["fast", "default", "paper"] | None = None
    """Quicker settings, the defaults, or those of the papers."""
    name: str | None = None
    """The name of the MLflow experiment and registered model. By default FILE-TARGET."""
    seed: int | None = None
    """The same seed gives the same model. By default 0."""
    out: str | None = None
    """A folder to save the model in, besides the registry."""
    threads: int | None = None
    """By default, every core."""
    cluster: int | str | None = None
    """The address of a Dask scheduler, or a number of workers to start here."""


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, with each set of shared ones unpacked."""
    merged: dict[str, Any] = {}
    for key, value in flags.items():
        merged |= vars(value) if isinstance(value, ReadingFlags | TrainingFlags) else {key: value}
    return {key: value for key, value in merged.items() if value is not None}
