"""The tables that the benchmarks run on."""

import numpy as np
import pandas as pd

from rulelens import load_dataset


def generated(rows: int, columns: int = 12, seed: int = 2027) -> tuple[pd.DataFrame, pd.Series]:
    """Correlated and skewed numbers, a few codes, and a smooth, noisy boundary."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    X = pd.DataFrame(z.round(3), columns=[f"x{i}" for i in range(columns)])
    X = X.assign(x1=np.exp(z[:, 1]).round(2), x4=np.digitize(z[:, 4], [-1, 0, 1]), x5=(z[:, 5] > 0).astype(int))
    score = z[:, 0] + 0.8 * np.tanh(2 * z[:, 1]) - 0.5 * z[:, 2] ** 2 + 0.6 * z[:, 3] * X["x5"] + 0.3 * X["x4"]
    return X, pd.Series(np.where(score + rng.normal(0, 0.5, rows) > 0.5, "yes", "no"))


def coded(name: str) -> tuple[pd.DataFrame, pd.Series, str]:
    """Features, labels and a two-valued column. They are floats with plain names, as PSyKE takes nothing else."""
    if name.isdigit():
        X, y, protected = *generated(int(name)), "x5"
    else:
        data = load_dataset(name, complete=True)
        codes = {column: pd.factorize(values, sort=True)[0] for column, values in data.X.select_dtypes("str").items()}
        X, y, protected = (
            data.X.assign(**codes),
            data.y if data.favorable is None else (data.y == data.favorable).map({True: "yes", False: "no"}),
            data.protected,
        )

    def plain(column: str) -> str:
        return column.title().replace("-", "").replace("_", "")

    return X.astype(float).rename(columns=plain), y, plain(protected)
