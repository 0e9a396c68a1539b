"""Plant a run's bias in its data set, and split the rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulelens.data import Dataset, perturbations
from rulelens.errors import InputError
from rulelens.sweep.execution import building
from rulelens.sweep.execution.origins import origins
from rulelens.sweep.runs import Run, digest

CONTROLS = {"random": perturbations.shuffle, "correlated": perturbations.correlated}


@dataclass(frozen=True, eq=False)
class Planted:
    """A run's rows.

    Attributes
    ----------
    clean
        The data before its perturbation.
    origins
        The position in `clean` of each row of `data`, if that is known.
    test, validation
        Whether each row of `data` is one. Nothing is fitted on either kind.
    """

    clean: Dataset
    data: Dataset
    origins: np.ndarray | None
    test: np.ndarray
    validation: np.ndarray

    @property
    def training(self) -> np.ndarray:
        return ~self.test & ~self.validation

    @property
    def fingerprint(self) -> str:
        return digest(self.data.checksum, np.packbits([self.test, self.validation]).tobytes().hex())

    @property
    def changed(self) -> int | None:
        """How many rows the perturbation has removed, added, or given another label or value."""
        if self.origins is None:
            return None
        before, after = self.clean, self.data
        differs = _differs(before.y, after.y, self.origins)
        for name in before.X.columns.intersection(after.X.columns):
            differs |= _differs(before.X[name], after.X[name], self.origins)
        kept = len(np.unique(self.origins))
        return int(differs.sum()) + len(before.y) - kept + len(after.y) - kept


def _differs(before: pd.Series, after: pd.Series, origins: np.ndarray) -> np.ndarray:
    old = before.array[origins]
    if old.equals(after.array):
        return np.zeros(len(after), dtype=bool)
    codes, _ = pd.factorize(np.concatenate([np.asarray(old, dtype=object), after.to_numpy(dtype=object)]))
    return codes[: len(after)] != codes[len(after) :]


def plant(run: Run) -> Planted:
    clean = building.dataset(run)
    if run.setting("groups") in CONTROLS:
        clean = CONTROLS[run.setting("groups")](clean, run.config["seed"])
    data = building.perturbed(run, clean)
    sources = origins(clean, data)
    if sources is not None and not data.truth.is_for(len(data.y)):
        data = replace(data, truth=data.truth.for_rows(sources))
    if run.setting("hide") is not None:
        data = replace(data, hidden=run.setting("hide"))

    # The data set's own rows are split, so that copies of one fall on the same side.
    test, validation = _split(run, data if sources is None else clean)
    if run.setting("train_only"):
        data, sources = _restored(clean, data, sources, test | validation)
    if sources is not None:
        test, validation = test[sources], validation[sources]
    planted = Planted(clean, data, sources, test, validation)
    if not test.any() or not planted.training.any():
        raise InputError(f"the split leaves no {'training' if test.any() else 'test'} rows of {len(data.y):,}")
    return planted


def _split(run: Run, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is for testing, and for validation."""
    size = len(data.y)
    shuffled = np.random.default_rng(run.config["seed"]).permutation(size)
    test, validation = np.zeros((2, size), dtype=bool)
    if run.setting("folds") is None:
        test[shuffled[: max(1, round(run.config["test_size"] * size))]] = True
    else:
        # Dealt out in the order of their labels, so that every fold has its share of each.
        by_label = shuffled[np.argsort(pd.factorize(data.y, sort=True)[0][shuffled], kind="stable")]
        test[by_label[run.setting("fold") :: run.setting("folds")]] = True
    if run.setting("validation_size"):
        rest = shuffled[~test[shuffled]]
        validation[rest[: max(1, round(run.setting("validation_size") * size))]] = True
    return test, validation


def _restored(
    clean: Dataset, data: Dataset, sources: np.ndarray | None, held_out: np.ndarray
) -> tuple[Dataset, np.ndarray]:
    """The perturbed training rows among the held-out rows as they were, and each one's position in `clean`.

    A held-out row keeps its new group and any new columns, since the black box must be able to take it.
    """
    if sources is None:
        raise InputError("train_only needs a perturbation that keeps the rows' index")
    counterpart = np.full(len(clean.y), -1)
    counterpart[sources] = np.arange(len(sources))
    training, restored = np.flatnonzero(~held_out[sources]), np.flatnonzero(held_out)
    twins = counterpart[restored]
    is_lost = twins < 0
    added = [name for name in data.X if name not in clean.X]
    if added and is_lost.any():
        raise InputError("train_only cannot restore rows for a perturbation that both removes rows and adds columns")

    kept = added if is_lost.any() else [*added, data.protected]
    X = clean.X.iloc[restored].assign(**{name: data.X[name].array[twins] for name in kept})[list(data.X)]
    positions = np.concatenate([sources[training], restored])
    order = np.argsort(positions, kind="stable")
    index = clean.X.index[positions[order]]

    def joined(marks: np.ndarray | None, where_lost: bool) -> np.ndarray | None:
        if marks is None:
            return None
        return np.concatenate([marks[training], np.where(is_lost, where_lost, marks[twins])])[order]

    # A row that was removed was evidently exposed to the bias.
    truth = replace(data.truth, subgroup=joined(data.truth.subgroup, True), exposed=joined(data.truth.exposed, True))
    X = pd.concat([data.X.iloc[training], X]).iloc[order].set_axis(index)
    y = pd.concat([data.y.iloc[training], clean.y.iloc[restored]]).iloc[order].set_axis(index)
    return replace(data, X=X, y=y, truth=truth), positions[order]
