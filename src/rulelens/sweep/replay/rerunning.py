"""`rulelens rerun`: make a stored sweep's runs again from their configurations, and list what differs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from rulelens.errors import InputError
from rulelens.outputs import Outputs
from rulelens.report import tables
from rulelens.sweep.driver import Outcome, Sweep
from rulelens.sweep.planning.grids import HOW
from rulelens.sweep.planning.plan import make_plan
from rulelens.sweep.replay import whereabouts
from rulelens.sweep.runs import Record, Run
from rulelens.sweep.store.folder import Folder

DIFFERENCES = "differences.csv"

_COLUMNS = ["id", "run", "what", "recorded", "now"]
_ROUNDING = 1e-9  # of a figure, by which sums may differ between machines


@dataclass(frozen=True)
class Rerun:
    """The new sweep, a row for each difference from the old one, and the packages whose versions have changed."""

    folder: Folder
    outcome: Outcome
    differences: pd.DataFrame
    versions: list[str]


def rerun(source: Path, overrides: Sequence[str], config_dirs: Sequence[str]) -> Rerun:
    """`overrides` may say only how to run, and not what."""
    stored = Folder(source.resolve())
    records = [record for record in stored.current(stored.saved()).values() if record.error is None]
    if not records:
        raise InputError(f"{source} holds no finished runs")
    keys = [line.partition("=")[0].lstrip("+~") for line in overrides]
    for key in keys:
        if key.partition(".")[0] not in HOW and not key.startswith(("hydra/launcher", "hydra.launcher")):
            raise InputError(
                f"a rerun keeps every run as it was, so it takes no {key}; only n_jobs, executor and the like"
            )
    plan = make_plan(overrides, config_dirs=config_dirs)
    target = plan.output_dir if "output_dir" in keys else Path("outputs", f"{stored.path.name}-rerun").resolve()
    if target == stored.path:
        raise InputError("a rerun needs another output_dir than the sweep's own, so that the two can be compared")

    runs = [_runnable(record.run, stored.path, config_dirs) for record in records]
    one_for_each_command = {whereabouts.named_folders(run): run for run in runs}.values()
    paths = [path for run in one_for_each_command for path in whereabouts.module_folders(run, stored.path, config_dirs)]
    outputs = Outputs(target, {DIFFERENCES: ",".join(_COLUMNS)})
    outputs.check([DIFFERENCES])
    outcome = Sweep.of(replace(plan, runs=runs, output_dir=target, paths=list(dict.fromkeys(paths)))).run()

    again = {record.run.configuration_id: record for record in outcome.records}
    rows = [
        (record.run.id, record.run.name, *difference)
        for record, run in zip(records, runs, strict=True)
        for difference in _differences(record, again.get(run.configuration_id))
    ]
    differences = pd.DataFrame(rows, columns=_COLUMNS)
    outputs.write({DIFFERENCES: tables.csv(differences).encode()})
    one_for_each_version = {record.run.code: record for record in records}.values()
    versions = [change for record in one_for_each_version for change in whereabouts.other_versions(record)]
    return Rerun(Folder(target), outcome, differences, list(dict.fromkeys(versions)))


def _runnable(run: Run, folder: Path, config_dirs: Sequence[str]) -> Run:
    unidentified = replace(run, config={"skip": []} | run.config, data="", code="")
    return whereabouts.with_its_data(unidentified, folder, config_dirs)


def _differences(old: Record, new: Record | None) -> Iterator[tuple[str, object, object]]:
    if new is None or new.error is not None:
        yield "status", "finished", "skipped" if new is None else f"failed: {new.error}"
        return
    if old.run.data != new.run.data:
        yield "data set", old.run.data, new.run.data
    for part, fingerprint in old.details.fingerprints.items():
        if new.details.fingerprints.get(part) != fingerprint:
            yield part, fingerprint, new.details.fingerprints.get(part)
    if old.details.rules != new.details.rules:
        yield "rules", old.details.rules, new.details.rules
    for name, value in old.metrics.items():
        now = new.metrics.get(name)
        if not _is_same(value, now):
            yield name, "undefined" if value is None else value, "undefined" if now is None else now


def _is_same(old: float | None, new: float | None) -> bool:
    if old is None or new is None:
        return old is new
    return math.isclose(old, new, rel_tol=_ROUNDING, abs_tol=_ROUNDING)
