"""Checks that every extractor in conf/extractor must pass."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
import yaml
from hydra.utils import get_class
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_checks
from support import ROOT, assert_prolog_agrees, fitted

from rulelens.errors import InputError, Unsuited
from rulelens.extractors import CART, PEDRO
from rulelens.rules import RuleList

ALL = [get_class(yaml.safe_load(file.read_text())["_target_"]) for file in sorted((ROOT / "conf/extractor").iterdir())]
CLASSIFYING = [kind for kind in ALL if "classification" in kind.tasks]
REGRESSING = [kind for kind in ALL if "regression" in kind.tasks]
DATA_SETS = ["loan", "adult", "compas", "german"]


def usual(kind):
    return fitted("loan" if kind in CLASSIFYING else "diabetes")


def odd_table(rows=300):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "it's": rng.choice(["a", "None", "Età"], rows),
            "hours-per-week": pd.array(
                np.where(rng.random(rows) < 0.2, None, rng.integers(0, 60, rows)), dtype="Int64"
            ),
            "flag": rng.random(rows) < 0.5,
            "maybe": pd.array(rng.choice([True, False, None], rows), dtype="boolean"),
            "band": pd.cut(rng.random(rows), 3),
            "code": pd.Categorical(rng.integers(1, 4, rows)),
            "tiny": (rng.random(rows) * 1e-9).astype("float32"),
            "endless": rng.choice([-np.inf, 0, 1, np.inf], rows),
            "constant": 1,
            "empty": np.nan,
            "when": pd.date_range("2020-01-01", periods=rows),
            "name": [f"person {i}" for i in range(rows)],
        }
    ).set_axis([7] * rows)


@pytest.mark.parametrize("kind", ALL)
def test_estimator_conventions(kind):
    for check in [
        "no_attributes_set_in_init",
        "parameters_default_constructible",
        "get_params_invariance",
        "set_params",
    ]:
        getattr(estimator_checks, f"check_{check}")(kind.__name__, kind())
    X, model = usual(kind)
    extractor, untouched = kind(model, random_state=3), pickle.dumps(model)
    with pytest.raises(NotFittedError):
        extractor.predict(X)
    assert extractor.fit(X) is extractor
    assert pickle.dumps(model) == untouched
    assert clone(extractor).model is model
    assert clone(extractor).fit(X).rules_ == extractor.rules_ == pickle.loads(pickle.dumps(extractor)).rules_
    assert str(extractor) == str(extractor.rules_)


@pytest.mark.parametrize(("kind", "name"), [*product(CLASSIFYING, DATA_SETS), *product(REGRESSING, ["diabetes"])])
def test_rules_are_total_and_the_same_in_every_form(kind, name):
    X, model = fitted(name)
    rules = kind(model).fit(X).rules_
    assert rules[-1].conditions == ()
    assert rules.simplify() == rules
    assert (rules.match(X.mask(np.eye(*X.shape, dtype=bool))) >= 0).all()
    for copy in (RuleList.from_json(rules.to_json()), RuleList.from_prolog(rules.to_prolog())):
        np.testing.assert_array_equal(copy.predict(X), rules.predict(X))
    assert_prolog_agrees(rules, X.head(400))


@pytest.mark.parametrize("kind", CLASSIFYING)
@pytest.mark.parametrize("with_model", [True, False])
def test_a_planted_list_is_recovered(kind, with_model):
    def model(X):
        return np.select([X["score"] <= 2, X["area"].isin(["north", "west"])], ["refer", "refuse"], "approve")

    def table(seed):
        rng = np.random.default_rng(seed)
        areas = rng.choice(["north", "east", "south", "west"], 2000)
        return pd.DataFrame({"score": rng.integers(0, 9, 2000), "area": areas, "noise": rng.normal(size=2000)})

    X, unseen = table(0), table(1)
    extractor = kind(model).fit(X) if with_model else kind().fit(X, model(X))
    assert extractor.score(unseen, model(unseen)) == 1
    assert not extractor.rules_.uses("noise")


@pytest.mark.parametrize("kind", REGRESSING)
def test_planted_amounts_are_recovered(kind):
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 6, (1000, 3)), columns=list("abc"))
    extractor = kind(lambda X: np.where(X["a"] > 1, 10.5, -2.25)).fit(X)
    assert extractor.score(X) > 0.999


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("labels", [("no", "sì"), (0, 1), (7, -3), (False, True)], ids=str)
def test_odd_columns_and_labels(kind, labels):
    X = odd_table()
    labels = np.array(labels if kind in CLASSIFYING else (0.5, 2.5))

    def model(rows):
        assert rows.dtypes.equals(X.dtypes)
        return labels[rows["hours-per-week"].isna().to_numpy(dtype=int)]

    extractor = kind(model).fit(X)
    np.testing.assert_array_equal(extractor.predict(X), model(X))
    assert extractor.predict(X).dtype.kind == labels.dtype.kind.replace("U", "O")
    assert {"when", "name"} <= {column.name for column in extractor.rules_.columns if column.kind == "unused"}


@pytest.mark.parametrize("kind", CLASSIFYING)
def test_rules_on_odd_columns_agree_with_prolog(kind):
    X = odd_table().drop(columns=["endless", "when"])
    y = np.random.default_rng(1).integers(0, 3, len(X))
    rules = kind(max_rules=12).fit(X, y).rules_
    assert len(rules) <= 12
    assert_prolog_agrees(rules, X.astype({"band": str, "tiny": float}))


@pytest.mark.parametrize("kind", CLASSIFYING)
def test_tiny_tables(kind):
    assert kind().fit([[1.0], [2.0]], ["a", "a"]).predict([[9.0]]).tolist() == ["a"]
    X = pd.DataFrame({"x": [0.001, 0.003] * 4})
    assert "0.002" in str(kind().fit(X, ["no", "yes"] * 4))


@pytest.mark.parametrize("kind", ALL)
@pytest.mark.parametrize("limit", [1, 3])
def test_max_rules_counts_the_default(kind, limit):
    X, model = fitted("german" if kind in CLASSIFYING else "diabetes")
    assert len(kind(model, max_rules=limit).fit(X).rules_) <= limit


@pytest.mark.parametrize("kind", ALL)
def test_each_row_gets_its_rule_and_a_change(kind):
    X, model = usual(kind)
    extractor = kind(model).fit(X)
    found = extractor.explain(X.head(20))
    assert list(found["rule"] - 1) == list(extractor.rules_.match(X.head(20)))
    assert (found["new_outcome"] != found["outcome"]).all()
    assert found["change"].map(len).min() >= 1


@pytest.mark.parametrize("kind", ALL)
def test_bad_input_is_refused(kind):
    X, model = usual(kind)
    y = pd.Series(model.predict(X))
    for extractor, args, cause in [
        (kind(model, max_rules=0), [X], "max_rules"),
        (kind(), [X], "needs a model"),
        (kind(), [X, y.set_axis(y.index + 1)], "index"),
        (kind(), [X, y.mask(y.index == 0)], "missing"),
        (kind(model), [X.head(0)], "no rows"),
    ]:
        with pytest.raises(InputError, match=cause):
            extractor.fit(*args)


@pytest.mark.parametrize("kind", [kind for kind in ALL if len(kind.tasks) == 1])
def test_the_wrong_task_is_refused(kind):
    X, model = fitted("diabetes" if kind in CLASSIFYING else "loan")
    with pytest.raises(Unsuited):
        kind(model).fit(X)


@pytest.mark.parametrize("kind", ALL)
def test_an_extractor_says_whether_it_classifies(kind):
    assert is_classifier(kind()) == (kind in CLASSIFYING)
    assert is_regressor(kind(fitted("diabetes")[1]))


def test_cross_validation_is_stratified():
    assert cross_val_score(CART(depth=3), *load_iris(return_X_y=True), cv=3).min() > 0.9


def test_a_refit_keeps_nothing_of_the_last_fit():
    X, model = fitted("loan")
    tuner = PEDRO().fit(X, model.predict(X))
    assert tuner.best_params_
    tuner.fit(np.zeros((5, 1)), ["Y"] * 5)
    assert (tuner.best_params_, hasattr(tuner, "feature_names_in_")) == ({}, False)


@pytest.mark.parametrize("kind", CLASSIFYING)
def test_values_that_few_rows_hold_are_never_named(kind):
    X = pd.DataFrame({"referred_by": ["nobody"] * 420 + [f"Person {i}" for i in range(180)]})
    referred = X["referred_by"] != "nobody"
    extractor = kind().fit(X, referred)
    assert extractor.score(X, referred) == 1
    assert "Person" not in extractor.rules_.to_json() + extractor.rules_.to_prolog()
