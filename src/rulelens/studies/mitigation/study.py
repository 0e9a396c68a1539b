"""What each repair trades between accuracy and disparate impact."""

import numpy as np
import pandas as pd

from rulelens.studies.pages import Files, Runner, central, page
from rulelens.sweep.comparison.figures import accuracy_against_di


def run(sweep: Runner) -> Files:
    sweeps = {name: sweep(f"mitigation_{name}") for name in ("loan", "adult")}
    tables = {name: _summary(finished.table) for name, finished in sweeps.items()}
    adult = sweeps["adult"].table
    fair_rules = [record.details.model_rules for record in adult.loc[adult["mitigation"] == "fair_rules", "record"]]
    lengths = [len(text.splitlines()) for text in fair_rules]
    files: Files = {
        "README.md": page(__package__, seeds=adult["seed"].nunique(), example=fair_rules[0], lengths=lengths, **tables)
    }
    for name, finished in sweeps.items():
        files[f"{name}.csv"] = tables[name]
        files[f"{name}.png"] = accuracy_against_di(finished.runs)
    return files


def _summary(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "bias": f"{rate:.0%}",
            "mitigation": method,
            "test DI": central(own["di_blackbox_test"], 2),
            "accuracy, true labels": central(own["accuracy_blackbox_true"]),
            "accuracy, given labels": f"{own['accuracy_blackbox'].median():.3f}",
            "treatment flagged": f"{own['treatment_flagged'].mean():.0%}",
            "seconds to fit": f"{np.median([record.seconds['blackbox'] for record in own['record']]):.2f}",
        }
        for (rate, method), own in runs.groupby(["perturbation.rate", "mitigation"])
    )
