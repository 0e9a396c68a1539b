"""Group measures beside Fairlearn's, and audits of large files."""

import sys
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from fairlearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import precision_score

from benchmarks.processes import watch
from benchmarks.tables import generated
from rulelens import audit, load_dataset
from rulelens.fairness.groups import Counts
from rulelens.models.encoding import with_encoding
from rulelens.tables.groups import Grouping


def against_fairlearn(scratch: Path) -> Iterator[dict]:
    data = load_dataset("adult")
    X, labels = data.X, (data.y == data.favorable).to_numpy(dtype=int)
    forest = with_encoding(RandomForestClassifier(50, max_depth=8, random_state=0), "ordinal").fit(X, labels)
    decisions = forest.predict(X)

    def measures() -> None:
        race, sex = Grouping.of(X["race"]), Grouping.of(X["sex"])
        for grouping in (race, sex, race.cross(sex)):
            counts = Counts(grouping, decisions == 1, labels)
            counts.measures(counts.most_selected())

    def whole() -> None:
        audit(X, decisions=decisions, labels=labels, protected=["race", "sex"], favorable=1)

    start = time.perf_counter()
    metrics.MetricFrame(
        metrics={
            "selection": metrics.selection_rate,
            "tpr": metrics.true_positive_rate,
            "fpr": metrics.false_positive_rate,
            "ppv": lambda truth, answers: precision_score(truth, answers, zero_division=np.nan),
        },
        y_true=labels,
        y_pred=decisions,
        sensitive_features=X[["race", "sex"]],
        n_boot=100,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    theirs = time.perf_counter() - start
    for name, action in [("group measures", measures), ("whole audit, with rules and every check", whole)]:
        ours = min(timeit.repeat(action, number=1, repeat=3))
        yield {
            "Adult by race and sex": name,
            "seconds, ours": f"{ours:.3f}",
            "seconds, MetricFrame": f"{theirs:.1f}",
            "times faster": f"{theirs / ours:.0f}",
        }


def scaling(scratch: Path) -> Iterator[dict]:
    """In rows, then in columns, then in groups. The decisions have labels, and every check runs."""
    sizes = [(rows, 20, 4) for rows in (10_000, 100_000, 1_000_000)]
    sizes += [(50_000, columns, 4) for columns in (20, 80)] + [(50_000, 20, groups) for groups in (16, 64)]
    for rows, columns, groups in sizes:
        X, y = generated(rows, columns=columns - 2)
        rng = np.random.default_rng(0)
        race = X["x4"] + 4 * rng.integers(groups // 4, size=rows)
        label = np.where(rng.random(rows) < 0.8, y, rng.permutation(y))
        X = X.assign(x4="group " + race.astype(str), x5=X["x5"].map({0: "F", 1: "M"}), decision=y, label=label)
        X.to_csv(scratch / "table.csv", index=False)
        roles = ["--protected", "x4", "--protected", "x5", "--decision", "decision", "--label", "label"]
        done = watch([sys.executable, "-m", "rulelens", "audit", "table.csv", *roles, "--favorable", "yes"], scratch)
        yield {
            "rows": f"{rows:,}",
            "columns": columns,
            "groups": f"{groups} × 2",
            "seconds": done.fault or f"{done.seconds:.1f}",
            "MB": done.megabytes,
        }
