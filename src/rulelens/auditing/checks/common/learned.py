"""What the checks learn from the table with boosted trees, each once for an attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Context, Population, Predictions
from rulelens.fairness.adjustment import Adjustment, Membership, exact_strata, learn_membership
from rulelens.fairness.learning import Features, out_of_fold
from rulelens.fairness.proxies import Proxy, rank_proxies
from rulelens.tables.groups import Grouping

MOST_ROWS = 60_000  # With more, a gap's error is already far below the size that matters.


@dataclass(frozen=True, eq=False)
class KnownRows:
    """The rows whose group is known and that have weight, or a sample of them, as numbers."""

    rows: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    features: Features


def known_rows(population: Population, context: Context) -> KnownRows:
    def work() -> KnownRows:
        grouping = context.attribute.grouping
        is_tiny = in_tiny_group(grouping, population.min_cell)
        codes = np.where(is_tiny | (population.row_weights == 0), -1, grouping.codes)
        rows = _thinned(codes, np.random.default_rng(context.seed))
        columns = dict.fromkeys([*population.features, *(population.controls or ()), *context.attribute.columns])
        features = Features.of(population.X[list(columns)].iloc[rows])
        return KnownRows(rows, codes[rows], population.row_weights[rows], features)

    return context.once("known rows", work)


def in_tiny_group(grouping: Grouping, min_cell: int) -> np.ndarray:
    """Such a group cannot be judged, and its members' outcomes must leave no trace in the others' figures."""
    return np.isin(grouping.codes, np.flatnonzero(grouping.sizes < min_cell))


def outside_tiny_groups(population: Population) -> np.ndarray:
    counted = np.ones(len(population), dtype=bool)
    for grouping in population.protected:
        counted &= ~in_tiny_group(grouping, population.min_cell)
    return counted


def _thinned(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Only the largest groups lose rows, so that a small one is judged as well as it can be."""
    rows = np.flatnonzero(codes >= 0)
    if len(rows) <= MOST_ROWS:
        return rows
    room, kept = MOST_ROWS, []
    sizes = np.bincount(codes[rows])
    for done, group in enumerate(np.argsort(sizes, kind="stable")):
        count = min(int(sizes[group]), room // (len(sizes) - done))
        kept.append(rng.choice(np.flatnonzero(codes == group), count, replace=False))
        room -= count
    return np.sort(np.concatenate(kept))


def controls(population: Population, context: Context) -> tuple[str, ...]:
    """Neither the attribute nor a column that encodes it can be held equal between its groups."""
    named = population.features if population.controls is None else population.controls
    return tuple(name for name in named if name not in context.attribute.columns)


def reads_only_controls(population: Population, predictions: Predictions, context: Context) -> bool:
    """If so, the black box cannot tell apart people who are alike, and there is no gap among them to estimate."""
    blackbox = predictions.blackbox
    return blackbox is not None and set(blackbox.inputs) <= set(controls(population, context))


def membership(population: Population, context: Context, columns: Sequence[str]) -> Membership:
    known = known_rows(population, context)

    def work() -> Membership:
        return learn_membership(known.features.select(columns), known.codes, known.weights, context.seed)

    return context.once(("membership", frozenset(columns)), work)


def adjustment(population: Population, predictions: Predictions, context: Context) -> Adjustment:
    """Of the `known_rows`, for the controls."""

    def work() -> Adjustment:
        known, columns = known_rows(population, context), controls(population, context)
        features, outcome = known.features.select(columns), predictions.outcome[known.rows]
        strata = exact_strata(features)
        if strata is not None:
            return Adjustment.in_strata(strata, known.codes, known.weights, outcome)
        target = outcome if predictions.task == "regression" else outcome.astype(bool)
        expected = out_of_fold(features, target, known.weights, context.seed)
        chances, categories = membership(population, context, columns), int(features.categories.max())
        return Adjustment(known.codes, known.weights, outcome, expected, chances, categories=categories)

    return context.once("adjustment", work)


def ranked_proxies(population: Population, context: Context) -> tuple[Proxy, ...]:
    grouping = context.attribute.grouping
    return context.once(
        "proxies", lambda: rank_proxies(population.X[population.features], grouping, population.weights)
    )
