"""A printed rule decides as the model does on the data, for every numeric dtype, in Python and in SWI-Prolog."""

import re
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ask_prolog, assert_prolog_agrees

from rulelens import RuleList, audit
from rulelens.discretisation import Discretiser
from rulelens.explaining import explain
from rulelens.extractors import CART, GridEx, RuleSearch, Wrapped
from rulelens.rules import Column, Members, Rule

FLOAT_DTYPES = ["float16", "float32", "float64", "Float32", "Float64", "float[pyarrow]", "double[pyarrow]"]
INTEGER_DTYPES = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "Int64", "int64[pyarrow]"]


@st.composite
def sorted_columns(draw, dtype):
    """Draw distinct values of `dtype` in ascending order, which include adjacent representable values."""
    numpy_dtype = pd.Series([0], dtype=dtype).to_numpy().dtype
    if numpy_dtype.kind == "f":
        floats = st.floats(allow_nan=False, allow_infinity=False, width=8 * numpy_dtype.itemsize)
        values = np.array(draw(st.lists(floats | st.decimals(0, 9, places=1), min_size=1, max_size=5)), numpy_dtype)
        neighbours = np.nextafter(values, numpy_dtype.type(0))
    else:
        limits = np.iinfo(numpy_dtype)
        integers = st.integers(limits.min + 1, limits.max) | st.integers(limits.max - 9, limits.max)
        values = np.array(draw(st.lists(integers, min_size=1, max_size=5)), numpy_dtype)
        neighbours = values - 1
    return pd.Series(np.unique(np.concatenate([values, neighbours, np.arange(2, dtype=numpy_dtype)])), dtype=dtype)


def parse_threshold(rules):
    """Return the operator and the exact bound in the text of a list with one condition."""
    operator, bound = re.match(r"1\. if x (\S+) (\S+) then", str(rules)).groups()
    return operator, int(bound) if re.fullmatch(r"-?\d+", bound) else float(bound)


@pytest.mark.parametrize("dtype", FLOAT_DTYPES + INTEGER_DTYPES)
@settings(max_examples=15)
@given(data=st.data())
def test_printed_rule_matches_model(dtype, data):
    values = data.draw(sorted_columns(dtype))
    cutoff = values[data.draw(st.integers(1, len(values) - 1))]
    X = pd.DataFrame({"x": values})
    expected = np.where(values >= cutoff, "refuse", "approve").tolist()
    rules = CART().fit(X, expected).rules_

    for copy in (rules, RuleList.from_json(rules.to_json()), RuleList.from_prolog(rules.to_prolog())):
        assert copy.predict(X).tolist() == expected
    operator, bound = parse_threshold(rules)
    stored = values.to_numpy()
    printed = [float(str(value)) for value in stored] if stored.dtype.kind == "f" else stored.tolist()
    for readings in (printed, stored.tolist(), stored):
        passes = [eval(f"value {operator} bound", {"value": value, "bound": bound}) for value in readings]
        assert np.where(passes, rules[0].outcome, rules[1].outcome).tolist() == expected
    prolog_rows = pd.DataFrame({"x": printed + stored.tolist()}, dtype=object)
    assert ask_prolog(rules, prolog_rows) == [[outcome] for outcome in expected * 2]


@pytest.mark.parametrize("dtype", ["float16", "float32", "Float32", "Sparse[float32]"])
def test_narrow_float_rules_equal_float64_rules(dtype):
    X = pd.DataFrame({"ratio": np.arange(1, 58) / 10})
    for cutoff in X["ratio"][1:]:
        decisions = np.where(X["ratio"] >= cutoff, "refuse", "approve")
        assert CART().fit(X.astype(dtype), decisions).rules_.rules == CART().fit(X, decisions).rules_.rules


def test_audit_prints_float32_threshold_between_printed_values():
    X = pd.DataFrame({"sex": ["F", "M"] * 570, "ratio": np.repeat(np.arange(1, 58) / 10, 20).astype("float32")})
    result = audit(X, model=lambda rows: rows["ratio"] < 2.4, protected="sex", favorable=True)
    assert parse_threshold(str(result.rules).replace("ratio", "x"))[1] == 2.35


def test_imported_rule_compares_float32_as_printed():
    X = pd.DataFrame({"a": [2.4, 2.5], "b": [0.1, 0.1]}, dtype="float32")
    rules = RuleList.from_prolog("t(A, B, yes) :- A =< 2.4, B = 0.1. t(A, B, no).")
    assert rules.predict(X).tolist() == ["yes", "no"]


def test_discretiser_cuts_float32_between_printed_values():
    X = pd.DataFrame({"ratio": np.repeat(np.arange(1, 58) / 10, 20).astype("float32")})
    assert Discretiser().fit(X, X["ratio"] < 2.4).edges_ == {"ratio": [2.35]}


def test_rule_separates_decimal_objects():
    X = pd.DataFrame({"x": [Decimal("2.3"), Decimal("2.4")]})
    assert parse_threshold(CART().fit(X, ["approve", "refuse"]).rules_)[1] == 2.35


def test_rule_separates_large_integers_with_missing_values():
    X = pd.DataFrame({"x": pd.array([2**60, 2**60 + 1, None, 2**60 + 2], "Int64")})
    decisions = ["a", "b", "b", "b"]
    assert CART().fit(X, decisions).predict(X).tolist() == decisions


@pytest.mark.parametrize("rule_value", [2, 2.0, "2", 0, 1, True, 2.5, "2.5", "02", "2.50"], ids=repr)
@pytest.mark.parametrize("negated", [False, True])
def test_prolog_equality_matches_python_across_types(rule_value, negated):
    rules = RuleList(
        (Rule((Members("dept", (rule_value,), negated),), "yes"), Rule((), "no")), (Column("dept", "nominal"),)
    )
    for column in ([2.0, 1.0, -0.0, 2.5, None], [2, 1, 0], ["2", "02", "2.0", "2.5", "2.50", "a"], [True, False]):
        assert_prolog_agrees(rules, pd.DataFrame({"dept": column}))
    assert RuleList.from_prolog(rules.to_prolog()).rules == rules.rules


@pytest.fixture
def tenures():
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 60, 600), unit="D")
    return pd.DataFrame({"tenure": days, "noise": rng.normal(size=600), "sex": rng.choice(["F", "M"], 600)})


def approve_after_30_days(rows):
    return np.where(rows["tenure"] >= timedelta(days=30), "approve", "refuse")


@pytest.mark.parametrize("dtype", ["timedelta64[ns]", "timedelta64[s]", "duration[us][pyarrow]", object])
@pytest.mark.parametrize("extractor", [CART, RuleSearch])
def test_extractor_tests_duration_column(tenures, dtype, extractor):
    X = tenures.astype({"tenure": dtype})
    rules = extractor(approve_after_30_days).fit(X).rules_
    assert re.fullmatch(r"tenure (<=|>) 29\.5 days", rules[0].premise)
    assert str(RuleList.from_json(rules.to_json())) == str(rules)
    expected = approve_after_30_days(tenures).tolist()
    assert rules.predict(X).tolist() == expected
    in_seconds = tenures.assign(tenure=tenures["tenure"].dt.total_seconds())
    assert ask_prolog(rules, in_seconds) == [[outcome] for outcome in expected]


@given(st.lists(st.timedeltas(timedelta(days=-999), timedelta(days=9999)), min_size=2, max_size=2, unique=True))
def test_duration_threshold_separates_any_two_durations(durations):
    X = pd.DataFrame({"wait": [*durations, None]})
    assert CART().fit(X, ["a", "b", "b"]).predict(X).tolist() == ["a", "b", "b"]


def test_grid_extractor_tests_duration_column(tenures):
    assert GridEx(approve_after_30_days).fit(tenures).rules_[0].features[0] == "tenure"


def test_wrapped_learner_receives_durations_in_seconds(tenures):
    def learn_rules(X, y, seed):
        return [([("tenure", ">=", X["tenure"][y == "approve"].min())], "approve"), ([], "refuse")]

    rules = Wrapped(approve_after_30_days, learner=learn_rules).fit(tenures).rules_
    assert rules[0].premise == "tenure >= 30 days"


def test_audit_extracts_duration_rule(tenures):
    result = audit(tenures, model=approve_after_30_days, protected="sex", favorable="approve")
    assert (result.fidelity, result.rules[0].features) == (1, ("tenure",))
    assert "29.5 days" in result.to_html()


def test_counterfactuals_are_durations(tenures):
    by_rules = CART(approve_after_30_days).fit(tenures).explain(tenures, outcome="approve")
    assert set(by_rules["new_outcome"]) == {"approve"}
    assert {type(value) for change in by_rules["change"] for value in change.values()} == {pd.Timedelta}
    by_model = explain(tenures, model=approve_after_30_days, favorable="approve", protected="sex")
    assert {change["tenure"] for change in by_model["change"].dropna()} == {pd.Timedelta(days=30)}
