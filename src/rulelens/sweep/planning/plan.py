"""Turn a command line's overrides into the list of runs, before anything is run."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from rulelens.errors import InputError, check_whole, unknown
from rulelens.sweep.naming import named
from rulelens.sweep.planning import launchers
from rulelens.sweep.planning.catalogue import Catalogue, open_catalogue
from rulelens.sweep.planning.editing import Config, resolved
from rulelens.sweep.planning.grids import HOW, Grid, compose_each, expand, in_step, make_grids
from rulelens.sweep.planning.overrides import Setting, parse
from rulelens.sweep.planning.points import Points, choosing, truth
from rulelens.sweep.planning.search import Search, check_no_intervals
from rulelens.sweep.runs import ADDITIONS, GROUPS, NEUTRAL, Run

_COMPOSED_ONCE = ("experiment", "executor")  # groups that are the same for every run
_NEVER_SWEPT = (*HOW, *ADDITIONS, "skip", "extra_checks", "experiment", "hydra")
_HYDRAS_OWN_FOLDERS = ("outputs/${now:%Y-%m-%d}/${now:%H-%M-%S}", "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}")
_SWEEPERS = ("basic", "optuna", "random")
_MOST_WORKERS = 1024


@dataclass(frozen=True)
class Plan:
    """Runs, and how to run them. `paths` are where the user's own modules are.

    With a `search`, each run only stands for the trials that will be made around it.
    """

    runs: list[Run]
    executor: dict[str, Any]
    n_jobs: int
    writers: int
    output_dir: Path
    compare: bool
    paths: list[str]
    search: Search | None = None

    def to_yaml(self) -> str:
        """The first run's whole configuration."""
        how = {key: getattr(self, key) for key in HOW if key != "zip"} | {"output_dir": str(self.output_dir)}
        config = self.runs[0].config
        return OmegaConf.to_yaml(config | NEUTRAL | config | how)


def make_plan(overrides: Sequence[str], multirun: bool = True, config_dirs: Sequence[str] = ()) -> Plan:
    directories = [str(Path(path).resolve()) for path in config_dirs]
    paths = [*directories, str(Path.cwd())]
    sys.path += [path for path in paths if path not in sys.path]
    with open_catalogue(directories) as catalogue:
        typed = parse(overrides, catalogue)
        grids, hydra = _compose(catalogue, typed, multirun)

    experiment = hydra["runtime"]["choices"]["experiment"]
    prefix = [word for path in directories for word in ("--config-dir", path)]
    if experiment:
        prefix.append(f"experiment={experiment}")
    typed_keys = [setting.key for setting in typed]

    @cache
    def locate(path: str, dataset: str) -> str:
        if "dataset.path" in typed_keys:
            return path
        return catalogue.locate(path, {"experiment": experiment, "dataset": dataset})

    points, search = Points(prefix, hydra, locate), None
    if hydra["runtime"]["choices"]["hydra/sweeper"] == "basic":
        check_no_intervals(grids)
        runs = [run for run, _ in points.runs(grids)]
    else:
        search = Search(hydra["sweeper"], grids, points, typed_keys)
        runs = search.starts

    grid, _, first = next(expand(grids))
    how = _how(first, choosing(hydra, grid.choices), multirun)
    return Plan(
        runs=named(runs, typed_keys),
        executor=how["executor"],
        n_jobs=_workers(how["n_jobs"]),
        writers=_writers(how["writers"]),
        output_dir=how["output_dir"],
        compare=truth("compare", how["compare"]),
        paths=paths,
        search=search,
    )


def _compose(catalogue: Catalogue, typed: list[Setting], multirun: bool) -> tuple[list[Grid], Config]:
    """The sweep's grids, and Hydra's own part of the configuration."""
    for_hydra = [setting for setting in typed if setting.root == "hydra"]
    launchers.check_honoured(for_hydra)
    _check_sweeps(typed, multirun)
    fixed = [f"{setting.key}={_choices(setting, catalogue)[0]}" for setting in typed if setting.key in _COMPOSED_ONCE]
    base, hydra = catalogue.compose([*fixed, *(setting.line for setting in for_hydra)])
    if hydra["runtime"]["choices"]["hydra/sweeper"] not in _SWEEPERS:
        raise unknown("hydra/sweeper", hydra["runtime"]["choices"]["hydra/sweeper"], _SWEEPERS)
    typed = [setting for setting in typed if setting.root != "hydra"]
    hydra["job"] |= {"name": "rulelens", "override_dirname": ",".join(sorted(setting.line for setting in typed))}
    typed = [setting for setting in typed if setting.key not in _COMPOSED_ONCE]

    # An experiment lists its sweep under hydra.sweeper.params, and the command line has the last word.
    listed = parse((f"{key}={value}" for key, value in (hydra["sweeper"]["params"] or {}).items()), catalogue)
    _check_sweeps([setting for setting in listed if setting.root in ADDITIONS], multirun=True)
    by_key = {(setting.key, setting.action == "~"): setting for setting in (*listed, *typed)}
    zipped = by_key["zip", False].values[0] if ("zip", False) in by_key else base["zip"]

    offered, composed = [], {}
    for step in in_step(list(by_key.values()), zipped):
        chosen = {setting.key: setting for setting in step if _is_a_choice(setting)}
        settings = [setting for setting in step if not _is_a_choice(setting)]
        names = {group: _choices(chosen[group], catalogue) for group in GROUPS if group in chosen}
        if repr(names) not in composed:
            composed[repr(names)] = list(compose_each(catalogue, fixed, names, base, hydra))
        offered += [Grid(choices, start, settings) for choices, start in composed[repr(names)]]

    typed_keys = {setting.key for setting in typed}
    # An experiment's parameter may be for a choice that the command line has overridden.
    required = typed_keys | {setting.key for setting in listed if setting.root not in typed_keys}
    return make_grids(offered, required, hydra), hydra


def _check_sweeps(settings: list[Setting], multirun: bool) -> None:
    for setting in settings:
        if len(setting.values) > 1 and not multirun:
            raise InputError(f"{setting.key} has several values; add -m to sweep them")
        if len(setting.values) > 1 and setting.root in _NEVER_SWEPT:
            raise InputError(f"{setting.key} cannot be swept")


def _is_a_choice(setting: Setting) -> bool:
    """As in Hydra, a group that is given a dict keeps its file, and the dict is merged into it."""
    return setting.key in GROUPS and not isinstance(setting.values[0], dict)


def _choices(setting: Setting, catalogue: Catalogue) -> list[str]:
    known = catalogue.choices(setting.key)
    names = ["none" if value is None or setting.action == "~" else str(value) for value in setting.values]
    for name in names:
        if name == "none" and setting.key == "perturbation":
            raise InputError("for no perturbation, leave it at its default, perturbation=flip perturbation.rate=0")
        if name not in known:
            raise unknown(setting.key, name, known)
    return list(dict.fromkeys(names))


def _how(config: Config, hydra: Config, multirun: bool) -> Config:
    """The keys that say how to run the sweep, with those of Hydra's own that stand for them."""
    folder = hydra["sweep" if multirun else "run"]["dir"]
    # Hydra's key for the folder counts if it was set, which shows in its difference from the default.
    if config["output_dir"] is None and folder not in _HYDRAS_OWN_FOLDERS:
        config = config | {"output_dir": folder}
    how = resolved(config, HOW, hydra)
    usual = f"outputs/{hydra['runtime']['choices']['experiment'] or 'default'}"
    how["output_dir"] = Path(str(how["output_dir"] or usual)).expanduser().resolve()
    if launchers.is_default(hydra["launcher"]):
        return how

    executor = hydra["runtime"]["choices"]["executor"]
    if executor != "local":
        raise InputError(f"executor={executor} and hydra/launcher both say where to run; give one of them")
    hydra = hydra | {"sweep": hydra["sweep"] | {"dir": str(how["output_dir"])}}  # where the launcher's logs go
    launcher = resolved(config | {"launcher": hydra["launcher"]}, ["launcher"], hydra)["launcher"]
    launched = launchers.as_executor(launcher)
    if launched.get("n_jobs") == -1:  # the launcher's default, which must not undo an n_jobs that was typed
        del launched["n_jobs"]
    return how | launched


def _workers(value: Any) -> int:
    n_jobs = int(value) if re.fullmatch(r"-?[0-9]+", str(value)) else value  # oc.env gives text
    if not (isinstance(n_jobs, int) and n_jobs < 0):  # To joblib, -1 is every core, -2 all but one, and so on.
        check_whole("n_jobs (or -1 for every core)", n_jobs, 1, _MOST_WORKERS)
    return n_jobs


def _writers(value: Any) -> int:
    check_whole("writers", value, 1, _MOST_WORKERS)
    return value
