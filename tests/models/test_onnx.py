"""An ONNX model answers as the scikit-learn model that was converted does, row for row."""

import os
from pathlib import Path

import mlflow
import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import TensorProto, helper, numpy_helper
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from support import audited, selected

from rulelens import audit
from rulelens.errors import InputError
from rulelens.extractors import RuleSearch
from rulelens.models.loading import load_model

from .libraries import import_library

onnxruntime = import_library("onnxruntime")

WEIGHTS = np.float32([[1, -1, 0.3], [2, 0, -1], [-0.1, 0.1, 0]])


def saved(graph):
    Path("model.bin").write_bytes(graph.SerializeToString())
    return "model.bin"


def by_column(X, y, encoder=None):
    """A pipeline, in a file with one input for each column."""
    encode = make_column_transformer(
        (encoder or OneHotEncoder(handle_unknown="ignore"), ["sex"]),
        (OneHotEncoder(handle_unknown="ignore"), ["grade"]),
        remainder="passthrough",
    )
    X = X.astype({"net pay": "float32", "sex": object})
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    saved(to_onnx(model, X[:1]))
    return model


def network(last, width, domain=""):
    """What a neural network's exporter writes: products of matrices, and one output."""
    nodes = [helper.make_node("MatMul", ["x", "w"], ["z"]), helper.make_node(last, ["z"], ["out"], domain=domain)]
    ends = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, [None, w])] for n, w in (("x", 3), ("out", width))]
    graph = helper.make_graph(nodes, "network", *ends, [numpy_helper.from_array(WEIGHTS[:, :width].copy(), "w")])
    return helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid(d, 17) for d in {"", domain}])


@pytest.mark.parametrize(
    ("model", "labels", "dtype", "options"),
    [
        (LogisticRegression(), ["N", "Y"], "float32", None),
        (LogisticRegression(), [2, 5, 9], "float64", {"zipmap": False}),
        (DecisionTreeClassifier(max_depth=3), ["a", "b", "c"], "float32", None),
        (GaussianNB(), ["N", "Y"], "float32", {"zipmap": False}),
        (RidgeClassifier(), [0, 1], "float32", None),
        # skl2onnx reads the deprecated attributes probA_ and probB_.
        pytest.param(SVC(), [0, 1], "float32", None, marks=pytest.mark.filterwarnings("ignore:Attribute `prob[AB]_`")),
        (LinearRegression(), None, "float64", None),
    ],
    ids=lambda item: type(item).__name__ if hasattr(item, "fit") else "",
)
def test_one_tensor(assert_agrees, coded, amounts, model, labels, dtype, options):
    rows = coded.to_numpy(dtype)
    model.fit(rows, amounts if labels is None else np.array(pd.qcut(amounts, len(labels), labels=labels).tolist()))
    assert_agrees(saved(to_onnx(model, rows[:1], options=options)), coded, model, rows)


@pytest.mark.parametrize("batch", [1, 7])
def test_a_fixed_batch_size(assert_agrees, coded, y, batch):
    model = LogisticRegression().fit(coded.to_numpy(), y)
    graph = to_onnx(model, initial_types=[("X", FloatTensorType([batch, 3]))])
    assert_agrees(saved(graph), coded, model, coded.to_numpy())


def test_the_command_and_a_session_find_the_bias(capsys, X, y):
    model = by_column(X, np.where(y, "Y", "N"))
    X.iloc[:, ::-1].assign(extra=1).to_csv("t.csv", index=False)
    status, report = audited(capsys, "t.csv", "--protected", "sex", "--favorable", "Y", "--model", "model.bin")
    assert (status, selected(report)) == (3, pd.Series(model.predict(X) == "Y").groupby(X["sex"]).sum().to_dict())
    assert report["attributes"][0]["treatment"]["flagged"]

    # The graph is read from a private attribute of the session, which is another for each of these.
    session = onnxruntime.InferenceSession(Path("model.bin").read_bytes())
    result = audit(X, model=session, protected="sex", favorable="high", cutoff=0.8)
    is_likely = pd.Series(model.predict_proba(X)[:, 1] >= 0.8)
    assert selected(result.to_dict()) == is_likely.groupby(X["sex"]).sum().to_dict()
    extractor = RuleSearch(onnxruntime.InferenceSession("model.bin"), max_rules=4).fit(X)
    assert extractor.score(X) == np.mean(extractor.predict(X) == model.predict(X)) > 0.8


@pytest.mark.parametrize(
    "encoder",
    [
        OneHotEncoder(handle_unknown="ignore"),
        OrdinalEncoder(),
        make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), OneHotEncoder()),
    ],
    ids=["one-hot", "ordinal", "imputed"],
)
def test_categories_are_matched_or_refused(assert_agrees, opened, X, y, encoder):
    X.loc[:20, "sex"] = ""
    model = by_column(X, y, encoder)
    (note,) = assert_agrees("model.bin", X.assign(sex=X["sex"].str.lower()), model, X)
    assert "in the spelling that it was trained on" in note
    with pytest.raises(InputError, match="column 'sex' have a value that the model was not trained on"):
        opened("model.bin", X.replace({"Female": "F"}))


@pytest.mark.parametrize("value", [10.5, np.nan])
def test_an_input_of_whole_numbers_is_not_rounded(opened, X, y, value):
    by_column(X, y)
    blackbox, rows, _ = opened("model.bin", X.assign(grade=[value, *X["grade"][1:]]))
    with pytest.raises(InputError, match="'grade' as int64"):
        blackbox.predict(rows)


def test_graphs_with_one_output(opened, coded):
    sums = coded.to_numpy() @ WEIGHTS
    blackbox, rows, _ = opened(saved(network("Sigmoid", 1)), coded)
    assert blackbox.scores(rows, [1]) == pytest.approx(expit(sums[:, 0]), abs=1e-6)
    assert (blackbox.predict(rows) == (sums[:, 0] > 0))[np.abs(sums[:, 0]) > 1e-6].all()
    blackbox = opened(saved(network("Softmax", 3)), coded)[0]
    assert blackbox.scores(rows, [2]) == pytest.approx(softmax(sums, axis=1)[:, 2], abs=1e-6)
    blackbox = opened(saved(network("Identity", 1)), coded)[0]
    assert (blackbox.classes, blackbox.predict(rows)) == ([], pytest.approx(sums[:, 0], abs=1e-5))
    with pytest.raises(InputError, match="not probabilities"):
        opened(saved(network("Identity", 3)), coded)[0].predict(rows)


def test_labels_are_not_cut_as_if_they_were_scores(coded):
    graph = network("Sigmoid", 1)
    graph.graph.node.append(helper.make_node("Cast", ["z"], ["label"], to=TensorProto.INT64))
    graph.graph.output.append(helper.make_tensor_value_info("label", TensorProto.INT64, [None, 1]))
    with pytest.raises(InputError, match="needs scores"):
        audit(coded, model=load_model(saved(graph), False), protected="sex", favorable="high", cutoff=0.5)


def test_other_files_are_read_only_if_asked(opened, coded):
    onnx.save(network("Identity", 1), "m.onnx", save_as_external_data=True, location="weights", size_threshold=0)
    with pytest.raises(InputError, match="weights in other files"):
        load_model("m.onnx", trusted=False)
    blackbox, rows, _ = opened("m.onnx", coded, trusted=True)
    assert blackbox.predict(rows) == pytest.approx(coded.to_numpy() @ WEIGHTS[:, 0], abs=1e-5)


def test_a_custom_operator_is_refused_and_telemetry_is_off(monkeypatch, capfd):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    with pytest.raises(InputError, match="Mine"):
        load_model(saved(network("Mine", 1, domain="my.operators")), trusted=False)
    assert (os.environ["ORT_DISABLE_TELEMETRY"], *capfd.readouterr()) == ("1", "", "")


def test_a_model_that_cannot_take_missing_numbers_is_refused(opened, X, y):
    by_column(X, y)
    blackbox, rows, _ = opened("model.bin", X.assign(**{"net pay": X["net pay"].shift()}))
    with pytest.raises(InputError, match="no score for some rows"):
        blackbox.predict(rows)


@pytest.mark.parametrize("external_data", [False, True])
def test_mlflow_onnx_classifier_is_audited_with_probabilities(assert_agrees, capsys, X, y, external_data):
    model = by_column(X, np.where(y, "Y", "N"))
    mlflow.onnx.save_model(onnx.load("model.bin"), "saved", pip_requirements=[], save_as_external_data=external_data)
    assert_agrees("saved", X, model, X, trusted=True)
    expected = pd.Series(model.predict(X) == "Y").groupby(X["sex"]).sum().to_dict()
    arguments = ["--protected", "sex", "--favorable", "Y", "--model", "saved", "--trust-model"]
    assert selected(audited(capsys, "t.csv", *arguments)[1]) == expected
    result = audit(X, model=mlflow.pyfunc.load_model("saved"), protected="sex", favorable="Y")
    assert selected(result.to_dict()) == expected


def test_mlflow_signature_orders_columns_of_onnx_tensor(assert_agrees, coded, y):
    rows = coded.astype("float32")
    model = LogisticRegression().fit(rows, y)
    graph = to_onnx(model, rows.to_numpy()[:1], options={"zipmap": False})
    mlflow.onnx.save_model(graph, "saved", pip_requirements=[], signature=mlflow.models.infer_signature(rows))
    assert_agrees("saved", coded.iloc[:, ::-1], model, rows, trusted=True)
