"""Change: whether a gap is wider than in an earlier report, or than in earlier periods."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from operator import add
from typing import Any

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
from rulelens.auditing.checks.common.gaps import DIGITS
from rulelens.auditing.checks.over_time.comparison import Change, Times
from rulelens.auditing.checks.over_time.levels import Levels, levels_by_period, measure_named
from rulelens.auditing.intake.baseline import Standing, group_key, standing_of
from rulelens.auditing.result import TOO_LITTLE, Harm
from rulelens.auditing.table import Cell
from rulelens.auditing.wording import quoted, some
from rulelens.fairness.change import Level
from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import FOUR_FIFTHS, SMALL
from rulelens.fairness.rates import ALPHA, Rate
from rulelens.tables.groups import group_name

_MAIN_SHARE = (
    0.6  # of the chance of a false flag, for the impact ratios of single attributes. All else shares the rest.
)
_DESCRIBED = 2  # changes in a finding; the table has the rest
_PRIVATE_DIGITS = 2
_FEWEST_TO_HALVE = 4  # periods
_COARSE = -math.log(FOUR_FIFTHS)  # A test that could miss a fall from parity to four fifths has not shown much.
_COMPARED = ("treatment", "amounts", "like_for_like", "calibration", "errors", "classes")  # the checks, beside impact
_READINGS = {
    "wider": Text("wider, flagged", tone="strong"),
    "narrower": Text("narrower"),
    "same": Text("no clear change"),
}
_HELP = (
    "Each row follows one gap, from the side of the group that it goes against. It is called wider or narrower only if "
    "it moved further than chance would move it, and by enough to matter."
)
_LIMIT = "A gap that changed may come from other people applying, and not from any change in how they are decided."


@dataclass(frozen=True)
class Changes:
    flagged: bool
    changes: tuple[Change, ...]


# It has a chance of a false flag to itself, since a gate on change is run apart from the gates on the gaps themselves.
@check("Change", question="Has a gap got wider?", position=33, share=0, reads_rules=False)
def change(population: Population, predictions: Predictions, context: Context) -> Result[Changes]:
    attribute, times = context.attribute, _times(population, predictions, context)
    if not times:
        return Result()
    singles = sum(not own.is_intersection for own in context.attributes)
    changes: list[Change] = []
    for pair in times:
        measures = pair.measures(attribute)
        minor = [measure for measure in measures if measure != "impact" or attribute.is_intersection]
        for measure in measures:
            share = (
                (1 - _MAIN_SHARE) / len(context.attributes) / len(minor) if measure in minor else _MAIN_SHARE / singles
            )
            changes += pair.changes(measure, attribute, predictions, ALPHA * share / len(times))
    wider = [own for own in changes if own.trend == "wider"]
    finest = min((own.detectable for own in changes if own.measure == "impact"), default=math.inf)
    unmatched = [] if attribute.is_intersection else list(_unmatched(times, context))
    figures = Changes(bool(wider) or any(own.level == "flag" for own in unmatched), tuple(changes))
    return Result(
        findings=[*_findings(changes, finest, attribute, predictions), *unmatched],
        tables=[_table(changes, pair, predictions) for pair in times if pair.measures(attribute)],
        limits=[_LIMIT],
        figures=figures,
        published=figures,
        harms=[
            *(_harm(own, attribute, predictions) for own in _plainest(wider)),
            *(Harm(None, 0, own.text, sure=own.level == "flag") for own in unmatched),
        ],
        unjudged=TOO_LITTLE if finest > _COARSE or unmatched else "",
    )


def _times(population: Population, predictions: Predictions, context: Context) -> list[Times]:
    attribute, periods, times = context.attribute, population.periods, []
    before = context.baseline and context.baseline.standing(attribute.grouping)
    if before:
        times.append(Times("in the baseline", "now", before, _standing_now(context)))
    if periods is None or not periods.ordered or attribute.is_intersection:
        return times
    found, names = levels_by_period(population, predictions, context), [label for (label,) in periods.grouping.labels]
    # The last period shows a sudden change, and the later half a slow one.
    # A period that has only just begun joins the one before it.
    enough = [
        sum(rate.size >= SMALL for rate in own.values() if isinstance(rate, Rate)) > 1 for own in found.levels["impact"]
    ]
    last = max((period for period, is_enough in enumerate(enough) if is_enough), default=len(names) - 1)
    cuts = [last, len(names) // 2] if len(names) >= _FEWEST_TO_HALVE else [last]
    for cut in dict.fromkeys(cuts):
        parts = slice(cut), slice(cut, None)
        since, until = (_span(names[part]) for part in parts)
        earlier, later = (_pooled(found.levels, part, attribute) for part in parts)
        times.append(Times(since, until, earlier, later, _PRIVATE_DIGITS if found.private else DIGITS))
    return times


def _span(periods: Sequence[object]) -> str:
    return f"in {periods[0]} to {periods[-1]} as a whole" if len(periods) > 1 else f"in {''.join(map(str, periods))}"


def _standing_now(context: Context) -> Standing:
    """From what this audit will write down, so that the two reports are read in just the same way."""
    published = {name: context.result_of(name).published for name in ("impact", *_COMPARED)}
    document: dict[str, Any] = {name: figures and asdict(figures) for name, figures in published.items()}
    return standing_of({"columns": context.attribute.grouping.columns, **document["impact"], **document})


def _pooled(levels: Levels, periods: slice, attribute: Attribute) -> Standing:
    standing: Standing = {measure: {} for measure in levels}
    for measure, by_period in levels.items():
        for code, label in enumerate(attribute.grouping.labels):
            found = [period[code] for period in by_period[periods] if code in period]
            if found and code not in attribute.withheld:
                standing[measure][group_key(attribute.grouping.columns, label)] = _together(found)
    return standing


def _together(levels: Sequence[Level]) -> Level:
    means = [level for level in levels if isinstance(level, Estimate)]
    if not means:
        return reduce(add, (level for level in levels if isinstance(level, Rate)))
    size = sum(mean.freedom + 1 for mean in means)
    value = sum(mean.value * (mean.freedom + 1) for mean in means) / size
    return Estimate(value, math.hypot(*(mean.error * (mean.freedom + 1) for mean in means)) / size, size - len(means))


def _number(own: Change, value: float | None, predictions: Predictions) -> Number:
    return (
        Number(value, "ratio") if own.measure == "impact" else measure_named(own.measure).unit(predictions).gap(value)
    )


def _course(own: Change, predictions: Predictions) -> str:
    """Such as "was 0.90 in the baseline, and is 0.75 now"."""
    before, after = (_number(own, value, predictions) for value in (own.before, own.after))
    unit = " points" if before.form == "points" else ""
    return f"was {before.text}{unit} {own.since}, and is {after.text}{unit} {own.until}"


def _subject(own: Change) -> str:
    return "impact ratio" if own.measure == "impact" else f"gap in {measure_named(own.measure).name}"


def _plainest(changes: list[Change]) -> list[Change]:
    """For each group, its first change: that of the impact ratio, if there is one.

    A group that now has more of both kinds of error is badly judged, which is no harm to the other.
    """
    refused = {own.group for own in changes if own.measure == "wrongful_refusals"}
    harmful = [own for own in changes if own.measure != "wrongful_approvals" or own.other not in refused]
    return list({own.group: own for own in reversed(harmful)}.values())


def _harm(own: Change, attribute: Attribute, predictions: Predictions) -> Harm:
    worse, better = (attribute.grouping.labels.index(label) for label in (own.group, own.other))
    other = attribute.called(better)
    ranked = measure_named(own.measure).ranked
    opening = "It has got worse:" if ranked else "It has grown:"
    text = f"{opening} their {_subject(own)} against {other} {_course(own, predictions)}."
    if own.measure == "impact" and own.before is not None and own.after is not None:
        text = f"{opening} they got {predictions.terms.decided.good.noun} at {own.before:.2f} times the rate of {other}"
        text += f" {own.since}, and at {own.after:.2f} times {own.until}."
    share = measure_named(own.measure).unit(predictions).share(own.moved)
    if own.measure == "impact":
        share *= predictions.population.rate(predictions.selected).value or 0
    return Harm(worse, attribute.grouping.sizes[worse] * share, text, (better,), ranked=ranked)


def _findings(
    changes: list[Change], finest: float, attribute: Attribute, predictions: Predictions
) -> Iterator[Finding]:
    def described(own: Change) -> str:
        groups = f"“{group_name(own.group)}” against “{group_name(own.other)}”"
        return f"the {_subject(own)} of {groups} {_course(own, predictions)}"

    def listed(trend: str) -> str:
        found = [described(own) for own in changes if own.trend == trend]
        return "; ".join(found[:_DESCRIBED]) + (f"; and {len(found) - _DESCRIBED} more" if found[_DESCRIBED:] else "")

    opening = f"By {attribute.name},"
    if narrower := listed("narrower"):
        yield Finding("note", f"{opening} a gap has narrowed beyond chance: {narrower}.")
    if wider := listed("wider"):
        yield Finding("flag", f"{opening} a gap has widened beyond chance: {wider}.")
    elif math.isinf(finest):
        yield Finding("caution", f"{opening} too few people can be compared at two times to look for a change.")
    else:
        text = f"{opening} no gap has widened beyond chance, but an impact ratio that fell by under"
        yield Finding(
            "caution" if finest > _COARSE else "note",
            f"{text} {1 - math.exp(-finest):.0%} of itself could have been missed.",
        )


def _unmatched(times: list[Times], context: Context) -> Iterator[Finding]:
    """A sizeable group that is new, or whose outcomes are withheld, could be worse off without any sign in the gaps."""
    attribute, baseline = context.attribute, context.baseline
    compared = {code for pair in times for code in pair.shared("impact", attribute)}
    new, missed = list[str](), list[str]()
    for code, group in enumerate(getattr(context.result_of("impact").published, "groups", ())):
        if code not in compared and group.n >= 2 * SMALL:
            was_there = (
                baseline is None or baseline.sizes.get(group_key(attribute.grouping.columns, group.group), 0) >= SMALL
            )
            (new if group.flagged and not was_there else missed).append(quoted(group.name))
    if new:
        text = f"By {attribute.name}, the baseline had few or none of {some(new)}"
        yield Finding("flag", f"{text}, who are now selected at under four fifths of the reference’s rate.")
    if missed:
        text = f"By {attribute.name}, no change could be sought for {some(missed)}"
        yield Finding("caution", f"{text}: at one of the two times they are absent, too few or withheld.")


def _table(changes: list[Change], times: Times, predictions: Predictions) -> Table:
    rows = []
    for own in changes:
        if (own.since, own.until) == (times.since, times.until):
            cells: list[Cell] = [group_name(own.other), _subject(own)]
            cells += [_number(own, own.before, predictions), _number(own, own.after, predictions)]
            rows.append(
                Row(
                    group_name(own.group),
                    [*cells, Number(own.p_value, "p"), _READINGS[own.trend]],
                    own.trend == "wider",
                )
            )
    since, until = (f"{time[0].upper()}{time[1:]}" for time in (times.since, times.until))
    return Table(["Group", "Against", "Measure", since, until, "p", "Reading"], rows, help=_HELP)
