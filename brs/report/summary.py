"""The facts of one target's run, as plain values."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from brs.evaluation.comparison import against
from brs.evaluation.metrics import Metrics
from brs.report.answer import answer, suspicions
from brs.report.evidence import Evidence, gather
from brs.report.wording import clipped, percent
from brs.retraining.measuring import Judgement
from brs.tables.labels import Label
from brs.training.outcome import Outcome

TOP_VARIABLES = 20


@dataclass(frozen=True)
class ModelRow:
    name: str
    metrics: Metrics
    seconds: float
    against_saved: tuple[int, int, int]  # Classes with a significantly higher AUC, with a lower, and all.


@dataclass(frozen=True)
class Origin:
    """Which model a report is of, and where its rows came from."""

    name: str
    table: str
    trained: date
    dropped: tuple[str, ...] = ()


@dataclass(frozen=True)
class Summary:
    target: str
    class_counts: dict[Label, int]
    positive: Label | None
    n_folds: int
    saved: str
    models: tuple[ModelRow, ...]
    variables: list[str]  # The model's.
    columns: list[str]  # The table's columns behind them, the most relied on first.
    set_aside: dict[str, str]
    notices: tuple[str, ...]
    chance: float  # Morrison's proportional chance criterion.
    importances: dict[str, dict[str, float]]  # Per model that measured it: its top variables' z.
    judgement: Judgement | None
    answer: list[str]  # The result in plain words, a sentence each.
    population: dict[Label, float] | None  # With weights: what each class's rows stand for.
    evidence: Evidence
    origin: Origin | None

    @property
    def auc(self) -> float:
        return next(row.metrics.auc for row in self.models if row.name == self.saved)

    @property
    def headline(self) -> str:
        sizes = self.population or self.class_counts
        rows = f"{sum(self.class_counts.values()):,} rows"
        if self.population:
            rows += f" (weighted to {sum(sizes.values()):,.0f})"
        if self.positive is None:
            return f"{rows} in {len(sizes)} classes"
        share = sizes[self.positive] / sum(sizes.values())
        return f"{rows}; the positive class is {self.positive!r} ({percent(share)})"

    @property
    def significance(self) -> str:
        """One sentence on which models differ from the saved one; empty if there is no other."""
        verdicts: dict[str, list[str]] = {
            "significantly above": [],
            "significantly below": [],
            "level with": [],
        }
        for row in self.models:
            higher, lower, tested = row.against_saved
            for verdict, count in zip(verdicts, (lower, higher, tested * (not higher + lower)), strict=True):
                if count:
                    verdicts[verdict].append(
                        row.name + (f" ({count} of {tested} classes)" if tested > 1 else "")
                    )
        parts = [f"{verdict} {', '.join(names)}" for verdict, names in verdicts.items() if names]
        return f"By DeLong's test at 5%, the AUC of {self.saved} is {'; '.join(parts)}." if parts else ""

    @property
    def top_variables(self) -> str:
        """One sentence on the columns that the model relies on; empty if it has learnt nothing."""
        reliance = self.evidence.reliance
        if not reliance or not reliance.columns:
            return ""
        top = ", ".join(f"{clipped(name)} ({reliance.losses[name]:.3f})" for name in reliance.columns)
        return f"Top variables, by the AUC lost when one is shuffled: {top}."

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The models side by side, as a header and rows of text."""
        shown = {"AUC": "auc", "log loss": "log_loss", "Brier": "brier"}
        if self.positive is None:
            shown |= {"PCC": "pcc", "wPCC": "wpcc"}
        else:
            shown |= {"avg prec.": "average_precision", "top-10% lift": "top_decile_lift"}
        rows = [
            [
                row.name + (" (saved)" if row.name == self.saved else ""),
                *(
                    f"{getattr(row.metrics, key):.{2 if key == 'top_decile_lift' else 4}f}"
                    for key in shown.values()
                ),
                f"{row.seconds:.1f}",
            ]
            for row in self.models
        ]
        return ["model", *shown, "s"], rows

    def set_aside_by_reason(self) -> dict[str, list[str]]:
        grouped: dict[str, list[str]] = {}
        for name, reason in self.set_aside.items():
            grouped.setdefault(reason, []).append(name)
        return grouped


def summarise(
    outcome: Outcome,
    notices: Sequence[str] = (),
    judgement: Judgement | None = None,
    origin: Origin | None = None,
) -> Summary:
    problem, model = outcome.problem, outcome.model
    labels, evidence = problem.sample.labels, gather(outcome)
    sizes = np.bincount(labels.y, labels.weights, labels.n_classes)
    return Summary(
        target=model.target,
        class_counts=dict(zip(model.classes.labels, labels.counts().tolist(), strict=True)),
        positive=model.classes.positive_label,
        n_folds=sum(len(fold.held_out) > 0 for fold in problem.folds),
        saved=model.kind,
        models=tuple(
            ModelRow(c.name, c.metrics, c.seconds, against(evidence.comparisons, c.name, model.kind))
            for c in outcome.candidates
        ),
        variables=[variable.name for variable in model.variables],
        columns=model.columns,
        set_aside=problem.set_aside | dict.fromkeys(origin.dropped if origin else (), "named in --drop"),
        origin=origin,
        notices=tuple(dict.fromkeys([*suspicions(outcome, evidence, judgement), *notices, *problem.notices])),
        answer=answer(outcome, evidence, judgement),
        population=None
        if labels.weights is None
        else dict(zip(model.classes.labels, sizes.tolist(), strict=True)),
        evidence=evidence,
        judgement=judgement,
        chance=float(((sizes / sizes.sum()) ** 2).sum()),
        importances={
            name: table.head(TOP_VARIABLES).set_index("variable")["z"].to_dict()
            for name, table in evidence.importances.items()
        },
    )
