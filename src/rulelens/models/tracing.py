"""Follow a table's columns into a model, to learn the categories and the type that it has for each."""

from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError, describe
from rulelens.models.declarations import Declaration, input_schema, library, wrapped_parts
from rulelens.models.native.base import Adapter
from rulelens.tables.columns import is_numeric, letters, plain
from rulelens.tables.spelling import key

_MOST_CATEGORIES = 10_000  # distinct values per column that are compared with a model's list, to bound the time
# MLflow's column types, as pandas has them.
_DTYPES = {
    "double": "float64",
    "float": "float32",
    "long": "int64",
    "integer": "int32",
    "boolean": "bool",
    "string": "str",
    "datetime": "datetime64[ns]",
}


def declarations(
    model: Any, X: pd.DataFrame, labels: list[Any], written: pd.DataFrame | None = None
) -> dict[str, Declaration]:
    """What the model knows of each column of X, which has its inputs in its order.

    `labels` are its names for them, and `written` has the cells as a file of text has them.
    """
    tracer = _Tracer(X)
    by_label = {letters(label): tracer.found[name] for name, label in zip(X, labels, strict=True)}
    for label, column in input_schema(model).items():
        found = by_label.get(letters(label))
        if found is not None:
            found.dtype = _DTYPES.get(getattr(column.type, "name", ""))
            found.optional = not column.required or library(model) != "mlflow"  # Only MLflow's own enforces it.
    if isinstance(model, Adapter):
        try:
            model.declare(X, written, tracer.found)
        except InputError:
            raise
        except Exception as error:  # CatBoost finds some damage only when it is first asked.
            raise InputError(f"the model could not be asked about its categories: {describe(error)}") from error
        model = model.native
    tracer.follow(model, pd.Series(X.columns, index=labels, dtype=object))
    return tracer.found


class _Tracer:
    """Follows columns through the steps that leave their values alone, up to whatever encodes them.

    Past any other step, such as a function of the user's, an encoder's categories say nothing about the table.
    """

    def __init__(self, X: pd.DataFrame) -> None:
        self.X = X
        self.found = {name: Declaration() for name in X}

    def follow(self, step: Any, sources: pd.Series) -> pd.Series | None:
        """`sources` has the table's column behind each of the step's inputs. Returns the same for its outputs."""
        # Models that are not scikit-learn's should not wait for these imports.
        from sklearn.compose import ColumnTransformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import FeatureUnion, Pipeline
        from sklearn.preprocessing import FunctionTransformer

        if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
            return None if step == "drop" else sources
        names = getattr(step, "feature_names_in_", None)
        if names is not None and set(names) <= set(sources.index):
            sources = sources[list(names)]
        if getattr(step, "n_features_in_", len(sources)) != len(sources):
            return None
        if names is not None:
            sources = sources.set_axis(names)

        match step:
            case Pipeline():
                return self._pipeline(step, sources)
            case ColumnTransformer():
                return self._columns(step, sources)
            case FunctionTransformer(func=None):
                return sources
            case SimpleImputer():
                return self._imputer(step, sources)
        self._encoder(step, sources)
        parts = [part for _, part in step.transformer_list] if isinstance(step, FeatureUnion) else wrapped_parts(step)
        for part in parts:
            self.follow(part, sources)
        return None

    def _pipeline(self, step: Any, sources: pd.Series) -> pd.Series | None:
        for _, part in step.steps:
            outputs = self.follow(part, sources)
            if outputs is None:
                return None
            sources = outputs
        return sources

    def _columns(self, step: Any, sources: pd.Series) -> pd.Series:
        width = max(span.stop for span in step.output_indices_.values())
        outputs = pd.Series(None, range(width), dtype=object)
        for name, part, chosen in step.transformers_:
            own = _select(sources, chosen)
            passed = self.follow(part, own) if len(own) else None
            if passed is not None:
                outputs.iloc[step.output_indices_[name]] = passed.to_numpy()
        return outputs

    def _imputer(self, step: Any, sources: pd.Series) -> pd.Series:
        for name in sources.dropna():
            if pd.isna(step.missing_values):
                self.found[name].missing = True
            else:
                self.found[name].placeholders.append(step.missing_values)
        kept = step.get_feature_names_out(list(map(str, sources.index)))
        return sources.rename(str).reindex(kept)

    def _encoder(self, step: Any, sources: pd.Series) -> None:
        """Declare the categories of whichever of its inputs the step encodes."""
        if library(step) == "sklearn" and hasattr(step, "categories_"):
            for name, categories in zip(sources, step.categories_, strict=False):
                self._declare(name, categories, partial=not isinstance(step.categories, str))
        elif library(step) == "lightgbm":
            self._lightgbm(getattr(step, "booster_", step), sources)
        elif library(step) == "xgboost":
            self._xgboost(step.get_booster() if hasattr(step, "get_booster") else step, sources)

    def _lightgbm(self, booster: Any, sources: pd.Series) -> None:
        lists = booster.pandas_categorical or []
        stated = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or []
        for name, categories in zip(self._place(lists, sources, stated), lists, strict=False):
            self._declare(name, categories, dtype="category")

    def _xgboost(self, booster: Any, sources: pd.Series) -> None:
        if "c" not in (booster.feature_types or []):  # XGBoost's letter for a categorical column
            return
        known = booster.get_categories(export_to_arrow=True).to_arrow() or []
        lists = [categories for _, categories in known] or [None] * len(sources)
        for name, kind, categories in zip(sources, booster.feature_types, lists, strict=False):
            if kind != "c" or name not in self.X:
                continue
            if categories is None:
                self._unlisted(name, from_array=not booster.feature_names)
                continue
            try:
                self._declare(name, categories.to_pylist(), dtype="category")
            except UnicodeDecodeError:
                raise InputError(
                    f"the model's categories for column {name!r} are not valid UTF-8, because XGBoost before 3.4 "
                    "truncated non-ASCII categories; train the model again with XGBoost 3.4 or later"
                ) from None

    def _unlisted(self, name: str, from_array: bool) -> None:
        """Before 3.1 XGBoost kept only the codes of categories, so the table must show which value has which."""
        values = self.X[name]
        if values.dtype == "category":
            taken = "the order of the column's categories is taken to be that of training"
        elif is_numeric(values) and (from_array or set(values.dropna()) == set(range(values.nunique()))):
            taken = "the column's numbers are taken as their codes"
        else:
            raise InputError(
                f"the XGBoost model keeps only codes for the categories of column {name!r}; give the column the "
                "category type that it had in training, in Python or in a Parquet file"
            )
        self.found[name].notes.append(f"The model does not list the categories of {name}, so {taken}.")

    def _place(self, lists: list[list[Any]], sources: pd.Series, stated: list[int]) -> list[Any]:
        """The column that each list of categories belongs to.

        LightGBM keeps the lists in column order, but has `stated` the positions of only the unordered ones. So each
        list goes to the column, after that of the list before, whose values overlap it most.
        """
        names = sources.tolist()
        typed = [name for name in names if name in self.X and self.X[name].dtype == "category"]
        if len(typed) == len(lists):
            return typed
        values = [self._distinct_keys(name) for name in names]
        if len(stated) == len(lists) and all(
            i in range(len(names)) and values[i] & set(map(key, categories))
            for i, categories in zip(stated, lists, strict=True)
        ):
            return [names[i] for i in stated]
        places: list[int] = []
        for categories in lists:
            known = set(map(key, categories))
            start = places[-1] + 1 if places else 0
            # The empty word keeps the union from being empty.
            overlaps = {i: len(known & values[i]) / len(known | values[i] | {""}) for i in range(start, len(names))}
            greatest = max(overlaps.values(), default=0)
            best = [i for i, overlap in overlaps.items() if overlap == greatest]
            likely = [i for i in best if i in stated or self._is_text(names[i])]
            if not likely and len(best) != 1:
                raise InputError(
                    "the model does not say which columns are its ordered categories; save the table as Parquet"
                )
            places.append((likely or best)[0])
        return [names[i] for i in places]

    def _distinct_keys(self, name: Any) -> set[str]:
        if name not in self.X:
            return set()
        return set(map(key, self.X[name].dropna().unique()[:_MOST_CATEGORIES]))

    def _is_text(self, name: Any) -> bool:
        return name in self.X and not is_numeric(self.X[name])

    def _declare(self, name: Any, categories: Any, dtype: str | None = None, partial: bool = False) -> None:
        if name not in self.found:
            return
        found = self.found[name]
        present = [value for value in categories if not pd.isna(value)]
        if present and isinstance(present[0], np.datetime64 | pd.Timestamp):
            found.dtype = _DTYPES["datetime"]
            return
        blanks = [value for value in categories if pd.isna(value)]
        found.missing |= dtype == "category" or bool(blanks)
        if blanks and all(value is None for value in blanks):
            found.blank = None
        # A float32 stays one, so that it still prints as the table has it.
        known = (value if isinstance(value, np.float32) else plain(value) for value in present)
        found.categories = list(dict.fromkeys([*found.categories, *known]))
        found.dtype = dtype or found.dtype
        found.partial |= partial


def _select(sources: pd.Series, chosen: Any) -> pd.Series:
    """A ColumnTransformer chooses columns by name, position, mask or slice."""
    if isinstance(chosen, slice):
        by_name = isinstance(chosen.start or chosen.stop, str)
    else:
        chosen = np.atleast_1d(chosen).tolist()
        by_name = bool(chosen) and isinstance(chosen[0], str)
    return sources.loc[chosen] if by_name else sources.iloc[chosen]
