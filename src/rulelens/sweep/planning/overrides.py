"""Have Hydra parse the overrides, and expand each into the values that its key takes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, QuotedString
from hydra.errors import HydraException

from rulelens.errors import InputError
from rulelens.sweep.naming import spell
from rulelens.sweep.planning.catalogue import Catalogue

MAX_RUNS = 200_000

_HAS_STRUCTURE = re.compile(r"""[,\[\]{}'"]|^\w+\(""")  # as a sweep, a list, a dict, quotes or range(3) have
_DIGITS = 14  # of a float that are kept, since a range's steps gather rounding error in the last two


@dataclass(frozen=True)
class Interval:
    """Of whole numbers if its ends are ints, as `int(interval(1,8))` gives. `log` is from `tag(log,...)`."""

    low: float
    high: float
    log: bool


@dataclass(frozen=True)
class Setting:
    """One override. `action` is "" to change its key, "+" to add it, or "~" to delete it.

    Attributes
    ----------
    line
        As it was typed, with any quotes that Hydra needs.
    interval
        The range to search, if it was given one. Its `values` are then the two ends.
    """

    key: str
    values: tuple[Any, ...]
    action: Literal["", "+", "~"]
    line: str
    interval: Interval | None = None

    @property
    def root(self) -> str:
        """The top-level key: "extractor" for extractor.depth, and "hydra" for hydra/launcher."""
        return re.split(r"[./]", self.key)[0]

    def pinned(self, value: Any) -> Setting:
        return replace(self, values=(value,), interval=None)

    def typed_with(self, value: Any) -> str:
        """What to type for just one of its values."""
        return self.line if self.action == "~" else f"{self.action}{self.key}={spell(value)}"


def parse(lines: Iterable[str], catalogue: Catalogue) -> list[Setting]:
    settings = [_setting(_override(line), catalogue) for line in lines]
    given: set[str] = set()
    for setting in settings:
        if setting.action == "~":  # A key may be deleted and then added, so as to replace a dict and not merge it.
            continue
        if setting.key in given:
            raise InputError(f"{setting.key} is given twice; to sweep it, type -m {setting.key}=a,b")
        given.add(setting.key)
    return settings


def _override(line: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([line])[0]
    except HydraException:
        # Hydra wants inner quotes around values such as <=50K or Età; without a comma there is one reading.
        key, _, text = line.partition("=")
        if text and not _HAS_STRUCTURE.search(text):
            return _override(f"{key}='{text}'")
        raise InputError(f"cannot read {line!r}; an override looks like seed=1, seed=1,2 or 'seed=range(10)'") from None


def _setting(override: Override, catalogue: Catalogue) -> Setting:
    key, line = override.key_or_group, str(override.input_line)
    if override.is_delete():
        return Setting(key, (override.value(),), "~", line)
    action: Literal["", "+"] = "+" if override.is_add() or override.is_force_add() else ""
    sweep = override.value()
    if isinstance(sweep, IntervalSweep):
        assert sweep.start is not None and sweep.end is not None
        interval = Interval(sweep.start, sweep.end, "log" in sweep.tags)
        if interval.low >= interval.high or (interval.log and interval.low <= 0):
            raise InputError(f"{line} must run from a lower to a higher number, and above 0 if it is tagged log")
        return Setting(key, (interval.low, interval.high), action, line, interval)
    values = tuple(map(_plain, _values(override, catalogue)))
    if not values:
        raise InputError(f"{line} gives no values")
    return Setting(key, values, action, line)


def _values(override: Override, catalogue: Catalogue) -> Iterable[Any]:
    value = override.value()
    if isinstance(value, Glob):
        return value.filter(catalogue.choices(override.key_or_group))
    if not override.is_sweep_override():
        return [value]
    values = islice(override.sweep_iterator(), MAX_RUNS + 1)  # One too many is enough for a refusal.
    if override.is_range_sweep():
        return (float(f"{step:.{_DIGITS}g}") if isinstance(step, float) else step for step in values)
    return values


def _plain(value: Any) -> Any:
    """Hydra keeps the quotes of a sweep's values."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value
