"""A model for engines with arrays: its numbers are constant arrays, which a few short loops read.

Written out as expressions, a forest would cost DuckDB a vector of memory per node, and PostgreSQL's
compiler hours. Here the code is the same few lines whatever the model's size.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from brs.arrays import Index
from brs.binning.variables import MISSING
from brs.export.cells import Coding, is_tolerated, number_of, word_of
from brs.export.dialects import numerals, real
from brs.export.engines import ArrayDialect
from brs.export.parts import Formula, Input, Part
from brs.export.steps import SMALLEST_EXPONENT, Program, Step, joint_code
from brs.export.trees import Nodes
from brs.models.scorer import SMALLEST_PROBABILITY
from brs.tables.source import DecimalMark


def program(
    dialect: ArrayDialect,
    formula: Formula,
    codings: Sequence[Coding],
    texts: Sequence[str],
    key: str,
    decimal: DecimalMark | None,
) -> Program:
    writer = _Writer(dialect, len(formula.intercept))
    writer.steps.append(Step("cells", [f"{key} AS id", f"ARRAY[{', '.join(texts)}] AS cells"]))
    writer.steps.append(
        Step("own_codes", ["*", f"{writer.codes(codings, decimal)} AS own_codes"], dialect.tables)
    )
    joint = ", ".join(joint_code(pair, "own_codes[{}]") for pair in formula.pairs)
    writer.step("codes", f"own_codes || ARRAY[{joint}]" if joint else "own_codes")
    voices = [writer.voice(voice.name, voice.parts) for voice in formula.voices]
    logits = [[f"{voice}[{k + 1}]" for k in range(writer.n_classes)] for voice in voices]
    n_read = dialect.total("v", "1", str(len(codings)), "CASE WHEN codes[v] IS NULL THEN 0 ELSE 1 END")
    return Program(writer.constants, writer.steps, logits, f"{n_read} = {len(codings)}")


class _Writer:
    def __init__(self, dialect: ArrayDialect, n_classes: int) -> None:
        self.dialect, self.n_classes = dialect, n_classes
        self.constants: dict[str, str] = {}
        self.steps: list[Step] = []

    def step(self, name: str, value: str) -> str:
        self.steps.append(Step(name, ["*", f"{value} AS {name}"]))
        return name

    def constant(self, name: str, values: Sequence[float] | np.ndarray, *, exact: bool = False) -> str:
        array = np.asarray(values)
        if array.dtype.kind == "f":
            text, kind = list(map(repr, array.tolist())) if exact else numerals(array.tolist()), "FLOAT8"
        else:
            text, kind = list(map(str, array.tolist())), "BIGINT" if array.max(initial=0) >> 30 else "INTEGER"
        self.constants[name] = self.dialect.array(text, kind)
        return self.dialect.table(name)

    def codes(self, codings: Sequence[Coding], decimal: DecimalMark | None) -> str:
        dialect = self.dialect
        self.constants |= dialect.dictionary([coding.words for coding in codings])
        edges = self.constant("edges", np.concatenate([c.numbers for c in codings]), exact=True)
        starts = self.constant("edge_starts", _starts([len(c.numbers) for c in codings]))
        levels = self.constant("levels", [0, *(x for c in codings for x in c.levels or [0] * len(c.numbers))])
        rare = f"{self.constant('rare', [coding.other or 0 for coding in codings])}[v]"
        most = max(len(coding.numbers) for coding in codings)
        passed = dialect.count_up_to(edges, f"{starts}[v] + 1", f"{starts}[v + 1]", "amount", most)
        on_edge = f"passed > 0 AND {edges}[{starts}[v] + passed] = amount"
        by_number = (
            f"CASE WHEN {rare} = 0 THEN passed + CASE WHEN {on_edge} THEN 0 ELSE 1 END "
            f"WHEN {on_edge} THEN {levels}[{starts}[v] + passed + 1] ELSE {rare} END"
        )
        unlisted = [f"nullif({rare}, 0)"]
        for tolerance in sorted({coding.tolerance for coding in codings} - {"none"}):
            has_it = self.constant(f"takes_{tolerance}", [int(c.tolerance == tolerance) for c in codings])
            unlisted.append(
                f"CASE WHEN {has_it}[v] = 1 AND {is_tolerated(dialect, tolerance, 'word')} THEN {MISSING} END"
            )
        foreign = ""
        if any(signs := [coding.foreign_signs for coding in codings]):
            self.constants["signs"] = f"ARRAY[{dialect.texts(signs)}]"
            foreign = f"WHEN translate(word, {dialect.table('signs')}[v], '') <> word THEN NULL "
        code = (
            f"CASE WHEN word IS NULL THEN {MISSING} "
            f"WHEN amount IS NULL THEN coalesce({dialect.look_up('v', 'word')}, {', '.join(unlisted)}) "
            f"{foreign}ELSE {dialect.let({'passed': passed}, by_number)} END"
        )
        folded = word_of(dialect, "cells[v]", (word for coding in codings for word in coding.words))
        values = {
            "word": f"CASE WHEN {dialect.is_plain('cells[v]')} THEN cells[v] ELSE {folded} END",
            "amount": number_of(dialect, "word", f"{rare} > 0", decimal),
        }
        read = f"CASE WHEN cells[v] IS NULL THEN {MISSING} ELSE {dialect.let(values, code)} END"
        return dialect.each("v", len(codings), read)

    def voice(self, name: str, parts: Sequence[Part]) -> str:
        """The array of the classes' logits, summed over the folds."""
        inputs = [own for part in parts for own in part.inputs]
        if parts[0].terms == "leaves":
            sums = self._leaf_sums(name, parts, inputs)
        else:
            values = self._inputs(name, inputs)
            firsts = _starts([len(part.inputs) for part in parts])
            weights = [own.weights for part in parts for own in part.sums]
            places = _starts(list(map(len, weights)))[:-1]
            if parts[0].terms == "products":
                places -= np.repeat(firsts[:-1], [len(part.sums) for part in parts])
            sums = self._sums(name, parts, values, firsts, np.concatenate(weights), places)
        return self.step(f"{name}_logits", self._linked(name, parts, sums))

    def _inputs(self, name: str, inputs: Sequence[Input], scale: str = "") -> str:
        distinct = {own.values.tobytes(): own.values for own in inputs}  # The folds share many.
        place = dict(zip(distinct, _starts(list(map(len, distinct.values()))).tolist(), strict=False))
        values = self.constant(f"{name}_values", np.concatenate(list(distinct.values())))
        starts = self.constant(f"{name}_starts", [place[own.values.tobytes()] + 1 for own in inputs])
        variables = self.constant(f"{name}_variables", [own.variable + 1 for own in inputs])
        value = f"{values}[{starts}[i] + codes[{variables}[i]]]{scale}"
        return self.step(f"{name}_inputs", self.dialect.each("i", len(inputs), value))

    def _leaf_sums(self, name: str, parts: Sequence[Part], inputs: Sequence[Input]) -> str:
        """Walk all the folds' trees. A node is one number: where its children are, its bound and its input.

        The bound is held as its complement, so that adding an input above it carries into the children's
        place, and gives the second child. A leaf leads to itself, so every tree takes the same steps.
        """
        inputs = inputs or [Input(0, np.zeros(1, np.int64))]  # Trees that are all leaves test nothing.
        nodes, roots = _joined(parts)
        # Leaves that are alike in every class are stored once.
        leaves, which = np.unique(np.hstack([_leaves(part) for part in parts]), axis=1, return_inverse=True)
        is_split, second = nodes.is_split, nodes.links()[1]
        low = len(inputs).bit_length()
        top = int(max(nodes.bounds.max(), *(own.values.max() for own in inputs))).bit_length()
        packed, splits = np.empty(len(is_split), np.int64), np.flatnonzero(is_split)
        ends = np.arange(1, leaves.shape[1] + 1) << (top + low) | 1
        children = leaves.shape[1] + 1 + 2 * np.arange(len(splits))
        complements = (1 << top) - 1 - nodes.bounds[splits]
        packed[splits] = (children << top | complements) << low | (nodes.tested[splits] + 1)
        packed[~is_split] = ends[which.ravel()]
        pairs = np.column_stack([packed[splits + 1], packed[second[splits]]])
        table = self.constant(f"{name}_nodes", np.concatenate([ends, pairs.ravel()]))
        values = self._inputs(name, inputs, f" * {1 << low}")
        step = f"{table}[(node + {values}[node & {(1 << low) - 1}]) >> {top + low}]"
        starts = f"CAST({self.constant(f'{name}_roots', packed[np.concatenate(roots)])} AS BIGINT[])"
        reached = self.dialect.walk(starts, step, nodes.depth(), f"(node >> {top + low}) - 1")
        rows = [k % len(leaves) for part in parts for k in range(-1, self.n_classes - 1)]
        firsts, places = _starts(list(map(len, roots))), np.array(rows) * leaves.shape[1]
        return self._sums(name, parts, self.step(f"{name}_leaves", reached), firsts, leaves.ravel(), places)

    def _sums(
        self, name: str, parts: Sequence[Part], values: str, firsts: Index, table: np.ndarray, places: Index
    ) -> str:
        """Each part's `values` follow one of `firsts`, and each sum's weights follow its place in `table`."""
        sums = [(own, first) for part, first in zip(parts, firsts, strict=False) for own in part.sums]
        bias = self.constant(f"{name}_bias", [own.bias for own, _ in sums], exact=True)
        first = self.constant(f"{name}_first", [at + own.terms.start + 1 for own, at in sums])
        last = self.constant(f"{name}_last", [at + own.terms.stop for own, at in sums])
        weights, place = self.constant(f"{name}_weights", table), self.constant(f"{name}_places", places + 1)
        if parts[0].terms == "products":
            term = f"{weights}[place + i - 1] * {values}[i]"
        else:
            term = f"{weights}[place + {values}[i]]"
        total = self.dialect.let(
            {"place": f"{place}[j]"}, self.dialect.total("i", f"{first}[j]", f"{last}[j]", term)
        )
        return self.step(
            f"{name}_sums", self.dialect.each("j", len(sums), f"{bias}[j] + coalesce({total}, 0)")
        )

    def _linked(self, name: str, parts: Sequence[Part], sums: str) -> str:
        dialect, n = self.dialect, self.n_classes
        n_members = len(parts[0].sums) // n
        value = f"{sums}[fold * {n} + k]"
        if parts[0].link == "shares":
            others = dialect.total("j", "2", str(n), f"{sums}[fold * {n} + j]")
            value = f"{value} - CASE WHEN k = 1 THEN {others} ELSE 0 END"
        elif parts[0].link == "votes":
            own = f"{sums}[(m - 1) * {n} + 1 : m * {n}]"
            total = dialect.total("k", "1", str(n), _exp(f"{sums}[(m - 1) * {n} + k] - top"))
            scale = dialect.let({"top": dialect.largest(own)}, f"top + ln({total})")
            scales = self.step(f"{name}_scales", dialect.each("m", len(parts) * n_members, scale))
            members = f"fold * {n_members} + 1", f"(fold + 1) * {n_members}"
            votes = dialect.total("m", *members, _exp(f"{sums}[(m - 1) * {n} + k] - {scales}[m]"))
            value = f"{votes} / {n_members}"
        if parts[0].link != "logits":
            value = f"ln(greatest({value}, {real(SMALLEST_PROBABILITY)}))"
        return dialect.each("k", n, dialect.total("fold", "0", str(len(parts) - 1), value))


def _exp(value: str) -> str:
    return f"exp(greatest({value}, {SMALLEST_EXPONENT}))"


def _starts(sizes: Sequence[int]) -> Index:
    return np.array([0, *accumulate(sizes)], np.int64)


def _leaves(part: Part) -> np.ndarray:
    """Shape (values per leaf, leaves): one for a booster, and one per class but the first for a forest."""
    return np.array([own.weights for own in (part.sums[1:] if part.link == "shares" else part.sums[-1:])])


def _joined(parts: Sequence[Part]) -> tuple[Nodes, list[Index]]:
    """All the parts' trees on all their inputs, and each part's roots in the order of its sums."""
    tested, bounds, roots, n_nodes, n_inputs = [], [], [], 0, 0
    for part in parts:
        assert part.nodes is not None
        tested.append(part.nodes.tested + n_inputs * part.nodes.is_split)
        bounds.append(part.nodes.bounds)
        roots.append(part.roots() + n_nodes)
        n_nodes, n_inputs = n_nodes + len(bounds[-1]), n_inputs + len(part.inputs)
    return Nodes(np.concatenate(tested), np.concatenate(bounds)), roots
