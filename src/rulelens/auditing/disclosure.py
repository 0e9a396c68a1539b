"""Keep the outcomes of any few people out of what an audit writes down."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from rulelens.auditing.checking import Attribute, Check
from rulelens.auditing.examination import Examination
from rulelens.auditing.result import Finding, Result
from rulelens.auditing.table import Number, Row, Table, Text
from rulelens.tables.groups import group_name


@dataclass(frozen=True)
class Verdict:
    """A check, its `exact` result, and its `result` as that may be written down.

    `attribute` is the name of the one that it is about, or None if it is about everyone.
    """

    check: Check
    attribute: str | None
    exact: Result
    result: Result

    @property
    def attributes(self) -> dict[str, Any]:
        """What it adds to the audit in Python."""
        return self._named(self.exact.figures, self.exact)

    @property
    def keys(self) -> dict[str, Any]:
        """What it adds to report.json, under the same names."""
        return self._named(self.result.published, self.result)

    def _named(self, figures: Any, result: Result) -> dict[str, Any]:
        if figures is None and (result.tables or result.metrics):
            metrics = {metric.name: metric.value for metric in result.metrics}
            figures = {"metrics": metrics, "tables": [table.to_dict() for table in result.tables]}
        if self.check.inline and is_dataclass(figures):
            return {field.name: getattr(figures, field.name) for field in fields(figures)}
        return {self.check.name: figures}


def disclosed(examination: Examination, check: Check, index: int | None) -> Result:
    """A check's result for one attribute, or for everyone, as it may be written down.

    A check that gives `published` figures has seen to that itself. Of any other, every part that names a withheld
    group is withheld, and so are its metrics and charts, which could be about any group.
    """
    result = examination.result(check.name, index)
    censor = _Censor(examination.attributes if index is None else [examination.attributes[index]])
    if result.published is not None or not censor.private:
        return result

    findings = [_finding(finding, censor, check.name) for finding in result.findings]
    if result.metrics:
        text = f"The metrics of the check “{check.name}” are withheld, as they could be about a small group."
        findings.append(Finding("note", f"{text} To see them, give --min-cell 1.", check.topic or check.name))
    return replace(
        result,
        findings=tuple(dict.fromkeys(findings)),
        tables=[_table(table, censor) for table in result.tables],
        harms=(),
        charts=(),
        metrics=[replace(metric, value=None) for metric in result.metrics],
        limits=[limit for limit in result.limits if not censor.objects_to(limit)],
    )


class _Censor:
    """Knows the names of the groups that are withheld."""

    def __init__(self, attributes: Sequence[Attribute]) -> None:
        self.private: set[str] = set()
        names: set[str] = set()
        for attribute in attributes:
            labels = list(map(group_name, attribute.grouping.labels))
            names.update(labels)
            # If the reference is withheld then so is every group, as a ratio to its rate would give that rate away.
            everyone = attribute.reference in attribute.withheld
            self.private.update(name for code, name in enumerate(labels) if everyone or code in attribute.withheld)
        # The longest name that fits counts, so that Asian is not found in South Asian. Nor is the group 1 in 0.15.
        any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        self._pattern = rf"(?<![\w.])(?:{any_name})(?![\w%]|\.\d)"

    def objects_to(self, *texts: str) -> bool:
        return any(self.private.intersection(re.findall(self._pattern, text)) for text in texts)


def _finding(finding: Finding, censor: _Censor, check: str) -> Finding:
    if not censor.objects_to(finding.text):
        return finding
    text = f"A finding of the check “{check}” is about a group whose outcomes are withheld."
    return replace(finding, text=f"{text} To see it, give --min-cell 1.")


def _table(table: Table, censor: _Censor) -> Table:
    if censor.objects_to(table.title, table.help, *_words(table.headings)):
        return Table(["This table names a group whose outcomes are withheld."], [])
    rows = []
    for row in table.rows:
        if censor.objects_to(*_words(row.shown)):
            rows.append(Row("withheld"))
        elif censor.objects_to(row.label):
            rows.append(Row(row.label if row.label in censor.private else "", ["withheld"]))
        else:
            rows.append(row)
    return replace(table, rows=rows)


def _words(cells: Sequence[Number | Text]) -> list[str]:
    return [text for cell in cells if isinstance(cell, Text) for text in (cell.text, cell.detail)]
