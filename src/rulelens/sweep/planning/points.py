"""Make each point of a sweep's grids into a run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rulelens.errors import InputError, check_whole
from rulelens.sweep.planning.editing import TRUTH, Config, resolved
from rulelens.sweep.planning.grids import HOW, Choices, Grid, check_size, expand
from rulelens.sweep.runs import NEUTRAL, Run

_MOST_FOLDS = 100


@dataclass(frozen=True)
class Points:
    """What all of a sweep's runs share.

    Attributes
    ----------
    prefix
        How the command that repeats any run begins.
    hydra
        Hydra's own part of the configuration.
    locate
        Finds a data file from the path that a data set of this name gives for it.
    """

    prefix: list[str]
    hydra: Config
    locate: Callable[[str, str], str]

    def runs(self, grids: list[Grid]) -> Iterator[tuple[Run, Grid]]:
        """The distinct runs, each with a grid that has only its point."""
        seen: set[str] = set()
        for grid, values, unresolved in expand(grids):
            point = replace(
                grid, settings=[own.pinned(value) for own, value in zip(grid.settings, values, strict=True)]
            )
            for run in _each_fold(self._run(point, unresolved)):
                if run.configuration_id not in seen:
                    seen.add(run.configuration_id)
                    check_size(len(seen))
                    yield run, point

    def _run(self, point: Grid, unresolved: Config) -> Run:
        config = resolved(unresolved, unresolved.keys() - set(HOW), choosing(self.hydra, point.choices))
        for key in ("report", "train_only"):
            config[key] = truth(key, config[key])
        if config["hide"] is not None:
            config["hide"] = truth("hide", config["hide"])
        config = {key: value for key, value in config.items() if key not in NEUTRAL or value != NEUTRAL[key]}

        settings = [setting for setting in point.settings if setting.root not in HOW]
        path = config["dataset"].get("path")
        if isinstance(path, str):
            config["dataset"] = config["dataset"] | {"path": self.locate(path, point.choices["dataset"])}
        overrides = [*self.prefix, *(f"{group}={choice}" for group, choice in point.choices.items())]
        for setting in settings:
            value = config["dataset"]["path"] if setting.key == "dataset.path" and path else setting.values[0]
            overrides.append(setting.typed_with(value))
        return Run(point.choices, config, overrides, [setting.key for setting in settings])


def _each_fold(run: Run) -> Iterator[Run]:
    folds, fold = run.setting("folds"), run.setting("fold")
    check_whole("folds", folds, 2, _MOST_FOLDS, optional=True)
    if folds is None and fold is not None:
        raise InputError("fold needs the number of folds too, as in folds=5 fold=0")
    if folds is None or fold is not None:
        check_whole("fold", fold, 0, (folds or 1) - 1, optional=True)
        yield run
        return
    others = [line for line in run.overrides if not line.startswith("fold=")]
    for fold in range(folds):
        overrides, overridden = [*others, f"fold={fold}"], [*run.overridden, "fold"]
        yield replace(run, config=run.config | {"fold": fold}, overrides=overrides, overridden=overridden)


def choosing(hydra: Config, choices: Choices) -> Config:
    runtime = hydra["runtime"] | {"choices": hydra["runtime"]["choices"] | choices}
    return hydra | {"runtime": runtime}


def truth(key: str, value: Any) -> bool:
    words = TRUTH | {"0": False, "1": True, "none": False}
    if str(value).lower() not in words:
        raise InputError(f"{key} must be true or false, not {value!r}")
    return words[str(value).lower()]
