"""The decisions that an audit reports are those that the model really gives."""

import sys
from pathlib import Path

import joblib
import lightgbm
import mlflow
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
from support import audited, biased_hiring, selected

RIGHT = {"F": 60, "M": 120}


def tree(*steps):
    return make_pipeline(*steps, DecisionTreeClassifier(random_state=0))


def encoded(encoder, columns):
    return tree(make_column_transformer((encoder, columns), remainder="passthrough"))


def one_hot(columns):
    return encoded(OneHotEncoder(handle_unknown="ignore"), columns)


def run(capsys, model, file, *args, favorable="yes"):
    if not isinstance(file, str):
        file.to_csv("t.csv", index=False)
    if not isinstance(model, str):
        joblib.dump(model, "model.joblib")
    model, file = model if isinstance(model, str) else "model.joblib", file if isinstance(file, str) else "t.csv"
    return audited(
        capsys, file, "--protected", "sex", "--favorable", favorable, "--model", model, "--trust-model", *args
    )


@pytest.fixture
def X():
    return biased_hiring().drop(columns="approved")


@pytest.fixture
def y():
    return biased_hiring()["approved"]


MODELS = {
    "one-hot": one_hot,
    "ordinal": lambda c: encoded(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1), c),
    "target": lambda c: encoded(TargetEncoder(), c),
    "imputed": lambda c: encoded(make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), c),
    "searched": lambda c: GridSearchCV(one_hot(c), {}, cv=2),
    "boosting": lambda c: HistGradientBoostingClassifier(max_iter=15, categorical_features=c),
    "lightgbm": lambda c: lightgbm.LGBMClassifier(n_estimators=15, min_data_per_group=5, verbose=-1),
    "xgboost": lambda c: xgboost.XGBClassifier(n_estimators=5, enable_categorical=True),
}
KINDS = [["north", "south"], ["None", "some"], ["01234", "98765"], ["1", "2"], ["", "x"], ["35%", "1"], ["a", "A"]]


@pytest.mark.parametrize("model", MODELS)
@settings(max_examples=4)
@given(st.data())
def test_any_model_on_its_training_file(capsys, model, data):
    kind = data.draw(st.permutations(KINDS))[list(MODELS).index(model) % len(KINDS)]
    gap, as_text = data.draw(st.sampled_from([",", ", "])), data.draw(st.booleans())
    people = biased_hiring().assign(kind=np.random.default_rng(0).choice(kind, 400))
    labels = ((people.pop("approved") == "yes") & (people["kind"] == kind[0])).astype(int)
    lines = [people.columns, *people.astype(str).to_numpy()]
    Path("t.csv").write_text("".join(gap.join(line) + "\n" for line in lines))

    X = pd.read_csv("t.csv", dtype={2: str} if as_text or "%" in kind[0] else None)
    nominal = list(X.columns[1:])
    if model in ("lightgbm", "xgboost"):
        X = X.astype(dict.fromkeys(nominal, "category"))
    fitted = MODELS[model](nominal).fit(X, labels)
    own = pd.Series(fitted.predict(X)).groupby(people["sex"]).sum().to_dict()
    assert selected(run(capsys, fitted, "t.csv", favorable="1")[1]) == own


def test_spaces_that_the_model_learnt_are_kept_in_parquet(capsys, X, y):
    X = X.assign(sex=" " + X["sex"]).rename(columns={"sex": " sex"})
    X.to_parquet("t.parquet")
    status, report = run(capsys, one_hot([" sex"]).fit(X, y), "t.parquet")
    assert (status, selected(report), report["attributes"][0]["treatment"]["flagged"]) == (3, RIGHT, True)


def test_another_spelling_is_matched_and_other_words_are_refused(capsys, X, y):
    model = one_hot(["sex"]).fit(X, y)
    status, report = run(capsys, model, X.assign(sex=X["sex"].str.lower()))
    assert (status, selected(report)) == (3, {"f": 60, "m": 120})
    assert "In 400 rows, sex is given to the model in the spelling" in report["notes"][0]
    assert "200 rows of column 'sex'" in run(capsys, model, X.replace({"M": "Male"}))[1]


def test_a_few_new_values_and_new_identifiers_are_only_noted(capsys, X, y):
    X = X.assign(town="Leeds", ref=[f"r{i}" for i in range(400)])
    model = one_hot(["sex", "town", "ref"]).fit(X, y)
    status, report = run(capsys, model, X.assign(town=["York"] + ["Leeds"] * 399, ref=X["ref"] + "b"))
    assert (status, len(report["notes"])) == (3, 2)


def test_an_encoder_behind_the_users_own_step_declares_nothing(capsys, X, y):
    words = FunctionTransformer(pd.DataFrame.replace, kw_args={"to_replace": {"F": "woman", "M": "man"}})
    assert selected(run(capsys, make_pipeline(words, one_hot(["sex"])).fit(X, y), X)[1]) == RIGHT


def test_per_cents_that_could_be_either_are_refused(capsys, X, y):
    status, error = run(capsys, one_hot(["sex"]).fit(X, y), X.assign(income=X["income"].astype(str) + "%"))
    assert (status, "column 'income' has per cents" in error) == (2, True)


@pytest.mark.parametrize(
    ("rule", "expected"), [("rows['zip'].str[0] == '0'", {"F": 200, "M": 0}), ("rows['debts'].isna()", "None or NA")]
)
def test_a_model_that_declares_nothing_is_asked_each_way(capsys, X, rule, expected):
    Path("own_model.py").write_text(f"def model(rows):\n    return {rule}")
    sys.modules.pop("own_model", None)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(".")
        table = X.assign(zip=["01234", "98765"] * 200, debts=["None", "some"] * 200)
        _, found = run(capsys, __import__("own_model").model, table, favorable="true")
    assert expected in found if isinstance(expected, str) else selected(found) == expected


def test_a_lightgbm_booster_gets_its_columns_in_its_own_order(capsys, X, y):
    X["sex"] = (X["sex"] == "M").astype(int)
    booster = lightgbm.train({"objective": "binary", "verbose": -1, "min_data": 1}, lightgbm.Dataset(X, y == "yes"))
    status, report = run(capsys, booster, X[["sex", "income"]], "--cutoff", 0.5, favorable="high")
    assert (status, selected(report)) == (3, {"0": 60, "1": 120})
    assert report["attributes"][0]["treatment"]["flagged"]


def own(model, X):
    return pd.Series(model.predict(X)).groupby(X["sex"].to_numpy(dtype=str)).sum().to_dict()


def test_lightgbm_with_an_ordered_category_of_numbers(capsys, X, y):
    rng = np.random.default_rng(0)
    grade = pd.Categorical(rng.integers(1, 6, 400), ordered=True)
    X = X.astype({"sex": "category"}).assign(kids=rng.integers(1, 4, 400), grade=grade)
    model = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1).fit(X, ((y == "yes") & (grade > 2)).astype(int))
    assert selected(run(capsys, model, X, favorable="1")[1]) == own(model, X)


@pytest.mark.parametrize("booster", [False, True])
def test_an_mlflow_xgboost_model_has_scores_and_takes_accents(capsys, X, booster):
    X = X.assign(team=["Büro", "Büro", "Qualité", "Qualité"] * 100).astype({"sex": "category", "team": "category"})
    labels = np.random.default_rng(0).random(400) < np.where(X["sex"] == "M", 0.97, 0.7)
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=1, enable_categorical=True).fit(X, labels)
    mlflow.xgboost.save_model(model.get_booster() if booster else model, "saved", pip_requirements=[])
    expected = pd.Series(model.predict_proba(X)[:, 1] >= 0.85).groupby(X["sex"]).sum().to_dict()
    status, report = run(capsys, "saved", X, "--cutoff", 0.85, favorable="high")
    assert (status, selected(report)) == (3, expected)


@pytest.mark.parametrize(
    ("values", "categories"),
    [([None, None, "a", "b"], "auto"), (np.float32([0.1, 0.1, 0.7, 2]), "auto"), (list("aabb"), [["F", "M"], ["a"]])],
    ids=["None for missing", "float32", "categories left out on purpose"],
)
def test_categories_of_other_kinds(capsys, X, y, values, categories):
    X["kind"] = pd.Series(list(values) * 100, dtype=getattr(values, "dtype", object))
    model = encoded(OneHotEncoder(categories=categories, handle_unknown="ignore"), ["sex", "kind"])
    model.fit(X, ((y == "yes") & (X.index % 4 < 2)).astype(int))
    assert selected(run(capsys, model, X, favorable="1")[1]) == own(model, X)


def test_blanks_that_were_filled_in_before_training_are_refused(capsys, X, y):
    X["debts"] = [None, None, "some", "some"] * 100
    assert "200 rows of column 'debts'" in run(capsys, one_hot(["sex", "debts"]).fit(X.fillna("none given"), y), X)[1]


def test_the_weights_may_be_an_input_too(capsys, X, y):
    assert selected(run(capsys, one_hot(["sex"]).fit(X, y), X, "--weight", "income")[1]) == RIGHT


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_an_mlflow_signature_sets_the_types(capsys, X, dtype):
    def model(model_input):
        return np.where(model_input["income"] > np.where(model_input["zip"] == "01234", 70, 40), "yes", "no")

    X = X.astype({"income": dtype}).assign(zip=["01234", "98765"] * 200)
    signature = mlflow.models.infer_signature(X)
    mlflow.pyfunc.save_model("saved", python_model=model, signature=signature, pip_requirements=[])
    assert selected(run(capsys, "saved", X.astype({"income": int}))[1]) == RIGHT
    assert "column 'income'" in run(capsys, "saved", X.assign(income="high"))[1]


def test_a_models_error_quotes_nobody(capsys, X, y):
    model = DecisionTreeClassifier().fit(X.assign(sex=0, note=0), y)
    status, error = run(capsys, model, X.assign(sex=[0, 1] * 200, note="Ada Lovelace 1815"))
    assert (status, "could not convert" in error) == (2, True)
    assert not {"Ada", "Lovelace", "1815"} & set(error.replace("'", " ").split())


def untrusted(capsys, model, X):
    X.to_csv("t.csv", index=False)
    skops.io.dump(model, "model.skops")
    return audited(capsys, "t.csv", "--protected", "sex", "--favorable", "yes", "--model", "model.skops")


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(tree(), {"decisiontreeclassifier__max_depth": [4, 5]}, scoring="accuracy"),
        VotingClassifier([("a", tree()), ("b", GradientBoostingClassifier(n_estimators=30))]),
        tree(SelectKBest(k=2)),
        HistGradientBoostingClassifier(max_iter=30, categorical_features=["sex"], min_samples_leaf=2),
        KNeighborsClassifier(1, algorithm="ball_tree"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_everyday_skops_files_need_no_trust(capsys, X, y, model):
    X["sex"] = (X["sex"] == "M").astype(int)
    assert selected(untrusted(capsys, model.fit(X, y), X)[1]) == {"0": 60, "1": 120}


@pytest.mark.parametrize("fault", ["child", "loop", "feature", "boosted", "neighbour"])
def test_a_tree_with_a_bad_index_is_refused(capsys, X, y, fault):
    X["sex"] = (X["sex"] == "M").astype(int)
    if fault == "boosted":
        model = HistGradientBoostingClassifier(max_iter=2).fit(X, y)
        model._predictors[0][0].nodes["left"][0] = 10**9
    elif fault == "neighbour":
        model = KNeighborsClassifier(algorithm="kd_tree").fit(X, y)
        model._tree.get_arrays()[1][0] = 10**9
    else:
        model = DecisionTreeClassifier().fit(X, y)
        (model.tree_.feature if fault == "feature" else model.tree_.children_left)[0] = 0 if fault == "loop" else 10**9
    assert "out of range" in untrusted(capsys, model, X)[1]
