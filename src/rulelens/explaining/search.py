"""Find changes that get a favourable outcome, moving as few levers as it can.

All the rows take each step together, so that the black box is asked in large batches. What is found for a row
depends on the background, and never on which other rows are explained beside it.
"""

from collections.abc import Callable

import numpy as np

from rulelens.explaining.shrinking import smallest
from rulelens.explaining.survey import Survey
from rulelens.explaining.trials import Changes, Trials

ROWS_AT_ONCE = 1_000  # to bound the memory
_SHORTLIST = 12  # a row's most helpful moves, of which longer changes are made
_BEAM = (6, 3, 2, 2, 2)  # how many changes of one move, of two, and so on are extended by another
_IMITATED = (10, 200)  # the nearest examples that are tried first, and then if none of those will do
_KEPT_COPIES = 4  # for each row, to be cut down to the moves that matter
_TIE_BREAK = 1e-6  # the weight of a move's average worth, which guides where scores are level or there are none


def search(survey: Survey, rows: np.ndarray, advance: Callable[[], None]) -> Changes:
    """The smallest change that is found for each of these refused rows. A row with none is left out.

    `advance` is called after each batch of rows.
    """
    found = survey.trials.unchanged(rows[:0])
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        climbed = _climb(survey, some)
        # Scores may lead a long way round, or nowhere, as when nothing helps until three things change at once.
        in_doubt = np.setdiff1d(some, climbed.rows[climbed.sizes <= 2])
        found += smallest(survey.trials, climbed + _imitate(survey, in_doubt))
        advance()
    return found


def _climb(survey: Survey, rows: np.ndarray) -> Changes:
    """Try every single move, and then ever longer changes by beam search, until a row has some that succeed."""
    trials = survey.trials
    singles = trials.changes(np.repeat(rows, len(survey.moves)), np.tile(survey.moves, (len(rows), 1)))
    singles = singles[singles.sizes > 0]
    found, unsolved = _try(trials, singles)

    shortlist = _shortlist(survey, unsolved)
    beam = shortlist
    for width in _BEAM:
        successes, unsolved = _try(trials, _extended(beam.best(width), shortlist))
        found += successes
        beam = unsolved.best(max(_BEAM), -_promise(survey, unsolved))
    return found


def _try(trials: Trials, changes: Changes) -> tuple[Changes, Changes]:
    """The changes that succeed, and those of the rows for which none does."""
    successes = changes[trials.succeed(changes)]
    return successes, changes[~np.isin(changes.rows, successes.rows)]


def _promise(survey: Survey, changes: Changes) -> np.ndarray:
    """How near each change seems to come to a favourable outcome."""
    worth = np.zeros(len(changes))
    for move, own_worth in zip(survey.moves, survey.worth, strict=True):
        lever = np.nanargmax(move)
        worth += own_worth * (changes.positions[:, lever] == move[lever])
    return survey.trials.scores(changes) + _TIE_BREAK * worth


def _shortlist(survey: Survey, singles: Changes) -> Changes:
    """Each row's most promising moves, the best first, with every lever's best ahead of any lever's second."""
    ordered = singles.best(len(survey.moves), -_promise(survey, singles))
    return ordered.best(_SHORTLIST, ordered.repeats(ordered.moved))


def _extended(beam: Changes, shortlist: Changes) -> Changes:
    """Each change of the beam with each shortlisted move of its row, on a lever that it has not moved yet."""
    starts = np.searchsorted(shortlist.rows, beam.rows)
    ends = np.searchsorted(shortlist.rows, beam.rows, side="right")
    parents, offsets = np.nonzero(np.arange(_SHORTLIST) < (ends - starts)[:, None])
    old, new = beam[parents], shortlist[starts[parents] + offsets]
    longer = Changes(old.rows, np.where(new.moved, new.positions, old.positions))
    longer = longer[longer.sizes > old.sizes]
    return longer.distinct()


def _imitate(survey: Survey, rows: np.ndarray) -> Changes:
    """Changes that succeed by taking over all the movable values of someone who has the favourable outcome."""
    trials = survey.trials
    copies = trials.changes(np.repeat(rows, len(survey.examples)), np.tile(survey.examples, (len(rows), 1)))
    found = copies[:0]
    for most in _IMITATED:
        successes, _ = _try(trials, copies.best(most, copies.sizes, trials.distances(copies)))
        found += successes
        copies = copies[~np.isin(copies.rows, successes.rows)]
    return found.best(_KEPT_COPIES)
