"""Run every scan for subgroups that the inputs allow, and say what they found."""

import math
from collections.abc import Iterator
from dataclasses import replace

from scipy.special import ndtri

from rulelens.auditing import (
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
from rulelens.auditing.checks.common.gaps import MINOR_SHARE, Unit, verdict
from rulelens.auditing.checks.common.learned import MOST_ROWS
from rulelens.auditing.checks.subgroups import disadvantage, excess
from rulelens.auditing.checks.subgroups.found import Subgroup
from rulelens.auditing.result import TOO_LITTLE, Harm
from rulelens.auditing.table import Cell
from rulelens.auditing.wording import abridged, percents
from rulelens.fairness.gaps import POWER
from rulelens.search.subgroups import MOST_SUBGROUPS

_DESCRIBED = 3  # flags, and leads; the table has the rest
_EXAMPLE_SHARE = 0.1  # of the rows: the size of subgroup for which the smallest detectable gap is stated
_FOUND_FROM = 4  # standard errors, on the half that is searched: about where a subgroup outscores the noise
_MEASURES = {
    "disadvantage": "outcome, against people like them",
    "impact": "outcome, against everyone else",
    "errors": "wrong decisions, against everyone else",
    "miscalibration": "favourable labels, against the same scores",
    "residuals": "estimate less truth, against everyone else",
}
_HELP = (
    "Each rule was found on half of the rows and confirmed on the other half. Its edges and its figures are then from "
    "all of them. A lead is real, but is not shown to depend on a protected attribute."
)


@check(
    "Subgroups",
    question="Is any corner of the table worse off?",
    topic="subgroup",
    position=48,
    per_attribute=False,
    share=2 * MINOR_SHARE,
    reads_rules=False,
    in_sweeps="on request",
)
def subgroups(population: Population, predictions: Predictions, context: Context) -> Result[tuple[Subgroup, ...]]:
    questions = excess.questions(population, predictions, context)
    contexts = [context.on(index) for index in range(len(context.attributes))]
    groups = [disadvantage.scannable(population, predictions, own) for own in contexts]
    scans = sum(len(question.directions) for question in questions) + sum(map(len, groups))
    alpha = context.alpha / max(scans, 1)

    found = [subgroup for question in questions for subgroup in excess.scan(question, population, context, alpha)]
    for own, codes in zip(contexts, groups, strict=True):
        if codes:
            found += disadvantage.scan(population, predictions, own, codes, alpha)
    figures = tuple(sorted(found, key=lambda subgroup: (not subgroup.flagged, -subgroup.strength)))
    flagged = any(subgroup.flagged for subgroup in figures)
    shown = tuple(subgroup for subgroup in figures if subgroup.n >= population.min_cell)
    findings = list(_findings(shown, predictions))
    if any(subgroup.flagged for subgroup in figures if subgroup not in shown):
        text = f"A subgroup of under {population.min_cell} people is flagged. To see it, give a lower --min-cell."
        findings.append(Finding("flag", text))
    closing = _sensitivity(population, predictions, alpha) if scans else _unscanned()
    if not flagged:
        findings.append(closing)
    gaps = [subgroup.own - subgroup.expected for subgroup in shown if subgroup.flagged]
    return Result(
        findings=findings,
        tables=[_table(shown, predictions)] if shown else [],
        metrics=verdict("subgroups", flagged, gaps),
        figures=figures,
        published=shown,
        harms=[_harm(subgroup, predictions) for subgroup in shown if subgroup.flagged],
        unjudged=TOO_LITTLE if not scans or closing.level == "caution" else "",
    )


def _harm(subgroup: Subgroup, predictions: Predictions) -> Harm:
    unit = Unit.of(predictions) if _is_amount(subgroup, predictions) else Unit()
    people = subgroup.n * unit.share(subgroup.own - subgroup.expected)
    briefly = replace(subgroup, rule=abridged(subgroup.source))
    return Harm(subgroup.source, people, f"Where {_described(briefly, predictions)}.")


def _findings(figures: tuple[Subgroup, ...], predictions: Predictions) -> Iterator[Finding]:
    for subgroup in [subgroup for subgroup in figures if subgroup.flagged][:_DESCRIBED]:
        yield Finding("flag", f"Where {_described(subgroup, predictions)}.")
    for subgroup in [subgroup for subgroup in figures if not subgroup.flagged][:_DESCRIBED]:
        yield Finding("note", f"A lead: where {_described(subgroup, predictions)}.")


def _described(subgroup: Subgroup, predictions: Predictions) -> str:
    opening = f"{subgroup.rule} ({subgroup.n:,} people)"
    if _is_amount(subgroup, predictions):
        own, expected = Number(subgroup.own).text, Number(subgroup.expected).text
        outcome = f"the mean {predictions.terms.amount} is {own}"
    else:
        own, expected = percents([subgroup.own, subgroup.expected])
        outcome = f"{predictions.terms.decided.good.noun} goes to {own}"
    match subgroup.kind:
        case "disadvantage":
            return f"{opening}, {outcome}, against about {expected} for people like them in other groups"
        case "impact":
            return f"{opening}, {outcome}, against {expected} for everyone else"
        case "errors":
            return f"{opening}, the error rate is {own}, against {expected} for everyone else"
        case "miscalibration":
            fault = "underrate" if subgroup.own > subgroup.expected else "overrate"
            text = f"the scores {fault} people: the true outcome was {predictions.terms.true.good.adjective} for {own}"
            return f"{opening}, {text}, against {expected} of everyone with such scores"
        case _:
            return f"{opening}, the estimate less the true amount is {own} on average, against {expected} elsewhere"


def _is_amount(subgroup: Subgroup, predictions: Predictions) -> bool:
    return predictions.task == "regression" and subgroup.kind != "miscalibration"


def _sensitivity(population: Population, predictions: Predictions, alpha: float) -> Finding:
    """For a gap between two halves of the subgroup, which is the best case for a comparison of groups."""
    checked = _EXAMPLE_SHARE * min(len(population), MOST_ROWS) / 2
    needed = max(-float(ndtri(alpha / MOST_SUBGROUPS)), _FOUND_FROM) + float(ndtri(POWER))
    gap, unit = needed * 2 * predictions.spread / math.sqrt(checked), Unit.of(predictions)
    missed = "any gap" if unit.spread is None and gap >= 1 else f"a gap under about {unit.size(gap)}"
    text = f"No subgroup is flagged, but {missed} in a subgroup of a tenth of the people could have been missed."
    return Finding("caution" if unit.is_coarse(gap / 2) else "note", text)


def _unscanned() -> Finding:
    return Finding("note", "No subgroups were sought, as there are too few people or nothing to tell them apart by.")


def _table(figures: tuple[Subgroup, ...], predictions: Predictions) -> Table:
    rows = []
    for subgroup in figures:
        unit = Unit.of(predictions) if _is_amount(subgroup, predictions) else Unit()
        reading = Text("flagged", tone="strong") if subgroup.flagged else Text("a lead")
        levels = [unit.level(subgroup.own), unit.level(subgroup.expected)]
        cells: list[Cell] = [
            Number(subgroup.n, "count"),
            _MEASURES[subgroup.kind],
            *levels,
            Number(subgroup.p_value, "p"),
            reading,
        ]
        rows.append(Row(subgroup.rule, cells, subgroup.flagged))
    return Table(["Where", "People", "Measure", "Theirs", "Compared with", "p", "Reading"], rows, help=_HELP)
