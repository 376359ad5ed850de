"""The first step: one streamed read of the table, for all targets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.calendar import Calendar
from brs.errors import InputError
from brs.tables.cells import Cells, as_text, fold, read_cells
from brs.tables.dates import day_number, day_of
from brs.tables.digests import BLANK, Digests, text_digests
from brs.tables.labels import Label, Target, is_blank, read_target
from brs.tables.source import Block, Source
from brs.tables.spool import Spool
from brs.tables.text_columns import TextColumns
from brs.tables.weights import read_weights
from brs.threads import stream_map
from brs.training.timeline import Timeline, find_snapshots, snapshot_lead


@dataclass(frozen=True)
class Roles:
    """What each column is for. Names are the table's own."""

    features: tuple[str, ...]
    targets: tuple[str, ...]
    id: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    categorical: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    outside: Mapping[str, pa.Array] = field(default_factory=dict)  # Columns that are given beside the table.

    @property
    def key(self) -> str | None:
        """The column that tells customers apart."""
        return self.group or self.id

    @property
    def spooled(self) -> tuple[str, ...]:
        """The features, and after them the time, from which the ages of dates are counted."""
        return (*self.features, *([self.time] if self.time else []))


@dataclass(frozen=True)
class Piece:
    """The labelled rows of one block."""

    labelled: NDArray[np.bool_]  # Per row of the block.
    cells: Cells | None
    text: dict[str, pa.Array]  # The targets and the time, as written.
    keys: Digests | None
    weights: Floats | None

    def filter(self, kept: NDArray[np.bool_]) -> "Piece":
        """Return the piece with only the `kept` ones of its labelled rows, and no cells."""
        labelled = self.labelled.copy()
        labelled[self.labelled] = kept
        return Piece(
            labelled,
            None,
            {name: values.filter(kept) for name, values in self.text.items()},
            None if self.keys is None else self.keys[kept],
            None if self.weights is None else self.weights[kept],
        )


@dataclass(frozen=True)
class Ingested:
    roles: Roles
    calendar: Calendar  # With the time column, also if that was found and not given.
    spool: Spool
    labelled: NDArray[np.bool_]  # Per row of the table: whether its outcome is known. The rest is of those.
    targets: tuple[Target, ...]
    keys: Digests | None
    groups: Index | None
    timeline: Timeline | None
    weights: Floats | None
    notices: tuple[str, ...]


def ingest(
    source: Source, roles: Roles, positives: Mapping[str, Label | None], calendar: Calendar
) -> Ingested:
    """Read the features into a spool, and the other columns by their roles. Unlabelled rows are left out."""
    return assemble(read_pieces(source, roles), source.name, roles, positives, calendar)


def read_pieces(source: Source, roles: Roles) -> Iterator[Piece]:
    if not roles.features:
        raise InputError(f"{source.name} has no column to learn from beside the target.")
    others = [name for name in (*roles.targets, roles.key, roles.weight) if name]
    names = [*roles.spooled, *(name for name in others if name not in roles.outside)]
    n_read = 0

    def with_text(blocks: Iterable[Block]) -> Iterable[tuple[Block, dict[str, pa.Array]]]:
        nonlocal n_read
        for block in blocks:
            rest = zip(names[len(roles.features) :], block.columns[len(roles.features) :], strict=True)
            text = {name: as_text(column, name) for name, column in rest}
            text |= {name: values[n_read : n_read + len(block)] for name, values in roles.outside.items()}
            n_read += len(block)
            if all(len(values) == len(block) for values in text.values()):  # Else only the count matters.
                yield block, text

    yield from stream_map(lambda item: _piece(*item, roles), with_text(source.blocks(names)))
    for name, values in roles.outside.items():
        if n_read and len(values) != n_read:
            raise InputError(
                f"{source.name} has {n_read:,} rows, but there are {len(values):,} values for {name!r}."
            )


def assemble(
    stream: Iterable[Piece],
    origin: str,
    roles: Roles,
    positives: Mapping[str, Label | None],
    calendar: Calendar,
) -> Ingested:
    """Join the pieces, which come in the table's order."""
    spool, pieces = Spool(), []
    try:
        for piece in stream:
            if piece.cells is not None:
                spool.append(piece.cells)
            pieces.append(replace(piece, cells=None))
        if not sum(len(piece.labelled) for piece in pieces):
            raise InputError(f"{origin} has no rows.")
        return _with_known_outcomes(_joined(pieces), spool, roles, positives, calendar)
    except BaseException:
        spool.close()
        raise


def _joined(pieces: list[Piece]) -> Piece:
    keys, weights = (
        [part for part in parts if part is not None]
        for parts in zip(*((p.keys, p.weights) for p in pieces), strict=True)
    )
    return Piece(
        np.concatenate([piece.labelled for piece in pieces]),
        None,
        {name: pa.concat_arrays([piece.text[name] for piece in pieces]) for name in pieces[0].text},
        np.concatenate(keys) if keys else None,
        np.concatenate(weights) if weights else None,
    )


def _with_known_outcomes(
    whole: Piece, spool: Spool, roles: Roles, positives: Mapping[str, Label | None], calendar: Calendar
) -> Ingested:
    """Find each row's time, leave out the rows whose outcome is not over, and read the targets."""
    n_rows, groups = len(whole.labelled), _groups(whole.keys)
    blanks = {name: n_rows - np.count_nonzero(~is_blank(whole.text[name])) for name in roles.targets}
    notices = [f"{n:,} rows have no label for {name!r} and are left out." for name, n in blanks.items() if n]
    timeline = None
    if roles.time and spool.n_rows:
        timeline = Timeline.of(roles.time, whole.text[roles.time].dictionary_encode(), calendar.order)
    elif groups is not None:
        timeline = find_snapshots(
            spool, roles.features, groups, calendar.order, roles.keep | roles.categorical
        )
        if timeline:
            notices.append(
                f"Customers repeat, and {timeline.name!r} tells their rows apart, so it is taken as the time "
                "and is no predictor. To use it as one, --keep it."
            )
    lead = (
        snapshot_lead(spool, roles.features, timeline, calendar.order, roles.categorical) if timeline else 0
    )
    if timeline and lead:
        notices.append(
            f"Dates run up to {lead} days past {timeline.name!r}, so each row is taken to describe "
            "that later day."
        )
    if timeline and calendar.horizon:
        known, notice = _known_outcomes(timeline, calendar.horizon + lead, calendar.as_of or date.today())
        if not known.all():
            spool.keep(known)
            whole, timeline = whole.filter(known), timeline.take(np.flatnonzero(known))
            groups = _groups(whole.keys)
            notices.append(notice)
    if groups is not None and not roles.group and not timeline:
        notices.append(f"Values of {roles.id!r} repeat, so the rows that share one stay in the same fold.")
    return Ingested(
        roles,
        replace(calendar, time=timeline.name if timeline else None, lead=lead),
        spool,
        whole.labelled,
        tuple(read_target(name, whole.text[name], positives.get(name)) for name in roles.targets),
        whole.keys,
        groups,
        timeline,
        whole.weights,
        tuple(notices),
    )


def _known_outcomes(timeline: Timeline, horizon: int, as_of: date) -> tuple[NDArray[np.bool_], str]:
    """Return which rows' outcomes were over by `as_of`, and a notice about the others."""
    if not timeline.in_days:
        raise InputError(
            f"A horizon is in days, so the time column {timeline.name!r} must hold dates or periods such as "
            "2026-12-31, 202612 or 2026-Q4."
        )
    known = np.floor(timeline.times) + horizon <= day_number(as_of)
    latest = f"{day_of(day_number(as_of) - horizon)}, {horizon:,} days before {as_of}"
    if not known.any():
        raise InputError(f"No row's outcome is known yet: every {timeline.name!r} is after {latest}.")
    return known, (
        f"{np.count_nonzero(~known):,} rows are left out because their outcome is not known yet: their "
        f"{timeline.name!r} is after {latest}."
    )


def _piece(block: Block, text: dict[str, pa.Array], roles: Roles) -> Piece:
    labelled: NDArray[np.bool_] = ~np.logical_and.reduce([is_blank(text[name]) for name in roles.targets])
    columns = block.columns[: len(roles.spooled)]
    if not labelled.all():
        columns = (
            columns.filter(labelled)
            if isinstance(columns, TextColumns)
            else [c.filter(labelled) for c in columns]
        )
    keys = weights = None
    if roles.key:
        own = text[roles.key].filter(labelled)
        keys = text_digests(pc.if_else(is_blank(own), "", fold(own)))
    if roles.weight:
        column = text[roles.weight] if roles.weight in roles.outside else block.columns[-1]  # As stored.
        weights = read_weights(column, roles.weight, block, labelled)
    return Piece(
        labelled,
        read_cells(columns, roles.spooled, block.decimal) if labelled.any() else None,
        {name: text[name].filter(labelled) for name in (*roles.targets, roles.time) if name},
        keys,
        weights,
    )


def _groups(keys: Digests | None) -> Index | None:
    """A number per group, where each blank is a group of its own; None if no two rows share one."""
    if keys is None:
        return None
    groups = pa.array(keys).dictionary_encode().indices.to_numpy().astype(np.int64)
    blank = keys == BLANK
    groups[blank] = len(groups) + np.arange(np.count_nonzero(blank))
    return groups if np.bincount(groups, minlength=1).max() > 1 else None
