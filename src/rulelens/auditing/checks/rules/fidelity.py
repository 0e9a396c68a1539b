"""Fidelity: how closely the rules follow the decisions, and so whether they can be trusted to describe them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Context, Finding, Measurement, Number, Population, Predictions, Result, Row, Table, check
from rulelens.auditing.wording import percents, some
from rulelens.rules.fidelity import agreement, losses

FAITHFUL = 0.9
_MOST_COLUMNS_NAMED = 20


@dataclass(frozen=True)
class Fidelity:
    """How far the rules can be trusted.

    Attributes
    ----------
    fidelity, baseline
        How often the rules, and always giving the commonest outcome, agree with the decisions on the `held_out`
        rows, or on all rows if that is 0. For a regressor both are R².
    coverage
        The share of all rows that some rule matches.
    left_out
        The columns that were kept out of the rules, with the reason.
    precision
        For extracted rules that leave close calls undecided, their agreement where they do decide.
    """

    fidelity: float | None
    baseline: float | None
    held_out: int
    coverage: float | None
    left_out: dict[str, str]
    precision: float | None = None

    @property
    def is_faithful(self) -> bool:
        """Whether, where they decide, the rules mostly agree, and halve the errors of the commonest outcome."""
        agreeing = self.fidelity if self.precision is None else self.precision
        if agreeing is None or self.baseline is None:
            return False
        return agreeing >= FAITHFUL and 1 - agreeing <= (1 - self.baseline) / 2


@check(
    "Rules",
    question="What short list of rules comes closest to the decisions?",
    topic="rules",
    position=52,
    per_attribute=False,
    can_flag=False,
    in_sweeps=True,
    inline=True,
)
def fidelity(population: Population, predictions: Predictions, context: Context) -> Result[Fidelity]:
    figures = shown = _measure(population, predictions, np.ones(len(population), dtype=bool))
    if context.total_withheld:  # A share of everyone could give away the number selected in a withheld group.
        first = context.attributes[0]
        shown = _measure(population, predictions, ~np.isin(first.grouping.codes, list(first.withheld)))

    explanation = predictions.explained
    metrics = [
        Measurement("fidelity", figures.fidelity, "rate", better="higher"),
        Measurement("coverage", figures.coverage, "rate", better="higher"),
        Measurement("n_rules", len(explanation.rules), "count", better="lower"),
        Measurement("n_conditions", explanation.rules.n_conditions, "count", better="lower"),
    ]
    if explanation.abstains:
        metrics.append(Measurement("precision", figures.precision, "rate", better="higher"))
    if predictions.task == "regression":
        judged = judged_rows(population)
        error = losses(explanation.outcomes[judged], predictions.decisions[judged], regression=True).mean()
        metrics.append(Measurement("fidelity_mae", error, better="lower"))
        return Result(list(_findings(shown, _on_amounts)), [], metrics, figures=figures, published=shown)
    return Result(list(_findings(shown, _on_outcomes)), [_table(shown)], metrics, figures=figures, published=shown)


def judged_rows(population: Population) -> np.ndarray:
    return population.held_out if population.held_out.any() else ~population.held_out


def _measure(population: Population, predictions: Predictions, among: np.ndarray) -> Fidelity:
    explanation, decisions = predictions.explained, predictions.decisions
    judged = judged_rows(population) & among
    is_right = explanation.outcomes == decisions
    by_rules: float | None
    if predictions.task == "regression":
        by_rules = agreement(explanation.outcomes[judged], decisions[judged], regression=True)
        by_rules = None if np.isnan(by_rules) else by_rules
        baseline: float | None = 0.0
    else:
        by_rules = population.rate(is_right, judged).value
        shares = (population.rate(decisions == outcome, judged).value for outcome in predictions.classes)
        baseline = max(filter(None, shares), default=None)
    return Fidelity(
        fidelity=by_rules,
        baseline=baseline,
        held_out=int(population.held_out.sum()),
        coverage=population.rate(explanation.first >= 0, among).value,
        left_out=population.left_out if explanation.extracted else {},
        precision=population.rate(is_right, judged & (explanation.first >= 0)).value if explanation.abstains else None,
    )


def _findings(figures: Fidelity, describe: Callable[[float, float, str], str]) -> Iterator[Finding]:
    if figures.left_out:
        columns = [f"{name} ({reason})" for name, reason in figures.left_out.items()]
        yield Finding("note", f"Left out of the rules: {some(columns, _MOST_COLUMNS_NAMED)}.")
    if figures.fidelity is None or figures.baseline is None:
        yield Finding("caution", "There are too few rows, or too little variety, to say how faithful the rules are.")
        return
    text = describe(figures.fidelity, figures.baseline, _rows(figures))
    if figures.precision is not None:
        decided, agreeing = percents([figures.coverage or 0])[0], percents([figures.precision], 1)[0]
        text = (
            f"The rules decide {decided} of the people, and leave the close calls undecided. Where they decide, they "
        )
        text += f"give the same outcome as the decisions {agreeing} of the time, among {_rows(figures)}."
    elif figures.coverage is not None and figures.coverage < 1:
        text += f" No rule covers {percents([1 - figures.coverage], 1)[0]} of the rows, which count as mismatches."
    if figures.is_faithful:
        yield Finding("note", text)
    else:
        yield Finding("caution", f"{text} That is too unfaithful to trust them as a description of the decisions.")


def _on_outcomes(agreeing: float, baseline: float, rows: str) -> str:
    text = f"The rules give the same outcome as the decisions on {agreeing:.1%} of {rows}"
    return f"{text}; always giving the commonest outcome would match {baseline:.1%}."


def _on_amounts(explained: float, baseline: float, rows: str) -> str:
    return f"The rules explain {max(explained, 0):.1%} of the variance in the amounts (R²), on {rows}."


def _rows(figures: Fidelity) -> str:
    return f"{figures.held_out:,} rows that they were not made from" if figures.held_out else "the rows"


def _table(figures: Fidelity) -> Table:
    rows = [
        Row("The rules", [Number(figures.fidelity, "percent")]),
        Row("Always the commonest outcome", [Number(figures.baseline, "percent")]),
    ]
    if figures.precision is not None:
        rows.insert(0, Row("The rules, where they decide", [Number(figures.precision, "percent")]))
    return Table(["Agreement with the decisions", f"On {_rows(figures)}"], rows)
