"""The shipped configuration uses nothing deprecated, and a sweep reports what the user's overrides do."""

import warnings

import pandas as pd
import pytest
from support import ROOT, invoke

LOGISTIC = ["run", "-m", "blackbox=logistic_regression", "n_jobs=1", "compare=false"]


def read_runs():
    return pd.read_csv("outputs/default/runs.csv")


@pytest.mark.parametrize("group", ["blackbox", "extractor", "mitigation", "perturbation"])
def test_shipped_choices_raise_no_deprecation_warning(capsys, group):
    """pytest turns a deprecation into an error, which fails the run."""
    choices = ",".join(sorted(file.stem for file in (ROOT / "conf" / group).glob("*.yaml")))
    status, _, errors = invoke(capsys, "run", "-m", f"{group}={choices}", "n_jobs=1", "compare=false")
    assert status == 0, errors


def test_deprecation_fails_run_under_error_filter(capsys):
    status, _, errors = invoke(capsys, *LOGISTIC, "blackbox.C=2")
    assert (status, "FutureWarning" in errors) == (1, True)


def test_logistic_regression_takes_alpha_or_deprecated_c(capsys):
    assert invoke(capsys, *LOGISTIC, "+blackbox.alpha=0.001,1000")[0] == 0
    with warnings.catch_warnings():
        warnings.resetwarnings()
        status, output, _ = invoke(capsys, *LOGISTIC, "blackbox.C=1000,0.001", "output_dir=with_c")
    assert (status, output.count("'C' was deprecated")) == (0, 1)
    by_alpha = read_runs().sort_values("blackbox.alpha")["di_blackbox"].tolist()
    assert by_alpha[0] != by_alpha[1]
    assert pd.read_csv("with_c/runs.csv").sort_values("blackbox.C")["di_blackbox"].tolist() == by_alpha[::-1]
