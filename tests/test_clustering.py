import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from support import scikit_learn_checks

from rulelens import load_dataset
from rulelens.clustering import CREAM, ExACT
from rulelens.errors import InputError
from rulelens.extractors import CReEPy


@scikit_learn_checks(CREAM(depth=2, components=3), ExACT(depth=2, components=2))
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
def test_cream_finds_blobs_without_being_told_how_many(seed):
    X, truth = make_blobs(400, centers=[(0, 0), (0, 10), (10, 0), (10, 10)], random_state=seed)
    found = CREAM(random_state=seed).fit(X)
    assert found.n_clusters_ == 4
    assert adjusted_rand_score(truth, found.labels_) > 0.95


def test_one_blob_or_one_value_is_one_cluster():
    assert str(CREAM().fit(np.random.default_rng(0).normal(size=(500, 3)))) == "1. otherwise 0"
    assert str(ExACT().fit([["a", 1]] * 9)) == "1. otherwise 0"


@pytest.mark.parametrize("seed", range(3))
def test_boxes_within_boxes(seed):
    X = pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, size=(2000, 2)), columns=["x", "y"])
    ring = np.digitize(X.abs().max(axis=1), [0.4, 0.8])
    assert adjusted_rand_score(ring, CREAM().fit_predict(X, ring)) > 0.9
    # ExACT never looks outside a box again, so what lies beyond its first is one cluster.
    exact = ExACT(threshold=0).fit(X, ring)
    assert exact.n_clusters_ <= exact.depth + 1
    assert np.mean((exact.labels_ == exact.n_clusters_ - 1) == (ring == 2)) > 0.95


@pytest.mark.parametrize("kind", [CREAM, ExACT])
@pytest.mark.parametrize("outcome", [None, "classes", "amounts"])
def test_labels_are_what_the_rules_give_on_text_and_missing_values(kind, outcome):
    loan = load_dataset("loan", complete=False)
    X = loan.X.set_axis([7] * len(loan.X))
    y = {None: None, "classes": loan.y.to_numpy(), "amounts": np.log(X["ApplicantIncome"].to_numpy())}[outcome]
    assert X.isna().any(axis=None)
    found = kind().fit(X, y)
    assert str(found) == str(found.rules_)
    assert found.labels_.tolist() == found.rules_.from_prolog(found.rules_.to_prolog()).predict(X).tolist()
    assert sorted(set(found.labels_)) == list(range(found.n_clusters_))
    assert found.n_clusters_ > 1
    if outcome == "amounts":
        assert found.outcomes_ == pytest.approx(pd.Series(y).groupby(found.labels_).mean().tolist(), abs=1e-4)
    unseen = X.head(2).assign(Gender="new", Property_Area=None, ApplicantIncome=np.nan)
    assert set(found.predict(unseen)) <= set(found.labels_)


@pytest.mark.parametrize("kind", [CREAM, ExACT])
def test_creepy_gives_each_cluster_its_outcome(kind, monkeypatch):
    monkeypatch.setattr("rulelens.clustering.estimators._LEAST_WORTH", 0)  # CReEPy leaves columns out by relevance.
    loan = load_dataset("loan")
    settings = {"depth": 3, "components": 3, "threshold": 0.01}
    clusterer = kind(**settings).fit(loan.X, loan.y)
    extractor = CReEPy(clustering=kind.__name__, relevance=0, **settings).fit(loan.X, loan.y)
    assert [clusterer.outcomes_[label] for label in clusterer.labels_] == extractor.predict(loan.X).tolist()


def test_columns_of_noise_stay_out_of_the_rules():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 8))
    y = (X[:, 0] > 0.6) ^ (rng.random(3000) < 0.2)
    assert CREAM(depth=1).fit(X, y).rules_[0].features == ("x0",)


def test_bad_input_is_named():
    X = pd.DataFrame({"x": [1, 2, 3]})
    with pytest.raises(InputError, match="depth must be"):
        CREAM(depth=0).fit(X)
    with pytest.raises(InputError, match="1 of the values of y are missing"):
        CREAM().fit(X, ["a", None, "b"])
    with pytest.raises(InputError, match="one value for each of the 3 rows"):
        CREAM().fit(X, ["a"])
