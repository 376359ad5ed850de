"""The first step: one streamed read of the table, for all targets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from brs.arrays import Index
from brs.errors import InputError
from brs.tables.cells import Cells, as_text, fold, read_cells
from brs.tables.labels import UNLABELLED, Label, Target, is_blank, read_target
from brs.tables.source import Block, Source
from brs.tables.spool import Spool
from brs.tables.text_columns import TextColumns
from brs.threads import stream_map


@dataclass(frozen=True)
class Roles:
    """What each column is for. Names are the table's own."""

    features: tuple[str, ...]
    targets: tuple[str, ...]
    id: str | None = None
    group: str | None = None
    categorical: frozenset[str] = frozenset()
    keep: frozenset[str] = frozenset()
    outside: Mapping[str, pa.Array] = field(default_factory=dict)  # Targets or groups given beside the table.


@dataclass(frozen=True)
class Ingested:
    roles: Roles
    spool: Spool
    targets: tuple[Target, ...]
    groups: Index | None
    notices: tuple[str, ...]


def ingest(source: Source, roles: Roles, positives: Mapping[str, Label | None]) -> Ingested:
    """Read the features into a spool, and the targets and groups as text. Unlabelled rows are left out."""
    group = roles.group or roles.id
    as_written = [*roles.targets, *([group] if group else [])]
    in_table = [name for name in as_written if name not in roles.outside]
    n_features = len(roles.features)
    if not n_features:
        raise InputError(f"{source.name} has no column to learn from beside the target.")
    n_read = 0

    def with_text(blocks: Iterable[Block]) -> Iterable[tuple[Block, dict[str, pa.Array]]]:
        nonlocal n_read
        for block in blocks:
            text = {
                name: as_text(a, name) for name, a in zip(in_table, block.columns[n_features:], strict=True)
            }
            text |= {name: values[n_read : n_read + len(block)] for name, values in roles.outside.items()}
            n_read += len(block)
            if all(len(values) == len(block) for values in text.values()):  # Else only the count matters.
                yield block, text

    def coerce(item: tuple[Block, dict[str, pa.Array]]) -> tuple[Cells | None, dict[str, pa.Array]]:
        block, text = item
        labelled: NDArray[np.bool_] = ~np.logical_and.reduce([is_blank(text[name]) for name in roles.targets])
        columns = block.columns[:n_features]
        if not labelled.all():
            columns = (
                columns.filter(labelled)
                if isinstance(columns, TextColumns)
                else [c.filter(labelled) for c in columns]
            )
        cells = read_cells(columns, roles.features, block.decimal) if labelled.any() else None
        return cells, {name: values.filter(labelled) for name, values in text.items()}

    spool = Spool()
    pieces: dict[str, list[pa.Array]] = {name: [pa.array([], pa.string())] for name in as_written}
    try:
        for cells, text in stream_map(coerce, with_text(source.blocks([*roles.features, *in_table]))):
            if cells is not None:
                spool.append(cells)
            for name, values in text.items():
                pieces[name].append(values)
        _check_lengths(source, roles, n_read)
        text = {name: pa.concat_arrays(parts) for name, parts in pieces.items()}
        targets = tuple(read_target(name, text[name], positives.get(name)) for name in roles.targets)
        groups = _groups(text[group]) if group else None
    except BaseException:
        spool.close()
        raise
    blanks = {t.name: n_read - np.count_nonzero(t.y != UNLABELLED) for t in targets}
    notices = [
        f"{count:,} rows have no label for {name!r} and are left out."
        for name, count in blanks.items()
        if count
    ]
    if groups is not None and not roles.group:
        notices.append(f"Values of {group!r} repeat, so the rows that share one stay in the same fold.")
    return Ingested(roles, spool, targets, groups, tuple(notices))


def _check_lengths(source: Source, roles: Roles, n_rows: int) -> None:
    if not n_rows:
        raise InputError(f"{source.name} has no rows.")
    for name, values in roles.outside.items():
        if len(values) != n_rows:
            raise InputError(
                f"{source.name} has {n_rows:,} rows, but there are {len(values):,} values for {name!r}."
            )


def _groups(text: pa.Array) -> Index | None:
    """A number per group, where each blank is a group of its own; None if no two rows share one."""
    names = fold(text)
    groups = names.dictionary_encode().indices.to_numpy().astype(np.int64)
    blank = is_blank(text)
    groups[blank] = len(groups) + np.arange(np.count_nonzero(blank))
    return groups if np.bincount(groups).max() > 1 else None
