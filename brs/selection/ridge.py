"""Regularised linear regression (RLR): section 3.1 of Nikulin and McLachlan.

The loss is `phi * n * |w|^2 + sum(xi * (y - X w - b)^2)`, with n the sum of the row weights xi.
The bias b is not penalised.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from brs.arrays import Floats, Index
from brs.binning.matrix import BinMatrix

TOLERANCE = 1e-3


class Matrix(Protocol):
    @property
    def shape(self) -> tuple[int, int]: ...

    def dot(self, weights: Floats, rows: Index) -> Floats: ...

    def transposed_dot(self, values: Floats, rows: Index) -> Floats: ...


class PlainMatrix:
    """Any dense or sparse matrix of numbers, with the products that `BinMatrix` has."""

    def __init__(self, values: Any) -> None:
        self.values = values
        self.shape = values.shape

    def dot(self, weights: Floats, rows: Index) -> Floats:
        return self._part(rows) @ weights

    def transposed_dot(self, values: Floats, rows: Index) -> Floats:
        return self._part(rows).T @ values

    def restricted(self, rows: Index) -> "PlainMatrix":
        return PlainMatrix(self._part(rows))

    def _part(self, rows: Index) -> Any:
        everything = len(rows) == self.shape[0] and bool((rows == np.arange(len(rows))).all())
        return self.values if everything else self.values[rows]


@dataclass(frozen=True)
class Linear:
    """Scores `X @ coef + intercept`: one column for two classes, else one per class."""

    coef: Floats
    intercept: Floats

    def scores(self, matrix: Matrix, rows: Index | None = None) -> Floats:
        return matrix.dot(self.coef, np.arange(matrix.shape[0]) if rows is None else rows) + self.intercept


def signs(y: NDArray[np.int32], n_classes: int) -> Floats:
    """The paper's labels in {-1, 1}: one column for two classes, else each class against the rest."""
    return np.where(y[:, None] == np.arange(int(n_classes == 2), n_classes), 1.0, -1.0)


class RidgeProblem:
    """RLR on some rows of a matrix. Columns outside `active` keep a coefficient of zero."""

    def __init__(
        self,
        matrix: Matrix,
        rows: Index,
        targets: Floats,
        weights: Floats | None = None,
        active: NDArray[np.bool_] | None = None,
    ) -> None:
        if isinstance(matrix, PlainMatrix):
            matrix, rows = matrix.restricted(rows), np.arange(len(rows))
        self.matrix, self.rows, self.targets = matrix, rows, targets
        self.xi = np.ones(len(rows)) if weights is None else weights
        self.n = self.xi.sum()
        self.active = (np.ones(matrix.shape[1], np.bool_) if active is None else active)[:, None]

    def conjugate_gradients(
        self, phi: float, tol: float = TOLERANCE, max_iter: int = 1000
    ) -> tuple[Linear, int]:
        """Solve the normal equations, with the bias centred out, until the residual is `tol` of its start."""
        precondition = self._preconditioner(phi)
        residual = self._project(self.targets)
        coef, fitted = np.zeros_like(residual), np.zeros_like(self.targets)
        goal = tol**2 * (residual**2).sum(axis=0)
        direction = precondition(residual)
        size = (residual * direction).sum(axis=0)
        iteration = 0
        while iteration < max_iter and ((residual**2).sum(axis=0) > goal).any():
            iteration += 1
            change = self.matrix.dot(direction, self.rows)
            image = self._project(change) + phi * self.n * direction
            step = _ratio(size, (direction * image).sum(axis=0))
            coef += step * direction
            fitted += step * change
            residual = residual - step * image
            eased = precondition(residual)
            size, previous = (residual * eased).sum(axis=0), size
            direction = eased + _ratio(size, previous) * direction
        return Linear(coef, self._mean(self.targets - fitted)), iteration

    def steepest_descent(
        self, phi: float, tol: float = TOLERANCE, max_iter: int = 1000
    ) -> tuple[Linear, int]:
        """The paper's solver (section 3.1.1): along the gradient g by the exact step, then the bias."""
        xi, penalty = self.xi[:, None], phi * self.n
        w = np.zeros((self.matrix.shape[1], self.targets.shape[1]))
        b = self._mean(self.targets)
        errors = self.targets - b  # y - u
        goal = tol**2 * ((2 * self._project(errors)) ** 2).sum(axis=0)
        iteration = 0
        while iteration < max_iter:
            g = 2 * penalty * w - 2 * self._project(errors)
            if ((g**2).sum(axis=0) <= goal).all():
                break
            iteration += 1
            s = self.matrix.dot(g, self.rows)
            delta = _ratio(
                (xi * s * errors).sum(axis=0) - penalty * (w * g).sum(axis=0),
                (xi * s**2).sum(axis=0) + penalty * (g**2).sum(axis=0),
            )
            w += delta * g
            errors -= delta * s
            shift = self._mean(errors)
            b, errors = b + shift, errors - shift
        return Linear(w, b), iteration

    def _preconditioner(self, phi: float) -> Callable[[Floats], Floats]:
        """For a binary matrix, the exact inverse of each variable's own block of the normal equations.

        With c the sizes of its bins, that block is diag(c + phi n) - c c' / n: Sherman and Morrison apply.
        """
        if not isinstance(self.matrix, BinMatrix) or not phi:
            return lambda residual: residual
        starts, widths = self.matrix.bin_offsets[:-1], np.diff(self.matrix.bin_offsets)
        sizes = self.matrix.transposed_dot(self.xi[:, None], self.rows) * self.active
        inverse = 1 / (sizes + phi * self.n)
        scaled = sizes * inverse
        remainder = self.n - np.add.reduceat(sizes * scaled, starts)
        return lambda r: (
            inverse * r + scaled * np.repeat(np.add.reduceat(scaled * r, starts) / remainder, widths, axis=0)
        )

    def _mean(self, values: Floats) -> Floats:
        return self.xi @ values / self.n

    def _project(self, values: Floats) -> Floats:
        centred = self.xi[:, None] * (values - self._mean(values))
        return self.matrix.transposed_dot(centred, self.rows) * self.active


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
