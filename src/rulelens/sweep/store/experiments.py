"""The MLflow store: where it is, opening it, and which of its experiments belongs to a sweep's folder."""

import getpass
import os
import re
import socket
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from rulelens.mlflow_access import DEFAULT_FILE, database_file, tracking_uri
from rulelens.sweep.runs import digest
from rulelens.sweep.store.folder import Folder
from rulelens.sweep.store.journal import discard_log

FORMAT = 1
ID_TAG = "rulelens.id"
COMPARISONS = "rulelens comparisons"

_FOLDER_ID, _FOLDER, _PLACE = "rulelens.folder_id", "rulelens.folder", "rulelens.place"


def open_client() -> Any:
    from mlflow import MlflowClient

    file = database_file()
    if file is None:
        return MlflowClient(tracking_uri())
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        if not file.exists():
            discard_log(file)
            create_store(file)
        client = MlflowClient(tracking_uri())
        _follow_move(file)
        return client


def create_store(file: Path) -> None:
    """Built aside and then moved, since a store whose creation is cut short cannot be opened again."""
    from mlflow import MlflowClient

    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        MlflowClient(f"sqlite:///{draft}").search_experiments(max_results=1)
        draft.rename(file)
    finally:
        draft.unlink(missing_ok=True)


def _follow_move(file: Path) -> None:
    """Point a store at its artifacts if the two were moved. MLflow keeps absolute paths, and has no call for this."""
    with closing(sqlite3.connect(file, timeout=60)) as database, database:
        ours = "select experiment_id, artifact_location from experiments where artifact_location like 'file:%'"
        for experiment, old in database.execute(ours).fetchall():
            found = re.fullmatch(r".*/mlartifacts/([0-9a-f]{16})", old)
            if found is None:
                continue
            home = _artifacts() / found[1]
            if home.as_uri() == old or (not home.exists() and local_path(old).exists()):
                continue
            values = {"old": old, "new": home.as_uri(), "id": experiment}
            database.execute("update experiments set artifact_location = :new where experiment_id = :id", values)
            database.execute(
                "update runs set artifact_uri = replace(artifact_uri, :old, :new) where experiment_id = :id", values
            )


def local_path(uri: str) -> Path:
    return Path(unquote(urlsplit(uri).path))


def search(client: Any, experiment: str, where: str = "") -> Iterator[Any]:
    """An experiment's runs, those that are out of view included."""
    from mlflow.entities import ViewType

    token = None
    while True:
        page = client.search_runs([experiment], where, ViewType.ALL, max_results=1_000, page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def comparisons_experiment(client: Any) -> str:
    with _naming_lock():
        found = client.get_experiment_by_name(COMPARISONS)
        return _create(client, COMPARISONS) if found is None else _restored(client, found)


def experiment_of(client: Any, folder: Folder, create: bool) -> str | None:
    """The folder's own experiment. It follows the folder through a move; a copy of the folder gets another."""
    with _naming_lock():
        found = _find(client, folder)
        if found is None and not create:
            return None
        experiment = _create(client, _free_name(client, folder)) if found is None else _restored(client, found)
        _claim(client, experiment, folder)
        return experiment


def _find(client: Any, folder: Folder) -> Any:
    own = _tagged(client, _FOLDER_ID, folder.id())
    if own is not None:
        before = Folder((_root() / own.tags[_FOLDER]).resolve())
        if before == folder or not before.has_id(folder.id()):
            return own
        folder.id(renew=True)  # The original is still there, so this is a copy.

    # The folder that was here before is gone, or has been renamed to make way for this one.
    earlier = _tagged(client, _PLACE, _place(folder))
    if earlier is not None:
        siblings = (Folder(path) for path in folder.path.parent.iterdir() if path != folder.path)
        renamed = next((sibling for sibling in siblings if sibling.has_id(earlier.tags[_FOLDER_ID])), None)
        if renamed is None:
            return earlier
        _claim(client, _restored(client, earlier), renamed)

    # An experiment in format 1 has only its name, and so has one that the user made beforehand.
    named = client.get_experiment_by_name(folder.path.name)
    if named is None or _FOLDER_ID in named.tags or named.name == COMPARISONS:
        return None
    recorded = [run.data.tags.get(ID_TAG) for run in search(client, named.experiment_id)]
    is_unused = not recorded and named.lifecycle_stage == "active"
    return named if is_unused or any(folder.has(run_id) for run_id in recorded if run_id) else None


def _claim(client: Any, experiment: str, folder: Folder) -> None:
    found = client.get_experiment(experiment)
    if _FOLDER in found.tags and Path(found.tags[_FOLDER]).name != folder.path.name:
        client.rename_experiment(experiment, _free_name(client, folder))
    tags = {_FOLDER: _location(folder), _PLACE: _place(folder), _FOLDER_ID: folder.id(), "rulelens.format": str(FORMAT)}
    for key, value in tags.items() - found.tags.items():
        client.set_experiment_tag(experiment, key, value)


def _tagged(client: Any, key: str, value: str) -> Any:
    from mlflow.entities import ViewType

    found = client.search_experiments(ViewType.ALL, filter_string=f"tags.`{key}` = '{value}'")
    return next((experiment for experiment in found if {_FOLDER, _FOLDER_ID} <= experiment.tags.keys()), None)


def _free_name(client: Any, folder: Folder) -> str:
    name = folder.path.name
    usual = (name, f"{folder.path.parent.name}/{name}")
    free = (own for own in usual if own != COMPARISONS and client.get_experiment_by_name(own) is None)
    return next(free, f"{name} ({folder.id()[:6]})")


def _create(client: Any, name: str) -> str:
    served = tracking_uri().startswith(("http", "databricks"))
    # The tag makes the UI open on the runs, not on its pages for language models.
    tags = {"mlflow.experimentKind": "custom_model_development", "rulelens.format": str(FORMAT)}
    return client.create_experiment(name, None if served else (_artifacts() / digest(name)).as_uri(), tags)


def _restored(client: Any, experiment: Any) -> str:
    if experiment.lifecycle_stage != "active":
        client.restore_experiment(experiment.experiment_id)
    return experiment.experiment_id


def _root() -> Path:
    return (database_file() or DEFAULT_FILE.resolve()).parent


def _artifacts() -> Path:
    return _root() / "mlartifacts"


def _location(folder: Folder) -> str:
    """Relative to a store on disk, so that it stays true when the whole project moves."""
    return os.path.relpath(folder.path, _root()) if database_file() else str(folder.path)


def _place(folder: Folder) -> str:
    """On a shared server, two people's folders may have the same path."""
    return digest(_location(folder), None if database_file() else [getpass.getuser(), socket.gethostname()])


def _naming_lock() -> FileLock:
    """Two sweeps that create an experiment at once would clash. One file serves all of a user's stores."""
    return FileLock(Path(tempfile.gettempdir()) / f"rulelens-{digest(getpass.getuser())}.lock")
