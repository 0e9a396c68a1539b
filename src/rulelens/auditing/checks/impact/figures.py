"""Each group's measures, and those of them that may be written down."""

from dataclasses import dataclass, fields, replace

from rulelens.auditing import Attribute
from rulelens.fairness.groups import Counts, Group
from rulelens.tables.columns import Value
from rulelens.tables.readability import MIN_CELL

UNKNOWN = -1  # the code of the people whose group is not known
_ROUNDING_STEPS = (0.01, 0.05, 0.1, 0.2)  # to which a withheld rate may be rounded
_NO_OUTCOME = {"group", "n", "too_small", "flagged", "below_four_fifths", "withheld"}  # a withheld group's fields
_AGAINST_REFERENCE = ("impact_", "parity_", "p_value", "equal", "predictive_")  # how such fields' names begin
_GAPS = {"tpr": ["equal_opportunity", "equalised_odds"], "fpr": ["equalised_odds"], "ppv": ["predictive_parity"]}


@dataclass(frozen=True)
class Impact:
    """Each group's measures.

    Attributes
    ----------
    unknown, unknown_selected, unknown_rate
        The people of unknown group, how many of them are selected, and their selection rate.
    detectable_ratio
        The highest impact ratio that would be flagged four times in five, for the largest group but the reference.
    """

    unknown: int
    unknown_selected: int | None
    unknown_rate: float | None
    reference: tuple[Value, ...]
    groups: tuple[Group, ...]
    detectable_ratio: float | None

    @property
    def reference_group(self) -> Group:
        return next(group for group in self.groups if group.group == self.reference)

    @property
    def most_are_selected(self) -> bool:
        """Then a gap shows more plainly in who is refused."""
        shown = [group for group in self.groups if group.selection_rate is not None]
        return sum(group.n * ((group.selection_rate or 0) - 0.5) for group in shown) > 0


def published(figures: Impact, counts: Counts, attribute: Attribute, min_cell: int) -> Impact:
    return _without_withheld(_without_thin_rates(figures, counts, min_cell), attribute, min_cell)


def _without_thin_rates(figures: Impact, counts: Counts, min_cell: int) -> Impact:
    """An error rate among a few people of a group would tell their outcomes, and so would a gap to it."""
    people = {
        "tpr": counts.rows[:, :, 1].sum(axis=1),
        "fpr": counts.rows[:, :, 0].sum(axis=1),
        "ppv": counts.rows[:, 1, :2].sum(axis=1),
    }
    reference = figures.groups.index(figures.reference_group)
    groups = []
    for code, group in enumerate(figures.groups):
        thin = [rate for rate, sizes in people.items() if sizes[code] < min_cell]
        gaps = [
            gap for rate, sizes in people.items() if sizes[[code, reference]].min() < min_cell for gap in _GAPS[rate]
        ]
        blank: dict = {f"{name}{suffix}": None for name in (*thin, *gaps) for suffix in ("", "_interval")}
        groups.append(replace(group, **blank))
    return replace(figures, groups=tuple(groups))


def _without_withheld(figures: Impact, attribute: Attribute, min_cell: int) -> Impact:
    if UNKNOWN in attribute.withheld or 0 < figures.unknown < min_cell:
        rough = _rounded(figures.unknown_rate, figures.unknown, min_cell)
        figures = replace(figures, unknown_selected=None, unknown_rate=rough)

    groups = list(figures.groups)
    reference_is_withheld = attribute.reference in attribute.withheld
    for code, group in enumerate(groups):
        if code in attribute.withheld:
            groups[code] = _withheld(group, min_cell)
        elif reference_is_withheld:  # A ratio to a withheld rate would give that rate away.
            blank: dict = {field.name: None for field in fields(group) if field.name.startswith(_AGAINST_REFERENCE)}
            groups[code] = replace(group, **blank, undefined="the reference group's outcomes are withheld")

    reference = figures.reference_group
    if reference_is_withheld and reference.n < MIN_CELL and not any(group.flagged for group in figures.groups):
        reference = max(groups, key=lambda group: group.n)  # To name it would say that it is selected most often.
    detectable = None if attribute.withheld - {UNKNOWN} else figures.detectable_ratio  # It follows from the rates.
    return replace(figures, reference=reference.group, groups=tuple(groups), detectable_ratio=detectable)


def _withheld(group: Group, min_cell: int) -> Group:
    blank: dict = {field.name: None for field in fields(group) if field.name not in _NO_OUTCOME}
    blank |= {"withheld": True, "rounded_rate": _rounded(group.selection_rate, group.n, min_cell)}
    if group.n < MIN_CELL:  # Even a verdict would tell their outcomes.
        blank |= {"flagged": False, "below_four_fifths": None}
    return replace(group, **blank)


def _rounded(share: float | None, people: int, min_cell: int) -> float | None:
    """To the finest step that spans `min_cell` people, if there is one."""
    step = next((step for step in _ROUNDING_STEPS if step * people >= min_cell), None)
    return None if share is None or step is None else round(round(share / step) * step, 2)
