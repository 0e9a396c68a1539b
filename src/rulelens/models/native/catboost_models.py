"""CatBoost's models, and their binary and JSON files."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.models.declarations import Declaration
from rulelens.models.native.base import Adapter, as_text, with_numbers, word
from rulelens.tables.columns import as_frame, at_most, plain

_BINARY_MARK = b"CBM1"
_LOGARITHMIC = ("Poisson", "Tweedie")  # losses whose trees add up to the logarithm of the amount
_MULTI_LABEL = ("MultiLogloss", "MultiCrossEntropy")

_NEVER_MET = "\N{REPLACEMENT CHARACTER} no such category"
_BLANK_WORDS = ("", "nan", "None")  # what fillna("") and astype(str) make of a missing value
_PROBED_ROWS = 32  # One would do for symmetric trees, which put each of their tests to every row.
_PROBED_VALUES = 100  # the commonest in a column
_COMMON_SHARE = 0.05  # A value in this share of the rows would have come up in training.
_WEIGHTY = 1  # per cent of a model's importance, from which a column must have a value that it knows
# The ways in which a column may have been spelled in training, the likeliest first.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    str.strip,
    lambda text: text.strip().lower(),
    lambda text: text.strip().upper(),
    lambda text: text.strip().title(),
    lambda text: text.strip().capitalize(),
    lambda text: " " + text,
    lambda text: text.strip().removesuffix(".0"),
    lambda text: text.strip() + ".0",
    lambda text: text.strip().lstrip("0") or "0",
    lambda text: {"0": "False", "1": "True"}.get(text, text),
)


class CatBoostModel(Adapter):
    def __init__(self, model: Any) -> None:
        if not model.is_fitted():
            raise InputError("the CatBoost model is not fitted")
        super().__init__(model, len(model.feature_names_))
        self._categorical = model.get_cat_feature_indices()
        self._not_numbers = {
            *self._categorical,
            *model.get_text_feature_indices(),
            *model.get_embedding_feature_indices(),
        }
        # A model from sum_models has empty params, so CatBoost predicts its raw values whatever the summands' loss.
        metadata = model.get_metadata()
        self._loss = json.loads(metadata.get("params") or "{}").get("loss_function", {}).get("type")
        summand_loss = json.loads(metadata.get("loss_function", "{}")).get("type")
        if (self._loss or summand_loss) not in _MULTI_LABEL:
            self.classes_ = [plain(label) for label in model.classes_]

    def outputs(self, X: Any) -> np.ndarray:
        amounts = "Exponent" if self._loss in _LOGARITHMIC else "RawFormulaVal"
        return self._ask(self._typed(X), "Probability" if self.classes_ else amounts)

    def predict(self, X: Any) -> np.ndarray:
        # CatBoost chooses the class, since a model may have a threshold of its own.
        return self._ask(self._typed(X), "Class").ravel() if self.classes_ else super().predict(X)

    def _ask(self, rows: pd.DataFrame, kind: str) -> np.ndarray:
        import catboost

        return catboost.CatBoost.predict(self.native, rows, prediction_type=kind)  # A ranker's own takes no kind.

    def _typed(self, X: Any, blank: str | None = None) -> pd.DataFrame:
        X = as_frame(X)
        rows = with_numbers(X, [position in self._not_numbers for position in range(X.shape[1])])
        for name in X.columns[self._categorical]:
            if blank is None and X[name].hasnans:
                raise InputError(
                    f"column {name!r} has empty cells, and CatBoost takes no missing category; "
                    "fill them in as they were for training"
                )
            rows[name] = pd.Series(as_text(X[name], blank or ""), X.index, dtype=object)
        return rows.set_axis(self.native.feature_names_, axis=1)

    def declare(self, X: pd.DataFrame, written: pd.DataFrame | None, found: dict[str, Declaration]) -> None:
        """CatBoost keeps only hashes of its categories, and takes any other value in silence, so it is asked."""
        if not self._categorical:
            return
        importances = self.native.get_feature_importance(type="PredictionValuesChange")
        sample = self._typed(X.iloc[at_most(np.arange(len(X)), _PROBED_ROWS, 0)], blank="")
        for position in self._categorical:
            name = X.columns[position]
            cells = X[name]
            if written is not None and pd.api.types.infer_dtype(cells) != "boolean":
                cells = written[name].mask(cells.isna())
            self._declare(cells, sample, position, importances[position], found[name])

    def _declare(
        self, cells: pd.Series, sample: pd.DataFrame, position: int, importance: float, found: Declaration
    ) -> None:
        shares = cells.value_counts() / len(cells)
        shares = shares[shares > 0]
        words = [word(cell) for cell in shares.index]
        # A spelling that makes one value of two would change the data.
        spellings = [spell for spell in _SPELLINGS if len(set(map(spell, words))) == len(set(words))]
        asked = {spell(text) for spell in spellings for text in words[:_PROBED_VALUES]}
        known = self._known(sorted({*asked, *_BLANK_WORDS}), sample, position)

        def is_known(spell: Callable[[str], str]) -> np.ndarray:
            return np.array([spell(text) in known for text in words], dtype=bool)

        spelling = max(spellings, key=lambda spell: shares[is_known(spell)].sum())
        unknown = shares[~is_known(spelling)]
        found.categories = list(map(plain, shares.index)) if spelling is str else list(map(spelling, words))
        found.missing = True

        # Of two values a model need tell only one from the rest, so the other is like a value that it never met.
        holds_identifiers = len(shares) > len(cells) / 2  # Every new table has new identifiers.
        if len(unknown) == len(shares) > 1 and importance >= _WEIGHTY and not holds_identifiers:
            raise InputError(
                f"the model was trained on none of the values in column {cells.name!r}; "
                "spell the values as its training data did"
            )
        common = unknown[unknown >= _COMMON_SHARE]
        if importance > 0 and len(common) and (len(shares) > 2 or len(unknown) == len(shares)):
            found.notes.append(
                f"In {common.sum():.0%} of the rows, the model takes {cells.name} as it would a value that it never "
                "met; check that the spelling is that of its training data."
            )
        fillers = [text for text in _BLANK_WORDS if text in known and text not in words] if importance else [""]
        if cells.hasnans and len(fillers) == 1:
            found.blank = fillers[0]
            given = f"the word {found.blank}" if found.blank else "empty text"
            found.notes.append(f"An empty {cells.name} is given to the model as {given}.")

    def _known(self, words: list[str], sample: pd.DataFrame, position: int) -> set[str]:
        """The words that the model tells apart from one that it cannot have met."""
        asked = np.array([_NEVER_MET, *words], dtype=object)
        rows = sample.iloc[np.tile(np.arange(len(sample)), len(asked))].reset_index(drop=True)
        rows[rows.columns[position]] = pd.Series(asked.repeat(len(sample)), dtype=object)
        answers = self._ask(rows, "RawFormulaVal").reshape(len(asked), -1)
        return set(asked[(answers != answers[0]).any(axis=1)])


def open_catboost(path: Path) -> Any:
    import catboost

    with path.open("rb") as file:
        is_binary = file.read(len(_BINARY_MARK)) == _BINARY_MARK
    if not is_binary:
        json.loads(path.read_bytes())  # CatBoost would load what there is of a file that was cut short.
    return catboost.CatBoost().load_model(str(path), format="cbm" if is_binary else "json")
