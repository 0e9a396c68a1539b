"""Rules that decide only where they can keep a precision."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from support import assert_prolog_agrees, invoke

from rulelens import RuleList, audit
from rulelens.api import _held_out
from rulelens.errors import InputError, Unsuited
from rulelens.extractors import RuleSearch


def people(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(100, size=(rows, 4)), columns=list("abcd")).assign(g=rng.choice(["F", "M"], rows))


def slanted(rows, threshold=200):
    return np.where(rows[list("abcd")].sum(axis=1) > threshold, "yes", "no")


@settings(max_examples=3, phases=[Phase.explicit, Phase.generate])
@given(st.integers(0, 1000), st.sampled_from([0.9, 0.97, 0.99]), st.sampled_from([200, 290]), st.integers(3, 6))
@example(2, 0.99, 290, 4)
def test_the_precision_holds_on_new_rows_and_for_both_outcomes(seed, precision, threshold, most):
    X, new = people(3000, seed), people(20_000, seed + 1)
    sure = RuleSearch(lambda rows: slanted(rows, threshold), max_rules=most, precision=precision, min_samples=0).fit(X)
    answers = sure.predict(new)
    decided = pd.notna(answers)
    assert (answers == slanted(new, threshold))[decided].mean() >= precision - 0.01
    assert (set(answers[decided]), len(sure.rules_) <= most) == ({"yes", "no"}, True)


def test_each_rule_has_its_agreement_and_the_formats_keep_the_undecided():
    X, new = people(4000), people(20_000, 1)
    sure = RuleSearch(slanted, max_rules=4, precision=0.97, min_samples=0).fit(X)
    answers = sure.predict(new)
    assert 0.2 < np.mean([answer is None for answer in answers]) < 0.8
    true = pd.Series(answers == slanted(new)).groupby(sure.rules_.match(new) + 1).mean().drop(0)
    assert ((sure.agreement_["low"] - 0.01 <= true) & (true <= sure.agreement_["high"])).all()
    assert sure.agreement_["rows"].sum() == pytest.approx(0.3 * 4000 * pd.notna(answers).mean(), rel=0.15)
    assert list(RuleList.from_json(sure.rules_.to_json()).predict(new)) == list(answers)
    assert_prolog_agrees(sure.rules_, new.head(200))


def test_a_simple_model_leaves_nobody_undecided():
    sure = RuleSearch(lambda rows: rows["a"] > 30, precision=0.99).fit(people(300))
    assert (len(sure.rules_), sure.score(people(1000, 1))) == (2, 1)


def test_a_coin_gets_no_rule():
    X = people(2000)
    sure = RuleSearch(precision=0.95).fit(X, np.random.default_rng(5).random(2000) < 0.5)
    assert (set(sure.predict(X)), str(sure).startswith("1. if never")) == ({None}, True)
    assert sure.agreement_["agreement"].isna().all()


def test_a_precision_is_a_share_and_is_for_classes():
    with pytest.raises(InputError, match="precision must be"):
        RuleSearch(slanted, precision=98).fit(people(100))
    with pytest.raises(Unsuited):
        RuleSearch(lambda rows: rows["a"] / 7, precision=0.9).fit(people(100))


def test_an_audit_turns_to_sure_rules_and_shows_who_is_undecided():
    X = people(4000)
    noisy = slanted(X.assign(a=X["a"] + np.random.default_rng(1).integers(-40, 40, 4000) + 40 * (X["g"] == "M")))
    options = {"decisions": noisy, "protected": "g", "favorable": "yes"}
    result, total = audit(X, **options), audit(X, total_rules=True, **options)
    said = [" ".join(own.text for own in found.findings if own.topic == "rules") for found in (result, total)]
    assert ("leave the close calls undecided" in said[0], "too unfaithful" in said[0], "too unfaithful" in said[1]) == (
        True,
        False,
        True,
    )
    assert (result.precision >= 0.9 > total.fidelity, total.precision, total.coverage) == (True, None, 1)
    undecided = pd.Series(pd.isna(result.rules.predict(X))).groupby(X["g"]).mean()
    assert result.heatmaps[0].shares[-1] == pytest.approx(undecided.to_numpy())
    assert result.attributes[0].rule_impact_ratios == ()


def test_a_sweep_records_the_precision(capsys):
    status, _, errors = invoke(
        capsys,
        "run",
        "dataset=compas",
        "extractor=rulesearch",
        "extractor.precision=0.98",
        "extractor.max_rules=3",
        "extractor.min_samples=0",
    )
    (run,) = pd.read_csv("outputs/default/runs.csv").itertuples()
    assert (status, run.coverage < 1, run.precision > 0.96) == (0, True, True), errors
    assert (np.isnan(run.di_rules), np.isnan(run.di_blackbox)) == (True, False)
    assert run.fidelity == pytest.approx(run.coverage * run.precision, abs=0.05)


def test_an_audit_whose_fidelity_is_undefined_keeps_its_total_list():
    X = people(400)
    result = audit(X, decisions=X["a"] > 50, weights=1.0 * ~_held_out(400, 0), protected="g", favorable=True)
    assert (result.fidelity, result.coverage, len(result.rules)) == (None, 1, 2)


def test_m_of_n_conditions_leave_fewer_rows_undecided_on_a_vote():
    def vote(rows):
        return np.where((rows[list("abcd")] > 50).sum(axis=1) >= 2, "yes", "no")

    X, new = people(3000), people(5000, 1)
    plain, voting = (
        RuleSearch(vote, max_rules=2, precision=0.98, m_of_n=m_of_n, min_samples=0).fit(X) for m_of_n in (False, True)
    )
    assert (plain.score(new) < 0.7, voting.score(new), "at least" in str(voting)) == (True, 1, True)


def test_no_synthetic_row_is_made_from_a_row_that_judges_the_list():
    asked = []

    def model(rows):
        asked.append(rows)
        return slanted(rows)

    X = people(400).assign(serial=np.arange(400) + 0.5)
    RuleSearch(model, max_rules=2, precision=0.9, min_samples=6000).fit(X)
    assert asked[-1]["serial"].nunique() == pytest.approx(0.7 * len(X), rel=0.1)


def test_real_rows_alone_are_tried_when_synthetic_ones_mislead():
    X = people(3000).assign(mark=np.arange(3000) / 7)
    known = pd.util.hash_pandas_object(X, index=False)

    def by_heart(rows):
        is_known = pd.util.hash_pandas_object(rows, index=False).isin(known)
        is_exception = is_known & (rows["b"] > 60) & (rows["mark"] * 7 % 4 < 0.5)
        return (rows["a"] > 50) ^ is_exception

    answers = RuleSearch(by_heart, max_rules=3, precision=0.97, min_samples=40_000).fit(X).predict(X)
    assert pd.notna(answers).mean() > 0.5


def test_a_tolerance_beside_a_precision_is_refused():
    with pytest.raises(InputError, match="not both"):
        RuleSearch(slanted, precision=0.9, tolerance=0.01).fit(people(100))
