"""Keep MLflow a mirror of a sweep's folder: its active runs are the rows of runs.csv, each exactly once."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from rulelens.errors import InputError, describe
from rulelens.mlflow_access import database_file, redact, tracking_uri
from rulelens.sweep.naming import distinct_names
from rulelens.sweep.runs import Record, digest
from rulelens.sweep.store import contents, experiments, links
from rulelens.sweep.store.contents import DESCRIPTION, IMAGES_TAG
from rulelens.sweep.store.experiments import ID_TAG
from rulelens.sweep.store.folder import Folder
from rulelens.sweep.store.journal import write_ahead
from rulelens.sweep.store.writers import Writers
from rulelens.sweep.store.writing import Tracked, Writer

LONGEST_TAG = contents.LONGEST_TAG
_LONGEST_CAUSE = 200  # characters of MLflow's own error
_CONTENT, _FILES = "rulelens.content", "rulelens.files"  # tags of a comparison


class Tracker:
    """Decides what MLflow lacks. After a fault it keeps the reason and writes no more; the next sweep catches up.

    A SQLite store takes one writer, and is written at once. Any other is written in the background, by as many
    processes as `writers`, and only `mirror` waits for those.

    If the user has not asked for runs to be recorded, it makes no new store, and
    sends a server no sweep that is new to it.
    """

    def __init__(self, folder: Folder, unasked: bool = False, writers: int = 1) -> None:
        self.folder, self._unasked, self._writer_count = folder, unasked, writers
        self.fault: str | None = None
        self._client: Any = None
        self._experiment: str | None = None
        self._known: dict[str, list[Tracked]] = defaultdict(list)  # by the id in runs.csv
        self._background: ThreadPoolExecutor | None = None
        self._writers: Writers | None = None
        self._opened = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Runs that still wait for their turn are left to the next tracker."""
        if self._background is not None:
            self._background.shutdown(cancel_futures=True)
        self._opened.close()

    @property
    def is_in_background(self) -> bool:
        return self._background is not None and self.fault is None

    def record(self, record: Record, replaces: Record | None = None) -> None:
        if database_file() is not None:
            self._record_new(record, replaces)
            return
        if self._background is None:
            import_module("mlflow")  # An import changes the warnings' filters, which is unsafe beside another thread.
            self._background = ThreadPoolExecutor(1)
        self._background.submit(self._record_new, record, replaces)

    def mirror(self, records: list[Record]) -> None:
        """Make these the active runs. Any others are kept, among MLflow's deleted ones."""
        if self._background is not None:
            self._background.submit(lambda: None).result()  # Its one thread takes the work in order.
        with self._guard():
            if self._is_open():
                self._collect(everything=True)
                names = distinct_names([record.run for record in records])
                for record in records:
                    self._record(record, names[record.run.id])
                self._collect(everything=True)
                for run_id in self._known.keys() - names.keys():
                    self._retire(run_id)

    def record_comparison(self, summary: str, files: Sequence[Path]) -> None:
        """`summary` is Markdown that fits in a tag."""
        with self._guard():
            if self._is_open():
                self._record_comparison(summary, files)

    def directions(self) -> str | None:
        """How to see the sweep in MLflow, if it is there."""
        return None if self.fault or self._experiment is None else links.directions(self._experiment)

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # MLflow passes on the errors of HTTP, SQL and the disk as they come.
            # Redacted before it is cut short, or half of a password could be left.
            cause = describe(InputError(redact(str(error))))[:_LONGEST_CAUSE]
            self.fault = redact(f"MLflow at {tracking_uri()} failed: {cause}")

    def _is_open(self) -> bool:
        if self.fault is None and self._client is None:
            self._open()
        return self.fault is None and self._experiment is not None

    def _open(self) -> None:
        file = database_file()
        if self._unasked and file is not None and not file.exists():
            return
        self._client = experiments.open_client()
        if file is not None:
            self._opened.enter_context(write_ahead(file))
        may_create = file is not None or not self._unasked
        self._experiment = experiments.experiment_of(self._client, self.folder, create=may_create)
        if self._experiment is None:
            return
        if file is None and self._writer_count > 1:
            self._writers = Writers(self._writer_count, self._experiment, self.folder)
            self._opened.callback(self._writers.close)
        links.furnish(self._client, self._client.get_experiment(self._experiment))
        for run in experiments.search(self._client, self._experiment):
            if ID_TAG in run.data.tags:
                self._known[run.data.tags[ID_TAG]].append(Tracked.of(run))

    @property
    def _writer(self) -> Writer:
        assert self._experiment is not None
        return Writer(self._client, self._experiment, self.folder)

    def _record_new(self, record: Record, replaces: Record | None) -> None:
        with self._guard():
            if self._is_open():
                self._record(record, record.run.name)
                if replaces is not None and replaces.run.id != record.run.id:
                    self._retire(replaces.run.id)

    def _record(self, record: Record, name: str) -> None:
        client, run, status = self._client, record.run, record.status.upper()
        # An earlier attempt has another start. A request that was retried can have opened this one twice.
        same = [tracked for tracked in self._known[run.id] if tracked.start == contents.start(record)]
        own = max(same, key=lambda tracked: (tracked.status == status, tracked.active), default=None)
        if own is None:
            self._add(record, name)
            return
        if not own.active:
            client.restore_run(own.run_id)
            own.active = True
        self._retire(run.id, but=own)

        # A name that the user chose in the UI stays.
        if name not in (own.name, run.name) and own.name.startswith(run.name):
            client.update_run(own.run_id, name=name)
        lacks_previews = record.error is None and not own.has_previews  # An earlier release recorded it.
        if own.status != status:
            self._writer.finish(record, own)
        elif lacks_previews or _lost_its_files(own):
            self._writer.upload(record, own)
        if lacks_previews:
            client.set_tag(own.run_id, IMAGES_TAG, "True")
            own.has_previews = True

    def _add(self, record: Record, name: str) -> None:
        self._retire(record.run.id)
        if self._writers is not None and self._writers.take(record, name):
            self._collect()
        else:
            self._known[record.run.id].append(self._writer.add(record, name))

    def _collect(self, everything: bool = False) -> None:
        if self._writers is not None:
            for run_id, tracked in self._writers.added(everything):
                self._known[run_id].append(tracked)

    def _retire(self, run_id: str, but: Tracked | None = None) -> None:
        for tracked in self._known[run_id]:
            if tracked.active and tracked is not but:
                self._client.delete_run(tracked.run_id)
                tracked.active = False

    def _record_comparison(self, summary: str, files: Sequence[Path]) -> None:
        """In an experiment of their own, so that a sweep's experiment holds its runs and nothing else."""
        client, table = self._client, self.folder.path / "runs.csv"
        sweep = client.get_experiment(self._experiment)
        files = [*files, table]
        checksums = {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
        content = digest(sweep.name, summary, checksums)
        experiment = experiments.comparisons_experiment(client)
        earlier = experiments.search(client, experiment, f"tags.`rulelens.sweep` = '{self._experiment}'")
        run = next((run for run in earlier if run.info.lifecycle_stage == "active"), None)
        if run is None:
            run = client.create_run(experiment, None, {"rulelens.sweep": self._experiment}, sweep.name)
        info = run.info
        if info.status != "FINISHED" or run.data.tags.get(_CONTENT) != content or _lost_its_files(info):
            self._replace_files(run, files)
            client.set_tag(info.run_id, DESCRIPTION, summary)
            client.set_tag(info.run_id, _CONTENT, content)
            client.update_run(info.run_id, name=sweep.name)
            client.set_terminated(info.run_id)
        links.furnish(client, sweep, comparison=links.comparison_page(info))

    def _replace_files(self, run: Any, files: Sequence[Path]) -> None:
        """Only what the last comparison put there is removed, so that a file of the user's stays."""
        client, info = self._client, run.info
        if _FILES in run.data.tags:
            earlier = json.loads(run.data.tags[_FILES])
        else:  # An earlier release kept no list, and only its figures came and went.
            earlier = [file.path for file in client.list_artifacts(info.run_id) if file.path.endswith(".png")]
        names = [file.name for file in files]
        for stale in set(earlier) - set(names):
            with suppress(Exception):  # Not every store lets its clients delete.
                _repository(info).delete_artifacts(stale)
        client.set_tag(info.run_id, _FILES, json.dumps(names))
        for file in files:
            client.log_artifact(info.run_id, str(file))


def _lost_its_files(info: Any) -> bool:
    """Only a store on disk is looked at; asking a server about each run would take as long as recording it."""
    return info.artifact_uri.startswith("file:") and not experiments.local_path(info.artifact_uri).exists()


def _repository(info: Any) -> Any:
    """The client has no call to delete an artifact."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(info.artifact_uri, tracking_uri())
