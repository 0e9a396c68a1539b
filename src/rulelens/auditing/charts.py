"""A check's figures as the page draws them. Each says what to show; the page decides how it looks."""

from collections.abc import Sequence
from dataclasses import dataclass

from rulelens.auditing.table import Form, Number


@dataclass(frozen=True)
class Guide:
    """A dashed line at a value, such as the four-fifths line."""

    value: float
    label: str


@dataclass(frozen=True)
class Mark:
    """One row of `Dots`. `detail` is small print under its label."""

    label: str
    number: Number
    flagged: bool = False
    detail: str = ""


@dataclass(frozen=True)
class Dots:
    """A figure and its interval for each of several things, on one scale: as dots, or as `bars` from 0."""

    title: str
    marks: Sequence[Mark]
    guide: Guide | None = None
    bars: bool = False
    help: str = ""


@dataclass(frozen=True)
class Axis:
    """If it has `names`, its values are positions among them."""

    title: str
    form: Form = "number"
    guide: Guide | None = None
    names: Sequence[str] = ()


@dataclass(frozen=True)
class Series:
    """Points as (x, y). Unless they are `joined` they are drawn apart, and a y of None leaves a gap."""

    name: str
    points: Sequence[tuple[float, float | None]]
    joined: bool = True


@dataclass(frozen=True)
class Lines:
    """Several series on two axes. With `diagonal`, a dashed line shows where the two are equal."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    diagonal: str = ""
    help: str = ""


Chart = Dots | Lines

MOST_SERIES = 6  # More lines than this cannot be told apart.
MOST_MARKS = 30  # The table beside a chart has the rest.
