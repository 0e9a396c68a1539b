"""Check every run of a plan before any starts, and give each its identity."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from sklearn.base import is_classifier, is_regressor

from rulelens.auditing.examination import with_built_in
from rulelens.errors import InputError, Unsuited, check_number, check_whole, describe, unknown
from rulelens.sweep import versions
from rulelens.sweep.execution import building, measuring
from rulelens.sweep.execution.planting import CONTROLS
from rulelens.sweep.runs import NEUTRAL, Run, digest
from rulelens.sweep.store.table import LEADING_METRICS

_LARGEST_SEED = 2**32 - 1  # that scikit-learn takes
_FEWEST_ROWS, _MOST_FOR_VALIDATION = 20, 0.9
_GROUPS = ("real", *CONTROLS)


def validate(runs: list[Run]) -> tuple[list[Run], Counter[str]]:
    """The runs that can be made, and how many were skipped for each reason. Raises for an impossible value."""
    building.forget()
    versions.forget()
    _additions(runs[0])  # They cannot be swept, so every run has the same.
    verdicts: dict[str, str | None] = {}
    valid, skipped = [], Counter[str]()
    for run in runs:
        _settings(run)
        reasons = []
        for groups, test in _TESTS.items():
            # Many runs have the same part on the same data, and it is tested once.
            key = digest(
                groups, run.config["dataset"], run.setting("max_rows"), [run.config[group] for group in groups]
            )
            if key not in verdicts:
                verdicts[key] = _reason_to_skip(run, groups, test)
            reasons.append(verdicts[key])
        reason = next(filter(None, reasons), None)
        if reason:
            skipped[reason] += 1
        else:
            valid.append(replace(run, data=building.dataset(run).checksum, code=versions.code_version(run.config)))
    if not valid:
        raise InputError(f"nothing to run: {next(iter(skipped))}")
    return valid, skipped


def _settings(run: Run) -> None:
    check_whole("seed", run.config["seed"], 0, _LARGEST_SEED)
    check_number("test_size", run.config["test_size"], 0.01, 0.99)
    check_whole("queries", run.config["queries"], 1)
    check_whole("max_rows", run.setting("max_rows"), _FEWEST_ROWS, optional=True)
    check_number("validation_size", run.setting("validation_size"), 0, _MOST_FOR_VALIDATION)
    if run.setting("groups") not in _GROUPS:
        raise unknown("groups", run.setting("groups"), _GROUPS)
    if run.setting("objective") != NEUTRAL["objective"] and not run.setting("validation_size"):
        raise InputError("objective is measured on validation rows; add validation_size=0.2, or hydra/sweeper=optuna")


def _additions(run: Run) -> None:
    building.recorded_checks(run)
    with_built_in(building.own_checks(run))
    built_in = {*LEADING_METRICS, *(metric.name for metric in measuring.built_in_metrics())}
    measuring.require_distinct([*built_in, *(metric.name for metric in building.own_metrics(run))])


def _reason_to_skip(run: Run, groups: tuple[str, ...], test: Callable[[Run], None]) -> str | None:
    building.dataset(run)
    chosen = " ".join(f"{group}={run.choices[group]}" for group in groups if run.choices[group] != "none")
    try:
        test(run)
    except Unsuited as reason:
        return f"dataset={run.choices['dataset']} {chosen}: {reason}"
    except Exception as error:  # A user's own part may raise anything.
        raise InputError(f"{chosen}: {describe(error)}") from None
    return None


def _perturbation(run: Run) -> None:
    data = building.perturbed(run, building.dataset(run))
    _ = data.pair  # raises if the perturbation has removed either group


def _model(run: Run) -> None:
    data = building.dataset(run)
    model = building.model(run, data)
    if hasattr(model, "__sklearn_tags__"):
        if data.favorable is None and is_classifier(model):
            raise Unsuited("the black box is not a regressor")
        if data.favorable is not None and is_regressor(model):
            raise Unsuited("the black box is not a classifier")
    if run.config["mitigation"].get("_target_"):
        model.check()
        model.check_classes(data.y.nunique())
    building.check_infinite_values(run)


def _extractor(run: Run) -> None:
    extractor = building.extractor(run)
    if hasattr(extractor, "check"):
        extractor.check()
        extractor.check_task(regression=building.dataset(run).favorable is None)


_TESTS = {("perturbation",): _perturbation, ("blackbox", "mitigation"): _model, ("extractor",): _extractor}
