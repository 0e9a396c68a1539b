"""Disparate treatment: whether the black box gives otherwise identical people different outcomes."""

from collections.abc import Iterator
from dataclasses import replace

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
from rulelens.auditing.checks.common import harms
from rulelens.auditing.checks.common.gaps import (
    POINTS,
    Unit,
    closing_findings,
    flagged_with_figures,
    gap_table,
    verdict,
)
from rulelens.auditing.result import TOO_LITTLE, Harm
from rulelens.auditing.table import Cell
from rulelens.auditing.wording import percents, quoted, shortened, some
from rulelens.fairness.flipping.flips import Flips
from rulelens.fairness.flipping.subgroups import NEARLY_ALL, PRACTICAL_RATE, FlipSubgroup
from rulelens.fairness.flipping.treatment import FlipTest, Treatment
from rulelens.fairness.gaps import PRACTICAL_GAP, SMALLEST_GAP
from rulelens.tables.groups import group_name

_DESCRIBED = 2  # gaps, and subgroups, in a finding; the tables have the rest
_UNEVEN = 1.5  # times the mean change, from which a score's moves up and down are worth telling
_LIMIT = (
    "Changing only the protected value shows what the model does, not what would happen in the world. "
    "It can describe people who could not exist, and it cannot see bias that comes through a proxy."
)
_NO_MODEL = "With no model to question, it cannot tell whether identical people are treated differently by group."


def _is_an_input(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    blackbox = predictions.blackbox
    return blackbox is not None and attribute is not None and not set(attribute.columns).isdisjoint(blackbox.inputs)


@check(
    "Identical people",
    question="Does changing only the group change the answer?",
    position=30,
    can_flag=_is_an_input,
    reads_rules=False,
    in_sweeps=True,
)
def treatment(population: Population, predictions: Predictions, context: Context) -> Result[Treatment]:
    if predictions.blackbox is None:
        return Result(limits=[_NO_MODEL], unjudged="needs a model")
    attribute = context.attribute
    test = FlipTest(
        blackbox=predictions.blackbox,
        X=population.X,
        favorable=predictions.favorable,
        weights=population.weights,
        ignore=list(population.left_out),
        queries=context.queries,
        min_cell=population.min_cell,
        regression=predictions.task == "regression",
    )
    figures = test.examine(attribute.grouping, attribute.columns, attribute.reference, context.alpha, context.rng)
    shown = _published(figures, attribute)
    weighted = population.weights is not None
    findings = list(_findings(shown, attribute, predictions.favorable_name, weighted))
    tables = list(_tables(shown, attribute.reference_name, weighted))
    if figures.amounts:
        unit = Unit.of(predictions)
        findings += _on_amounts(shown, attribute, unit)
        title = f"The same {figures.rows:,} people, as another group instead of {attribute.reference_name}"
        tables.append(gap_table(title, figures.amounts, attribute, unit))
    # A model that does not read the attribute has a gap of exactly 0.
    gaps = [0.0, *(flips.decision_gap for flips in figures.comparisons), *(gap.gap for gap in figures.amounts)]
    return Result(
        findings=findings,
        tables=tables,
        metrics=verdict("treatment", figures.flagged, gaps),
        limits=[_LIMIT],
        figures=figures,
        published=shown,
        evidence=max((flips.evidence for flips in figures.comparisons), default=0),
        harms=list(_harms(shown, attribute, predictions)),
        unjudged=TOO_LITTLE if POINTS.is_coarse(figures.detectable or 0) else "",
    )


def _harms(figures: Treatment, attribute: Attribute, predictions: Predictions) -> Iterator[Harm]:
    """The figures are of everyone who was asked about, and not only of the group's own members."""
    opening = f"The model uses {shortened(attribute.name)} itself:"

    def describe(size: str, better: str) -> str:
        return f"{opening} {_shortfall(size, better, predictions)}."

    yield from harms.by_size(figures.amounts, attribute, predictions.sign, Unit.of(predictions), describe)
    for flips in figures.comparisons:
        corners = [found for found in figures.where if found.flagged and found.group == flips.group]
        if not flips.flagged and not corners:
            continue
        code = attribute.grouping.labels.index(flips.group)
        direction = _direction(flips) if flips.flagged else {"gains": 1, "loses": -1}.get(corners[0].direction, 0)
        worse, better = (attribute.reference, code) if direction > 0 else (code, attribute.reference)
        other = attribute.called(better)
        if flips.flagged:
            share, text = _effect(flips, other, figures.rows, predictions)
        else:
            share = corners[0].n * corners[0].rate / figures.rows
            text = f"where {corners[0].rule}, the same people get another outcome in this group than in {other}"
        people = attribute.grouping.sizes[code] * share
        yield Harm(worse, people, f"{opening} {text}.", (better,), ranked=direction != 0)


def _direction(flips: Flips) -> int:
    """1 if the group gains by it, -1 if it loses, and 0 if what changes is neither better nor worse."""
    if abs(flips.decision_gap) >= SMALLEST_GAP:
        return int(np.sign(flips.decision_gap))
    return int(np.sign(flips.score_gap or 0)) if abs(flips.score_gap or 0) >= PRACTICAL_GAP else 0


def _shortfall(size: str, better: str, predictions: Predictions) -> str:
    return f"{harms.shortfall(size, predictions, 'the same people')} in this group than in {better}"


def _effect(flips: Flips, better: str, rows: int, predictions: Predictions) -> tuple[float, str]:
    """The plainest thing that changes with the group, and its size as a share."""
    decisions, scores, shift = abs(flips.decision_gap), abs(flips.score_gap or 0), flips.shift
    if decisions >= SMALLEST_GAP:
        return decisions, _shortfall(POINTS.size(decisions), better, predictions)
    if scores >= PRACTICAL_GAP:
        return scores, f"the same people score {POINTS.size(scores)} in 100 worse in this group than in {better}"
    if shift is not None and shift.flagged:
        own, other = quoted(str(shift.as_group)), quoted(str(shift.as_reference))
        return (
            shift.n / rows,
            f"{percents([shift.n / rows])[0]} of people get {own} in this group, but {other} in {better}",
        )
    return flips.score_movement or 0, f"some people score better and some worse in this group than in {better}"


def _published(figures: Treatment, attribute: Attribute) -> Treatment:
    """Only the counts among a group's real members say anything about them."""
    withheld = {label for code, label in enumerate(attribute.grouping.labels) if code in attribute.withheld}
    comparisons = [
        replace(flips, members_lose=None, members_gain=None) if flips.group in withheld else flips
        for flips in figures.comparisons
    ]
    return replace(figures, comparisons=tuple(comparisons))


def _findings(figures: Treatment, attribute: Attribute, outcome: str, weighted: bool) -> Iterator[Finding]:
    name, reference = attribute.name, attribute.reference_name
    if not figures.reads:
        yield Finding("note", f"{name} is not among the model's inputs, so it can only act through a proxy.")
        return
    if not figures.comparisons:
        return
    if set(figures.columns) - set(attribute.grouping.columns):
        name += f" (as {some(figures.columns)})"
    ranked = sorted(figures.comparisons, key=lambda flips: -flips.changed)
    if not figures.flagged:
        yield Finding("note", _unflagged(ranked, name, figures))
        return

    # What raised the flag comes first. Other subgroups only say where a flagged gap lies.
    gaps = [flips for flips in ranked if flips.flagged][:_DESCRIBED]
    subgroups = [subgroup for subgroup in figures.where if subgroup.flagged]
    if not subgroups:
        subgroups = [subgroup for subgroup in figures.where if subgroup.group in {gap.group for gap in gaps}]
    sentences = [f"The model treats otherwise identical people differently by {name}."]
    sentences += [f"Of {figures.rows:,} people, {_changes(gap, reference, outcome, weighted)}." for gap in gaps]
    sentences += [_location(subgroup, reference, outcome) for subgroup in subgroups[:_DESCRIBED]]
    yield Finding("flag", " ".join(sentences))


def _on_amounts(figures: Treatment, attribute: Attribute, unit: Unit) -> Iterator[Finding]:
    listed = [
        f"{unit.size(value)} {'more' if value > 0 else 'less'} as “{group_name(gap.group)}”"
        for gap, value in flagged_with_figures(figures.amounts)
    ]
    if listed:
        text = f"The model treats otherwise identical people differently by {attribute.name}. On average they get"
        yield Finding("flag", f"{text} {some(listed)} than as “{attribute.reference_name}”.")
    yield from closing_findings(figures.amounts, attribute, "between identical people", unit)


def _unflagged(ranked: list[Flips], name: str, figures: Treatment) -> str:
    if ranked[0].changed:
        points = 100 * (figures.detectable or PRACTICAL_GAP)
        return (
            f"Changing only {name} changes up to {ranked[0].changed:,} of {figures.rows:,} decisions. "
            f"That is too few or too even to flag, which takes clear evidence of a gap of "
            f"{points:.0f} points, or of a subgroup in which most decisions change."
        )
    text = f"Changing only {name} changes no decision."
    if all(flips.score_interval == (0, 0) for flips in ranked):
        text += " Nor does it move any score, so check that the table spells its values as the model knows them."
    return text


def _changes(flips: Flips, reference: str, outcome: str, weighted: bool) -> str:
    name, shift = flips.name, flips.shift
    parts = []
    if flips.lose or flips.gain or shift is None:
        parts.append(
            f"{flips.lose:,} get “{outcome}” as “{reference}” but not as “{name}”, "
            f"and {flips.gain:,} the other way round"
        )
    if shift is not None and (shift.flagged or not parts):
        parts.append(
            f"{shift.n:,} get “{shift.as_reference}” as “{reference}” but “{shift.as_group}” as “{name}”, "
            f"and {shift.reverse:,} the other way round"
        )
    if weighted and flips.decision_gap:
        parts.append(f"weighted, the share selected changes by {abs(flips.decision_gap) * 100:.1f} points")
    if flips.score_gap is not None and flips.score_movement:
        direction = "worse" if flips.score_gap < 0 else "better"
        parts.append(f"as “{name}” their score is {abs(flips.score_gap) * 100:.1f} points {direction} on average")
    if flips.score_movement and flips.score_movement >= max(PRACTICAL_GAP, _UNEVEN * abs(flips.score_gap or 0)):
        points = flips.score_movement * 100
        parts.append(f"but it rises for some and falls for others, by {points:.1f} points on average")
    return "; ".join(parts)


def _location(subgroup: FlipSubgroup, reference: str, outcome: str) -> str:
    group = group_name(subgroup.group)
    often = "usually " if subgroup.rate > PRACTICAL_RATE else "sometimes "
    if subgroup.rate >= NEARLY_ALL:
        often = ""
    if subgroup.direction == "shifts":
        as_reference, as_group = subgroup.outcomes
        text = f"“{group}” {often}gets “{as_group}” where an identical “{reference}” gets “{as_reference}”"
    else:
        worse, better = (group, reference) if subgroup.direction == "loses" else (reference, group)
        text = f"“{worse}” is {often}refused where an identical “{better}” gets “{outcome}”"
    evidence = f"{subgroup.changed:,} of {subgroup.checked:,} such cases set aside to check this"
    return f"{text} when {subgroup.rule} ({evidence})."


def _tables(figures: Treatment, reference: str, weighted: bool) -> Iterator[Table]:
    weighting = "weighted" if weighted else ""
    if figures.comparisons:
        has_shifts = any(flips.shift for flips in figures.comparisons)
        columns: list[str | Text] = ["As", "Lose selection", "Gain selection"]
        if has_shifts:
            columns.append("Other changes")
        columns += [Text("Net change, points", weighting), Text("Score change, points", weighting)]
        columns += [Text("Its real members", "lose / gain / all"), "p", "Reading"]
        rows = [Row(flips.name, _flip_cells(flips, has_shifts), flips.flagged) for flips in figures.comparisons]
        yield Table(columns, rows, f"The same {figures.rows:,} people, as another group instead of {reference}")
    if figures.where:
        columns = ["Where it happens", "Who", "People", "Changed, on rows set aside", Text("Share", weighting)]
        yield Table(columns, [Row(found.rule, _subgroup_cells(found), found.flagged) for found in figures.where])


def _flip_cells(flips: Flips, has_shifts: bool) -> list[Cell]:
    cells: list[Cell] = [Number(flips.lose, "count"), Number(flips.gain, "count")]
    if has_shifts:
        shift = flips.shift
        commonest = f"{shift.as_reference} → {shift.as_group}: {shift.n:,}" if shift else ""
        cells.append(Text(f"{flips.changed - flips.lose - flips.gain:,}", commonest))
    members = "withheld"
    if flips.members_lose is not None:
        members = f"{flips.members_lose:,} / {flips.members_gain:,} / {flips.members:,}"
    return [
        *cells,
        Number(flips.decision_gap, "points", flips.decision_interval),
        "no scores" if flips.score_gap is None else Number(flips.score_gap, "points", flips.score_interval),
        members,
        Number(flips.p_value, "p"),
        Text("flagged", tone="strong") if flips.flagged else "not flagged",
    ]


def _subgroup_cells(subgroup: FlipSubgroup) -> list[Cell]:
    who = f"{group_name(subgroup.group)} {subgroup.direction} {' → '.join(map(str, subgroup.outcomes))}"
    checked = "real members" if subgroup.among == "members" else "people"
    if subgroup.among != "all":
        checked += " with the outcome to lose" if subgroup.outcomes else " selected as the better-treated group"
    return [
        who.strip(),
        Number(subgroup.n, "count"),
        Text(f"{subgroup.changed:,} of {subgroup.checked:,}", checked),
        Number(subgroup.rate, "whole percent", subgroup.interval),
    ]
