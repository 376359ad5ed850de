"""What every kind of scorer is turned into, to be explained."""

from typing import Protocol

from brs.arrays import Floats
from brs.binning.table import Codes


class Part(Protocol):
    @property
    def reference(self) -> Floats:
        """The average customer's logits, per class."""

    def attribute(self, codes: Codes, direction: Floats, out: Floats) -> None:
        """Add to `out`, shape (rows, variables), each variable's share of `direction . (logits - reference)`.

        `direction` has shape (classes, rows), and sums to 0 over the classes.
        """
