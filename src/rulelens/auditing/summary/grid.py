"""A verdict for each attribute and each kind of check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rulelens.auditing.disclosure import Verdict
from rulelens.auditing.result import Result

FLAGGED, CLEAR, NOT_RUN = "flagged", "clear", "not run"


@dataclass(frozen=True)
class GridCell:
    """`attribute` is None for a check that runs once for everyone.

    Its `status` is flagged, clear, too little data, not run, or what the check needs in order to run.
    """

    attribute: str | None
    check: str
    status: str


def grid(verdicts: Sequence[Verdict]) -> tuple[GridCell, ...]:
    """The checks under one heading share a cell. A heading is left out if none of its checks has a word to say."""
    gates = sorted((own for own in verdicts if own.check.can_flag is not False), key=lambda own: own.check.position)
    cells: list[GridCell] = []
    for section in dict.fromkeys(own.check.section for own in gates):
        column = list(_column([own for own in gates if own.check.section == section], section))
        if any(cell.status != NOT_RUN for cell in column):
            cells += column
    return tuple(cells)


def _column(verdicts: Sequence[Verdict], section: str) -> Iterator[GridCell]:
    for attribute in dict.fromkeys(own.attribute for own in verdicts):
        yield GridCell(attribute, section, _status([own.result for own in verdicts if own.attribute == attribute]))


def _status(results: Sequence[Result]) -> str:
    if any(result.flagged for result in results):
        return FLAGGED
    if reasons := [result.unjudged for result in results if result.unjudged]:
        return reasons[0]
    has_run = any(
        result.findings or result.tables or result.metrics or result.figures is not None for result in results
    )
    return CLEAR if has_run else NOT_RUN
