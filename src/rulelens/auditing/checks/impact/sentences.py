"""What the groups' rates mean, in words."""

from collections.abc import Iterator, Sequence

from rulelens.auditing import Attribute, Finding, Population, Predictions
from rulelens.auditing.checks.common import harms
from rulelens.auditing.checks.common.gaps import POINTS
from rulelens.auditing.checks.impact.figures import Impact
from rulelens.auditing.result import Harm
from rulelens.auditing.wording import percents, some, spell_ratio
from rulelens.fairness.gaps import is_large, under_four_fifths
from rulelens.fairness.groups import FOUR_FIFTHS, SMALL, Group


def findings(figures: Impact, name: str, population: Population, outcome: str) -> list[Finding]:
    return [
        *_comparisons(figures, name, outcome),
        *_unjudged(figures, name, population),
        *_unknown(figures, name, outcome),
    ]


def worse_off(figures: Impact, attribute: Attribute, predictions: Predictions, alpha: float) -> Iterator[Harm]:
    """Flagged groups and, as less than flags, those that may be under four fifths or are surely refused more often."""
    groups, reference = figures.groups, attribute.reference
    rates = {code: group.selection_rate for code, group in enumerate(groups) if group.selection_rate is not None}
    if reference not in rates:
        return

    def harm(worse: int, better: int, ending: str, sure: bool) -> Harm:
        against = harms.comparators(rates, attribute, worse, better)
        sides = predictions.terms.decided
        outcome, shown = sides.good, rates
        if figures.most_are_selected:
            outcome, shown = sides.bad, {code: 1 - rate for code, rate in rates.items()}
        own, others = harms.spell(shown, attribute, worse, against, POINTS)
        people = groups[better if worse == reference else worse].n * (rates[better] - rates[worse])
        return Harm(worse, people, f"{own} of them got {outcome.noun}, against {others}{ending}.", against, sure)

    if groups[reference].flagged:
        yield harm(reference, max(rates, key=rates.__getitem__), "", sure=True)
    for code, group in enumerate(groups):
        if code == reference:
            continue
        if group.flagged and group.rounded_rate is not None:
            text = f"About {group.rounded_rate:.0%} of them got {predictions.terms.decided.good.noun}"
            text += f", against {rates[reference]:.0%} of {attribute.called(reference)}."
            yield Harm(code, group.n * (rates[reference] - group.rounded_rate), text, (reference,))
        elif code not in rates:
            continue
        elif group.flagged:
            yield harm(code, reference, "", sure=True)
        elif group.too_small or attribute.is_intersection:  # Among so many groups, some always look worse off.
            continue
        elif group.below_four_fifths:
            yield harm(code, reference, ", though that may be chance", sure=False)
        elif under_four_fifths(rates[code], rates[reference]):
            yield harm(reference, code, ", though that may be chance", sure=False)
        elif figures.most_are_selected and _is_refused_more(group, groups[reference], alpha):
            yield harm(code, reference, ", though that passes the four-fifths rule", sure=False)


def _is_refused_more(group: Group, reference: Group, alpha: float) -> bool:
    own, usual = 1 - (group.selection_rate or 0), 1 - (reference.selection_rate or 0)
    is_far = under_four_fifths(own, usual) and is_large(own - usual, ratio_is_low=True)
    return is_far and group.p_value is not None and group.p_value < alpha


def _comparisons(figures: Impact, name: str, outcome: str) -> Iterator[Finding]:
    reference = figures.reference_group
    others = [group for group in figures.groups if group is not reference and group.n]
    if not others:
        yield Finding("caution", f"{name} has only one group, {reference.name}, so there is nothing to compare.")
        return
    if reference.undefined:
        counts = [f"{group.name} {group.selected:,} of {group.n:,}" for group in others if not group.withheld]
        text = f"The impact ratios for {name} are undefined: {reference.undefined} ({some(counts or ['withheld'])})."
        yield Finding("flag" if reference.flagged else "caution", text)
        return

    judged = [group for group in others if group.below_four_fifths is not None]
    judged.sort(key=lambda group: group.selection_rate or group.rounded_rate or 0)
    flagged = sorted((group for group in judged if group.flagged), key=lambda group: -group.n)
    unsure = [group for group in judged if group.below_four_fifths and not group.flagged]
    ahead = [group for group in reversed(judged) if (group.impact_ratio or 0) > 1 / FOUR_FIFTHS]
    if reference.flagged and not ahead:
        ahead = judged[-1:]

    if flagged:
        text = f"By {name}, the outcome “{outcome}” goes to {_rates(flagged, reference)}."
        yield Finding("flag", f"{text} That is under four fifths of the rate, and unlikely to be chance.")
    if unsure:
        text = f"By {name}, “{outcome}” goes to {_rates(unsure, reference)}. That is under four fifths"
        yield Finding("caution", f"{text}, but with groups of this size and number it may be chance.")
    if ahead:
        text = f"By {name}, “{outcome}” goes to {_rates(ahead, reference)}."
        text += " The reference group itself gets under four fifths of that"
        if reference.flagged:
            yield Finding("flag", f"{text}, which is unlikely to be chance.")
        else:
            yield Finding("caution", f"{text}.")
    if judged and not (flagged or unsure or ahead):
        which = "group that can be shown" if any(group.withheld for group in figures.groups) else "group"
        text = f"By {name}, no {which} gets “{outcome}” at under four fifths of the rate of “{reference.name}”."
        yield Finding("note", f"{text} The lowest is {_rates(judged[:1], reference)}.")
    detectable = figures.detectable_ratio
    if detectable is not None and detectable < float(FOUR_FIFTHS) and not (flagged or reference.flagged):
        text = f"an impact ratio as low as {detectable:.2f} could have been missed"
        yield Finding("caution", f"By {name}, so few people are selected that {text}.")


def _rates(groups: Sequence[Group], reference: Group) -> str:
    """Such as: 30% of “F” (ratio 0.50), against 60% of “M”."""
    exact = iter(percents([group.selection_rate or 0 for group in (*groups, reference) if not group.withheld]))

    def rate(group: Group) -> str:
        if not group.withheld:
            return f"{next(exact)} of “{group.name}”"
        share = "a withheld share" if group.rounded_rate is None else f"about {group.rounded_rate:.0%}"
        return f"{share} of “{group.name}”"

    def ratio(group: Group) -> str:
        return "" if group.impact_ratio is None else f" (ratio {spell_ratio(group.impact_ratio)})"

    listed = [rate(group) + ratio(group) for group in groups]
    return f"{some(listed)}, against {rate(reference)}"


def _unjudged(figures: Impact, name: str, population: Population) -> Iterator[Finding]:
    small = [f"“{group.name}” ({group.n})" for group in figures.groups if group.too_small and not group.flagged]
    if small:
        weighted = "" if population.weights is None else ", or weights that are worth so few"
        yield Finding("caution", f"By {name}, too small to judge (under {SMALL} rows{weighted}): {some(small)}.")
    withheld = [f"“{group.name}”" for group in figures.groups if group.withheld]
    if withheld:
        text = f"By {name}, the outcomes of {some(withheld)} are withheld"
        reason = f"so that those of under {population.min_cell} people can be neither read nor worked out"
        yield Finding("note", f"{text}, {reason}. To see them, give --min-cell 1.")


def _unknown(figures: Impact, name: str, outcome: str) -> Iterator[Finding]:
    if not figures.unknown:
        return
    text = f"{name} is unknown for {figures.unknown:,} of the rows, which are left out of its groups."
    reference = figures.reference_group
    rate, usual = figures.unknown_rate, reference.selection_rate
    if figures.unknown < SMALL or rate is None or usual is None:
        yield Finding("note", text)
        return
    own, against = percents([rate, usual])
    if figures.unknown_selected is None:
        own = f"about {rate:.0%}"
    text += f" Of them, {own} get “{outcome}”, against {against} of “{reference.name}”."
    yield Finding("caution" if rate < FOUR_FIFTHS * usual else "note", text)
