"""Fit RuleSearch to a black box, and give each peer as many tests or rules as it used."""

from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import gmean
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from rulelens.data import load_dataset
from rulelens.errors import import_extra
from rulelens.extractors import RuleSearch
from rulelens.models.encoding import with_encoding
from rulelens.studies.lists.peers import Peers, Unit, count_tests, encoded
from rulelens.studies.pages import Files, Runner, page

TUNED_ON = ["adult", "compas", "credit", "german"]
OTHERS = ["bank", "crime", "loan", "oulad", "student"]
PEERS = ["tree", "pruned tree", "FIGS", "RIPPER"]
_SEEDS = 1
_MAX_RULES = (4, 8)
_BLACK_BOXES = {
    "forest": lambda seed: RandomForestClassifier(50, max_depth=8, random_state=seed),
    "boosting": lambda seed: HistGradientBoostingClassifier(max_depth=8, random_state=seed),
}
_VARIANTS = {"plain": False, "m-of-n": True}
_COMPARISON = ["equal", "peers' rows", "ours"]


def run(sweep: Runner) -> Files:
    """No sweep is needed, since each peer's size depends on the list that RuleSearch found."""
    for module in ("imodels", "wittgenstein"):
        import_extra(module, "bench")
    seeds = sweep.seeds or _SEEDS
    trials = product(TUNED_ON + OTHERS, _BLACK_BOXES, range(seeds))
    found = Parallel(-1)(delayed(_trial)(*trial) for trial in trials)
    runs = pd.DataFrame([row for rows in found for row in rows])
    means = runs.groupby([*_COMPARISON, "dataset", "blackbox"]).mean().reset_index()
    by_tests = means[means["equal"] == "tests"]
    on_real_rows = by_tests[by_tests["peers' rows"] == "real"]
    sizes = on_real_rows.groupby(["dataset", "ours"])[["rules", "tests", "RuleSearch"]].mean()
    sizes = sizes.round({"rules": 1, "tests": 1, "RuleSearch": 3}).rename(columns={"RuleSearch": "disagreement"})
    text = page(
        __package__,
        seeds=seeds,
        overall=_ratios(means, _COMPARISON),
        untuned=_ratios(by_tests[by_tests["dataset"].isin(OTHERS)], ["peers' rows", "ours"]),
        by_table=_ratios(by_tests, ["dataset", "peers' rows", "ours"]),
        sizes=sizes.astype(str).reset_index(),
    )
    return {"README.md": text, "runs.csv": runs.round(5)}


def _ratios(means: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The geometric mean of each peer's disagreement over ours."""
    table = means.set_index(by)
    ratios = table[PEERS].div(table["RuleSearch"], axis=0)
    return ratios.groupby(by).agg(gmean).map("{:.2f}".format).reset_index()


def _trial(dataset: str, blackbox: str, seed: int) -> list[dict[str, Any]]:
    data = load_dataset(dataset)
    is_test = np.random.default_rng(seed).permutation(len(data.X)) < len(data.X) // 4
    X, new = data.X[~is_test], data.X[is_test]
    model = with_encoding(_BLACK_BOXES[blackbox](seed), "ordinal").fit(X, data.y[~is_test])
    asked: list[pd.DataFrame] = []

    def favours(rows: pd.DataFrame) -> np.ndarray:
        return model.predict(rows) == data.favorable

    def recorded(rows: pd.DataFrame) -> np.ndarray:
        asked.append(rows)
        return favours(rows)

    def peers_given(rows: pd.DataFrame) -> Peers:
        y = favours(rows)
        known, unseen = encoded(rows, y, new)
        return Peers(known, y, unseen, seed)

    lists = {}
    for variant, max_rules in product(_VARIANTS, _MAX_RULES):
        asked.clear()  # Every fit with this seed asks about the same rows.
        extractor = RuleSearch(recorded, max_rules=max_rules, m_of_n=_VARIANTS[variant], random_state=seed)
        lists[variant, max_rules] = extractor.fit(X).rules_
    all_rows = pd.concat(asked, ignore_index=True)
    real = peers_given(X)
    peers = {"real": real, "same as ours": real if len(all_rows) == len(X) else peers_given(all_rows)}

    wanted = favours(new)
    results = []
    for (variant, max_rules), rules in lists.items():
        counts = {"tests": count_tests(rules), "rules": len(rules)}
        case = {"dataset": dataset, "blackbox": blackbox, "seed": seed, "ours": variant, "max_rules": max_rules}
        for unit, rows in product(get_args(Unit), peers):
            answers = {"RuleSearch": rules.predict(new), **peers[rows].answers(counts[unit], unit)}
            disagreements = {name: np.mean(given != wanted) for name, given in answers.items()}
            results.append({**case, "equal": unit, "peers' rows": rows, **counts, **disagreements})
    return results
