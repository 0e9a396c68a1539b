"""Set every gap at one time beside the same gap at another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from rulelens.auditing import Attribute, Predictions
from rulelens.auditing.checks.common.gaps import DIGITS
from rulelens.auditing.checks.over_time.levels import measure_named
from rulelens.auditing.intake.baseline import Standing, group_key
from rulelens.fairness.change import Level, Trend, as_estimate, log_ratio, trend
from rulelens.fairness.gaps import Estimate
from rulelens.fairness.groups import SMALL
from rulelens.fairness.rates import Rate, ratio
from rulelens.tables.columns import Value

# A smaller move is no change, however sure it is.
PRACTICAL_RATIO = 0.05  # of an impact ratio, as a logarithm
PRACTICAL_RATE = 0.02
PRACTICAL_SPREAD = 0.05  # of an amount's standard deviation


@dataclass(frozen=True)
class Change:
    """One gap at two times, from the side of the `group` that it goes against.

    Attributes
    ----------
    since, until
        The two times, in words.
    before, after
        The impact ratio against `other` or, for any other measure, the group's less the other's.
    moved, detectable
        The size of the change, and the smallest that would be seen four times in five. For an impact ratio these
        are in logarithms, so that 0.1 is about a tenth of it.
    """

    since: str
    until: str
    measure: str
    group: tuple[Value, ...]
    other: tuple[Value, ...]
    before: float | None
    after: float | None
    trend: Trend
    p_value: float
    moved: float
    detectable: float


@dataclass(frozen=True)
class Times:
    since: str
    until: str
    before: Standing
    after: Standing
    digits: int = DIGITS  # of its figures. Fewer keep a pooled period from being found by subtraction.

    def shared(self, measure: str, attribute: Attribute) -> dict[int, tuple[Level, Level]]:
        """By its code, the two levels of each group that has enough people at both times."""
        shared = {}
        for code, label in enumerate(attribute.grouping.labels):
            own = group_key(attribute.grouping.columns, label)
            before, after = (standing.get(measure, {}).get(own) for standing in (self.before, self.after))
            if before is not None and after is not None and _is_enough(before) and _is_enough(after):
                shared[code] = before, after
        return shared

    def measures(self, attribute: Attribute) -> list[str]:
        return [measure for measure in self.after if len(self.shared(measure, attribute)) > 1]

    def changes(self, measure: str, attribute: Attribute, predictions: Predictions, alpha: float) -> Iterator[Change]:
        """Each group against the largest, or a named reference. One that was picked for its rate would be high by luck.

        A group's share of `alpha` is its share of the people, so that small groups do not hide a large one.
        """
        shared, sizes, labels = self.shared(measure, attribute), attribute.grouping.sizes, attribute.grouping.labels
        anchor = (
            attribute.reference
            if attribute.named and attribute.reference in shared
            else max(shared, key=sizes.__getitem__)
        )
        others = [code for code in shared if code != anchor]
        practical = _practical(measure, predictions)
        for code in others:
            own_alpha = alpha * sizes[code] / sizes[others].sum()
            before, after = (_gap(measure, *pair) for pair in zip(shared[code], shared[anchor], strict=True))
            found = trend(before, after, practical, own_alpha)
            widest = before if found == "narrower" else after
            worse, better = (
                (code, anchor) if widest.value * measure_named(measure).better(predictions) < 0 else (anchor, code)
            )
            if not measure_named(measure).ranked:
                worse, better = code, anchor
            then, now = (_shown(measure, *pair) for pair in zip(shared[worse], shared[better], strict=True))
            moved = after - before
            detectable = max(moved.detectable(2 * own_alpha), practical)
            yield Change(
                since=self.since,
                until=self.until,
                measure=measure,
                group=labels[worse],
                other=labels[better],
                before=None if then is None else round(then, self.digits),
                after=None if now is None else round(now, self.digits),
                trend=found,
                p_value=round(moved.p_value, self.digits + 1),
                moved=round(abs(moved.value), self.digits),
                detectable=round(detectable, self.digits),
            )


def _is_enough(level: Level) -> bool:
    return not isinstance(level, Rate) or round(level.size) >= SMALL


def _practical(measure: str, predictions: Predictions) -> float:
    if measure == "impact":
        return PRACTICAL_RATIO
    spread = measure_named(measure).unit(predictions).spread
    return PRACTICAL_RATE if spread is None else max(PRACTICAL_SPREAD * spread, math.ulp(0))


def _gap(measure: str, own: Level, other: Level) -> Estimate:
    if measure == "impact" and isinstance(own, Rate) and isinstance(other, Rate):
        return log_ratio(own, other)
    return as_estimate(own) - as_estimate(other)


def _shown(measure: str, own: Level, other: Level) -> float | None:
    if measure == "impact" and isinstance(own, Rate) and isinstance(other, Rate):
        return ratio(own, other)[0]
    return _gap(measure, own, other).value
