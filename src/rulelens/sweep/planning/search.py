"""Search parameters with Optuna, apart for each data set, seed, fold and other setting.

Optuna stores nothing. Its samplers are seeded, so told the same results they propose the same trials, and a search
resumes by being played again over the runs that its folder already has.
"""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hydra.utils import instantiate

from rulelens.errors import InputError, check_whole, describe, import_extra, unknown
from rulelens.sweep.naming import named
from rulelens.sweep.planning.editing import Config
from rulelens.sweep.planning.grids import Grid, check_size
from rulelens.sweep.planning.overrides import Setting
from rulelens.sweep.planning.points import Points
from rulelens.sweep.runs import Record, Run

_TUNABLE = ("extractor", "blackbox", "mitigation")
_VALIDATION_SIZE = 0.2  # where none is given
_DIGITS = 4  # significant ones, to which a proposal is rounded so that it can be read and typed
_DIRECTIONS = ("maximize", "minimize")


@dataclass(frozen=True)
class _Space:
    """One search: a run that stands for it, that run's point, and the settings to search around that."""

    run: Run
    point: Grid
    settings: list[Setting]


class Search:
    def __init__(self, sweeper: Config, grids: list[Grid], points: Points, typed: list[str]) -> None:
        self.trials, self._together = sweeper["n_trials"], sweeper["n_jobs"]
        self._direction, self._sampler = sweeper["direction"], sweeper["sampler"]
        self._points, self._typed = points, typed
        check_whole("hydra.sweeper.n_trials", self.trials, 1)
        check_whole("hydra.sweeper.n_jobs", self._together, 1)
        if self._direction not in (None, *_DIRECTIONS):
            raise unknown("hydra.sweeper.direction", self._direction, _DIRECTIONS)
        if self._sampler["_target_"].endswith("RandomSampler"):  # It needs no results to go on.
            self._together = self.trials

        self._spaces: dict[str, _Space] = {}
        for grid in map(_with_validation, grids):
            searched = [setting for setting in grid.settings if _is_searched(setting)]
            lowest = _at(grid, {setting.key: setting.values[0] for setting in searched})
            for run, point in points.runs([lowest]):
                self._spaces[run.configuration_id] = _Space(run, point, searched)
        if not any(space.settings for space in self._spaces.values()):
            raise InputError("there is nothing to search; give a range, as in 'extractor.threshold=interval(0.01,0.3)'")
        check_size(sum(self.trials if space.settings else 1 for space in self._spaces.values()))
        self._study(next(iter(self._spaces.values())))  # so that a sampler that cannot be made stops the plan

    @property
    def starts(self) -> list[Run]:
        """A run for each search, at the low end of its ranges."""
        return [space.run for space in self._spaces.values()]

    def ends(self, starts: list[Run]) -> list[Run]:
        """The same runs at the high end of their ranges, which must be valid too."""
        spaces = (self._spaces[run.configuration_id] for run in starts)
        return [self._trial(space, {own.key: own.values[-1] for own in space.settings}) for space in spaces]

    def rounds(self, starts: list[Run], done: Mapping[str, Record]) -> Iterator[list[Run]]:
        """The runs to make next. Before more are asked for, `done` must have them, by their configurations' ids."""
        spaces = [self._spaces[run.configuration_id] for run in starts]
        studies = [self._study(space) for space in spaces]
        for made in range(0, self.trials, self._together):
            asked = []
            for space, study in zip(spaces, studies, strict=True):
                for _ in range(min(self._together, self.trials - made)):
                    trial = study.ask()
                    values = {setting.key: _suggest(trial, setting) for setting in space.settings}
                    asked.append((study, trial, self._trial(space, values)))
            runs = {run.configuration_id: run for _, _, run in asked}
            yield named(list(runs.values()), self._typed)
            if all(record.error for record in done.values()):  # Nothing works, and more trials would fail alike.
                return
            for study, trial, run in asked:
                record = done.get(run.configuration_id)
                merit = None if record is None else record.merit
                study.tell(trial, merit, state=_optuna().trial.TrialState.FAIL if merit is None else None)

    def _trial(self, space: _Space, values: dict[str, Any]) -> Run:
        folds = (run for run, _ in self._points.runs([_at(space.point, values)]))
        run = next(run for run in folds if run.setting("fold") == space.run.setting("fold"))
        return replace(run, searched=list(values), direction=self._direction)

    def _study(self, space: _Space) -> Any:
        optuna = _optuna()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        seed = space.run.config["seed"] if self._sampler["seed"] is None else self._sampler["seed"]
        try:
            with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
                return optuna.create_study(sampler=instantiate(self._sampler, seed=seed), direction="maximize")
        except Exception as error:
            raise InputError(f"cannot make hydra.sweeper.sampler: {describe(error.__cause__ or error)}") from None


def check_no_intervals(grids: list[Grid]) -> None:
    for setting in (setting for grid in grids for setting in grid.settings if setting.interval):
        raise InputError(f"{setting.line} has no end of values; list them, or search it with hydra/sweeper=optuna")


def _is_searched(setting: Setting) -> bool:
    if setting.interval and setting.root not in _TUNABLE:
        raise InputError(f"only parameters of the {', '.join(_TUNABLE)} are searched; list the values of {setting.key}")
    return setting.root in _TUNABLE and len(setting.values) > 1


def _with_validation(grid: Grid) -> Grid:
    given = [setting for setting in grid.settings if setting.key == "validation_size"]
    if given and not all(given[0].values):
        raise InputError("a search needs validation rows, so validation_size must be above 0")
    if given or grid.start["validation_size"]:
        return grid
    return replace(grid, settings=[*grid.settings, Setting("validation_size", (_VALIDATION_SIZE,), "", "")])


def _at(grid: Grid, values: dict[str, Any]) -> Grid:
    return replace(grid, settings=[own.pinned(values[own.key]) if own.key in values else own for own in grid.settings])


def _suggest(trial: Any, setting: Setting) -> Any:
    """Listed numbers are searched as a scale, and any other list as unrelated choices."""
    interval, values = setting.interval, setting.values
    if interval is None:
        if all(type(value) in (int, float) for value in values):
            return sorted(values)[trial.suggest_int(setting.key, 0, len(values) - 1)]
        return values[trial.suggest_categorical(setting.key, range(len(values)))]
    if isinstance(interval.low, int):
        return trial.suggest_int(setting.key, interval.low, interval.high, log=interval.log)
    value = trial.suggest_float(setting.key, interval.low, interval.high, log=interval.log)
    return min(max(float(f"{value:.{_DIGITS}g}"), interval.low), interval.high)


def _optuna() -> Any:
    return import_extra("optuna", "optuna")
