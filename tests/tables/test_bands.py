import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulelens.tables.columns import roundest
from rulelens.tables.groups import Grouping, default_edges, edges_of


def names(values, edges=None):
    return [name for (name,) in Grouping.of(pd.Series(values, name="x"), edges).labels]


@pytest.mark.parametrize(
    ("low", "high", "near", "wanted"),
    [(2812.5, 3105, 2877.5, 3000), (31, 36, 33, 35), (0.331, 0.338, 0.333, 0.335), (-0.2, 0.3, 0.1, 0), (7, 7, 7, 7)],
)
def test_the_roundest_number(low, high, near, wanted):
    assert roundest(low, high, near) == wanted


@given(st.integers(0, 1000), st.integers(-6, 9), st.integers(13, 400))
def test_default_bands_are_near_the_quartiles_and_never_empty(seed, power, rows):
    values = pd.Series(np.random.default_rng(seed).normal(1, 1, rows) * 10.0**power, name="x")
    edges = default_edges(values)
    assert Grouping.of(values).sizes.min() > 0
    for edge in edges:
        assert min(abs((values <= edge).mean() - quartile) for quartile in (0.25, 0.5, 0.75)) <= 0.03 + 2 / rows
    assert edges_of(names(values)) == edges


def test_default_bands_have_round_edges():
    incomes = np.linspace(1037.5, 8791.25, 1000)  # Its quartiles are about 2976, 4914 and 6853.
    assert names(incomes) == ["up to 3000", "over 3000 to 5000", "over 5000 to 7000", "over 7000"]


def test_groups_sort_as_people_count():
    values = ["10", "2", "band 10", "0", "band 9", "1"]
    grouping = Grouping.of(pd.Series(values, name="x"))
    assert names(values) == ["0", "1", "2", "10", "band 9", "band 10"]
    assert [grouping.labels[code][0] for code in grouping.codes] == values
