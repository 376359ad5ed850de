"""Random MultiNomial Logit: bagged MNLs, each on a random subset of the variables."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.table import Codes
from brs.binning.variables import Numeric, bin_of_code
from brs.models.additive import Design
from brs.models.encodings import Encoded, Encoding, TargetEncoder, encode, scaled_values
from brs.models.ensemble import Member, grow, vote
from brs.models.multinomial_logit import LogitLearner
from brs.models.scorer import Findings, Fitting, log_of
from brs.sample import Labels, Sample

MAX_INDICATORS = 12


@dataclass(frozen=True)
class Logits:
    encoding: Encoding
    offsets: Index  # Each variable's first column.
    members: tuple[Member, ...]

    def logits(self, codes: Codes) -> Floats:
        return log_of(vote(self.members, Design(self.encoding.apply(codes), self.offsets)))


def fit(fitting: Fitting) -> tuple[Logits, Findings]:
    encoding, design = linear_design(fitting.sample, fitting.rng)
    learner = logit_learner(design, fitting.sample.labels)
    grown = grow(learner, fitting.settings.rmnl, fitting.rng)
    return Logits(encoding, design.offsets, grown.members), grown.findings(
        learner, fitting.settings.importance
    )


def logit_learner(design: Design, labels: Labels) -> LogitLearner:
    """The penalty grows with the number of columns, so that the prior on their sum stays the same."""
    return LogitLearner(design, labels, l2=len(design.values))


def linear_design(sample: Sample, rng: np.random.Generator) -> tuple[Encoding, Design]:
    """Centred columns for a linear model, at least one per variable."""
    encoder = TargetEncoder(sample, rng)
    binary = sample.labels.n_classes == 2
    coded, groups = encoder.coded_categories(), []
    for v, (variable, codes) in enumerate(zip(sample.table.variables, sample.table.codes, strict=True)):
        shares = np.bincount(codes, minlength=variable.n_codes) / len(codes)
        filled = np.flatnonzero(shares)
        if isinstance(variable, Numeric):
            columns = [Encoded(v, scaled_values(variable, codes))]
            columns += _indicators(v, shares, filled[(filled == 0) | (filled > variable.n_ranges)])
            if v in coded:
                columns += encoder.columns(v)
            elif binary and np.count_nonzero(filled) > 2:
                columns += encoder.columns(v, bin_of_code(variable))
        elif len(filled) <= MAX_INDICATORS:
            columns = _indicators(v, shares, filled[:1] if len(filled) == 2 else filled)
        else:
            columns = encoder.columns(v)
        groups.append([_centred(column, shares) for column in columns])
    encoding, values = encode([column for group in groups for column in group], sample.table.codes)
    return encoding, Design(values, np.cumsum([0, *map(len, groups)]))


def _indicators(variable: int, shares: Floats, codes: Index) -> list[Encoded]:
    return [Encoded(variable, 2.0 * (np.arange(len(shares)) == code)) for code in codes]


def _centred(column: Encoded, shares: Floats) -> Encoded:
    mean = float(shares @ column.lookup)
    if column.training is None:
        return Encoded(column.variable, column.lookup - mean)
    # Log-ratios are small beside standardised values, and would otherwise be penalised far harder.
    return Encoded(column.variable, 3 * (column.lookup - mean), 3 * (column.training - mean))
