"""What it takes to fit a version's kind of model again, on other folds."""

from pydantic import BaseModel

from brs.settings import Settings
from brs.training.outcome import Outcome


class Recipe(BaseModel, frozen=True):
    settings: Settings
    models: tuple[str, ...]
    features: frozenset[str]
    categorical: frozenset[str]
    keep: frozenset[str]

    @classmethod
    def of(cls, outcome: Outcome) -> "Recipe":
        roles = outcome.problem.roles
        return cls(
            settings=outcome.problem.settings,
            models=tuple(candidate.name for candidate in outcome.candidates),
            features=frozenset(roles.features) - {outcome.problem.calendar.time},
            categorical=roles.categorical,
            keep=roles.keep,
        )
