"""Cutting delimited text into pieces of whole rows, all as wide as the header.

Arrow's parser is lenient where it must not be, and strict where it need not be: a quote left open swallows
the rows after it without a word, and a row that omits its last, empty fields is an error.
"""

from collections.abc import Iterator
from typing import IO

import numpy as np
from numba import njit
from numpy.typing import NDArray

from brs.errors import InputError

MAX_ROW_BYTES = 64 << 20

_SOUND, _OPEN_QUOTE, _TOO_WIDE, _CUT_OFF = range(4)
_LF, _CR, _SPACE, _QUOTE = b'\n\r "'
_FAULTS = {
    _OPEN_QUOTE: "a quote is left open. Close it, or check whether the file is cut off.",
    _TOO_WIDE: "{found} fields where the header has {width}. A value may hold the delimiter without quotes.",
    _CUT_OFF: "the file ends after {found} of {width} fields, so it looks cut off. "
    "If it is complete, end it with a line break.",
}


def whole_rows(
    text: IO[str], delimiter: str, width: int, size: int, origin: str, first_line: int
) -> Iterator[bytes | memoryview]:
    """The rest of `text` as UTF-8, about `size` characters at a time.

    Blank lines are dropped, except between the rows of a single column, where they are missing values.
    """
    rest, last = b"", False
    while not last:
        fresh = text.read(size)
        data, last = rest + fresh.encode(), len(fresh) < size
        fault, found, stop, n_lines, repairs = _scan(
            np.frombuffer(data, np.uint8), ord(delimiter), width, last
        )
        first_line += n_lines
        if fault or len(data) - stop > MAX_ROW_BYTES:
            why = _FAULTS[fault or _OPEN_QUOTE].format(found=found, width=width)
            raise InputError(f"{origin}, line {first_line:,}: {why}")
        rest, view = data[stop:], memoryview(data)
        pieces: list[bytes | memoryview] = []
        at = 0
        for start, end, n_delimiters in repairs:
            if start <= stop:
                pieces += [view[at:start], delimiter.encode() * n_delimiters]
                at = end
        if stop:
            yield b"".join([*pieces, view[at:stop]]) if pieces else view[:stop]


@njit(cache=True, nogil=True)
def _scan(
    data: NDArray[np.uint8], delimiter: int, width: int, last: bool
) -> tuple[int, int, int, int, list[tuple[int, int, int]]]:
    """Walk the rows up to the first fault, or else through the last whole row that is not blank.

    Returns the fault, its row's count of fields, the bytes and the lines passed, and the repairs:
    each is a span, and the number of delimiters to put in its place.
    """
    repairs = [(0, 0, 0) for _ in range(0)]
    size = len(data)
    at = stop = lines = lines_to_stop = 0
    while at < size:
        start, field, fields, surplus, inner_lines = at, at, 1, -1, 0
        while at < size:
            byte = data[at]
            if byte == delimiter:
                if fields == width:
                    surplus = at
                fields += 1
                field = at + 1
            elif byte <= _QUOTE:
                if byte in (_LF, _CR):
                    break
                if byte == _QUOTE and at == field:
                    at, breaks = _closing_quote(data, at + 1)
                    inner_lines += breaks
                    # A stray quote is "closed" by the one that opens a later value, so text follows it.
                    ends_field = at + 1 >= size or data[at + 1] == delimiter or data[at + 1] in (_LF, _CR)
                    if (last and at == size) or (breaks and not ends_field):
                        return _OPEN_QUOTE, fields, start, lines, repairs
            at += 1
        if not last and at + 1 >= size:  # The row, or its CR LF, may go on in the next piece.
            break
        end = at
        at = min(at + (2 if at + 1 < size and data[at] == _CR and data[at + 1] == _LF else 1), size)
        if fields == 1 and _is_padding(data, start, end, delimiter):
            lines += 1
            if width > 1 and end > start:
                repairs.append((start, end, 0))
            continue
        if fields > width:
            if not _is_padding(data, surplus, end, delimiter):
                return _TOO_WIDE, fields, start, lines, repairs
            repairs.append((surplus, end, 0))
        elif fields < width:
            if end == size:
                return _CUT_OFF, fields, start, lines, repairs
            repairs.append((end, end, width - fields))
        lines += 1 + inner_lines
        stop, lines_to_stop = at, lines
    return _SOUND, width, stop, lines_to_stop, repairs


@njit(cache=True, nogil=True)
def _closing_quote(data: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """Where a quoted value ends (the end of `data` if it does not), and how many line breaks it holds."""
    breaks = 0
    while at < len(data):
        following = data[at + 1] if at + 1 < len(data) else 0
        if data[at] == _QUOTE:
            if following != _QUOTE:
                break
            at += 1
        elif data[at] == _LF or (data[at] == _CR and following != _LF):
            breaks += 1
        at += 1
    return at, breaks


@njit(cache=True, nogil=True)
def _is_padding(data: NDArray[np.uint8], at: int, end: int, delimiter: int) -> bool:
    while at < end and (data[at] <= _SPACE or data[at] == delimiter):
        at += 1
    return at == end
