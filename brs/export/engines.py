"""The dialects of DuckDB and PostgreSQL, which have arrays, and of SQLite, which has none."""

import json
import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence

from brs.export.dialects import DIGITS, Dialect, Folding
from brs.threads import slices


class ArrayDialect(Dialect):
    """Arrays count from 1, and loops include both their ends."""

    tables: str  # What a FROM clause needs beside it for `table` to work.

    @abstractmethod
    def array(self, numerals: Sequence[str], kind: str) -> str: ...

    @abstractmethod
    def table(self, column: str) -> str:
        """A column of the one row of constants."""

    @abstractmethod
    def each(self, index: str, count: int, body: str) -> str:
        """The array of `body` for an index from 1 to `count`."""

    @abstractmethod
    def total(self, index: str, first: str, last: str, body: str) -> str:
        """The sum of `body`; NULL for no terms."""

    @abstractmethod
    def largest(self, array: str) -> str: ...

    @abstractmethod
    def walk(self, starts: str, step: str, n_steps: int, result: str) -> str:
        """Take each element, called `node`, through `step` so many times, and give the array of `result`."""

    @abstractmethod
    def count_up_to(self, array: str, first: str, last: str, value: str, most: int) -> str:
        """How many of a rising run of elements are at most `value`. No run is longer than `most`."""

    @abstractmethod
    def dictionary(self, words: Sequence[Mapping[str, int]]) -> dict[str, str]:
        """The constants that `look_up` needs, from each variable's codes by word."""

    @abstractmethod
    def look_up(self, variable: str, word: str) -> str: ...


class DuckDB(ArrayDialect):
    title = "DuckDB"
    tables = ", brs_constants"

    def as_text(self, column: str) -> str:
        # A FLOAT's own text is that of a nearby double, which may lie across an edge.
        widened = f"CAST(TRY_CAST({column} AS DOUBLE) AS TEXT)"
        return f"CASE WHEN typeof({column}) = 'FLOAT' THEN {widened} ELSE CAST({column} AS TEXT) END"

    def is_boolean(self, column: str) -> str:
        return f"typeof({column}) = 'BOOLEAN'"

    def is_number(self, column: str) -> str:
        return f"split_part(typeof({column}), '(', 1) IN ('FLOAT', 'DOUBLE', 'DECIMAL')"

    def let(self, values: Mapping[str, str], body: str) -> str:
        for name, value in reversed(list(values.items())):
            body = f"list_transform([{value}], lambda {name}: {body})[1]"
        return body

    def fold(self, text: str, folding: Folding) -> str:
        return f"nfc_normalize(lower({text}))"

    def number(self, plain: str) -> str:
        return f"TRY_CAST({plain} AS DOUBLE)"

    def day(self, iso: str) -> str:
        return f"(TRY_CAST({iso} AS DATE) - DATE '1970-01-01')"

    def array(self, numerals: Sequence[str], kind: str) -> str:
        return f"CAST('[{','.join(numerals)}]' AS {kind}[])"

    def table(self, column: str) -> str:
        return column

    def each(self, index: str, count: int, body: str) -> str:
        return f"list_transform(generate_series(1, {count}), lambda {index}: {body})"

    def total(self, index: str, first: str, last: str, body: str) -> str:
        return f"list_sum(list_transform(generate_series({first}, {last}), lambda {index}: {body}))"

    def largest(self, array: str) -> str:
        return f"list_max({array})"

    def walk(self, starts: str, step: str, n_steps: int, result: str) -> str:
        ends = f"list_reduce(range({n_steps}), lambda node, step: {step}, root)"
        return f"list_transform(list_transform({starts}, lambda root: {ends}), lambda node: {result})"

    def count_up_to(self, array: str, first: str, last: str, value: str, most: int) -> str:
        strides = [1 << power for power in reversed(range(max(most, 1).bit_length()))]
        passed = f"{first} + n + stride - 1"
        step = (
            f"CASE WHEN {passed} > {last} THEN n WHEN {array}[{passed}] <= {value} THEN n + stride ELSE n END"
        )
        return f"list_reduce({strides}, lambda n, stride: {step}, 0)"

    def dictionary(self, words: Sequence[Mapping[str, int]]) -> dict[str, str]:
        spellings = ", ".join(f"[{self.texts(own)}]" for own in words)
        codes = self.array([str(list(own.values())) for own in words], "INTEGER[]")
        return {"words": f"CAST([{spellings}] AS TEXT[][])", "word_codes": codes}

    def look_up(self, variable: str, word: str) -> str:
        return f"word_codes[{variable}][list_position(words[{variable}], {word})]"


class Postgres(ArrayDialect):
    title = "PostgreSQL"
    fence = " OFFSET 0"
    tables = ""

    def identity(self, column: str) -> str:
        return column.encode()[:63].decode(errors="ignore")

    def name(self, identifier: str) -> str:
        # Drivers would take "discount %" or "a :b" for a parameter.
        if not re.search("[%:]", identifier):
            return super().name(identifier)
        return "U&" + super().name(re.sub(r"[%:\\]", lambda mark: f"\\{ord(mark[0]):04x}", identifier))

    def text(self, value: str) -> str:
        return super().text(value.replace("\0", "\ufffd"))  # No text in PostgreSQL holds a NUL.

    def as_text(self, column: str) -> str:
        return f'CAST({column} AS TEXT) COLLATE "C"'

    def date_text(self, column: str) -> str:
        return self.as_text(f"to_json({column}) #>> '{{}}'")  # A cast would follow the session's DateStyle.

    def is_boolean(self, column: str) -> str:
        return f"pg_typeof({column}) = CAST('boolean' AS regtype)"

    def is_number(self, column: str) -> str:
        return f"jsonb_typeof(to_jsonb({column})) = 'number'"  # Unlike pg_typeof, it sees through a domain.

    def let(self, values: Mapping[str, str], body: str) -> str:
        for name, value in reversed(list(values.items())):
            body = f"(SELECT {body} FROM (SELECT {value} AS {name} OFFSET 0) AS of_{name})"
        return body

    def fold(self, text: str, folding: Folding) -> str:
        # The database's own lower case depends on its locale.
        upper, lower = self.text("".join(folding.lower)), self.text("".join(folding.lower.values()))
        return (
            f"CASE WHEN octet_length({text}) = length({text}) THEN lower({text}) "
            f"ELSE normalize(lower(translate({text}, {upper}, {lower}))) END"
        )

    def number(self, plain: str) -> str:
        # A cast fails beyond the range of doubles, where a code such as 12e345 may well lie.
        size, double = f"abs(CAST({plain} AS NUMERIC))", f"CAST({plain} AS {self.double})"
        return (
            f"CASE WHEN length({plain}) < 300 AND strpos({plain}, 'e') = 0 THEN {double} "
            f"WHEN {size} > 1e308 THEN sign(CAST({plain} AS NUMERIC)) * 1e308 "
            f"WHEN {size} < 3e-324 THEN 0 ELSE {double} END"
        )

    def day(self, iso: str) -> str:
        # A cast would fail the whole statement for one 30 February.
        year, month, day = (f"CAST(split_part({iso}, '-', {i}) AS INTEGER)" for i in (1, 2, 3))
        found = f"(make_date({year}, least(greatest({month}, 1), 12), 1) + {day} - 1)"
        return f"CASE WHEN to_char({found}, 'YYYY-MM-DD') = {iso} THEN {found} - DATE '1970-01-01' END"

    def array(self, numerals: Sequence[str], kind: str) -> str:
        return f"CAST('{{{','.join(numerals)}}}' AS {kind}[])"

    def table(self, column: str) -> str:
        # Fetched once. Joined instead, the constants would be read back from disk for every row.
        return f"(SELECT {column} FROM brs_constants)"

    def each(self, index: str, count: int, body: str) -> str:
        return f"ARRAY(SELECT {body} FROM (SELECT generate_series(1, {count}) AS {index}) AS of_{index})"

    def total(self, index: str, first: str, last: str, body: str) -> str:
        return f"(SELECT sum({body}) FROM (SELECT generate_series({first}, {last}) AS {index}) AS of_{index})"

    def largest(self, array: str) -> str:
        return f"(SELECT max(element) FROM (SELECT unnest({array}) AS element) AS of_element)"

    def walk(self, starts: str, step: str, n_steps: int, result: str) -> str:
        nodes = f"SELECT unnest({starts}) AS node"
        for _ in range(n_steps):
            nodes = f"SELECT {step} AS node FROM ({nodes} OFFSET 0) AS walk"
        return f"ARRAY(SELECT {result} FROM ({nodes}) AS walk)"

    def count_up_to(self, array: str, first: str, last: str, value: str, most: int) -> str:
        return f"width_bucket({value}, {array}[{first} : {last}])"

    def dictionary(self, words: Sequence[Mapping[str, int]]) -> dict[str, str]:
        storable = [{word: code for word, code in own.items() if "\0" not in word} for own in words]
        # JSON's own escapes keep the document one literal, however many words need them.
        document = json.dumps(storable).replace("%", r"\u0025").replace('": ', "\0").replace(":", r"\u003a")
        escaped = document.replace("\0", '": ').replace("\\", "\\\\").replace("'", "''")
        return {"words": f"CAST(E'{escaped}' AS jsonb)"}

    def look_up(self, variable: str, word: str) -> str:
        return f"CAST({self.table('words')} #>> ARRAY[CAST({variable} - 1 AS TEXT), {word}] AS INTEGER)"


class SQLite(Dialect):
    title = "SQLite"
    fence = " LIMIT -1 OFFSET 0"
    double = "REAL"
    today = "CAST(julianday('now', 'localtime', 'start of day') - 2440587.5 AS INTEGER)"
    character = "char"
    greatest = "max"

    def last(self, text: str) -> str:
        return f"substr({text}, -1)"

    def is_number(self, column: str) -> str:
        return f"typeof({column}) IN ('real', 'integer')"

    def has_any(self, text: str, characters: str) -> str:
        return f"{text} GLOB {self.text(f'*[{characters}]*')}"

    def is_plain(self, text: str) -> str:
        body = f"substr({text}, 1 + ({text} GLOB '[-+]*'))"
        exponent = f"ltrim({body}, '{DIGITS}.')"
        return (
            f"({body} GLOB '[0-9]*' OR {body} GLOB '.[0-9]*') AND {text} NOT GLOB '*.*.*' "
            f"AND ({exponent} = '' OR rtrim({exponent}, '{DIGITS}') IN ('e', 'e+', 'e-') "
            f"AND length(ltrim({exponent}, 'e+-')) BETWEEN 1 AND 3)"
        )

    def is_grouped(self, text: str) -> str:
        whole = f"substr({text}, 1, instr({text} || '.', '.') - 1)"
        regrouped = f"printf({self.text('%,d')}, CAST(replace({whole}, ',', '') AS INTEGER))"
        return f"{whole} = {regrouped} AND {text} NOT GLOB '*.*[^0-9]*'"

    def is_iso(self, text: str) -> str:
        time = f"substr({text}, 11)"
        return (
            f"{text} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*' AND ({time} = '' OR {time} GLOB "
            f"'[ t][0-9][0-9]:[0-9][0-9]*' AND ltrim(substr({text}, 17), '-+{DIGITS}:.z ') IN ('', 'utc'))"
        )

    def let(self, values: Mapping[str, str], body: str) -> str:
        # A chain of steps rather than a nest, which would overflow the parser's stack.
        steps, source = [], ""
        for name, value in values.items():
            steps.append(f"of_{name} AS (SELECT {'*, ' * bool(source)}{value} AS {name}{source}{self.fence})")
            source = f" FROM of_{name}"
        return f"(WITH {', '.join(steps)} SELECT {body}{source})"

    def fold(self, text: str, folding: Folding) -> str:
        # SQLite knows the case of ASCII letters alone, and does not compose.
        changes, steps, last = [*folding.lower.items(), *folding.composed.items()], {}, f"lower({text})"
        for i, some in enumerate(slices(len(changes), 8)):
            steps[f"folded{i}"], last = self.replaced(last, changes[some]), f"folded{i}"
        if not steps:
            return last
        return f"CASE WHEN {text} GLOB '*[^ -~]*' THEN {self.let(steps, last)} ELSE lower({text}) END"

    def number(self, plain: str) -> str:
        # SQLite's own reading may miss the last bit, but a division of two exact numbers cannot.
        point = f"instr({plain}, '.')"
        return (
            f"CASE WHEN {point} AND length({plain}) <= 16 AND NOT instr({plain}, 'e') "
            f"THEN CAST(replace({plain}, '.', '') AS INTEGER) / pow(10, length({plain}) - {point}) "
            f"ELSE CAST({plain} AS REAL) END"
        )

    def day(self, iso: str) -> str:
        days = f"CAST(julianday({iso}) - 2440587.5 AS INTEGER)"
        return f"CASE WHEN date({iso}, '+0 days') = {iso} THEN {days} END"


ENGINES: dict[str, Dialect] = {"duckdb": DuckDB(), "postgres": Postgres(), "sqlite": SQLite()}
