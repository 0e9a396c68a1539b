"""The rules as a matrix of rules by features, with how far each rule can be trusted.

References
----------
Ming, Y., Qu, H. and Bertini, E. (2019). RuleMatrix: visualizing and understanding classifiers with rules. IEEE
Transactions on Visualization and Computer Graphics, 25(1).
"""

from dataclasses import dataclass, replace

import numpy as np

from rulelens.auditing import Context, Number, Population, Predictions, Result, Row, Table, Text, check
from rulelens.auditing.checks.rules.fidelity import judged_rows
from rulelens.auditing.table import Cell, Span
from rulelens.fairness.rates import Range, Rate
from rulelens.rules import AtLeast, Interval, Rule
from rulelens.rules.conditions import Rows, Test, tests_of
from rulelens.rules.fidelity import losses

_MOST_RULES = 32  # in the matrix, which is as many as RuleSearch can make
_HELP = (
    "Read from the top: the first rule whose every cell is met decides. A bar shows which part of the people meet that "
    "cell, with a number’s lowest values on the left. Agreement is how often the real decision is the rule’s, among "
    "the people that it decides and, where some were set aside, that it was not made from."
)


@dataclass(frozen=True)
class RuleAgreement:
    """The people that a rule decides, and its `agreement` on the `judged` ones. For amounts it has a mean `error`."""

    n: int
    judged: int
    agreement: float | None = None
    interval: Range | None = None
    error: float | None = None


@check("Rules", topic="rules", position=55, per_attribute=False, can_flag=False)
def rule_agreement(
    population: Population, predictions: Predictions, context: Context
) -> Result[tuple[RuleAgreement, ...]]:
    explanation = predictions.explained
    counted = np.ones(len(population), dtype=bool)
    for attribute in context.attributes:
        if not attribute.is_intersection:
            counted &= ~np.isin(attribute.grouping.codes, list(attribute.withheld))
    figures = tuple(
        _agreement(counted & (explanation.first == index), population, predictions)
        for index in range(len(explanation.rules))
    )
    return Result(tables=[_table(figures, population, predictions)], figures=figures, published=figures)


def _agreement(decided: np.ndarray, population: Population, predictions: Predictions) -> RuleAgreement:
    judged = decided & judged_rows(population) & (population.row_weights > 0)
    people, count = int(decided.sum()), int(judged.sum())
    if count < population.min_cell:
        return RuleAgreement(people, count)
    by_rules, real = predictions.explained.outcomes[judged], predictions.decisions[judged]
    weights = population.row_weights[judged]
    if predictions.task == "regression":
        return RuleAgreement(
            people, count, error=float(np.average(losses(by_rules, real, regression=True), weights=weights))
        )
    rate = Rate.of(np.asarray(by_rules == real, dtype=bool), np.ones(count, dtype=bool), weights)
    return RuleAgreement(people, count, rate.value, rate.interval)


def _table(figures: tuple[RuleAgreement, ...], population: Population, predictions: Predictions) -> Table:
    rules, table = list(predictions.explained.rules)[:_MOST_RULES], Rows(population.X)
    features = list(dict.fromkeys(name for rule in rules for name in rule.features))
    is_amount = predictions.task == "regression"
    rows = []
    for number, (rule, own) in enumerate(zip(rules, figures, strict=False), 1):
        outcome = Text(rule.conclusion, tone="good" if rule.outcome in predictions.favorable else "bad")
        trust = Number(own.error) if is_amount else Number(own.agreement, "whole percent", own.interval)
        cells: list[Cell] = [rule.conclusion if is_amount else outcome, Number(own.n, "count"), trust]
        cells += [_cell(rule, name, table) for name in features]
        rows.append(Row(str(number) if rule.conditions else "otherwise", cells))
    title = (
        "The rules, feature by feature"
        if len(figures) == len(rules)
        else f"The first {len(rules)} of {len(figures):,} rules"
    )
    return Table(
        ["Rule", "Outcome", "People", "Mean error" if is_amount else "Agreement", *features], rows, title, _HELP
    )


def _cell(rule: Rule, feature: str, table: Rows) -> Cell:
    tests = [test for test in tests_of(rule.conditions) if test.column == feature]
    if not tests:
        return ""
    votes = [own for own in rule.conditions if isinstance(own, AtLeast) and set(own.tests) & set(tests)]
    detail = "; ".join(f"one of {len(own.tests)} tests, of which {own.m} must hold" for own in votes)
    first, start = tests[0], 0.0
    if isinstance(first, Interval):
        start = float(np.mean(table.numbers(feature) <= first.low))
    end = min(start + float(first.holds(table).mean()), 1)
    return Span("; ".join(map(_without_column, tests)), detail, start=round(start, 2), end=round(end, 2))


def _without_column(test: Test) -> str:
    """The heading names the column, so `25 < age <= 60` is `25 < … <= 60`, and `age > 25` is `> 25`."""
    text = str(replace(test, column="…")).removeprefix("(").removeprefix("… ").replace(" or missing)", " or missing")
    return text.removeprefix("= ")
