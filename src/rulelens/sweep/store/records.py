"""A run's record as result.json, in each of its formats."""

import json
from dataclasses import fields
from typing import Any

from rulelens.errors import InputError
from rulelens.sweep.runs import GROUPS, Details, Record, Run, Scale

FORMAT = 2
DAMAGE = (ValueError, KeyError, TypeError, AttributeError, RecursionError)  # what reading broken JSON can raise

_RATES_IN_FORMAT_1 = ("fidelity", "coverage", "subgroup_jaccard")
_YES_OR_NO_IN_FORMAT_1 = ("uses_protected", "treatment_flagged", "treatment_flagged_unprivileged")


def dumps(record: Record) -> bytes:
    return json.dumps({"format": FORMAT, **_fields(record)}, default=_fields).encode()


def loads(content: bytes) -> Record | None:
    """None if the record is damaged, as by a power cut."""
    try:
        document = json.loads(content)
        version = document.pop("format")
        if version > FORMAT:
            raise InputError("written by a later release of rulelens")
        record = _record(_from_format_1(document) if version == 1 else document)
        is_complete = record.error or ("fidelity" in record.metrics and record.details.rules)
        is_numeric = all(value is None or isinstance(value, int | float) for value in record.metrics.values())
    except InputError:
        raise
    except DAMAGE:
        return None
    return record if is_complete and is_numeric else None


def _fields(item: Any) -> dict[str, Any]:
    """Unlike `dataclasses.asdict`, this copies nothing."""
    return {field.name: getattr(item, field.name) for field in fields(item)}


def _record(document: dict[str, Any]) -> Record:
    parts: dict[str, Any] = {
        "run": Run(**document["run"]),
        "scales": {name: Scale(**document["scales"][name]) for name in document["metrics"]},
        "details": Details(**document["details"]),
    }
    return Record(**document | parts)


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had neither the metrics' scales nor a list of the keys that were overridden."""

    def kind(name: str) -> str:
        if name in _YES_OR_NO_IN_FORMAT_1:
            return "yes_no"
        return "rate" if name in _RATES_IN_FORMAT_1 or name.startswith("accuracy") else "amount"

    keys = (line.partition("=")[0].lstrip("+~") for line in document["run"]["overrides"])
    run = document["run"] | {"overridden": [key for key in keys if key not in GROUPS]}
    return document | {"run": run, "scales": {name: {"kind": kind(name)} for name in document["metrics"]}}
