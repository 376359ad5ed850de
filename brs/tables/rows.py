"""Cutting delimited text into rows and cells.

Arrow's parser is lenient where it must not be, and strict where it need not be: a quote left open swallows
the rows after it without a word, and a row that omits its last, empty fields is an error. It also takes
three times as long on a wide table.
"""

from collections.abc import Generator, Iterable

import numpy as np
from numpy.typing import NDArray

from brs.errors import InputError
from brs.kernels import kernel
from brs.tables.text_columns import TextColumns

MAX_ROW_BYTES = 64 << 20
MAX_CELLS = 8_000_000  # In one piece. Short rows can stand for far more cells than they have bytes.

_SOUND, _OPEN_QUOTE, _TOO_WIDE, _CUT_OFF, _TOO_LONG, _MIXED_QUOTES = range(6)
_LF, _CR, _SPACE, _QUOTE, _BACKSLASH = b'\n\r "\\'
_FAULTS = {
    _OPEN_QUOTE: "a quote is left open. Close it, or check whether the file is cut off.",
    _TOO_WIDE: "{found} fields where the header has {width}. A value may hold the delimiter without quotes.",
    _CUT_OFF: "the file ends after {found} of {width} fields, so it looks cut off. "
    "If it is complete, end it with a line break.",
    _TOO_LONG: f"the row is over the limit of {MAX_ROW_BYTES >> 20} MB. Is a quote left open?",
    _MIXED_QUOTES: "a backslash escapes a quote in some of the file's values and not in others. "
    'Export it with quotes doubled (""), or as Parquet.',
}


def whole_rows(
    pieces: Iterable[tuple[str, bool]], delimiter: str, width: int, header: str, origin: str, first_line: int
) -> Generator[TextColumns, None, int]:
    """Yield the rows in pieces of text, each of which comes with whether it is the last.

    Repeats of `header` are dropped. So are blank lines, except between the rows of a single column, where
    they are missing values. A backslash escapes quotes from the first piece that cannot be read otherwise.
    Returns the number of the line after the text.
    """
    rest, repeat, escaped = b"", np.frombuffer(header.encode(), np.uint8), False
    for text, last in pieces:
        rest, full = rest + text.encode(), True
        while full:
            data = np.frombuffer(rest, np.uint8)
            room = min(len(data), MAX_CELLS // width if width > 1 else len(data)) + 1
            bounds = np.empty((room, width + 2), np.int32)
            fault, found, stop, n_lines, n_rows = _scan(data, ord(delimiter), repeat, last, escaped, bounds)
            is_stuck = fault or (n_rows < room and len(data) - stop > MAX_ROW_BYTES)
            if is_stuck and not escaped and b'\\"' in rest:
                again = _scan(data, ord(delimiter), repeat, last, True, bounds)
                if escaped := again[0] == _SOUND or again[2] > stop:
                    fault, found, stop, n_lines, n_rows = again
            first_line += n_lines
            full = n_rows == room
            if fault or (not full and len(data) - stop > MAX_ROW_BYTES):
                why = _FAULTS[fault or _TOO_LONG].format(found=found, width=width)
                raise InputError(f"{origin}, line {first_line:,}: {why}")
            rest = rest[stop:]
            if n_rows:
                starts = np.arange(n_rows) * (width + 2)
                yield TextColumns(data, bounds.reshape(-1), starts, np.arange(width), True, escaped=escaped)
    return first_line + len(rest.splitlines())


@kernel()
def _scan(
    data: NDArray[np.uint8],
    delimiter: int,
    header: NDArray[np.uint8],
    last: bool,
    escaped: bool,
    bounds: NDArray[np.int32],
) -> tuple[int, int, int, int, int]:
    """Walk the rows up to the first fault, or else through the last whole row that is not blank and has room.

    A row of `bounds` gets the place before its first field, the end of each field, and one spare entry.
    Returns the fault, its row's count of fields, and the bytes, lines and rows that were passed.
    """
    size, width = len(data), bounds.shape[1] - 2
    at = stop = lines = lines_to_stop = row = rows_to_stop = end = 0
    doubtful = False  # Whether the row has had a backslash before a quote.
    while at < size and row < len(bounds):
        ends, start, fields, inner_lines = bounds[row], at, 1, 0
        # If the last row ended in a backslash and a quote, its value may go on in this one.
        doubtful = doubtful and data[end - 2] == _BACKSLASH
        while at < size:
            byte = data[np.uint64(at)]
            ends[np.uint64(min(fields, width + 1))] = (
                at  # Overwritten until the field ends: no branch needed.
            )
            fields += byte == delimiter
            if (byte == _LF) | (byte == _CR):
                break
            if byte == _QUOTE and (
                at == start
                or data[at - 1] == delimiter
                or (at > start + 1 and data[at - 1] == _SPACE and data[at - 2] == delimiter)
            ):
                at, breaks, has_backslash = _closing_quote(data, at + 1, escaped)
                inner_lines += breaks
                doubtful |= has_backslash
                # A stray quote is "closed" by the one that opens a later value, so text follows it.
                ends_field = at + 1 >= size or data[at + 1] == delimiter or data[at + 1] in (_LF, _CR)
                if (last and at == size) or (breaks and not ends_field):
                    return _OPEN_QUOTE, fields, start, lines, row
            elif byte == _QUOTE and doubtful:  # It is left over, so an earlier one was misjudged.
                return _MIXED_QUOTES, fields, start, lines, row
            at += 1
        if not last and at + 1 >= size:  # The row, or its CR LF, may go on in the next piece.
            break
        end = at
        at = min(at + (2 if at + 1 < size and data[at] == _CR and data[at + 1] == _LF else 1), size)
        ends[0] = start - 1
        for field in range(fields, width + 1):
            ends[field] = end
        if fields == 1 and _is_padding(data, start, end, delimiter):
            lines += 1
            row += width == 1
            continue
        if len(header) and end - start - len(header) in (0, 3) and _is_header(data[start:end], header):
            lines += 1 + inner_lines
            continue
        if fields > width and not _is_padding(data, ends[width], end, delimiter):
            return _TOO_WIDE, fields, start, lines, row
        if fields < width and end == size:
            return _CUT_OFF, fields, start, lines, row
        lines += 1 + inner_lines
        row += 1
        stop, lines_to_stop, rows_to_stop = at, lines, row
    return _SOUND, width, stop, lines_to_stop, rows_to_stop


@kernel()
def _closing_quote(data: NDArray[np.uint8], at: int, escaped: bool) -> tuple[int, int, bool]:
    """Find where a quoted value ends, or else the end of `data`.

    Also returns how many line breaks it holds, and whether a backslash stands before a quote.
    """
    breaks, has_backslash = 0, False
    while at < len(data):
        following = data[at + 1] if at + 1 < len(data) else 0
        if data[at] == _BACKSLASH:
            has_backslash |= following == _QUOTE
            at += escaped and following in (_QUOTE, _BACKSLASH)
        elif data[at] == _QUOTE:
            if following != _QUOTE:
                break
            at += 1
        elif data[at] == _LF or (data[at] == _CR and following != _LF):
            breaks += 1
        at += 1
    return at, breaks, has_backslash


@kernel()
def _is_header(row: NDArray[np.uint8], header: NDArray[np.uint8]) -> bool:
    """It may follow the byte order mark of the file that it came from."""
    start = len(row) - len(header)
    at = 0
    while at < len(header) and row[start + at] == header[at]:
        at += 1
    return at == len(header) and (start == 0 or row[0] == 0xEF)


@kernel()
def _is_padding(data: NDArray[np.uint8], at: int, end: int, delimiter: int) -> bool:
    while at < end and (data[at] <= _SPACE or data[at] == delimiter):
        at += 1
    return at == end
