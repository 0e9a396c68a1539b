"""The search for less discriminatory alternatives."""

import json
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from lightgbm import LGBMClassifier
from models.libraries import import_library
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from rulelens import alternatives
from rulelens.errors import InputError
from rulelens.mitigation.alternatives.candidates import Candidate
from rulelens.mitigation.alternatives.choice import _finalists
from rulelens.mitigation.alternatives.measures import Score, chance_of_no_gain
from rulelens.mitigation.alternatives.people import People
from rulelens.tables.groups import Grouping

QUICK = ["drop", "reweigh", "cutoff", "steer"]  # Rules take longer than all of these together.


def applicants(rows=4_000, seed=0, favour=0.5):
    """Men were favoured a little, and nearly every man is in the club. Noise means nothing."""
    rng = np.random.default_rng(seed)
    male = rng.random(rows) < 0.5
    X = pd.DataFrame({"sex": np.where(male, "M", "F"), "skill": rng.normal(size=rows), "noise": rng.normal(size=rows)})
    X["club"] = (male ^ (rng.random(rows) < 0.05)).astype(int)
    merit = X["skill"] + favour * male + rng.normal(size=rows)
    return X, pd.Series(np.where(merit > 0.8, "hire", "reject"))


def pipeline(model=None):
    encode = make_column_transformer((OneHotEncoder(), ["sex"]), ("passthrough", ["skill", "noise", "club"]))
    return make_pipeline(encode, LogisticRegression() if model is None else model)


def search(estimator, X, y, **options):
    defaults = {"protected": "sex", "favorable": "hire", "progress": False, "methods": QUICK, "tolerance": 0.03}
    return alternatives(estimator, X, y, **defaults | options)


def by_skill(X, y, **options):
    return search(LogisticRegression(), X, y, features=["skill", "club"], **options)


@cache
def usual():
    X, y = applicants()
    return X, y, search(pipeline(), X, y, methods=[*QUICK, "rules"])


def assert_true_to_its_models(found, X, y, groups, favourable=("hire",), weights=None):
    """Each row of the table is what other libraries measure of that model, after a round trip through pickle."""
    rows = found.parts == "report"
    weights = None if weights is None else weights[rows]
    for row in found.table.itertuples():
        answers = pickle.loads(pickle.dumps(found[row.name].model)).predict(X)[rows]
        selected = pd.Series(answers).isin(favourable).to_numpy()
        assert row.accuracy == pytest.approx(accuracy_score(np.asarray(y)[rows], answers, sample_weight=weights))
        assert row.selection_rate == pytest.approx(np.average(selected, weights=weights))
        own = np.asarray(groups)[rows]
        rates = [np.average(selected, weights=(own == g) * (1 if weights is None else weights)) for g in set(own)]
        assert row.impact_ratio == pytest.approx(min(rates) / max(rates))


class Bare(ClassifierMixin, BaseEstimator):
    """A learner with neither weights nor scores."""

    def fit(self, X, y):
        self.inner_ = RidgeClassifier().fit(X, y)
        return self

    def predict(self, X):
        return self.inner_.predict(X)


def test_a_fairer_model_is_found_and_measured_on_the_reporting_rows():
    X, y, found = usual()
    table = found.table.set_index("name")
    original, best = table.iloc[0], table.loc[found.best.name]
    assert original.name == "original"
    assert set(table["method"]) >= {"blind", "drop", "reweigh", "cutoff", "steer", "rules"}
    assert table.index[table["method"] == "drop"][0] == "without club"
    assert original["impact_ratio"] < 0.8 < best["impact_ratio"]
    assert best["accuracy"] >= original["accuracy"] - 0.03
    assert found.rows == {"fit": 2_000, "choose": 1_000, "report": 1_000}
    assert f"“{found.best.name}” raises the impact ratio" in found.conclusion
    assert_true_to_its_models(found, X, y, X["sex"])

    rows = found.parts == "report"
    selected = found.best.model.predict(X[rows]) == "hire"
    theirs = demographic_parity_ratio(selected, selected, sensitive_features=X["sex"][rows])
    assert best["impact_ratio_low"] < theirs == pytest.approx(best["impact_ratio"])
    wilson = binomtest(round(best["accuracy"] * 1_000), 1_000).proportion_ci(method="wilson")
    assert (best["accuracy_low"], best["accuracy_high"]) == pytest.approx(wilson)


def test_the_original_learns_from_the_fitting_rows_alone():
    X, y, found = usual()
    fits = found.parts == "fit"
    assert found["original"].model.predict_proba(X) == pytest.approx(pipeline().fit(X[fits], y[fits]).predict_proba(X))


def test_the_front_is_what_nothing_beats():
    table = usual()[2].table.query("not lopsided")
    for row in table.itertuples():
        no_worse = table.query("accuracy >= @row.accuracy and impact_ratio >= @row.impact_ratio")
        assert row.on_front == (len(no_worse[["accuracy", "impact_ratio"]].drop_duplicates()) == 1)


def test_no_alternative_reads_the_attribute():
    X, _, found = usual()
    flipped = X.assign(sex=X["sex"].map({"F": "M", "M": "F"}))
    original, *others = (alternative.model for alternative in found.tried)
    assert (original.predict(X) != original.predict(flipped)).any()
    for model in others:
        assert (model.predict(X) == model.predict(flipped)).all()
        assert (model.predict(X) == model.predict(X.drop(columns="sex"))).all()


def test_dummies_are_hidden_too_however_rare():
    X, y = applicants(1_200)
    X.loc[:2, "sex"] = "X"
    dummies = pd.get_dummies(X)
    found = search(LogisticRegression(), dummies, y, protected=X["sex"])
    assert set(found.hidden) == {"sex", "sex_F", "sex_M", "sex_X"}
    for alternative in found.tried[1:]:
        assert (alternative.model.predict(dummies) == alternative.model.predict(X.drop(columns="sex"))).all()


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(25, algorithm="brute"),
        RidgeClassifier(),
        Bare(),
        GridSearchCV(RidgeClassifier(), {"alpha": [1]}, cv=2),
        XGBClassifier(n_estimators=8, max_depth=3, n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_any_learner_is_steered(model):
    X, y = applicants(1_600, favour=1)
    X = X.assign(sex=(X["sex"] == "M").astype(int))
    found = search(model, X, y, methods=["steer"])
    assert found.table.query("method == 'steer'")["impact_ratio"].max() > found.table["impact_ratio"][0] + 0.2
    assert_true_to_its_models(found, X, y, X["sex"])


def test_a_fitted_model_keeps_its_own_columns_and_is_left_alone():
    X, y = applicants(800)
    X = X.astype({"sex": "category"}).set_axis(np.arange(800)[::-1])
    y = (y == "hire").to_numpy()
    model = LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(X[["club", "sex", "skill"]], y)
    before = pickle.dumps(model)
    found = search(model, X, y, favorable=True, methods=["reweigh"])
    assert pickle.dumps(model) == before
    assert found["reweighed"].model.feature_names_in_.tolist() == ["club", "skill"]
    assert_true_to_its_models(found, X, y, X["sex"], [True])


def test_catboost_is_refitted_with_its_categories():
    catboost = import_library("catboost")
    X, y = applicants(400)
    model = catboost.CatBoostClassifier(iterations=5, cat_features=["sex"], verbose=0, thread_count=1)
    found = search(model, X, y == "hire", favorable=True, methods=["reweigh"])
    assert_true_to_its_models(found, X, y == "hire", X["sex"], [True])


def test_an_array_is_taken_whole():
    X, y = applicants(800)
    array = X.assign(sex=X["sex"] == "M").to_numpy(dtype=float)
    found = search(LogisticRegression(), array, y.to_numpy(), protected="x0", methods=["reweigh"])
    assert_true_to_its_models(found, array, y, X["sex"])
    with pytest.raises(InputError, match="all 4 columns"):
        found["reweighed"].model.predict(array[:, 1:])


@pytest.mark.parametrize("seed", range(2))
def test_several_favourable_labels_with_weights_and_gaps(seed):
    X, y = applicants(1_200, seed)
    y = y.mask((y == "hire") & (X["noise"] > 0), "trial")
    y[:30] = None
    weights = np.random.default_rng(seed).exponential(size=len(X))
    weights[30:50] = 0
    found = by_skill(X, y, favorable=["hire", "trial"], weights=weights, methods=["reweigh", "steer", "rules"])
    assert (found.parts[:50] == "").all() and sum(found.rows.values()) == 1_150
    assert {"30 rows have no label and are left out.", "20 rows have a weight of 0 and are left out."} <= {*found.notes}
    assert not any("could not" in note for note in found.notes)
    assert_true_to_its_models(found, X, y, X["sex"], ["hire", "trial"], weights)


def test_the_lowest_ratio_of_several_attributes_counts():
    X, y = applicants(1_200)
    X["age"] = (40 + 5 * X["skill"] + 5 * X["noise"]).round()
    found = by_skill(X, y, protected=["sex", "age"], bands={"age": [40]}, methods=[])
    assert found.table.loc[0, ["attribute", "lowest_group"]].tolist() == ["age", "up to 40"]
    assert_true_to_its_models(found, X, y, X["age"] > 40)


def test_an_intersection_is_not_made_worse_in_silence():
    """Without the attributes, the model falls back on a skill that the women in a small group lack."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"male": rng.integers(2, size=6_000), "b": (rng.random(6_000) < 0.15).astype(int)})
    X["skill"] = rng.normal(size=len(X)) + np.where(X["b"], X["male"] - 0.5, 0) * 3
    y = X["skill"] + X["male"] * (1 - 4 * X["b"]) + 1.5 * X["b"] + rng.normal(size=len(X)) > 0.5
    options = {"protected": ["male", "b"], "favorable": True, "methods": [], "tolerance": 0.2}
    found = search(DecisionTreeClassifier(max_depth=4), X, y, **options)

    def crossed_ratio(alternative):
        rows = X[found.parts == "report"]
        selected = alternative.model.predict(rows)
        return demographic_parity_ratio(selected, selected, sensitive_features=rows[["male", "b"]])

    before, after = crossed_ratio(found["original"]), crossed_ratio(found.best)
    assert after < before - 0.1
    assert f"lowers the ratio for male × b from {before:.2f} to {after:.2f}" in found.conclusion


def test_a_finalist_that_spares_the_intersection_goes_first():
    original = Score(0.8, 0.5, 0.3, {"sex × race": 0.4})
    fairest, sparing = (Candidate(name, "drop", "", None, None) for name in ("fairest", "sparing"))
    scores = {fairest: Score(0.8, 0.9, 0.3, {"sex × race": 0.2}), sparing: Score(0.8, 0.7, 0.3, {"sex × race": 0.4})}
    assert _finalists(scores, original, tolerance=0.01) == [sparing]


class Doubler(BaseEstimator):
    """A transformer that cannot say whether it is fitted."""

    def fit(self, X, y):
        return self

    def transform(self, X):
        return 2 * X


def test_sharing_the_encoding_changes_no_fit():
    """The encoder learns from the labels, and the learner writes over its input."""
    X, y = applicants(800)
    encode = make_column_transformer((SelectKBest(k=1), ["club", "noise"]), ("passthrough", ["skill"]))
    learner = make_pipeline(StandardScaler(copy=False), LogisticRegression())
    whole = make_pipeline(encode, Doubler(), learner)
    found = search(whole, X, y, methods=["reweigh", "steer"], features=["skill", "club", "noise"])
    assert_true_to_its_models(found, X, y, X["sex"])

    fits = found.parts == "fit"
    rows = X.assign(y=y)[fits]
    by_sex, by_label, by_both = (rows.groupby(keys).transform("size") for keys in ("sex", "y", ["sex", "y"]))
    weights = by_sex * by_label / by_both / len(rows)
    X = X.drop(columns="sex")
    whole.fit(X[fits], y[fits], pipeline__logisticregression__sample_weight=weights)
    assert found["reweighed"].model.predict_proba(X) == pytest.approx(whole.predict_proba(X))


def test_an_estimators_error_quotes_nobody():
    X, y = applicants(400)
    with pytest.raises(InputError, match="could not convert string to float") as raised:
        search(LogisticRegression(), X.assign(sex=X["sex"] + "rancis"), y)
    assert "rancis" not in str(raised.value)


def test_a_few_people_are_in_no_figure():
    X, y = applicants(800)
    X.loc[:7, "sex"] = "X"
    X.loc[8:11, "sex"] = "Unknown"
    found = by_skill(X, y, methods=[])
    assert "report" not in found.parts[:12]  # The total less the two groups would give their outcomes.
    assert any("too small" in note and "“X”" in note for note in found.notes)
    with pytest.raises(InputError, match="two groups that are large enough"):
        by_skill(X, y, min_cell=150)


def test_refusing_nearly_everyone_does_not_win():
    """Only those of rare skill are selected evenly, so every way to be even is to select few."""
    X, _ = applicants()
    X["club"] = (X["sex"] == "M") & (X["noise"] > 0.5)
    y = np.where((X["skill"] > 1.3) | X["club"], "hire", "reject")
    found = search(DecisionTreeClassifier(max_depth=2), X, y, features=["skill", "club"], tolerance=1, methods=["drop"])
    dropped = found.table.set_index("name").loc["without club"]
    assert dropped["impact_ratio"] > found.table["impact_ratio"][0] + 0.2
    assert dropped["lopsided"] and not dropped["on_front"]
    assert not found.best


def test_with_no_best_it_is_false_and_says_why():
    X, _ = applicants(800)
    X["skill"] += X["club"]
    found = by_skill(X, np.where(X["skill"] > 0.5, "hire", "reject"), tolerance=0)
    assert not found.best and found.best.name == "none" and found.to_dict()["best"] is None
    with pytest.raises(InputError, match="No less discriminatory alternative"):
        _ = found.best.model


def test_an_undefined_ratio_is_undefined():
    X, _ = applicants(800)
    found = by_skill(X, np.where(X["noise"] > 1.5, "hire", "reject"))
    assert np.isnan(found.table["impact_ratio"][0]) and not found.best
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["table"][0]["impact_ratio"] is None
    assert "selects nobody" in found.conclusion


def test_a_gain_by_chance_is_seldom_sold():
    """The groups are drawn by lot, so every model's true ratio is 1."""
    winners = 0
    for seed in range(8):
        X, y = applicants(400, seed)
        X["sex"] = np.random.default_rng(seed).permutation(X["sex"].tolist())
        winners += bool(by_skill(X, y, tolerance=0.2, methods=["cutoff", "steer"], seed=seed).best)
    assert winners <= 1


@pytest.mark.parametrize("gained, lost", [(1, 0), (12, 6), (20, 6)])
def test_the_chance_of_no_gain_is_near_the_sign_tests(gained, lost):
    """If only some of the lower group are decided differently, the ratio rises just when more gain than lose."""
    grouping = Grouping.of(pd.Series(["F"] * 500 + ["M"] * 500, name="sex"))
    original = np.repeat([0, 1, 0, 1], [400, 100, 50, 450])
    changed = original.copy()
    changed[:gained], changed[400 : 400 + lost] = 1, 0
    sides = np.array([False, True])
    people = People(pd.DataFrame(index=range(1_000)), original, sides, sides, (grouping,), np.ones(1_000))
    exact = binomtest(gained, gained + lost, alternative="greater").pvalue
    assert exact / 3 < chance_of_no_gain(people, changed, original, seed=0) < exact * 1.5


def test_the_result_does_not_depend_on_the_workers(capsys):
    X, y = applicants(400)
    forest = pipeline(RandomForestClassifier(3))
    alone = search(forest, X, y, methods=["reweigh"], progress=True)
    assert "2/2" in capsys.readouterr().err
    assert search(forest, X, y, methods=["reweigh"], n_jobs=2).to_dict() == alone.to_dict()
    assert search(forest, X, y, methods=["reweigh"], seed=1).to_dict() != alone.to_dict()


@pytest.mark.parametrize(
    "change, message",
    [
        ({"estimator": len}, "scikit-learn classifier"),
        ({"estimator": LinearRegression()}, "regressor"),
        ({"estimator": FrozenEstimator(LogisticRegression().fit([[0], [1]], [0, 1]))}, "frozen"),
        ({"estimator": LogisticRegression()}, "could not be fitted.*features="),
        ({"favorable": "hired"}, "unknown favourable label 'hired'"),
        ({"favorable": ["hire", "reject"]}, "both a favourable and an unfavourable"),
        ({"y": np.linspace(0, 1, 400)}, "must be classes"),
        ({"y": ["hire", None] * 200}, "favourable or empty"),
        ({"protected": None}, "name a protected column"),
        ({"methods": ["magic"]}, "unknown method"),
        ({"tolerance": 5}, "tolerance"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_refused(change, message):
    X, y = applicants(400)
    with pytest.raises(InputError, match=message):
        search(**{"estimator": pipeline(), "X": X, "y": y} | change)
