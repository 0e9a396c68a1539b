"""The alternatives' models. Each takes the user's table, and answers in the user's labels."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils.metaestimators import available_if

from rulelens.errors import InputError
from rulelens.rules import RuleList
from rulelens.tables.columns import as_frame, factorize
from rulelens.tables.spelling import find_value


@dataclass(frozen=True, eq=False)
class View:
    """What an estimator is shown of a table. A hidden column holds one constant, so a Pipeline can still name it.

    Attributes
    ----------
    columns
        The columns of the user's table, which say what those of an array are.
    labels
        The estimator's own name for each column that it is given, in its order.
    as_array
        Whether the user gave an array, in which case so is the estimator given one.
    constants
        For each hidden column, an array that starts with the value that takes its place.
    """

    columns: tuple[str, ...]
    labels: Mapping[str, Any]
    as_array: bool
    constants: Mapping[str, Any] = field(default_factory=dict)

    @property
    def read(self) -> list[str]:
        """The columns whose values reach the estimator."""
        return [name for name in self.labels if name not in self.constants]

    def hiding(self, names: Iterable[str], X: pd.DataFrame) -> View:
        """The same view with more columns hidden, each behind its commonest value in X."""
        constants = {name: _commonest(X[name]) for name in names if name in self.labels}
        return replace(self, constants={**self.constants, **constants})

    def visible(self, X: Any) -> pd.DataFrame:
        """The columns that are read, from a table that need not have the others."""
        table = as_frame(X)
        if not hasattr(X, "columns"):
            if table.shape[1] != len(self.columns):
                raise InputError(f"an array must have all {len(self.columns):,} columns, since they have no names")
            table = table.set_axis(self.columns, axis=1)
        lacking = [name for name in self.read if name not in table]
        if lacking:
            raise InputError(f"the model needs the column {lacking[0]!r}, which the table lacks")
        return table[self.read]

    def inputs(self, X: Any) -> Any:
        """The table in the form that the estimator takes."""
        table = self.visible(X)
        # Repeating the first value with `take` keeps the column's dtype, which a plain scalar would lose.
        first = np.zeros(len(table), dtype=int)
        for name, values in self.constants.items():
            table[name] = pd.Series(values.take(first), table.index, dtype=values.dtype)
        table = table[list(self.labels)].set_axis(list(self.labels.values()), axis=1)
        return table.to_numpy() if self.as_array else table


def _commonest(values: pd.Series) -> Any:
    usual = values.mode() if values.notna().any() else values
    return usual.head(1).array.copy()


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted classifier that is shown only its `view` of a table."""

    view: View
    classes_: np.ndarray

    def __repr__(self) -> str:
        return f"<{type(self).__name__} that reads {len(self.view.read)} columns>"

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.array(self.view.read, dtype=object)

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label."""
        return self.classes_[self.decide(X)]

    def decide(self, X: Any) -> np.ndarray:
        """Each row's label, as a position in `classes_`."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False, repr=False)
class Refit(Model):
    """A fitted copy of the user's estimator, as the `learner` and the `encoder` that prepares its rows.

    `targets` is what it was taught to call each of the classes.
    """

    encoder: Any
    learner: Any
    targets: list[Any]

    def encode(self, X: Any) -> Any:
        """The rows as the learner takes them."""
        return self.encoder.transform(self.view.inputs(X))

    def decide(self, X: Any) -> np.ndarray:
        return self.decisions(self.encode(X))

    @available_if(lambda self: hasattr(self.learner, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class, shaped (rows, classes)."""
        return self.scores(self.encode(X))

    @property
    def has_scores(self) -> bool:
        has_margin = hasattr(self.learner, "decision_function") and len(self.classes_) == 2
        return hasattr(self.learner, "classes_") and (hasattr(self, "predict_proba") or has_margin)

    def decisions(self, encoded: Any) -> np.ndarray:
        """Each encoded row's label, as a position in `classes_`."""
        codes, answers = factorize(np.ravel(self._ask("predict", encoded)))
        return self._positions(answers)[codes]

    def scores(self, encoded: Any) -> np.ndarray:
        """The encoded rows' probabilities or, for want of them, the margin of the decision on the same scale."""
        if hasattr(self, "predict_proba"):
            return self._by_class(self._ask("predict_proba", encoded))
        margins = self._ask("decision_function", encoded)
        return self._by_class(expit(np.column_stack([-margins, margins])))

    def _ask(self, method: str, encoded: Any) -> np.ndarray:
        return getattr(self.learner, method)(deepcopy(encoded))  # The rows are shared, and it may write over them.

    def _by_class(self, scores: np.ndarray) -> np.ndarray:
        """The columns in the order of `classes_`. A class that the estimator never saw scores 0."""
        ordered = np.zeros((len(scores), len(self.classes_)))
        ordered[:, self._positions(self.learner.classes_)] = scores
        return ordered

    def _positions(self, answers: Iterable[Any]) -> np.ndarray:
        meant = [find_value(answer, self.targets) for answer in answers]  # Some libraries answer "True" for True.
        if None in meant:
            raise InputError("it gives answers that are not among the labels, so it is no classifier")
        return np.array([self.targets.index(target) for target in meant], dtype=int)


@dataclass(frozen=True, eq=False, repr=False)
class Rescored(Model):
    """Selects the rows whose score is over `cutoff`.

    The score is the `plain` model's, moved the share `mix` of the way to the `pushed` model's, if there is one.
    The two share an encoder.
    """

    is_favourable: np.ndarray
    cutoff: float
    plain: Refit
    pushed: Refit | None = None
    mix: float = 0.0

    def decide(self, X: Any) -> np.ndarray:
        encoded = self.plain.encode(X)
        plain = self.plain.scores(encoded)
        score = plain @ self.is_favourable
        pushed = score if self.pushed is None else self.pushed.scores(encoded) @ self.is_favourable
        refused, selected = likeliest(plain, self.is_favourable)
        return np.where(self.selects(score, pushed), selected, refused)

    def selects(self, plain: np.ndarray, pushed: np.ndarray) -> np.ndarray:
        """Who is selected, given the two models' scores for a favourable outcome."""
        return plain + self.mix * (pushed - plain) > self.cutoff


def likeliest(scores: np.ndarray, is_favourable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's likeliest unfavourable class, and its likeliest favourable one."""
    return np.where(is_favourable, -1, scores).argmax(axis=1), np.where(is_favourable, scores, -1).argmax(axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class Ruled(Model):
    """Decides by a list of `rules`, whose outcomes are the user's labels."""

    rules: RuleList

    def decide(self, X: Any) -> np.ndarray:
        return pd.Index(self.classes_).get_indexer(self.rules.predict(self.view.visible(X)))
