"""The promotion gate: one pure function from measured facts to a decision."""

import math
from dataclasses import dataclass

from brs.errors import listing
from brs.retraining.facts import Comparison, Estimate, Facts, Rate

MIN_NEW_ROWS = 20  # Both in the commonest class and outside it.
SURE_Z = 3.0  # An alarm needs this many standard errors, as well as a size that matters.
ABOVE_CHANCE_Z = 1.645
LEAD_LEFT = 0.7  # With less of its lead over .5, an AUC has collapsed.
ERROR_RATIO = 2.5  # So has one with this many times the wrongly ordered pairs. With as many fewer, it leaps.
MIN_AUC_CHANGE = 0.05
NEW_PATTERN_GAIN = 0.03  # Neither missing rows nor early labels let a new model rank this much better.
MAX_ODDS_RATIO = 1.6  # Of a class's rate against the champion's record.
AUC_MARGIN, LOG_LOSS_MARGIN = 0.005, 0.02  # Smaller losses do not outweigh freshness. The second is a share.

PROMOTING = frozenset({"first", "column_dropped", "as_good", "better", "not_worse"})
ALARMING = frozenset(
    {"leak", "leap", "collapse", "rate_jump", "column_lost", "nothing_learnt", "no_better_than_chance"}
)
BY_HAND = "If the new model is the right one, use `brs promote`."


@dataclass(frozen=True)
class Verdict:
    code: str  # The rule that decided.
    reason: str

    @property
    def promote(self) -> bool:
        return self.code in PROMOTING

    @property
    def alarming(self) -> bool:
        """Whether the table looks broken, or both models fail on it."""
        return self.code in ALARMING


FIRST = Verdict("first", "There was no champion.")


def decide(facts: Facts) -> Verdict:
    """Return whether the new model may take the champion's place. The first rule that applies decides."""
    if facts.obstacle:
        return Verdict("incompatible", f"{facts.obstacle} {BY_HAND}")
    if facts.champion is not None and (alarm := _alarm(facts)):
        return Verdict(alarm.code, f"{alarm.reason} {BY_HAND}")
    # A change in the validated periods defeats validation by time, but not the fits on the new rows.
    if not facts.learnt and not _is_real_change(facts):
        why = "The new model has learnt nothing: its validated AUC is within chance of 0.5."
        return Verdict("nothing_learnt", why)
    if facts.champion is None:
        return FIRST
    if facts.dropped:
        return Verdict("column_dropped", f"The champion uses {listing(facts.dropped)}, which the job drops.")
    if why_not := facts.lost or facts.unpaired:
        return _by_own_aucs(facts, why_not)
    if facts.comparison is None:
        return Verdict(
            "too_few_new_rows",
            f"Only {facts.n_new:,} rows are new to version {facts.champion}, too few to tell: it takes "
            f"{MIN_NEW_ROWS} in the commonest class and {MIN_NEW_ROWS} outside it. {BY_HAND}",
        )
    return _by_paired_tests(facts, facts.comparison)


def has_collapsed(auc: Estimate, record: float) -> bool:
    """Whether an AUC is so far below the champion's record that no ordinary month explains it."""
    far = auc.value - 0.5 < LEAD_LEFT * (record - 0.5) or 1 - auc.value > ERROR_RATIO * (1 - record)
    return far and record - auc.value > max(MIN_AUC_CHANGE, SURE_Z * auc.error)


def _has_leapt(auc: Estimate, record: float) -> bool:
    far = ERROR_RATIO * (1 - auc.value) < 1 - record
    return far and auc.value - record > max(MIN_AUC_CHANGE, SURE_Z * auc.error)


def _alarm(facts: Facts) -> Verdict | None:
    """Return what looks broken in the table, if anything does."""
    if facts.leaking:
        return Verdict(
            "leak",
            f"The champion uses {listing(facts.leaking)}, which in this table gives the outcome away: was it "
            "read too late? If it always was, add it to `drop`.",
        )
    # On the very table of the champion, only a change of settings can have let a leak in.
    return _leap(facts) or (None if facts.same_data else _collapse(facts) or _rate_jump(facts))


def _leap(facts: Facts) -> Verdict | None:
    record = max(facts.champion_auc, facts.champion_gate_auc or 0)
    aucs = {"validated AUC": facts.auc, "AUC on the new rows": facts.new_rows and facts.new_rows.challenger}
    for name, auc in aucs.items():
        if auc and _has_leapt(auc, record):
            suspect = f" The new model relies most on {facts.top_column!r}." if facts.top_column else ""
            return Verdict(
                "leap",
                f"The {name} leapt to {auc.value:.3f}, from version {facts.champion}'s {record:.3f}. Is a "
                f"column known only after the outcome?{suspect}",
            )
    return None


def _collapse(facts: Facts) -> Verdict | None:
    record, new = facts.champion_auc, facts.new_rows
    best = new and max(new.challenger.value, new.champion or 0, new.alone or 0)
    if new and best and has_collapsed(Estimate(best, new.challenger.error), record):
        fall = f"On the new rows the best AUC is {best:.3f}"
    elif has_collapsed(facts.auc, record) and not _is_due_to_dropping(facts) and not _is_real_change(facts):
        fall = f"The validated AUC fell to {facts.auc.value:.3f}"
    else:
        return None
    cause = facts.lost or "Are labels or columns joined to the wrong customers?"
    return Verdict("collapse", f"{fall}, against version {facts.champion}'s {record:.3f}. {cause}")


def _is_due_to_dropping(facts: Facts) -> bool:
    """Whether the job drops columns, and the champion, which has them, still does well on this table."""
    auc = facts.champion_table_auc
    return bool(facts.dropped) and not (
        auc and has_collapsed(Estimate(auc, facts.auc.error), facts.champion_auc)
    )


def _is_real_change(facts: Facts) -> bool:
    """Whether the champion fails on the new rows, and the new model is significantly better there."""
    new, test = facts.new_rows, facts.comparison.main if facts.comparison else None
    if new is None or new.champion is None or test is None:
        return False
    fails = has_collapsed(Estimate(new.champion, new.challenger.error), facts.champion_auc)
    return fails and test.significant and test.gain > 0


def _rate_jump(facts: Facts) -> Verdict | None:
    new = facts.new_rows
    backwards = bool(new and new.champion and new.champion < 0.5 - SURE_Z * new.challenger.error)
    test = facts.comparison.auc if facts.comparison else None
    new_pattern = _is_real_change(facts) or (test and test.significant and test.gain > NEW_PATTERN_GAIN)
    if new_pattern and not backwards:  # New causes may well bring a new rate.
        return None
    for rate in facts.rates:
        swapped = backwards and _is_mirrored(rate)
        if swapped or _has_jumped(rate):
            before = {"had": rate.recorded, "expects": rate.predicted}
            record = " and ".join(
                f"{verb} {value:.1%}" for verb, value in before.items() if value is not None
            )
            cause = "Are the labels swapped?" if swapped else "Are outcomes not over yet, or rows missing?"
            return Verdict(
                "rate_jump",
                f"{rate.label} is {rate.observed.value:.1%} of {rate.where}, where version {facts.champion} "
                f"{record}. {cause}",
            )
    return None


def _has_jumped(rate: Rate) -> bool:
    """Whether a rate is far from the record, and the champion does not explain that by other customers."""
    expected, seen = [r for r in (rate.recorded, rate.predicted) if r is not None], rate.observed
    if not expected:
        return False
    nearest = min(max(seen.value, min(expected)), max(expected))
    far = abs(_log_odds(seen.value) - _log_odds(nearest)) > math.log(MAX_ODDS_RATIO)
    return far and abs(seen.value - nearest) > SURE_Z * seen.error


def _is_mirrored(rate: Rate) -> bool:
    before, seen = rate.recorded or rate.predicted or 0.5, rate.observed
    return abs(seen.value - (1 - before)) + SURE_Z * seen.error < abs(seen.value - before)


def _log_odds(share: float) -> float:
    return math.log((share + 1e-9) / (1 - share + 1e-9))


def _by_own_aucs(facts: Facts, why: str) -> Verdict:
    # A column that is lost only in the new rows hardly shows in the validated AUC.
    aucs = [facts.auc, *([facts.new_rows.challenger] if facts.new_rows else [])]
    auc = min(aucs, key=lambda estimate: estimate.value + 2 * estimate.error)
    passes = auc.value + 2 * auc.error >= facts.champion_auc
    return Verdict(
        "as_good" if passes else "column_lost" if facts.lost else "worse",
        f"{why} So their own AUCs decide: the new model's {auc.value:.4f} is "
        f"{'not ' if passes else ''}clearly below version {facts.champion}'s {facts.champion_auc:.4f}.",
    )


def _by_paired_tests(facts: Facts, comparison: Comparison) -> Verdict:
    auc, loss = comparison.auc, comparison.log_loss
    new = facts.new_rows and facts.new_rows.challenger
    if auc and auc.significant and -auc.gain > AUC_MARGIN:
        code, test, conclusion = "worse", auc, "it is worse"
    elif loss.significant and -loss.gain > LOG_LOSS_MARGIN * loss.champion:
        code, test = "miscalibrated" if auc else "worse", loss
        conclusion = "its probabilities are further from the truth" if auc else "it is worse"
    elif new and new.value - 0.5 <= ABOVE_CHANCE_Z * new.error:
        code, test, conclusion = "no_better_than_chance", comparison.main, "it does not beat chance there"
        if facts.new_rows and (alone := facts.new_rows.alone):
            conclusion += f". A model of the new rows alone reaches {alone:.3f}, so train on recent rows only"
    elif comparison.main.significant and comparison.main.gain > 0:
        code, test, conclusion = "better", comparison.main, "it is better"
    else:
        code, test, conclusion = "not_worse", comparison.main, "it is newer, and not clearly worse"
    return Verdict(
        code,
        f"On {comparison.rows}, the new model's {test.measure} is {test.challenger:.4f} and version "
        f"{facts.champion}'s is {test.champion:.4f} (p = {test.p_value:.2g}): {conclusion}.",
    )
