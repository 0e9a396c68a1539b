"""Each measure along a column of periods or segments. A gap in one of them can vanish in the total."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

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
from rulelens.auditing.charts import MOST_MARKS, MOST_SERIES, Axis, Chart, Dots, Guide, Lines, Mark, Series
from rulelens.auditing.checks.common import harms, learned
from rulelens.auditing.checks.common.gaps import MINOR_SHARE, POINTS, closing_findings, is_single, unjudged
from rulelens.auditing.checks.over_time.levels import ByPeriod, levels_by_period, measure_named
from rulelens.auditing.result import TOO_LITTLE, Harm
from rulelens.auditing.table import Cell
from rulelens.auditing.wording import percents, quoted, shortened, some
from rulelens.fairness.change import as_estimate
from rulelens.fairness.gaps import Gap, under_four_fifths
from rulelens.fairness.groups import FOUR_FIFTHS, SMALL
from rulelens.fairness.rates import Range, Rate, ratio
from rulelens.tables.columns import Value
from rulelens.tables.groups import group_name
from rulelens.tables.periods import Periods

_HELP = (
    "Each row sets one group against the reference in one period or segment. A gap is the group’s figure less the "
    f"reference’s. A group is left out where it has under {SMALL} people."
)


@dataclass(frozen=True)
class Slice:
    """One group against the reference in one period. Its `gaps` start with the one in selection rates.

    It has none if either has too few people, or if it is `withheld`, in which case it keeps only its flag.
    """

    period: Value
    group: tuple[Value, ...]
    n: int
    impact_ratio: float | None = None
    impact_ratio_interval: Range | None = None
    flagged: bool = False
    gaps: tuple[Gap, ...] = ()
    withheld: bool = False


@dataclass(frozen=True)
class Along:
    column: str
    ordered: bool
    periods: tuple[Value, ...]
    slices: tuple[Slice, ...]


def _applies(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return population.periods is not None and is_single(population, predictions, attribute)


@check(
    "Periods and segments",
    question="Is there a gap in any one of them?",
    topic="impact",
    position=33,
    can_flag=_applies,
    share=MINOR_SHARE,
    reads_rules=False,
)
def by(population: Population, predictions: Predictions, context: Context) -> Result[Along]:
    attribute, periods = context.attribute, population.periods
    if periods is None or attribute.is_intersection:
        return Result()
    slices = tuple(_slices(periods, population, predictions, context))
    figures = Along(
        periods.grouping.name, periods.ordered, tuple(label for (label,) in periods.grouping.labels), slices
    )
    flagged = [own for own in slices if own.flagged and not own.withheld]
    rates = [own.gaps[0] for own in slices if own.gaps] or [Gap((), "impact")]
    may_be_low = any(
        own.n >= SMALL and under_four_fifths(own.impact_ratio, 1) for own in slices if own.impact_ratio is not None
    )
    table = _table(figures, attribute, predictions)
    return Result(
        findings=[
            *_findings(flagged, figures.column, attribute, predictions),
            *_on_unshown(figures, attribute),
            *(
                ()
                if any(own.flagged for own in slices)
                else closing_findings(rates, attribute, f"within any one {figures.column}", POINTS)
            ),
        ],
        tables=[table] if table.rows else [],
        figures=figures,
        published=figures,
        harms=[_harm(own, figures.column, attribute, predictions) for own in slices if own.flagged],
        charts=list(_charts(figures, attribute, predictions)),
        unjudged=TOO_LITTLE if may_be_low else unjudged(rates, POINTS),
    )


def _slices(periods: Periods, population: Population, predictions: Predictions, context: Context) -> Iterator[Slice]:
    attribute, levels = context.attribute, levels_by_period(population, predictions, context)
    alpha = context.alpha / (attribute.comparisons * len(periods.grouping.labels))
    sizes = attribute.grouping.tally(periods.grouping.codes + 1, len(periods.grouping.labels) + 1)[:, 1:]
    for period, (name,) in enumerate(periods.grouping.labels):
        for code, group in attribute.compared.items():
            if not sizes[code, period]:
                continue
            found = Slice(name, group, int(sizes[code, period]))
            codes = code, attribute.reference
            own, usual = levels.pair("impact", period, codes) or (None, None)
            if not isinstance(own, Rate) or not isinstance(usual, Rate):
                yield found
                continue
            selection = Gap(group, "impact").between(own, usual, alpha)
            is_low = selection.flagged and under_four_fifths(selection.own or 0, selection.reference or 0)
            if not levels.may_show("impact", period, codes):
                yield replace(found, flagged=is_low, withheld=True)
                continue
            others = [
                *_gaps(levels, period, code, attribute),
                *_like_for_like(period, code, population, predictions, context),
            ]
            value, interval = ratio(own, usual)
            gaps = (replace(selection, flagged=is_low), *others)
            yield replace(found, impact_ratio=value, impact_ratio_interval=interval, flagged=is_low, gaps=gaps)


def _gaps(levels: ByPeriod, period: int, code: int, attribute: Attribute) -> Iterator[Gap]:
    codes = code, attribute.reference
    for measure in list(levels.levels)[1:]:
        if (pair := levels.pair(measure, period, codes)) and levels.may_show(measure, period, codes):
            own, usual = map(as_estimate, pair)
            gap = own - usual
            yield Gap(attribute.compared[code], measure, own.value, usual.value, gap.value, gap.interval, gap.p_value)


def _like_for_like(
    period: int, code: int, population: Population, predictions: Predictions, context: Context
) -> Iterator[Gap]:
    overall = context.result_of("like_for_like").figures
    if population.periods is None or overall is None or not overall.rows:
        return
    attribute, rows = context.attribute, learned.known_rows(population, context).rows
    inside = np.flatnonzero(population.periods.grouping.codes[rows] == period)
    if len(inside) >= 2 * SMALL:
        gap = learned.adjustment(population, predictions, context).take(inside).gap(code, attribute.reference)
        if gap is not None:
            yield Gap(attribute.compared[code], "like_for_like", gap=gap.value, interval=gap.interval)


def _where(own: Slice, column: str) -> str:
    return f"{shortened(column)} is {quoted(str(own.period))}"


def _findings(flagged: list[Slice], column: str, attribute: Attribute, predictions: Predictions) -> Iterator[Finding]:
    listed = []
    for own in sorted(flagged, key=lambda own: -abs(own.gaps[0].gap or 0)):
        rate, usual = percents([own.gaps[0].own or 0, own.gaps[0].reference or 0])
        listed.append(f"{rate} of “{group_name(own.group)}” against {usual} where {_where(own, column)}")
    if listed:
        text = f"By {attribute.name}, set against “{attribute.reference_name}”, "
        text += f"“{predictions.favorable_name}” goes to {some(listed)}."
        yield Finding(
            "flag", f"{text} In each, the lower rate is under four fifths of the other, and unlikely to be chance."
        )


def _on_unshown(figures: Along, attribute: Attribute) -> Iterator[Finding]:
    for own in figures.slices:
        if own.withheld and own.flagged:
            yield Finding("flag", _withheld_flag(own, figures.column, attribute))
    if withheld := dict.fromkeys(quoted(str(own.period)) for own in figures.slices if own.withheld and own.n >= SMALL):
        text = f"Some figures for {some(list(withheld))} are withheld"
        yield Finding(
            "note", f"{text}, as they would give away the outcomes of a few people. To see them, give --min-cell 1."
        )
    judged = {own.period for own in figures.slices if own.n >= SMALL and (own.gaps or own.withheld)}
    if thin := [quoted(str(period)) for period in figures.periods if period not in judged]:
        yield Finding("caution", f"By {attribute.name}, there are too few people to compare in {some(thin)}.")


def _withheld_flag(own: Slice, column: str, attribute: Attribute) -> str:
    pair = f"{quoted(group_name(own.group))} and {quoted(attribute.reference_name)}"
    text = f"Where {_where(own, column)}, one of {pair} is selected at under four fifths of the other’s rate."
    return f"{text} The figures are withheld."


def _harm(own: Slice, column: str, attribute: Attribute, predictions: Predictions) -> Harm:
    if own.withheld:
        return Harm(None, 0, _withheld_flag(own, column, attribute))
    gap, code = own.gaps[0], attribute.grouping.labels.index(own.group)
    rates = {code: gap.own or 0, attribute.reference: gap.reference or 0}
    worse, better = sorted(rates, key=rates.__getitem__)
    share, others = harms.spell(rates, attribute, worse, [better], POINTS)
    text = f"Where {_where(own, column)}, {share} of them got {predictions.terms.decided.good.noun}, against {others}."
    return Harm(worse, own.n * abs(gap.gap or 0), text, (better,))


def _measures(figures: Along) -> list[str]:
    return list(dict.fromkeys(gap.measure for own in figures.slices for gap in own.gaps[1:]))


def _charts(figures: Along, attribute: Attribute, predictions: Predictions) -> Iterator[Chart]:
    sizeable = [own for own in figures.slices if own.n >= SMALL]
    for measure in ["impact", *_measures(figures)]:
        found = [(own, _number(own, measure, predictions)) for own in sizeable]
        drawn = [(own, number) for own, number in found if number.value is not None]
        title, guide = f"Gap in {measure_named(measure).name}", Guide(0, "no gap")
        if measure == "impact":
            title, guide = "Impact ratio", Guide(float(FOUR_FIFTHS), "four fifths")
        if drawn:
            draw = _lines if figures.ordered else _dots
            yield draw(f"{title}, against {attribute.reference_name}", guide, drawn, figures)


def _lines(title: str, guide: Guide, drawn: list[tuple[Slice, Number]], figures: Along) -> Lines:
    people: Counter[tuple[Value, ...]] = Counter()
    for own, _ in drawn:
        people[own.group] += own.n
    values = {(own.group, own.period): number.value for own, number in drawn}
    series = [
        Series(group_name(group), [(x, values.get((group, period))) for x, period in enumerate(figures.periods)])
        for group, _ in people.most_common(MOST_SERIES)
    ]
    x = Axis(figures.column, names=list(map(str, figures.periods)))
    return Lines(title, x, Axis("", drawn[0][1].form, guide), series)


def _dots(title: str, guide: Guide, drawn: list[tuple[Slice, Number]], figures: Along) -> Dots:
    """Segments have no order for a line to follow."""
    chosen = sorted(drawn, key=lambda pair: (not pair[0].flagged, -pair[0].n))[:MOST_MARKS]
    marks = [
        Mark(str(own.period), number, own.flagged, group_name(own.group))
        for own, number in drawn
        if (own, number) in chosen
    ]
    return Dots(title if len(chosen) == len(drawn) else f"{title} ({len(chosen)} of {len(drawn)})", marks, guide)


def _number(own: Slice, measure: str, predictions: Predictions) -> Number:
    if measure == "impact":
        return Number(own.impact_ratio, "ratio", own.impact_ratio_interval)
    gap = next((gap for gap in own.gaps if gap.measure == measure), Gap(own.group, measure))
    return measure_named(measure).unit(predictions).gap(gap.gap, gap.interval)


def _table(figures: Along, attribute: Attribute, predictions: Predictions) -> Table:
    measures = _measures(figures)
    columns: list[str | Text] = [
        figures.column,
        "Group",
        "People",
        "Selected",
        Text("The reference’s", attribute.reference_name),
        "Impact ratio",
    ]
    columns += [Text(f"Gap in {measure_named(measure).name}") for measure in measures]
    rows = []
    for own in figures.slices:
        if own.n < SMALL and not own.flagged:
            continue
        cells: list[Cell] = [group_name(own.group), Number(own.n, "count")]
        if own.gaps:
            cells += [Number(own.gaps[0].own, "percent"), Number(own.gaps[0].reference, "percent")]
            cells += [_number(own, measure, predictions) for measure in ["impact", *measures]]
        else:
            cells.append("withheld" if own.withheld else "too few")
        rows.append(Row(str(own.period), cells, own.flagged))
    return Table(columns, rows, help=_HELP)
