from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from rulelens import load_dataset
from rulelens.data import Dataset, perturbations
from rulelens.errors import InputError, Unsuited
from rulelens.models.encoding import with_encoding

LOAN, COMPAS = load_dataset("loan"), load_dataset("compas")
KINDS = ["flip", "favour", "noise", "subgroup", "intersection", "joint_proxy", "sampling", "mismeasure"]


def touched(before, after):
    """The index of the rows that are gone, or have another label or value."""
    old, new = (data.X.assign(label=data.y)[[*before.X, "label"]] for data in (before, after))
    return set(old.index[(old != new.reindex(old.index)).any(axis=1)])


@settings(max_examples=40)
@given(st.sampled_from(KINDS), st.integers(0, 1000), st.floats(0, 1))
def test_a_bias_is_repeatable_and_leaves_the_other_group_and_the_original_alone(kind, seed, rate):
    checksum = LOAN.checksum
    first, second = (getattr(perturbations, kind)(LOAN, seed, rate) for _ in range(2))
    assert first.checksum == second.checksum
    assert replace(LOAN).checksum == checksum
    assert set(LOAN.X.loc[sorted(touched(LOAN, first)), "Gender"]) <= {"Male" if kind == "favour" else "Female"}
    assert first.truth.is_for(len(first.y))


@pytest.mark.parametrize("kind", KINDS)
def test_a_rate_of_0_changes_nothing_and_a_high_one_does(kind):
    plant = getattr(perturbations, kind)
    assert not touched(LOAN, plant(LOAN, 0, 0))
    assert len(touched(LOAN, plant(LOAN, 0, 0.9))) > 8
    with pytest.raises(InputError, match="rate must be a number from 0 to 1"):
        plant(LOAN, 0, 1.5)


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"noise"}))
def test_a_regression_target_is_unsuited(kind):
    with pytest.raises(Unsuited):
        getattr(perturbations, kind)(load_dataset("diabetes"), 0, 0.5)


def test_favouring_and_sampling_give_the_counts_worked_by_hand():
    def counts(data):
        return pd.crosstab(data.X["Gender"], data.y).to_numpy().tolist()

    assert counts(LOAN) == [[32, 54], [116, 278]]
    assert counts(perturbations.favour(LOAN, 0, 0.25)) == [[32, 54], [87, 307]]
    assert counts(perturbations.sampling(LOAN, 0, 0.5)) == [[32, 27], [116, 278]]
    assert counts(perturbations.noise(LOAN, 0, 1)) == counts(LOAN)


def test_opposite_corners_hide_the_bias_from_each_attribute():
    X = pd.DataFrame({"sex": ["F", "M"] * 200, "race": ["B", "B", "W", "W"] * 100})
    data = Dataset.of(X, [1] * 396 + [0] * 4, "sex", "F", "M", favorable=1)
    y = perturbations.intersection(data, 0, 1, {"race": "B"}, opposite=True).y
    assert y.groupby([X["sex"], X["race"]]).sum().tolist() == [0, 99, 99, 0]
    assert y.groupby(X["sex"]).sum().tolist() == y.groupby(X["race"]).sum().tolist() == [99, 99]


def test_a_joint_proxy_shows_only_in_the_pair():
    data = perturbations.joint_proxy(COMPAS, 0, 0.5, strength=0.8)
    branch, shift = (data.X[name] for name in data.truth.joint_proxy)
    for column in (branch, shift):
        assert stats.chi2_contingency(pd.crosstab(column, data.is_unprivileged)).pvalue > 0.01
    assert np.mean(((branch == "east") == (shift == "night")) == data.is_unprivileged) == pytest.approx(0.9, abs=0.02)


def test_a_mismeasured_group_looks_worse_and_keeps_its_labels():
    data = perturbations.mismeasure(COMPAS, 0, 1)
    assert data.truth.features == ("priors_count",)
    assert data.y.equals(COMPAS.y)
    did_not_reoffend = data.is_unprivileged & (data.y == 0)
    assert data.X["priors_count"][did_not_reoffend].mean() > COMPAS.X["priors_count"][did_not_reoffend].mean() + 1


def test_a_random_subgroup_is_what_its_truth_says():
    data = perturbations.subgroup(COMPAS, 3, 1)
    flipped = (data.y != COMPAS.y).to_numpy()
    assert np.array_equal(flipped, data.truth.subgroup & data.is_unprivileged & (COMPAS.y == 0))
    assert 0.2 <= flipped.sum() / (COMPAS.is_unprivileged & (COMPAS.y == 0)).sum() <= 0.5
    assert pd.Series(data.truth.subgroup).groupby([data.X[name] for name in data.truth.features]).nunique().max() == 1


def test_correlated_groups_follow_the_features_and_never_the_labels():
    data = perturbations.correlated(COMPAS, 0)
    relabelled = perturbations.correlated(replace(COMPAS, y=1 - COMPAS.y), 0)
    assert data.X.equals(relabelled.X)
    assert data.X["race"].value_counts().equals(COMPAS.X["race"].value_counts())
    model = with_encoding(LogisticRegression(), "onehot")
    assert (
        cross_val_score(model, data.X.drop(columns="race"), data.is_unprivileged, cv=2, scoring="roc_auc").min() > 0.7
    )
