"""Put every check's result together as one audit, in the form that may be written down."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from rulelens.auditing.disclosure import Verdict, disclosed
from rulelens.auditing.examination import Examination
from rulelens.auditing.intake.baseline import FORMAT
from rulelens.auditing.predictions import Task
from rulelens.auditing.result import LEVELS, Finding, Measurement, Result
from rulelens.auditing.source import Source
from rulelens.auditing.summary.grid import GridCell, grid
from rulelens.auditing.summary.headlines import Headline, headlines
from rulelens.auditing.terms import Terms
from rulelens.auditing.wording import quoted
from rulelens.errors import InputError
from rulelens.fairness.coverage import Coverage
from rulelens.rules import RuleList
from rulelens.tables.columns import Value
from rulelens.tables.groups import Grouping

_EVERYONE = "everyone"
_LIMITS = (
    "A flag is evidence to look into, not a legal finding, and the absence of a flag "
    "does not show that the decisions are fair.",
    "It covers only these rows and these attributes. "
    "It cannot tell why groups differ, or whether a difference is justified.",
)


@dataclass(frozen=True, repr=False)
class _WithFigures:
    """Has the figures of its checks as attributes, so that a new check needs no field here."""

    verdicts: tuple[Verdict, ...]

    def __getattr__(self, name: str) -> Any:
        # Read from __dict__, since copying and unpickling ask for attributes before any field is set.
        for verdict in self.__dict__.get("verdicts", ()):
            entries = verdict.attributes
            if name in entries:
                return entries[name]
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(name for verdict in self.verdicts for name in verdict.attributes)]

    def _with_published(self, document: dict[str, Any]) -> dict[str, Any]:
        for verdict in self.verdicts:
            entries = verdict.keys
            if taken := entries.keys() & document.keys():
                raise InputError(f"report.json already has a key {min(taken)!r}; rename the check that adds it")
            document |= entries
        return _plain(document)


@dataclass(frozen=True, repr=False)
class AttributeAudit(_WithFigures):
    """The results for a protected column, or an intersection: `groups`, `treatment`, `proxies` and the rest."""

    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return " × ".join(self.columns)

    def __repr__(self) -> str:
        return f"Results by {self.name}: {', '.join(verdict.check.name for verdict in self.verdicts)}"


@dataclass(frozen=True, repr=False)
class Audit(_WithFigures):
    """Everything that an audit found, as aggregates only. See `rulelens.Report` for the fields."""

    rows: int
    task: Task
    favorable: Value | tuple[Value, ...]
    outcomes: tuple[Value, ...]
    weighted: bool
    labelled: bool
    rules: RuleList
    attributes: tuple[AttributeAudit, ...]
    notes: tuple[str, ...]
    min_cell: int
    heatmaps: tuple[Coverage, ...]
    metrics: tuple[Measurement, ...]
    source: Source
    terms: Terms
    summary: tuple[Headline, ...]
    grid: tuple[GridCell, ...]

    @property
    def favorables(self) -> tuple[Value, ...]:
        """The favourable outcomes, as a tuple even if there is one."""
        return self.favorable if isinstance(self.favorable, tuple) else (self.favorable,)

    @property
    def subject(self) -> str:
        """One sentence on what was decided, and for how many."""
        count = f"{self.rows:,} {'weighted ' if self.weighted else ''}decisions"
        if self.task == "regression":
            return f"{count}, each an amount. A {self.favorable} {self.terms.amount} is what people want."
        good = self.terms.decided.good
        return f"{count}. The outcome that people want is {quoted(good.name)}."

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every check's findings: the flags, then the cautions, then the notes."""
        found = (finding for result in self._results() for finding in result.findings)
        return tuple(sorted(found, key=lambda finding: LEVELS.index(finding.level)))

    @property
    def limits(self) -> tuple[str, ...]:
        """Sentences on what the audit cannot tell."""
        return tuple(dict.fromkeys([*_LIMITS, *(limit for result in self._results() for limit in result.limits)]))

    @property
    def flagged(self) -> bool:
        """Whether any finding is a flag."""
        return any(result.flagged for result in self._results())

    def to_dict(self) -> dict[str, Any]:
        """The content of report.json.

        Returns
        -------
        dict
            Plain values, with None for what is undefined or withheld.
        """
        names = (
            "flagged",
            "source",
            "summary",
            "grid",
            "rows",
            "task",
            "favorable",
            "outcomes",
            "weighted",
            "labelled",
            "rules",
        )
        document = {"format": FORMAT} | {name: getattr(self, name) for name in names}
        document["attributes"] = [own._with_published({"columns": own.columns}) for own in self.attributes]
        document |= {name: getattr(self, name) for name in ("notes", "min_cell", "findings", "limits")}
        if self.metrics:
            document["metrics"] = {metric.name: metric.value for metric in self.metrics}
        return self._with_published(document)

    def to_json(self) -> str:
        """The text of report.json.

        Returns
        -------
        str
        """
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False)

    def _results(self) -> Iterator[Result]:
        for holder in (*self.attributes, self):
            yield from (verdict.result for verdict in holder.verdicts)

    def __repr__(self) -> str:
        lines = [f"{finding.level}: {finding.text}" for finding in self.findings]
        return "\n".join([f"Audit of {self.rows:,} decisions", *self.notes, *lines, "", str(self.rules)])


def assemble(
    examination: Examination,
    notes: Sequence[str] = (),
    metrics: Sequence[Measurement] = (),
    source: Source | None = None,
) -> Audit:
    """Run every check. `notes` say how the input was read, and `metrics` are the user's own in a sweep."""
    predictions = examination.predictions
    population, favorable = predictions.population, predictions.favorable
    attributes = [
        AttributeAudit(_verdicts(examination, index), grouping.columns)
        for index, grouping in enumerate(population.groupings)
    ]
    for_everyone = _verdicts(examination, None)
    verdicts = [*(verdict for attribute in attributes for verdict in attribute.verdicts), *for_everyone]
    return Audit(
        verdicts=for_everyone,
        rows=len(population),
        task=predictions.task,
        favorable=favorable if len(favorable) > 1 else favorable[0],
        outcomes=tuple(predictions.outcomes),
        weighted=population.weights is not None,
        labelled=population.labels is not None or population.amounts is not None,
        rules=predictions.explained.rules,
        attributes=tuple(attributes),
        notes=tuple(notes),
        min_cell=population.min_cell,
        heatmaps=tuple(heatmaps(examination)),
        metrics=tuple(metrics),
        source=source or Source(columns={"protected": tuple(own.name for own in population.protected)}),
        terms=predictions.terms,
        summary=headlines(verdicts, examination.attributes, population),
        grid=grid(verdicts),
    )


def heatmaps(examination: Examination) -> Iterator[Coverage]:
    """Whom each rule decides, for each protected column and each combination of them."""
    population, explanation = examination.predictions.population, examination.predictions.explained
    if not population.protected:
        everyone = Grouping((_EVERYONE,), ((_EVERYONE,),), np.zeros(len(population), dtype=int))
        yield Coverage.of(explanation.rules, explanation.first, everyone, population.weights)
    for grouping in (*population.protected, *population.crossed):
        coverage = Coverage.of(explanation.rules, explanation.first, grouping, population.weights)
        yield coverage.without(examination.withheld.groups[grouping.columns])


def _verdicts(examination: Examination, index: int | None) -> tuple[Verdict, ...]:
    """The results for one attribute or, with no index, those for everyone."""
    checks = [check for check in examination.checks.values() if check.per_attribute == (index is not None)]
    name = None if index is None else examination.attributes[index].name
    return tuple(
        Verdict(check, name, examination.result(check.name, index), disclosed(examination, check, index))
        for check in checks
    )


def _plain(item: Any) -> Any:
    if isinstance(item, RuleList):
        return json.loads(item.to_json())["rules"]
    if is_dataclass(item):
        return {field.name: _plain(getattr(item, field.name)) for field in fields(item) if field.repr}
    if isinstance(item, Mapping):
        return {key: _plain(value) for key, value in item.items()}
    if isinstance(item, tuple | list | np.ndarray):
        return [_plain(part) for part in item]
    value = item.item() if isinstance(item, np.generic) else item
    return None if isinstance(value, float) and not math.isfinite(value) else value
