"""Make changes that succeed as small as they can be while they still do."""

import numpy as np

from rulelens.explaining.trials import Changes, Trials

_FINALISTS = 8  # for each row, the changes whose amounts are brought back towards the row's own


def smallest(trials: Trials, changes: Changes) -> Changes:
    """One change for each row: that which moves the fewest levers, and then the least distance."""
    changes = _finalists(trials, _without_needless_moves(trials, changes))
    # Whichever amount is brought back first uses up the slack, so both ends get their turn.
    several = changes[_is_adjustable(trials, changes).sum(axis=1) > 1]
    backwards = np.arange(len(changes) + len(several)) >= len(changes)
    changes = _brought_back(trials, changes + several, backwards)
    changes = changes.best(1, changes.sizes, trials.distances(changes))
    # In a model that is not monotone, a move may have been needed only while the others were large.
    return _without_needless_moves(trials, changes)


def _without_needless_moves(trials: Trials, changes: Changes) -> Changes:
    """Undo one move after another, the least influential first, until none can be undone."""
    changes = Changes(changes.rows, changes.positions.copy())
    untried = changes.moved
    shrank = np.zeros(len(changes), dtype=bool)
    while len(active := np.flatnonzero(untried.any(axis=1) & (changes.sizes > 1))):
        levers = _last(untried[active])
        shorter = changes[active]
        shorter.positions[np.arange(len(active)), levers] = np.nan
        works = trials.succeed(shorter)
        changes.positions[active[works]] = shorter.positions[works]
        untried[active, levers] = False
        shrank[active[works]] = True
        # A move that had to stay may only have made up for one that has gone since.
        again = shrank & ~untried.any(axis=1)
        untried[again] = changes.moved[again]
        shrank[again] = False
    return changes


def _finalists(trials: Trials, changes: Changes) -> Changes:
    """Each row's shortest changes, with a turn for every set of levers before any set has a second."""
    changes = changes.distinct()
    changes = changes.best(len(changes), changes.sizes, trials.distances(changes))
    fewest = changes.sizes[np.searchsorted(changes.rows, changes.rows)]
    changes = changes[changes.sizes == fewest]
    return changes.best(_FINALISTS, changes.repeats(changes.moved))


def _is_adjustable(trials: Trials, changes: Changes) -> np.ndarray:
    """Which moves are along a scale, from a value that is known."""
    has_scale = np.array([lever.spread is not None for lever in trials.levers])
    return changes.moved & has_scale & ~np.isnan(trials.own(changes.rows))


def _brought_back(trials: Trials, changes: Changes, backwards: np.ndarray) -> Changes:
    """Bisect each move in turn, between the row's own value and the value that is known to succeed."""
    changes = Changes(changes.rows, changes.positions.copy())
    too_near = trials.own(changes.rows)
    adjustable = _is_adjustable(trials, changes)
    while True:
        halfway = (too_near + changes.positions) / 2
        middles = np.column_stack([lever.snap(own) for lever, own in zip(trials.levers, halfway.T, strict=True)])
        has_room = adjustable & ((middles - too_near) * (changes.positions - middles) > 0)
        active = np.flatnonzero(has_room.any(axis=1))
        if not len(active):
            return changes
        levers = np.where(backwards[active], has_room[active].argmax(axis=1), _last(has_room[active]))
        tried = middles[active, levers]
        nearer = changes[active]
        nearer.positions[np.arange(len(active)), levers] = tried
        works = trials.succeed(nearer)
        changes.positions[active[works], levers[works]] = tried[works]
        too_near[active[~works], levers[~works]] = tried[~works]


def _last(marks: np.ndarray) -> np.ndarray:
    """The last marked column of each row."""
    return marks.shape[1] - 1 - marks[:, ::-1].argmax(axis=1)
