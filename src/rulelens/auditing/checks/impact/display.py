"""The groups' rates as a table, and against the four-fifths line."""

from collections.abc import Iterator

from rulelens.auditing import Number, Predictions, Row, Table, Text
from rulelens.auditing.charts import MOST_MARKS, Dots, Guide, Mark
from rulelens.auditing.checks.impact.figures import Impact
from rulelens.auditing.table import Cell
from rulelens.fairness.groups import FOUR_FIFTHS, Group

_CHART_HELP = (
    "A dot is a group’s rate, and its line is the range that chance leaves open. A group left of the dashed line gets "
    "the outcome at under four fifths of the reference group’s rate, which US hiring guidelines treat as "
    "evidence of adverse impact."
)
_HELP = (
    "The impact ratio is a group’s rate divided by the reference group’s. Small print gives the range that chance "
    "leaves open (a 95% interval). p is how often chance alone would make so large a gap."
)


def charts(figures: Impact, predictions: Predictions) -> Iterator[Dots]:
    shown = [group for group in figures.groups if group.selection_rate is not None]
    title = f"The share who got {predictions.terms.decided.good.noun}"
    if len(shown) > MOST_MARKS:
        largest = {group.group for group in sorted(shown, key=lambda group: -group.n)[:MOST_MARKS]}
        shown = [group for group in shown if group.group in largest]
        title += f", in the {MOST_MARKS} largest groups"
    marks = [
        Mark(
            group.name,
            Number(group.selection_rate, "percent", group.selection_rate_interval),
            group.flagged,
            f"{group.n:,} people{', the reference' if group.group == figures.reference else ''}",
        )
        for group in shown
    ]
    usual = figures.reference_group.selection_rate
    line = Guide(float(FOUR_FIFTHS) * usual, "four fifths of the reference") if usual else None
    if len(marks) > 1:
        yield Dots(title, marks, line, help=_CHART_HELP)


def table(figures: Impact, weighted: bool, is_scored: bool) -> Table:
    rows = []
    for group in figures.groups:
        cells = [Number(group.n, "count"), *_outcome_cells(group, figures), _reading(group, figures)]
        rows.append(Row(group.name, cells, group.flagged))

    unknown: list[Cell] = [Number(figures.unknown, "count")]
    if figures.unknown_selected is None:
        unknown += ["withheld", _about(figures.unknown_rate)]
    elif figures.unknown:
        unknown += [Number(figures.unknown_selected, "count"), Number(figures.unknown_rate, "percent")]
    rate = Text("Scoring rate" if is_scored else "Selection rate", "weighted" if weighted else "")
    columns: list[str | Text] = [
        "Group",
        "People",
        "Selected",
        rate,
        "Impact ratio",
        "Difference, points",
        *(["Refusal rate", "Times the reference’s"] if figures.most_are_selected else []),
        "p",
        "Reading",
    ]
    title = "The share that is better than the median" if is_scored else ""
    return Table(columns, [*rows, Row("Unknown", unknown)], title, _HELP)


def _outcome_cells(group: Group, figures: Impact) -> list[Cell]:
    if group.withheld:
        return ["withheld", _about(group.rounded_rate), *[""] * (5 if figures.most_are_selected else 3)]
    return [
        Number(group.selected, "count"),
        Number(group.selection_rate, "percent", group.selection_rate_interval),
        Number(group.impact_ratio, "ratio", group.impact_ratio_interval),
        Number(group.parity_difference, "points", group.parity_difference_interval),
        *(_refusal_cells(group, figures.reference_group) if figures.most_are_selected else []),
        "" if group.p_value is None else Number(group.p_value, "p"),
    ]


def _refusal_cells(group: Group, reference: Group) -> list[Cell]:
    own, usual = (None if side.selection_rate is None else 1 - side.selection_rate for side in (group, reference))
    return [Number(own, "percent"), Number(own / usual if own is not None and usual else None, "ratio")]


def _about(rate: float | None) -> str:
    return "withheld" if rate is None else f"about {rate:.0%}"


def _reading(group: Group, figures: Impact) -> Cell:
    if group.flagged:
        return Text("flagged", tone="strong")
    if group.undefined:
        return f"undefined: {group.undefined}"
    if group.group == figures.reference:
        return "reference"
    if group.too_small:
        return "too small to judge"
    return "under 0.80, may be chance" if group.below_four_fifths else "not flagged"
