"""Checking a job against its table's header, so that a mistake is refused before anything slow starts."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from brs.binning.calendar import Calendar
from brs.days import resolve_day
from brs.errors import InputError, listing
from brs.evaluation.profit import Stakes
from brs.job import Job, job_name, slug
from brs.models.catalog import COMMITTEE, check_models
from brs.settings import BlockSettings, Settings, make_settings
from brs.sources.fingerprint import fingerprint
from brs.store.folder import check_model_destination
from brs.tables.cells import as_text
from brs.tables.labels import Label, label_keys, read_labels_file, read_target
from brs.tables.parts import FileTable, bare_name
from brs.tables.source import Source, match_columns, require_columns
from brs.training.ingest import Roles


@dataclass(frozen=True)
class Destination:
    name: str  # In the model registry.
    folder: Path | None


@dataclass(frozen=True)
class Plan:
    job: Job
    table: FileTable
    roles: Roles
    settings: Settings
    models: tuple[str, ...]
    experiment: str
    destinations: dict[str, Destination]  # Per target.
    calendar: Calendar

    @cached_property
    def data_digest(self) -> str:
        return fingerprint(self.table, [Path(file) for file in self.job.labels])

    @property
    def stakes(self) -> Stakes | None:
        return None if self.job.value is None else Stakes(self.job.value, self.job.cost or 0.0)

    @property
    def members(self) -> list[str]:
        return [name for name in self.models if name != COMMITTEE]


def check_settings(job: Job) -> tuple[Settings, tuple[str, ...]]:
    """What can be checked without the table. Returns the method's settings and the models."""
    if job.name is not None and (job.name != slug(job.name) or len(job.name) > 100):
        raise InputError(
            f"The name {job.name!r} may hold up to 100 letters, digits, spaces, '.', '_' and '-'."
        )
    if not job.target and not job.labels:
        raise InputError("Name the column to predict with --target, or give a file of labels with --labels.")
    return make_settings(job.preset, job.method), check_models(job.models)


def plan_job(job: Job, table: FileTable) -> Plan:
    settings, models = check_settings(job)
    table.check_same_columns()
    roles = _roles(job, table)
    settings = with_own_names(settings, table)
    if job.positive is not None:
        for target in roles.targets:
            _check_positive(table, roles, target, job.positive)
    experiment = job_name(job)
    several = len(roles.targets) > 1
    if len({slug(target).casefold() for target in roles.targets}) < len(roles.targets):
        raise InputError(
            f"The targets {listing(roles.targets)} would get models of the same name. Rename one."
        )
    destinations = {}
    for target in roles.targets:
        name = experiment if job.name and not several else f"{experiment}-{slug(target)}"
        folder = Path(job.out, slug(target) if several else "") if job.out else None
        if folder:
            check_model_destination(folder)
        destinations[target] = Destination(name, folder)
    calendar = Calendar(job.date_order, resolve_day(job.as_of), horizon=job.horizon)
    return Plan(job, table, roles, settings, models, experiment, destinations, calendar)


def with_own_names(settings: Settings, table: Source) -> Settings:
    """The settings with the columns of MNL's blocks spelt as in the table. An unknown one is refused."""
    blocks = {
        name: tuple(require_columns(block, table, f"in the block {name!r}"))
        for name, block in settings.mnl.blocks.items()
    }
    return settings.model_copy(update={"mnl": BlockSettings(blocks=blocks)})


def _roles(job: Job, table: FileTable) -> Roles:
    def columns(names: list[str] | str | None, flag: str) -> list[str]:
        return require_columns([names] if isinstance(names, str) else names or [], table, f"given as {flag}")

    wanted = list(dict.fromkeys(job.target))
    # Targets that are not columns give their names to the labels files.
    names = [name for name, match in zip(wanted, match_columns(wanted, table), strict=True) if match is None]
    if len(names) != len(job.labels):
        names = [_name_of_labels(Path(file), table) for file in job.labels]
    if len(set(names)) < len(names) or set(names) & set(table.columns):
        raise InputError("The labels files need names of their own. Give a --target name for each, in order.")
    outside = {name: read_labels_file(Path(file)) for name, file in zip(names, job.labels, strict=True)}
    targets = [*dict.fromkeys(columns([name for name in wanted if name not in outside], "target")), *outside]
    id_column, group = columns(job.id, "id"), columns(job.group, "group")
    dropped, keep = columns(job.drop, "drop"), columns(job.keep, "keep")
    time, weight = columns(job.time, "time"), columns(job.weight, "weight")
    others = {*id_column, *group, *time, *weight, *dropped}
    unused = {*targets, *others}
    clashes = (set(targets) & others) | (set(keep) & unused)
    if clashes:
        raise InputError(f"The column {listing(sorted(clashes))} is given two roles that exclude each other.")
    return Roles(
        features=tuple(name for name in table.columns if name not in unused),
        targets=tuple(targets),
        id=next(iter(id_column), None),
        group=next(iter(group), None),
        time=next(iter(time), None),
        weight=next(iter(weight), None),
        categorical=frozenset(columns(job.categorical, "categorical")),
        keep=frozenset(keep),
        outside=outside,
    )


def _check_positive(table: FileTable, roles: Roles, target: str, positive: Label) -> None:
    """Read the target only until the class turns up, which as a rule is in the first block."""
    (key,) = label_keys([positive])
    in_table = (as_text(block.columns[0], target) for block in table.blocks([target]))
    seen = []
    for text in [roles.outside[target]] if target in roles.outside else in_table:
        if key in label_keys(text.unique().to_pylist()):
            return
        seen.append(text)
    read_target(target, pa.concat_arrays([pa.array([], pa.string()), *seen]), positive)


def _name_of_labels(file: Path, table: FileTable) -> str:
    """`churn` for orange_churn.labels beside orange.data."""
    name, prefix = bare_name(file), bare_name(table.paths[0])
    return re.sub(rf"^{re.escape(prefix)}[_.-](?=.)", "", name)
