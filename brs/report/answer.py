"""A run's result in plain words, and what about it deserves a second look."""

import numpy as np

from brs.evaluation.gains import Z95
from brs.evaluation.profit import Campaign
from brs.report.evidence import Evidence
from brs.report.wording import amount, clipped, p_value, percent
from brs.retraining.measuring import Judgement
from brs.training.guards import LEAK_AUC, leak_notices
from brs.training.outcome import CHANCE_Z, NOTHING_LEARNT, Outcome

NOTABLE_FALL = 0.03
NOTABLE_GAP = 0.05


def answer(outcome: Outcome, evidence: Evidence, judgement: Judgement | None) -> list[str]:
    ranking = _more_classes if outcome.model.classes.positive is None else _two_classes
    sentences = ranking(outcome, evidence)
    if not evidence.learnt:
        sentences.insert(0, "The model ranks rows no better than chance could.")
    elif outcome.campaign:
        sentences.append(_campaign(outcome.campaign))
    return [*sentences, *_champion(judgement)]


def suspicions(outcome: Outcome, evidence: Evidence, judgement: Judgement | None) -> list[str]:
    """The gravest first."""
    auc, reliance, found = outcome.chosen.metrics.auc, evidence.reliance, []
    if not evidence.learnt:
        found.append(NOTHING_LEARNT)
    if reliance and (column := reliance.dominant):
        found.append(
            f"One column, {clipped(column)!r}, dominates the model: with its values shuffled, the AUC falls "
            f"from {auc:.2f} to about {auc - reliance.losses[column]:.2f}. If it is known only after the "
            "outcome, train again with it in --drop."
        )
    elif evidence.learnt and auc >= LEAK_AUC:
        found.append(
            f"An AUC of {auc:.3f} is rare for customers' behaviour. Check that the top variables are known "
            "before the outcome."
        )
    found += leak_notices(outcome.problem.set_aside)
    drift = judgement.drift.notice if judgement and judgement.drift else None
    return [*found, *filter(None, [_decline(evidence), _between_periods(auc, evidence), drift])]


def _two_classes(outcome: Outcome, evidence: Evidence) -> list[str]:
    (gains,) = evidence.gains.values()
    low, high = gains.lift_interval
    event = f"{clipped(outcome.model.target)} = {clipped(outcome.model.classes.positive_label)}"
    return [
        f"The top 10% by score are {gains.lifts[0]:.1f} times as likely as a random pick to have {event} "
        f"(95% interval {low:.1f} to {high:.1f}).",
        f"Their rate is {percent(gains.rates[0])} against {percent(gains.rate)}, and they hold "
        f"{percent(gains.cumulative[0])} of all such cases.",
    ]


def _more_classes(outcome: Outcome, evidence: Evidence) -> list[str]:
    assert evidence.confusion is not None
    hits, guessing = evidence.confusion.hit_rates, evidence.confusion.guessing
    lift = outcome.chosen.metrics.top_decile_lift
    halves = [np.ptp(own.lift_interval) / 2 for own in evidence.gains.values()]
    half = np.linalg.norm(halves) / len(halves)  # As if the classes' errors were independent.
    k = min(3, len(hits) - 1)
    return [
        f"The model's first choice is the right class for {percent(hits[0])} of rows, against "
        f"{percent(guessing[0])} for always naming the commonest.",
        f"The right class is among its first {k} for {percent(hits[k - 1])}.",
        f"For the average class, the top 10% by its score are {lift:.1f} times as likely as a random pick "
        f"to belong to it (95% interval {max(lift - half, 0):.1f} to {lift + half:.1f}).",
    ]


def _campaign(campaign: Campaign) -> str:
    stakes = f"At {amount(campaign.stakes.value)} a response and {amount(campaign.stakes.cost)} a contact"
    if not campaign.contacts:
        return f"{stakes}, it pays to contact nobody."
    best, blanket = (amount(1000 * x / campaign.population) for x in (campaign.profit, campaign.curve[-1]))
    if campaign.contacts == campaign.population:
        return f"{stakes}, it pays to contact everybody, for a profit of {best} per 1,000 scored."
    return (
        f"{stakes}, it pays to contact the top {percent(campaign.contacts / campaign.population)}: "
        f"a profit of {best} per 1,000 scored, against {blanket} for contacting all."
    )


def _champion(judgement: Judgement | None) -> list[str]:
    if judgement is None or judgement.facts.champion is None:
        return ["There is no earlier champion to compare it with."]
    verdict, comparison = judgement.verdict, judgement.facts.comparison
    champion = f"the champion, version {judgement.facts.champion}"
    gate = f"It {'passes' if verdict.promote else 'does not pass'} the gate for promotion."
    if verdict.alarming:
        return ["Check the table.", verdict.reason, gate]
    if comparison is None:
        return [f"It was not tested against {champion}.", verdict.reason, gate]
    test = comparison.log_loss if verdict.code == "miscalibrated" else comparison.main
    standing = "is level with" if not test.significant else "beats" if test.gain > 0 else "is behind"
    return [
        f"It {standing} {champion}: {test.measure} {test.challenger:.3f} against {test.champion:.3f} on "
        f"{comparison.rows} ({p_value(test.p_value)}).",
        gate,
    ]


def _decline(evidence: Evidence) -> str | None:
    periods = evidence.periods[np.isfinite(evidence.periods["standard_error"].to_numpy(float))]
    if len(periods) < 2 or periods.index[-1] != evidence.periods.index[-1]:
        return None
    aucs, errors = periods["auc"].to_numpy(), periods["standard_error"].to_numpy()
    error = np.hypot(errors[-1], np.linalg.norm(errors[:-1]) / len(errors[:-1]))
    if aucs[:-1].mean() - aucs[-1] <= max(CHANCE_Z * error, NOTABLE_FALL):
        return None
    return (
        f"The AUC fell to {aucs[-1]:.2f} (\u00b1{Z95 * errors[-1]:.2f}) in the latest period, from "
        f"{aucs[:-1].mean():.2f} before it. New rows may do no better."
    )


def _between_periods(auc: float, evidence: Evidence) -> str | None:
    """A campaign picks among one period's rows, and gains nothing from knowing which periods are good."""
    periods = evidence.periods[evidence.periods["auc"].notna()]
    if len(periods) < 2 or not evidence.learnt:
        return None
    within = np.average(periods["auc"], weights=periods["validated_rows"])
    if auc - within <= max(CHANCE_Z * evidence.auc_error, NOTABLE_GAP):
        return None
    return (
        f"Within a period the AUC averages {within:.2f}, against {auc:.2f} over all of them. Part of the "
        "lift comes from telling periods apart, which a single campaign cannot use."
    )
