"""Where the table is among the rows of a text file or a sheet, and how it writes its numbers."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa

from brs.tables.numbers import spelled_numbers
from brs.tables.source import DecimalMark, spelling

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 30
HEAD_CELLS = 100_000
TAIL_ROWS = 60
MAX_CODE_ROWS = 5  # Between any titles and the header.

NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
RULE = re.compile(r"[\s|+,;:]*[-=]{2}[-=\s|+,;:]*")  # Drawn under the header by psql, mysql and sqlcmd.
_DECIMAL_COMMA = re.compile(r"\D{0,2}(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([. ]\d{3})+),\d+)\D{0,2}")
_DECIMAL_POINT = re.compile(r"\D{0,2}(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([, ]\d{3})+)\.\d+)\D{0,2}")
_SUM = re.compile(r"(?i)((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt)\s*:?")
_TOTAL = re.compile(rf"{_SUM.pattern}|((grand|overall) )?(average|mean)\s*:?")
_AMOUNT = re.compile(r"[^\w]*(\d[^A-Za-z]*([eE][-+]?\d+)?)?")
_NOTE = re.compile(
    r"(?i)\([\d,.]+ (rows?|records?|row\(s\))\b.*\)|[\d,.]+ rows?|\\\.|```|© .*|end of (report|file|data)\W*"
    r"|(source|notes?|total|rows|records|completion time|time)( \w+)?: .*"
    r"|(report )?(generated|exported|printed|created)\b.*\d[-/.:]\d.*"
)
# These also fit names such as Printed Matter Ltd, so the row must not be shaped like a customer's.
_NOTE_OR_NAME = re.compile(
    r"(?i)[\d,.]+ (rows?|records?|row\(s\))(?!\w).*|[#*] .*"
    r"|(report )?(generated|exported|printed|created|end of)\b.* .*"
)
_SENTENCE = re.compile(r"\S+ (\S+ )*[a-z]{4}.*")  # A name has capitals, but for a "de" or "von".


def is_blank_row(row: Sequence[str]) -> bool:
    return not any(map(str.strip, row))


def header_row(rows: Rows) -> int:
    """The first row that is no title. A title stops short of the table's width, though it may be padded.

    No row is blank.
    """
    reach = [next(i for i in range(len(row), 0, -1) if row[i - 1].strip()) for row in rows]
    width = sorted(reach)[3 * len(reach) // 4]
    for at, (row, below) in enumerate(pairwise(rows)):
        above_numbers = any(map(NUMBER.fullmatch, below))
        if 2 * reach[at] > width:
            # Padded to the table's width, a first row may also be a header that lacks a last name.
            below_is_header = any(map(NUMBER.fullmatch, rows[min(at + 2, len(rows) - 1)]))
            likely = at > 0 or (not above_numbers and (len(row) < width or below_is_header))
            is_title = reach[at] < min(width, reach[at + 1]) and likely
        else:  # Unless it is a header whose last names are blank.
            is_title = not (reach[at] > 1 and len(row) >= width and above_numbers and at == 0)
        if not is_title:
            return 0 if all(map(NUMBER.fullmatch, row)) else at  # Numbers alone are data, not names.
    return 0


def named_header_row(rows: Rows, at: int, named: Sequence[str]) -> int:
    """Return `at`, or a row just below it that holds more of the `named` columns and is no row of data."""
    wanted = set(map(spelling, named))

    def count(row: int) -> int:
        return len(wanted.intersection(map(spelling, rows[row])))

    def is_data(row: int) -> bool:
        """A level may be spelled like a column, but it recurs, or stands beside the usual numbers."""
        others = [other for other in rows[at + 1 :] if other != rows[row]]
        place = next(i for i, cell in enumerate(rows[row]) if spelling(cell) in wanted)
        numbers = [sum(map(bool, map(NUMBER.fullmatch, other))) for other in rows[row : row + 2]]
        return rows[row][place].strip() in _column(others, place) or numbers[0] >= max(numbers[-1], 1)

    if not wanted or (found := count(at)) == len(wanted):
        return at
    candidates = range(at + 1, min(at + 1 + MAX_CODE_ROWS, len(rows)))
    return max((row for row in candidates if count(row) > found and not is_data(row)), key=count, default=at)


def header_notice(name: str, unit: str, number: int) -> str:
    """Say that the header was found by its names. `unit` is "line" or "row"."""
    return f"In {name}, {unit} {number:,} holds the named columns, so what is above it is skipped."


def footer_notice(name: str, unit: str, first: int, last: int) -> str:
    """Say where the skipped footer is. `unit` is "line" or "row"."""
    if first == last:
        return f"In {name}, {unit} {first:,} is skipped as a total or a note."
    return f"In {name}, {unit}s {first:,} to {last:,} are skipped as totals or notes."


def footer_rows(tail: Rows, head: Rows, width: int, decimal: DecimalMark | None) -> int:
    """How many of a table's last rows are totals, notes and the blank rows around them.

    `head` is some of the table's first rows. A row that could be a customer's is never counted.
    """
    if width < 2:
        return 0
    end = len(tail)
    filled = [at for at, row in enumerate(tail) if not is_blank_row(row)]
    while filled:
        at = filled.pop()
        if not (_is_note(tail, at, width) or _is_total(tail, at, head, decimal)):
            break
        end = filled[-1] + 1 if filled else at
    return len(tail) - end


def _cells(row: Sequence[str]) -> list[tuple[int, str]]:
    return [(i, cell.strip()) for i, cell in enumerate(row) if cell.strip()]


def _column(rows: Rows, at: int) -> list[str]:
    return [row[at].strip() for row in rows if len(row) > at and row[at].strip()]


def _is_set_off(tail: Rows, at: int) -> bool:
    """Whether a blank row, and only rows of one cell, part this row from rows that have no such gaps."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in tail[:at]]
    last = max((i for i, size in enumerate(sizes) if size > 1), default=0)
    return 0 in sizes[last:] and any(min(pair) > 1 for pair in pairwise(sizes))


def _is_note(tail: Rows, at: int, width: int) -> bool:
    cells, set_off = _cells(tail[at]), _is_set_off(tail, at)
    text = cells[0][1]
    # Some writers leave out every row's last, empty fields.
    ragged = any(1 < len(row) < width and not _NOTE.match(row[0]) for row in tail[:at])
    apart = set_off or (len(tail[at]) < width and not ragged)
    worded = bool(_NOTE.fullmatch(text) or (apart and _NOTE_OR_NAME.fullmatch(text)))
    if len(cells) == 1:
        return worded or bool(RULE.fullmatch(text) or (set_off and _SENTENCE.fullmatch(text)))
    # A note that holds the delimiter.
    return worded and apart and cells[-1][0] == len(cells) - 1 and 2 * len(cells) <= width


def _is_total(tail: Rows, at: int, head: Rows, decimal: DecimalMark | None) -> bool:
    """A label beside amounts alone, and some sign that it is neither a level nor a customer's name."""
    labelled = [i for i, row in enumerate(tail) if _is_label_and_amounts(row)]
    if at not in labelled:
        return False
    # Such rows come in a run, and one that is surely a total vouches for the others.
    first = next(i for i in range(at, -1, -1) if i - 1 not in labelled)
    (place, label), above = _cells(tail[at])[0], tail[:first]
    others = _column(above, place)
    if len(others) < 2 or label in others or _column(head, place).count(label) > 1:
        return False
    if _is_set_off(tail, first) or label.endswith(":") or all(map(NUMBER.fullmatch, others)):
        return True
    is_whole = len(head) < HEAD_ROWS and len(head) <= len(tail)
    sums = [i for i in labelled if i >= first and _SUM.fullmatch(_cells(tail[i])[0][1])]
    return any(_adds_up(tail[i], above, is_whole, decimal) for i in ([at] if at in sums else sums))


def _is_label_and_amounts(row: Sequence[str]) -> bool:
    cells = (cell.strip() for cell in row if cell.strip())
    return bool(_TOTAL.fullmatch(next(cells, ""))) and all(map(_AMOUNT.fullmatch, cells))


def _adds_up(row: Sequence[str], above: Rows, is_whole: bool, decimal: DecimalMark | None) -> bool:
    """Whether at least half of the amounts could be sums of columns, of which `above` is the end."""
    verdicts = []
    for place, amount in _cells(row)[1:100]:
        numbers = spelled_numbers(pa.array([amount, *_column(above, place)]), decimal)
        total, parts = numbers[0], numbers[1:][~np.isnan(numbers[1:])]
        if np.count_nonzero(parts) > 1:
            known = parts.sum()
            equal = abs(total - known) <= 0.01 * abs(known)
            verdicts.append(equal or (not is_whole and abs(total) > max(abs(known), 2 * abs(parts).max())))
    return 2 * sum(verdicts) >= max(len(verdicts), 1)


def shown_decimal_mark(cells: set[str]) -> DecimalMark | None:
    """The mark used by the cells that can be read only one way, such as 1,5 or 1,234.50."""
    commas = sum(1 for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell))
    points = sum(1 for cell in cells if "." in cell and _DECIMAL_POINT.fullmatch(cell))
    return "," if commas > points else "." if points else None
