"""The SELECT that scores a raw table as `brs score` does."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from brs.binning.dated import Dated
from brs.binning.variables import Numeric
from brs.errors import InputError, listing, suggestion
from brs.export import looped, unrolled
from brs.export.cells import Coding, column_text, with_number_words
from brs.export.dates import dated_text, day_step
from brs.export.decimals import point_is_safe
from brs.export.dialects import Dialect, added, real
from brs.export.engines import ENGINES, ArrayDialect
from brs.export.parts import formula_of
from brs.export.steps import SMALLEST_EXPONENT, Step
from brs.export.units import without_unit
from brs.model import Model
from brs.tables.labels import Label
from brs.tables.source import DecimalMark

_NAME = r'"(?:[^"]|"")+"|[^."][^.]*'


def scoring_sql(
    model: Model,
    engine: str,
    table: str,
    *,
    id_column: str | None = None,
    as_of: date | str | None = None,
    decimal: DecimalMark | None = None,
) -> str:
    """One statement, without a closing semicolon. `table` may be led by a schema and a dot.

    Without any id, the scores come in the order in which the engine reads the table.
    An `as_of` such as "today-7d" follows the day on which the statement runs.
    `decimal` is the mark of the numbers that the table holds as text.
    """
    if engine not in ENGINES:
        raise InputError(f"There is no SQL dialect {engine!r}. {suggestion(engine, ENGINES)}")
    dialect, id_column = ENGINES[engine], id_column or model.id_column
    source = _table(dialect, table)
    _check_names(dialect, [*model.columns, *filter(None, [id_column])])
    formula, codings = formula_of(model), list(map(Coding.of, model.variables))
    key = dialect.column(id_column) if id_column else "row_number() OVER ()"
    values = list(_values(dialect, model, decimal))
    if isinstance(dialect, ArrayDialect):
        program = looped.program(dialect, formula, codings, values, key, decimal)
    else:
        program = unrolled.program(dialect, formula, codings, values, key, decimal)
    conditions = [program.readable]
    if not decimal:
        conditions += point_is_safe(dialect, model.variables, codings, source)
    logits = [
        added(
            [
                real(bias),
                *(f"{real(v.weight)} * ({own})" for v, own in zip(formula.voices, owns, strict=True)),
            ]
        )
        for bias, *owns in zip(formula.intercept, *program.logits, strict=True)
    ]
    steps = [*program.steps, *_softmax(dialect, logits, " AND ".join(conditions))]
    outputs = _outputs(dialect, model)
    if id_column:
        taken = dialect.identity(id_column) in map(dialect.identity, outputs)
        outputs = {f"{id_column}_id" if taken else id_column: "id"} | outputs
    columns = ",\n  ".join(f"{value} AS {dialect.name(title)}" for title, value in outputs.items())
    return (
        f"WITH\n{_comment(dialect, model)}\n{day_step(dialect, model.variables, source, as_of)}"
        f"{_chain(dialect, program.constants, steps, source)}\n"
        f"SELECT\n  {columns}\nFROM brs_{steps[-1].name}{'' if id_column else ' ORDER BY id'}"
    )


def _table(dialect: Dialect, table: str) -> str:
    if not re.fullmatch(rf"(?:{_NAME})(?:\.(?:{_NAME})){{0,2}}", table):
        raise InputError(
            f"{table!r} is not a table's name. Write NAME or SCHEMA.NAME, with double quotes around a part "
            "that holds a dot."
        )
    parts = (own[1:-1].replace('""', '"') if own[0] == '"' else own for own in re.findall(_NAME, table))
    return ".".join(map(dialect.name, parts))


def _check_names(dialect: Dialect, columns: Sequence[str]) -> None:
    seen: dict[str, str] = {}
    for column in columns:
        if (other := seen.setdefault(dialect.identity(column), column)) != column:
            raise InputError(
                f"{dialect.title} cannot tell the columns {listing([other, column])} apart. "
                "Rename one, and train again."
            )


def _values(dialect: Dialect, model: Model, decimal: DecimalMark | None) -> Iterator[str]:
    """Per variable: its text, or in SQLite its value of any type."""
    for variable in model.variables:
        if isinstance(variable, Dated):
            yield dated_text(dialect, variable)
            continue
        text = plain = column_text(dialect, variable, decimal)
        if variable.number_words:
            text = with_number_words(dialect, variable, text)
        if isinstance(variable, Numeric) and variable.unit:
            text = without_unit(dialect, variable, text, decimal)
        if isinstance(dialect, ArrayDialect):
            yield text
        else:
            column = dialect.column(variable.name)
            yield (
                column
                if text == plain
                else f"CASE WHEN {dialect.is_number(column)} THEN {column} ELSE {text} END"
            )


def _softmax(dialect: Dialect, logits: Sequence[str], valid: str) -> list[Step]:
    """The steps to the probabilities `p0`, `p1` and so on, which are NULL unless the row is `valid`."""
    classes, greatest = range(len(logits)), dialect.greatest
    top = f"{greatest}({', '.join(f'logit{k}' for k in classes)})"
    odds = (f"exp({greatest}(logit{k} - top, {SMALLEST_EXPONENT})) AS odds{k}" for k in classes)
    total = f"CASE WHEN is_valid THEN {added([f'odds{k}' for k in classes])} END AS total"
    return [
        Step(
            "logits", ["id", f"{valid} AS is_valid", *(f"{own} AS logit{k}" for k, own in enumerate(logits))]
        ),
        Step("top", ["*", f"{top} AS top"]),
        Step("odds", ["id", "is_valid", *odds]),
        Step("total", ["*", total]),
        Step("probabilities", ["*", *(f"odds{k} / total AS p{k}" for k in classes)]),
    ]


def _outputs(dialect: Dialect, model: Model) -> dict[str, str]:
    labels, positive = model.classes.labels, model.classes.positive
    if positive is None:
        best = "".join(f"WHEN odds{k} = 1 THEN {_label(dialect, label)} " for k, label in enumerate(labels))
        outputs = {f"p_{label}": f"p{k}" for k, label in enumerate(labels)}
        _check_names(dialect, list(outputs))
        return outputs | {"prediction": f"CASE WHEN total IS NULL THEN NULL {best}END"}
    score = f"p{positive}"
    deciles = "".join(f"WHEN {score} <= {real(e)} THEN {10 - i} " for i, e in enumerate(model.decile_edges))
    outputs = {"score": score, "decile": f"CASE {deciles}WHEN {score} IS NOT NULL THEN 1 END"}
    if model.contact_above is not None:
        outputs["contact"] = f"CAST({score} > {real(min(max(model.contact_above, -1), 1))} AS INTEGER)"
    return outputs


def _label(dialect: Dialect, label: Label) -> str:
    return dialect.text(label) if isinstance(label, str) else repr(label)


def _comment(dialect: Dialect, model: Model) -> str:
    def plain(value: object) -> str:
        return re.sub(r"[^\w .,=-]", "_", str(value))

    positive = model.classes.positive_label
    meaning = "each class" if positive is None else f"{plain(model.target)} = {plain(positive)}"
    return (
        f"-- The probability of {meaning}, by a brs model ({model.kind}, validated AUC "
        f"{model.validated_auc:.4f}), for {dialect.title}.\n"
        "-- A row with a value that cannot be read gets NULL. If all do, export with --decimal or --as-of."
    )


def _chain(dialect: Dialect, constants: dict[str, str], steps: Sequence[Step], table: str) -> str:
    def select(columns: Sequence[str]) -> str:
        return "SELECT\n  " + ",\n  ".join(columns)

    chain, source = [], f"{table} AS t"
    if constants:
        columns = [f"{value} AS {title}" for title, value in constants.items()]
        chain.append(f"brs_constants AS MATERIALIZED ({select(columns)}\n)")
    for step in steps:
        chain.append(
            f"brs_{step.name} AS ({select(step.columns)}\nFROM {source}{step.beside}{dialect.fence})"
        )
        source = f"brs_{step.name}"
    return ",\n".join(chain)
