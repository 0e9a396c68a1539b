"""RuleSearch with a precision, beside a tree with as many tests that is held to the same precision in the same way."""

from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

from rulelens.data import load_dataset
from rulelens.extractors import RuleSearch
from rulelens.extractors.sure import HELD_OUT, is_sure
from rulelens.models.encoding import with_encoding
from rulelens.studies.pages import Files, Runner, page, percentages

RULES, PRECISION = 8, 0.98
_TABLES = ("adult", "bank", "compas", "credit", "oulad")  # all that have over 5,000 rows
_MODELS = {"boosting": HistGradientBoostingClassifier(), "forest": RandomForestClassifier(50, max_depth=8)}
_SEEDS = 5
_FEW_UNDECIDED = 0.02


def run(sweep: Runner) -> Files:
    """No sweep will do, since the tree's size is known only once the list is."""
    seeds = sweep.seeds or _SEEDS
    runs = pd.DataFrame(Parallel(-1)(delayed(_case)(*case) for case in product(_TABLES, _MODELS, range(seeds))))
    cases = runs.drop(columns="seed").groupby(["table", "black box"])
    means = cases.mean()
    means.insert(1, "lowest agreement", cases["agreement"].min())
    # Where a total list is sure enough, nobody is undecided on either side, and there is no ratio.
    ratios = (means["undecided"] / means["tree's undecided"]).where(means["undecided"] > 0)
    shown = percentages(means.drop(columns="tests"), 1)
    shown["tests"] = means["tests"].round().astype(int).to_numpy()
    shown["ratio"] = ratios.map("{:.2f}".format, na_action="ignore").fillna("none").to_numpy()
    values = {"ratio": gmean(ratios.dropna()), "cases": ratios.count(), "lowest": runs["agreement"].min()}
    values["steady"] = gmean(ratios[means["undecided"] >= _FEW_UNDECIDED])
    text = page(__package__, table=shown, seeds=seeds, rules=RULES, precision=PRECISION, **values)
    return {"README.md": text, "runs.csv": runs.round(4)}


def _case(table: str, kind: str, seed: int) -> dict[str, object]:
    data = load_dataset(table)
    X, new, y, _ = train_test_split(data.X, data.y, test_size=0.25, random_state=seed)
    model = with_encoding(clone(_MODELS[kind]).set_params(random_state=seed), "ordinal").fit(X, y)
    wanted = model.predict(new)
    rules = RuleSearch(model, max_rules=RULES, precision=PRECISION, random_state=seed).fit(X).rules_
    ours = rules.predict(new).astype(object)
    theirs = _by_tree(X, model.predict(X), new, rules.n_conditions, seed)
    is_rarer = wanted == pd.Series(wanted).value_counts().idxmin()
    return {
        "table": table,
        "black box": kind,
        "seed": seed,
        "agreement": np.mean((ours == wanted)[pd.notna(ours)]),
        "undecided": pd.isna(ours).mean(),
        "rarer outcome decided rightly": np.mean((ours == wanted)[is_rarer]),
        "tree's agreement": np.mean((theirs == wanted)[pd.notna(theirs)]) if pd.notna(theirs).any() else np.nan,
        "tree's undecided": pd.isna(theirs).mean(),
        "tests": rules.n_conditions,
    }


def _by_tree(X: pd.DataFrame, answers: np.ndarray, new: pd.DataFrame, tests: int, seed: int) -> np.ndarray:
    """It decides in as many of its purest leaves as the held-out rows allow."""
    known, asked = np.split(pd.get_dummies(pd.concat([X, new])).to_numpy(dtype=float), [len(X)])
    held_out = np.random.default_rng(seed).random(len(X)) < HELD_OUT
    tree = DecisionTreeClassifier(max_leaf_nodes=max(tests + 1, 2), random_state=seed).fit(
        known[~held_out], answers[~held_out]
    )
    purity, is_right = (
        tree.predict_proba(known[held_out]).max(axis=1),
        tree.predict(known[held_out]) == answers[held_out],
    )
    sure = (
        least
        for least in np.unique(purity)
        if is_sure(is_right[purity >= least].sum(), (purity >= least).sum(), PRECISION)
    )
    return np.where(
        tree.predict_proba(asked).max(axis=1) >= next(sure, np.inf), tree.predict(asked).astype(object), np.array(None)
    )
