"""An early-stopped XGBoost model predicts with the rounds that the library's own `predict` uses."""

import joblib
import mlflow
import pytest
import xgboost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rulelens import audit
from rulelens.models.blackbox import BlackBox

from .libraries import make_estimator, save_model


@pytest.fixture(params=["stopped", "continued"])
def classifier(request, coded, y):
    model = make_estimator("xgboost", n_estimators=200, early_stopping_rounds=5)
    model.fit(coded[:150], y[:150], eval_set=[(coded[150:], y[150:])], verbose=False)
    if request.param == "continued":
        return make_estimator("xgboost").fit(coded, 1 - y, xgb_model=model.get_booster())
    return model


def store_model(model, storage):
    if storage == "file":
        return save_model(model)
    if storage == "joblib":
        joblib.dump(model, "saved")
    elif storage == "mlflow.xgboost":
        mlflow.xgboost.save_model(model, "saved", pip_requirements=[])
    else:
        mlflow.sklearn.save_model(model, "saved", pip_requirements=[], serialization_format="cloudpickle")
    return "saved"


@pytest.mark.parametrize("storage", ["file", "joblib", "mlflow.xgboost"])
def test_booster_predicts_with_all_rounds(opened, classifier, coded, storage):
    booster = classifier.get_booster()
    blackbox, rows, notes = opened(store_model(booster, storage), coded, trusted=True)
    expected = booster.predict(xgboost.DMatrix(coded))
    assert blackbox.scores(rows, [1]) == pytest.approx(expected, abs=1e-6)
    assert (blackbox.predict(rows) == (expected > 0.5)).all()
    assert f"all {booster.num_boosted_rounds()} rounds" in notes[0]


@pytest.mark.parametrize("storage", ["file", "joblib", "mlflow.xgboost", "mlflow.sklearn"])
def test_wrapper_predicts_up_to_best_iteration(assert_agrees, classifier, coded, storage):
    (note,) = assert_agrees(store_model(classifier, storage), coded, classifier, coded, trusted=True)
    assert f"first {classifier.best_iteration + 1} of its {classifier.get_booster().num_boosted_rounds()} " in note


def test_booster_loaded_from_wrapper_file_predicts_with_all_rounds(classifier, coded):
    classifier.save_model("model.json")
    booster = xgboost.Booster(model_file="model.json")
    assert BlackBox(booster, coded).scores(coded, [1]) == pytest.approx(booster.predict(xgboost.DMatrix(coded)))


def test_report_notes_rounds_of_wrapper_in_pipeline(classifier, coded):
    pipeline = make_pipeline(StandardScaler(with_mean=False, with_std=False).set_output(transform="pandas"), classifier)
    pipeline[0].fit(coded)
    notes = audit(coded, model=pipeline, protected="sex", favorable=1).to_dict()["notes"]
    assert any(f"first {classifier.best_iteration + 1} of" in note for note in notes)


def test_blackbox_has_no_note_without_early_stopping(coded, y):
    assert BlackBox(make_estimator("xgboost").fit(coded, y), coded).notes == []
