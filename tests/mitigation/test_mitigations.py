import numpy as np
import pandas as pd
import pytest
from fairlearn import postprocessing
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from rulelens import audit, load_dataset
from rulelens.errors import Unsuited
from rulelens.mitigation import (
    DropProtected,
    ExponentiatedGradient,
    FairRules,
    RejectOption,
    Reweighing,
    ThresholdOptimizer,
)
from rulelens.models.encoding import with_encoding

MODEL = with_encoding(LogisticRegression(), "onehot")


def people(seed=0, groups="FM"):
    rng = np.random.default_rng(seed)
    sex, skill = rng.choice(list(groups), 2000), rng.normal(size=2000)
    X = pd.DataFrame({"sex": sex, "skill": skill, "height": rng.normal(size=2000) + 2 * (sex == "M")})
    return X, pd.Series(np.where(skill + (sex == "M") + rng.normal(0, 0.5, 2000) > 0.5, "hire", "reject"))


def impact(model, X, protected="sex", favorable="hire"):
    rates = pd.Series(model.predict(X) == favorable).groupby(X[protected].to_numpy()).mean()
    return rates.min() / rates.max()


@pytest.mark.parametrize("kind", [Reweighing, RejectOption, ThresholdOptimizer, ExponentiatedGradient, FairRules])
def test_a_repair_narrows_the_gap_on_new_people(kind):
    (X, y), (unseen, truth) = people(), people(1)
    repaired = kind(MODEL, "sex", "hire").fit(X, y)
    assert impact(clone(MODEL).fit(X, y), unseen) < 0.5
    assert impact(repaired, unseen) > (0.6 if kind is Reweighing else 0.72)  # it aims at no floor
    assert repaired.score(unseen, truth) > 0.75
    np.testing.assert_array_equal(clone(repaired).fit(X, y).predict(unseen), repaired.predict(unseen))
    assert not hasattr(MODEL[-1], "coef_")


@pytest.mark.parametrize("kind", [ThresholdOptimizer, ExponentiatedGradient])
def test_fairlearn_takes_sparse_columns_and_keeps_parity_row_by_row(kind):
    X, y = people()
    X = pd.DataFrame({"sex": X["sex"].mask(X.index == 0), "skilled": X["skill"] > 0})
    model = make_pipeline(OneHotEncoder(), LogisticRegression(class_weight={"hire": 1.1, "reject": 1}))
    repaired, some = kind(model, "sex", "hire").fit(X, y), X[1:301]
    alone = pd.Series([repaired.predict(some.loc[[i]])[0] == "hire" for i in some.index], some.index)
    assert np.ptp(alone.groupby(some["sex"]).mean()) < 0.15


def test_dropping_the_column_leaves_its_proxy_unless_asked():
    X, y = people()
    plain, thorough = (DropProtected(MODEL, "sex", "hire", proxies=proxies).fit(X, y) for proxies in (False, True))
    assert (plain.dropped_, thorough.dropped_) == (["sex"], ["sex", "height"])
    assert impact(plain, X) < 0.8 < impact(thorough, X)
    assert not audit(X, model=plain, protected="sex", favorable="hire").attributes[0].treatment.reads


def test_reweighing_makes_group_and_label_independent():
    X, y = people()
    weights = Reweighing(MODEL, "sex", "hire").fit(X, y).weights_
    table = pd.crosstab(X["sex"], y, weights, aggfunc="sum", normalize="index")
    assert table.loc["F", "hire"] == pytest.approx(table.loc["M", "hire"])


def test_reject_option_changes_only_close_cases():
    X, y = people()
    repaired = RejectOption(MODEL, "sex", "hire", min_ratio=0.9).fit(X, y)
    close = np.abs(repaired.estimator_.predict_proba(X)[:, 0] - 0.5) <= repaired.margin_
    expected = np.where(close, np.where(X["sex"] == "F", "hire", "reject"), repaired.estimator_.predict(X))
    np.testing.assert_array_equal(repaired.predict(X), expected)
    assert 0.9 <= impact(repaired, X) < 0.93


def test_the_threshold_optimiser_is_fairlearns():
    X, y = people()
    theirs = postprocessing.ThresholdOptimizer(estimator=MODEL).fit(X, (y == "hire") * 1, sensitive_features=X["sex"])
    chance = np.mean([theirs.predict(X, sensitive_features=X["sex"], random_state=seed) for seed in range(50)], axis=0)
    ours = ThresholdOptimizer(MODEL, "sex", "hire").fit(X, y).predict(X) == "hire"
    assert np.mean(ours[chance == 1]) > 0.995 > 0.005 > np.mean(ours[chance == 0])
    assert ours.mean() == pytest.approx(chance.mean(), abs=0.01)


@pytest.mark.parametrize("kind", [RejectOption, ThresholdOptimizer])
def test_deciding_by_group_is_flagged_as_treatment(kind):
    X, y = people()
    repaired = kind(MODEL, "sex", "hire", features=["skill", "height"]).fit(X, y)
    assert audit(X, model=repaired, protected="sex", favorable="hire").attributes[0].treatment.flagged


@pytest.mark.parametrize("groups", ["FM", "FMX"])
@pytest.mark.parametrize("floor", [0.6, 0.9])
def test_fair_rules_meet_their_floor_without_the_column(groups, floor):
    X, y = people(groups=groups)
    fair = FairRules(protected="sex", favorable="hire", min_ratio=floor, max_rules=4).fit(X, y)
    assert impact(fair, X) == pytest.approx(fair.impact_ratio_)
    assert fair.impact_ratio_ >= floor
    assert 1 < len(fair.rules_) <= 4
    np.testing.assert_array_equal(fair.predict(X.drop(columns="sex")), fair.predict(X))


def test_fair_rules_on_adult():
    data = load_dataset("adult")
    fair = FairRules(protected="sex", favorable=">50K").fit(data.X[:24_000], data.y[:24_000])
    assert impact(fair, data.X[24_000:], favorable=">50K") > 0.72
    assert fair.score(data.X[24_000:], data.y[24_000:]) > 0.82


def test_fair_rules_meet_a_floor_that_prices_jump_over():
    data = load_dataset("adult")
    X, y = data.X[:8_000], data.y[:8_000]
    fair = FairRules(protected="race", favorable=">50K", max_rules=4).fit(X, y)
    assert impact(fair, X[X.groupby("race").transform("size") >= 100], "race", ">50K") >= 0.8
    assert len(fair.rules_) <= 4
    assert fair.score(data.X[8_000:], data.y[8_000:]) > 0.8  # Refusing everyone scores 0.76.


def test_fair_rules_say_when_the_floor_leaves_nothing_to_decide():
    X = pd.DataFrame({"sex": ["F", "M"] * 200, "beard": [False, True] * 200})
    with pytest.warns(UserWarning, match="everyone the same outcome"):
        fair = FairRules(protected="sex", favorable=True).fit(X, X["beard"])
    assert len(fair.rules_) == 1


def test_an_estimator_without_weights_is_unsuited():
    with pytest.raises(Unsuited, match="sample weights"):
        Reweighing(KNeighborsClassifier(), "sex", "hire").fit(*people())
