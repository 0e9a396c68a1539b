import fairlearn.metrics as fairlearn
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import precision_score
from support import WORLD, rule_lists

from rulelens.fairness.coverage import Coverage
from rulelens.fairness.groups import Counts
from rulelens.fairness.proxies import rank_proxies
from rulelens.fairness.rates import Rate, difference, ratio
from rulelens.tables.groups import Grouping


def sample(seed, groups="AB", rows=400):
    rng = np.random.default_rng(seed)
    members = pd.Series(rng.choice(list(groups), rows), name="g")
    labels = rng.integers(0, 2, rows)
    return (
        members,
        rng.random(rows) < 0.2 + 0.3 * labels + 0.2 * (members == "A").to_numpy(),
        labels,
        rng.random(rows) + 0.1,
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_measures_agree_with_fairlearn(seed, weighted):
    members, selected, labels, weights = sample(seed)
    weights = weights if weighted else None
    a, b = Counts(Grouping.of(members), selected, labels, weights).measures(reference=0)
    for group in (a, b):
        own = (members == group.name).to_numpy()
        args, options = (
            (labels[own], selected[own].astype(int)),
            {"sample_weight": weights[own] if weighted else None},
        )
        oracles = [
            fairlearn.selection_rate,
            fairlearn.true_positive_rate,
            fairlearn.false_positive_rate,
            precision_score,
        ]
        assert [group.selection_rate, group.tpr, group.fpr, group.ppv] == pytest.approx(
            [f(*args, **options) for f in oracles]
        )
    names = [
        "demographic_parity_ratio",
        "demographic_parity_difference",
        "equal_opportunity_difference",
        "equalized_odds_difference",
    ]
    expected = [
        getattr(fairlearn, n)(labels, selected.astype(int), sensitive_features=members, sample_weight=weights)
        for n in names
    ]
    assert [b.impact_ratio, -b.parity_difference, abs(b.equal_opportunity), b.equalised_odds] == pytest.approx(expected)


def test_significance_agrees_with_scipy():
    members, selected, _, _ = sample(0)
    _, b = Counts(Grouping.of(members), selected).measures(reference=0)
    assert b.p_value == pytest.approx(stats.fisher_exact(pd.crosstab(members, selected)).pvalue)


@given(st.integers(0, 50), st.integers(0, 50))
def test_rate_intervals_agree_with_scipy(hits, misses):
    if hits + misses:
        assert Rate(hits, hits + misses).interval == pytest.approx(
            stats.binomtest(hits, hits + misses).proportion_ci(method="wilson")
        )


def test_the_difference_interval_matches_newcombes_worked_example():
    assert difference(Rate(56, 70), Rate(48, 80))[1] == pytest.approx((0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize(("p", "q", "n"), [(0.3, 0.6, 40), (0.05, 0.5, 200), (0.7, 0.7, 86)])
def test_the_ratio_interval_covers_about_95_percent(p, q, n):
    draws = np.random.default_rng(0).binomial(n, [p, q], (2000, 2))
    intervals = [ratio(Rate(a, n), Rate(b, n))[1] for a, b in draws]
    assert 0.93 < np.mean([low <= p / q <= high for low, high in intervals]) < 0.975


@given(rule_lists(), st.integers(0, 99), st.booleans())
def test_heatmap_columns_sum_to_one_and_the_rules_parts_to_the_gap(rules, seed, weighted):
    members, _, _, weights = sample(seed, "ABC", len(WORLD))
    coverage = Coverage.of(rules, rules.match(WORLD), Grouping.of(members), weights if weighted else None)
    assert coverage.shares.sum(axis=0) == pytest.approx([1, 1, 1])
    assert coverage.counts.sum() == len(WORLD)
    # The parts must add up to the gap in selection, which is worked out here without them.
    selected, weights = rules.predict(WORLD) == "yes", weights if weighted else np.ones(len(WORLD))
    rates = [np.average(selected[members == group], weights=weights[members == group]) for group in "ABC"]
    assert coverage.parts(0, ["yes"]).sum(axis=0) == pytest.approx(np.subtract(rates, rates[0]))


def test_proxy_strength_is_cramers_v_and_does_not_reward_many_values():
    rng = np.random.default_rng(0)
    group = pd.Series(rng.choice(["A", "B"], 20_000), name="g")
    X = pd.DataFrame(
        {"noisy": group.where(rng.random(20_000) < 0.7, "C"), "many": rng.integers(0, 2000, 20_000).astype(str)}
    )
    noisy, many = rank_proxies(X.assign(g=group), Grouping.of(group))
    assert noisy.strength == pytest.approx(stats.contingency.association(pd.crosstab(group, X["noisy"])), abs=0.001)
    assert many.strength < 0.1
