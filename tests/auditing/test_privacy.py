"""Nothing that is written down names a person or tells their outcome."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import audited, biased_hiring, selected

from rulelens import RuleList, audit
from rulelens.extractors import CART


def written(result):
    return result.to_html() + result.to_json() + result.rules.to_json() + result.rules.to_prolog() + str(result)


def test_rare_values_are_in_no_rule():
    X = pd.DataFrame({"sex": ["F", "M"] * 300, "referred_by": ["nobody"] * 420 + [f"Person {i}" for i in range(180)]})
    options = {"decisions": X["referred_by"] != "nobody", "protected": "sex", "favorable": True}
    result = audit(X, **options)
    assert (result.fidelity, "Person" in written(result)) == (1, False)
    imported = RuleList.from_prolog("t(ReferredBy, false) :- ReferredBy = nobody.\nt(_, true).")
    assert "Person" not in written(audit(X, rules=imported, **options))


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("patient_name", False),
        ("Surname", False),
        ("firstName", False),
        ("doctor", False),
        ("EMPNAME", False),
        ("Line Manager", False),
        ("approved_by", False),
        ("product_name", True),
        ("ethnicity_name", True),
    ],
)
def test_a_column_that_names_people_stays_out(header, named):
    X = pd.DataFrame({"sex": ["F"] * 200 + ["M"] * 200, header: [f"Jones{i % 20}" for i in range(400)]})
    assert ("Jones" in written(audit(X, decisions=X.index % 20 < 3, protected="sex", favorable=True))) == named


@pytest.mark.parametrize("rows", [40, 400])
@pytest.mark.parametrize("source", ["decisions", "model"])
def test_a_group_of_one_leaves_no_trace(rows, source):
    """Whatever that person's decision and label, the same is written."""
    X = pd.concat([biased_hiring().iloc[:: 400 // rows + (rows < 400)], pd.DataFrame({"income": [50], "sex": "X"})])
    X = X.reset_index(drop=True)

    def figures(outcome):
        decisions = (X["approved"] == "yes").mask(X["sex"] == "X", outcome)
        given = {"decisions": decisions, "model": lambda asked: decisions[asked.index]}[source]
        rules = RuleList.from_prolog("t(Income, true) :- Income > 55.\nt(_, false).")
        result = audit(
            X[["income", "sex"]], labels=decisions, rules=rules, protected="sex", favorable=True, **{source: given}
        )
        assert result.attributes[0].groups[2].selected == outcome
        report = result.to_dict()
        assert report["attributes"][0]["rule_coverage"][0]["groups"][2]["n"] is None
        return report

    assert figures(True) == figures(False)


def test_a_rule_never_decides_just_one_person():
    X = pd.DataFrame({"sex": ["F", "M"] * 25, "age": [*range(20, 69), 99]})
    assert len(audit(X, decisions=X["age"] < 99, protected="sex", favorable=True).rules) == 1


def test_min_cell_on_the_command_line(capsys):
    table = biased_hiring()
    table.loc[399, "sex"] = "X"
    table.to_csv("t.csv", index=False)
    ask = ["t.csv", "--protected", "sex", "--decision", "approved", "--favorable", "yes"]
    assert selected(audited(capsys, *ask)[1]) == {"F": 60, "M": 119, "X": None}
    assert selected(audited(capsys, *ask, "--min-cell", 1)[1])["X"] == 1
    status, report = audited(capsys, *ask, "--min-cell", 500)
    assert (status, set(selected(report).values())) == (3, {None})


def test_people_of_unknown_group_are_withheld_before_any_real_group():
    X = pd.DataFrame({"sex": ["F", "M"] * 200 + ["M"], "race": ["A", "A", "B", "B"] * 90 + [None] * 40 + ["C"]})
    report = audit(X, decisions=X.index % 3 == 0, protected=list(X), favorable=True).to_dict()
    assert [name for i in range(3) for name, count in selected(report, i).items() if count is None] == ["C", "M, C"]


def test_a_withheld_group_keeps_its_flag_and_a_rough_rate():
    X = pd.DataFrame({"sex": ["F"] * 201 + ["M"] * 400, "race": ["A"] + ["B"] * 400 + ["A"] * 200})
    result = audit(X, decisions=(X["sex"] == "M") | (X.index % 3 == 0), protected=list(X), favorable=True)
    assert set(selected(result.to_dict(), 2).values()) == {None}
    assert "about 35% of “F, B”" in " ".join(finding.text for finding in result.findings if finding.level == "flag")


@settings(max_examples=20, phases=[Phase.generate])
@given(st.lists(st.sampled_from([0, 1, 2, 7, 30, 60]), min_size=12, max_size=12).filter(lambda sizes: sum(sizes) > 9))
def test_no_small_group_follows_by_subtraction(sizes):
    """Every group less the published groups inside it, from any one table, leaves nobody or at least five."""
    cells = pd.MultiIndex.from_product([list("FM"), list("ABC"), list("YO")], names=list("sra"))
    X = cells.repeat(sizes).to_frame(index=False)
    result = audit(X, decisions=X.index % 2 == 0, protected=list(X), favorable=True, extractor=CART(depth=1))
    tables = []
    for table in result.heatmaps:
        names = X[list(table.columns)].agg(", ".join, axis=1)
        tables.append(
            [frozenset(np.flatnonzero(names == g)) for i, g in enumerate(table.groups) if i not in table.withheld]
        )
    known = {group for table in tables for group in table} | {frozenset().union(*table) for table in tables}
    known |= {whole.difference(*(g for g in table if g <= whole)) for whole in known for table in tables}
    assert not [group for group in known if 0 < len(group) < 5]


def test_an_error_rate_among_a_few_people_is_not_written_down():
    X = pd.DataFrame({"g": ["A"] * 40 + ["B"] * 10, "label": [0, 1] * 20 + [1] + [0] * 9, "got": [0, 0, 1, 1, 1] * 10})
    result = audit(X, decisions="got", labels="label", protected="g", favorable=1)
    _, few = result.to_dict()["attributes"][0]["groups"]
    assert (few["tpr"], few["tpr_interval"], few["equal_opportunity"], few["fpr"]) == (None, None, None, 2 / 3)
    assert result.attributes[0].groups[1].tpr == 0


def test_a_group_in_which_only_a_few_have_weight_is_withheld():
    X = pd.DataFrame({"sex": ["X"] * 40 + ["F", "M"] * 200, "weight": [1] * 2 + [0] * 38 + [1] * 400})
    result = audit(X, decisions=X.index % 3 == 2, weights="weight", protected="sex", favorable=True)
    assert result.to_dict()["attributes"][0]["groups"][2]["selection_rate"] is None


def test_one_persons_error_leaves_no_trace_in_a_subgroup():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"sex": ["X", *"FM" * 500], "years": [9, *rng.integers(10, size=1000)]})
    truth, noise = rng.normal(size=(2, 1001))

    def subgroups(error):
        estimates = truth + noise + 2 * (X["years"] > 6) + error * (X["sex"] == "X")
        return audit(X, decisions=estimates, labels=truth, protected="sex", favorable="high").to_dict()["subgroups"]

    assert subgroups(0) == subgroups(5) != []
