"""Which of a table's rows and customers a version was fitted on, from digests that stay in the registry."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from brs.tables.digests import BLANK, Digests, absorb
from brs.training.outcome import Outcome
from brs.training.record import DISTINCT, content_digests, occurrences


@dataclass(frozen=True)
class Seen:
    """Sorted digests of a model's training rows."""

    contents: Digests  # Of what the model sees of a row, so a new column or file format changes none.
    keys: Digests  # Of the groups or ids.
    coarse: bool  # Whether different customers often look alike, as in a table of a few categories.

    @classmethod
    def of(cls, outcome: Outcome) -> "Seen":
        problem, table = outcome.problem, outcome.problem.sample.table
        contents = content_digests(
            outcome.model.variables, (table.codes[v] for v in outcome.used), table.n_rows
        )
        keys = (
            np.empty(0, np.uint64) if problem.keys is None else np.sort(problem.keys[problem.keys != BLANK])
        )
        repeats = occurrences(contents)
        n_rows = len(contents) if problem.copies is None else problem.copies.max() + 1
        coarse = bool(np.count_nonzero(repeats == 0) < DISTINCT * n_rows)
        return cls(np.sort(_numbered(contents, repeats)), keys, coarse)

    def new_contents(self, contents: Digests) -> NDArray[np.bool_]:
        """In a coarse table, if training had three rows alike and there are now five, the last two are new.

        In any other they are copies.
        """
        repeats = occurrences(contents) if self.coarse else np.zeros(len(contents), np.int64)
        return ~_among(_numbered(contents, repeats), self.contents)

    def new_keys(self, keys: Digests) -> NDArray[np.bool_]:
        return ~_among(keys, self.keys)

    def save(self, path: Path) -> None:
        np.savez(path, contents=self.contents, keys=self.keys, coarse=self.coarse)

    @classmethod
    def load(cls, path: Path) -> "Seen":
        with np.load(path, allow_pickle=False) as stored:
            return cls(stored["contents"], stored["keys"], bool(stored["coarse"]))


def _numbered(digests: Digests, repeats: NDArray[np.int64]) -> Digests:
    """Make equal digests distinct, by mixing in how many of them came before."""
    out = digests.copy()
    absorb(out, repeats.view(np.uint64))
    return out


def _among(digests: Digests, known: Digests) -> NDArray[np.bool_]:
    if not len(known):
        return np.zeros(len(digests), np.bool_)
    return np.asarray(known.take(np.searchsorted(known, digests), mode="clip") == digests)
