"""A search for alternatives as a section of the report."""

from rulelens.auditing import Context, Finding, Number, Population, Predictions, Result, Row, Table, Text, check
from rulelens.auditing.charts import Axis, Guide, Lines, Series
from rulelens.auditing.checking import Check
from rulelens.auditing.table import Cell, Form
from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.mitigation.alternatives.result import Alternative, Alternatives, Figure

_HELP = (
    "Each model was fitted again on {fit:,} rows, the best was chosen on {choose:,} others, and these figures are from "
    "{report:,} more, so the original’s can differ from those above. No alternative reads {hidden}. The impact "
    "ratio is the lowest group’s rate divided by the highest’s. The front is the models that no other beats on "
    "both counts."
)


def as_check(found: Alternatives) -> Check:
    """It has its figures already, and is a check only so as to be shown and written down as the others are."""

    @check(
        "Alternatives",
        question="Would another model be as accurate, and more even?",
        position=46,
        per_attribute=False,
        can_flag=False,
        reads_rules=False,
    )
    def alternatives(population: Population, predictions: Predictions, context: Context) -> Result:
        findings = [Finding("note", text) for text in (found.conclusion, *found.notes)]
        return Result(findings, [_table(found)], figures=found, published=found.to_dict(), charts=[_chart(found)])

    return alternatives


def _chart(found: Alternatives) -> Lines:
    def series(name: str, models: list[Alternative], joined: bool = False) -> Series:
        points = [(own.figures.impact_ratio.value, own.figures.accuracy.value) for own in models]
        return Series(name, sorted((x, y) for x, y in points if x is not None and y is not None), joined)

    original, *others = found.tried
    fair = [own for own in others if not own.lopsided]
    drawn = [
        series("the front", [own for own in found.tried if own.on_front], joined=True),
        series("the original", [original]),
        series(f"the best: {found.best.name}", [own for own in others if own is found.best]),
        series("others tried", [own for own in fair if not own.on_front and own is not found.best]),
    ]
    x = Axis("Impact ratio", "ratio", Guide(float(FOUR_FIFTHS), "four fifths"))
    least = (original.figures.accuracy.value or 0) - found.tolerance
    y = Axis("Accuracy", "percent", Guide(least, "about as accurate"))
    help_text = _HELP.format(**found.rows, hidden=", ".join(found.hidden))
    return Lines("Accuracy against the impact ratio", x, y, [own for own in drawn if own.points], help=help_text)


def _table(found: Alternatives) -> Table:
    def number(figure: Figure, form: Form) -> Number:
        return Number(figure.value, form, None if figure.low is None else (figure.low, figure.high))

    rows = []
    for own in found.tried:
        reading: Cell = "on the front" if own.on_front else "gives one outcome too seldom" if own.lopsided else ""
        figures = own.figures
        cells = [
            number(figures.accuracy, "percent"),
            number(figures.impact_ratio, "ratio"),
            number(figures.selection_rate, "percent"),
        ]
        rows.append(
            Row(own.name, [own.description, *cells, Text("the best", tone="strong") if own is found.best else reading])
        )
    return Table(["Model", "What it is", "Accuracy", "Impact ratio", "Selected", "Reading"], rows)
