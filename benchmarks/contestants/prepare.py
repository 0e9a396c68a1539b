"""Fit the black box that every contestant explains: on the plain table, or on PSyKE's discretisation of it."""

import pickle
import sys
from pathlib import Path

import forests
import job
import numpy as np
import pandas as pd

form = sys.argv[1]
X, y = job.read("table")
test = np.random.default_rng(0).permutation(len(X)) < len(X) // 4
if form == "binned":
    from psyke.utils.dataframe import get_discrete_features_supervised

    binning_rows = np.flatnonzero(~test)[:3_000]
    bins = get_discrete_features_supervised(X.iloc[binning_rows].assign(Label=y[binning_rows]))
    # PSyKE's own way to apply its bins goes cell by cell, and takes minutes on Adult.
    flags = {
        name: X[feature.name].map({value: float(span.is_in(value)) for value in X[feature.name].unique()})
        for feature in bins
        for name, span in feature.admissible_values.items()
    }
    X = pd.DataFrame(flags).sort_index(axis=1)
    Path("bins.pickle").write_bytes(pickle.dumps(bins))
forest = forests.fit_forest(X[~test], y[~test])
forests.save_forest(forest, form)
Path(f"{form}.sha256").write_text(forests.compute_checksum(forest))
job.write(f"{form}_train", X[~test], y[~test])
job.write(f"{form}_test", X[test], forest.predict(X[test]))
