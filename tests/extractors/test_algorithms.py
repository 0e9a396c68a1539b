"""What is particular to each extractor."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier
from support import fitted

from rulelens.errors import InputError
from rulelens.extractors import CART, ITER, PEDRO, REAL, CReEPy, GridEx, GridREx, HEx, OrCHiD, RuleSearch, Trepan
from rulelens.rules import AtLeast


def uniform(rows=2000, columns="abcd", seed=0):
    return pd.DataFrame(np.random.default_rng(seed).random((rows, len(columns))), columns=list(columns))


class Counting:
    def __init__(self, function):
        self.function, self.calls = function, []

    def predict(self, X):
        self.calls.append(len(X))
        return self.function(X)


def test_cart_decides_as_scikit_learns_tree():
    X = uniform()
    y = (X["a"] + X["b"] ** 2 > 0.9).astype(int) + (X["c"] > 0.8)
    np.testing.assert_array_equal(
        CART(depth=4).fit(X, y).predict(X), DecisionTreeClassifier(max_depth=4).fit(X, y).predict(X)
    )


def test_cart_separates_values_that_float32_cannot():
    X = pd.DataFrame({"t": 1.7e9 + np.arange(50)})
    assert str(CART().fit(X, X["t"] > X["t"][20]).rules_[0]) == "if t <= 1700000020.5 then False"


def test_a_series_is_matched_by_index():
    X = uniform(100)
    y = X["a"] > 0.5
    assert CART().fit(X, y.sample(frac=1, random_state=0)).score(X, y) == 1


@pytest.mark.parametrize("kind", [GridEx, HEx])
def test_a_grid_gives_each_cell_its_majority(kind):
    X = uniform(columns="ab")
    y = (X["a"] + 0.5 * X["b"] > 0.7).astype(int)
    majority = y.groupby([pd.cut(X["a"], 3), pd.cut(X["b"], 2)]).transform(lambda cell: cell.mode()[0])
    np.testing.assert_array_equal(kind(depth=1, splits=[3, 2]).fit(X, y).predict(X), majority)


def test_a_grid_goes_deeper_only_above_its_threshold():
    X = uniform()
    y = X["a"] + X["b"] > 1
    assert GridEx(depth=3, threshold=0.5).fit(X, y).rules_ == GridEx(depth=1).fit(X, y).rules_
    assert GridEx(depth=3, threshold=0.05).fit(X, y).score(X, y) > GridEx(depth=1).fit(X, y).score(X, y) + 0.1


def test_thin_cells_are_topped_up_in_one_batch():
    model = Counting(lambda X: X["a"] + X["b"] > 1)
    GridEx(model, depth=1, splits=[3, 3], min_samples=50).fit(uniform(60))
    assert len(model.calls) == 2
    assert model.calls[1] > 200


def test_hex_nests_exceptions():
    X = pd.DataFrame({"a": np.tile(np.arange(81), 10)})
    y = np.where(X["a"].between(27, 53) & ~X["a"].between(36, 44), "in", "out")
    rules = HEx(splits=3).fit(X, y).rules_
    assert str(rules) == "1. if 35.5 < a <= 44.5 then out\n2. if 26.5 < a <= 53.5 then in\n3. otherwise out"


def test_gridrex_recovers_a_plane():
    X = uniform() * 10
    extractor = GridREx(lambda X: 3 + 2 * X["a"] - 0.5 * X["b"]).fit(X)
    assert len(extractor.rules_) == 1
    assert [term[:2] for term in extractor.rules_[0].outcome.terms] == [("a", 2), ("b", -0.5)]


@pytest.mark.parametrize("clustering", ["cream", "exact"])
def test_creepy_boxes_a_cluster(clustering):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.vstack([rng.normal(0, 1, (600, 2)), rng.normal(8, 1, (300, 2))]), columns=list("ab"))
    y = np.repeat(["near", "far"], [600, 300])
    extractor = CReEPy(clustering=clustering, components=3).fit(X, y)
    assert (extractor.score(X, y), len(extractor.rules_)) == (1, 2)


def test_creepy_leaves_out_less_relevant_features():
    X = uniform()
    y = (X["a"] > 0.5) & (X["b"] > 0.1)
    assert not CReEPy(relevance=0.5).fit(X, y).rules_.uses("b")
    assert CReEPy(relevance=0.001).fit(X, y).rules_.uses("b")


def test_trepan_finds_a_two_of_three_test():
    model = Counting(lambda X: (X[["a", "b", "c"]] > 0.5).sum(axis=1) >= 2)
    extractor = Trepan(model, max_rules=2).fit(uniform(300).round())
    (condition,) = extractor.rules_[0].conditions
    assert isinstance(condition, AtLeast)
    assert (condition.m, {test.column for test in condition.tests}) == (2, set("abc"))
    assert model.calls == [300, 700]


def test_real_drops_every_condition_that_does_not_matter():
    X = pd.DataFrame(product([False, True], repeat=6), columns=list("abcdef"))
    rules = REAL(lambda X: (X["a"] & X["b"] & X["c"]) | (X["d"] & X["e"])).fit(X).rules_
    assert [set(rule.features) for rule in rules] == [set("de"), set("abc"), set()]


def test_iter_follows_a_diagonal():
    X = uniform(columns="ab")
    assert ITER(lambda X: X["a"] > X["b"]).fit(X).score(uniform(columns="ab", seed=1)) > 0.93


def test_rulesearch_finds_exact_thresholds_and_sets():
    X = uniform(5000).assign(job=np.random.default_rng(1).choice(list("pqrstuvw"), 5000))
    y = np.select([(X["a"] > 0.613) & X["job"].isin(list("psw")), (X["b"] <= 0.27) & (X["c"] > 0.4)], ["x", "y"], "z")
    extractor = RuleSearch(max_rules=3).fit(X, y)
    assert extractor.score(X, y) == 1
    assert extractor.rules_.n_conditions == 4


def test_rulesearch_keeps_to_its_limits_and_beats_cart():
    X, model = fitted("adult")
    extractor = RuleSearch(model, max_rules=4, max_conditions=2).fit(X)
    assert max(len(rule.conditions) for rule in extractor.rules_) <= 2
    assert extractor.score(X) >= CART(model, max_rules=4).fit(X).score(X)


def test_a_tolerance_gives_the_shortest_good_list():
    X = uniform(4000)
    y = (X["a"] > 0.5) ^ (np.random.default_rng(1).random(4000) < 0.1)
    assert len(RuleSearch(max_rules=8, tolerance=0.005).fit(X, y).rules_) == 2


@pytest.mark.parametrize(("tuner", "shallow"), [(PEDRO, GridEx(depth=1, splits=[2])), (OrCHiD, CReEPy(depth=1))])
def test_tuning_keeps_its_best_trial(tuner, shallow):
    X, unseen = uniform(), uniform(seed=1)
    tuned = tuner(lambda X: X["a"] + X["b"] > 1).fit(X)
    best = tuned.trials_.loc[tuned.trials_["loss"].idxmin()]
    assert best[list(tuned.best_params_)].to_dict() == tuned.best_params_
    assert tuned.score(unseen) > shallow.set_params(model=tuned.model).fit(X).score(unseen)


@pytest.mark.parametrize(
    "extractor", [GridEx(splits=10, depth=5), HEx(splits=10), ITER(step=0.001), CART(depth=50)], ids=repr
)
def test_a_setting_that_would_explode_is_refused(extractor):
    X = uniform(20_000, "abcdefgh")
    with pytest.raises(InputError, match="would make"):
        extractor.fit(X, np.random.default_rng(1).random(len(X)) < 0.5)
