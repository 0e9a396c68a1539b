"""How often the audit finds bias that the flip test cannot see, and how often those checks flag none that is there."""

import pandas as pd
from joblib import Parallel, delayed

from rulelens.data import load_dataset
from rulelens.studies.hidden.cases import BIASED, CONTROLS, Case, World
from rulelens.studies.pages import Files, Runner, page, percentages

ROWS = 20_000
_TABLES = ("adult", "compas", "german")
_SEEDS = 20


def run(sweep: Runner) -> Files:
    """No sweep is needed, since each case is an audit of decisions that it makes up itself."""
    seeds = sweep.seeds or _SEEDS
    cases = [*BIASED, *CONTROLS]
    shares = pd.DataFrame(index=pd.Index([case.__doc__ for case in cases], name="case"))
    for name in _TABLES:
        verdicts = Parallel(-1)(delayed(_verdicts)(name, cases, seed) for seed in range(seeds))
        shares[name] = pd.DataFrame(verdicts).mean().to_numpy()
    found, alarms = percentages(shares[: len(BIASED)]), percentages(shares[len(BIASED) :])
    return {
        "README.md": page(__package__, found=found, alarms=alarms, seeds=seeds, rows=ROWS),
        "cases.csv": shares.reset_index(),
    }


def _verdicts(table: str, cases: list[Case], seed: int) -> list[bool]:
    world = World.of(load_dataset(table), ROWS, seed)
    return [case(world) for case in cases]
