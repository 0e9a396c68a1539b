"""LightGBM's Booster, and its text file."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from rulelens.errors import InputError
from rulelens.models.native.base import Adapter, check_slices, check_tree, with_numbers
from rulelens.tables.columns import as_frame

_CLASSIFYING = ("binary", "multiclass", "multiclassova")
# The categories come last, so a file cut in its parameters would load without them. Only Python writes that line.
_WHOLE_ENDING = re.compile(r"\nend of parameters\s*(\npandas_categorical:.*[\]l]\s*)?$")


class LightGBMModel(Adapter):
    def __init__(self, booster: Any) -> None:
        super().__init__(booster, booster.num_feature())
        header = booster.model_to_string(num_iteration=1)
        objective = re.search(r"^objective=(\w+)", header, re.MULTILINE)  # There is none for one of the user's own.
        if objective and objective[1] in _CLASSIFYING:
            self._number_classes(max(2, booster.num_model_per_iteration()))

    def outputs(self, X: Any) -> np.ndarray:
        X = as_frame(X)
        has_lists = bool(self.native.pandas_categorical)
        rows = with_numbers(X, [has_lists and dtype == "category" for dtype in X.dtypes])
        return self.native.predict(rows)  # This stops at the best iteration, if there is one.


def open_lightgbm(path: Path) -> Any:
    import lightgbm

    text = path.read_text(encoding="utf-8-sig")
    if not _WHOLE_ENDING.search(text):
        raise InputError("it stops short of its end")
    # These count bytes, so they are wrong once line endings have changed. Without them the trees are read in turn.
    text = re.sub(r"^tree_sizes=.*\n", "", text, count=1, flags=re.MULTILINE)
    booster = lightgbm.Booster(model_str=text.rstrip() + "\n")
    for tree in text.partition("\nend of trees")[0].split("\nTree=")[1:]:
        _check(tree, booster.num_feature())
    return booster


def _check(tree: str, width: int) -> None:
    fields = dict(line.split("=", 1) for line in tree.splitlines() if "=" in line)

    def listed(name: str) -> Any:
        return np.array(fields.get(name, "").split(), dtype=int)

    splits = int(fields["num_leaves"]) - 1
    children = np.concatenate([listed("left_child"), listed("right_child")])
    # Splits are numbered from 0 up and leaves from -1 down. Here the leaves come after the splits.
    numbered = np.where(children < 0, splits + ~children, np.where(children < splits, children, -1))
    check_tree(numbered, 2 * splits + 1, listed("split_feature"), width)
    check_slices(listed("cat_boundaries"), len(listed("cat_threshold")))
