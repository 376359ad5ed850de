"""Telling, where no decimal mark is given, whether a table's text can be read with a decimal point."""

from collections.abc import Iterator, Sequence

from brs.binning.dated import Dated
from brs.binning.variables import Variable
from brs.export.cells import Coding
from brs.export.dialects import DIGITS, Dialect, added, real
from brs.export.engines import ArrayDialect
from brs.tables.numbers import AROUND, SPACES

_DOUBT = -1e-12  # The vote of 1.234 or 1,234, which one telling cell outweighs.


def point_is_safe(
    dialect: Dialect, variables: Sequence[Variable], codings: Sequence[Coding], table: str
) -> Iterator[str]:
    """A condition that fails where the text shows a decimal comma, or needs a mark and shows none."""
    columns = [
        dialect.column(variable.name)
        for variable, coding in zip(variables, codings, strict=True)
        if not isinstance(variable, Dated) and (coding.levels is None or (coding.numbers % 1).any())
    ]
    if not columns:
        return
    texts = [f"CASE WHEN NOT ({dialect.is_number(own)}) THEN {dialect.as_text(own)} END" for own in columns]
    if isinstance(dialect, ArrayDialect):
        rows = f"(SELECT ARRAY[{', '.join(texts)}] AS texts FROM {table} AS t{dialect.fence}) AS t"
        votes = dialect.total("v", "1", str(len(texts)), _vote(dialect, "texts[v]"))
    else:
        rows, votes = f"{table} AS t", added([_vote(dialect, text) for text in texts])
    yield f"(SELECT coalesce(sum({votes}), 0) >= 0 FROM {rows})"


def _vote(dialect: Dialect, text: str) -> str:
    """1 for a cell such as 1.5 or 1,234,567, and -1 for one such as 1,5 or 1.234.567."""
    values = {
        "figure": dialect.trimmed(text, f'{AROUND}="'),
        "head": f"rtrim(figure, '{DIGITS}')",
    }
    mark = dialect.last("head")
    side = f"CASE WHEN {mark} = '.' THEN 1 ELSE -1 END"
    vote = (
        f"CASE WHEN head = figure OR {mark} NOT IN ('.', ',') THEN 0 "
        f"WHEN ltrim(head, {dialect.text(f'{DIGITS}.,{SPACES}')}) <> '' THEN 0 "
        f"WHEN length(figure) - length(head) <> 3 THEN {side} "
        f"WHEN length(head) - length(replace(head, {mark}, '')) > 1 THEN -({side}) "
        f"WHEN length(head) BETWEEN 2 AND 4 AND substr(head, 1, 1) <> '0' THEN {real(_DOUBT)} ELSE {side} END"
    )
    has_mark = f"{text} <> replace(replace({text}, ',', ''), '.', '')"
    return f"CASE WHEN {has_mark} THEN {dialect.let(values, vote)} ELSE 0 END"
