"""`python -m benchmarks [PART ...]` measures the named parts, or all, and rewrites results/benchmarks/."""

import os
import sys
import tempfile
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MLFLOW_DISABLE_TELEMETRY": "true"}
os.environ.pop("MLFLOW_TRACKING_URI", None)

import pandas as pd

from benchmarks import alternatives, audits, commands, detectors, explanations, extractors, optimal_trees
from rulelens.report.tables import markdown

OUT = Path("results/benchmarks")
PARTS = {
    "psyke": ("Against PSyKE", extractors.against_psyke),
    "regression": ("Against PSyKE on a regressor, with R² as fidelity", extractors.regression),
    "scaling": ("Growth with the rows", extractors.scaling),
    "streed": ("RuleSearch against an optimal tree", optimal_trees.against_streed),
    "fairlearn": ("Against Fairlearn", audits.against_fairlearn),
    "alternatives": ("Alternatives, against Fairlearn's exponentiated gradient", alternatives.against_fairlearn),
    "aif360": ("Subgroups, against AIF360's bias scan", detectors.against_aif360),
    "shap": ("The drivers of a gap, against shap", detectors.against_shap),
    "explain": ("Explanations", explanations.on_real_tables),
    "smallest": ("Explanations against brute force", explanations.against_brute_force),
    "audits": ("Large audits", audits.scaling),
    "sweeps": ("Against a stock Hydra and MLflow harness", commands.against_stock),
    "commands": ("Commands", commands.timings),
}


def main(names: list[str]) -> None:
    if strange := set(names) - set(PARTS):
        sys.exit(f"unknown part {strange.pop()!r}; choose from {', '.join(PARTS)}")
    OUT.mkdir(parents=True, exist_ok=True)
    for name in names or PARTS:
        rows = []
        with tempfile.TemporaryDirectory() as scratch:
            for row in PARTS[name][1](Path(scratch)):
                print(*row.values(), sep=" | ", flush=True)
                rows.append(row)
        pd.DataFrame(rows).to_csv(OUT / f"{name}.csv", index=False)
    page = "# Benchmarks\n\n`make bench` writes this page. [The method](../../docs/benchmarks.md) says what is timed.\n"
    for name, (title, _) in PARTS.items():
        if (OUT / f"{name}.csv").exists():
            page += f"\n## {title}\n\n{markdown(pd.read_csv(OUT / f'{name}.csv', dtype=str))}\n"
    (OUT / "README.md").write_text(page, encoding="utf-8")


main(sys.argv[1:])
