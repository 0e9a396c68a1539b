"""Links into MLflow's UI, the view that they open, and where a UI is serving."""

import getpass
import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from filelock import FileLock, Timeout

from rulelens.mlflow_access import database_file, redact, tracking_uri
from rulelens.sweep.runs import digest
from rulelens.sweep.store.contents import DESCRIPTION, IMAGE_KEY

# MLflow applies a link's view once, and only this button writes it to the browser's storage, which a reload reads.
KEEP_COLUMNS = 'Press "Override saved view" there once, or MLflow drops the metric columns at a reload or Back.'

_USUAL_PORT = 5000  # that of `rulelens ui`
_MODE = "workflowType=machine_learning"  # Without it, the UI shows its pages for language models.
_VIEW_KEY = "rulelens"
_METRICS = ("fidelity", "n_rules", "di_data", "di_blackbox", "di_rules", "uses_protected", "treatment_flagged")
_WIDTHS = {  # in pixels
    "attributes.`Run Name`": 420,
    **{f"metrics.`{name}`": max(90, 30 + 8 * len(name)) for name in _METRICS},
    "attributes.`Dataset`": 220,
}
_GRID_HEIGHT = 1_000  # pixels
_GRID = {"uuid": "grid", "type": "IMAGE", "imageKeys": [IMAGE_KEY], "step": 0, "showRunParams": False}
# The state that MLflow saves for a view. Without it the table shows no metrics, and the heatmaps are the last chart.
_VIEW = {
    "selectedColumns": list(_WIDTHS)[1:],
    "columnOrder": ["0", *_WIDTHS],
    "columnWidths": _WIDTHS,
    "compareRunCharts": [_GRID | {"metricSectionId": "heatmaps"}],
    "compareRunSections": [
        {"uuid": "heatmaps", "name": "Heatmaps", "display": True, "columns": 1, "cardHeight": _GRID_HEIGHT},
        {"uuid": "metrics", "name": "Model metrics", "display": True},
    ],
    "isAccordionReordered": True,  # or MLflow sorts the sections by name
}
_OUR_LINKS = re.compile(r"\[Runs\]\(#/[^)]*\)( · \[\w+\]\(#/[^)]*\))*")


def runs_page(experiment: str) -> str:
    """Like every page here, it is relative to the UI's address, so that it holds on any port."""
    return f"#/experiments/{experiment}/runs?{_MODE}&viewStateShareKey={_VIEW_KEY}"


def comparison_page(info: Any) -> str:
    """Its README.md, since a run's own page folds all of the leaderboard's rows away."""
    return f"#/experiments/{info.experiment_id}/runs/{info.run_id}/artifacts/README.md?{_MODE}"


def furnish(client: Any, experiment: Any, comparison: str | None = None) -> None:
    """Give a sweep's experiment its view, and links in its description, which shows above each of its pages."""
    view = {"name": "rulelens", "createdAt": experiment.creation_time or 0, "state": json.dumps(_VIEW)}
    tags = {
        f"mlflow.sharedViewState.{_VIEW_KEY}": json.dumps(view),
        DESCRIPTION: _description(experiment, comparison),
    }
    for key, value in tags.items() - experiment.tags.items():
        client.set_experiment_tag(experiment.experiment_id, key, value)


def _description(experiment: Any, comparison: str | None) -> str:
    """What the user wrote stays, and so does the link to an earlier comparison."""
    text = experiment.tags.get(DESCRIPTION, "")
    page = runs_page(experiment.experiment_id)
    links = f"[Runs]({page}) · [Heatmaps]({page}&compareRunsMode=CHART)"
    if not _OUR_LINKS.search(text):
        text = f"{links}\n\n{text}".rstrip()
    if comparison is None:
        return text
    return _OUR_LINKS.sub(f"{links} · [Comparison]({comparison})", text, count=1)


def directions(experiment: str) -> str:
    """A sweep's link, and the steps that are left to the user."""
    if tracking_uri().startswith("databricks"):
        return f"In MLflow, it is experiment {experiment} of your Databricks workspace."
    address = tracking_server() or _own_server()
    page = runs_page(experiment)
    if address is None:
        return f"In MLflow, once you have typed `rulelens ui`: {local_address(_USUAL_PORT)}/{page}\n{KEEP_COLUMNS}"
    return f"In MLflow: {address}/{page}\n{KEEP_COLUMNS}"


def local_address(port: int) -> str:
    return f"http://127.0.0.1:{port}"


def tracking_server() -> str | None:
    """Its address without any credentials, if the runs go to a server."""
    if not tracking_uri().startswith("http"):
        return None
    parts = urlsplit(tracking_uri())
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def _own_server() -> str | None:
    """The address of a `rulelens ui` that is serving this store."""
    for mark in sorted(Path(tempfile.gettempdir()).glob(_mark_name("*"))):
        try:
            with FileLock(mark, timeout=0):
                continue  # Its server was killed.
        except Timeout:
            return local_address(int(mark.stem.rpartition("-")[2]))
    return None


@contextmanager
def announced(port: int) -> Iterator[None]:
    """Tell sweeps that their store is served on this port. A lock dies with its process, so it is never out of date.

    A port that answers would not do, since it may serve another project's store, or be another program's.
    """
    mark = Path(tempfile.gettempdir()) / _mark_name(str(port))
    with FileLock(mark):
        try:
            yield
        finally:
            mark.unlink(missing_ok=True)


def _mark_name(port: str) -> str:
    store = database_file() or redact(tracking_uri())
    return f"rulelens-ui-{digest(getpass.getuser(), store)}-{port}.lock"
