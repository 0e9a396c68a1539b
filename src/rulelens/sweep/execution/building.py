"""Make a run's parts from its configuration."""

import inspect
import pickle
import warnings
from annotationlib import Format
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from rulelens.auditing import Measurement
from rulelens.auditing.checking import Check
from rulelens.auditing.examination import built_in_checks
from rulelens.data import Dataset
from rulelens.data.datasets import ROW
from rulelens.errors import InputError, Unsuited, describe, unknown
from rulelens.models.encoding import CodedLabels, needs_codes, with_encoding
from rulelens.sweep.metrics.base import Metric
from rulelens.sweep.runs import Run
from rulelens.tables.columns import at_most

_NEVER_SKIPPED = ("fidelity", "impact", "rule_impact", "treatment")  # The leading metrics are theirs.
_EVERY_CHECK = "all"
_PROBE_ROW_COUNT = 500  # for a trial fit, which shows whether a black box takes infinite values


def create(group: str, config: dict[str, Any], **options: Any) -> Any:
    if not isinstance(config, dict) or not config.get("_target_"):
        raise InputError(f"the {group} has no _target_")
    try:
        return instantiate(config, _convert_="all", **options)
    except InstantiationException as error:
        cause = error.__cause__
        if isinstance(cause, InputError):
            raise cause from None
        raise InputError(f"cannot make the {group} {config['_target_']}: {describe(_root(cause or error))}") from None


def _root(error: BaseException) -> BaseException:
    """Hydra wraps what went wrong in an import."""
    while isinstance(error, ImportError) and error.__cause__:
        error = error.__cause__
    return error


def _shared(group: str, config: dict[str, Any], as_function: bool = False) -> Any:
    """Made once for all the runs of a process, so it must be copied before it is changed."""
    return _cached(group, pickle.dumps(config), as_function)  # JSON would turn the keys of {0: 1, 1: 5} into text.


@lru_cache(maxsize=256)
def _cached(group: str, config: bytes, as_function: bool) -> Any:
    return create(group, pickle.loads(config), _partial_=as_function)


def dataset(run: Run) -> Dataset:
    return _dataset(pickle.dumps(_get_dataset_config(run)), run.setting("max_rows"), run.data)


def _get_dataset_config(run: Run) -> dict[str, Any]:
    return {key: value for key, value in run.config["dataset"].items() if key != "subgroup"}


@lru_cache(maxsize=12)
def _dataset(config: bytes, max_rows: int | None, checksum: str) -> Dataset:
    data = create("dataset", pickle.loads(config))
    if not isinstance(data, Dataset):
        raise InputError(f"a dataset's _target_ must return a rulelens.data.Dataset, not {type(data).__name__}")
    if max_rows is not None:
        # The same sample for every seed, as a smaller data set would be.
        data = data.take(at_most(np.arange(len(data.y)), max_rows, seed=0))
    checked = Dataset.of(data.X, data.y, data.protected, data.unprivileged, data.privileged, data.favorable, data.bands)
    rows = pd.RangeIndex(len(checked.X), name=ROW)
    X, y = checked.X.set_axis(rows), checked.y.set_axis(rows)
    data = replace(checked, X=X, y=y, hidden=data.hidden, notes=data.notes)
    if checksum and data.checksum != checksum:
        raise InputError("the data changed after the sweep was planned; run the command again")
    return data


def check_infinite_values(run: Run) -> None:
    """Raise, with the row and the column, if the data set has an infinite feature that the black box rejects."""
    data = dataset(run)
    if not np.isinf(data.inputs.select_dtypes("floating").to_numpy(dtype=float, na_value=np.nan)).any():
        return
    source = create("dataset", _get_dataset_config(run))  # Its index still counts the rows that were left out.
    is_infinite = source.inputs.isin([np.inf, -np.inf])
    row, column = np.argwhere(is_infinite)[0]
    sample = source.take(np.union1d(at_most(np.arange(len(source.y)), _PROBE_ROW_COUNT, seed=0), [row]))
    try:
        with warnings.catch_warnings(action="ignore"):
            model(run, sample).fit(sample.X if run.config["mitigation"].get("_target_") else sample.inputs, sample.y)
    except ValueError as error:
        if "inf" not in str(error).lower():  # The runs will report it, unless only this small sample causes it.
            return
        row_number = (source.X.index[row] if source.X.index.name == ROW else row) + 1
        raise InputError(
            f"column {is_infinite.columns[column]!r} is infinite in data row {row_number}, and the black box takes "
            "only finite numbers; replace the value, or leave the cell empty"
        ) from error


def forget() -> None:
    """Files may have changed since this process last planned a sweep."""
    _dataset.cache_clear()
    _cached.cache_clear()


def perturbed(run: Run, data: Dataset) -> Dataset:
    """The data set is shared between runs, so the perturbation gets a copy that it may change in place."""
    own = replace(data, X=data.X.copy(deep=False), y=data.y.copy(deep=False))
    changed = _shared("perturbation", run.config["perturbation"], as_function=True)(own, run.config["seed"])
    if not isinstance(changed, Dataset):
        raise InputError(f"a perturbation must return a rulelens.data.Dataset, not {type(changed).__name__}")
    if len(changed.y) != len(changed.X):
        raise InputError(f"the perturbation gives {len(changed.X):,} rows but {len(changed.y):,} labels")
    return changed


def model(run: Run, data: Dataset) -> Any:
    """The black box, inside its mitigation if it has one; not yet fitted."""
    config = dict(run.config["blackbox"])
    regressor = config.pop("regressor", config.get("_target_"))
    encoding = config.pop("encoding", None)
    if data.favorable is None:
        if regressor is None:
            raise Unsuited(f"{run.choices['blackbox']} cannot predict amounts")
        config["_target_"] = regressor
    estimator = _seeded(_encoded(_estimator(config), encoding, data), run)
    return _mitigated(estimator, run, data) if run.config["mitigation"].get("_target_") else estimator


def _estimator(config: dict[str, Any]) -> Any:
    estimator = clone(_shared("black box", config), safe=False)
    if not hasattr(estimator, "fit"):
        raise InputError(f"the black box {config['_target_']} has no fit method")
    # scikit-learn has no public way to check parameters short of fitting.
    if hasattr(estimator, "_validate_params") and hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(f"blackbox: {error}") from None
    return estimator


def _encoded(estimator: Any, encoding: str | None, data: Dataset) -> Any:
    """The estimator behind what it needs to take the table's own columns and labels."""
    if not _follows_scikit_learn(estimator):
        if encoding not in (None, "raw"):
            raise InputError(f"encoding={encoding} needs a subclass of sklearn.base.BaseEstimator")
        return estimator
    is_pipeline = isinstance(estimator, Pipeline)
    if data.favorable is not None and needs_codes(estimator, data.y):
        if is_pipeline:  # A mitigation gives its weights to the last step.
            name, last = estimator.steps[-1]
            estimator.steps[-1] = name, CodedLabels(last)
        else:
            estimator = CodedLabels(estimator)
    return with_encoding(estimator, encoding or ("raw" if is_pipeline else "onehot"))


def _mitigated(estimator: Any, run: Run, data: Dataset) -> Any:
    if data.favorable is None:
        raise Unsuited("a mitigation needs a favourable outcome, which a regression target lacks")
    if not _follows_scikit_learn(estimator):
        raise Unsuited("a mitigation needs a subclass of sklearn.base.BaseEstimator")
    return clone(_shared("mitigation", run.config["mitigation"])).set_params(
        estimator=estimator,
        protected=data.protected,
        favorable=data.favorable,
        bands=data.bands,
        features=list(data.inputs),
        random_state=run.config["seed"],
    )


def _follows_scikit_learn(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__")


def extractor(run: Run) -> Any:
    made = clone(_shared("extractor", run.config["extractor"]))
    needs_seed = "random_state" in made.get_params() and "random_state" not in run.config["extractor"]
    return made.set_params(random_state=run.config["seed"]) if needs_seed else made


def own_metrics(run: Run) -> list[Metric]:
    metrics = []
    for name, (target, parameters) in _additions(run, "metrics").items():
        declared = target if isinstance(target, Metric) else Metric(name, target)
        if not callable(declared.function):
            raise InputError(f"metrics.{name} must be a function of a run, not {type(target).__name__}")
        metrics.append(replace(declared, name=name, function=_given(declared.function, parameters, f"metrics.{name}")))
    return metrics


def recordable_checks() -> list[Check]:
    return [check for check in built_in_checks() if check.in_sweeps]


def recorded_checks(run: Run) -> list[Check]:
    """The built-in checks whose metrics the run records."""
    checks = recordable_checks()
    optional = [check.name for check in checks if check.name not in _NEVER_SKIPPED]
    skipped = _named(run, "skip", "check to skip", optional)
    extra = _named(run, "extra_checks", "extra check", [_EVERY_CHECK, *optional])
    wants_all = _EVERY_CHECK in extra or run.config["report"]  # A report pays for them anyway.
    wanted = [check for check in checks if check.in_sweeps is True or wants_all or check.name in extra]
    return [check for check in wanted if check.name not in skipped]


def _named(run: Run, key: str, kind: str, known: list[str]) -> list[str]:
    """The key holds one name, or a list of them."""
    value = run.config.get(key, [])
    names = value if isinstance(value, list) else [value]
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return names


def own_checks(run: Run) -> tuple[Check, ...]:
    checks = []
    for name, (target, parameters) in _additions(run, "checks").items():
        if not isinstance(target, Check):
            raise InputError(f"checks.{name} is not a check; put @check(...) above its function")
        checks.append(replace(target, name=name, run=_given(target.run, parameters, f"checks.{name}")))
    return tuple(checks)


def _given(function: Any, parameters: dict[str, Any], key: str) -> Any:
    try:
        inspect.signature(function, annotation_format=Format.STRING).bind_partial(**parameters)
    except TypeError as error:
        raise InputError(f"{key} {error}") from None
    return partial(function, **parameters)


def _additions(run: Run, key: str) -> dict[str, tuple[Any, dict[str, Any]]]:
    """The user's own metrics or checks by their names, each as its target and its other parameters."""
    configs = run.config.get(key) or {}
    misshapen = InputError(f"name each of your {key} as in +{key}.NAME._target_=module.function")
    if not isinstance(configs, dict):
        raise misshapen
    found = {}
    for name, config in configs.items():
        if not isinstance(config, dict) or "_target_" not in config:
            raise misshapen
        Measurement(name, None)  # refuses a name that MLflow would not take
        parameters = {parameter: value for parameter, value in config.items() if parameter != "_target_"}
        try:
            found[name] = get_object(config["_target_"]), parameters
        except (ImportError, ValueError) as error:
            raise InputError(f"cannot load {key}.{name}, {config['_target_']}: {describe(_root(error))}") from None
    return found


def _seeded(estimator: Any, run: Run) -> Any:
    """Give the run's seed to every step that has none."""
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = {
        name: run.config["seed"] for name, value in params.items() if name.endswith("random_state") and value is None
    }
    return estimator.set_params(**unset) if unset else estimator
