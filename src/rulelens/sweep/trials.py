"""Which of a search's trials is chosen: the one that does best on the validation rows."""

import copy
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from rulelens.sweep.runs import Record, Run

_SEARCHED = "searched"  # stands for a searched parameter's value


def best_trials(records: Iterable[Record]) -> list[Record]:
    """Each search's winner. Of equals that is the shortest list, and the test rows have no say."""
    return [record for record in _one_for_each_search(records) if record.merit is not None]


def _one_for_each_search(records: Iterable[Record]) -> list[Record]:
    trials = sorted((record for record in records if record.run.searched), key=_rank)
    return list({_search_id(record.run): record for record in trials}.values())


def without_superseded(records: Iterable[Record], planned: list[Run]) -> list[Record]:
    """A search's trials are those of its latest command. Others may be out of its ranges, or from other code."""
    wanted = {run.id for run in planned}
    searches = {_search_id(run) for run in planned if run.searched}
    return [
        record
        for record in records
        if record.run.id in wanted or not record.run.searched or _search_id(record.run) not in searches
    ]


def _search_id(run: Run) -> str:
    return _as_search(run).configuration_id


def _rank(record: Record) -> tuple[bool, float, float, str]:
    merit = record.merit
    return merit is not None, merit or 0, -(record.metrics.get("n_conditions") or 0), record.run.configuration_id


def comparable(records: list[Record]) -> list[Record]:
    """The records with each search as one run, its best, so that its seeds and folds count as one method's."""
    ordinary = [record for record in records if not record.run.searched]
    return ordinary + [replace(record, run=_as_search(record.run)) for record in _one_for_each_search(records)]


def _as_search(run: Run) -> Run:
    config = copy.deepcopy(run.config)
    for key in run.searched:
        *parents, name = key.split(".")
        node: Any = config
        for part in parents:
            node = node[_index(node, part)]
        node[_index(node, name)] = _SEARCHED
    return replace(run, config=config)


def _index(node: Any, part: str) -> str | int:
    return int(part) if isinstance(node, list) else part
