"""Every call to a user's model goes through here: `predict`, and `predict_proba` where it has one."""

import re
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from rulelens.errors import InputError
from rulelens.models.declarations import declared_names
from rulelens.models.native.adapting import adapted
from rulelens.models.native.base import Adapter
from rulelens.models.native.xgboost_models import describe_rounds
from rulelens.models.native.xgboost_sparsity import needs_sparse_input
from rulelens.tables.columns import Value, aligned, as_frame, find_column, is_numeric, numbers, plain, stray_words
from rulelens.tables.spelling import find_value

_LONGEST_CAUSE = 200  # characters of the model's own error
_MOST_FLOAT_CLASSES = 20  # Whole floats with more distinct values than this are taken for amounts.
_HIDDEN_RUN = r"…(\W*…)+"  # several hidden words in a row, as in "…', '…"


class BlackBox:
    """Asks a model about rows in the form it knows: the same columns, names and container as `like`.

    A model that lists its inputs is given only those, in its own order. Otherwise it gets `inputs`, in that
    order, or else every column.

    Attributes
    ----------
    labels
        The model's name for each of the table's columns that it is given, in the order given.
    inputs
        The same columns, in the table's order.
    dtypes
        The dtype in which the model takes each column that the caller holds as categories instead.
    notes
        What a reader of the results should know about how it is asked.
    """

    def __init__(self, model: Any, like: Any, inputs: Sequence[str] | None = None) -> None:
        model = adapted(model)
        if not hasattr(model, "predict") and not callable(model):
            raise InputError(f"the model must have a predict method or be a function, not {type(model).__name__}")
        self.model = model
        # A sample of the container is enough, and spares a sweep's workers a copy of the table.
        self._like = like.head(0) if isinstance(like, pd.DataFrame) else like
        columns = list(as_frame(self._like).columns)
        own_names = like.columns if isinstance(like, pd.DataFrame) else columns  # These need not be text.
        label_of = dict(zip(columns, own_names, strict=True))
        given = columns if inputs is None else inputs
        self.labels: dict[str, Any] = {name: label_of[name] for name in given}
        wanted = declared_names(model, self.labels)
        if wanted is not None and hasattr(like, "columns"):
            try:
                self.labels = {find_column(name, self.labels): name for name in wanted}
            except InputError as error:
                raise InputError(f"the model needs a column that the table lacks: {error}") from None
        elif getattr(model, "n_features_in_", len(self.labels)) != len(self.labels):
            count = model.n_features_in_
            raise InputError(
                f"the model takes {count:,} columns and does not name them, but the table has {len(self.labels):,}; "
                "list its own with --feature or features=, or leave the others out with --ignore"
            )
        self.inputs = [name for name in columns if name in self.labels]
        self.dtypes: dict[str, Any] = {}
        self.notes = describe_rounds(model)
        if isinstance(model, Adapter) and wanted is None and hasattr(like, "columns"):
            listed = ", ".join(self.labels)
            self.notes.append(f"The model does not name its inputs, so it is given these in this order: {listed}.")
        self._needs_sparse_input = False
        self.infer_input_format(like)

    def infer_input_format(self, table: Any) -> None:
        """Switch to sparse input if the model was fitted on a sparse matrix, as far as the rows of `table` show."""
        if self._needs_sparse_input or sparse.issparse(self._like):
            return
        if needs_sparse_input(self.model, table, list(self.labels)):
            self._needs_sparse_input = True
            self.notes.append("The XGBoost model is asked with a sparse matrix, as in training, so 0 means missing.")

    @classmethod
    def of(cls, model: Any, like: Any) -> BlackBox:
        return model if isinstance(model, cls) else cls(model, like)

    @property
    def classes(self) -> list[Value]:
        return [plain(label) for label in getattr(self.model, "classes_", [])]

    @property
    def numbers_classes(self) -> bool:
        """Whether its classes are numbers that stand for names which it has not kept."""
        return isinstance(self.model, Adapter) and self.model.numbered

    @property
    def gives_classes(self) -> bool:
        """Whether it says that its answers are classes, even if not which."""
        return not self.model.gives_amounts if isinstance(self.model, Adapter) else bool(self.classes)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        X = _labelled(X)
        answers = self._ask(getattr(self.model, "predict", self.model), X)
        # Answers numbered 0, 1, ... are in the order asked. Answers sorted by the table's index have no RangeIndex.
        index = getattr(answers, "index", None)
        if isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(X))):
            answers = answers.to_numpy()
        answers = aligned(answers, X, "the model's answer")
        if answers.hasnans:
            raise InputError(f"the model gave no answer for {answers.isna().sum():,} rows")
        return answers.infer_objects().to_numpy()

    def scores(self, X: pd.DataFrame, outcomes: Sequence[Value]) -> np.ndarray | None:
        """The probability of any of the outcomes, if the model gives one."""
        is_wanted = self._are_among(outcomes)
        if not any(is_wanted) or not hasattr(self.model, "predict_proba"):
            return None
        probabilities = self._ask(self.model.predict_proba, _labelled(X))
        return None if probabilities is None else np.asarray(probabilities)[:, is_wanted].sum(axis=1)

    def predict_and_score(self, X: pd.DataFrame, outcomes: Sequence[Value]) -> tuple[np.ndarray, np.ndarray | None]:
        """Both `predict` and `scores`, from one call where the first is sure to follow from the probabilities."""
        if not _predicts_the_likeliest(self.model) or not any(is_wanted := self._are_among(outcomes)):
            return self.predict(X), self.scores(X, outcomes)
        probabilities = self._ask(self.model.predict_proba, _labelled(X))
        answers = pd.Series(self.model.classes_).infer_objects().to_numpy()
        return answers[probabilities.argmax(axis=1)], probabilities[:, is_wanted].sum(axis=1)

    def _are_among(self, outcomes: Sequence[Value]) -> list[bool]:
        found = {find_value(outcome, self.classes) for outcome in outcomes} - {None}
        return [label in found for label in self.classes]

    def _ask(self, method: Any, X: pd.DataFrame) -> Any:
        names, labels = list(self.labels), list(self.labels.values())
        if self.dtypes:
            X = X.astype(self.dtypes)
        fits_already = names == labels == X.columns.tolist()
        rows = X if fits_already else X[names].set_axis(labels, axis=1)
        try:
            return method(self._contained(rows))
        except Exception as error:
            if isinstance(error, InputError) and isinstance(self.model, Adapter):
                raise
            raise InputError(f"the model could not predict: {_cause(error, X[names])}") from error

    def _contained(self, rows: pd.DataFrame) -> Any:
        """Copy the rows into the kind of container that the user gave, since a model may edit its input."""
        if self._needs_sparse_input:
            return sparse.csr_matrix(np.column_stack([numbers(values) for _, values in rows.items()]))
        if isinstance(self._like, pd.DataFrame):
            return rows.copy()
        if sparse.issparse(self._like):
            return type(self._like)(rows.to_numpy())
        if isinstance(self.model, Adapter):
            return rows
        if not hasattr(self._like, "to_pandas"):
            return rows.to_numpy(copy=True)
        given = nw.from_native(self._like, eager_only=True)
        frame = nw.from_arrow(pa.Table.from_pandas(rows, preserve_index=False), backend=given.implementation)
        columns = []
        for name, label in self.labels.items():
            column = nw.col(label).cast(given.schema[name])
            # pandas has only NaN, but Polars and Arrow tell NaN from null, so the user's own kind is restored.
            had_nan = given.schema[name].is_float() and not given[name].null_count()
            columns.append(column.fill_null(np.nan) if had_nan else column)
        return frame.select(columns).to_native()


def _predicts_the_likeliest(model: Any) -> bool:
    """Only these very classes are trusted to, since a subclass may decide in its own way."""
    while type(model) is Pipeline:
        model = model[-1]
    counts_votes = type(model) is KNeighborsClassifier and model.weights == "uniform"
    is_forest = type(model) is RandomForestClassifier
    return (counts_votes or is_forest) and isinstance(getattr(model, "classes_", None), np.ndarray)  # one output


def _cause(error: Exception, rows: pd.DataFrame) -> str:
    """The model's error without people's values, which libraries like to quote."""
    private: set[str] = set()
    for _, values in rows.select_dtypes(exclude="number").items():
        all_text = " ".join(values.dropna().astype(str).unique())
        private.update(re.findall(r"\w+", all_text.casefold()))

    def hide(match: re.Match[str]) -> str:
        word = match[0]
        is_value = word.casefold() in private or word[0].isdigit()
        return "…" if is_value and word not in rows.columns else word

    first_line = str(error).strip().partition("\n")[0]
    hidden = re.sub(r"\w+", hide, first_line)
    text = re.sub(_HIDDEN_RUN, "…", hidden)[:_LONGEST_CAUSE]
    causes = [f"{type(error).__name__}: {text}"]
    for name, values in rows.items():
        if strays := stray_words(values):
            causes.append(f"column {name!r} has {strays}")
    return "; ".join(causes)


def _labelled(X: pd.DataFrame) -> pd.DataFrame:
    """A model may look rows up by their index, so it is kept, unless repeats would multiply rows in a join."""
    return X if X.index.is_unique else X.reset_index(drop=True)


def is_regressor(model: Any) -> bool:
    """Whether a model, or a black box's model, says that it is a regressor."""
    if isinstance(model, BlackBox):
        model = model.model
    model = adapted(model)
    if isinstance(model, Adapter):
        return model.gives_amounts
    tags = getattr(model, "__sklearn_tags__", None)
    return tags is not None and tags().estimator_type == "regressor"


def is_continuous(outputs: Any) -> bool:
    """Whether outputs are amounts rather than classes. Integers are always classes."""
    values = pd.Series(outputs).infer_objects()
    if not is_numeric(values) or values.dtype.kind in "iu":
        return False
    present = numbers(values.dropna())
    has_fractions = bool(np.any(present != np.round(present)))
    return has_fractions or len(pd.unique(present)) > _MOST_FLOAT_CLASSES
