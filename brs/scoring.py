"""Scoring a table block by block: the one path behind `brs score`, the Python API and the served model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
import pyarrow as pa

from brs.arrays import Floats, Index
from brs.binning.calendar import Calendar
from brs.binning.coder import Coder
from brs.binning.table import Codes
from brs.binning.variables import MISSING, Categorical, columns_of
from brs.contacts import mark_best
from brs.errors import InputError, listing
from brs.evaluation.drift import MIN_ROWS, Drift, bin_counts, measure_drift, missing_shares, score_counts
from brs.explain.contributions import Explainer
from brs.explain.reasons import Reasons
from brs.model import Model
from brs.tables.cells import as_text
from brs.tables.labels import is_blank
from brs.tables.source import Block, Source, match_columns, require_columns, source_notices
from brs.threads import stream_map

MAX_REASONS = 100


@dataclass(frozen=True)
class Scored:
    probabilities: Floats
    extras: Sequence[pa.Array]  # The other columns that were asked for, as stored.
    codes: Codes
    blank: np.ndarray  # Rows with nothing in any column that the model reads.
    bins: Floats  # See `bin_counts`.
    rare: Index  # Per variable.
    block: Block
    reasons: Sequence[pa.Array]


class Scoring:
    """One pass over one table. Once the pass is over, `notices` says what was odd about the table.

    Whoever gives reasons for many small tables can save time by keeping the model's `explainer`.
    """

    def __init__(
        self,
        model: Model,
        source: Source,
        calendar: Calendar | None = None,
        explainer: Explainer | None = None,
    ) -> None:
        self.model, self.source, self.explainer = model, source, explainer
        self.n_contacts: int | None = None  # Counted once `batches` has a `contact` column.
        self.n_rows = self._n_blank = 0
        self._coder = Coder(model.variables, source, calendar)
        self._bins = bin_counts(model, np.empty((len(model.variables), 0), np.uint16))
        self._scores = score_counts(model, np.empty((0, len(model.classes.labels))))
        self._rare = np.zeros(len(model.variables), np.int64)

    def blocks(self, extras: Sequence[str] = (), reasons: int = 0) -> Iterator[Scored]:
        wording = None
        if reasons:
            self.explainer = self.explainer or Explainer(self.model)
            wording = Reasons(self.explainer, reasons, self._coder)
        for scored in stream_map(
            partial(self._score, wording), self.source.blocks([*self._coder.columns, *extras])
        ):
            self.n_rows += len(scored.probabilities)
            self._n_blank += int(scored.blank.sum())
            self._rare += scored.rare
            self._bins += scored.bins
            self._scores += score_counts(self.model, scored.probabilities)
            yield scored

    def probabilities(self) -> Floats:
        none = np.empty((0, len(self.model.classes.labels)))
        return np.concatenate([none, *(scored.probabilities for scored in self.blocks())])

    def batches(
        self,
        id_column: str | None = None,
        *,
        every_row: bool = False,
        reasons: int = 0,
        top: int | None = None,
    ) -> Iterator[pa.RecordBatch]:
        """The table of scores, led by `id_column` or else by the model's id if the table has it.

        Unless `every_row`, a row with neither an id nor any value is a spreadsheet's padding, and is skipped.
        `top` marks that many rows to contact, in place of those above the model's cut-off.
        """
        ids, title = self._ids(id_column), self.id_title(id_column, reasons, top)
        cutoff = np.inf if top else self.model.contact_above
        batches = (self._batch(scored, title, cutoff, every_row) for scored in self.blocks(ids, reasons))
        for batch in mark_best(batches, top) if top else batches:
            if cutoff is not None:
                self.n_contacts = (self.n_contacts or 0) + int(batch["contact"].to_numpy().sum())
            yield batch
        if not self.n_rows:
            raise InputError(f"{self.source.name} has no rows.")

    def table(self, id_column: str | None = None, reasons: int = 0, top: int | None = None) -> pa.Table:
        """`batches` in one piece, with a row for every row."""
        return pa.Table.from_batches(list(self.batches(id_column, every_row=True, reasons=reasons, top=top)))

    def id_title(self, id_column: str | None, reasons: int, top: int | None) -> str | None:
        """The id's name in `batches`, or None if they have no id. Databases ignore its letter case."""
        _check_request(self.model, reasons, top)
        cutoff = np.inf if top else self.model.contact_above
        results = self._results(np.empty((0, len(self.model.classes.labels))), cutoff, [None] * reasons)
        taken = set(map(str.lower, results))
        return next((f"{own}_id" if own.lower() in taken else own for own in self._ids(id_column)), None)

    def missing_shares(self) -> Floats:
        """Per variable of the model."""
        return missing_shares(self.model, self._bins) if self.n_rows else np.zeros(len(self._rare))

    def drift(self) -> Drift | None:
        return measure_drift(self.model, self._bins, self._scores, self.n_rows)

    def notices(self) -> list[str]:
        model, notices = self.model, [*source_notices(self.source), *self._coder.notices()]
        drift = self.drift() if self.n_rows >= MIN_ROWS else None  # A row or two should not pay for it.
        names = np.array([variable.name for variable in model.variables], object)
        # Reported only where training makes so many blanks in a row all but impossible.
        gone = (self.missing_shares() == 1) & (model.missing_shares**self.n_rows < 1e-6)
        if gone.any() and self.n_rows > 1:
            notices.append(
                f"The model uses {listing(names[gone])}: filled in training, but empty in {self.source.name}."
            )
        if drift and drift.notice:
            notices.append(drift.notice)
        if self._n_blank:
            notices.append(
                f"{self._n_blank:,} rows have no value in any column that the model uses, and are scored as "
                "such. Is there a footer or padding in the table?"
            )
        if self._rare.any():
            worst = np.argsort(-self._rare, kind="stable")[: min(np.count_nonzero(self._rare), 3)]
            counts = ", ".join(f"{self._rare[v]:,} in {names[v]!r}" for v in worst)
            notices.append(
                f"{self._rare.sum():,} values are levels that training saw rarely or never ({counts}). "
                "They are scored as a rare level."
            )
        return notices

    def _ids(self, id_column: str | None) -> list[str]:
        if id_column:
            return require_columns([id_column], self.source, "named as the id")
        known = [self.model.id_column] if self.model.id_column else []
        return [name for name in match_columns(known, self.source) if name]

    def _score(self, reasons: Reasons | None, block: Block) -> Scored:
        variables = self.model.variables
        codes = self._coder.codes(block)
        rare = [
            np.count_nonzero(own == v.rare) if isinstance(v, Categorical) else 0
            for v, own in zip(variables, codes, strict=True)
        ]
        extras = block.columns[len(self._coder.columns) :]
        probabilities = self.model.probabilities(codes)
        return Scored(
            probabilities,
            extras,
            codes,
            (codes == MISSING).all(axis=0),
            bin_counts(self.model, codes),
            np.array(rare),
            block,
            reasons.of(block.columns, codes, probabilities) if reasons else (),
        )

    def _batch(
        self, scored: Scored, title: str | None, cutoff: float | None, every_row: bool
    ) -> pa.RecordBatch:
        columns = self._results(scored.probabilities, cutoff, scored.reasons)
        if title is None:
            return pa.record_batch(columns)
        ids = scored.extras[0]
        batch = pa.record_batch({title: as_text(ids, title) if ids.type == pa.uuid() else ids} | columns)
        if scored.blank.any() and not every_row:
            padding = scored.blank & is_blank(as_text(scored.extras[0], title))
            batch = batch.filter(~padding)
            n_skipped = len(scored.blank) - batch.num_rows
            self.n_rows -= n_skipped
            self._n_blank -= n_skipped
            self._bins -= bin_counts(self.model, scored.codes[:, padding])
            self._scores -= score_counts(self.model, scored.probabilities[padding])
        return batch

    def _results(
        self, probabilities: Floats, cutoff: float | None, reasons: Sequence[pa.Array]
    ) -> dict[str, pa.Array]:
        columns = self._score_columns(probabilities)
        if cutoff is not None:
            columns["contact"] = pa.array((columns["score"].to_numpy() > cutoff).astype(np.int64))
        return columns | {f"reason_{rank}": own for rank, own in enumerate(reasons, 1)}

    def _score_columns(self, probabilities: Floats) -> dict[str, pa.Array]:
        classes = self.model.classes
        if classes.positive is not None:
            scores = probabilities[:, classes.positive]
            return {"score": pa.array(scores), "decile": pa.array(self.model.deciles(scores))}
        columns = {
            f"p_{label}": pa.array(p) for label, p in zip(classes.labels, probabilities.T, strict=True)
        }
        return columns | {"prediction": pa.array(classes.labels).take(probabilities.argmax(axis=1))}


def named_columns(model: Model, *others: str | None) -> list[str]:
    """Return the columns by which a table's header is known: the model's, and any `others`."""
    return [*columns_of(model.variables), *filter(None, [model.id_column, *others])]


def _check_request(model: Model, reasons: object, top: object) -> None:
    if not isinstance(reasons, Integral) or not 0 <= int(reasons) <= MAX_REASONS:
        raise InputError(f"reasons must be a whole number from 0 to {MAX_REASONS}, not {reasons!r}.")
    if top is None:
        return
    if not isinstance(top, Integral) or int(top) < 1:
        raise InputError(f"top must be a whole number of rows, from 1, not {top!r}.")
    if model.classes.positive is None:
        raise InputError(
            f"--top needs one score to rank by, but {model.target!r} has more than two classes. "
            "Sort the scores by the p_ column of the class that you want."
        )
