"""Checking how much memory a sheet of an .xlsx file would take, before calamine reads it.

Calamine keeps 32 bytes for every place in the rectangle around a sheet's cells, and a copy of a shared
string for every cell that shows it. So a small file can take gigabytes.
"""

import io
import re
import shutil
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
from xlsxwriter.utility import xl_cell_to_rowcol, xl_rowcol_to_cell

from brs.arrays import Index
from brs.errors import InputError

MAX_EXPANSION, UNCHECKED_BYTES = 200, 500 << 20
SMALL_AREA = 2_000_000  # Places in the rectangle.
SMALL_SHEET_BYTES = 1 << 20
MIN_CELL_BYTES = 20  # Of XML, for a cell with a shared string.
MAX_STRAYS = 20
ROW_GAP, COLUMN_GAP = 1000, 50  # So many empty ones part a stray cell from the table.
PIECE_BYTES = 4 << 20

_CELL = rb'<(?:\w+:)?c [^>]*?\br="%b"[^>]*(?<!/)>'
_PLACE = rb"([A-Z]{1,3})(\d{1,7})"
_DIMENSION = re.compile(rb'dimension ref="\w+:%b"' % _PLACE)
_SHARED = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,9})<""")
_STRING_END = re.compile(rb"</(?:\w+:)?si>|<(?:\w+:)?si/>")
_STRINGS, _RELATIONS = "xl/sharedStrings.xml", "xl/_rels/workbook.xml.rels"


def checked_sheet(path: Path, sheet: str) -> tuple[io.BytesIO | None, list[str]]:
    """Refuse a sheet with too much text. For stray cells, return a copy without them, and their places."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":  # An .xls file may hold a small archive, which `zipfile` would find.
            return None, []
    with ZipFile(path) as archive:
        member = _sheet_member(archive, sheet)
        if member is None:
            return None, []
        limit = max(UNCHECKED_BYTES, MAX_EXPANSION * path.stat().st_size)
        if _unpacks_past(archive, member, limit):
            raise InputError(
                f"The sheet {sheet!r} of {path.name} unpacks past the limit: "
                f"over {UNCHECKED_BYTES >> 20} MB, and over {MAX_EXPANSION} times the file's size. "
                "Remove its long texts, or save it as CSV."
            )
        strays = _stray_cells(archive, member)
        return _without(archive, member, strays) if strays else None, strays


def _sheet_member(archive: ZipFile, sheet: str) -> str | None:
    """Return the file in the archive that holds the sheet, or None if the workbook is of another format."""
    members = archive.namelist()
    if not {"xl/workbook.xml", _RELATIONS} <= set(members):
        return None
    book, relations = (ElementTree.fromstring(archive.read(name)) for name in ("xl/workbook.xml", _RELATIONS))
    entries = (entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    targets = [relation.get("Target", "") for relation in relations if relation.get("Id") in ids]
    return next((name for name in members for target in targets if target in (f"/{name}", name[3:])), None)


def _unpacks_past(archive: ZipFile, member: str, limit: int) -> bool:
    """Return whether the sheet's XML, with each cell's shared string written out, has over `limit` bytes."""
    size = archive.getinfo(member).file_size
    strings = archive.getinfo(_STRINGS).file_size if _STRINGS in archive.namelist() else 0
    if size + strings > limit or not strings:
        return size + strings > limit
    pieces = _pieces(archive, _STRINGS, b"si>")
    lengths = np.array([len(text) for piece in pieces for text in _STRING_END.split(piece)[:-1]] + [0])
    if size + size // MIN_CELL_BYTES * int(lengths.max()) <= limit:
        return False
    for piece in _pieces(archive, member, b"c>"):
        size += lengths.take(list(map(int, _SHARED.findall(piece))), mode="clip").sum()
    return size > limit


def _stray_cells(archive: ZipFile, member: str) -> list[str]:
    """Return the places of a few cells far below or right of all others, if they make the rectangle large."""
    size = archive.getinfo(member).file_size
    if size > SMALL_SHEET_BYTES and _rough_area(archive, member) < size:
        return []
    found = [np.empty((2, 0), np.int32)]
    for piece in _pieces(archive, member, b"c>"):
        places = re.findall(_CELL % _PLACE, piece)
        columns, rows = [_column_number(place[0]) for place in places], [int(place[1]) for place in places]
        found.append(np.array([columns, rows], np.int32))
    column, row = np.concatenate(found, axis=1)
    if not len(row) or int(column.max()) * int(row.max()) <= SMALL_AREA:
        return []
    is_stray = (row > _edge(row, ROW_GAP)) | (column > _edge(column, COLUMN_GAP))
    return [
        xl_rowcol_to_cell(r - 1, c - 1)
        for r, c in zip(row[is_stray].tolist(), column[is_stray].tolist(), strict=True)
    ]


def _rough_area(archive: ZipFile, member: str) -> int:
    """Return the area that the sheet states, or else a quick upper bound."""
    with archive.open(member) as stream:
        if stated := _DIMENSION.search(stream.read(4096)):
            return _column_number(stated[1]) * int(stated[2])
    columns, last_row = {b"Z"}, 0
    for piece in _pieces(archive, member, b"c>"):
        columns.update(re.findall(rb'r="([A-Z][A-Z][A-Z]?)', piece))
        last_row = max([last_row, *(int(row) for _, row in re.findall(_CELL % _PLACE, piece[-65_536:]))])
    return max(map(_column_number, columns)) * last_row


def _edge(positions: Index, gap: int) -> int:
    """Return the table's last row or column. At most a few cells lie beyond it, after a gap."""
    last = np.sort(positions)[-min(MAX_STRAYS + 1, (len(positions) + 1) // 2) :]
    return int(last[np.append(np.diff(last) > gap, True).argmax()])


def _without(archive: ZipFile, member: str, strays: list[str]) -> io.BytesIO:
    cells = re.compile(_CELL % f"(?:{'|'.join(strays)})".encode() + rb".*?</(?:\w+:)?c>", re.DOTALL)
    copy = io.BytesIO()
    with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as target:
        for name in dict.fromkeys(archive.namelist()):
            with archive.open(name) as source, target.open(name, "w", force_zip64=True) as sink:
                if name == member:
                    sink.writelines(cells.sub(b"", piece) for piece in _pieces(archive, name, b"c>"))
                else:
                    shutil.copyfileobj(source, sink)
    copy.seek(0)
    return copy


def _pieces(archive: ZipFile, member: str, end: bytes) -> Iterator[bytes]:
    """Yield a member's bytes in pieces that are cut after `end`."""
    rest = b""
    with archive.open(member) as stream:
        while more := stream.read(PIECE_BYTES):
            piece, found, rest = (rest + more).rpartition(end)
            yield piece + found
    yield rest


@cache
def _column_number(letters: bytes) -> int:
    return xl_cell_to_rowcol(f"{letters.decode()}1")[1] + 1
