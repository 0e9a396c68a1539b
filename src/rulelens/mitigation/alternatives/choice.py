"""Choose among the candidates on some rows, and check the choice on others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.fairness.rates import ALPHA
from rulelens.mitigation.alternatives.candidates import Candidate
from rulelens.mitigation.alternatives.measures import Score, chance_of_no_gain, figures, score
from rulelens.mitigation.alternatives.people import People
from rulelens.mitigation.alternatives.result import Alternative

_LEAST_KEPT = 2 / 3  # of the original's selections, and of its refusals; any model is even if it treats all alike
_SAME_RATIO = 0.01  # Within this, a model that is not steered is preferred, and a gain is too small to count.
# The fairest model uses up the tolerance, so on other rows it overruns it half of the time. Hence these fallbacks.
_SHARES_OF_TOLERANCE = (1, 0.5, 0)
_PLAIN_REFITS = ("blind", "reweigh")  # These stay close to the original, so their accuracy is the surest.
_FLOORS = np.r_[0.1:0.65:0.1, 0.7:0.96:0.05, 0.98]  # the impact ratios at which a graded series is shown
_SLACK = 1e-9  # for float error, so that a loss of exactly the tolerance is within it


@dataclass(frozen=True)
class Choice:
    """The models to show, the original first, and the `best`. With no best, one may be `unconfirmed`.

    `worsened` has the ratio before and after, for each attribute or intersection that the best leaves further apart.
    """

    tried: tuple[Alternative, ...]
    best: Alternative | None
    unconfirmed: Alternative | None
    worsened: dict[str, tuple[float, float]]


def choose(candidates: Sequence[Candidate], held_out: People, choosing: int, tolerance: float, seed: int) -> Choice:
    """The first `choosing` rows rank a few finalists. The others report, and can only strike a finalist out."""
    choosers = held_out.take(np.arange(choosing))
    scores = {candidate: score(choosers, candidate.decisions()[:choosing]) for candidate in candidates}
    original, *others = candidates
    sound = {own: scores[own] for own in others if _is_sound(scores[own], scores[original])}
    finalists = _finalists(sound, scores[original], tolerance)
    worth_showing = {*finalists, *_best_at_each_floor(sound, scores[original])}
    plain = [own for own in candidates if not own.graded]
    graded = sorted(
        (own for own in sound if own.graded and own in worth_showing), key=lambda own: sound[own].impact_ratio
    )

    reporters = held_out.take(np.arange(choosing, len(held_out)))
    decisions = {own: own.decisions()[choosing:] for own in plain + graded}
    reported = {own: score(reporters, decided) for own, decided in decisions.items()}
    shown = _described(reporters, decisions, reported)

    def is_confirmed(finalist: Candidate) -> bool:
        if not _improves(reported[finalist], reported[original], tolerance):
            return False
        chance = chance_of_no_gain(reporters, decisions[finalist], decisions[original], seed)
        return chance < ALPHA / len(finalists)  # Each finalist is one more chance to be lucky.

    best = next(filter(is_confirmed, finalists), None)
    tried = tuple(shown.values())
    if best is None:
        return Choice(tried, None, shown[finalists[0]] if finalists else None, {})
    return Choice(tried, shown[best], None, _worsened(reported[best], reported[original]))


def _worsened(own: Score, original: Score) -> dict[str, tuple[float, float]]:
    pairs = {name: (before, own.ratios[name]) for name, before in original.ratios.items()}
    return {name: (before, after) for name, (before, after) in pairs.items() if after < before - _SAME_RATIO}


def _does_harm(own: Score, original: Score) -> bool:
    """Whether it moves some attribute's or intersection's groups apart, to under four fifths."""
    return any(after < FOUR_FIFTHS for _, after in _worsened(own, original).values())


def _is_lopsided(own: Score, original: Score) -> bool:
    selects_too_few = own.selection_rate < _LEAST_KEPT * original.selection_rate
    refuses_too_few = 1 - own.selection_rate < _LEAST_KEPT * (1 - original.selection_rate)
    return selects_too_few or refuses_too_few


def _is_sound(own: Score, original: Score) -> bool:
    return not np.isnan(own.impact_ratio) and not _is_lopsided(own, original)


def _improves(own: Score, original: Score, tolerance: float) -> bool:
    is_fairer = own.impact_ratio > original.impact_ratio + _SAME_RATIO
    is_as_accurate = own.accuracy >= original.accuracy - tolerance - _SLACK
    return _is_sound(own, original) and is_fairer and is_as_accurate


def _finalists(scores: dict[Candidate, Score], original: Score, tolerance: float) -> list[Candidate]:
    """The fairest within the tolerance, then within ever smaller shares of it, and last the fairest plain refit."""
    heats = [
        [own for own in scores if _improves(scores[own], original, share * tolerance)] for share in _SHARES_OF_TOLERANCE
    ]
    heats.append([own for own in heats[0] if own.method in _PLAIN_REFITS])
    finalists = []
    for entrants in filter(None, heats):
        heat = [own for own in entrants if not _does_harm(scores[own], original)] or entrants
        highest = max(scores[own].impact_ratio for own in heat)
        level = [own for own in heat if scores[own].impact_ratio >= highest - _SAME_RATIO]
        finalists.append(max(level, key=lambda own: (own.method != "steer", scores[own].accuracy)))
    return list(dict.fromkeys(finalists))


def _best_at_each_floor(scores: dict[Candidate, Score], original: Score) -> list[Candidate]:
    floors = [floor for floor in _FLOORS if not floor <= original.impact_ratio]  # all of them, if it is undefined
    reaching = ([own for own in scores if scores[own].impact_ratio >= floor] for floor in floors)
    return [max(own, key=lambda candidate: scores[candidate].accuracy) for own in reaching if own]


def _described(
    people: People, decisions: dict[Candidate, np.ndarray], scores: dict[Candidate, Score]
) -> dict[Candidate, Alternative]:
    original = next(iter(decisions))
    sound = [own for own in scores.values() if _is_sound(own, scores[original])]
    return {
        own: Alternative(
            name=own.name,
            method=own.method,
            description=own.description,
            model=own.model,
            figures=figures(people, decisions[own], decisions[original]),
            lopsided=_is_lopsided(scores[own], scores[original]),
            on_front=scores[own] in sound and not any(_beats(other, scores[own]) for other in sound),
        )
        for own in decisions
    }


def _beats(one: Score, other: Score) -> bool:
    is_no_worse = one.accuracy >= other.accuracy and one.impact_ratio >= other.impact_ratio
    return is_no_worse and (one.accuracy, one.impact_ratio) != (other.accuracy, other.impact_ratio)
