import gc
import os
import shutil
import sys
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Some tests start ONNX Runtime themselves.
os.environ["OMP_NUM_THREADS"] = "1"  # the tests already use every core
# An unwritable cache makes a download fail before any request, and hides the user's cache.
os.environ["RULELENS_DATA_HOME"] = os.devnull
# A new interpreter, such as a sweep's worker, does not inherit pytest's filters.
os.environ["PYTHONWARNINGS"] = "error::DeprecationWarning,error::FutureWarning,ignore:codecs.open:DeprecationWarning"
gc.set_threshold(50_000)  # as the command does, and for the same reason

LONGEST = [
    "test_report",
    "test_ui",
    "test_survival",
    "test_executors",
    "test_studies",
    "test_docs",
    "test_mirror",
    "test_sweeps",
]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=100, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


pytest.register_assert_rewrite("support")


def pytest_collection_modifyitems(items):
    """A long test that started last would leave the other cores idle."""
    items.sort(key=lambda item: LONGEST.index(item.path.stem) if item.path.stem in LONGEST else len(LONGEST))


def pytest_collection_finish():
    gc.freeze()  # The libraries are loaded by now, and stay.


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # A command adds the user's folders to it.
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="session", autouse=True)
def _stores_are_copied(tmp_path_factory):
    """MLflow takes a second to make a store, so each process makes one. Commands in new processes make their own."""
    from rulelens.sweep.store import experiments

    create_store, first = experiments.create_store, tmp_path_factory.mktemp("store") / "mlflow.db"

    def copy(file):
        if not first.exists():
            create_store(first)
        shutil.copy(first, file)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(experiments, "create_store", copy)
        yield


@pytest.fixture(scope="session", autouse=True)
def _compositions_are_kept():
    """Hydra takes a tenth of a second to compose, so each process asks it once about the same files and overrides."""
    from rulelens.sweep.planning.catalogue import Catalogue

    compose, kept = Catalogue.compose, {}

    def compose_once(catalogue, overrides):
        own = [
            {file.relative_to(root): file.read_bytes() for file in sorted(root.rglob("*.yaml"))}
            for root in catalogue._roots[:-1]
        ]
        key = repr([overrides, own])
        if key not in kept:
            kept[key] = compose(catalogue, overrides)
        config, hydra = deepcopy(kept[key])
        hydra["runtime"]["cwd"] = str(Path.cwd())
        return config, hydra

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Catalogue, "compose", compose_once)
        yield


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright
    from support import need

    path = need("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)
