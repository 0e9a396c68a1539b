"""The table of a sweep's runs, which is saved as runs.csv."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulelens.sweep.naming import spell
from rulelens.sweep.runs import Record, digest
from rulelens.sweep.trials import best_trials

LEADING_SETTINGS = ["dataset", "perturbation", "perturbation.rate", "blackbox", "mitigation", "extractor"]
LEADING_METRICS = [
    *("di_data", "di_blackbox", "di_rules", "accuracy_blackbox", "accuracy_rules", "fidelity", "coverage"),
    *("n_rules", "n_conditions", "uses_protected", "treatment_flagged"),
]
TRAILING = ["error", "notes", "version", "id"]
_VERSION_LENGTH = 8
_ABSENT = "..."  # as the value of a key that a run lacks, unlike the repr of any real value


@dataclass(frozen=True)
class RunsTable:
    """A row for each run.

    The columns are its `settings`, "seed", "fold" if any has one, "status", its `metrics`, and the trailing ones.
    """

    frame: pd.DataFrame
    settings: list[str]
    metrics: list[str]


def tabulate(records: list[Record]) -> RunsTable:
    """The order of the rows and columns does not depend on who ran what, or when."""
    values = _values_by_choice(records)
    # A key gets a column if it was overridden, or if two runs with the same choice differ in it.
    overridden = {key for record in records for key in record.run.overridden}
    swept = {key for (key, _), seen in values.items() if key in overridden or len(seen) > 1}
    settings = [*LEADING_SETTINGS, *sorted(swept - {*LEADING_SETTINGS, "seed", "fold"})]
    repeats = ["seed", "fold"] if any("fold" in record.run.config for record in records) else ["seed"]
    measured = {name for record in records for name in record.metrics}
    metrics = [*LEADING_METRICS, *sorted(measured - set(LEADING_METRICS))]
    # As numbers, max_features=1 and max_features=1.0 would be taken for one setting.
    as_text = {key for (key, _), seen in values.items() for text in seen if text.isdigit() and f"{text}.0" in seen}

    def setting_cells(record: Record) -> list[Any]:
        params = record.run.params
        return [_cell(params[key], key in as_text) if key in params else None for key in (*settings, *repeats)]

    rows = []
    for record in sorted(records, key=lambda record: list(map(_sortable, setting_cells(record)))):
        version = digest(record.run.data, record.run.code)[:_VERSION_LENGTH]
        trailing = [record.error, " ".join(record.details.notes), version, record.run.id]
        rows.append([*setting_cells(record), record.status, *map(record.metrics.get, metrics), *trailing])
    columns = [*settings, *repeats, "status", *metrics, *TRAILING]
    return RunsTable(pd.DataFrame(rows, columns=columns, dtype=object), settings, metrics)


def listing(records: list[Record]) -> pd.DataFrame:
    """What runs.csv holds. After a search, `best` is 1 for each trial that was chosen, and 0 for the others."""
    frame = tabulate(records).frame
    best = {record.run.id for record in best_trials(records)}
    if any(record.run.searched for record in records):
        marks = {record.run.id: int(record.run.id in best) for record in records if record.run.searched}
        frame.insert(frame.columns.get_loc("status") + 1, "best", frame["id"].map(marks).astype("Int64"))
    return frame


def _values_by_choice(records: list[Record]) -> dict[tuple[str, str | None], set[str]]:
    """The distinct values of each key, among the runs that made the same choice in that key's group."""
    groups = {key: key.partition(".")[0] for record in records for key in record.run.params}
    values = defaultdict(set)
    for record in records:
        params, choices = record.run.params, record.run.choices
        for key, group in groups.items():
            values[key, choices.get(group)].add(repr(params[key]) if key in params else _ABSENT)
    return values


def _cell(value: Any, as_text: bool) -> Any:
    return spell(value) if as_text or value is None or isinstance(value, list | dict) else value


def _sortable(cell: Any) -> tuple[int, float, str]:
    """Words come first, and then numbers by their size."""
    return (1, cell, "") if isinstance(cell, int | float) else (0, 0, str(cell))
