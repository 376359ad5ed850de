"""Telling whether a table's content has changed, however its files were packed or its rows fetched."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from brs.errors import InputError, changed_while_read
from brs.sources.query_table import QueryTable
from brs.tables.cells import as_text
from brs.tables.delimited import DelimitedFile
from brs.tables.loaded import FEATHER, JSON_LINES
from brs.tables.parquet import ParquetFile
from brs.tables.partitions import Partition
from brs.tables.parts import FileTable, format_suffix
from brs.tables.source import Source
from brs.tables.text import open_bytes

_PIECE_BYTES = 1 << 20


def fingerprint(table: FileTable, also: Sequence[Path] = ()) -> str:
    """A SHA-256 that ignores the files' names, timestamps and compression.

    `also` are files of labels. They are matched to rows by position, so with them a query's order counts.
    """
    if isinstance(table, QueryTable):
        digests = [_of_rows(table, ordered=bool(also))]
    else:
        digests = [_of_part(part, path) for part, path in zip(table.parts, table.paths, strict=True)]
    digests += map(_of_file, also)
    table.refuse_changes()
    return hashlib.sha256(b"".join(digests)).hexdigest()


def _of_part(part: Source, path: Path) -> bytes:
    if isinstance(part, Partition):
        return hashlib.sha256(_of_part(part.file, path) + json.dumps(part.values).encode()).digest()
    if isinstance(part, ParquetFile) or format_suffix(path) in FEATHER:
        return _of_file(path)
    if not isinstance(part, DelimitedFile) and format_suffix(path) not in JSON_LINES:
        return _of_rows(part, ordered=True)  # Workbooks, SAS and Stata record when they were saved.
    digest = hashlib.sha256()
    with open_bytes(path) as stream:
        while piece := stream.read(_PIECE_BYTES):
            digest.update(piece)
    return digest.digest()


def _of_file(path: Path) -> bytes:
    try:
        before = path.stat()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").digest()
        after = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path.name}: {error.strerror}.") from None
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise changed_while_read(path.name)
    return digest


def _of_rows(source: Source, *, ordered: bool) -> bytes:
    digests = bytearray()
    for block in source.blocks(source.columns):
        cells = [as_text(column, name) for column, name in zip(block.columns, source.columns, strict=True)]
        lines = pc.binary_join_element_wise(*cells, "\0").cast(pa.binary()).to_pylist()
        digests += b"".join([hashlib.blake2b(line, digest_size=16).digest() for line in lines])
    if not ordered:
        np.frombuffer(digests, "S16").sort()
    return hashlib.sha256("\0".join(source.columns).encode() + b"\n" + digests).digest()
