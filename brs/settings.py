"""The method's settings, and the presets that name a choice of them.

This module imports nothing heavy: the command line reads it before it knows what it will be asked.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from brs.errors import InputError, suggestion
from brs.models.search import feature_range

Preset = Literal["fast", "default", "paper"]


def _checked_m(value: Any) -> Any:
    if value != "search":
        feature_range(value, 1)
    return value


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True
    )


class BinningSettings(Section):
    cuts: Literal["quantiles", "subintervals"] = "quantiles"
    """Cut numbers at quantiles, or merge 1,000 equal parts of their range as the paper does."""
    n_codes: int = Field(default=255, ge=2, le=4096)
    """About how many fine codes a number gets."""
    n_bins: int = Field(default=10, ge=2, le=255)
    """About how many bins a number gets in the binary matrix."""
    min_level_rows: int = Field(default=3, ge=1)
    """Rows that a category's level needs for a code of its own."""
    max_level_bins: int = Field(default=100, ge=1)
    """Most bins that one category gets."""
    min_bin_share: float = Field(default=0.002, ge=0, lt=1)
    """Secondary trimming: a bin with a smaller share of the rows is merged or left out."""
    min_filled_share: float = Field(default=0.01, ge=0, lt=1)
    """A column is set aside when a smaller share of its rows differ from its commonest value."""
    enough_filled_rows: int = Field(default=50, ge=0)
    """On tables of up to 1,000 columns this many differing rows are always enough; 0 turns that off."""
    zeros_are_empty: bool = False
    """Count zeros and blanks together as empty, as the paper does."""

    def min_bin_rows(self, n_rows: int) -> int:
        return max(min(round(self.min_bin_share * n_rows), 200), min(5, n_rows // 10), 1)


class SetSettings(Section):
    n_sets: int = Field(default=20, ge=1)
    """m in RS(alpha, beta, m)."""
    positive_share: float = Field(default=0.9, gt=0, le=1)
    """alpha, as a share of the rarer class."""
    k: float = Field(default=1.0, ge=1)
    """beta / alpha."""
    max_rows: int = Field(default=20_000, ge=2)
    """Most rows that a set takes from one class."""


class SelectionSettings(SetSettings):
    n_sets: int = Field(default=20, ge=2)
    """m in RS(alpha, beta, m)."""
    phi: float | None = Field(default=None, gt=0)
    """The ridge strength; unset, it is chosen on the rows that pilot sets leave out."""
    rating: Literal["max", "sum"] = "max"
    """A variable's rating: the largest of its bins' ratios, or their sum as in the paper."""
    gamma: float | None = Field(default=None, ge=0)
    """Keep the bins whose ratio is at least this."""
    n_bins: int | None = Field(default=None, ge=1)
    """Keep this many bins. With neither this nor gamma, shuffled labels decide how many variables stay."""
    min_variables: int = Field(default=100, ge=1)
    """Fewest variables that stay when shuffled labels decide."""
    max_variables: int = Field(default=400, ge=1)
    """Most variables that stay when shuffled labels decide."""
    max_pairs: int = Field(default=5, ge=0)
    """Most pairs of variables that are kept for mattering together."""


class BoostSettings(Section):
    depths: tuple[PositiveInt, ...] = Field(default=(4, 9), min_length=1)
    """The first is used, unless pilots show that it learns slowly and another does better."""
    learning_rate: float = Field(default=0.04, gt=0, le=1)
    """The step size for two classes; it is tripled for more."""
    max_rounds: int = Field(default=400, ge=1)
    """Most boosting rounds. Where pilots ask for more, the steps get longer instead."""
    max_bin: int = Field(default=64, ge=2)
    """Most thresholds per column."""
    column_share: float = Field(default=0.25, gt=0, le=1)
    """Share of the columns tried at each split."""
    l2: float = Field(default=10.0, ge=0)
    """Penalty on the leaves' values; a third of it for more than two classes."""
    inputs: Literal["encodings", "bins"] = "encodings"
    """Fine codes with target encodings, or the paper's bin indices."""


class ForestSettings(SetSettings):
    n_trees: int = Field(default=10, ge=1)
    """Trees per set."""
    n_bins: int = Field(default=150, ge=1)
    """How many of the best-rated bins the forest sees, per class beyond the first."""
    edges: bool = True
    """With a bin of numbers, the forest also sees whether a value is above each of its edges."""
    max_depth: int = Field(default=14, ge=1, le=64)
    """Most levels in a tree."""
    max_features: tuple[int, int] = (12, 17)
    """Each split tries a number of features drawn from this range."""
    min_rows: int = Field(default=40, ge=2)
    """A node with fewer rows is not split."""
    min_share: float = Field(default=0.0, ge=0, lt=1)
    """Nor is one with a smaller share of its set's rows."""
    min_improvement: float = Field(default=0.001, ge=0)
    """A split must remove this share of its node's Gini impurity."""


class EnsembleSettings(Section):
    n_estimators: int = Field(default=10, ge=1)
    """Members per fold."""
    max_features: Annotated[
        int | float | tuple[int, int] | Literal["sqrt", "search"], AfterValidator(_checked_m)
    ] = 0.9
    """m: a count, a share, a range from which each member draws its own, "sqrt", or "search"."""
    best_share: float = Field(default=1.0, gt=0, le=1)
    """Keep this share of the members, those with the best out-of-bag wPCC."""


class BayesSettings(EnsembleSettings):
    n_variables: int = Field(default=15, ge=0)
    """Members draw from this many of the best variables, per class beyond the first; 0 for all."""


class TreeSettings(Section):
    n_estimators: int = Field(default=100, ge=1)
    """Trees per fold."""
    max_features: Annotated[int | float | Literal["sqrt", "search"], AfterValidator(_checked_m)] = "sqrt"
    """m, the features tried at each split: a count, a share, "sqrt" or "search"."""
    min_leaf: int = Field(default=5, ge=1)
    """Fewest rows in a leaf."""
    balanced: bool = False
    """Draw as many rows of each class for every tree."""


class BlockSettings(Section):
    blocks: dict[str, tuple[str, ...]] = Field(default={})
    """Named lists of columns, which a wrapper adds one list at a time. Other columns are always used."""


class SvmSettings(Section):
    c: tuple[PositiveFloat, ...] = Field(default=(0.3, 1.0, 3.0, 10.0), min_length=1)
    """The grid of C."""
    gamma: tuple[PositiveFloat, ...] = Field(default=(0.1, 0.3, 1.0, 3.0), min_length=1)
    """The grid of gamma, as multiples of 1 / the inputs' total variance."""
    search_rows: int = Field(default=2000, ge=10)
    """Most rows that the grid search uses."""
    max_rows: int = Field(default=10_000, ge=10)
    """Most rows that the final machine is fitted on."""


class Settings(Section):
    folds: int = Field(default=5, ge=2, le=20)
    """Stratified cross-validation folds."""
    max_rows: int = Field(default=200_000, ge=1000)
    """Most rows that one fold learns from. The largest classes give way, and each fold draws its own."""
    importance: bool = False
    """Measure out-of-bag error and permutation importance, for RMNL, RNB and both forests."""
    binning: BinningSettings = BinningSettings()
    selection: SelectionSettings = SelectionSettings()
    logitboost: BoostSettings = BoostSettings()
    binary_rf: ForestSettings = ForestSettings(k=5, min_rows=4, min_share=0.003)
    rmnl: EnsembleSettings = EnsembleSettings()
    rnb: BayesSettings = BayesSettings(n_estimators=20, max_features=0.6)
    rf: TreeSettings = TreeSettings()
    mnl: BlockSettings = BlockSettings()
    svm: SvmSettings = SvmSettings()


_PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "fast": {
        "folds": 3,
        "selection": {"n_sets": 10},
        "logitboost": {"depths": [5], "learning_rate": 0.1, "max_rounds": 100, "max_bin": 32},
        "binary_rf": {"n_sets": 10, "k": 2, "min_share": 0.01},
        "rmnl": {"n_estimators": 5},
        "rnb": {"n_estimators": 10},
    },
    "paper": {
        "importance": True,
        "rf": {"n_estimators": 500, "max_features": "search", "min_leaf": 1, "balanced": True},
        "binning": {"cuts": "subintervals", "enough_filled_rows": 0, "zeros_are_empty": True},
        "selection": {
            "n_sets": 100,
            "phi": 0.01,
            "rating": "sum",
            "n_bins": 145,
            "max_pairs": 0,
            "max_rows": 10**9,
        },
        "logitboost": {"inputs": "bins", "depths": [3]},
        "binary_rf": {
            "edges": False,
            "n_sets": 100,
            "k": 1,
            "n_trees": 400,
            "min_rows": 100,
            "min_share": 0,
            "max_rows": 10**9,
        },
        "rmnl": {"n_estimators": 100, "max_features": "search", "best_share": 0.1},
        "rnb": {"n_variables": 0, "n_estimators": 100, "max_features": "search", "best_share": 0.1},
    },
}


def make_settings(preset: str = "default", overrides: Mapping[str, Any] | None = None) -> Settings:
    """A preset's settings, with overrides such as `{"selection": {"phi": 0.1}}`."""
    if preset not in _PRESETS:
        raise InputError(f"There is no preset {preset!r}. {suggestion(preset, _PRESETS)}")
    try:
        return Settings.model_validate(
            merge(merge(Settings().model_dump(), _PRESETS[preset]), overrides or {})
        )
    except ValidationError as error:
        raise explain(error, Settings) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if nested else value
    return merged


def explain(error: ValidationError, model: Any) -> InputError:
    """The first fault that pydantic found in a `model`, as one short message."""
    # Our own checks come first: pydantic's repeat the value, which may hold a password.
    fault = min(error.errors(), key=lambda own: own["type"] != "value_error")
    *path, last = [str(step) for step in fault["loc"]] or [""]
    name = ".".join([*path, last])
    if fault["type"] == "extra_forbidden":
        for step in path:
            kind = model.model_fields[step].annotation
            model = next(iter(get_args(kind)), kind)  # A section may be optional.
        return InputError(f"There is no setting {name!r}. {suggestion(last, model.model_fields)}")
    if fault["type"] == "missing":
        return InputError(f"The setting {name!r} is required.")
    if fault["type"] == "value_error":
        return InputError(str(fault["ctx"]["error"]))
    return InputError(f"The setting {name!r} cannot be {fault['input']!r}. {fault['msg']}.")
