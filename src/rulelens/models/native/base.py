"""What the adapters of all four libraries share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.models.declarations import Declaration
from rulelens.tables.columns import Value, numbers, plain

_BAD_INDEX = "it is damaged, and has an index that is out of range"


class Adapter:
    """A library's own model behind `predict` and `predict_proba`. It takes its columns by position.

    Attributes
    ----------
    native
        The library's own object.
    classes_
        Empty if it gives amounts, or does not say what its classes are.
    numbered
        Whether its classes are numbers that stand for names which it has not kept.
    """

    def __init__(self, native: Any, width: int | None) -> None:
        self.native = native
        if width is not None:
            self.n_features_in_ = width
        self.input_schema_ = getattr(native, "input_schema_", None)
        self.classes_: Sequence[Value] = ()
        self.numbered = False

    @property
    def gives_amounts(self) -> bool:
        return not self.classes_

    def outputs(self, X: Any) -> np.ndarray:
        """Amounts, the probability of each class, or that of the second of two."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        outputs = self.outputs(X)
        if self.classes_:
            return np.asarray(self.classes_)[by_class(outputs).argmax(axis=1)]
        if outputs.size != len(outputs):
            raise InputError("the model gives several amounts or labels for each row, and an audit takes one")
        return outputs.ravel()

    def predict_proba(self, X: Any) -> np.ndarray | None:
        """None if the model gives classes alone."""
        return by_class(self.outputs(X))

    def declare(self, X: pd.DataFrame, written: pd.DataFrame | None, found: dict[str, Declaration]) -> None:
        """Add to `found` what only this library's adapter can learn about the columns of X."""

    def _number_classes(self, count: int) -> None:
        self.classes_ = range(count)
        self.numbered = True


def by_class(probabilities: np.ndarray) -> np.ndarray:
    """A column for each class. A binary model often gives only that of its second."""
    if probabilities.size == len(probabilities):
        return np.column_stack([1 - probabilities, probabilities])
    return probabilities


def with_numbers(X: pd.DataFrame, kept: Sequence[bool]) -> pd.DataFrame:
    """Every column as numbers, but those `kept`. Left as categories, a library would take their codes in silence."""
    columns = {
        name: values if keep or _is_plain_number(values) else numbers(values)
        for (name, values), keep in zip(X.items(), kept, strict=True)
    }
    return pd.DataFrame(columns, index=X.index, copy=False)


def _is_plain_number(values: pd.Series) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"


def as_text(values: pd.Series, blank: str) -> np.ndarray:
    """Each value as text. A whole number has no decimals, although blanks may have made floats of its column."""
    codes, distinct = values.factorize()
    words = [word(value) for value in distinct]
    return np.array([*words, blank], dtype=object)[codes]


def word(value: Any) -> str:
    """True is 1, as CatBoost has it."""
    value = plain(value)
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return str(int(value) if is_whole else value)


def check_tree(children: np.ndarray, nodes: int, features: np.ndarray, width: int) -> None:
    """The libraries follow a tree's indices unchecked. With no child twice and the root never one, there is no loop."""
    children_exist = ((children > 0) & (children < nodes)).all()
    features_exist = ((features >= 0) & (features < width)).all()
    if not (children_exist and features_exist and len(np.unique(children)) == len(children)):
        raise InputError(_BAD_INDEX)


def check_slices(bounds: Sequence[int], length: int) -> None:
    """`bounds` cut a list of categories of this length into slices, which are read unchecked too."""
    if (np.diff([0, *bounds, length]) < 0).any():
        raise InputError(_BAD_INDEX)
