"""What is learnt from the background once, before anyone's search: which moves tend to help, and whom to imitate."""

from dataclasses import dataclass

import numpy as np

from rulelens.explaining.levers import Lever
from rulelens.explaining.trials import Changes, Trials
from rulelens.tables.columns import at_most

MOST_LEVERS = 40  # Of more, only those that move the black box most are used.
_MOST_MOVES = 120  # Each is tried on every refused row, so this sets the time.
_FEWEST_PROBES = 6  # of an amount, however many levers there are
_SURVEYED = 40  # rows with a favourable outcome, and as many without
_MADE_UP = 1_000  # rows of random moves, for a background in which few or none have the favourable outcome
_EXAMPLES = 100  # real rows to imitate, and as many made-up ones


@dataclass(frozen=True, eq=False)
class Survey:
    """What every row's search starts from.

    Attributes
    ----------
    trials
        With the levers that are worth trying, the most influential first.
    moves
        A row for each move: a position for one lever, and NaN for the others.
    worth
        How much each move raises the chance of a favourable outcome, on average.
    examples
        The positions of rows that have a favourable outcome.
    """

    trials: Trials
    moves: np.ndarray
    worth: np.ndarray
    examples: np.ndarray


def survey(trials: Trials, approved: np.ndarray, refused: np.ndarray, seed: int) -> Survey:
    """`approved` and `refused` are the rows of the background that have a favourable outcome, and the rest."""
    rng = np.random.default_rng(seed)
    sample = np.concatenate([at_most(approved, _SURVEYED, rng), at_most(refused, _SURVEYED, rng)])
    per_lever = max(_FEWEST_PROBES, _MOST_MOVES // len(trials.levers))
    probes = [lever.probes(per_lever) for lever in trials.levers]
    before = _merit(trials, trials.unchanged(sample))
    gains = [_merits(trials, lever, own, sample) - before for lever, own in zip(trials.levers, probes, strict=True)]

    influence = np.array([np.abs(gain).max(axis=0).mean() for gain in gains])
    kept = np.argsort(-influence, kind="stable")[:MOST_LEVERS]
    trials = trials.using([trials.levers[index] for index in kept])
    probes = [probes[index] for index in kept]
    worths = [gains[index].mean(axis=1) for index in kept]

    levers = np.repeat(np.arange(len(kept)), [len(own) for own in probes])
    moves = np.full((len(levers), len(kept)), np.nan)
    moves[np.arange(len(levers)), levers] = np.concatenate(probes)
    # Every lever's best move is kept before any lever's second best.
    ranks = np.concatenate([np.argsort(np.argsort(-worth, kind="stable")) for worth in worths])
    chosen = np.sort(np.argsort(ranks, kind="stable")[:_MOST_MOVES])
    examples = _examples(trials, probes, approved, sample, rng)
    return Survey(trials, moves[chosen], np.concatenate(worths)[chosen], examples)


def _merit(trials: Trials, changes: Changes) -> np.ndarray:
    return trials.scores(changes) if trials.has_scores else trials.succeed(changes).astype(float)


def _merits(trials: Trials, lever: Lever, probes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each probe and each row, the merit of the row once the lever is moved there."""
    changes = Changes(np.tile(rows, len(probes)), np.repeat(probes, len(rows))[:, None])
    return _merit(trials.using([lever]), changes).reshape(len(probes), len(rows))


def _examples(
    trials: Trials, probes: list[np.ndarray], approved: np.ndarray, sample: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    own = trials.own(at_most(approved, _EXAMPLES, rng))
    real = np.column_stack([lever.snap(column) for lever, column in zip(trials.levers, own.T, strict=True)])
    made_up = Changes(rng.choice(sample, _MADE_UP), np.column_stack([rng.choice(own, _MADE_UP) for own in probes]))
    return np.concatenate([real, made_up.positions[trials.succeed(made_up)][:_EXAMPLES]])
