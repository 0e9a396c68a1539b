"""`explain`, held to the models' own answers and to brute force."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from rulelens import RuleList, load_dataset
from rulelens.errors import InputError
from rulelens.explaining import deciding, explain, search
from rulelens.models.encoding import with_encoding


@pytest.fixture(autouse=True)
def _quick_rules(monkeypatch):
    """Most of a call's time goes on synthetic rows for the rules, which these small models do not need."""
    slow = deciding.RuleSearch
    monkeypatch.setattr(deciding, "RuleSearch", lambda **options: slow(min_samples=0, **options | {"max_rules": 3}))


def applicants(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "sex": rng.choice(["F", "M"], rows),
            "income": rng.integers(10, 100, rows),
            "debts": rng.integers(0, 5, rows),
            "housing": rng.choice(["own", "rent", "free"], rows),
        }
    )


def lender(rows):
    return rows["income"] - 10 * rows["debts"] + 15 * (rows["housing"] == "own") + 20 * (rows["sex"] == "M") >= 70


def applied(X, reasons):
    changes = reasons["change"].dropna()
    return pd.DataFrame([X.loc[row].to_dict() | change for row, change in changes.items()]).astype(X.dtypes)


def changed_columns(reasons):
    return set().union(*reasons["change"].dropna())


@pytest.mark.parametrize(
    "estimator", [RandomForestClassifier(10, random_state=0), LinearSVC()], ids=["forest", "no probabilities"]
)
def test_every_change_flips_a_real_model_and_is_realistic(estimator):
    data = load_dataset("adult")
    model = with_encoding(estimator, "onehot").fit(data.X[:1500], data.y[:1500])
    X = data.X[1500:1650]
    reasons = explain(X, model=model, favorable=">50K", protected="race", fixed="fnlwgt")

    refused = model.predict(X) != ">50K"
    assert reasons.index.equals(X.index) and X.isna().any(axis=None)
    assert ((reasons["status"] == "already favourable") == ~refused).all()
    assert (reasons["status"] == "change found").sum() == reasons["change"].count() >= 0.9 * refused.sum()
    after = applied(X, reasons)
    assert (model.predict(after) == ">50K").all()
    assert not changed_columns(reasons) & {"race", "fnlwgt", "sex", "age", "relationship", "native-country"}
    pairs = ["education", "education-num"]
    assert set(after[pairs].itertuples(index=False)) <= set(X[pairs].itertuples(index=False))
    for name, value in itertools.chain.from_iterable(change.items() for change in reasons["change"].dropna()):
        if X[name].dtype == "str":
            assert value in set(X[name])
        else:
            assert type(value) is int and X[name].min() <= value <= X[name].max()


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_no_change_by_brute_force_has_fewer_columns_or_moves_one_less_far(seed):
    """The model is a random table of answers, with no slope to follow."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(list(itertools.product(range(5), range(4), range(3))), columns=["a", "b", "c"])
    accepts = rng.random((5, 4, 3)) < 0.15
    accepts[1, 2, 1] = True
    reasons = explain(X, model=lambda rows: accepts[rows["a"], rows["b"], rows["c"]], protected=[], favorable=True)

    targets, spreads = np.argwhere(accepts), X.std(ddof=0).to_numpy()
    for row, own in X[~accepts.ravel()].iterrows():
        steps = abs(targets - own.to_numpy()) / spreads
        sizes = (steps > 0).sum(axis=1)
        change = reasons["change"][row]
        new = own.to_dict() | change
        assert accepts[new["a"], new["b"], new["c"]]
        assert len(change) == sizes.min()
        if len(change) == 1:
            distance = (abs(pd.Series(new) - own) / spreads).sum()
            assert distance == pytest.approx(steps[sizes == 1].sum(axis=1).min())


def test_two_amounts_move_the_least_distance():
    X = pd.DataFrame(list(itertools.product(range(20), range(20))), columns=["a", "b"])
    for model, best in [
        (lambda rows: 2 * rows["a"] + rows["b"] >= 45, {"a": 19, "b": 7}),
        (lambda rows: rows["a"] + 2 * rows["b"] >= 45, {"a": 7, "b": 19}),
    ]:
        assert explain(X, model=model, protected=[], favorable=True, rows=[0])["change"][0] == best


def test_it_finds_what_only_four_changes_at_once_achieve():
    X = pd.DataFrame(np.random.default_rng(0).choice(list("xy"), (300, 16))).add_prefix("c")
    X.loc[0] = "x"
    needed = ["c3", "c7", "c8", "c15"]
    reasons = explain(X, model=lambda rows: (rows[needed] == "y").all(axis=1), protected=[], favorable=True, rows=[0])
    assert reasons["change"][0] == dict.fromkeys(needed, "y")


def test_examples_are_imitated_where_the_beam_finds_nothing(monkeypatch):
    monkeypatch.setattr(search, "_BEAM", (1,))
    test_it_finds_what_only_four_changes_at_once_achieve()


def test_a_row_is_explained_the_same_alone_in_a_crowd_and_against_a_background(monkeypatch):
    X = applicants()
    monkeypatch.setattr(search, "ROWS_AT_ONCE", 70)
    whole = explain(X, model=lender, favorable=True)
    last = whole["change"].dropna().index[-1]
    pd.testing.assert_frame_equal(explain(X, model=lender, favorable=True, rows=[last, 3]), whole.loc[[last, 3]])
    pd.testing.assert_frame_equal(explain(X.loc[[last]], model=lender, favorable=True, background=X), whole.loc[[last]])


def test_whatever_encodes_a_protected_or_fixed_column_is_held():
    X = applicants().rename(columns={"sex": "group"})
    X = X.assign(
        code=(X["group"] == "M") * 1,
        title=np.where(X["group"] == "M", "Mr", np.where(X.index % 2, "Mrs", "Miss")),
        band=X["income"] // 30,
        loan_id=np.random.default_rng(1).permutation(len(X)),
    )

    def model(rows):
        by_group = (rows["code"] == 1) | (rows["title"] == "Mr") | (rows["group"] == "M")
        return (
            by_group | (rows["band"] > 1) | (rows["loan_id"] < 9) | ((rows["debts"] == 0) & (rows["housing"] == "own"))
        )

    reasons = explain(X, model=model, favorable=True, protected="group", fixed="income")
    assert changed_columns(reasons) == {"debts", "housing"}
    assert reasons.attrs["held"] == {
        "group": "protected",
        "income": "fixed",
        "code": "tied to group",
        "title": "tied to group",
        "band": "tied to income",
        "loan_id": "identifiers",
    }
    with pytest.raises(InputError, match="'code' cannot be allowed to change: it is tied to group"):
        explain(X, model=model, favorable=True, protected="group", allow="code")


def test_a_column_named_like_a_protected_one_is_held_unless_allowed():
    X = applicants().rename(columns={"income": "accountAge", "debts": "average"})

    def model(rows):
        return (rows["sex"] == "M") | (rows["accountAge"] > 80)

    reasons = explain(X, model=model, favorable=True)
    assert list(reasons.attrs["held"]) == ["sex", "accountAge"]
    assert set(reasons["status"][~model(X)]) == {"no change found"}
    allowed = explain(X, model=model, favorable=True, allow="accountAge")
    assert allowed["change"][~model(X)].tolist() == [{"accountAge": 81}] * (~model(X)).sum()


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_stay_valid(drop_first):
    raw = applicants()[["debts", "housing"]]
    X = pd.get_dummies(raw, drop_first=drop_first).assign(tenure=raw["housing"].map({"free": 1, "rent": 2, "own": 3}))
    reasons = explain(X, model=lambda rows: rows["housing_own"], protected=[], favorable=True)
    after = applied(X, reasons)
    assert len(after) == (~X["housing_own"]).sum()
    assert after["housing_own"].all() and (after.filter(like="housing").sum(axis=1) == 1).all()
    assert set(after["tenure"]) == {3}


@pytest.mark.parametrize(
    ("values", "threshold", "wanted"),
    [
        (pd.Series(np.arange(100) / 10, dtype="float32"), 7.05, 7.1),
        (pd.Series(np.arange(100) * 1000, dtype="Int64"), 70_001, 71_000),
        (pd.Series(np.linspace(0, np.pi, 100)), 2.34567, 2.346),
        (pd.Series([12, 36, 60, 120] * 25), 40, 60),
        (pd.Series([Decimal(cents) / 100 for cents in range(0, 700, 7)]), 0.1, Decimal("0.14")),
        (pd.Series([np.nan, *range(98), np.inf]), 96.5, 97),
    ],
    ids=["float32", "thousands", "unrounded", "few numbers", "decimals", "blank and infinite"],
)
def test_a_new_amount_is_as_round_as_its_column(values, threshold, wanted):
    def model(rows):
        assert rows["x"].dtype == values.dtype
        return rows["x"].astype(float) > threshold

    reasons = explain(values.to_frame("x"), model=model, protected=[], favorable=True, rows=[0])
    assert reasons["change"][0] == {"x": wanted}
    assert reasons["in_words"][0].endswith(f" to {wanted}")


def test_it_suggests_no_blank_unknown_or_rare_value():
    X = pd.DataFrame({"job": ["none"] * 40 + ["Unknown"] * 20 + [None] * 20 + ["Jo Smith's firm", "none"]})
    reasons = explain(X, model=lambda rows: rows["job"] != "none", protected=[], favorable=True)
    assert reasons["change"].count() == 0


def test_it_suggests_only_numbers_that_the_model_lists():
    X = pd.DataFrame({"branch": np.tile(np.arange(20) * 7, 10)})
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(X, X["branch"] > 100)
    assert explain(X, model=model, protected=[], favorable=True, rows=[0])["change"][0] == {"branch": 105}


def test_any_of_several_favourable_outcomes_will_do():
    def model(rows):
        return np.select([rows["income"] > 80, rows["debts"] == 0], ["full", "part"], "none")

    X = applicants()
    reasons = explain(X, model=model, protected=[], favorable=["full", "part"]).dropna(subset="change")
    assert set(reasons["decision"]) == {"none"} and set(reasons["new_decision"]) == {"full", "part"}
    assert (model(applied(X, reasons)) == reasons["new_decision"]).all()


def test_scores_need_a_cutoff_and_are_changed_to_meet_it():
    X = applicants()
    model = with_encoding(LogisticRegression(), "onehot").fit(X, ~lender(X))
    reasons = explain(X, model=model, protected=[], favorable="low", cutoff=0.1)
    assert reasons["change"].count() == (model.predict_proba(X)[:, 1] > 0.1).sum()
    assert (model.predict_proba(applied(X, reasons))[:, 1] <= 0.1).all()
    with pytest.raises(InputError, match="give a cutoff"):
        explain(X, model=model, protected=[], favorable="low")


def test_a_table_of_refusals_alone_is_explained_whatever_its_container():
    X = pl.DataFrame({"a": [*range(20), *[0] * 20], "b": [*[0] * 20, *range(20)]})
    reasons = explain(X, model=lambda rows: (rows["a"] > 9) & (rows["b"] > 4), protected=[], favorable="true")
    assert reasons["change"][0] == {"a": 10, "b": 5}
    assert reasons["rule"].count() == 0 and set(reasons["note"]) == {deciding.NO_RULE}


def test_a_rule_is_given_only_where_the_model_agrees_and_its_row_meets_it(monkeypatch):
    rules = RuleList.from_prolog("f(Income, yes) :- Income > 60. f(Income, no).")
    monkeypatch.setattr(deciding, "extract_rules", lambda *_: rules)
    X = pd.DataFrame({"Income": [*range(0, 200, 2), np.nan]})

    def reasons_at(threshold):
        return explain(
            X, model=lambda rows: np.where(rows["Income"] > threshold, "yes", "no"), protected=[], favorable="yes"
        )

    reasons = reasons_at(80)
    wrong = X["Income"].between(61, 80)
    assert reasons["rule"][wrong].isna().all() and set(reasons["note"][wrong]) == {deciding.DISAGREES}
    assert reasons["rule"][[0, 99, 100]].tolist() == [
        "if Income <= 60 then no",
        "if Income > 60 then yes",
        "if Income is missing then no",
    ]
    assert reasons["rule_agreement"][[0, 99, 100]].tolist() == pytest.approx([1, 59 / 69, np.nan], nan_ok=True)
    assert reasons_at(180).loc[99, "note"] == deciding.UNFAITHFUL


def test_a_change_that_fails_the_last_check_is_not_given():
    """This model looks people up by their index, which a batch with many versions of each cannot keep."""
    X = applicants().set_axis(range(1000, 1200))
    reasons = explain(
        X, model=lambda rows: (rows["income"] > 50) & (rows.index % 1000 != 7), favorable=True, rows=[7, 9]
    )
    assert reasons["status"][1007] == "no change found"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": applicants(3)}, "under 10 rows; give a larger table"),
        ({"background": applicants().drop(columns="debts")}, "background lacks the column 'debts'"),
        ({"background": applicants().astype({"debts": str})}, "'debts' holds numbers in only one"),
        ({"X": applicants().assign(day="2024-01-31"), "allow": "day"}, "'day' has no values to suggest: dates"),
        ({"fixed": "incme"}, "unknown column 'incme'"),
        ({"favorable": "yes"}, "unknown favourable outcome 'yes'"),
        ({"rows": [200]}, "from 0 to 199, not 200"),
        ({"model": lambda rows: rows["income"] > rows["income"].median()}, "depend on the other rows"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(InputError, match=message):
        explain(**{"X": applicants(), "model": lender, "favorable": True} | options)


@pytest.mark.parametrize(("rows", "progress", "shown"), [(2500, True, True), (2500, False, False), (900, True, False)])
def test_many_refused_rows_get_a_progress_bar(capsys, rows, progress, shown):
    X = pd.DataFrame({"income": np.arange(rows) % 100})
    explain(X, model=lambda rows: rows["income"] > 94, protected=[], favorable=True, progress=progress)
    said = capsys.readouterr().err
    assert ("3/3" in said, bool(said)) == (shown, shown)
