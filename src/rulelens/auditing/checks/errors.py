"""Errors: whether the decisions are wrong more often, or an amount is further off, for some groups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rulelens.auditing import (
    Attribute,
    Context,
    Finding,
    Number,
    Population,
    Predictions,
    Result,
    Row,
    Table,
    Text,
    check,
)
from rulelens.auditing.charts import MOST_MARKS, Dots, Mark
from rulelens.auditing.checks.common import harms
from rulelens.auditing.checks.common.gaps import (
    MINOR_SHARE,
    POINTS,
    Unit,
    closing_findings,
    flagged_with_figures,
    gap_table,
    mean_gaps,
    published,
    unjudged,
    verdict,
)
from rulelens.auditing.result import Harm
from rulelens.auditing.terms import Terms
from rulelens.auditing.wording import percents, some
from rulelens.fairness.gaps import Gap
from rulelens.fairness.groups import SMALL, Counts, Group
from rulelens.fairness.rates import ALPHA
from rulelens.tables.groups import group_name

PRACTICAL_SPREAD = 0.1  # of the true amounts' standard deviation

_ERRORS = {"wrongful_refusals": 1, "wrongful_approvals": 0}  # with the true label of the people who can meet each
_COLUMNS = {
    "tpr": Text("Selected, of the deserving", "true-positive rate"),
    "fpr": Text("Selected, of the others", "false-positive rate"),
    "ppv": Text("Deserving, of the selected", "precision"),
    "equal_opportunity": Text("Equal opportunity", "gap, points"),
    "equalised_odds": Text("Equalised odds", "gap, points"),
    "predictive_parity": Text("Predictive parity", "gap, points"),
}
_NO_LABELS = "With no true labels, it cannot tell whether the decisions are wrong more often for some groups."
_LIMIT = "Error rates take the labels as true. If the labels are biased, equal error rates repeat that bias."


@dataclass(frozen=True)
class Errors:
    """Gaps in wrongful refusals and wrongful approvals or, for amounts, in the mean of the estimate less the truth."""

    flagged: bool
    gaps: tuple[Gap, ...]


def _has_truth(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return (population.amounts if predictions.task == "regression" else population.labels) is not None


@check(
    "Error rates",
    question="Do mistakes fall more on one group?",
    position=20,
    can_flag=_has_truth,
    share=MINOR_SHARE,
    reads_rules=False,
    in_sweeps=True,
)
def errors(population: Population, predictions: Predictions, context: Context) -> Result[Errors]:
    attribute = context.attribute
    if not _has_truth(population, predictions, attribute):
        return Result(limits=[_NO_LABELS] if population.labels is None else [], unjudged="needs labels")
    judge = _of_decisions if population.amounts is None else _of_amounts
    gaps, result = judge(population, predictions, context)
    figures = Errors(any(gap.flagged for gap in gaps), gaps)
    shown = replace(figures, gaps=published(gaps, attribute))
    metrics = verdict("errors", figures.flagged, (gap.gap for gap in shown.gaps))
    return replace(result, metrics=metrics, limits=[_LIMIT], figures=figures, published=shown)


def _of_amounts(population: Population, predictions: Predictions, context: Context) -> tuple[tuple[Gap, ...], Result]:
    assert population.amounts is not None
    attribute, unit = context.attribute, Unit(float(np.nanstd(population.amounts)))
    practical = PRACTICAL_SPREAD * (unit.spread or 0)
    gaps = tuple(mean_gaps("residual", predictions.outcome - population.amounts, population, context, practical))
    shown = published(gaps, attribute)

    def describe(size: str, better: str) -> str:
        side = "lower" if predictions.sign > 0 else "higher"
        gap = f"their {predictions.terms.amount} is {size} {side} than for {better}"
        return f"The errors go against them: set beside the truth, {gap}."

    return gaps, Result(
        findings=[*_on_residuals(shown, attribute, unit), *closing_findings(shown, attribute, "in errors", unit)],
        tables=[gap_table("The estimate less the true amount, on average", shown, attribute, unit)],
        harms=list(harms.by_size(shown, attribute, predictions.sign, unit, describe)),
        unjudged=unjudged(gaps, unit),
    )


def _of_decisions(population: Population, predictions: Predictions, context: Context) -> tuple[tuple[Gap, ...], Result]:
    attribute = context.attribute
    counts = Counts(attribute.grouping, predictions.selected, population.labels, population.weights)
    gaps = tuple(_rate_gaps(counts, population.min_cell, context))
    shown = published(gaps, attribute)
    by_measure = {measure: [gap for gap in shown if gap.measure == measure] for measure in _ERRORS}
    return gaps, Result(
        findings=[
            *_on_rates(shown, attribute, predictions.terms),
            *closing_findings(shown, attribute, "in error rates", POINTS),
            *_on_base_rates(counts, attribute),
        ],
        tables=[
            gap_table("Wrongful refusals and wrongful approvals", shown, attribute, POINTS),
            _table(context.result_of("impact").published, population.weights is not None),
        ],
        harms=list(_harms(by_measure, counts, attribute, predictions.terms)),
        charts=list(_charts(by_measure, counts, attribute, predictions.terms)),
        unjudged=unjudged(gaps, POINTS),
    )


def _harms(gaps: dict[str, list[Gap]], counts: Counts, attribute: Attribute, terms: Terms) -> Iterator[Harm]:
    """Wrongful refusals come first. A group that has more of both kinds of error is not favoured, but badly judged."""

    def refused(own: str, others: str) -> str:
        among = f"of those whose true outcome was {terms.true.good.adjective}"
        return f"Their error rate is higher: {among}, {own} wrongly got {terms.decided.bad.noun}, against {others}."

    def approved(own: str, others: str) -> str:
        among = f"of those whose true outcome was {terms.true.bad.adjective}"
        rates = f"{own} got {terms.decided.good.noun} all the same, against {others}"
        return f"The error rate favours others: {among}, {rates}."

    undeserving, deserving, _ = counts.rows.sum(axis=1).T
    refusals = list(harms.by_level(gaps["wrongful_refusals"], attribute, -1, POINTS, deserving, refused))
    yield from refusals
    for harm in harms.by_level(gaps["wrongful_approvals"], attribute, 1, POINTS, undeserving, approved):
        if all(other.who not in (harm.who, *harm.against) for other in refusals):
            yield harm


def _charts(gaps: dict[str, list[Gap]], counts: Counts, attribute: Attribute, terms: Terms) -> Iterator[Dots]:
    if attribute.is_intersection:
        return
    for measure, own in gaps.items():
        label = _ERRORS[measure]
        flags = {attribute.grouping.labels.index(gap.group): gap.flagged for gap in own if gap.gap is not None}
        marks = []
        for code in sorted([attribute.reference, *flags])[:MOST_MARKS]:
            rate = counts.fnr(code) if label else counts.fpr(code)
            number = Number(rate.value, "percent", rate.interval)
            marks.append(Mark(group_name(attribute.grouping.labels[code]), number, flags.get(code, False)))
        if flags:
            truth, decision = _sides(label, terms)
            yield Dots(f"Of those whose true outcome was {truth}, the share who wrongly got {decision}", marks)


def _sides(label: int, terms: Terms) -> tuple[str, str]:
    """The true outcome of the people with this label, and the decision that is wrong for them."""
    if label:
        return terms.true.good.adjective, terms.decided.bad.noun
    return terms.true.bad.adjective, terms.decided.good.noun


def _rate_gaps(counts: Counts, min_cell: int, context: Context) -> Iterator[Gap]:
    attribute = context.attribute
    alpha = context.alpha / (len(_ERRORS) * attribute.comparisons)
    for measure, label in _ERRORS.items():
        people = counts.rows[:, :, label].sum(axis=1)
        rate = counts.fnr if label else counts.fpr
        for code, group in attribute.compared.items():
            gap = Gap(group, measure)
            is_private = min(people[code], people[attribute.reference]) < min_cell
            yield gap if is_private else gap.between(rate(code), rate(attribute.reference), alpha)


def _on_rates(gaps: tuple[Gap, ...], attribute: Attribute, terms: Terms) -> Iterator[Finding]:
    for measure, label in _ERRORS.items():
        flagged = [gap for gap, _ in flagged_with_figures(gaps) if gap.measure == measure]
        if not flagged:
            continue
        *shares, usual = percents([*(gap.own or 0 for gap in flagged), flagged[0].reference or 0])
        rates = some([f"{share} of “{group_name(gap.group)}”" for share, gap in zip(shares, flagged, strict=True)])
        truth, decision = _sides(label, terms)
        text = f"Of people whose true outcome was {truth}, {rates} wrongly got {decision}"
        opening = f"By {attribute.name}, {measure.replace('_', ' ')} are unequal."
        yield Finding("flag", f"{opening} {text}, against {usual} of “{attribute.reference_name}”.")


def _on_residuals(gaps: tuple[Gap, ...], attribute: Attribute, unit: Unit) -> Iterator[Finding]:
    listed = [
        f"{unit.size(value)} {'higher' if value > 0 else 'lower'} for “{group_name(gap.group)}”"
        for gap, value in flagged_with_figures(gaps)
    ]
    if listed:
        text = f"By {attribute.name}, set against the true amounts, the estimates are {some(listed)}"
        yield Finding("flag", f"{text} than for “{attribute.reference_name}”.")


def _on_base_rates(counts: Counts, attribute: Attribute) -> Iterator[Finding]:
    """The impossibility result of Chouldechova (2017), Fair prediction with disparate impact, Big Data 5(2)."""
    is_perfect = not counts.rows[:, 0, 1].any() and not counts.rows[:, 1, 0].any()
    if attribute.is_intersection or is_perfect:
        return
    usual = counts.base_rate(attribute.reference)
    gaps = [
        Gap(group, "base_rate").between(counts.base_rate(code), usual, ALPHA / attribute.comparisons)
        for code, group in attribute.compared.items()
        if min(counts.base_rate(code).size, usual.size) >= SMALL
    ]
    for gap, _ in flagged_with_figures(published(gaps, attribute))[:1]:
        own, against = percents([gap.own or 0, gap.reference or 0])
        text = f"The true label is favourable for {own} of “{group_name(gap.group)}” and {against} of "
        text += f"“{attribute.reference_name}”. With base rates so different, no model that makes mistakes can have "
        yield Finding(
            "note", f"{text}equal error rates and also mean the same for both; closing one gap opens another."
        )


def _table(figures: Any, weighted: bool) -> Table:
    def cell(group: Group, name: str) -> Number:
        is_rate = name in ("tpr", "fpr", "ppv")
        return Number(getattr(group, name), "percent" if is_rate else "points", getattr(group, f"{name}_interval"))

    rows = [
        Row(group.name, ["withheld"] if group.withheld else [cell(group, name) for name in _COLUMNS])
        for group in figures.groups
    ]
    title = "Errors against the true labels, weighted" if weighted else "Errors against the true labels"
    return Table(["Group", *_COLUMNS.values()], rows, title)
