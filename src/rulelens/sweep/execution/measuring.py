"""Gather a finished run's metrics, and the details that its record keeps."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rulelens.auditing import Measurement
from rulelens.auditing.checks.common.gaps import DIGITS
from rulelens.auditing.disclosure import disclosed
from rulelens.discovery import parts_in
from rulelens.errors import InputError, describe_with_line, unknown
from rulelens.fairness.coverage import Coverage
from rulelens.sweep.execution import building
from rulelens.sweep.execution.fitting import FittedBlackBox
from rulelens.sweep.metrics.base import SOURCES, THE_ATTRIBUTE, FinishedRun, Metric
from rulelens.sweep.runs import NEUTRAL, Details, Run
from rulelens.sweep.store.table import LEADING_SETTINGS, TRAILING
from rulelens.tables.columns import factorize
from rulelens.tables.readability import MIN_CELL

_PROBES = 500  # rows on which the lists of different seeds are compared
_MOST_RULES_COUNTED = 25  # as many as a heatmap shows
_UNMATCHED = "Accuracy on the true labels is undefined, as the perturbation did not keep the rows' index."
_IDLE = "changed no label and no value. Its rate may round to no rows, or no row may be of the kind that it changes."
_TINY = f"The figures by group are undefined, as one of the two groups has under {MIN_CELL} people."
_OTHER_COLUMNS = {*LEADING_SETTINGS, *TRAILING, *NEUTRAL, "seed", "status", "best", "test_size", "queries"}
_OTHER_COLUMNS |= {"seconds", "seeds", "repeats", "failed"}  # of the leaderboard


@cache
def built_in_metrics() -> tuple[Metric, ...]:
    return tuple(parts_in("rulelens.sweep.metrics", Metric))


def measure(run: Run, finished: FinishedRun, fitted: FittedBlackBox) -> tuple[list[Measurement], list[Measurement]]:
    """The built-in measurements, and the user's own."""
    results = [finished.result(check.name) for check in building.recorded_checks(run)]
    built_in = [item for result in results for item in result.metrics]
    if len(results) == len(building.recordable_checks()):  # With a check left out, a pass would not be the audit's.
        built_in.append(Measurement("audit_flagged", any(own.flagged for own in results), "yes_no", better="lower"))
        evidence = round(math.hypot(*(own.evidence for own in results)), DIGITS)
        built_in.append(Measurement("audit_evidence", evidence, better="lower"))
    built_in += filter(None, (metric.measure(finished) for metric in built_in_metrics()))
    built_in.append(Measurement("rows_changed", fitted.changed, "count"))
    return built_in, [*_of_own_checks(finished), *measure_own(finished, building.own_metrics(run))]


def on_validation_rows(run: Run, finished: FinishedRun, fitted: FittedBlackBox) -> Measurement:
    """The run's objective. `finished` has only the validation rows."""
    name = run.setting("objective")
    names = []
    for item in _lazily(run, finished, fitted, name):
        if item.name == name:
            return replace(item, name=f"validation_{name}")
        names.append(item.name)
    raise unknown("objective", name, sorted(set(names)))


def _lazily(run: Run, finished: FinishedRun, fitted: FittedBlackBox, wanted: str) -> Iterator[Measurement]:
    """The quickest first, since a search needs only one of them."""
    metrics = (*built_in_metrics(), *building.own_metrics(run))
    yield from measure_own(finished, [metric for metric in metrics if metric.name == wanted])
    for check in sorted(building.recorded_checks(run), key=lambda check: not check.reads_rules):
        yield from finished.result(check.name).metrics
    built_in, own = measure(run, finished, fitted)
    yield from (*built_in, *own)


def measure_own(run: FinishedRun, metrics: Sequence[Metric]) -> Iterator[Measurement]:
    for metric in metrics:
        try:
            measurement = metric.measure(run)
        except Exception as error:  # A user's own function may raise anything.
            raise InputError(
                f"the metric {metric.name} failed: {describe_with_line(error, metric.function)}"
            ) from error
        if measurement is not None:
            yield measurement


def _of_own_checks(run: FinishedRun) -> Iterator[Measurement]:
    for check in run.examination.own_checks:
        result = disclosed(run.examination, check, THE_ATTRIBUTE)
        yield from result.metrics
        if check.can_flag:
            yield Measurement(f"{check.name}_flagged", result.flagged, "yes_no", better="lower")


def require_distinct(names: Iterable[str]) -> None:
    """Raise if two metrics, or a metric and another column of runs.csv, have one name."""
    taken = set(_OTHER_COLUMNS)
    for name in names:
        if name in taken:
            raise InputError(f"a sweep already has a column {name}; give the metric another name")
        taken.add(name)


def details(planned: Run, run: FinishedRun, fitted: FittedBlackBox, own_metrics: list[str]) -> Details:
    clean, data, examination = run.clean, run.data, run.examination
    notes = [*clean.notes, *getattr(run.blackbox, "notes_", [])]
    for name, reason in examination.predictions.population.left_out.items():
        notes.append(f"No rule tests {name}: {reason}.")
    if fitted.changed == 0 and planned.config["perturbation"].get("rate") != 0:
        notes.append(f"The perturbation {planned.choices['perturbation']} {_IDLE}")
    if run.true_labels is None:
        notes.append(_UNMATCHED)
    if run.has_tiny_group:
        notes.append(_TINY)
    results = [disclosed(examination, check, THE_ATTRIBUTE) for check in examination.own_checks]
    common = Details(
        rules=str(run.rules),
        compares=f"{data.protected}: {data.unprivileged} against {data.privileged}",
        rows=len(clean.X),
        schema={str(name): str(values.dtype) for name, values in (*clean.X.items(), (clean.y.name, clean.y))},
        features=sorted({name for rule in run.rules for name in rule.features}),
        notes=notes,
        findings=[f"{finding.level}: {finding.text}" for result in results for finding in result.findings],
        own_metrics=own_metrics,
        fingerprints=fitted.fingerprints,
        model_rules=str(run.blackbox.rules_) if hasattr(run.blackbox, "rules_") else None,
    )
    if run.is_regression or run.has_tiny_group:
        return common

    pair = list(data.pair)
    selected = {source: data.groups.tally(run.outcomes(source) == data.favorable, 2)[pair, 1] for source in SOURCES}
    first = run.predictions.explained.first
    on_test_rows = Coverage.of(run.rules, first[run.test], data.groups.take(run.test))
    return replace(
        common,
        decisions=_probed(run, fitted),
        sizes=data.groups.sizes[pair].tolist(),
        selected={source: counts.tolist() for source, counts in selected.items()},
        test_counts=on_test_rows.counts[:_MOST_RULES_COUNTED, pair].tolist(),
    )


def _probed(run: FinishedRun, fitted: FittedBlackBox) -> str | None:
    """The rules' decisions on rows that are the same for every seed, as a character each."""
    clean, origins = run.clean, fitted.planted.origins
    rows = np.random.default_rng(0).permutation(len(clean.X))[:_PROBES]
    if origins is not None and np.array_equal(origins, np.arange(len(clean.X))):
        outcomes = run.outcomes("rules")[rows]
    elif set(run.data.X) <= set(clean.X):
        outcomes = run.rules.predict(clean.X.iloc[rows])
    else:
        return None
    symbols = {label: chr(ord("0") + code) for code, label in enumerate(factorize(clean.y)[1])}
    return "".join(symbols.get(outcome, "-") for outcome in outcomes.tolist())
