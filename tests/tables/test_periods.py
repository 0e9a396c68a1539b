import numpy as np
import pandas as pd
import pytest
from support import audited

from rulelens.errors import InputError
from rulelens.tables.periods import periods_of

SERIALS_OF_2024 = np.arange(45_292, 45_658)


def get_labels(periods):
    return [label for (label,) in periods.grouping.labels]


@pytest.mark.parametrize("header", ["decision_date", "Month", "decisionDay"])
def test_periods_of_reads_date_serials_under_date_header(header):
    labels = get_labels(periods_of(pd.Series(SERIALS_OF_2024, name=header)))
    assert labels == [f"2024-{month:02}" for month in range(1, 13)]


def test_audit_rejects_possible_date_serials_until_resolved(capsys):
    table = pd.DataFrame({"sex": ["F", "M"] * 183, "hired": [0, 1, 1] * 122, "Eingang": SERIALS_OF_2024})
    table.to_excel("t.xlsx", index=False)
    options = ["t.xlsx", "--protected", "sex", "--decision", "hired", "--favorable", "1", "--by", "Eingang"]
    status, message = audited(capsys, *options)
    assert (status, "'Eingang'" in message, "dates" in message) == (2, True, True)
    _, report = audited(capsys, *options, "--bands", "Eingang=45400")
    assert len(report["attributes"][0]["by"]["periods"]) == 2


@pytest.mark.parametrize("header", ["income", "full_time_salary"])
def test_periods_of_bands_amount_in_serial_range(header):
    assert get_labels(periods_of(pd.Series(SERIALS_OF_2024, name=header)))[0].startswith("up to")


def test_periods_of_keeps_segment_codes_distinct():
    assert get_labels(periods_of(pd.Series(["1", "01", "2"], name="branch"))) == ["01", "1", "2"]
    branches = pd.Series(np.repeat(np.arange(1000, 1080), 20), name="Filiale")
    with pytest.raises(InputError, match="--categorical"):
        periods_of(branches)
    assert get_labels(periods_of(branches, edges=())) == list(range(1000, 1080))
