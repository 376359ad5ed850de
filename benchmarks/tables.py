"""Large synthetic tables, written in blocks."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv


class Synthetic:
    """Heavy-tailed, mostly zero numbers and skewed categories, with 40 planted variables and 7% positives."""

    def __init__(self, filled: np.ndarray, n_categories: int) -> None:
        rng = np.random.default_rng(0)
        self.filled, self.levels = filled, np.exp(rng.uniform(1, 7, n_categories)).astype(int)
        self.names = [f"Var{i + 1}" for i in range(len(filled) + n_categories)]
        n_planted_categories = min(6, n_categories)
        self.numbers = rng.choice(np.flatnonzero(filled > 0.1), 40 - n_planted_categories, replace=False)
        self.categories = rng.choice(np.flatnonzero(self.levels < 100), n_planted_categories, replace=False)
        self.slopes = rng.uniform(0.25, 0.45, len(self.numbers)) * rng.choice([-1, 1], len(self.numbers))
        self.effects = [rng.normal(0, 0.4, self.levels[c]) for c in self.categories]
        self.planted = [self.names[i] for i in (*self.numbers, *(len(filled) + self.categories))]

    @classmethod
    def wide(cls) -> "Synthetic":
        """Like the KDD Cup's large set: 14,740 numbers, 3,300 over 1% filled, and 260 categories."""
        rng = np.random.default_rng(1)
        filled = np.concatenate(
            [np.exp(rng.uniform(np.log(0.011), 0, 3300)), rng.uniform(0, 0.1, 11_440) ** 2 * 0.8]
        )
        return cls(rng.permutation(filled), 260)

    @classmethod
    def tall(cls) -> "Synthetic":
        return cls(np.random.default_rng(1).uniform(0.1, 1, 85), 15)

    def write(self, path: Path, n_rows: int, seed: int) -> None:
        batches = self._batches(n_rows, np.random.default_rng(seed))
        first = next(batches)
        options = arrow_csv.WriteOptions(delimiter="\t", quoting_style="none", quoting_header="none")
        with arrow_csv.CSVWriter(path, first.schema, write_options=options) as writer:
            writer.write_batch(first)
            for batch in batches:
                writer.write_batch(batch)

    def _batches(self, n_rows: int, rng: np.random.Generator) -> Iterator[pa.RecordBatch]:
        size, bar = min(n_rows, 100_000, 75_000_000 // len(self.names)), None
        words = pa.array([f"c{level}" for level in range(self.levels.max())])
        slope_of = dict(zip(self.numbers.tolist(), self.slopes, strict=True))
        for _ in range(n_rows // size):
            risk, columns = rng.logistic(size=size), []
            for j, share in enumerate(self.filled):
                rows = rng.choice(size, rng.binomial(size, share), replace=False, shuffle=False)
                latent, values = rng.normal(size=len(rows)), np.zeros(size, np.int32)
                values[rows] = np.ceil(np.exp(np.minimum(2.5 + 1.8 * latent, 20)))
                if j in slope_of:
                    signal = np.zeros(size)
                    signal[rows] = 1 + latent
                    risk += slope_of[j] * signal / signal.std()
                columns.append(pa.array(values))
            codes = [(count * rng.random(size) ** 3).astype(int) for count in self.levels]
            risk += sum(effect[codes[c]] for c, effect in zip(self.categories, self.effects, strict=True))
            bar = np.quantile(risk, 0.93) if bar is None else bar
            columns += [*map(words.take, codes), pa.array((risk > bar).astype(np.int8))]
            yield pa.record_batch(columns, [*self.names, "y"])
