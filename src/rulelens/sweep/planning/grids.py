"""Cross the choices with the settings that apply to them, and so list a sweep's runs.

A Hydra job for each run would take a tenth of a second, which is more than the run. So Hydra composes each
choice once, and OmegaConf applies each distinct edit of a group once.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product, zip_longest
from math import prod

from rulelens.errors import InputError, unknown
from rulelens.sweep.planning.catalogue import Catalogue
from rulelens.sweep.planning.editing import Config, applies, edited, keys_of
from rulelens.sweep.planning.overrides import MAX_RUNS, Setting
from rulelens.sweep.runs import ADDITIONS, GROUPS, NEUTRAL

HOW = ("zip", "executor", "n_jobs", "writers", "output_dir", "compare")  # keys that change no result
_OTHER_KEYS = ("seed", "test_size", "queries", "skip", "extra_checks", "report", *NEUTRAL, *ADDITIONS)

Choices = dict[str, str]


@dataclass(frozen=True)
class Grid:
    """One combination of choices, its configuration, and the settings to sweep over it."""

    choices: Choices
    start: Config
    settings: list[Setting]


def compose_each(
    catalogue: Catalogue, fixed: list[str], chosen: dict[str, list[str]], base: Config, hydra: Config
) -> Iterator[tuple[Choices, Config]]:
    """The configuration for each combination of the `chosen` files. `base` is the one with none of them."""
    defaults = {group: hydra["runtime"]["choices"][group] for group in GROUPS}
    combinations = [dict(zip(chosen, names, strict=True)) for names in product(*chosen.values())]
    files = [*defaults.items(), *((group, name) for group, names in chosen.items() for name in names)]
    if any(catalogue.reaches_out(group, name) for group, name in files):
        for choices in combinations:
            config, own = catalogue.compose([*fixed, *(f"{group}={name}" for group, name in choices.items())])
            yield {group: own["runtime"]["choices"][group] for group in GROUPS}, config
        return

    # Each file fills only its own group, so it is composed only once, and along with one file of each other group.
    parts = {(group, name): base[group] for group, name in defaults.items()}
    others = [[(group, name) for name in names if name != defaults[group]] for group, names in chosen.items()]
    for row in zip_longest(*others):
        together = list(filter(None, row))
        config, _ = catalogue.compose([*fixed, *(f"{group}={name}" for group, name in together)])
        parts |= {(group, name): config[group] for group, name in together}
    for choices in combinations:
        yield defaults | choices, base | {group: parts[group, name] for group, name in choices.items()}


def make_grids(offered: list[Grid], required: set[str], hydra: Config) -> list[Grid]:
    """Leave each combination of choices the settings that apply to it. Each `required` key must apply to some."""
    grids = []
    for grid in offered:
        config, own = grid.start, []
        for setting in grid.settings:  # in turn, since one may add the key that the next one changes
            if applies(config, setting):
                config = config | edited(_part(config, setting.root), [(setting, setting.values[0])])
                own.append(setting)
        _check_top_level(config, hydra)
        grids.append(replace(grid, settings=own))

    used = {setting.key for grid in grids for setting in grid.settings}
    for setting in offered[0].settings:
        if setting.key in required - used:
            raise _unused(setting, grids)
    check_size(sum(prod(len(setting.values) for setting in grid.settings) for grid in grids))
    return grids


def check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        count = f"over {MAX_RUNS:,}" if runs == MAX_RUNS + 1 else f"{runs:,}"  # A range is not read to its end.
        raise InputError(f"the sweep has {count} runs; the limit is {MAX_RUNS:,}")


def in_step(settings: list[Setting], zipped: object) -> Iterator[list[Setting]]:
    """The settings, once for each place in the lists that vary together, with those cut down to that place's value.

    `zipped` is a list of keys, or several such lists, which are then crossed with each other.
    """
    if not isinstance(zipped, list):
        raise InputError("zip must list the keys that vary together, as in 'zip=[dataset,dataset.protected]'")
    bundles = zipped if all(isinstance(keys, list) for keys in zipped) else [zipped]
    lengths = {setting.key: len(setting.values) for setting in settings if setting.action != "~"}
    keys = [str(key) for bundle in bundles for key in bundle]
    for key in keys:
        if key not in lengths:
            raise InputError(f"zip names {key}, which is given no values to sweep")
        if keys.count(key) > 1:
            raise InputError(f"zip names {key} twice")
    # A key with one value, as when the command line narrows an experiment, keeps it throughout.
    bundles = [[key for key in bundle if lengths[key] > 1] for bundle in bundles]
    bundles = [bundle for bundle in bundles if bundle]
    for bundle in bundles:
        if len({lengths[key] for key in bundle}) > 1:
            counts = ", ".join(f"{key} has {lengths[key]}" for key in bundle)
            raise InputError(f"keys that vary together need as many values each, but {counts}")
    check_size(prod(lengths[bundle[0]] for bundle in bundles))
    for places in product(*(range(lengths[bundle[0]]) for bundle in bundles)):
        place = {key: own for bundle, own in zip(bundles, places, strict=True) for key in bundle}
        yield [
            setting.pinned(setting.values[place[setting.key]])
            if setting.key in place and setting.action != "~"
            else setting
            for setting in settings
        ]


def expand(grids: list[Grid]) -> Iterator[tuple[Grid, Sequence[object], Config]]:
    """Each point of each grid: the value of each of its settings, and its unresolved configuration."""
    edits: dict[str, Config] = {}
    for grid in grids:
        roots = dict.fromkeys(setting.root for setting in grid.settings)
        for values in product(*(setting.values for setting in grid.settings)):
            config = dict(grid.start)
            for root in roots:
                part = _part(grid.start, root)
                changes = [change for change in zip(grid.settings, values, strict=True) if change[0].root == root]
                edit = repr([part, [(setting.key, setting.action, value) for setting, value in changes]])
                if edit not in edits:
                    edits[edit] = edited(part, changes)
                config |= edits[edit]
            yield grid, values, config


def _part(config: Config, root: str) -> Config:
    return {root: config[root]} if root in config else {}


def _check_top_level(config: Config, hydra: Config) -> None:
    """A key that nothing reads is a slip."""
    if "experiment" in config:
        raise InputError("an experiment's file must begin with the line `# @package _global_`")
    for key in config.keys() - {*GROUPS, *HOW, *_OTHER_KEYS}:
        interpolation = rf"\$\{{[^}}]*\b{re.escape(key)}\b"
        if not re.search(interpolation, repr([config, hydra["run"], hydra["sweep"], hydra["launcher"]])):
            raise unknown("key", key, [*GROUPS, *_OTHER_KEYS, *HOW])


def _unused(setting: Setting, grids: list[Grid]) -> InputError:
    could_be_added = any(applies(grid.start, replace(setting, action="+")) for grid in grids)
    if could_be_added and setting.root in (*grids[0].start, *ADDITIONS):
        return InputError(f"{setting.key} is not in the configuration; to add it, type +{setting.key}=...")
    known = list(dict.fromkeys(key for grid in grids for key in keys_of(grid.start)))
    in_its_group = [key for key in known if key.startswith(f"{setting.root}.")]
    return unknown("key", setting.key, in_its_group or [*GROUPS, *known])
