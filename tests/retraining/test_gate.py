"""The gate's rules, on made-up facts."""

from dataclasses import replace

import pytest

from brs.retraining.facts import Comparison, Estimate, Facts, NewRows, PairedTest, Rate
from brs.retraining.gate import decide


def month(challenger=0.75, champion=0.75, p=0.5, losses=(0.55, 0.55, 0.5), alone=None, **others):
    """The facts of a month with 3,000 new rows, against a champion whose record is .75."""
    auc, loss = PairedTest("AUC", challenger, champion, p), PairedTest("log loss", *losses)
    healthy = Facts(
        Estimate(0.75, 0.008),
        learnt=True,
        champion=3,
        champion_auc=0.75,
        new_rows=NewRows(Estimate(challenger, 0.01), champion, alone),
        comparison=Comparison("periods", 3000, auc, loss),
    )
    return replace(healthy, **others)


def rates(observed, recorded=0.4, predicted=0.4, error=0.01):
    return (Rate("The class 1", "the new rows", Estimate(observed, error), recorded, predicted),)


def validated(auc, error=0.008):
    return Estimate(auc, error)


QUIET = ("worse", "miscalibrated", "too_few_new_rows", "incompatible")
CASES = [
    ("not_worse", month()),
    ("not_worse", month(0.748, 0.75, 0.001)),
    ("not_worse", month(0.71, 0.71)),
    ("not_worse", month(rates=rates(0.46))),
    ("not_worse", month(rates=rates(0.6, predicted=0.58))),
    ("not_worse", month(rates=rates(0.6, error=0.08))),
    ("not_worse", month(0.92, 0.92, auc=validated(0.9), champion_gate_auc=0.91)),
    ("better", month(0.82, 0.75, 0.001, auc=validated(0.82))),
    ("better", month(0.75, 0.5, 0.001, rates=rates(0.6))),
    ("better", month(0.75, 0.3, 0.001, rates=rates(0.41))),
    ("better", month(0.6, 0.5, 0.001, alone=0.76, auc=validated(0.6))),
    ("worse", month(0.72, 0.75, 0.001)),
    ("miscalibrated", month(losses=(0.6, 0.55, 0.001))),
    ("no_better_than_chance", month(0.505, 0.5, alone=0.75)),
    ("collapse", month(0.57, 0.53, 0.001, alone=0.55)),
    ("collapse", month(auc=validated(0.6))),
    ("collapse", month(0.85, 0.85, auc=validated(0.85), champion_auc=0.97)),
    ("collapse", month(0.5, 0.5, auc=validated(0.5), learnt=False)),
    ("collapse", month(0.55, 0.55, dropped=("a",))),
    ("leap", month(0.97, 0.75, 0.001, auc=validated(0.97))),
    ("leap", month(0.95, 0.75, 0.001)),
    ("leap", month(auc=validated(0.97), same_data=True)),
    ("rate_jump", month(rates=rates(0.66))),
    ("rate_jump", month(rates=rates(0.2, recorded=None))),
    ("rate_jump", month(0.75, 0.25, 0.001, rates=rates(0.53, 0.47, 0.47))),
    ("leak", month(leaking=("last_purchase",))),
    ("column_dropped", month(0.6, 0.75, 0.001, auc=validated(0.6), dropped=("a",))),
    ("as_good", month(lost="It lacks 'a'.")),
    ("column_lost", month(lost="It lacks 'a'.", auc=validated(0.71))),
    ("worse", month(unpaired="The classes have changed.", auc=validated(0.71))),
    ("too_few_new_rows", month(comparison=None, new_rows=None)),
    ("incompatible", month(obstacle="It predicts another target.")),
    ("first", Facts(validated(0.7), learnt=True)),
    ("nothing_learnt", Facts(validated(0.51), learnt=False)),
]


@pytest.mark.parametrize(("code", "facts"), CASES)
def test_each_rule(code, facts):
    verdict = decide(facts)
    assert verdict.code == code, verdict.reason
    assert verdict.promote == (code in ("first", "better", "not_worse", "as_good", "column_dropped"))
    assert verdict.alarming == (not verdict.promote and code not in QUIET)


def test_reasons_give_the_figures_and_a_likely_cause():
    assert decide(month(rates=rates(0.66, 0.39, 0.41))).reason.startswith(
        "The class 1 is 66.0% of the new rows, where version 3 had 39.0% and expects 41.0%. Are outcomes not"
    )
    assert "relies most on 'status'" in decide(month(auc=validated(0.97), top_column="status")).reason
