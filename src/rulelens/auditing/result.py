"""What a check returns."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np

from rulelens.auditing.charts import Chart
from rulelens.auditing.table import Table
from rulelens.errors import InputError, all_of, unknown
from rulelens.rules import Rule

Level = Literal["flag", "caution", "note"]
Kind = Literal["rate", "count", "amount", "yes_no"]
Direction = Literal["higher", "lower", "neither"]

LEVELS = get_args(Level)  # the weightiest first
TOO_LITTLE = "too little data"


@dataclass(frozen=True)
class Finding:
    """A sentence or two for a reader who is not a specialist.

    Parameters
    ----------
    level : {"flag", "caution", "note"}
        A flag has both statistical evidence and a practical size, and fails `--fail-on-flag`. A caution limits
        what can be concluded.
    text : str
    topic : str
        The audit fills this in from the check.

    Examples
    --------
    >>> Finding("note", "Nobody is refused.").level
    'note'
    """

    level: Level
    text: str
    topic: str = ""

    def __post_init__(self) -> None:
        if self.level not in LEVELS:
            raise unknown("level of finding", self.level, LEVELS)


@dataclass(frozen=True)
class Harm:
    """One way in which some people are worse off, as the summary ranks it and says it.

    Attributes
    ----------
    who
        The code of a group, or the rule of a subgroup. It is None where `text` says who.
    people
        About how many decisions would have to change to close the gap: the rows concerned, times its size.
    text
        One plain sentence, in which "they" are those people.
    against
        The codes of the groups that it names as better off.
    sure
        Whether it is a flag.
    ranked
        False if they fare differently in a way that nobody has called worse, as between two unfavourable outcomes.
    """

    who: int | Rule | None
    people: float
    text: str
    against: tuple[int, ...] = ()
    sure: bool = True
    ranked: bool = True


@dataclass(frozen=True)
class Measurement:
    """One number that a sweep records: a column of runs.csv, and a metric in MLflow.

    Parameters
    ----------
    name : str
        Letters, digits and underscores.
    value : float, bool or None
        None, NaN and infinity all mean undefined.
    kind : {"amount", "rate", "count", "yes_no"}
        This decides its interval over seeds: a rate's ends at 1, and a yes or no gets Wilson's.
    better : {"neither", "higher", "lower"}
        Which way is better.

    Examples
    --------
    >>> Measurement("refusal_ratio", float("nan"), better="lower").value is None
    True
    """

    name: str
    value: float | None
    kind: Kind = "amount"
    better: Direction = "neither"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII):
            raise InputError(f"a metric's name must be letters, digits and underscores, not {self.name!r}")
        if self.kind not in get_args(Kind):
            raise unknown("kind of metric", self.kind, get_args(Kind))
        if self.better not in get_args(Direction):
            raise unknown("direction of metric", self.better, get_args(Direction))
        object.__setattr__(self, "value", self._plain_value())

    def _plain_value(self) -> float | None:
        value = self.value.item() if isinstance(self.value, np.generic) else self.value
        if value is not None and not isinstance(value, Real):
            raise InputError(f"the metric {self.name} must be a number or None, not {type(value).__name__}")
        if value is None or not math.isfinite(value):
            return None
        return int(value) if isinstance(value, int) else float(value)


@dataclass(frozen=True)
class Result[Figures]:
    """All that one check has to say. The page, report.json, the terminal, runs.csv and MLflow draw on it.

    Parameters
    ----------
    findings : sequence of Finding
    tables : sequence of Table
    metrics : sequence of Measurement
    limits : sequence of str
        Sentences on what the check cannot tell.
    figures : object, optional
        The figures in a type of the check's own, usually a frozen dataclass, for Python and for other checks.
    published : object, optional
        The same without the outcomes of the groups in `Attribute.withheld`, for report.json. To give it is to
        vouch that the findings and tables leave those out too. Without it, the audit withholds every row and
        finding that names such a group, and report.json gets the tables and metrics.
    evidence : float
        How many standard errors from fair the check finds things, whatever the practical size. A sweep adds the checks'
        evidence in squares, to give the audit a score by which it can be compared with other detectors.
    harms : sequence of Harm
        Who is worse off, and how badly, for the summary. Without any, a flag's own text is listed after the others.
    charts : sequence of Dots or Lines
        Drawn above the tables.
    unjudged : str
        Why the lack of a flag does not mean clear, such as "too little data" or "needs labels".

    Examples
    --------
    >>> Result([Finding("flag", "Women are refused twice as often.")]).flagged
    True
    """

    findings: Sequence[Finding] = ()
    tables: Sequence[Table] = ()
    metrics: Sequence[Measurement] = ()
    limits: Sequence[str] = ()
    figures: Figures | None = None
    published: Figures | None = None
    evidence: float = 0
    harms: Sequence[Harm] = ()
    charts: Sequence[Chart] = ()
    unjudged: str = ""

    def __post_init__(self) -> None:
        for name, kind in [("findings", Finding), ("tables", Table), ("metrics", Measurement), ("limits", str)]:
            object.__setattr__(self, name, all_of(kind, getattr(self, name), f"a Result's {name}", kind.__name__))
        object.__setattr__(self, "harms", all_of(Harm, self.harms, "a Result's harms", "Harm"))
        object.__setattr__(self, "charts", all_of(Chart, self.charts, "a Result's charts", "Dots or Lines"))

    @property
    def flagged(self) -> bool:
        """Whether any finding is a flag."""
        return any(finding.level == "flag" for finding in self.findings)
