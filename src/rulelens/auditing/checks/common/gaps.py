"""Show a list of gaps: in a table, in report.json, and as a sentence on what could have been missed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.auditing import (
    Attribute,
    Context,
    Finding,
    Measurement,
    Number,
    Population,
    Predictions,
    Row,
    Table,
    Text,
)
from rulelens.auditing.result import TOO_LITTLE
from rulelens.auditing.table import Cell
from rulelens.fairness.gaps import Estimate, Gap
from rulelens.fairness.groups import SMALL
from rulelens.tables.groups import group_name

# The newer checks matter on large tables, where little of the audit's 5% is needed. Small ones keep it for the rest.
MINOR_SHARE = 0.2

DIGITS = 10  # decimals of a recorded figure. The last few of a long sum differ from one process to another.

_COARSE_RATE, _COARSE_SPREAD = 0.1, 0.3  # A check that could miss such a gap has not shown much.
_HELP = "“Could detect” is the smallest gap that would be flagged four times in five with this many people."


@dataclass(frozen=True)
class Unit:
    """Points of a share of people or, if it has a `spread`, the units of an amount with that standard deviation."""

    spread: float | None = None

    @classmethod
    def of(cls, predictions: Predictions) -> Unit:
        return cls(predictions.spread if predictions.task == "regression" else None)

    def size(self, gap: float) -> str:
        return f"{abs(gap) * 100:.1f} points" if self.spread is None else Number(abs(gap)).text

    def share(self, gap: float) -> float:
        """A gap as a share of people. One of a whole standard deviation counts as everyone's outcome changing."""
        return min(abs(gap) / (self.spread or 1), 1)

    def level(self, value: float | None) -> Number:
        return Number(value, "percent" if self.spread is None else "number")

    def gap(self, value: float | None, interval: tuple[float, float | None] | None = None) -> Number:
        return Number(value, "points" if self.spread is None else "number", interval)

    def is_coarse(self, detectable: float) -> bool:
        return detectable > (_COARSE_RATE if self.spread is None else _COARSE_SPREAD * self.spread)


POINTS = Unit()


def is_single(population: Population, predictions: Predictions, attribute: Attribute | None) -> bool:
    return attribute is not None and not attribute.is_intersection


def mean_gaps(
    measure: str, values: np.ndarray, population: Population, context: Context, practical: float
) -> Iterator[Gap]:
    """Each group's mean against the reference's. A value of NaN is unknown."""
    attribute, weights = context.attribute, population.row_weights
    codes = np.where(np.isnan(values) | (weights == 0), -1, attribute.grouping.codes)
    members = pd.Series(codes).groupby(codes).indices

    def mean(code: int) -> Estimate | None:
        rows = members.get(code, ())
        return Estimate.of_mean(values[rows], weights[rows]) if len(rows) >= SMALL else None

    usual = mean(attribute.reference)
    for code, group in attribute.compared.items():
        gap, own = Gap(group, measure), mean(code)
        if own is not None and usual is not None:
            gap = gap.between_means(own, usual, practical, context.alpha / attribute.comparisons)
        yield gap


def published(gaps: Iterable[Gap], attribute: Attribute) -> tuple[Gap, ...]:
    """A withheld group keeps only its flag. If that is the reference, so does every group."""
    private = {attribute.grouping.labels[code] for code in attribute.withheld if code >= 0}
    everyone = attribute.reference in attribute.withheld
    return tuple(
        Gap(gap.group, gap.measure, flagged=gap.flagged, withheld=True) if everyone or gap.group in private else gap
        for gap in gaps
    )


def flagged_with_figures(gaps: Iterable[Gap]) -> list[tuple[Gap, float]]:
    """Each flagged gap that may be shown, with its value, the widest first."""
    shown = [(gap, gap.gap) for gap in gaps if gap.flagged and gap.gap is not None]
    return sorted(shown, key=lambda pair: -abs(pair[1]))


def verdict(check: str, flagged: bool, gaps: Iterable[float | None]) -> list[Measurement]:
    """A check's flag and its size, which is that of the widest gap among those that may be shown."""
    size = max((round(abs(gap), DIGITS) for gap in gaps if gap is not None), default=None)
    return [
        Measurement(f"{check}_flagged", flagged, "yes_no", better="lower"),
        Measurement(f"{check}_size", size, better="lower"),
    ]


def closing_findings(gaps: Sequence[Gap], attribute: Attribute, subject: str, unit: Unit) -> Iterator[Finding]:
    """The flags whose figures are withheld or, if nothing is flagged, how large a gap could have gone unseen.

    `subject` completes "a gap ...", as "in error rates" does.
    """
    opening = f"By {attribute.name},"
    for name in dict.fromkeys(group_name(gap.group) for gap in gaps if gap.flagged and gap.withheld):
        yield Finding("flag", f"{opening} “{name}” has a gap {subject}. Its figures are withheld.")
    if not gaps or any(gap.flagged for gap in gaps):
        return
    judged = [(gap.detectable, group_name(gap.group)) for gap in gaps if gap.detectable is not None]
    if not judged:
        yield Finding("caution", f"{opening} too few people can be compared to look for a gap {subject}.")
        return
    (finest, _), (coarsest, name) = min(judged), max(judged)
    text = f"{opening} no gap {subject} is flagged, but one under {unit.size(finest)} could have been missed"
    if unit.size(coarsest) != unit.size(finest):
        text += f", or at worst under {unit.size(coarsest)} (for “{name}”)"
    yield Finding("caution" if unit.is_coarse(finest) else "note", f"{text}.")


def unjudged(gaps: Sequence[Gap], unit: Unit) -> str:
    """A check is not clear if it could have missed a large gap even in the group that it sees best."""
    finest = min((gap.detectable for gap in gaps if gap.detectable is not None), default=None)
    return TOO_LITTLE if finest is None or unit.is_coarse(finest) else ""


def gap_table(title: str, gaps: Sequence[Gap], attribute: Attribute, unit: Unit) -> Table:
    has_measures = len({gap.measure for gap in gaps}) > 1
    has_levels = any(gap.own is not None for gap in gaps)
    columns: list[str | Text] = ["Group"]
    if has_measures:
        columns.append("Measure")
    if has_levels:
        columns += ["Its own", Text("The reference’s", attribute.reference_name)]
    columns += ["Gap, points" if unit.spread is None else "Gap", "p", "Could detect", "Reading"]

    rows = []
    for gap in gaps:
        cells: list[Cell] = [gap.measure.replace("_", " ")] if has_measures else []
        if gap.gap is not None:
            if has_levels:
                cells += [unit.level(gap.own), unit.level(gap.reference)]
            detectable = "" if gap.detectable is None else unit.size(gap.detectable)
            cells += [unit.gap(gap.gap, gap.interval), Number(gap.p_value, "p"), detectable]
        cells += [""] * (len(columns) - len(cells) - 2)
        rows.append(Row(group_name(gap.group), [*cells, _reading(gap)], gap.flagged))
    return Table(columns, rows, title, _HELP)


def _reading(gap: Gap) -> Cell:
    if gap.flagged:
        return Text("flagged", tone="strong")
    if gap.withheld:
        return "withheld"
    return "too few to judge" if gap.gap is None else "not flagged"
