import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest

from brs.binning.learn import learn_variable
from brs.evaluation import details
from brs.evaluation.drift import Drift
from brs.evaluation.profit import Stakes
from brs.report import markdown, page
from brs.report.artifacts import REPORT, write_artifacts
from brs.report.summary import summarise
from brs.retraining.facts import Comparison, PairedTest
from brs.retraining.measuring import Champion, Judgement, judge, own_facts
from brs.settings import make_settings
from brs.tables.cells import read_cells
from brs.tables.frames import FrameTable
from brs.training import outcome as outcomes
from support import outcome_of

TAGS = set(
    "html head meta title style body header footer h1 h2 h3 p div span b i u ul li details summary figure "  # noqa: SIM905
    "figcaption table tr th td svg g text path polyline polygon circle".split()
)


class Page(HTMLParser):
    """A report's text. Reading it checks that the page is well formed, loads nothing and runs nothing."""

    def __init__(self, html):
        super().__init__()
        self.open, self.parts = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.parts).split())
        assert not self.open and not re.search(r"url\(|@import|\bnan\b|\binf\b", html)

    def handle_starttag(self, tag, attributes):
        assert tag in TAGS
        assert not [name for name, _ in attributes if re.match("on|src|.*href", name)]
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.parts += [data] * ("style" not in self.open)


def text_of(outcome, notices=(), judgement=None):
    bins = details.bins_by_variable(outcome)
    return Page(page.render(outcome, summarise(outcome, notices, judgement), bins)).text


def bins_of(outcome):
    return details.bin_shares(outcome, details.bins_by_variable(outcome))


def all_files(outcome, folder, notices=(), judgement=None):
    write_artifacts(outcome, summarise(outcome, notices, judgement), folder)
    return {path.name: path.read_text(encoding="utf-8") for path in folder.iterdir()}


@pytest.fixture(scope="module")
def churn(customers):
    return outcome_of(customers, id="customer_id", stakes=Stakes(100, 10))


def test_the_page_opens_with_the_answer_and_has_every_part(churn, tmp_path):
    summary, files = summarise(churn), all_files(churn, tmp_path)
    text = Page(files[REPORT]).text
    assert f"{churn.chosen.metrics.top_decile_lift:.1f} times as likely" in summary.answer[0]
    assert text.index(" ".join(summary.answer)) < 200
    parts = [
        "nothing suspicious",
        "Gains",
        "Lift by decile",
        "ROC",
        "Calibration",
        "Whom to contact",
        "Ratings",
    ]
    for part in [
        *parts,
        "DeLong",
        "committee (saved)",
        "two years",
        "Constant 1 country",
        "no earlier champion",
    ]:
        assert part in text
    assert f"Profit {churn.campaign.profit:,.0f}" in text
    assert summary.answer[0] in files["report.md"] and len(files["report.md"]) < 2500
    assert pd.read_csv(tmp_path / "deciles.csv")["lift"][0] == pytest.approx(
        churn.chosen.metrics.top_decile_lift
    )


@pytest.mark.parametrize(
    ("test", "passes", "words"),
    [
        (PairedTest("AUC", 0.8, 0.7, 0.001), True, "It beats the champion, version 3"),
        (PairedTest("AUC", 0.71, 0.7, 0.4), True, "It is level with the champion"),
        (PairedTest("AUC", 0.6, 0.7, 0.01), False, "It is behind the champion"),
        (None, False, "It was not tested against the champion"),
    ],
)
def test_the_champion_and_drift(churn, test, passes, words):
    drift = Drift(2500, 0.02, {"age": 0.01, "contract": 0.61}, ("contract",), False)
    comparison = test and Comparison("new rows", 900, test, PairedTest("log loss", 0.3, 0.3, 1))
    facts = replace(own_facts(churn), champion=3, champion_auc=0.7, comparison=comparison)
    judgement = Judgement(facts, drift)
    summary, text = summarise(churn, [drift.notice], judgement), text_of(churn, judgement=judgement)
    assert words in " ".join(summary.answer) and ("does not pass" in summary.answer[-1]) != passes
    assert summary.notices == (drift.notice,)
    assert judgement.verdict.reason in text and "contract 0.610 age 0.010" in text


def test_names_and_values_stay_text(customers, tmp_path):
    name, level, label = '<script>alert("x")</script>', "</td><img src=x onerror=y>", '"><b>{{ 7*7 }}'
    frame = customers.rename(columns={"contract": name, "country": "<i>", "churn": "</title>&amp;"})
    frame = frame.replace({"monthly": level, "yes": label})
    files = all_files(outcome_of(frame, "</title>&amp;", models="rlr"), tmp_path, ["<hr> [a](b)"])
    text = Page(files[REPORT]).text
    assert all(own in text for own in (name, level, label, "<i>", "</title>&amp;", "<hr>"))
    assert not re.search(r"[<\[]", files["report.md"])


def test_no_file_holds_one_customers_value(customers, tmp_path):
    frame = customers[["customer_id", "contract", "churn"]].assign(
        balance=np.arange(2500) % 3, email="none given"
    )
    frame.loc[:5, "balance"] = [7_654_321, 7_654_322, 7_654_323, 7_654_324, 7_654_325, 7_654_326]
    frame.loc[6:11, "email"] = "six.rows@example.com"
    frame.loc[20:59, ["customer_id", "email"]] = ["C1", "one.customer@example.com"]
    frame.loc[60:199, "email"] = "shared"
    outcome = outcome_of(frame, id="customer_id", models="rlr")
    spoilt = FrameTable(frame.assign(balance=[*map(str, range(2499)), "o'stray@example.com"]))
    (block,) = spoilt.blocks(["balance"])
    column = read_cells(block.columns, ["balance"], ".").column(0)
    notices = [learn_variable("balance", column, make_settings().binning).notice]
    dated = frame.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(frame.index % 300, "D"))
    champion = Champion(1, outcome_of(dated, id="customer_id", models="rlr").model, None)
    judgement = judge(outcome, champion, FrameTable(frame.assign(day="03/04/1987")))
    assert "cannot read" in judgement.verdict.reason
    files = all_files(outcome, tmp_path, notices, judgement)
    assert not [
        name
        for name, text in files.items()
        if re.search(r"example\.com|1987|C000|3,?827,?16|7,?654,?3", text)
    ]
    assert "stray@" in notices[0] and "not numbers count as missing" in files[REPORT]
    bins = bins_of(outcome).groupby("variable")
    assert bins["bin"].agg(list)[["balance", "email"]].tolist() == [
        ["0 or less", "1", "2 or more"],
        ["none given", "shared", "other levels"],
    ]
    assert (bins["rows"].sum() == 2500).all()


def test_missingness_and_weekdays_show_in_the_bins():
    rng = np.random.default_rng(0)
    blank, day = (
        rng.random(3000) < 0.3,
        pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(350, size=3000), "D"),
    )
    frame = pd.DataFrame(
        {"x": np.where(blank, np.nan, rng.normal(size=3000)), "day": day.strftime("%Y-%m-%d")}
    )
    outcome = outcome_of(frame.assign(churn=rng.random(3000) < 0.1 + 0.3 * blank), models="rlr")
    bins = bins_of(outcome).set_index(["variable", "bin"])
    assert bins.loc[("x", "missing"), "share_True"] == pytest.approx(0.4, abs=0.04)
    assert all(re.fullmatch(r"(up to|over|\S{1,8} to) \S{1,8}|missing", name) for name in bins.loc["x"].index)
    assert bins.loc[("day: weekday", "Monday"), "rows"] == (day.day_of_week == 0).sum()
    assert "dominates" not in text_of(outcome)


@pytest.mark.parametrize("copies", [1, 2])
def test_a_leak_below_the_guards_bar_is_pointed_out_and_ranked_first(customers, copies):
    noise = np.random.default_rng(0).normal(size=(copies, len(customers)))
    leaks = {f"status_{i}": 2.4 * (customers.churn == "yes") + own for i, own in enumerate(noise)}
    summary = summarise(outcome_of(customers.assign(**leaks), id="customer_id"))
    assert re.match(r"One column, 'status_\d', dominates", summary.notices[0])
    assert re.search(r"shuffled: status_\d", summary.top_variables) and summary.columns[0] in leaks


def test_weights_give_the_populations_figures(customers):
    weight = np.where(customers["churn"] == "yes", 1, 5)
    outcome = outcome_of(customers.assign(w=weight), weight="w", models="rlr", stakes=Stakes(100, 2))
    summary, rate = summarise(outcome), np.average(customers["churn"] == "yes", weights=weight)
    assert f"({rate:.1%})" in summary.headline and f"against {rate:.1%}" in summary.answer[1]
    monthly = customers["contract"] == "monthly"
    own = np.average(customers["churn"][monthly] == "yes", weights=weight[monthly])
    text = text_of(outcome)
    assert f"monthly {np.average(monthly, weights=weight):.1%} {own:.1%}" in text
    assert f"Of {weight.sum():,}" in text
    assert summary.chance == pytest.approx(rate**2 + (1 - rate) ** 2)


def test_noise_is_not_sold_as_a_result():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 500))).add_prefix("x")
    frame = frame.assign(shop=rng.integers(60, size=300).astype(str), churn=rng.random(300) < 0.3)
    outcome = outcome_of(frame, stakes=Stakes(100, 30))
    summary = summarise(outcome)
    assert "no better than chance" in summary.answer[0] and "pays" not in " ".join(summary.answer)
    assert "Nothing was learnt" in markdown.render(summary) and "is luck" in text_of(outcome)


def test_a_fall_in_the_latest_period_is_shown_and_pointed_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"]).assign(
        month=np.arange(4).repeat(1000)
    )
    frame["churn"] = (frame["a"] + frame["b"]) * (frame["month"] < 3) + rng.normal(size=4000) > 1
    outcome = outcome_of(frame, time="month", models="rlr")
    text = text_of(outcome)
    assert "AUC by period" in text and "in the latest period" in text and "2,000 of the later rows" in text
    assert all(f"{auc:.3f}" in text for auc in outcome.periods()["auc"])
    assert not summarise(outcome_of(frame[:3000], time="month", models="rlr")).notices


def test_an_auc_that_only_tells_periods_apart_is_pointed_out():
    rng, month = np.random.default_rng(0), np.arange(8).repeat(500)
    busy = np.isin(month, [1, 4, 5])
    frame = pd.DataFrame({"busy": busy, "x": rng.normal(size=4000), "month": month})
    frame["churn"] = rng.random(4000) < 0.1 + 0.4 * busy
    assert "from telling periods apart" in text_of(
        outcome_of(frame, time="month", models="rlr", preset="default")
    )


@pytest.mark.parametrize("n_classes", [3, 100])
def test_more_classes_and_a_very_wide_table_stay_small(n_classes, tmp_path):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=3000)
    frame = pd.DataFrame({"a": y % 10 + rng.normal(size=3000), "b": y // 10 + rng.normal(size=3000)})
    outcome = outcome_of(frame.assign(product=[f"<product {k}>" for k in y]), "product", models="nb")
    set_aside = {f"column {i}": "nearly empty" for i in range(15_000)}
    outcome = replace(outcome, problem=replace(outcome.problem, set_aside=set_aside))
    files = all_files(outcome, tmp_path, [f"Notice {i}." for i in range(15_000)])
    text = Page(files[REPORT]).text
    assert len(files[REPORT]) < 200_000 and len(files["report.md"]) < 2500
    assert f"right class for {outcome.chosen.metrics.pcc:.1%}" in text and "and 14,980 more" in text
    assert all(part in text for part in ("Confusion matrix", "Top-k", *(f"<product {k}>" for k in set(y))))
    assert pd.read_csv(tmp_path / "confusion.csv", index_col=0).to_numpy().sum() == 3000


def test_a_tall_tables_samples_stand_for_all_of_it(churn, monkeypatch):
    def figures(outcome):
        return details.comparisons(outcome)["auc_a"], bins_of(outcome).query("variable == 'contract'")

    all_aucs, all_bins = figures(churn)
    for name in ("TESTED_SCORES", "MIN_TESTED_ROWS"):
        monkeypatch.setattr(outcomes, name, 1200)
    monkeypatch.setattr(details, "DESCRIBED_ROWS", 1200)
    sampled = replace(churn)
    aucs, bins = figures(sampled)
    assert len(sampled.tested.rows) == 1200 and sampled.learnt_something and not bins.equals(all_bins)
    np.testing.assert_allclose(aucs, all_aucs, atol=0.015)
    np.testing.assert_allclose(bins[["rows", "share_yes"]], all_bins[["rows", "share_yes"]], rtol=0.1)


def odd_tables():
    rng = np.random.default_rng(0)
    x, month = rng.normal(size=600), np.arange(600) // 100
    y = np.where(x + rng.normal(size=600) > 0, "a", "b")
    yield "eight rows", {"x": x[:8], "churn": ["a", "b"] * 4}, {}
    yield "two positives", {"x": x, "churn": np.arange(600) < 2}, {"stakes": Stakes(5, 1)}
    yield "a class of two", {"x": x, "churn": np.where(np.arange(600) < 2, "c", y)}, {}
    yield "nobody pays", {"x": x, "churn": y}, {"stakes": Stakes(1, 5)}
    yield "everybody pays", {"x": x, "churn": y}, {"stakes": Stakes(1e9, 0)}
    yield "extremes", {"x": np.where(x > 1, np.inf, x * 1e-30), "z": np.round(x) * 1e39, "churn": y}, {}
    yield "a flawless model", {"x": x > 0, "z": month % 2, "churn": (x > 0) ^ (month % 2 > 0)}, {}
    yield "a period of one class", {"x": x, "t": month, "churn": np.where(month == 5, "a", y)}, {"time": "t"}
    yield (
        "a class that ends",
        {"x": x, "t": month, "churn": np.where(np.arange(600) < 30, "c", y)},
        {"time": "t"},
    )
    yield "few groups", {"x": x, "g": month, "churn": y}, {"group": "g"}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("columns", "roles"), [pytest.param(*own, id=name) for name, *own in odd_tables()])
def test_odd_tables_get_a_whole_report(columns, roles, tmp_path):
    files = all_files(outcome_of(pd.DataFrame(columns), models="rlr", **roles), tmp_path)
    assert "95% interval" in Page(files[REPORT]).text
    assert not re.search(r"\bnan\b|\binf\b", files["report.md"] + files["ratios.svg"])
