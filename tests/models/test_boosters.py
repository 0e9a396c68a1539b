"""A LightGBM, XGBoost or CatBoost model answers as its library's scikit-learn model does, row for row."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from support import audited, selected

from rulelens import audit
from rulelens.errors import InputError
from rulelens.extractors import RuleSearch
from rulelens.models.blackbox import BlackBox, is_regressor

from .libraries import get_booster, get_validation_options, import_library, make_estimator, save_model

LIBRARIES = ["lightgbm", "xgboost", "catboost"]
NOMINAL = {"sex": "category", "grade": "category"}


def with_categories(library, X, y):
    """A classifier, and X as it takes it."""
    if library == "catboost":
        return make_estimator(library, cat_features=list(NOMINAL)).fit(X, y), X
    return make_estimator(library).fit(X.astype(NOMINAL), y), X.astype(NOMINAL)


@pytest.mark.parametrize("library", LIBRARIES)
@settings(max_examples=3)
@given(data=st.data())
def test_any_order_of_columns_and_any_rows(assert_agrees, X, amounts, library, data):
    classes, seed = data.draw(st.sampled_from([2, 3])), data.draw(st.integers(0, 100))
    blank = np.random.default_rng(seed).random((2, len(X))) < 0.1
    X = X.assign(**{"net pay": X["net pay"].mask(blank[0])})
    if library != "catboost":
        X["sex"] = X["sex"].mask(blank[1])
    model, typed = with_categories(library, X, pd.qcut(amounts, classes, labels=False))
    rows = X["grade"] != data.draw(st.sampled_from([3, 10, 20]))  # so that the table's own codes would be wrong
    table = X.assign(extra="x")[data.draw(st.permutations([*X, "extra"]))]
    file = data.draw(st.sampled_from(["t.csv", "t.parquet"]))
    assert_agrees(save_model(model, data.draw(st.booleans())), table[rows], model, typed[rows], file=file)


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_command_and_python_find_the_bias(capsys, X, y, library):
    model, typed = with_categories(library, X, y)
    X.to_csv("t.csv", index=False)
    status, report = audited(capsys, "t.csv", "--protected", "sex", "--favorable", 1, "--model", save_model(model))
    assert (status, selected(report)) == (3, pd.Series(model.predict(typed)).groupby(X["sex"]).sum().to_dict())
    assert report["attributes"][0]["treatment"]["flagged"]

    result = audit(pl.from_pandas(X), model=get_booster(model), protected="sex", favorable="high", cutoff=0.8)
    is_likely = pd.Series(model.predict_proba(typed)[:, 1] >= 0.8)
    assert selected(result.to_dict()) == is_likely.groupby(X["sex"]).sum().to_dict()
    assert not Path("catboost_info").exists()


@pytest.mark.parametrize(
    ("library", "kind", "options"),
    [
        ("lightgbm", "Regressor", {"objective": "poisson"}),
        ("lightgbm", "Regressor", {"objective": lambda true, raw: (raw - true, np.ones_like(raw))}),
        ("lightgbm", "Classifier", {"objective": "multiclassova"}),
        ("lightgbm", "Classifier", {"linear_tree": True}),
        ("lightgbm", "Ranker", {}),
        ("xgboost", "Regressor", {"objective": "count:poisson"}),
        ("xgboost", "Regressor", {"objective": "binary:logitraw"}),
        ("xgboost", "Regressor", {"objective": "binary:logistic"}),
        ("xgboost", "Classifier", {"objective": "reg:logistic"}),
        ("xgboost", "Classifier", {"objective": "multi:softmax"}),
        ("xgboost", "Classifier", {"booster": "gblinear"}),
        ("xgboost", "Classifier", {"booster": "dart"}),
        ("xgboost", "Ranker", {}),
        ("catboost", "Regressor", {}),
        ("catboost", "Regressor", {"loss_function": "Tweedie:variance_power=1.5"}),
        ("catboost", "Classifier", {"loss_function": "MultiClassOneVsAll", "grow_policy": "Depthwise"}),
        ("catboost", "Ranker", {}),
    ],
)
def test_objectives(assert_agrees, coded, y, library, kind, options):
    labels = y + coded["sex"] if "multi" in str(options).lower() else y
    groups = {"group_id": np.arange(300) // 10} if library == "catboost" else {"group": [10] * 30}
    model = make_estimator(library, kind, **options).fit(coded, labels, **(groups if kind == "Ranker" else {}))
    assert_agrees(save_model(model), coded, model, coded)


@pytest.mark.parametrize("library", ["lightgbm", "catboost"])
def test_early_stopping_in_a_file_and_in_a_pickled_booster(assert_agrees, coded, y, library):
    rounds = {"iterations" if library == "catboost" else "n_estimators": 200}
    model = make_estimator(library, early_stopping_rounds=5, **rounds)
    model.fit(coded[:150], y[:150], **get_validation_options(library, coded[150:], y[150:]))
    assert model.best_iteration_ < 100
    assert_agrees(save_model(model), coded, model, coded)
    joblib.dump(get_booster(model), "model.joblib")
    assert_agrees("model.joblib", coded, model, coded, trusted=True)


@pytest.mark.parametrize("library", LIBRARIES)
def test_unnamed_columns_go_by_position(assert_agrees, opened, coded, X, y, library):
    model = make_estimator(library).fit(coded.to_numpy(), y)
    notes = assert_agrees(save_model(model), coded, model, coded.to_numpy())
    assert notes[0].endswith("in this order: net pay, sex, grade.")
    assert_agrees("model.bin", coded.astype({"grade": "category"}), model, coded.to_numpy(), file="t.parquet")
    with pytest.raises(InputError, match="takes 3 columns and does not name them, but the table has 4"):
        opened("model.bin", coded.assign(ref=1))
    with pytest.raises(InputError, match="'sex' must hold numbers"):
        BlackBox(get_booster(model), X).predict(X.astype(NOMINAL))


@pytest.mark.parametrize("library", LIBRARIES)
def test_extractors_take_boosters(X, coded, y, amounts, library):
    model, typed = with_categories(library, X, y)
    extractor = RuleSearch(get_booster(model), max_rules=4).fit(typed)
    assert extractor.score(typed) == np.mean(extractor.predict(typed) == model.predict(typed)) > 0.8
    assert is_regressor(get_booster(make_estimator(library, "Regressor").fit(coded, amounts)))


def test_xgboost_takes_what_a_sparse_matrix_leaves_out_as_missing(coded, y):
    rows = sparse.csr_matrix(coded.assign(sex=1 - 2 * coded["sex"] * (coded["grade"] > 3) - (coded["grade"] == 3)))
    model = make_estimator("xgboost").fit(rows, y)
    table = pd.DataFrame(rows.toarray()).add_prefix("x")
    assert (BlackBox(model.get_booster(), rows).predict(table) == model.predict(rows)).all()


def test_classes_without_their_names(capsys, coded, y):
    words = np.where(y, "Y", "N")
    model = make_estimator("lightgbm").fit(coded, words)
    coded.assign(status=words).to_csv("t.csv", index=False)
    args = ["t.csv", "--protected", "sex", "--model", save_model(model), "--label", "status", "--favorable"]
    assert "keeps no names for its classes" in audited(capsys, *args, "Y")[1]
    assert "--favorable-label" in audited(capsys, *args, 1)[1]
    status, report = audited(capsys, *args, "high", "--favorable-label", "Y")
    assert (status, "The score is the model's probability of 1." in report["notes"]) == (3, True)


def test_lightgbm_says_which_of_two_like_columns_has_the_categories(assert_agrees, X, y):
    X.insert(2, "twin", np.roll(X["grade"], 1))
    model, typed = with_categories("lightgbm", X, y)
    rows = X["grade"] > 3
    assert_agrees(save_model(model), X[rows], model, typed[rows])


def test_xgboost_without_its_categories_never_guesses_their_codes(assert_agrees, opened, X, coded, y):
    def as_before_version_3_1(model):
        content = json.loads(model.get_booster().save_raw("json"))
        del content["learner"]["gradient_booster"]["model"]["cats"]
        Path("old.json").write_text(json.dumps(content))

    typed = X.astype({"sex": pd.CategoricalDtype(["Male", "Female"])})
    model = make_estimator("xgboost").fit(typed, y)
    as_before_version_3_1(model)
    with pytest.raises(InputError, match="only codes for the categories of column 'sex'"):
        opened("old.json", X)
    assert "does not list the categories" in assert_agrees("old.json", typed, model, typed, file="t.parquet")[0]
    assert "taken as their codes" in assert_agrees("old.json", X.assign(sex=1 - coded["sex"]), model, typed)[0]
    with pytest.raises(InputError, match="only codes"):
        opened("old.json", X.assign(sex=coded["sex"] + 1))


def test_xgboost_is_not_given_values_for_codes(X, y):
    model, typed = with_categories("xgboost", X, y)
    with pytest.raises(InputError, match="'grade' as categories"):
        RuleSearch(model.get_booster()).fit(typed.astype({"grade": int}))


def test_catboost_keeps_its_class_names_and_its_threshold(assert_agrees, X, y):
    model, _ = with_categories("catboost", X, np.where(y, "Y", "N"))
    model.set_probability_threshold(0.9)
    assert assert_agrees(save_model(model), X, model, X) == []


def test_catboost_is_given_the_spelling_that_it_knows(assert_agrees, opened, X, y):
    model, _ = with_categories("catboost", X, y)
    notes = assert_agrees(save_model(model), X.assign(sex=X["sex"].str.lower(), grade=X["grade"] * 1.0), model, X)
    assert "sex is given to the model in the spelling" in notes[0]
    with pytest.raises(InputError, match="none of the values in column 'sex'"):
        opened("model.bin", X.assign(sex=X["sex"].str[0]))
    assert "never met" in opened("model.bin", X.replace({10: 11}))[2][0]


@pytest.mark.parametrize("filler", ["", "nan", "not given"])
def test_catboost_and_empty_categories(assert_agrees, opened, X, y, filler):
    table = X.assign(grade=X["grade"].mask(X["grade"] == 10))
    filled = table.assign(grade=table["grade"].astype("str").fillna(filler))
    model, _ = with_categories("catboost", filled, y)
    if filler == "not given":
        blackbox, rows, _ = opened(save_model(model), table)
        with pytest.raises(InputError, match="'grade' has empty cells"):
            blackbox.predict(rows)
    else:
        for file in ("t.csv", "t.parquet"):
            assert "An empty grade" in assert_agrees(save_model(model), table, model, filled, file=file)[0]


@pytest.mark.parametrize(
    ("library", "options"), [("xgboost", {}), ("catboost", {"loss_function": "MultiLogloss"})], ids=LIBRARIES[1:]
)
def test_several_labels_for_each_row_are_refused(coded, y, library, options):
    model = make_estimator(library, **options).fit(coded, np.column_stack([y, 1 - y]))
    with pytest.raises(InputError, match="several amounts or labels"):
        BlackBox(get_booster(model), coded).predict(coded)


@pytest.mark.parametrize("values", [(True, False), ("True", "False"), ("007", "12")], ids=str)
def test_catboost_categories_of_other_kinds(assert_agrees, X, y, values):
    X["sex"] = np.where(X["sex"] == "Male", *values)
    model, _ = with_categories("catboost", X, y)
    for file in ("t.csv", "t.parquet"):
        assert_agrees(save_model(model), X, model, X, file=file)


@pytest.mark.parametrize("file", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("as_json", [False, True])
def test_xgboost_matches_non_ascii_categories(assert_agrees, X, y, file, as_json):
    X["grade"] = X["grade"].map({3: "Büro", 10: "Qualité", 20: "日本"})
    typed = X.astype({"sex": "category", "grade": pd.CategoricalDtype(["日本", "Qualité", "Büro"])})
    model = make_estimator("xgboost").fit(typed, y)
    rows = X["grade"] != "Büro"
    assert_agrees(save_model(model, as_json), X[rows], model, typed[rows], file=file)


def test_xgboost_file_with_truncated_utf8_categories_is_refused(opened, X, y):
    X["grade"] = X["grade"].map({3: "Qualité", 10: "Ra", 20: "Zoo"})
    content = json.loads(get_booster(with_categories("xgboost", X, y)[0]).save_raw("json"))
    # Before 3.4, XGBoost computed these offsets in characters and applied them to UTF-8 bytes.
    content["learner"]["gradient_booster"]["model"]["cats"]["enc"][2]["offsets"] = [0, 7, 9, 13]
    Path("old.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"column 'grade'.*3\.4"):
        opened("old.json", X)


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    ("kind", "loss"),
    [("Classifier", "Logloss"), ("Classifier", "MultiClass"), ("Regressor", "RMSE"), ("Regressor", "Poisson")],
)
def test_catboost_sum_of_models_matches_library(assert_agrees, X, y, kind, loss, as_json):
    labels = y + (X["grade"] == 3) if loss == "MultiClass" else y
    options = {"loss_function": loss, "cat_features": list(NOMINAL)}
    summands = [make_estimator("catboost", kind, random_seed=seed, **options).fit(X, labels) for seed in (0, 1)]
    file = save_model(import_library("catboost").sum_models(summands, [0.5, 0.5]), as_json)
    oracle = make_estimator("catboost", kind, **options).load_model(file, "json" if as_json else "cbm")
    assert_agrees(file, X, oracle, X)


def test_catboost_sum_of_multilabel_models_is_refused(opened, coded, y):
    model = make_estimator("catboost", loss_function="MultiLogloss").fit(coded, np.column_stack([y, 1 - y]))
    blackbox, rows, _ = opened(save_model(import_library("catboost").sum_models([model, model])), coded)
    with pytest.raises(InputError, match="several amounts or labels"):
        blackbox.predict(rows)


def test_a_model_that_names_neither_inputs_nor_classes_is_told_both(X, capsys):
    labels = 1 + (X["net pay"] > 0)
    model = make_estimator("lightgbm").fit(X[["grade", "net pay"]].to_numpy(), labels)
    get_booster(model).save_model("model.txt")
    X.assign(label=labels).to_csv("t.csv", index=False)
    ask = ["t.csv", "--model", "model.txt", "--protected", "sex", "--favorable", 1, "--label", "label"]
    ask += ["--feature", "grade", "--feature", "net pay"]
    assert "a label is 2" in audited(capsys, *ask)[1]
    report = audited(capsys, *ask, "--favorable-label", 2)[1]
    wanted = pd.Series(model.predict(X[["grade", "net pay"]].to_numpy()) == 2).groupby(X["sex"]).sum()
    assert selected(report) == wanted.to_dict()
