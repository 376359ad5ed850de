"""Where the table is among the rows of a text file or a sheet, and how it writes its numbers."""

import re
from collections.abc import Sequence
from itertools import pairwise

from brs.tables.source import DecimalMark

Rows = Sequence[Sequence[str]]

HEAD_ROWS = 30
HEAD_CELLS = 100_000
TAIL_ROWS = 60

NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*\s*")
RULE = re.compile(r"[\s|+,;:]*[-=]{2}[-=\s|+,;:]*")  # Drawn under the header by psql, mysql and sqlcmd.
_DECIMAL_COMMA = re.compile(r"\D{0,2}(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([. ]\d{3})+),\d+)\D{0,2}")
_DECIMAL_POINT = re.compile(r"\D{0,2}(\d+\.(\d{1,2}|\d{4,})|(0|\d{4,}|\d{1,3}([, ]\d{3})+)\.\d+)\D{0,2}")
_TOTAL = re.compile(r"(?i)((grand|overall) )?(totals?|totale|totaal|sum|summe|gesamt|average|mean)\s*:?")
_AMOUNT = re.compile(r"[^\w]*(\d[^A-Za-z]*([eE][-+]?\d+)?)?")
_NOTE = re.compile(
    r"(?i)\(?[\d,.]+ (rows?|records?|row\(s\))\b.*|\\\.|```|[#*©] .*"
    r"|(source|notes?|total|rows|records|completion time|time)( \w+)?: .*"
    r"|(report )?(generated|exported|printed|created|end of)\b.* .*"
)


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


def footer_rows(tail: Rows, head: Rows, width: int) -> int:
    """How many of a table's last rows are totals, notes and the blank rows around them.

    `head` is some of the table's first rows. A row that could be a customer's is never counted.
    """
    if width < 2:
        return 0
    end = len(tail)
    filled = [at for at, row in enumerate(tail) if not is_blank_row(row)]
    while filled:
        at = filled.pop()
        cells = [(i, cell.strip()) for i, cell in enumerate(tail[at]) if cell.strip()]
        above = [tail[i] for i in filled]
        is_prose = len(cells) == 1 and " " in cells[0][1] and _is_set_off(tail, at)
        if not (is_prose or _is_note(cells, width) or _is_total(cells, above, head)):
            break
        end = filled[-1] + 1 if filled else at
    return len(tail) - end


def _is_set_off(tail: Rows, at: int) -> bool:
    """Whether a blank row, and only rows of one cell, part this row from rows that have no such gaps."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in tail[:at]]
    last = max((i for i, size in enumerate(sizes) if size > 1), default=0)
    return 0 in sizes[last:] and any(min(pair) > 1 for pair in pairwise(sizes))


def _is_note(cells: list[tuple[int, str]], width: int) -> bool:
    text = cells[0][1]
    if len(cells) == 1:
        return bool(_NOTE.fullmatch(text) or RULE.fullmatch(text))
    # A note that holds the delimiter.
    return cells[-1][0] == len(cells) - 1 and 2 * len(cells) <= width and bool(_NOTE.fullmatch(text))


def _is_total(cells: list[tuple[int, str]], above: Rows, head: Rows) -> bool:
    """A label beside amounts alone. It is no level of its column: that has it nowhere else."""
    (at, label), amounts = cells[0], cells[1:]
    if not _TOTAL.fullmatch(label) or not all(_AMOUNT.fullmatch(cell) for _, cell in amounts):
        return False

    def column(rows: Rows) -> list[str]:
        return [row[at].strip() for row in rows if len(row) > at]

    others = column(above)
    if len(others) < 2 or label in others or column(head).count(label) > 1:
        return False
    distinct = len(set(others)) == len(others) or any(map(NUMBER.fullmatch, others))
    filled = {i for i, _ in cells}
    gaps = (i for i in range(min(map(len, above[-2:]))) if i not in filled)
    return distinct or any(all(row[i].strip() for row in above[-2:]) for i in gaps)


def shown_decimal_mark(cells: set[str]) -> DecimalMark | None:
    """The mark used by the cells that can be read only one way, such as 1,5 or 1,234.50."""
    commas = sum(1 for cell in cells if "," in cell and _DECIMAL_COMMA.fullmatch(cell))
    points = sum(1 for cell in cells if "." in cell and _DECIMAL_POINT.fullmatch(cell))
    return "," if commas > points else "." if points else None
