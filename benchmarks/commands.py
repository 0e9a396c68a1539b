"""Whole commands, start-up included."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import skops.io
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.processes import watch
from rulelens import load_dataset

RULELENS = [sys.executable, "-m", "rulelens"]
STOCK = [sys.executable, Path(__file__).parent / "stock/harness.py", "-m", "hydra.launcher.n_jobs=2"]
RATES, DEPTHS, SIZES = "rate=0,0.28,0.56,0.83", "depth=1,2,3,4,5", "max_rules=4,8"
GRIDS = {
    "5 runs per black box": [RATES, DEPTHS, "seed=range(50)"],
    "10 runs per black box": [RATES, DEPTHS, SIZES, "seed=range(20)"],
    "1 run per black box": [RATES, "seed=range(100)"],
}


def _sweep(grid: list[str]) -> list:
    groups = {"rate": "perturbation.", "depth": "extractor.", "max_rules": "extractor.", "seed": ""}
    return [*RULELENS, "run", "-m", "n_jobs=2", *(groups[line.split("=")[0]] + line for line in grid)]


def _recorded(store: Path) -> int:
    with closing(sqlite3.connect(store)) as database:
        finished = "select count(*) from runs where status = 'FINISHED' and name != 'default'"
        return database.execute(finished).fetchone()[0]


def against_stock(scratch: Path) -> Iterator[dict]:
    for name, grid in GRIDS.items():
        (folder := scratch / name).mkdir()
        ours, stock = watch(_sweep(grid), folder), watch([*STOCK, *grid], folder)
        assert not (ours.fault or stock.fault), (ours.fault, stock.fault)
        runs = _recorded(folder / "stock.db")
        assert runs == _recorded(folder / "outputs/mlflow.db")
        yield {
            "Loan grid": f"{runs:,} runs, {name}",
            "runs a second, ours": f"{runs / ours.seconds:.1f}",
            "runs a second, stock": f"{runs / stock.seconds:.1f}",
            "times faster": f"{stock.seconds / ours.seconds:.1f}",
            "MB, ours": ours.megabytes,
            "MB, stock": stock.megabytes,
        }


def timings(scratch: Path) -> Iterator[dict]:
    adult = load_dataset("adult", complete=True)
    encode = make_column_transformer((OrdinalEncoder(), list(adult.X.select_dtypes("str"))), remainder="passthrough")
    forest = make_pipeline(encode, RandomForestClassifier(50, max_depth=8, random_state=0)).fit(adult.X, adult.y)
    skops.io.dump(forest, scratch / "forest.skops")
    adult.X.assign(income=adult.y).to_csv(scratch / "adult.csv", index=False)
    roles = ["--protected", "sex", "--protected", "race", "--favorable", ">50K", "--label", "income"]
    grid = [RATES, DEPTHS, SIZES, "seed=range(25)"]
    for name, command in [
        ("--help", [*RULELENS, "--help"]),
        ("the first run, which creates the MLflow store", [*RULELENS, "run", "output_dir=first"]),
        ("one run on Loan", [*RULELENS, "run", "output_dir=second"]),
        (
            "audit of Adult with a forest, by sex and race",
            [*RULELENS, "audit", "adult.csv", "--model", "forest.skops", *roles],
        ),
        ("a 1,000-run sweep", _sweep(grid)),
        ("the same sweep again", _sweep(grid)),
        ("a 10,000-run sweep", [*_sweep([*grid[:-1], "seed=range(250)"]), "output_dir=large"]),
        ("reproduce", [*RULELENS, "reproduce", "n_jobs=2"]),
    ]:
        done = watch(command, scratch)
        yield {"command": name, "seconds": done.fault or f"{done.seconds:.2f}", "MB": done.megabytes}
