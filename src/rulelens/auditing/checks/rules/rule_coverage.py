"""Which rules decide more of one group than of another, and how much of the gap arises at each."""

from dataclasses import dataclass, replace

from rulelens.auditing import Attribute, Context, Number, Population, Predictions, Result, Row, Table, Text, check
from rulelens.auditing.checks.impact.figures import Impact
from rulelens.auditing.table import Cell
from rulelens.fairness.coverage import Coverage, RuleShare
from rulelens.fairness.proxies import STRONG

_HELP = (
    "The first rule that matches decides. The coverage gap is how much more or less of a group a rule decides than "
    "of the reference group. Its part of the gap is how much of the difference in selection arises at that rule, "
    "because it catches more of one group than of the other among those who reach it."
)


@dataclass(frozen=True)
class RuleRow:
    """One rule against one attribute: the protected columns and proxies that it tests, and its share of each group."""

    protected: tuple[str, ...]
    proxies: tuple[str, ...]
    groups: tuple[RuleShare, ...]


@check("Rules", topic="rules", position=60, can_flag=False)
def rule_coverage(population: Population, predictions: Predictions, context: Context) -> Result[tuple[RuleRow, ...]]:
    decided = context.result_of("impact").published
    if decided is None or predictions.task == "regression":
        return Result(figures=(), published=())
    attribute, explanation = context.attribute, predictions.explained
    strong = [proxy.feature for proxy in context.result_of("proxies").figures or () if proxy.strength >= STRONG]
    coverage = Coverage.of(explanation.rules, explanation.first, attribute.grouping, population.weights)
    rows = []
    for index, shares in enumerate(coverage.rule_shares(attribute.reference, predictions.favorable)):
        # There is one more row than there are rules if some people match none.
        tested = explanation.rules[index].features if index < len(explanation.rules) else ()
        protected = tuple(feature for feature in tested if feature in attribute.columns)
        if explanation.abstains:  # The undecided are neither selected nor refused, so the rules make no gap.
            shares = tuple(replace(share, share_of_gap=None) for share in shares)
        rows.append(RuleRow(protected, tuple(feature for feature in tested if feature in strong), shares))
    shown = tuple(_published(row, attribute) for row in rows)
    return Result(tables=[_table(shown, decided, predictions)], figures=tuple(rows), published=shown)


def _published(row: RuleRow, attribute: Attribute) -> RuleRow:
    shares = []
    for code, share in enumerate(row.groups):
        if code in attribute.withheld:
            shares.append(RuleShare())
        elif attribute.reference in attribute.withheld:
            shares.append(RuleShare(share.n, share.share))
        else:
            shares.append(share)
    return replace(row, groups=tuple(shares))


def _least_selected(decided: Impact) -> int | None:
    """The code of the group that falls furthest short in all, if possible one that is large enough to judge."""
    usual = decided.reference_group.selection_rate or 0
    ranked = [
        (group.too_small, group.n * (group.selection_rate - usual), code)
        for code, group in enumerate(decided.groups)
        if group.group != decided.reference and group.selection_rate is not None
    ]
    return min(ranked)[-1] if ranked else None


def _table(figures: tuple[RuleRow, ...], decided: Impact, predictions: Predictions) -> Table:
    rules, worst = predictions.explained.rules, _least_selected(decided)
    rows = []
    for index, row in enumerate(figures):
        label, outcome = "no rule", Text("undecided")
        if index < len(rules):
            rule = rules[index]
            label = f"{index + 1}. {rule.premise}"
            outcome = Text(rule.conclusion, tone="good" if rule.outcome in predictions.favorable else "bad")
        cells: list[Cell] = [outcome]
        if worst is not None:
            share = row.groups[worst]
            cells += [Number(share.gap, "points", share.gap_interval), Number(share.share_of_gap, "whole percent")]
        protected = f"{', '.join(row.protected)} itself" if row.protected else ""
        proxies = f"proxy: {', '.join(row.proxies)}" if row.proxies else ""
        rows.append(Row(label, [*cells, Text(protected, proxies, "strong") if protected else proxies]))
    if worst is None:
        return Table(["Rule", "Outcome", "Tests"], rows, help=_HELP)
    title = f"{decided.groups[worst].name} against {decided.reference_group.name}"
    return Table(["Rule", "Outcome", "Coverage gap, points", "Part of the gap", "Tests"], rows, title, _HELP)
