"""The first step: one streamed read of the table, for all targets."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.errors import InputError
from brs.tables.cells import Cells, as_text, fold, read_cells
from brs.tables.digests import BLANK, Digests, text_digests
from brs.tables.labels import UNLABELLED, Label, Target, is_blank, read_target
from brs.tables.source import Block, Source
from brs.tables.spool import Spool
from brs.tables.text_columns import TextColumns
from brs.tables.weights import read_weights
from brs.threads import stream_map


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


@dataclass(frozen=True)
class Ingested:
    roles: Roles
    spool: Spool
    labelled: NDArray[np.bool_]  # Per row of the table. Everything below covers the labelled rows only.
    targets: tuple[Target, ...]
    keys: Digests | None
    groups: Index | None
    times: pa.DictionaryArray | None
    weights: Floats | None
    notices: tuple[str, ...]


def ingest(source: Source, roles: Roles, positives: Mapping[str, Label | None]) -> Ingested:
    """Read the features into a spool, and the other columns by their roles. Unlabelled rows are left out."""
    return assemble(read_pieces(source, roles), source.name, roles, positives)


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
    stream: Iterable[Piece], origin: str, roles: Roles, positives: Mapping[str, Label | None]
) -> Ingested:
    """Join the pieces, which come in the table's order."""
    spool, pieces = Spool(), []
    try:
        for piece in stream:
            if piece.cells is not None:
                spool.append(piece.cells)
            pieces.append(Piece(piece.labelled, None, piece.text, piece.keys, piece.weights))
        if not sum(len(piece.labelled) for piece in pieces):
            raise InputError(f"{origin} has no rows.")
        text = {name: pa.concat_arrays([piece.text[name] for piece in pieces]) for name in pieces[0].text}
        targets = tuple(read_target(name, text[name], positives.get(name)) for name in roles.targets)
    except BaseException:
        spool.close()
        raise
    labelled = np.concatenate([piece.labelled for piece in pieces])
    keys = np.concatenate([p.keys for p in pieces if p.keys is not None]) if roles.key else None
    weights = np.concatenate([p.weights for p in pieces if p.weights is not None]) if roles.weight else None
    groups = None if keys is None else _groups(keys)
    times = text[roles.time].dictionary_encode() if roles.time else None
    blanks = {t.name: len(labelled) - np.count_nonzero(t.y != UNLABELLED) for t in targets}
    notices = [f"{n:,} rows have no label for {name!r} and are left out." for name, n in blanks.items() if n]
    if groups is not None and not roles.group:
        notices.append(f"Values of {roles.id!r} repeat, so the rows that share one stay in the same fold.")
    return Ingested(roles, spool, labelled, targets, keys, groups, times, weights, tuple(notices))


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


def _groups(keys: Digests) -> Index | None:
    """A number per group, where each blank is a group of its own; None if no two rows share one."""
    groups = pa.array(keys).dictionary_encode().indices.to_numpy().astype(np.int64)
    blank = keys == BLANK
    groups[blank] = len(groups) + np.arange(np.count_nonzero(blank))
    return groups if np.bincount(groups, minlength=1).max() > 1 else None
