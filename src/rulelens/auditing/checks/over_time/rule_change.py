"""How the rules differ from those of an earlier report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from rulelens.auditing import Context, Finding, Population, Predictions, Result, Row, Table, check
from rulelens.auditing.checks.common.learned import outside_tiny_groups
from rulelens.auditing.wording import percents, some
from rulelens.errors import InputError
from rulelens.rules import Rule, RuleList
from rulelens.rules.fidelity import agreement
from rulelens.tables.columns import Column, letters
from rulelens.tables.spelling import key

_HELP = "Rules only approximate the decisions, so two audits of the same model can word them differently."


@dataclass(frozen=True)
class RuleChange:
    """The rules as text, and the columns that they test.

    Attributes
    ----------
    agreement
        The share of today's people to whom both lists give the same outcome or, for amounts, R². It is None if
        the earlier rules cannot be applied to today's table.
    """

    added: tuple[str, ...]
    removed: tuple[str, ...]
    kept: tuple[str, ...]
    features_added: tuple[str, ...]
    features_removed: tuple[str, ...]
    agreement: float | None


@check("Change", topic="change", position=34, per_attribute=False, can_flag=False)
def rule_change(population: Population, predictions: Predictions, context: Context) -> Result[RuleChange]:
    if context.baseline is None:
        return Result()
    before, after = context.baseline.rules, tuple(predictions.explained.rules)
    old, new = list(map(str, before)), list(map(str, after))
    figures = RuleChange(
        added=tuple(rule for rule in new if rule not in old),
        removed=tuple(rule for rule in old if rule not in new),
        kept=tuple(rule for rule in new if rule in old),
        features_added=_only_in(after, before),
        features_removed=_only_in(before, after),
        agreement=_agreement(before, population, predictions),
    )
    rows = [Row(rule, ["kept" if rule in old else "new"]) for rule in new] + [
        Row(rule, ["gone"]) for rule in figures.removed
    ]
    protected = {column for attribute in context.attributes for column in attribute.columns}
    findings = list(_findings(figures, protected, predictions))
    return Result(
        findings, [Table(["Rule", "Since the baseline"], rows, help=_HELP)], figures=figures, published=figures
    )


def _features(rules: Sequence[Rule]) -> dict[str, str]:
    return {letters(name): name for rule in rules for name in rule.features}


def _only_in(rules: Sequence[Rule], others: Sequence[Rule]) -> tuple[str, ...]:
    return tuple(name for spelling, name in _features(rules).items() if spelling not in _features(others))


def _agreement(before: Sequence[Rule], population: Population, predictions: Predictions) -> float | None:
    columns = tuple(Column(name, "unused") for name in population.X)
    try:
        old = RuleList(tuple(before), columns).predict(population.X)
    except InputError:  # A column is gone, or now holds another kind of thing.
        return None
    counted = outside_tiny_groups(population)
    old, new = old[counted], predictions.explained.outcomes[counted]
    if predictions.task == "regression":
        return float(agreement(old, new, regression=True))
    pairs = pd.DataFrame({"old": old, "new": new}, dtype=str).value_counts(dropna=False, normalize=True)
    return float(sum(share for (one, other), share in pairs.items() if key(one) == key(other)))


def _findings(figures: RuleChange, protected: set[str], predictions: Predictions) -> Iterator[Finding]:
    if not figures.added and not figures.removed:
        text = "The rules are those of the baseline."
    else:
        counts = f"{len(figures.kept)} kept, {len(figures.added)} new and {len(figures.removed)} gone"
        text = f"The rules differ from the baseline’s: {counts}."
    if figures.features_added:
        text += f" They now test {some(figures.features_added)}."
    if figures.features_removed:
        text += f" They no longer test {some(figures.features_removed)}."
    if figures.agreement is None:
        text += " The earlier rules cannot be applied to this table."
    elif predictions.task == "classification":
        text += f" The two lists agree on {percents([figures.agreement])[0]} of today’s people."
    yield Finding("caution" if protected.intersection(figures.features_added) else "note", text)
