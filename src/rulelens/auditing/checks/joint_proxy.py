"""Joint proxies: how well the features together reveal an attribute, and the few that do it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulelens.auditing import Context, Finding, Population, Predictions, Result, check
from rulelens.auditing.checks.common import learned
from rulelens.auditing.wording import some
from rulelens.fairness.gaps import Estimate, auc
from rulelens.fairness.groups import SMALL
from rulelens.fairness.learning import Features, Predictor, fit
from rulelens.fairness.rates import ALPHA, Range
from rulelens.tables.columns import Value
from rulelens.tables.groups import group_name

CHANCE = 0.5  # the AUC of a coin
STRONG = 0.64  # the AUC of a medium effect, in Cohen's terms
_NOTICEABLE = 0.55  # An interval must lie above this AUC for the features behind it to be sought.
_ENOUGH = 0.9  # of what all the features reveal, which the few must reach
_MOST_FEATURES = 5
_ROWS_TO_LEARN, _ROWS_TO_JUDGE = 5_000, 2_000  # in the search for the few, which needs no more


@dataclass(frozen=True)
class JointProxy:
    """The group that is easiest to recognise.

    Attributes
    ----------
    auc
        The chance that trees which have not seen them rank a member above someone else.
    features
        The few that reveal nearly as much as all do, the most telling first. There are none if little is revealed.
    detectable
        The lowest AUC for which such features would be named, four times in five.
    """

    auc: float
    interval: Range
    group: tuple[Value, ...]
    features: tuple[str, ...]
    detectable: float


@check("Proxies", topic="proxy", position=45, can_flag=False, reads_rules=False)
def joint_proxy(population: Population, predictions: Predictions, context: Context) -> Result[JointProxy]:
    attribute, blackbox = context.attribute, predictions.blackbox
    inputs = [name for name in population.features if blackbox is None or name in blackbox.inputs]
    inputs = [name for name in inputs if name not in attribute.columns]
    if attribute.is_intersection or not inputs:
        return Result()
    known = learned.known_rows(population, context)
    sizes = np.bincount(known.codes)
    groups = np.flatnonzero((sizes >= SMALL) & (sizes.sum() - sizes >= SMALL)).tolist()
    if not groups:
        return Result(
            [Finding("note", f"There are too few people to tell whether the features reveal {attribute.name}.")]
        )

    membership = learned.membership(population, context, inputs)
    areas = {group: auc(known.codes == group, membership.of(group), known.weights) for group in groups}
    alpha = ALPHA / len(groups)
    group, area = max(((g, area) for g, area in areas.items() if area), key=lambda item: _at_least(item[1], alpha))
    few: tuple[str, ...] = ()
    if _at_least(area, alpha) > _NOTICEABLE:
        few = _few(known.features.select(inputs), known.codes == group, known.weights, context)
    detectable = min(_NOTICEABLE + area.detectable(alpha), 1)
    figures = JointProxy(area.value, area.interval, attribute.grouping.labels[group], few, detectable)
    source = "features" if blackbox is None else "model's inputs"
    return Result(list(_findings(figures, attribute.name, source)), figures=figures, published=figures)


def _at_least(area: Estimate, alpha: float) -> float:
    return area.value - area.margin(alpha)


def _few(features: Features, members: np.ndarray, weights: np.ndarray, context: Context) -> tuple[str, ...]:
    """Rank the features by what is lost when each is shuffled, and take the fewest from the top that will do."""
    order = context.rng.permutation(len(members))
    half = len(order) // 2
    learning, judging = order[:half][:_ROWS_TO_LEARN], order[half:][:_ROWS_TO_JUDGE]

    def revealed(chances: np.ndarray) -> float:
        area = auc(members[judging], chances, weights[judging])
        return 0.0 if area is None else area.value - CHANCE

    def learn(own: Features) -> Predictor:
        return fit(own.take(learning), members[learning], weights[learning], context.seed)

    predict, matrix = learn(features), features.matrix[judging]
    whole = revealed(predict(matrix))
    without = {}
    for position, name in enumerate(features.names):
        shuffled = matrix.copy()
        shuffled[:, position] = context.rng.permutation(matrix[:, position])
        without[name] = revealed(predict(shuffled))
    ranked = sorted(without, key=without.__getitem__)[:_MOST_FEATURES]
    for count in range(1, len(ranked)):
        few = features.select(ranked[:count])
        if revealed(learn(few)(few.matrix[judging])) >= _ENOUGH * whole:
            return few.names
    return tuple(ranked)


def _findings(figures: JointProxy, name: str, source: str) -> Iterator[Finding]:
    area = f"AUC {figures.auc:.2f}, where a coin has 0.5"
    if not figures.features:
        text = f"Together, the {source} reveal little of {name} ({area})"
        yield Finding("note", f"{text}, but an AUC under {figures.detectable:.2f} could have been missed.")
        return
    text = f"Together, the {source} reveal who is “{group_name(figures.group)}” ({area})"
    text += f", mostly through {some(figures.features, _MOST_FEATURES)}."
    if figures.auc >= STRONG:
        yield Finding("caution", f"{text} Leaving {name} out of a model does not hide it.")
    else:
        yield Finding("note", text)
