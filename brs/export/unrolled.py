"""A model for SQLite, which has no arrays but runs long expressions fast: every number is in the code."""

import math
from collections.abc import Sequence

import numpy as np

from brs.binning.variables import MISSING
from brs.errors import InputError
from brs.export.cells import REFUSED, Coding, is_tolerated, number_of, word_of
from brs.export.dialects import Dialect, added, numerals, real
from brs.export.parts import Formula, Input, Part, Sum
from brs.export.steps import Program, Step, joint_code
from brs.models.scorer import SMALLEST_PROBABILITY
from brs.models.tree_scoring import LEAF
from brs.tables.numbers import EXACT_DIGITS
from brs.tables.source import DecimalMark

MAX_COLUMNS = 2000
_BRANCHES = 4  # Of one CASE. Two would nest deeper than the parser's stack allows.


def program(
    dialect: Dialect,
    formula: Formula,
    codings: Sequence[Coding],
    values: Sequence[str],
    key: str,
    decimal: DecimalMark | None,
) -> Program:
    numbers = range(1, len(codings) + 1)
    cells = (_cell(dialect, f"r{v}", coding, decimal) for v, coding in zip(numbers, codings, strict=True))
    codes = (_code(dialect, f"w{v}", coding) for v, coding in zip(numbers, codings, strict=True))
    joint = [f"{joint_code(p, 'c{}')} AS c{v}" for v, p in enumerate(formula.pairs, len(codings) + 1)]
    n_classes = len(formula.intercept)
    # A fold's own columns stay inside its subquery, and its logits come out as one JSON array.
    folds = {f"{v.name}_{i}": part for v in formula.voices for i, part in enumerate(v.parts, 1)}
    readable = f"{added([f'c{v}' for v in numbers])} IS NOT NULL AS readable"
    steps = [
        Step("values", [f"{key} AS id", *_named("r", values)]),
        Step("cells", ["id", *_named("w", list(cells))]),
        Step("own_codes", ["id", *_named("c", list(codes))]),
        Step("codes", ["*", *joint]),
        Step(
            "folds", ["id", readable, *(f"{_fold(dialect, p, n_classes)} AS {n}" for n, p in folds.items())]
        ),
    ]
    _check_width(1 + len(codings) + len(joint))
    logits = [
        [
            added([f"json_extract({voice.name}_{i + 1}, '$[{k}]')" for i in range(len(voice.parts))])
            for k in range(n_classes)
        ]
        for voice in formula.voices
    ]
    return Program({}, steps, logits, "readable")


def _check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(
            f"This model needs {n_columns:,} columns at once, and SQLite allows {MAX_COLUMNS:,}. "
            "Export it for duckdb or postgres, or train with fewer variables or members."
        )


def _named(prefix: str, values: Sequence[str]) -> list[str]:
    _check_width(len(values))
    return [f"{value} AS {prefix}{i}" for i, value in enumerate(values, 1)]


def _operand(numeral: str) -> str:
    """SQLite compares each plain operand with all earlier ones as it compiles, but not a function's."""
    return f"-abs({numeral[1:]})" if numeral.startswith("-") else f"abs({numeral})"


def _whole(value: int) -> str:
    return str(value) if value < 256 else _operand(str(value))


def _exact(value: float) -> str:
    """SQLite may misread a long decimal by its last bit, which matters at an edge."""
    if abs(value) < 1e10 and round(value, 4) == value:
        return _operand(repr(value))
    fraction, exponent = math.frexp(value)
    return f"{int(fraction * 2**53)} * pow(2, {exponent - 53})"


def _choice(column: str, limits: Sequence[str], results: Sequence[str]) -> str:
    """The first result whose limit the column does not exceed, or else the last, by a search."""
    if not limits:
        return results[0]
    size = -(-len(results) // _BRANCHES)
    *starts, last = range(0, len(results), size)
    whens = "".join(
        f"WHEN {column}<={limits[i + size - 1]} THEN "
        f"{_choice(column, limits[i : i + size - 1], results[i : i + size])} "
        for i in starts
    )
    return f"CASE {whens}ELSE {_choice(column, limits[last:], results[last:])} END"


def _look_up(variable: int, values: np.ndarray) -> str:
    ends = np.flatnonzero(np.diff(values)).tolist()
    return _choice(f"c{variable + 1}", list(map(_whole, ends)), numerals(values[[*ends, -1]].tolist()))


def _cell(dialect: Dialect, value: str, coding: Coding, decimal: DecimalMark | None) -> str:
    """A number, a word or NULL. SQLite keeps all three in one column."""
    number = number_of(dialect, "word", str(int(coding.levels is not None)), decimal)
    word = word_of(dialect, dialect.as_text(value), coding.words)
    values, read = {"word": word}, f"coalesce({number}, word)"
    if coding.foreign_signs:
        values["amount"] = number
        read = (
            f"CASE WHEN amount IS NULL THEN word WHEN {dialect.has_any('word', coding.foreign_signs)} "
            f"THEN {REFUSED} ELSE amount END"
        )
    whole = f"CAST({value} AS INTEGER)"
    return (
        f"CASE WHEN typeof({value}) IN ('real', 'null') THEN {value} WHEN {value} = '' THEN NULL "
        f"WHEN length({value}) <= {EXACT_DIGITS} AND CAST({whole} AS TEXT) = CAST({value} AS TEXT) "
        f"THEN {whole} ELSE {dialect.let(values, read)} END"
    )


def _code(dialect: Dialect, cell: str, coding: Coding) -> str:
    def among(keys: Sequence[str], codes: Sequence[int]) -> str:
        other = "NULL" if coding.other is None else str(coding.other)
        whens = "".join(f"WHEN {key} THEN {code} " for code, key in sorted(zip(codes, keys, strict=True)))
        return f"CASE {cell} {whens}ELSE {other} END" if whens else other

    numbers = list(map(_exact, coding.numbers.tolist()))
    if coding.levels is None:
        by_number = _choice(cell, numbers, [str(code + 1) for code in range(len(numbers) + 1)])
    else:
        by_number = among(numbers, coding.levels)
    by_word = among([f"trim({dialect.text(word)})" for word in coding.words], list(coding.words.values()))
    if coding.tolerance != "none":
        tolerated = is_tolerated(dialect, coding.tolerance, cell)
        by_word = f"coalesce({by_word}, CASE WHEN {tolerated} THEN {MISSING} END)"
    return f"CASE typeof({cell}) WHEN 'null' THEN {MISSING} WHEN 'text' THEN {by_word} ELSE {by_number} END"


def _fold(dialect: Dialect, part: Part, n_classes: int) -> str:
    layers, terms = _tree_terms(part) if part.terms == "leaves" else _additive_terms(part)
    sums = [added([real(own.bias), *listed]) for own, listed in zip(part.sums, terms, strict=True)]
    layers.append(_named("s", sums))
    logits = [f"s{k + 1}" for k in range(n_classes)]
    if part.link == "shares":
        logits[0] = f"s1 - ({added(logits[1:])})"
    elif part.link == "votes":
        # A member's first sum is always zero, so its column is free for the member's normaliser.
        members = [
            ["0", *(f"s{at + k + 1}" for k in range(1, n_classes))] for at in range(0, len(sums), n_classes)
        ]
        others = [name for member in members for name in member[1:]]
        layers.append([*others, *_named("top", [f"max({', '.join(member)})" for member in members])])
        scales = [
            f"top{m} + ln({added([f'exp({s} - top{m})' for s in member])})"
            for m, member in enumerate(members, 1)
        ]
        layers.append([*others, *_named("scale", scales)])
        votes = [
            added([f"exp({s} - scale{m})" for m, s in enumerate(own, 1)])
            for own in zip(*members, strict=True)
        ]
        logits = [f"({own}) / {len(members)}" for own in votes]
    if part.link != "logits":
        logits = [f"ln(max({own}, {real(SMALLEST_PROBABILITY)}))" for own in logits]
    source = ""
    for layer in filter(None, layers):
        columns = ",\n".join(layer)
        source = f" FROM (SELECT {columns}{source}{dialect.fence})"
    return f"(SELECT json_array({', '.join(logits)}){source})"


def _additive_terms(part: Part) -> tuple[list[list[str]], list[list[str]]]:
    """The columns to work out first, and each sum's terms."""
    inputs = _named("x", [_look_up(own.variable, own.values) for own in part.inputs])

    def products(own: Sum) -> list[str]:
        return [f"{_operand(w)}*x{i}" for i, w in enumerate(numerals(own.weights.tolist()), 1) if float(w)]

    def lookups(own: Sum) -> list[str]:
        by_code = ((part.inputs[i].variable, own.weights[part.inputs[i].values]) for i in own.terms)
        return [_term(_look_up(variable, values)) for variable, values in by_code if values.any()]

    if part.terms == "products":
        return [inputs], list(map(products, part.sums))
    return [], list(map(lookups, part.sums))


def _term(expression: str) -> str:
    return expression if expression.startswith("CASE") else _operand(expression)


def _tree_terms(part: Part) -> tuple[list[list[str]], list[list[str]]]:
    assert part.nodes is not None
    tested, bounds, second = (
        part.nodes.tested.tolist(),
        part.nodes.bounds.tolist(),
        part.nodes.links()[1].tolist(),
    )
    leaf_of = (np.cumsum(~part.nodes.is_split) - 1).tolist()
    tests = {(i, b): _tests(part.inputs[i], b) for i, b in set(zip(tested, bounds, strict=True)) if i != LEAF}
    needed = sorted({i for (i, _), found in tests.items() if found is None})
    inputs = [f"{_look_up(part.inputs[i].variable, part.inputs[i].values)} AS x{i}" for i in needed]
    _check_width(len(inputs))

    def tree(node: int, stop: int, leaves: Sequence[str]) -> str:
        """Only the smaller child nests, so that the depth is at most the logarithm of the size."""
        whens = []
        while tested[node] != LEAF:
            i, bound, middle = tested[node], bounds[node], second[node]
            below, above = tests[i, bound] or (f"x{i}<={bound}", f"x{i}>{bound}")
            if middle - node <= stop - middle:
                whens.append(f"WHEN {below} THEN {tree(node + 1, middle, leaves)} ")
                node = middle
            else:
                whens.append(f"WHEN {above} THEN {tree(middle, stop, leaves)} ")
                node, stop = node + 1, middle
        return f"CASE {''.join(whens)}ELSE {leaves[leaf_of[node]]} END" if whens else leaves[leaf_of[node]]

    roots = part.roots()
    stops = np.append(np.sort(roots), len(tested))[np.argsort(np.argsort(roots)) + 1]
    spans = list(zip(roots.tolist(), stops.tolist(), strict=True))
    walked = [own for own in part.sums if own.terms]
    if part.link == "logits" or len(walked) == 1:
        leaves = numerals(walked[0].weights.tolist())
        return [inputs], [[_term(tree(*spans[t], leaves)) for t in own.terms] for own in part.sums]
    # With more classes a forest's trees are walked once, to a leaf that is the text of all its shares.
    width = 15
    rows = np.column_stack([own.weights for own in walked]).tolist()
    leaves = ["'" + "".join(f"{x:<{width}}" for x in numerals(row)).rstrip() + "'" for row in rows]
    reached = _named("leaf", [tree(*span, leaves) for span in spans])
    return [inputs, reached], [
        [f"CAST(substr(leaf{t + 1}, {(k - 1) * width + 1}, {width}) AS REAL)" for t in own.terms]
        for k, own in enumerate(part.sums)
    ]


def _tests(tested: Input, bound: int) -> tuple[str, str] | None:
    """Tests on the code itself for an input at most and above `bound`, unless that takes many ranges."""
    above, code = tested.values > bound, f"c{tested.variable + 1}"
    match np.flatnonzero(above[1:] != above[:-1]).tolist():
        case [end]:
            first, rest = f"{code}<={_whole(end)}", f"{code}>{_whole(end)}"
        case [start, end] if start + 1 == end:
            first, rest = f"{code}<>{_whole(end)}", f"{code}={_whole(end)}"
        case [start, end]:
            between = f"BETWEEN {_whole(start + 1)} AND {_whole(end)}"
            first, rest = f"{code} NOT {between}", f"{code} {between}"
        case _:
            return None
    return (rest, first) if above[0] else (first, rest)
