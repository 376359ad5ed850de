"""The coded table, and the two ways to one: learning its variables, or applying those of a model."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Index
from brs.binning.calendar import Calendar
from brs.binning.learn import Learnt, learn_variable
from brs.binning.variables import UNREADABLE, Variable
from brs.errors import InputError
from brs.settings import BinningSettings
from brs.tables.cells import Cells, as_text
from brs.tables.source import CELLS_PER_BLOCK, Block
from brs.tables.spool import Spool
from brs.threads import Spread, slices, stream_map

Codes = NDArray[np.uint16]  # Shape (variables, rows).

WIDE = 1000


@dataclass(frozen=True)
class CodedTable:
    variables: tuple[Variable, ...]
    codes: Codes
    whole: NDArray[np.bool_]  # Per variable: whole numbers that may stand for categories.

    @property
    def n_rows(self) -> int:
        return self.codes.shape[1]

    def take(self, variables: Index | None = None, rows: Index | None = None) -> "CodedTable":
        kept = np.arange(len(self.variables)) if variables is None else variables
        return CodedTable(
            tuple(self.variables[v] for v in kept), take(self.codes, kept, rows), self.whole[kept]
        )


@dataclass(frozen=True)
class Binned:
    table: CodedTable
    set_aside: dict[str, str] = field(default_factory=dict)  # Column name to reason.
    notices: tuple[str, ...] = ()


def take(codes: Codes, variables: Index, rows: Index | slice | None = None) -> Codes:
    """A contiguous copy of part of the codes, made without a full-width or full-length one on the way."""
    if rows is None or isinstance(rows, slice):
        return np.ascontiguousarray(codes[variables, rows or slice(None)])
    out = np.empty((len(variables), len(rows)), np.uint16)
    for i, variable in enumerate(variables):
        codes[variable].take(rows, out=out[i], mode="clip")
    return out


def bin_table(
    spool: Spool,
    names: Sequence[str],
    settings: BinningSettings,
    categorical: Collection[str] = (),
    keep: Collection[str] = (),
    *,
    calendar: Calendar | None = None,
    drop_row_numbers: bool = False,
    spread: Spread = stream_map,
) -> Binned:
    """Learn and code every column, a few at a time. Columns in `keep` stay even if nearly empty.

    `spread` may run its function on another machine, so that function never touches the spool.
    """
    min_filled = max(math.ceil(settings.min_filled_share * spool.n_rows), 1)
    if len(names) <= WIDE and settings.enough_filled_rows:
        min_filled = min(min_filled, settings.enough_filled_rows)

    def learn(unit: tuple[Sequence[str], Cells]) -> list[Learnt | str]:
        own, cells = unit
        return [
            learn_variable(
                name,
                cells.column(i),
                settings,
                categorical=name in categorical,
                min_filled=1 if name in keep else min_filled,
            )
            for i, name in enumerate(own)
        ]

    # Pages that are never written take no memory, so room for every column costs only what is used.
    codes = np.empty((len(names), spool.n_rows), np.uint16)
    usable: list[Variable] = []
    whole, notices, set_aside = [], [], {}
    groups = slices(len(names), max(min(CELLS_PER_BLOCK // spool.n_rows, -(-len(names) // 4)), 1))
    units = ((names[columns], spool.read(columns)) for columns in groups)
    outcomes = (outcome for group in spread(learn, units) for outcome in group)
    for name, outcome in zip(names, outcomes, strict=True):
        if drop_row_numbers and not isinstance(outcome, str) and outcome.identifier and name not in keep:
            outcome = "a row number or an id"
        if isinstance(outcome, str):
            set_aside[name] = outcome
            continue
        codes[len(usable)] = outcome.codes
        usable.append(outcome.variable)
        whole.append(outcome.whole)
        notices += [outcome.notice] if outcome.notice else []
    table = CodedTable(tuple(usable), codes[: len(usable)], np.array(whole, np.bool_))
    return Binned(table, set_aside, tuple(notices))


def no_usable_column(set_aside: dict[str, str]) -> InputError:
    reasons = Counter(set_aside.values())
    examples = {reason: name for name, reason in reversed(set_aside.items())}
    summary = "; ".join(f"{count} such as {examples[why]!r}: {why}" for why, count in reasons.most_common(4))
    return InputError(f"No column is left to learn from ({summary or 'the table has no others'}).")


def encode_cells(variables: Sequence[Variable], cells: Cells, block: Block) -> Codes:
    """Code new rows. The block's first columns are the variables', and `cells` holds their values."""
    codes = np.empty((len(variables), len(block)), np.uint16)
    for i, variable in enumerate(variables):
        codes[i] = variable.encode(cells.column(i))
        if i in cells.words and codes[i].max() == UNREADABLE:
            row = int(codes[i].argmax())
            value = as_text(block.columns[i][row : row + 1], variable.name)[0].as_py()
            raise InputError(
                f"The column {variable.name!r} held numbers in training, but {block.place(row)} has "
                f"{value[:80]!r}. Correct or blank that value, or give the decimal mark with --decimal."
            )
    return codes
