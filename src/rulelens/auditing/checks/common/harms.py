"""Put a flagged gap as the summary says it: from the side of the group that is worse off."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from rulelens.auditing import Attribute, Predictions
from rulelens.auditing.checks.common.gaps import Unit, flagged_with_figures
from rulelens.auditing.result import Harm
from rulelens.auditing.wording import percents, some
from rulelens.fairness.gaps import Gap

Describe = Callable[[str, str], str]  # from the gap's size and the better-off group's name, a sentence
Levels = Mapping[int, float]  # a measure, by the code of each group for which it may be shown


def by_size(gaps: Sequence[Gap], attribute: Attribute, sign: int, unit: Unit, describe: Describe) -> Iterator[Harm]:
    """For gaps that are only a difference. `sign` is 1 if a higher measure is better."""
    for code, worse, better, value in _sides(gaps, attribute, sign):
        text = describe(unit.size(value), attribute.called(better))
        yield Harm(worse, attribute.grouping.sizes[code] * unit.share(value), text, (better,))


def by_level(
    gaps: Sequence[Gap], attribute: Attribute, sign: int, unit: Unit, sizes: np.ndarray, describe: Describe
) -> Iterator[Harm]:
    """For gaps between two levels. `describe` gets the worse-off group's level, and those to set against it."""
    codes = {label: code for code, label in attribute.compared.items()}
    levels = {codes[gap.group]: gap.own for gap in gaps if gap.own is not None}
    levels[attribute.reference] = next((gap.reference for gap in gaps if gap.reference is not None), np.nan)
    for code, worse, better, value in _sides(gaps, attribute, sign):
        against = comparators(levels, attribute, worse, better)
        own, others = spell(levels, attribute, worse, against, unit)
        yield Harm(worse, sizes[code] * unit.share(value), describe(own, others), against)


def comparators(levels: Levels, attribute: Attribute, worse: int, better: int) -> tuple[int, ...]:
    """The reference may be a small group, and a reader also wants the largest of those that are better off."""
    direction = np.sign(levels[better] - levels[worse])
    ahead = [code for code, level in levels.items() if direction * (level - levels[worse]) > 0]
    largest = max([better, *ahead], key=lambda code: attribute.grouping.sizes[code])
    return tuple(dict.fromkeys([largest, better]))


def spell(levels: Levels, attribute: Attribute, worse: int, against: Sequence[int], unit: Unit) -> tuple[str, str]:
    """Such as "45%", and "23% of “B” and 15% of “C”"."""
    values = [levels[code] for code in (*against, worse)]
    is_share = unit.spread is None
    *others, own = percents(values) if is_share else [unit.level(value).text for value in values]
    link = "of" if is_share else "for"
    return own, some([f"{text} {link} {attribute.called(code)}" for text, code in zip(others, against, strict=True)])


def shortfall(size: str, predictions: Predictions, who: str = "they") -> str:
    """Such as "they got “hired” 4.0 percentage points less often", to go before "than"."""
    if predictions.task == "regression":
        return f"{who} got {size} {'less' if predictions.sign > 0 else 'more'} in {predictions.terms.amount}"
    return f"{who} got {predictions.terms.decided.good.noun} {size.replace('points', 'percentage points')} less often"


def _sides(gaps: Sequence[Gap], attribute: Attribute, sign: int) -> Iterator[tuple[int, int, int, float]]:
    """For each flagged gap: the code of its group, those of the worse off and the better off, and its value."""
    for gap, value in flagged_with_figures(gaps):
        code = attribute.grouping.labels.index(gap.group)
        if value * sign < 0:
            yield code, code, attribute.reference, value
        else:
            yield code, attribute.reference, code, value
