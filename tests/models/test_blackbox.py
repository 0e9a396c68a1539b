"""A model gets its own copy of the rows."""

import numpy as np
import pandas as pd
import pytest

from rulelens import audit
from rulelens.models.blackbox import BlackBox


def edit_array(rows):
    rows[:, 0] -= 1
    return rows[:, 0] > 0


def edit_frame(rows):
    rows.iloc[:, 0] -= 1
    rows["decision"] = rows.iloc[:, 0] > 0
    return rows["decision"]


def edit_frame_buffer(rows):
    values = rows.iloc[:, 0].array  # Writes through `array` bypass copy-on-write.
    values[:] = np.asarray(values) - 1
    return np.asarray(values) > 0


@pytest.mark.parametrize("model", [edit_array, edit_frame, edit_frame_buffer])
def test_blackbox_passes_copy_to_model_that_edits_its_input(coded, model):
    table = pd.DataFrame(coded.to_numpy(float)).add_prefix("x")
    original = table.copy()
    blackbox = BlackBox(model, table.to_numpy(copy=True) if model is edit_array else table)
    for _ in range(2):
        assert (blackbox.predict(table) == (original["x0"] > 1)).all()
    pd.testing.assert_frame_equal(table, original)


def test_audit_leaves_array_unchanged_when_model_edits_it(coded):
    array = coded.to_numpy(float, copy=True)
    audit(array, model=edit_array, protected="x1", favorable=True)
    assert (array == coded.to_numpy(float)).all()
