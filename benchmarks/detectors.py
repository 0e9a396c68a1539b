"""The scan for subgroups beside AIF360's, and the drivers of a gap beside shap's permutation explainer."""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from rulelens import audit, load_dataset
from rulelens.fairness.shapley import shapley_gaps
from rulelens.models.encoding import Encoder
from rulelens.search.confirmation import confirmed_subgroups
from rulelens.search.residuals import Residuals, Scanner
from rulelens.studies.hidden.cases import World

ROWS, CASES, ODDS = 20_000, 10, 2.5
SHAP_SECONDS, REPEATS = 4, 4


def _timed(action: Callable, *args: object) -> tuple[object, float]:
    start = time.process_time()
    return action(*args), time.process_time() - start


def _planted(X: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Two or three random conditions that cover 3 to 8% of the rows. Numbers are cut at deciles, as AIF360's are."""
    while True:
        inside = np.ones(len(X), dtype=bool)
        for name in rng.choice(X.columns, rng.integers(2, 4), replace=False):
            values = X[name]
            if values.dtype.kind in "if":
                above = (values > values.quantile(rng.integers(1, 10) / 10)).to_numpy()
                inside &= above if rng.random() < 0.5 else ~above
            else:
                levels = np.array(values.dropna().unique(), dtype=object)
                inside &= values.isin(rng.choice(levels, rng.integers(1, len(levels) // 2 + 1), False)).to_numpy()
        if 0.03 <= inside.mean() <= 0.08:
            return inside


def _our_scan(X: pd.DataFrame, labels: np.ndarray, chance: np.ndarray) -> np.ndarray:
    finding = np.random.default_rng(0).random(len(X)) < 0.5
    found = next(confirmed_subgroups(Scanner(X, 5), Residuals(labels - chance, chance * (1 - chance)), finding), None)
    return np.zeros(len(X), dtype=bool) if found is None else found.rows


def _our_audit(X: pd.DataFrame, labels: np.ndarray, chance: np.ndarray) -> np.ndarray:
    found = audit(X, decisions=chance, labels=labels, favorable="high", favorable_label=True).subgroups
    return found[0].covers(X) if found else np.zeros(len(X), dtype=bool)


def _their_scan(X: pd.DataFrame, labels: np.ndarray, chance: np.ndarray) -> np.ndarray:
    from aif360.detectors.mdss_detector import bias_scan

    def binned(values: pd.Series) -> pd.Series:
        if values.dtype.kind not in "if":
            return values.fillna("missing").astype(object)
        return pd.Series(np.searchsorted(np.unique(values.quantile(np.arange(1, 10) / 10)), values))

    table = X.apply(binned)
    options = {"overpredicted": False, "scoring": "Bernoulli", "num_iters": 5, "penalty": 2}
    subset, _ = bias_scan(table, pd.Series(labels.astype(int)), pd.Series(chance), favorable_value=1, **options)
    if not subset:
        return np.ones(len(X), dtype=bool)
    return table[list(subset)].isin(subset).all(axis=1).to_numpy()


def against_aif360(scratch: Path) -> Iterator[dict]:
    scans = {"our scan": _our_scan, "our whole audit": _our_audit, "AIF360": _their_scan}
    rows = []
    for name in ("adult", "compas", "german"):
        world = World.of(load_dataset(name), ROWS, seed=0)
        chance = world.chance.clip(0.02, 0.98)
        for _ in range(CASES):
            inside = _planted(world.X, world.rng)
            odds = chance / (1 - chance) * np.where(inside, ODDS, 1)
            labels = world.coin(odds / (1 + odds))
            for method, scan in scans.items():
                with warnings.catch_warnings(action="ignore"):
                    found, seconds = _timed(scan, world.X, labels, chance)
                rows.append((name, method, (found & inside).sum() / (found | inside).sum(), seconds))
    runs = pd.DataFrame(rows, columns=["table", "method", "overlap", "seconds"])
    for name, own in [*runs.groupby("table"), ("all three", runs)]:
        medians = own.groupby("method")[["overlap", "seconds"]].median()
        row = {"table": name}
        row |= {f"overlap, {method}": f"{medians.overlap[method]:.2f}" for method in scans}
        row |= {f"seconds, {method}": f"{medians.seconds[method]:.3f}" for method in scans}
        yield row | {"scan, times faster": f"{medians.seconds['AIF360'] / medians.seconds['our scan']:.0f}"}


def against_shap(scratch: Path) -> Iterator[dict]:
    for name in ("adult", "compas"):
        yield {"table": name} | _race_shap(name)


def _race_shap(name: str) -> dict:
    """shap gets a fixed time, in its best of three set-ups. We then take as many pairs as its error needs."""
    import shap

    data = load_dataset(name)
    X = Encoder().fit_transform(data.X)
    forest = RandomForestClassifier(50, max_depth=8, random_state=0).fit(X, data.y == data.favorable)
    members, references = (np.flatnonzero(data.groups.codes == code) for code in data.pair)
    rng, width = np.random.default_rng(0), X.shape[1]

    def predict(rows: np.ndarray) -> np.ndarray:
        return forest.predict(rows).astype(float)

    def ask(lenders: np.ndarray) -> np.ndarray:
        return predict(np.take_along_axis(X, lenders, axis=0))

    def ours(pairs: int) -> np.ndarray:
        drawn = rng.choice(members, pairs), rng.choice(references, pairs)
        return np.array([part.value for part in shapley_gaps(ask, width, *drawn, whole, rng)])

    def theirs(block: int, seconds: float = SHAP_SECONDS) -> np.ndarray:
        """Fresh backgrounds for a few rows each, since the error of one shared background never averages out."""
        values, deadline = [], time.process_time() + seconds
        while not values or time.process_time() < deadline:
            background = shap.maskers.Independent(X[rng.choice(references, block)])
            explain = shap.explainers.Permutation(predict, background)
            values.append(explain(X[rng.choice(members, block)], max_evals=2 * width + 1, silent=True).values)
        return np.concatenate(values).mean(axis=0)

    decisions = predict(X)
    whole = decisions[members].mean() - decisions[references].mean()
    truth = ours(150_000)

    def judged(method: Callable, setting: int) -> tuple[float, float]:
        estimates, seconds = zip(*(_timed(method, setting) for _ in range(REPEATS)), strict=True)
        return float(np.sqrt(np.mean((np.array(estimates) - truth) ** 2))), float(np.mean(seconds))

    theirs(1, seconds=0)  # which compiles its code
    their_error, their_seconds = min(judged(theirs, block) for block in (1, 5, 25))
    for pairs in np.geomspace(100, 51_200, 19).astype(int):
        our_error, our_seconds = judged(ours, pairs)
        if our_error <= their_error:
            break
    return {
        "error in points, ours": f"{100 * our_error:.2f}",
        "error in points, shap": f"{100 * their_error:.2f}",
        "seconds, ours": f"{our_seconds:.3f}",
        "seconds, shap": f"{their_seconds:.1f}",
        "times faster": f"{their_seconds / our_seconds:.0f}",
    }
