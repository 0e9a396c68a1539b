"""ExACT and CREAM: nested boxes around the dense cores of Gaussian components."""

import warnings
from collections.abc import Iterator

import numpy as np
import sklearn
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from rulelens.errors import check_number, check_whole
from rulelens.rules import Condition
from rulelens.search.sample import Box, Sample, draw_seed
from rulelens.search.space import Space

_ROWS = 400  # Clustering only proposes boxes; they are then judged on every row.
_NEIGHBOURS = 5  # how many rows make a dense spot for DBSCAN; scikit-learn's default
_TINY = 1e-300  # keeps a divisor above zero
_ROUNDING = 1e-9  # a relative margin, so that a point exactly at the radius counts as a neighbour
_ADJUSTMENT_PASSES = 2  # Moving one side of a box changes the best place for the others.
_TIE = 1e-9  # Gains within this share of the best differ only by rounding.
# A rough fit will do, since it only proposes boxes. The floor on variance is for columns with few values.
_MIXTURE_SETTINGS = {"covariance_type": "diag", "reg_covar": 1e-3, "max_iter": 20, "tol": 1e-2}

Region = tuple[tuple[Condition, ...], float]  # the conditions, and the centre of the outputs of the rows they take


def check_settings(depth: int, components: int, threshold: float) -> None:
    check_whole("depth", depth, 1, 9)
    check_whole("components", components, 2, 20)
    check_number("threshold", threshold, 0)


def nested_regions(
    space: Space,
    rng: np.random.Generator,
    *,
    cream: bool,
    depth: int,
    components: int,
    threshold: float,
    relevance: float = 0,
    least_worth: float = 0,
) -> list[Region]:
    """The regions of CREAM, or else of ExACT. A row belongs to the first that it fits, and every row fits the last.

    No box bounds an axis that is less relevant than `relevance`, or that adds less than `least_worth` of its gain.
    """
    relevances = space.relevance(space.data)
    by_relevance = np.argsort(-relevances, kind="stable").tolist()
    axes = [axis for axis in by_relevance if relevances[axis] >= relevance]

    def regions(sample: Sample, conditions: tuple[Condition, ...], depth: int) -> Iterator[Region]:
        box = None
        if depth > 0 and space.error(sample.y) > threshold:
            clusters = _cluster_boxes(space, sample, axes, components, rng)
            proposals = [_adjust_sides(space, sample, cluster) for cluster in clusters]
            if least_worth > 0:
                proposals = [_without_weak_axes(space, sample, proposal, least_worth) for proposal in proposals]
            box = _choose_box(space, sample, proposals, cream)
        if box is None:
            yield conditions, space.centre(sample.y)
            return
        inside = sample.inside(box)
        box_conditions = space.rule(box, outcome=0).conditions
        yield from regions(sample[inside], conditions + box_conditions, depth - 1)
        # The regions above take every row inside the box, so those for the outside need not exclude it.
        depth_outside = depth - 1 if cream else 0
        yield from regions(sample[~inside], conditions, depth_outside)

    return list(regions(space.data, (), depth))


def _choose_box(space: Space, sample: Sample, proposals: list[Box], cream: bool) -> Box | None:
    """The best of the clusters' boxes that leave rows on both sides, if any does."""
    best, lowest = None, np.inf
    for box in proposals:
        inside = sample.inside(box)
        if inside.all() or not inside.any():
            continue
        loss = _total_error(space, sample.y, inside) if cream else -inside.sum()
        if best is None or loss < lowest:
            best, lowest = box, loss
    return best


def _cluster_boxes(
    space: Space, sample: Sample, axes: list[int], components: int, rng: np.random.Generator
) -> list[Box]:
    """One box for each Gaussian component, around its main cluster."""
    drawn = sample.at_most(_ROWS, rng)
    axes = [axis for axis in axes if np.ptp(drawn.ranks[axis]) > 0]
    if not axes:
        return []
    points = np.column_stack([space.axes[axis].positions[drawn.ranks[axis]] for axis in axes])
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + _TINY)
    boxes = []
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        labels = _components(points, space.targets(drawn.y), components, draw_seed(rng))
        for label in np.unique(labels):
            members = np.flatnonzero(labels == label)
            core = members[_main_cluster(points[members])]
            boxes.append(_bounding_box(space, drawn, core, axes))
    return boxes


def _bounding_box(space: Space, sample: Sample, rows: np.ndarray, axes: list[int]) -> Box:
    """The box around some of a sample's rows. A side that no other row lies beyond is left open."""
    box = {}
    for axis in axes:
        ranks = sample.ranks[axis]
        low, high = int(ranks[rows].min()), int(ranks[rows].max())
        if low == ranks.min():
            low = 0
        if high == ranks.max():
            high = len(space.axes[axis]) - 1
        box[axis] = (low, high)
    return box


def _components(features: np.ndarray, targets: np.ndarray, max_components: int, seed: int) -> np.ndarray:
    """Each row's component, in the mixture with the best BIC."""
    spread = np.sqrt(targets.var(axis=0).sum())
    targets = (targets - targets.mean(axis=0)) / (spread + _TINY)
    # The output weighs as much as all the features together, or the components would ignore it.
    weight = np.sqrt(features.shape[1])
    points = np.hstack([features, targets * weight])

    sizes = range(2, min(max_components, len(points)) + 1)
    mixtures = [GaussianMixture(size, random_state=seed, **_MIXTURE_SETTINGS) for size in sizes]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        labels = {mixture: mixture.fit_predict(points) for mixture in mixtures}
    best = mixtures[0] if len(mixtures) == 1 else min(mixtures, key=lambda mixture: mixture.bic(points))
    return labels[best]


def _main_cluster(points: np.ndarray) -> np.ndarray:
    """Which points are in DBSCAN's largest cluster."""
    distinct, inverse, counts = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    if len(distinct) <= _NEIGHBOURS:
        return np.ones(len(points), dtype=bool)
    distances = cdist(distinct, distinct)
    to_neighbour = np.partition(distances, _NEIGHBOURS, axis=1)[:, _NEIGHBOURS]
    radius = _knee(np.sort(to_neighbour)) * (1 + _ROUNDING)
    dbscan = DBSCAN(eps=radius, min_samples=_NEIGHBOURS, metric="precomputed")
    labels = dbscan.fit_predict(distances, sample_weight=counts)[inverse]
    largest = np.bincount(labels[labels >= 0]).argmax()  # Outliers are labelled -1.
    return labels == largest


def _knee(curve: np.ndarray) -> float:
    """The value at which a rising curve lies furthest below the straight line between its ends."""
    line = np.linspace(curve[0], curve[-1], len(curve))
    return curve[np.argmax(line - curve)]


def _total_error(space: Space, y: np.ndarray, inside: np.ndarray) -> float:
    """The errors inside and outside a box, each weighted by its number of rows."""
    return sum(space.error(side) * len(side) for side in (y[inside], y[~inside]))


def _adjust_sides(space: Space, sample: Sample, box: Box) -> Box:
    """Move each side of a cluster's box to where it best separates the outputs, or open it if it separates nothing.

    A bounding box is set by its most extreme rows, so its sides stray from the black box's own boundaries.
    """
    targets = space.targets(sample.y)
    targets = targets - targets.mean(axis=0)
    for _ in range(_ADJUSTMENT_PASSES):
        for axis in list(box):
            other_sides = {other: ends for other, ends in box.items() if other != axis}
            within = sample.inside(other_sides)
            size = len(space.axes[axis])
            below = _sums_below(sample.ranks[axis][within], targets[within], size)

            # Each side's candidates are listed from the widest box inwards, so that a tie leaves the side open.
            _, high = box[axis]
            for_each_low = below[high + 1] - below[: high + 1]
            low = _best_candidate(for_each_low, len(sample))
            for_each_high = below[low + 1 :] - below[low]
            high = size - 1 - _best_candidate(for_each_high[::-1], len(sample))
            box = box | {axis: (low, high)}
    return box


def _without_weak_axes(space: Space, sample: Sample, box: Box, least_worth: float) -> Box:
    """Open the box on each axis that adds less than this share of its gain, beginning with the least relevant."""
    targets = space.targets(sample.y)
    sums = np.column_stack([np.ones(len(sample)), targets - targets.mean(axis=0)])

    def gain(box: Box) -> float:
        return _gains(sample.inside(box)[None] @ sums, len(sample))[0]

    for axis in reversed(list(box)):
        wider = {other: ends for other, ends in box.items() if other != axis}
        if gain(wider) >= gain(box) * (1 - least_worth):
            box = wider
    return box


def _sums_below(ranks: np.ndarray, targets: np.ndarray, size: int) -> np.ndarray:
    """For each rank from 0 to `size`, the number of rows below it, and then the sums of their targets."""
    counts = np.bincount(ranks, minlength=size)
    totals = [np.bincount(ranks, weights=target, minlength=size) for target in targets.T]
    below = np.zeros((size + 1, 1 + len(totals)))
    below[1:] = np.cumsum(np.column_stack([counts, *totals]), axis=0)
    return below


def _best_candidate(sums: np.ndarray, total_rows: int) -> int:
    """The first of the boxes that remove the most variance."""
    gain = _gains(sums, total_rows)
    return int(np.argmax(gain >= gain.max() * (1 - _TIE)))


def _gains(sums: np.ndarray, total_rows: int) -> np.ndarray:
    """The variance that each box removes. Each is given by its row count and its sums of centred targets."""
    rows, totals = sums[:, 0], sums[:, 1:]
    return (totals**2).sum(axis=1) / np.maximum(rows * (total_rows - rows), 1)
