"""What every table looks like to the rest of the library: named columns that arrive in blocks."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import pyarrow as pa

from brs.errors import InputError, listing, suggestion
from brs.tables.text_columns import TextColumns

DecimalMark = Literal[".", ","]

CELLS_PER_BLOCK = 4_000_000
MAX_COLUMNS = 100_000
MAX_ROWS_PER_BYTE, UNCHECKED_ROWS = 10, 20_000_000


@dataclass(frozen=True)
class Block:
    """Consecutive rows of the requested columns, as stored: text files give text."""

    columns: Sequence[pa.Array]
    origin: str
    first_row: int  # Counted from 1 within `origin`, without the header.
    decimal: DecimalMark | None = "."  # None where the file does not show which mark it uses.

    def __len__(self) -> int:
        return len(self.columns.rows if isinstance(self.columns, TextColumns) else self.columns[0])

    def place(self, row: int) -> str:
        return f"row {self.first_row + row:,} of {self.origin}"


class Source(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Sequence[str]: ...

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]: ...


def rows_per_block(n_columns: int) -> int:
    return min(max(CELLS_PER_BLOCK // n_columns, 512), 65_536)


def check_row_count(n_rows: int, path: Path) -> None:
    """Refuse a packed file with so many rows for its size that they can only be repeats."""
    if n_rows > UNCHECKED_ROWS and n_rows > MAX_ROWS_PER_BYTE * path.stat().st_size:
        raise InputError(
            f"{path.name} unpacks past the limit: over {UNCHECKED_ROWS:,} rows, and over "
            f"{MAX_ROWS_PER_BYTE} for each of its bytes. If they are all meant, give them as plain CSV."
        )


def source_notices(source: Source) -> list[str]:
    """Return what a source says of the lines that it skipped. Only files with a layout skip any."""
    return list(getattr(source, "notices", list)())


def clean_header(names: Sequence[object], origin: str) -> list[str]:
    """Trim the names, call blank ones what pandas calls them, and refuse equal ones."""
    if len(names) > MAX_COLUMNS:
        raise InputError(
            f"{origin} has {len(names):,} columns, and the limit is {MAX_COLUMNS:,}. Is it transposed, or "
            "has it lost its line breaks?"
        )
    header = [str(name).strip() or f"Unnamed: {i}" for i, name in enumerate(names)]
    repeated = [name for name, count in Counter(header).items() if count > 1]
    if repeated:
        raise InputError(
            f"{origin} has more than one column named {listing(repeated)}. Rename or remove one."
        )
    return header


def match_columns(wanted: Sequence[str], source: Source) -> list[str | None]:
    """Each wanted column's name in `source`: the same name, else the only one that is spelled alike."""
    exact, asked = set(source.columns), set(wanted)
    spare: dict[str, list[str]] = {}
    for name in exact - asked:
        spare.setdefault(spelling(name), []).append(name)
    claims = Counter(map(spelling, asked - exact))

    def match(name: str) -> str | None:
        if name in exact:
            return name
        candidates = spare.get(spelling(name), [])
        return candidates[0] if len(candidates) == claims[spelling(name)] == 1 else None

    return [match(name) for name in wanted]


def require_columns(wanted: Sequence[str], source: Source, role: str) -> list[str]:
    """Like `match_columns`, but a column that is not there is refused. `role` says who wants it."""
    found = match_columns(wanted, source)
    absent = [name for name, match in zip(wanted, found, strict=True) if match is None]
    if absent:
        taken = set(found)
        spare = [name for name in source.columns if name not in taken] if len(absent) == 1 else []
        hint = f" {suggestion(absent[0], spare)}" if spare else ""
        raise InputError(f"{source.name} has no column {listing(absent)} ({role}).{hint}")
    return [match for match in found if match is not None]


def spelling(name: str) -> str:
    """What `Monthly Fee` and `monthly_fee` have in common."""
    return "_".join(unicodedata.normalize("NFC", name).casefold().split())
