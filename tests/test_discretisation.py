import math
import re
from collections import Counter
from statistics import pvariance

import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import estimator_checks
from support import scikit_learn_checks

from rulelens.discretisation import Discretiser
from rulelens.errors import InputError
from rulelens.extractors import CART


@scikit_learn_checks(Discretiser(encode="ordinal"))  # The checks subtract the outputs.
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    ["transformer_get_feature_names_out_pandas", "set_output_transform_pandas", "set_output_transform_polars"],
)
def test_names_and_containers(check):
    getattr(estimator_checks, f"check_{check}")("Discretiser", Discretiser(encode="ordinal"))


def entropy(y):
    return -sum(n / len(y) * math.log2(n / len(y)) for n in Counter(y).values())


def fayyad_irani(left, right):
    """The gain and the bar that it must clear, as their paper gives them."""
    both, n = left + right, len(left + right)
    gain = entropy(both) - (len(left) * entropy(left) + len(right) * entropy(right)) / n
    k, k1, k2 = (len(set(part)) for part in (both, left, right))
    delta = math.log2(3**k - 2) - (k * entropy(both) - k1 * entropy(left) - k2 * entropy(right))
    return gain, (math.log2(n - 1) + delta) / n


def normal_code(left, right):
    n = len(left + right)
    before, after = n * pvariance(left + right), len(left) * pvariance(left) + len(right) * pvariance(right)
    return n / 2 * math.log(before / after), math.log(n - 1) + math.log(n) / 2


def brute_force(pairs, criterion, min_rows):
    """The highest value below each cut."""
    tried = []
    for top in sorted({x for x, _ in pairs})[:-1]:
        left, right = [pair for pair in pairs if pair[0] <= top], [pair for pair in pairs if pair[0] > top]
        if min(len(left), len(right)) >= min_rows:
            gain, bar = criterion([y for _, y in left], [y for _, y in right])
            tried.append((round(gain, 10), -top, bar, left, right))
    if not tried:
        return []
    gain, top, bar, left, right = max(tried)
    return (
        [*brute_force(left, criterion, min_rows), -top, *brute_force(right, criterion, min_rows)] if gain > bar else []
    )


@pytest.mark.parametrize("amounts", [False, True])
def test_the_cuts_are_those_of_brute_force(amounts):
    counts = set()
    for seed in range(30 if amounts else 150):
        rng = np.random.default_rng(seed)
        x = rng.integers(12, size=rng.integers(5, 90)).astype(float)
        y = rng.integers(4, size=4)[(x // 3).astype(int)]
        noisy_classes = np.where(rng.random(len(x)) < 0.2, rng.integers(4, size=len(x)), y)
        y = y + rng.normal(size=len(x)) if amounts else noisy_classes
        x[0] = np.nan
        min_rows = 3 if amounts else 1 + seed % 2 * 7
        pairs = list(zip(x.tolist(), (rankdata(y) if amounts else y).tolist(), strict=True))[1:]
        wanted = brute_force(pairs, normal_code if amounts else fayyad_irani, min_rows)
        found = Discretiser(max_bins=None, min_rows=min_rows).fit(x[:, None], y).edges_["x0"]
        assert [x[x <= edge].max() for edge in found] == wanted, seed
        counts.add(len(wanted))
    assert counts >= {0, 1, 2}


def test_noise_is_seldom_cut_even_with_heavy_tails():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 200))
    for y in [rng.integers(2, size=300), rng.standard_cauchy(300)]:
        assert sum(map(bool, Discretiser().fit(X, y).edges_.values())) <= 10


@pytest.mark.parametrize("scale", [1, 1e-9, -1e22, 1 / 3])
def test_the_printed_edges_are_the_real_ones(scale):
    x = (1000 + np.arange(90) / 7) * scale
    discretiser = Discretiser().fit(x[:, None], np.arange(90) // 30)
    edges = np.array(discretiser.edges_["x0"])
    probes = np.r_[x, edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf), np.inf]
    names = discretiser.transform(probes[:, None])["x0"]
    assert names.nunique() == 3
    for value, name in zip(probes, names, strict=True):
        low, high = re.fullmatch(r"(?:over (\S+) ?)?(?:up to (\S+))?", name).groups()
        assert float(low or "-inf") < value <= float(high or "inf")


def test_the_cuts_that_save_most_come_first():
    x = np.arange(300)
    y = np.digitize(x, [10, 100, 200])
    assert Discretiser(max_bins=3).fit(x[:, None], y).edges_ == {"x0": [99.5, 199.5]}


@pytest.fixture
def people():
    age = pd.array([*range(90), *[None] * 10], dtype="Int64")
    X = pd.DataFrame({"age": age, "town": ["a", "b", None, "c"] * 25, "same": 1.0}, index=[3] * 100)
    return X, np.where(X["age"].between(18, 65).fillna(False), "yes", "no")


def test_text_and_missing_values_pass_and_the_input_is_left_alone(people):
    X, y = people
    before = X.copy()
    cut = Discretiser().fit_transform(X, y)
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_frame_equal(cut.isna(), X.isna())
    pd.testing.assert_series_equal(cut["town"], X["town"])
    assert set(cut["same"]) == {"any"}
    assert Discretiser(encode="ordinal").fit_transform(X, y)["age"].isna().sum() == 10
    in_polars = Discretiser().set_output(transform="polars").fit_transform(X, y)
    assert in_polars["age"].to_list() == [*cut["age"].head(90), *[None] * 10]


def test_it_goes_before_a_model_or_an_extractor(people):
    X, y = people
    assert make_pipeline(Discretiser(), OneHotEncoder(), LogisticRegression()).fit(X, y).score(X, y) == 1
    pipeline = make_pipeline(Discretiser(), CART()).fit(X, y)
    assert pipeline.score(X, y) == 1
    assert "age = over 17.5 up to 65.5" in str(pipeline[-1])


def test_bad_input_is_named(people):
    X, y = people
    with pytest.raises(InputError, match="unknown encoding"):
        Discretiser(encode="onehot").fit(X, y)
    with pytest.raises(InputError, match="give amounts as floats"):
        Discretiser().fit(np.arange(200)[:, None], np.arange(200))
    with pytest.raises(InputError, match="'age' must hold numbers"):
        Discretiser().fit(X, y).transform(X.assign(age="old"))
