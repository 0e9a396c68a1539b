"""Which of a data set's rows each row of its perturbed copy is."""

import numpy as np
import pandas as pd

from rulelens.data import Dataset
from rulelens.data.datasets import ROW


def origins(clean: Dataset, data: Dataset) -> np.ndarray | None:
    """The position in `clean` of each row of `data`, or None if that cannot be told.

    The index says so, unless the perturbation has numbered the rows afresh. They are then known by their values.
    """
    if data.X.index.name == ROW and data.X.index.isin(clean.X.index).all():
        return data.X.index.to_numpy()
    shared = [name for name in clean.X if name in data.X]
    unchanged = [name for name in shared if data.X[name].array.equals(clean.X[name].array)]
    if len(unchanged) > len(shared) / 2 and len(shared) > 1:
        return np.arange(len(data.X))
    if len(shared) > len(clean.X.columns) / 2:
        before, after = (pd.util.hash_pandas_object(own.X[shared], index=False).to_numpy() for own in (clean, data))
        found = pd.Series(np.arange(len(before))).groupby(before).first().reindex(after)
        if not found.hasnans:
            # Rows with the same values and different labels cannot be told apart.
            return found.to_numpy() if clean.y.groupby(before).nunique().max() == 1 else None
    # The values were transformed. The rows are the same ones if their groups or their labels are in the same order.
    in_order = clean.protected in unchanged or data.y.array.equals(clean.y.array)
    return np.arange(len(data.X)) if in_order else None
