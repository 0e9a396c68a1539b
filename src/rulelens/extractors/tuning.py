"""Automatic tuning after PEDRO and OrCHiD (Sabbatini and Calegari, 2022 and 2023), which share one search."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from rulelens.errors import InputError, check_number, check_whole, unknown
from rulelens.extractors.base import Extractor
from rulelens.extractors.creepy import CReEPy
from rulelens.extractors.grids.gridex import GridEx
from rulelens.extractors.grids.gridrex import GridREx
from rulelens.extractors.grids.hex import HEx
from rulelens.rules import Rule, RuleList
from rulelens.rules.fidelity import losses
from rulelens.search.sample import draw_seed
from rulelens.search.space import Space

_HELD_OUT = 0.25  # the share of the rows on which settings are judged
_THRESHOLDS = (0.6, 0.2, 0.05)  # from coarse to fine, as shares of the error of always giving one answer

Params = dict[str, Any]


class _Trial(NamedTuple):
    params: Params
    error: float
    n_rules: int
    loss: float


class Tuner(Extractor):
    """Tries an extractor's settings on held-out rows, and extracts with the best. `PEDRO` describes the parameters.

    A subclass lists the extractors that it can tune in `methods`, with the default first, and the settings to
    try in `shapes`. For each shape, the depth is raised and the threshold lowered until that stops paying.
    """

    methods: ClassVar[dict[str, Extractor]]
    shapes: ClassVar[list[Params]]

    def __init__(
        self,
        model: Any = None,
        *,
        method: str | None = None,
        depth: int = 3,
        rule_cost: float = 0.01,
        max_rules: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(model, max_rules=max_rules, random_state=random_state)
        self.method = method
        self.depth = depth
        self.rule_cost = rule_cost

    def check(self) -> None:
        super().check()
        check_whole("depth", self.depth, 1, 6)
        check_number("rule_cost", self.rule_cost, 0, 1)
        if self.method is not None and self.method not in self.methods:
            raise unknown("method", self.method, self.methods)

    def check_task(self, regression: bool) -> None:
        self._extractor({}).check_task(regression)

    def _extractor(self, params: Params) -> Extractor:
        default_method = next(iter(self.methods))
        template = self.methods[self.method or default_method]
        return template.__sklearn_clone__().set_params(max_rules=self.max_rules, **params)

    def learn(self, space: Space, rng: np.random.Generator) -> RuleList:
        # These stay empty if there is nothing to tune, since `extract` is then not called.
        self.best_params_: Params = {}
        self.trials_ = pd.DataFrame()
        return super().learn(space, rng)

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        rows = rng.permutation(len(space.data))
        held_out, kept = np.split(rows, [math.ceil(_HELD_OUT * len(rows))])
        training = space.take(kept)
        held_out_X, held_out_outputs = space.X.iloc[held_out], space.outputs[held_out]
        baseline = space.error(space.data.y)
        seed = draw_seed(rng)  # Every trial gets the same draws, so that only its settings differ.
        trials: list[_Trial] = []

        def run_trial(params: Params) -> float:
            try:
                rules = self._extractor(params).learn(training, np.random.default_rng(seed))
            except InputError:  # too many cells or rules
                return math.inf
            error = losses(rules.predict(held_out_X), held_out_outputs, space.regression).mean()
            loss = error / baseline + self.rule_cost * len(rules)
            trials.append(_Trial(params, error, len(rules), loss))
            return loss

        thresholds = [float(f"{share * baseline:.2g}") for share in _THRESHOLDS]
        for shape in self.shapes:
            lowest = math.inf
            for depth in range(1, self.depth + 1):
                loss = _scan_thresholds(run_trial, shape | {"depth": depth}, thresholds)
                if loss >= lowest:
                    break
                lowest = loss

        self.trials_ = pd.DataFrame(
            [trial.params | {"error": trial.error, "n_rules": trial.n_rules, "loss": trial.loss} for trial in trials]
        )
        self.best_params_ = min(trials, key=lambda trial: trial.loss).params
        return self._extractor(self.best_params_).extract(space, np.random.default_rng(seed))


def _scan_thresholds(run_trial: Callable[[Params], float], params: Params, thresholds: list[float]) -> float:
    """Try each threshold in turn until the loss stops falling, and return the lowest loss."""
    lowest = math.inf
    for threshold in thresholds:
        loss = run_trial(params | {"threshold": threshold})
        if not loss < lowest:
            break
        lowest = loss
    return lowest


class PEDRO(Tuner):
    """Tunes the depth, splits and threshold of a grid extractor on held-out rows.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    method
        The extractor to tune: "gridex" (the default), "hex" or "gridrex".
    depth
        The greatest depth to try.
    rule_cost
        What one more rule must save on held-out rows, as a share of the error of always giving one answer.
    max_rules
        The longest list allowed, the default rule included. The rules that matter least are removed.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.
    best_params_ : dict
        The settings with the lowest loss, with which the rules were extracted from all the rows.
    trials_ : DataFrame
        Every setting tried, with its held-out `error`, `n_rules` and `loss`.

    References
    ----------
    F. Sabbatini and R. Calegari (2022). Symbolic Knowledge Extraction from Opaque Machine Learning Predictors:
    GridREx & PEDRO. KR 2022.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": range(20, 80)})
    >>> tuned = PEDRO(lambda rows: rows["age"] >= 65, depth=1).fit(X)
    >>> tuned.best_params_["splits"]
    [4]
    >>> print(tuned)
    1. if age > 64.5 then True
    2. otherwise False
    """

    methods: ClassVar = {"gridex": GridEx(), "hex": HEx(), "gridrex": GridREx()}
    shapes: ClassVar = [{"splits": splits} for splits in ([2], [4], [2, 2], [3, 2], [4, 4], [2, 2, 2], [3, 3, 3])]


class OrCHiD(Tuner):
    """Tunes the depth, components, relevance and threshold of `CReEPy` on held-out rows.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    method
        The clustering to use: "cream" (the default) or "exact".
    depth
        The greatest depth to try.
    rule_cost
        What one more rule must save on held-out rows, as a share of the error of always giving one answer.
    max_rules
        The longest list allowed, the default rule included. The rules that matter least are removed.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The extracted rules. `Extractor` lists the other fitted attributes.
    best_params_ : dict
        The settings with the lowest loss, with which the rules were extracted from all the rows.
    trials_ : DataFrame
        Every setting tried, with its held-out `error`, `n_rules` and `loss`.

    References
    ----------
    F. Sabbatini and R. Calegari (2023). Explainable Clustering with CREAM. KR 2023.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame([(age, debt) for age in range(20, 80) for debt in range(10)], columns=["age", "debt"])
    >>> tuned = OrCHiD(lambda rows: rows["age"] > 50, depth=1).fit(X)
    >>> list(tuned.best_params_)
    ['components', 'relevance', 'depth', 'threshold']
    >>> tuned.score(X), len(tuned.rules_)
    (1.0, 2)
    """

    methods: ClassVar = {"cream": CReEPy(), "exact": CReEPy(clustering="exact")}
    shapes: ClassVar = [
        {"components": 2, "relevance": 0.3},
        {"components": 2, "relevance": 0.1},
        {"components": 3, "relevance": 0.1},
    ]
