"""A sweep runs the checks whose metrics it records, and no others."""

import pytest

from rulelens.auditing.examination import Examination
from rulelens.errors import InputError
from rulelens.sweep.driver import Sweep
from rulelens.sweep.execution.batches import batched, run_batch
from rulelens.sweep.planning.plan import make_plan

COSTLY = {"calibration", "like_for_like", "subgroups"}


def measure(*overrides):
    runs = Sweep.of(make_plan(["blackbox=logistic_regression", "perturbation.rate=0.83", *overrides])).plan.runs
    (product,) = run_batch(*batched(runs, []))
    return product.record.metrics


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], {"errors"}),
        (["extra_checks=[subgroups]", "skip=[errors]"], {"subgroups"}),
        (["extra_checks=all", "skip=like_for_like"], {"errors", "calibration", "subgroups"}),
        (["extra_checks=all"], {"errors", *COSTLY}),
    ],
)
def test_a_check_runs_only_if_it_is_recorded(monkeypatch, overrides, expected):
    ran, run = set(), Examination._run
    monkeypatch.setattr(Examination, "_run", lambda self, check, i: ran.add(check.name) or run(self, check, i))
    metrics, optional = measure(*overrides), {"errors", *COSTLY}
    assert ran & optional == {name for name in optional if f"{name}_flagged" in metrics} == expected
    assert ("audit_flagged" in metrics) == (expected == optional)
    assert metrics["impact_flagged"] == metrics["treatment_flagged"] == 1


def test_the_default_checks_flag_bias_that_comes_through_a_proxy():
    metrics = measure("perturbation=proxy")
    assert (metrics["treatment_flagged"], metrics["impact_flagged"]) == (0, 1)


def test_an_unknown_check_is_refused():
    with pytest.raises(InputError, match="unknown extra check 'subgroup'"):
        measure("extra_checks=[subgroup]")
