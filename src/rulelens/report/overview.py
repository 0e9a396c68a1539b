"""The parts of the first screen that the page and the terminal lay out alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rulelens.auditing.assembly import AttributeAudit, Audit
from rulelens.auditing.source import Source
from rulelens.auditing.wording import spell_ratio

EVERYONE = "Everyone"
NOTHING_FLAGGED = "Nothing is flagged. That does not show that the decisions are fair."


@dataclass(frozen=True)
class GridRow:
    """An attribute's status by check. `detail` counts its groups, and those that are too small to judge."""

    name: str
    attribute: str | None
    detail: str
    statuses: dict[str, str]
    lowest_ratio: str = ""


@dataclass(frozen=True)
class Layout:
    """`shared` are the checks that run once for all the attributes, and so have the same status in every row."""

    checks: list[str]
    shared: set[str]
    rows: list[GridRow]


def facts(source: Source, with_command: bool = True) -> Iterator[tuple[str, str]]:
    """What was audited, as labels and texts."""
    if source.file:
        yield "File", _with_checksum(source.file, source.checksum)
    if source.model:
        yield "Model", _with_checksum(source.model, source.model_checksum)
    if source.baseline:
        yield "Baseline", source.baseline
    if columns := [f"{role}: {', '.join(names)}" for role, names in source.columns.items() if names]:
        yield "Columns", "; ".join(columns)
    if with_command and source.command:
        yield "To repeat", source.command


def _with_checksum(name: str, checksum: str | None) -> str:
    return name if checksum is None else f"{name} (SHA-256 {checksum})"


def _lowest_ratio(attribute: AttributeAudit) -> str:
    """Among the groups that may be shown and are large enough to judge."""
    shown: Any = next(verdict.result.published for verdict in attribute.verdicts if verdict.check.name == "impact")
    judged = [
        group for group in shown.groups if group.group != shown.reference and (group.flagged or not group.too_small)
    ]
    ratios = [group.impact_ratio for group in judged if group.impact_ratio is not None]
    if shown.reference_group.flagged:  # Then it is the reference that falls short.
        ratios += [1 / ratio for ratio in ratios if ratio]
    return spell_ratio(min(ratios, default=None))


def laid_out(audit: Audit) -> Layout:
    shared = {cell.check: cell.status for cell in audit.grid if cell.attribute is None}
    rows = []
    for own in audit.attributes:
        statuses = {cell.check: cell.status for cell in audit.grid if cell.attribute == own.name}
        groups = [group for group in own.groups if group.n]
        small = sum(group.too_small for group in groups)
        detail = f"{len(groups)} group{'s' if len(groups) != 1 else ''}" + (
            f", {small} too small to judge" if small else ""
        )
        rows.append(GridRow(own.name, own.name, detail, shared | statuses, _lowest_ratio(own)))
    checks = list(dict.fromkeys(cell.check for cell in audit.grid))
    for_each = {cell.check for cell in audit.grid if cell.attribute is not None}
    return Layout(checks, shared.keys() - for_each, rows or [GridRow(EVERYONE, None, "", shared)])
