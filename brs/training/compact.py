"""A small stand-in for a model that is too large for one SQL statement."""

from collections.abc import Callable, Sequence

from brs.model import Model
from brs.training.problem import Problem
from brs.training.validation import Candidate


def compact_model(
    problem: Problem, model: Model, candidates: Sequence[Candidate], assemble: Callable[[Candidate], Model]
) -> Model | None:
    return None
