"""The names under which runs and their settings are shown."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from rulelens.sweep.runs import GROUPS, Run

_USUAL = {"perturbation": "flip", "mitigation": "none"}
_LONGEST = 200  # characters, which leaves room for more within MLflow's 250
_BARE_WORD = re.compile(r"[A-Za-z_/][\w./-]*", re.ASCII)  # Hydra needs no quotes around these,
_KEYWORDS = ("true", "false", "null", "inf", "nan")  # except that it reads these as other types.


def named(runs: list[Run], typed: Collection[str]) -> list[Run]:
    """Name each run by its parts, and by the values that were `typed` on the command line or that vary."""
    shown = {*typed, *_varying(runs), "perturbation.rate", "seed"} - set(GROUPS)

    def name(run: Run) -> str:
        parts = [choice for group, choice in run.choices.items() if _USUAL.get(group) != choice]
        keys = [key for key in dict.fromkeys([*run.overridden, "seed"]) if key in shown]
        return " ".join([*parts, *_settings(run, keys)])[:_LONGEST]

    return [replace(run, name=name(run)) for run in runs]


def distinct_names(runs: Sequence[Run]) -> dict[str, str]:
    """By id. Runs that several commands gave one name are told apart by the values in which they differ."""
    namesakes = defaultdict(list)
    for run in runs:
        namesakes[run.name].append(run)
    names: dict[str, str] = {}
    for name, same in namesakes.items():
        if len(same) == 1:
            names[same[0].id] = name
            continue
        keys = _varying(same)
        longer = {run.id: " ".join([name, *_settings(run, keys)]) for run in same}
        if len(set(longer.values())) < len(same) or max(map(len, longer.values())) > _LONGEST:
            longer = {run.id: f"{name} {run.id[:8]}" for run in same}
        names |= longer
    return names


def spell(value: Any) -> str:
    """A value as it would be typed in an override."""
    if isinstance(value, list):
        return f"[{','.join(map(spell, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{spell(item)}" for key, item in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if _BARE_WORD.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return "'" + value.replace("'", "\\'") + "'"


def _varying(runs: Sequence[Run]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.params)
    return [key for key in keys if len({repr(run.params.get(key, ...)) for run in runs}) > 1]


def _settings(run: Run, keys: list[str]) -> list[str]:
    """`depth=2`, or `extractor.depth=2` if there are two depths, for those of the keys that the run has."""
    short_names = {key: key.rpartition(".")[2] for key in keys if key in run.params}
    uses = Counter(short_names.values())
    return [f"{key if uses[short] > 1 else short}={spell(run.params[key])}" for key, short in short_names.items()]
