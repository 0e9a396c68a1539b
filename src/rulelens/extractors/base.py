"""What every extractor shares: asking the black box, tidying the rules, and the estimator interface."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.validation import check_is_fitted

from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, Unsuited, check_whole
from rulelens.models.blackbox import BlackBox, is_continuous, is_regressor
from rulelens.rules import Rule, RuleList
from rulelens.rules.fidelity import agreement
from rulelens.search.pruning import prune
from rulelens.search.space import MAX_ROWS, Space
from rulelens.tables.columns import aligned, as_frame, at_most, check_size, find_column
from rulelens.tables.readability import unreadable

MAX_RULES = 1_000  # Nobody could read a longer list, and it would be slow to simplify.


class Extractor(BaseEstimator):
    """The base of all extractors: estimators that learn a rule list from a black box's answers.

    A subclass stores its parameters and implements `extract`. Text, missing values, thresholds, simplification
    and `max_rules` are handled for it.

    Parameters
    ----------
    model
        The fitted black box: any object with `predict`, or a function. Without one, give `fit` the decisions.
    max_rules
        The longest list allowed, the default rule included. The rules that matter least are removed.
    random_state
        The seed for sampling and tie-breaking.

    Attributes
    ----------
    rules_ : RuleList
        The simplified rules. The last is a default, so every row gets an outcome.
    regression_ : bool
        Whether the outcomes are amounts, not classes.
    classes_ : ndarray
        The black box's labels. A regressor has no such attribute.
    n_features_in_ : int
        The number of columns given to `fit`.
    feature_names_in_ : ndarray
        Their names, if the table was a DataFrame.

    Examples
    --------
    >>> class Halves(Extractor):
    ...     def extract(self, space, rng):
    ...         low, high = space.ends({}, 0)
    ...         middle = (low + high) // 2
    ...         tiles = []
    ...         for box in [{0: (low, middle)}, {0: (middle + 1, high)}]:
    ...             y = space.data.y[space.data.inside(box)]
    ...             tiles.append((box, space.outcome(space.centre(y))))
    ...         return space.tiling(tiles)
    >>> X = pd.DataFrame({"age": [20, 30, 50, 60]})
    >>> print(Halves().fit(X, ["no", "no", "yes", "yes"]))
    1. if age > 40 then yes
    2. otherwise no
    """

    tasks: ClassVar[tuple[str, ...]] = ("classification", "regression")

    def __init__(self, model: Any = None, *, max_rules: int | None = None, random_state: int | None = 0) -> None:
        self.model = model
        self.max_rules = max_rules
        self.random_state = random_state

    def extract(self, space: Space, rng: np.random.Generator) -> list[Rule]:
        """Find the rules. This is the method that a subclass implements; users call `fit`.

        Parameters
        ----------
        space
            The rows as ranks, with the black box's outputs. It has at least one axis, and the outputs vary.
        rng
            The source of every random draw.

        Returns
        -------
        list of Rule
            The rules in order. They need not be simplified, and rows that match none get the commonest
            class or the mean.
        """
        raise NotImplementedError(f"{type(self).__name__} needs an extract method")

    def check(self) -> None:
        """Raise InputError for a parameter that no table could work with."""
        check_whole("max_rules", self.max_rules, 1, MAX_RULES, optional=True)

    def check_task(self, regression: bool) -> None:
        """Raise Unsuited if this extractor cannot explain this kind of black box.

        Parameters
        ----------
        regression
            Whether the black box gives amounts, not classes.
        """
        task = "regression" if regression else "classification"
        if task not in self.tasks:
            raise Unsuited(f"{type(self).__name__} explains only {self.tasks[0]}")

    @suspend_autologging()
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        ignore: Sequence[str] = (),
        min_cell: int | None = None,
        answers: np.ndarray | None = None,
        regression: bool = False,
    ) -> Self:
        """Extract rules from the model's answers or, if there is no model, from given decisions.

        Parameters
        ----------
        X
            The table, as a DataFrame or an array. One with over 200,000 rows is sampled.
        y
            The decision for each row. It is used only if there is no model.
        ignore
            Columns that no rule may test. Those that hold names, identifiers, free text or dates are never tested.
        min_cell
            The rules name no value that fewer rows hold. By default it is 5, or 1 in a table under 50 rows.
        answers
            The model's answers on X, if they are already known, to save asking again.
        regression
            Take the outputs as amounts even if they are a few whole numbers, such as deciles.

        Returns
        -------
        self
            The fitted extractor, with its rules in `rules_`.
        """
        self.check()
        check_whole("min_cell", min_cell, 1, optional=True)
        self._forget_fit()
        frame = as_frame(X)
        check_size(frame)
        rng = np.random.default_rng(self.random_state)
        rows = at_most(np.arange(len(frame)), MAX_ROWS, rng)
        table = frame.iloc[rows]

        if self.model is None:
            blackbox = None
            outputs = self._decisions(X, y).iloc[rows].to_numpy()
        else:
            blackbox = BlackBox.of(self.model, X)
            outputs = blackbox.predict(table) if answers is None else answers[rows]
            if len(blackbox.inputs) != table.shape[1]:
                table = table[blackbox.inputs]
        regression = regression or _is_regression(blackbox, outputs)
        self.check_task(regression)

        ignored = [find_column(name, frame) for name in ignore]
        space = Space(table, outputs, regression, blackbox, ignored, min_cell)
        _warn_of_untested_inputs(space)
        self.rules_ = self.learn(space, rng)
        self.regression_: bool = regression
        self.n_features_in_ = frame.shape[1]
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        if not regression:
            self.classes_ = np.array(space.classes, dtype=outputs.dtype)
        return self

    def _forget_fit(self) -> None:
        fitted = [name for name in vars(self) if name.endswith("_")]
        for name in fitted:
            delattr(self, name)

    def _decisions(self, X: Any, y: Any) -> pd.Series:
        if y is None:
            raise InputError(f"{type(self).__name__} needs a model to ask, or the decisions as y")
        decisions = aligned(y, X, "y").infer_objects()
        if decisions.hasnans:
            raise InputError(f"{decisions.isna().sum():,} of the decisions are missing")
        return decisions

    def learn(self, space: Space, rng: np.random.Generator) -> RuleList:
        """Run `extract` on a table that is already labelled, and finish its rules.

        Parameters
        ----------
        space, rng
            As for `extract`.

        Returns
        -------
        RuleList
            The simplified rules, ending in a default, and no more than `max_rules` of them.
        """
        if not space.axes or np.ptp(space.data.y) == 0:
            return RuleList(tuple(space.tiling([])), space.columns)  # A default is all that can be said.
        rules = self.extract(space, rng)
        if len(rules) > MAX_RULES:
            raise self.too_many(f"{len(rules):,} rules, and the limit is {MAX_RULES:,}")
        (default,) = space.tiling([])
        found = RuleList((*rules, default), space.columns).simplify()
        if self.max_rules is not None and len(found) > self.max_rules:
            found = prune(found, space, self.max_rules).simplify()
        return found

    def too_many(self, what: str) -> InputError:
        """Make the error for settings that would take too much time or memory.

        Parameters
        ----------
        what
            What the extractor would make, such as "over 10,000 cells".

        Returns
        -------
        InputError
            The error, for the caller to raise.
        """
        return InputError(f"{type(self).__name__} would make {what}; use smaller settings or a higher threshold")

    def predict(self, X: Any) -> np.ndarray:
        """Decide by the rules, without asking the black box.

        Parameters
        ----------
        X
            A table with the columns that the rules test.

        Returns
        -------
        ndarray
            Each row's outcome: one of the black box's labels, or an amount.
        """
        check_is_fitted(self)
        return self.rules_.predict(X)

    def explain(self, X: Any, **options: Any) -> pd.DataFrame:
        """Give each row's deciding rule, and the smallest change that gives another outcome.

        Parameters
        ----------
        X
            The rows to explain.
        options
            The keywords of `RuleList.explain`: the `outcome` to reach, and the `fixed` columns that may not change.

        Returns
        -------
        DataFrame
            One row for each of X, as from `RuleList.explain`. It describes the rules, not the black box.
        """
        check_is_fitted(self)
        return self.rules_.explain(X, **options)

    def score(self, X: Any, y: Any = None) -> float:
        """Measure the rules' fidelity to the black box, or their agreement with given outcomes.

        Parameters
        ----------
        X
            The rows to score on.
        y
            The outcomes to compare with. By default they are the black box's answers on X.

        Returns
        -------
        float
            The share of rows that agree, or R² for a regressor.
        """
        if y is None:
            if self.model is None:
                raise InputError(f"{type(self).__name__} has no model to compare with; give the decisions as y")
            blackbox = BlackBox.of(self.model, X)
            wanted = blackbox.predict(as_frame(X))
        else:
            wanted = aligned(y, X, "y").to_numpy()
        return agreement(self.predict(X), wanted, self.regression_)

    def __sklearn_clone__(self) -> Self:
        # The usual clone would also clone the black box, and so lose its fit.
        return type(self)(**self.get_params(deep=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.input_tags.categorical = True
        regresses = self._regresses()
        tags.estimator_type = "regressor" if regresses else "classifier"
        tags.classifier_tags = None if regresses else ClassifierTags()
        tags.regressor_tags = RegressorTags() if regresses else None
        return tags

    def _regresses(self) -> bool:
        """Before a fit, an extractor is taken to classify unless it cannot, or its model is a regressor."""
        if hasattr(self, "regression_"):
            return self.regression_
        return "classification" not in self.tasks or is_regressor(getattr(self, "model", None))

    def __str__(self) -> str:
        return str(self.rules_) if hasattr(self, "rules_") else repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        shown = {"text/plain": str(self)}
        if hasattr(self, "rules_"):
            shown["text/html"] = self.rules_._repr_html_()
        return shown


def _warn_of_untested_inputs(space: Space) -> None:
    """Warn of each column that no rule can test although the model's answers depend on it, unless it is ignored."""
    if space.blackbox is None:
        return
    predict = space.blackbox.predict
    for column in space.columns:
        if column.kind == "unused" and column.name not in space.ignore:
            values = space.X[column.name]
            shuffled = values.array.take(np.random.default_rng(0).permutation(len(values)))
            is_changed = not np.array_equal(predict(space.X.assign(**{column.name: shuffled})), space.outputs)
            if is_changed and np.array_equal(predict(space.X), space.outputs):  # A random model changes regardless.
                warnings.warn(
                    f"the model reads column {column.name!r}, which no rule can test ({unreadable(values)}), so the "
                    "rules may not describe it; give the model that column as numbers or as a few categories",
                    UserWarning,
                    stacklevel=4,
                )


def _is_regression(blackbox: BlackBox | None, outputs: np.ndarray) -> bool:
    """Take the model's word for it, or else judge by the outputs."""
    if blackbox is not None and (blackbox.classes or is_regressor(blackbox)):
        return is_regressor(blackbox)
    return is_continuous(outputs)
