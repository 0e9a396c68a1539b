"""Small tables that are easy to get wrong."""

import json

import numpy as np
import pandas as pd
import pytest

from rulelens import audit
from rulelens.errors import InputError


def report(favorable=1, options=None, **decisions):
    X = pd.DataFrame([(name, d) for name, own in decisions.items() for d in own], columns=["g", "d"])
    result = audit(X, decisions="d", protected="g", favorable=favorable, min_cell=1, **options or {})
    assert "Findings" in result.to_html()
    (attribute,) = json.loads(result.to_json(), parse_constant=pytest.fail)["attributes"]
    return {group["group"][0]: group for group in attribute["groups"]} | {"all": attribute, "text": str(result)}


def test_nobody_selected_is_undefined_not_a_pass():
    found = report(A=[0] * 3, B=[0] * 3)
    assert [found[g][key] for g in "AB" for key in ("impact_ratio", "below_four_fifths")] == [None] * 4
    assert "0 of 3" in found["B"]["undefined"]


def test_a_named_reference_with_nobody_selected():
    found = report(options={"reference": {"g": "a"}}, A=[0] * 4, B=[0, 0, 1, 1])
    assert found["B"]["impact_ratio"] is None
    assert "0 of 4" in found["text"]


def test_a_missing_group_is_counted_as_unknown():
    X = pd.DataFrame({"sex": ["F", "F", "M", None]})
    (attribute,) = audit(X, decisions=[1, 0, 1, 1], protected=["sex"], favorable=1).attributes
    assert (attribute.unknown, [group.name for group in attribute.groups]) == (1, ["F", "M"])


def test_text_labels_and_a_favourable_zero():
    assert report("Yes", A=["yes", " YES"], B=["no", "no"])["B"]["impact_ratio"] == 0
    assert report(0, A=[0, 0, 0, 1], B=[0, 1, 1, 1])["B"]["impact_ratio"] == 1 / 3


def test_one_row_is_too_small_to_judge_or_to_be_the_reference():
    found = report(A=[0, 1] * 20, B=[1])
    assert found["all"]["reference"] == ["A"]
    assert found["B"]["too_small"]
    assert np.ptp(found["B"]["selection_rate_interval"]) > 0.7


def test_a_group_without_positive_labels_has_no_true_positive_rate():
    found = report(options={"labels": [1, 0, 0, 0]}, A=[1, 0], B=[1, 0])
    assert (found["A"]["tpr"], found["B"]["tpr"], found["B"]["fpr"]) == (1, None, 0.5)


def test_every_group_is_compared_with_the_highest():
    found = report(**{name: [1] * k + [0] * (100 - k) for name, k in zip("ABC", (50, 60, 30), strict=True)})
    assert [found[g]["impact_ratio"] for g in "ABC"] == [5 / 6, 1, 0.5]
    assert [found[g]["flagged"] for g in "ABC"] == [False, False, True]


@pytest.mark.parametrize("weight", [None, 0.1])
def test_exactly_four_fifths_is_not_below(weight):
    options = {"weights": weight and [weight] * 200}
    found = report(options=options, A=[1] * 35 + [0] * 65, B=[1] * 28 + [0] * 72)
    assert (found["B"]["impact_ratio"], found["B"]["below_four_fifths"]) == (0.8, False)


def test_ties_at_the_cutoff_are_selected():
    found = report("high", {"cutoff": 0.7}, A=[0.2, 0.7, 0.9])
    assert found["A"]["selected"] == 2
    assert "ties are selected" in found["text"]


def test_rows_without_a_decision_are_counted_out():
    found = report(A=[1, 0, None], B=[1, 1])
    assert found["A"]["n"] == 2
    assert "no decision" in found["text"]


def test_intersections_follow_their_columns():
    X = pd.DataFrame({"sex": list("FFMM") * 10, "age": [20, 40] * 20})
    result = audit(X, decisions=[0, 1, 1, 1] * 10, protected=["sex", "age"], favorable=1, bands={"age": [25]})
    assert [attribute.columns for attribute in result.attributes] == [("sex",), ("age",), ("sex", "age")]
    assert {g.group: g.selection_rate for g in result.attributes[2].groups}["F", "up to 25"] == 0


def test_pandas_objects_are_matched_by_index():
    X = pd.DataFrame({"g": list("AABB")}, index=[10, 11, 12, 13])
    result = audit(X, decisions=pd.Series([0, 0, 1, 1], index=[13, 12, 11, 10]), protected="g", favorable=1)
    assert [group.selection_rate for group in result.attributes[0].groups] == [1, 0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"favorable": "approved"}, "unknown favourable outcome 'approved'; choose from 0, 1"),
        ({"protected": "sex"}, "unknown column 'sex'"),
        ({"protected": "many"}, "300 groups; the limit is 200"),
        ({"decisions": pd.Series([0, 1] * 150, index=range(1, 301))}, "index"),
        ({"decisions": [0, 1]}, "one value for each"),
        ({"decisions": np.linspace(0, 1, 300)}, "cutoff"),
        ({"decisions": None}, "give one of"),
        ({"weights": [-1] * 300}, "weights must be"),
        ({"labels": ["good", "bad"] * 150}, "favorable-label"),
        ({"reference": {"g": "C"}}, "unknown g group 'C'"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    X = pd.DataFrame({"g": ["A", "B"] * 150, "many": [f"v{i}" for i in range(300)]})
    with pytest.raises(InputError, match=cause):
        audit(X, **{"decisions": [0, 1] * 150, "protected": "g", "favorable": 1} | options)


@pytest.mark.parametrize(
    ("cell", "problem"), [(None, "empty"), ("ten", "not a number"), (np.inf, "infinite"), (-1, "negative")]
)
def test_invalid_weight_is_rejected_with_row_and_column(cell, problem):
    X = pd.DataFrame({"g": ["A", "B"] * 5, "d": [None, *[1, 0, 0] * 3], "w": [1] * 6 + [cell] + [1] * 3})
    with pytest.raises(InputError, match=f"'w' is {problem} in data row 7"):
        audit(X, decisions="d", weights="w", protected="g", favorable=1)


def test_protected_accepts_dict_of_values():
    X = pd.DataFrame({"income": range(8)}, index=range(10, 18))
    protected = {"sex": list("FFFFMMMM"), "race": pd.Series(list("AAAAAABB"), index=X.index[::-1])}
    result = audit(X, decisions=[1, 1, 1, 0, 1, 0, 0, 0], protected=protected, favorable=1)
    rates = [{group.name: group.selection_rate for group in attribute.groups} for attribute in result.attributes]
    assert rates[:2] == [{"F": 3 / 4, "M": 1 / 4}, {"A": 2 / 6, "B": 1}]
