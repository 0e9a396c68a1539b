from pathlib import Path

from support import invoke

MODULE = """
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rulelens.data import Dataset
    from rulelens.sweep.metrics import FinishedRun

def keep_data(data: Dataset, seed: int, rate: float = 0, scale: int = 1) -> Dataset:
    return data

def count_rules(run: FinishedRun) -> int:
    return len(run.rules)
"""


def test_custom_targets_may_import_annotations_only_for_type_checking(capsys):
    Path("lazily_annotated.py").write_text(MODULE)
    perturbation = ["perturbation._target_=lazily_annotated.keep_data", "+perturbation.scale=2"]
    metric = "+metrics.size._target_=lazily_annotated.count_rules"
    status, _, errors = invoke(capsys, "run", *perturbation, metric, "n_jobs=1")
    assert status == 0, errors
