"""Write one run to MLflow. The driver and the writers' processes both do it this way."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rulelens.sweep.runs import Record
from rulelens.sweep.store import contents
from rulelens.sweep.store.contents import IMAGES_TAG
from rulelens.sweep.store.experiments import local_path
from rulelens.sweep.store.folder import Folder


@dataclass
class Tracked:
    """What the store holds of a run, kept up to date as it is written."""

    run_id: str
    name: str
    start: int
    status: str
    artifact_uri: str
    active: bool
    has_previews: bool

    @classmethod
    def of(cls, run: Any) -> Tracked:
        info = run.info
        active = info.lifecycle_stage == "active"
        has_previews = IMAGES_TAG in run.data.tags
        return cls(info.run_id, info.run_name, info.start_time, info.status, info.artifact_uri, active, has_previews)


@dataclass(frozen=True)
class Writer:
    client: Any
    experiment: str
    folder: Folder

    def add(self, record: Record, name: str) -> Tracked:
        run = Tracked.of(self.client.create_run(self.experiment, contents.start(record), contents.tags(record), name))
        self.finish(record, run)
        return run

    def finish(self, record: Record, run: Tracked) -> None:
        """Each step can be repeated. Closing is the last, since only a closed run counts."""
        self.client.log_batch(run.run_id, contents.metrics(record), contents.params(record))
        self.client.log_inputs(run.run_id, [contents.dataset(record)])
        self.upload(record, run)
        run.status = record.status.upper()
        self.client.set_terminated(run.run_id, run.status, contents.end(record))

    def upload(self, record: Record, run: Tracked) -> None:
        files = contents.artifacts(record, self.folder.artifacts(record.run.id))
        if run.artifact_uri.startswith("file:"):
            _place(files, local_path(run.artifact_uri))
        elif files:
            with tempfile.TemporaryDirectory() as scratch:
                _place(files, Path(scratch))
                self.client.log_artifacts(run.run_id, scratch)


def _place(files: dict[str, Path | bytes], directory: Path) -> None:
    """A hard link takes no space, and yet the file outlives the deletion of either of its names."""
    for folder in {os.path.dirname(name) for name in files}:  # noqa: PTH120  (a Path takes longer than a link)
        (directory / folder).mkdir(parents=True, exist_ok=True)
    for name, source in files.items():
        target = directory / name
        target.unlink(missing_ok=True)
        if isinstance(source, bytes):
            target.write_bytes(source)
            continue
        try:
            target.hardlink_to(source.resolve() if source.is_symlink() else source)
        except OSError:  # They are on two disks, or the disk has no links.
            shutil.copyfile(source, target)
