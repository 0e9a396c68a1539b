import numpy as np
import pandas as pd
import pytest
from support import biased_hiring, invoke

RUN = ["run", "dataset=file", "dataset.path=t.csv", "dataset.label=approved", "dataset.protected=sex", "n_jobs=1"]


@pytest.fixture
def file_with_infinity():
    table = biased_hiring().astype({"income": float})
    table.loc[2, "approved"] = None
    table.loc[41, "income"] = np.inf
    table.to_csv("t.csv", index=False)


@pytest.mark.usefixtures("file_with_infinity")
@pytest.mark.parametrize("blackbox", ["random_forest", "logistic_regression", "knn"])
def test_infinite_feature_is_rejected_with_row_and_column(capsys, blackbox):
    status, _, errors = invoke(capsys, *RUN, "dataset.favorable=yes", f"blackbox={blackbox}")
    assert (status, "'income'" in errors, "row 42" in errors) == (2, True, True)


@pytest.mark.usefixtures("file_with_infinity")
def test_infinite_feature_is_accepted_if_blackbox_takes_it(capsys):
    assert invoke(capsys, *RUN, "dataset.favorable=yes", "blackbox=gradient_boosting")[0] == 0


@pytest.mark.parametrize(("class_count", "expected_status"), [(100, 0), (101, 2)])
def test_class_limit_is_checked_before_any_run(capsys, class_count, expected_status):
    pd.DataFrame({"sex": ["F", "M"] * 1010, "approved": np.arange(2020) // 2 % class_count}).to_csv("t.csv")
    status, _, errors = invoke(capsys, *RUN, "dataset.favorable=1", "--dry-run")
    assert (status, "101 classes" in errors) == (expected_status, bool(expected_status))
