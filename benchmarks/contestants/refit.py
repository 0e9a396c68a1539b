"""Refit the forest of prepare.py with this environment's scikit-learn, and exit with an error if any tree differs."""

import sys
from pathlib import Path

import forests
import job
import sklearn

form = sys.argv[1]
forest = forests.fit_forest(*job.read(f"{form}_train"))
if forests.compute_checksum(forest) != Path(f"{form}.sha256").read_text():
    sys.exit(f"scikit-learn {sklearn.__version__} fits another forest than PSyKE's environment does (form={form!r})")
forests.save_forest(forest, form)
