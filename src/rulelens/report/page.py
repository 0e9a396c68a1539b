"""The audit as one self-contained HTML page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from rulelens.auditing import Finding, Number, Result, Row, Table
from rulelens.auditing.assembly import Audit
from rulelens.auditing.charts import Chart, Dots
from rulelens.auditing.result import LEVELS
from rulelens.auditing.table import Span
from rulelens.auditing.wording import shortened
from rulelens.fairness.coverage import Coverage
from rulelens.report import scales
from rulelens.report.overview import EVERYONE, NOTHING_FLAGGED, facts, laid_out

_WIDEST = 10  # columns of a table, which is as many as a sheet of paper holds


@dataclass(frozen=True)
class _Part:
    """What the checks under one heading say of one attribute, or of everyone."""

    id: str
    attribute: str | None
    findings: list[Finding]
    charts: list[Chart]
    tables: list[Table]

    @classmethod
    def of(cls, id: str, attribute: str | None, results: list[Result]) -> _Part:
        findings = [finding for result in results for finding in result.findings]
        findings.sort(key=lambda finding: LEVELS.index(finding.level))
        tables = [piece for result in results for table in result.tables for piece in _narrowed(table)]
        return cls(id, attribute, findings, [chart for result in results for chart in result.charts], tables)


@dataclass(frozen=True)
class _Section:
    id: str
    title: str
    question: str
    parts: list[_Part]

    @property
    def help(self) -> list[str]:
        shown: list[Chart | Table] = [item for part in self.parts for item in (*part.charts, *part.tables)]
        return list(dict.fromkeys(item.help for item in shown if item.help))


def render(audit: Audit) -> str:
    sections = _sections(audit)
    return _template().render(
        audit=audit,
        facts=list(facts(audit.source)),
        grid=laid_out(audit),
        sections=sections,
        questions={section.title: section.question for section in sections},
        anchors={(section.title, part.attribute): part.id for section in sections for part in section.parts},
        heatmap=_heatmap(audit),
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("rulelens.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["figure"] = lambda cell: isinstance(cell, Number)
    environment.tests["span"] = lambda cell: isinstance(cell, Span)
    environment.tests["dots"] = lambda chart: isinstance(chart, Dots)
    environment.filters |= {"figure_columns": _figure_columns, "shortened": shortened, "pairwise": pairwise}
    environment.globals |= {"scales": scales, "EVERYONE": EVERYONE, "NOTHING_FLAGGED": NOTHING_FLAGGED}
    return environment.get_template("audit.html")


def _sections(audit: Audit) -> list[_Section]:
    verdicts = [*audit.verdicts, *(verdict for attribute in audit.attributes for verdict in attribute.verdicts)]
    verdicts.sort(key=lambda verdict: verdict.check.position)
    sections = []
    for number, title in enumerate(dict.fromkeys(verdict.check.section for verdict in verdicts), 1):
        own = [verdict for verdict in verdicts if verdict.check.section == title]
        parts = [
            _Part.of(
                f"part-{number}-{position}", name, [verdict.result for verdict in own if verdict.attribute == name]
            )
            for position, name in enumerate([None, *(attribute.name for attribute in audit.attributes)])
        ]
        drawn = [verdict.attribute for verdict in own if verdict.result.tables or verdict.result.charts]
        if drawn and drawn[0] is not None:  # What is said of everyone goes where its check's position puts it.
            parts.append(parts.pop(0))
        question = next((verdict.check.question for verdict in own if verdict.check.question), "")
        shown = [part for part in parts if part.findings or part.charts or part.tables]
        sections.append(_Section(f"section-{number}", title, question, shown))
    if audit.metrics:
        table = Table(["Metric", "Value"], [Row(metric.name, [metric.value]) for metric in audit.metrics])
        sections.append(_Section("metrics", "Your metrics", "", [_Part("own-metrics", None, [], [], [table])]))
    return sections


def _narrowed(table: Table) -> Iterator[Table]:
    """A wide table in pieces, each with the rows' labels, since print would cut off what lies beyond the margin."""
    label, *columns = table.columns or [""]
    for start in range(0, max(len(columns), 1), _WIDEST - 1):
        part = slice(start, start + _WIDEST - 1)
        rows = [replace(row, cells=row.cells[part]) for row in table.rows]
        title = f"{table.title or 'The table'}, continued" if start else table.title
        yield replace(table, columns=[label, *columns[part]], rows=rows, title=title)


def _figure_columns(table: Table) -> set[int]:
    """The positions of the cells that line up on the right, because some row has a figure there."""
    return {
        position
        for row in table.rows
        for position, cell in enumerate(row.shown)
        if isinstance(cell, Number) or (cell.text[:1].isdigit() and not isinstance(cell, Span))
    }


def _heatmap(audit: Audit) -> dict[str, Any]:
    rules = []
    for rule in audit.rules:
        kind = "good" if rule.outcome in audit.favorables else "bad"
        if audit.task == "regression":
            kind = "amount"
        rules.append({"text": rule.premise, "outcome": rule.conclusion, "kind": kind})
    if len(audit.heatmaps[0].counts) > len(rules):
        rules.append({"text": "no rule", "outcome": "", "kind": "none"})
    singles = [attribute for attribute in audit.attributes if len(attribute.columns) == 1]
    return {
        "rules": rules,
        "weighted": audit.weighted,
        "proxies": {attribute.name: [row.proxies for row in attribute.rule_coverage] for attribute in singles},
        "tables": [{"columns": table.columns, "groups": _groups(table)} for table in audit.heatmaps],
    }


def _groups(table: Coverage) -> list[dict[str, Any]]:
    """A group that is empty or withheld has no shares."""
    return [
        {
            "name": name,
            "size": int(table.sizes[i]),
            "withheld": i in table.withheld,
            "counts": table.counts[:, i].tolist(),
            "shares": None if np.isnan(shares).any() else shares.tolist(),
        }
        for i, (name, shares) in enumerate(zip(table.groups, table.shares.T, strict=True))
    ]
