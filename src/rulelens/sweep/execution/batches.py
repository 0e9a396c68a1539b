"""Runs that share a black box, and the one function that every executor calls on them."""

import inspect
import sys
import time
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import sklearn
import yaml
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import ThreadpoolController

from rulelens.auditing import Measurement
from rulelens.auditing.assembly import assemble, heatmaps
from rulelens.auditing.extraction import extract_rules
from rulelens.auditing.source import Source
from rulelens.autologging import suspend_autologging
from rulelens.errors import InputError, describe
from rulelens.report.audit import Report
from rulelens.sweep.execution import building, measuring
from rulelens.sweep.execution.fitting import FittedBlackBox, examine, fit_blackbox
from rulelens.sweep.metrics import FinishedRun
from rulelens.sweep.runs import Product, Record, Run, Scale
from rulelens.sweep.versions import code_version, versions

_DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)


@dataclass(frozen=True)
class Fault:
    """An exception as text, since one that is sent to another process loses its traceback."""

    reason: str
    log: str = ""

    @classmethod
    def of(cls, error: Exception) -> Fault:
        return cls(describe(error), "".join(traceback.format_exception(error)))


@dataclass(frozen=True)
class Batch:
    """`paths` are where the user's own modules are. `blackbox` is the one that the runs share, once it is fitted.

    `deprecations` has a note for each deprecation warning from that fit.
    """

    runs: list[Run]
    paths: list[str]
    blackbox: FittedBlackBox | Fault | None = None
    deprecations: Sequence[str] = ()


def batched(runs: Iterable[Run], paths: list[str]) -> list[Batch]:
    shared: dict[str, list[Run]] = {}
    for run in runs:
        shared.setdefault(run.blackbox_key, []).append(run)
    return [Batch(members, paths) for members in shared.values()]


def without(batches: list[Batch], run_ids: set[str]) -> list[Batch]:
    rest = (replace(batch, runs=[run for run in batch.runs if run.id not in run_ids]) for batch in batches)
    return [batch for batch in rest if batch.runs]


def fitted(batch: Batch) -> Batch:
    sys.path += [path for path in batch.paths if path not in sys.path]
    if batch.blackbox is not None:
        return batch
    try:
        with limit_threads_and_warnings() as deprecations:
            blackbox = fit_blackbox(batch.runs[0])
            examine(batch.runs[0], blackbox)
        return replace(batch, blackbox=blackbox, deprecations=deprecations)
    except Exception as error:
        return replace(batch, blackbox=Fault.of(error))


def run_batch(batch: Batch) -> Iterator[Product]:
    """A product for each run. One that raises is a failure, and the rest go on."""
    batch = fitted(batch)
    blackbox = batch.blackbox
    assert blackbox is not None
    for run in batch.runs:
        if isinstance(blackbox, Fault):
            yield failure(run, blackbox)
            continue
        try:
            with limit_threads_and_warnings() as deprecations:
                product = _run(run, blackbox)
            product.record.details.notes.extend(dict.fromkeys([*batch.deprecations, *deprecations]))
        except Exception as error:
            product = failure(run, Fault.of(error))
        yield product


def failure(run: Run, fault: Fault) -> Product:
    files = {"config.yaml": _config(run), "error.txt": (fault.log or fault.reason).encode()}
    # What failed may be the very import by which its versions are found.
    return Product(Record(run, time.time(), {}, versions({}), error=fault.reason), files)


def _run(run: Run, blackbox: FittedBlackBox) -> Product:
    if code_version(run.config) != run.code:
        raise InputError("the code here is not the code that the sweep was planned with; run the command again")
    started = time.time()
    rules = extract_rules(building.extractor(run), blackbox.for_extraction, run.config["seed"])
    extracted = time.time()

    finished = blackbox.whole.finished_with(rules)
    built_in, own = measuring.measure(run, finished, blackbox)
    if blackbox.validated is not None:
        own.append(measuring.on_validation_rows(run, blackbox.validated.finished_with(rules), blackbox))
    measurements = [*built_in, *own]
    measuring.require_distinct(item.name for item in measurements)
    files = _artifacts(run, finished, [item for item in own if item.name in (run.config.get("metrics") or {})])
    record = Record(
        run=run,
        started=started - blackbox.seconds,
        versions=versions(run.config),
        metrics={item.name: item.value for item in measurements},
        scales={item.name: Scale(item.kind, item.better) for item in measurements},
        details=measuring.details(run, finished, blackbox, [item.name for item in own]),
        seconds={"blackbox": blackbox.seconds, "extractor": extracted - started, "rest": time.time() - extracted},
    )
    return Product(record, files)


def _artifacts(run: Run, finished: FinishedRun, own_metrics: list[Measurement]) -> dict[str, bytes]:
    # Imported late, because a driver that only plans and records need not load the plotting libraries.
    from rulelens.report.heatmap.raster import heatmap_png

    examination, predictions = finished.examination, finished.examination.predictions
    (coverage,) = heatmaps(examination)
    files = {
        "heatmap.png": heatmap_png(coverage, predictions.favorable, predictions.classes, name=run.name),
        "rules.pl": finished.rules.to_prolog().encode(),
        "rules.json": finished.rules.to_json().encode(),
        "config.yaml": _config(run),
    }
    if run.config["report"] and not finished.is_regression:
        columns = {"protected": tuple(grouping.name for grouping in predictions.population.protected)}
        table = run.config["dataset"].get("path") or run.choices["dataset"]
        source = Source(Path(table).name, model=run.choices["blackbox"], columns=columns, command=run.command)
        report = Report(**vars(assemble(examination, metrics=own_metrics, source=source)))
        files |= {"report.html": report.to_html().encode(), "report.json": report.to_json().encode()}
    if hasattr(finished.blackbox, "rules_"):
        files["model_rules.pl"] = finished.blackbox.rules_.to_prolog().encode()
    return files


def _config(run: Run) -> bytes:
    return yaml.dump(run.config, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), sort_keys=False).encode()


@contextmanager
def limit_threads_and_warnings() -> Iterator[list[str]]:
    """Run a block on one thread, with no warning printed. The yielded list gets a note for each deprecation on exit.

    More threads would compete with the other workers, and could sum in another order. The caller's filters for
    deprecations still apply, so `-W error::FutureWarning` fails the run.
    """
    deprecation_filters = [item for item in warnings.filters if item[2] in _DEPRECATIONS]
    unchecked = sklearn.config_context(skip_parameter_validation=True)  # The plan was validated as a whole.
    notes: list[str] = []
    with _thread_pools().limit(limits=1), warnings.catch_warnings(record=True) as caught, unchecked:
        warnings.resetwarnings()  # A forest sets up every filter again for each of its trees.
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", FutureWarning)
        warnings.filters[:0] = deprecation_filters  # type: ignore[index]
        with suspend_autologging():
            yield notes
    notes += dict.fromkeys(describe(warning.message) for warning in caught if isinstance(warning.message, Warning))


_thread_pools = cache(ThreadpoolController)

# A forest has Python work out its trees' signature five times for each tree, which is a sixth of a small fit.
for _tree in (DecisionTreeClassifier, DecisionTreeRegressor):
    _tree.__init__.__signature__ = inspect.signature(_tree.__init__)
