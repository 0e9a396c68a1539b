"""Every extractor side by side, at equal numbers of rules."""

import pandas as pd
from scipy.stats import gmean

from rulelens.studies.pages import Files, Runner, page
from rulelens.sweep.comparison.figures import fidelity_against

_RULES = 4  # the length at which the page compares the lists
_OF_THE_PAPERS = ["cart", "gridex", "creepy"]
_LARGE = ["adult", "compas"]  # the data sets whose test rows are many enough for a ratio of errors
_DIGITS = {"disagreement": 3, "n_conditions": 1, "di_error": 3, "seconds": 2}


def run(sweep: Runner) -> Files:
    classification = sweep("extractors")
    runs = classification.table
    runs["disagreement"] = 1 - runs["fidelity"]
    runs["di_error"] = (runs["di_rules_test"] - runs["di_blackbox_test"]).abs()
    measures = ["fidelity", "disagreement", "n_rules", "n_conditions", "di_error", "seconds"]
    means = runs.groupby(["dataset", "blackbox", "extractor.max_rules", "extractor"])[measures].mean()
    by_extractor = means.xs(_RULES, level="extractor.max_rules").unstack()
    disagreement = by_extractor["disagreement"].loc[_LARGE]

    regressors = sweep("extractors_regression").table
    regression = regressors.groupby(["blackbox", "extractor"])[["fidelity", "fidelity_mae", "n_rules"]].mean()
    text = page(
        __package__,
        seeds=runs["seed"].nunique(),
        tables={name: _shown(by_extractor[name], digits) for name, digits in _DIGITS.items()},
        conditions=by_extractor["n_conditions"].loc[_LARGE].mean(),
        ratio=gmean(disagreement["rulesearch"] / disagreement[_OF_THE_PAPERS].min(axis=1), nan_policy="omit"),
        regression=_shown(regression["fidelity"].unstack(), 2),
    )
    return {
        "README.md": text,
        "classification.csv": means.round(4).reset_index(),
        "regression.csv": regression.round(3).reset_index(),
        "fidelity_by_rules.png": fidelity_against(classification.runs, "n_rules"),
        "fidelity_by_conditions.png": fidelity_against(classification.runs, "n_conditions"),
    }


def _shown(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    return table.map(f"{{:.{digits}f}}".format, na_action="ignore").reset_index()
