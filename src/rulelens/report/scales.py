"""Where on an axis each of a chart's values goes. The page draws in percentages, so that a chart fits any width."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rulelens.auditing.charts import Axis, Dots, Lines, Series
from rulelens.auditing.table import Form, Number

_MOST_STEPS = 5  # between ticks, whose labels must fit on a phone
_STEPS = (1, 2, 5, 10)
_MOST_NAMES = 4
_HIGHEST_RATIO = 2  # An interval's end beyond this would squeeze the rest into a corner.


@dataclass(frozen=True)
class Scale:
    """`ticks` are values with their labels."""

    low: float
    high: float
    ticks: Sequence[tuple[float, str]]

    @classmethod
    def spanning(cls, values: Iterable[float | None], form: Form) -> Scale:
        """From one round number to another."""
        finite = [value for value in values if value is not None and math.isfinite(value)] or [0]
        low, high = min(finite), max(finite)
        least = ((high - low) or abs(high) or 1) / _MOST_STEPS
        unit = 10 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in _STEPS if unit * factor >= least)
        first = math.floor(round(low / step, 6))
        last = max(math.ceil(round(high / step, 6)), first + 1)
        ticks = [(count * step, _label(count * step, form)) for count in range(first, last + 1)]
        return cls(first * step, last * step, ticks)

    @classmethod
    def naming(cls, names: Sequence[str]) -> Scale:
        every = math.ceil(len(names) / _MOST_NAMES)
        return cls(-0.5, len(names) - 0.5, list(enumerate(names))[::-every])

    def at(self, value: float | None) -> float:
        """In per cent of the axis. None is an interval's open end."""
        share = 1 if value is None else (value - self.low) / (self.high - self.low)
        return round(100 * min(max(share, 0), 1), 2)


def _label(value: float, form: Form) -> str:
    if form in ("percent", "whole percent"):
        return f"{100 * value:.6g}%"
    return f"{100 * value if form == 'points' else value:z,.10g}".replace("-", "−")


def scale_of_dots(chart: Dots) -> Scale:
    numbers = [mark.number for mark in chart.marks]
    ends = [end for number in numbers for end in number.interval or () if end is not None]
    if numbers[0].form == "ratio":
        ends = [min(end, _HIGHEST_RATIO) for end in ends]
    guide = [chart.guide.value] if chart.guide else []
    return Scale.spanning([0, *guide, *ends, *(number.value for number in numbers)], numbers[0].form)


def scales_of_lines(chart: Lines) -> tuple[Scale, Scale]:
    points = [point for series in chart.series for point in series.points]
    xs, ys = [x for x, _ in points], [y for _, y in points]
    if chart.diagonal:
        return (Scale.spanning([*xs, *ys], chart.y.form),) * 2
    return _scale(chart.x, xs), _scale(chart.y, ys)


def _scale(axis: Axis, values: Sequence[float | None]) -> Scale:
    if axis.names:
        return Scale.naming(axis.names)
    return Scale.spanning([*values, axis.guide.value if axis.guide else None], axis.form)


def spoken(chart: Lines) -> str:
    """The chart's figures, for a reader who cannot see it."""

    def name(x: float) -> str:
        return chart.x.names[int(x)] if chart.x.names else Number(x, chart.x.form).text

    def points(series: Series) -> str:
        return ", ".join(f"{Number(y, chart.y.form).text} at {name(x)}" for x, y in series.points if y is not None)

    return " ".join(f"{series.name}: {points(series)}." for series in chart.series)
