"""A table on disk: one file, or the parts that a folder or a glob names."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TypeVar

from brs.errors import InputError, changed_while_read, listing
from brs.tables.delimited import DelimitedFile
from brs.tables.loaded import JSON_LINES, READERS, LoadedFile
from brs.tables.other_formats import is_workbook, refuse_other_formats
from brs.tables.parquet import ParquetFile
from brs.tables.partitions import Partition, partition_values
from brs.tables.source import Block, DecimalMark, match_columns, require_columns, source_notices
from brs.tables.table_formats import refuse_table_formats
from brs.tables.text import COMPRESSIONS
from brs.tables.workbook import Workbook

Name = TypeVar("Name", str, Path)

MAX_NOTICES = 5
PARQUET = {".parquet", ".pq"}
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLES = {".csv", ".tsv", ".tab", ".data", *PARQUET, *WORKBOOKS, *READERS} - {".json"}

File = DelimitedFile | ParquetFile | Workbook | LoadedFile


class FileTable:
    """Parts are read in the natural order of their names, and their columns are matched by name.

    `named` are columns that the table should have. They tell its header from a row of codes above it.
    """

    def __init__(
        self,
        patterns: Sequence[str],
        encoding: str | None = None,
        decimal: DecimalMark | None = None,
        *,
        sheet: str | None = None,
        latest: int | None = None,
        named: Sequence[str] = (),
    ) -> None:
        if not patterns:
            raise InputError("Name the table to read: a file, a folder of parts or a glob.")
        found = {path: values for pattern in patterns for path, values in expand(pattern).items()}
        self.paths = list(found)[-(latest or 0) :]
        refuse_table_formats((path.resolve() for path in self.paths if is_parquet(path)), _names_in)
        self._states = [_state(path) for path in self.paths]
        files = {path: _open(path, encoding, decimal, sheet, named) for path in self.paths}
        self.parts: list[File | Partition] = [
            Partition(file, found[path]) if found[path] else file for path, file in files.items()
        ]
        self.name = self.parts[0].name
        self.columns = self.parts[0].columns

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        names = [require_columns(columns, part, f"{self.name} has it") for part in self.parts]
        for part, own_names in zip(self.parts, names, strict=True):
            yield from part.blocks(own_names)
        self.refuse_changes()

    def notices(self) -> list[str]:
        """Say which lines of the parts are skipped. No notice quotes a cell."""
        notices = [notice for part in self.parts for notice in source_notices(part)]
        if len(notices) <= MAX_NOTICES:
            return notices
        return [*notices[:MAX_NOTICES], f"Lines are skipped in {len(notices) - MAX_NOTICES:,} more places."]

    def check_same_columns(self) -> None:
        """Refuse a later part that has columns which the first lacks: they would be ignored unseen."""
        for part in self.parts[1:]:
            extra = sorted(set(part.columns) - set(match_columns(self.columns, part)))
            require_columns(self.columns, part, f"{self.name} has it")
            if extra:
                raise InputError(f"{part.name} has the column {listing(extra)}, which {self.name} lacks.")

    def refuse_changes(self) -> None:
        for path, state in zip(self.paths, self._states, strict=True):
            if _state(path) != state:
                raise changed_while_read(path.name)


def format_suffix(path: Path) -> str:
    """The suffix that names the format: `.csv` for `a.csv.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def is_parquet(path: PurePath) -> bool:
    return path.suffix.lower() in PARQUET


def bare_name(path: Path) -> str:
    """The file's name without its format and compression."""
    return Path(path.stem).stem if path.suffix.lower() in COMPRESSIONS else path.stem


def expand(pattern: str) -> dict[Path, dict[str, str]]:
    """The files in order, each with the values that its folders stand for."""
    path = Path(pattern).expanduser()
    if path.is_file():
        return {path: {}}
    if path.is_dir():
        # Names that start with . or _ are bookkeeping or unfinished, as Spark and Hive have it.
        files = [p for p in path.rglob("*") if not any(s[0] in "._" for s in p.relative_to(path).parts)]
        found = tables_among(files)
    else:
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    found = [p for p in found if p.is_file() and not p.name.startswith("~$")]  # Excel's lock files.
    if not found:
        raise InputError(f"No CSV, TSV, Parquet or Excel file found at {pattern}.")
    ordered = sorted(found, key=natural_order)
    return {p: partition_values(p.relative_to(path)) if path.is_dir() else {} for p in ordered}


def tables_among(files: Sequence[Name]) -> list[Name]:
    """Return a folder's tables. Files that may be notes or settings count only if there is nothing else."""
    for suffixes in (TABLES, {"", ".txt"}, {".json"}):
        if found := [file for file in files if format_suffix(Path(file)) in suffixes]:
            return found
    return []


def natural_order(path: Path) -> list[str]:
    return [piece.zfill(24) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]


def _open(
    path: Path, encoding: str | None, decimal: DecimalMark | None, sheet: str | None, named: Sequence[str]
) -> File:
    suffix = format_suffix(path)
    if path.suffix.lower() in COMPRESSIONS and suffix in {*WORKBOOKS, *PARQUET, *READERS} - JSON_LINES:
        raise InputError(f"Only text tables are read compressed. Unpack {path.name} first.")
    if suffix in WORKBOOKS and is_workbook(path):  # Many programs call their text exports .xls.
        return Workbook(path, sheet, decimal, named)
    if suffix in PARQUET:
        return ParquetFile(path, decimal)
    if suffix in READERS:
        return LoadedFile(path, suffix, encoding, decimal)
    refuse_other_formats(path, suffix)
    return DelimitedFile(path, encoding, decimal, named)


def _names_in(folder: PurePath) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)  # noqa: PTH208
    return []


def _state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
