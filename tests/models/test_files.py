"""A model file is known by its content, and a damaged or foreign one gets one line."""

import gzip
import json
import os
import pickle
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import joblib
import lightgbm
import pytest
import skops.io
import xgboost
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression

from rulelens.errors import InputError
from rulelens.models.loading import load_model
from rulelens.models.native import opening

from .libraries import import_library


def content(kind, X, y):
    if kind == "lightgbm":
        typed = lightgbm.Dataset(X.astype({"sex": "category"}), y)
        return lightgbm.train({"objective": "binary", "verbose": -1}, typed, 3).model_to_string().encode()
    if kind.startswith("xgboost"):
        return bytes(xgboost.train({}, xgboost.DMatrix(X, y), 3).save_raw(kind.split()[1]))
    if kind == "onnx":
        import_library("onnxruntime")
        return to_onnx(LogisticRegression().fit(X.to_numpy(), y), X.to_numpy("float32")).SerializeToString()
    catboost = import_library("catboost")
    model = catboost.CatBoostClassifier(3, verbose=0, thread_count=1, allow_writing_files=False).fit(X, y)
    model.save_model("whole", format=kind.split()[1])
    return Path("whole").read_bytes()


def refusal(content, trusted=False):
    Path("model.pkl").write_bytes(content)
    with pytest.raises(InputError) as caught:
        load_model("model.pkl", trusted)
    assert str(caught.value).isprintable()
    return str(caught.value)


@pytest.mark.parametrize("kind", ["lightgbm", "xgboost json", "xgboost ubj", "catboost cbm", "catboost json", "onnx"])
def test_a_cut_file_or_a_missing_library(capfd, monkeypatch, coded, y, kind):
    whole = content(kind, coded, y)
    capfd.readouterr()
    for length in (3, len(whole) // 2, len(whole) - 200, len(whole) - 4):
        assert "--trust-model" not in refusal(whole[:length])
    assert capfd.readouterr() == ("", "")
    extra = kind.split()[0]
    monkeypatch.setitem(sys.modules, extra, None)
    assert f'pip install ".[{extra}]"' in refusal(whole)


@pytest.mark.parametrize(
    ("library", "file_content"),
    [("catboost", b"CBM1"), ("catboost", b"ccatboost\nCatBoost\np0\n."), ("onnxruntime", b"\x08\x09\x12")],
    ids=["cbm", "pickle", "onnx"],
)
@pytest.mark.parametrize(("version", "remedy"), [((3, 14, 0), "pip install"), ((3, 15, 0), "use Python 3.14")])
def test_load_model_names_remedy_for_missing_library(monkeypatch, library, file_content, version, remedy):
    monkeypatch.setattr("rulelens.errors.sys", SimpleNamespace(version_info=version), raising=False)
    for module in (library, "onnx"):
        monkeypatch.setitem(sys.modules, module, None)
    message = refusal(file_content, trusted=True)
    assert re.findall("pip install|use Python 3.14", message) == [remedy]
    assert library in message


@pytest.mark.parametrize(("field", "index"), [("left_child", 0), ("left_child", -99), ("split_feature", 3)])
def test_a_lightgbm_tree_with_a_bad_index(coded, y, field, index):
    damaged = re.sub(rf"{field}=-?\d+", f"{field}={index}", content("lightgbm", coded, y).decode(), count=1)
    assert "out of range" in refusal(damaged.encode())


@pytest.mark.parametrize(("field", "index"), [("left_children", 0), ("right_children", 999), ("split_indices", 3)])
def test_an_xgboost_tree_with_a_bad_index(coded, y, field, index):
    model = json.loads(content("xgboost json", coded, y))
    model["learner"]["gradient_booster"]["model"]["trees"][0][field][0] = index
    assert re.search("out of range|damaged", refusal(json.dumps(model).encode()))


def test_windows_line_endings(assert_agrees, coded, y):
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(coded, y)
    Path("model.txt").write_text(model.booster_.model_to_string(), encoding="utf-8-sig", newline="\r\n")
    assert_agrees("model.txt", coded, model, coded)


def end_the_process(path):
    os._exit(1)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux opens the file in another process first")
def test_a_library_that_ends_its_process(monkeypatch):
    monkeypatch.setitem(opening._OPENERS, "LightGBM", end_the_process)
    assert refusal(b"tree\nversion=v4").endswith("it is damaged")


@pytest.mark.parametrize("trusted", [False, True])
@pytest.mark.parametrize(
    ("foreign", "cause"),
    [
        (b"", "is empty"),
        (b"x,y\n1,2\n", "not a whole model file"),
        (gzip.compress(b"city\nLeeds\n", mtime=0), "not a whole model file"),
        (b'{"rules": []}', "not a whole model file"),
        (b"version https://git-lfs.example/spec/v1\n", "Git LFS"),
        (b'{"name": "tree", "tree_info": []}', "save_model"),
        (b"binf\0\0\0?", "old binary format"),
    ],
)
def test_a_file_that_is_no_model(foreign, cause, trusted):
    assert cause in refusal(foreign, trusted)


@pytest.mark.parametrize("form", [0, 1, 2, 5, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_every_kind_of_pickle_needs_trust(form):
    model = LogisticRegression(C=3)
    if isinstance(form, int):
        Path("model.onnx").write_bytes(pickle.dumps(model, form))
    else:
        joblib.dump(model, "model.onnx", compress=(form, 3))
    with pytest.raises(InputError, match="add --trust-model"):
        load_model("model.onnx", trusted=False)
    assert load_model("model.onnx", trusted=True).C == 3


def test_a_skops_file_under_any_name():
    skops.io.dump(LogisticRegression(C=3), "model.pkl")
    assert load_model("model.pkl", trusted=False).C == 3
