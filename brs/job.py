"""A job: what to train on and how. One model serves the TOML file, the flags and Prefect's form."""

import glob
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, ValidationError

from brs.errors import InputError
from brs.settings import Preset, Section, explain, merge

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Job(Section):
    data: Names = Field(min_length=1)
    """The table: files, folders of parts, or globs."""
    target: Names = Field(default=[])
    """The columns to predict. Each gets its own model."""
    labels: Names = Field(default=[])
    """Files with one label per row of the table, as in the KDD Cup. Each is a target."""
    positive: str | bool | int | float | None = None
    """The class to score. By default the champion's, or else the rarer one."""
    id: str | None = None
    """The column that names a row. It is copied to the scores."""
    group: str | None = None
    """Rows that share this column's value stay in one fold."""
    drop: Names = Field(default=[])
    """Columns to ignore."""
    keep: Names = Field(default=[])
    """Columns to use even if they are nearly empty or look like a leak."""
    categorical: Names = Field(default=[])
    """Columns whose numbers are codes."""
    models: Names = Field(default=[])
    """The models to fit. By default the five members and their committee."""
    preset: Preset = "default"
    method: dict[str, Any] = Field(default={})
    """Settings that override the preset's."""
    name: str | None = None
    """The name of the MLflow experiment and registered model."""
    seed: int = Field(default=0, ge=0)
    out: str | None = None
    """A folder to save the model in, besides the registry."""
    threads: int | None = Field(default=None, ge=1)
    """By default, every core."""
    encoding: str | None = None
    """The text encoding, where it is not detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""


def make_job(flags: Mapping[str, Any], file: Path | None = None) -> Job:
    """A job from a TOML file, flags, or both. Flags win, and every path comes out absolute."""
    try:
        settings = _anchored({"name": file.stem} | _read(file), file.parent) if file else {}
        return Job.model_validate(merge(settings, _anchored(flags, Path())))
    except ValidationError as error:
        raise explain(error, Job) from None


def _read(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the job file {file}: {error}") from None


def _anchored(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    def anchor(value: Any, patterns: bool) -> Any:
        if isinstance(value, list):
            return [anchor(item, patterns) for item in value]
        if not isinstance(value, str):
            return value
        path, base = Path(value).expanduser(), folder.absolute()
        if patterns and not (base / path).exists():
            base = Path(glob.escape(str(base)))  # Brackets in the folder's own name are no pattern.
        return str(base / path)

    paths = ("data", "labels", "out")
    return {key: anchor(value, key == "data") if key in paths else value for key, value in settings.items()}
