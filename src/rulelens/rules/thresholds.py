"""Choose a short threshold between two adjacent values of a column, and format it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from rulelens.tables.columns import FLOAT_DIGITS, plain

_SECONDS_PER_UNIT = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def find_threshold(below: Any, above: Any, is_duration: bool = False) -> float:
    """Return the shortest number `t` for which `below <= t < above`, however a reader evaluates the comparison.

    A float32 or float16 can be compared as it prints, after widening to float64, or with `t` narrowed to its own
    dtype. A Python int is compared exactly, and gets an int. A duration in seconds gets a round number of days, hours
    or minutes where one fits.
    """
    scalar_type = type(below)
    low, high = float(plain(below)), float(plain(above))
    if scalar_type is int:
        return next((math.floor(value) for value in _generate_decimals(low, high) if below <= value < above), below)
    _, scale = _get_duration_unit(max(abs(low), abs(high))) if is_duration else ("", 1)
    candidates = (value * scale for value in _generate_decimals(low / scale, high / scale))
    lowest = max(low, float(below))
    with np.errstate(over="ignore"):
        valid = (value for value in candidates if lowest < value < high and scalar_type(value) < above)
        return next(valid, lowest)


def _generate_decimals(low: float, high: float) -> Iterator[float]:
    """Yield the midpoint of `low` and `high`, rounded to 1, 2, ... significant digits; 0 first if it lies between."""
    if low < 0 < high:
        yield 0.0
    middle = low / 2 + high / 2
    if math.isinf(middle):
        finite = low if math.isfinite(low) else high
        middle = finite + math.copysign(abs(finite) + 1, middle)
    for digits in range(FLOAT_DIGITS):
        yield float(f"{middle:.{digits}e}")


def format_duration(seconds: float) -> str:
    """Format a number of seconds in the largest unit that it fills, such as "1.5 hours"."""
    unit, scale = _get_duration_unit(abs(seconds))
    return f"{seconds / scale:.15g} {unit}{'' if seconds == scale else 's'}"


def _get_duration_unit(seconds: float) -> tuple[str, int]:
    return next(((unit, scale) for unit, scale in _SECONDS_PER_UNIT.items() if seconds >= scale), ("second", 1))
