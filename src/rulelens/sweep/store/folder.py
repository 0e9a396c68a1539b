"""A sweep's output folder, which is the record of what is done. MLflow is filled from it."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rulelens.errors import InputError
from rulelens.outputs import Outputs, near, write_whole
from rulelens.report import tables
from rulelens.rules import RuleList
from rulelens.sweep.runs import Product, Record, Run
from rulelens.sweep.store import records
from rulelens.sweep.store.table import TRAILING, listing

_IDENTITY_FORMAT = 1
_FILES, _REPORT = ["heatmap.png", "rules.pl", "rules.json", "config.yaml"], ["report.html", "report.json"]
_OTHER_FILES = ["error.txt", "model_rules.pl"]
_OUTDATED = "outdated"
_IDENTITY = ".sweep.json"


@dataclass(frozen=True)
class Folder:
    """Holds runs/ID/ for each run, with result.json beside its artifacts/, and runs.csv."""

    path: Path

    def rules(self, run_id: str) -> RuleList:
        return RuleList.from_json((self.artifacts(run_id) / "rules.json").read_text(encoding="utf-8"))

    def artifacts(self, run_id: str) -> Path:
        return self.path / "runs" / run_id / "artifacts"

    def id(self, renew: bool = False) -> str:
        """What MLflow knows the folder by, wherever it is moved. It is made when it is first asked for."""
        if renew or self._saved_id() is None:
            write_whole(
                self.path / _IDENTITY, json.dumps({"format": _IDENTITY_FORMAT, "id": uuid.uuid4().hex}).encode()
            )
        return str(self._saved_id())

    def has_id(self, folder_id: str) -> bool:
        return self._saved_id() == folder_id

    def _saved_id(self) -> str | None:
        try:
            return uuid.UUID(json.loads((self.path / _IDENTITY).read_bytes())["id"]).hex
        except (OSError, *records.DAMAGE):
            return None

    def save(self, product: Product) -> str:
        """result.json is written last and in one step, so a run is either whole or absent.

        A failure never replaces a result, not even one that a network disk does not show yet.
        """
        run = product.record.run
        if product.record.error is None:
            self.discard(run.id)
        self.artifacts(run.id).mkdir(parents=True, exist_ok=True)
        if product.record.error is not None:
            try:
                self._record(run.id).touch(exist_ok=False)
            except FileExistsError:
                return run.id
        for name, content in product.files.items():
            file = self.artifacts(run.id) / name
            file.unlink(missing_ok=True)  # It may be a hard link to what MLflow has of an earlier attempt.
            file.write_bytes(content)
        self.amend(product.record)
        return run.id

    def amend(self, record: Record) -> None:
        write_whole(self._record(record.run.id), records.dumps(record))

    def discard(self, run_id: str) -> None:
        """Whatever else the user keeps among a run's files stays."""
        if self._record(run_id).exists():
            self._record(run_id).unlink()
            for name in (*_FILES, *_REPORT, *_OTHER_FILES):
                (self.artifacts(run_id) / name).unlink(missing_ok=True)

    def discard_unless_done(self, run_id: str) -> None:
        """In this order, since a task that outlived its driver may save the run at any moment."""
        if not self._record(run_id).exists():
            return
        record = self.load(run_id)
        if record is None or not self.is_done(record):
            self.discard(run_id)

    def has(self, run_id: str) -> bool:
        return self.load(run_id) is not None

    def load(self, run_id: str) -> Record | None:
        """None if the run is absent or its record is damaged, as by a power cut."""
        try:
            record = records.loads(self._record(run_id).read_bytes())
        except FileNotFoundError:
            return None
        except InputError as error:
            raise InputError(f"{self.path} was {error}") from None
        return record if record is not None and record.run.id == run_id else None

    def is_done(self, record: Record) -> bool:
        """Whether the run finished and still has its files."""
        reported = record.run.config["report"] and "di_data" in record.metrics
        files = (self.artifacts(record.run.id) / name for name in (_FILES + _REPORT if reported else _FILES))
        return record.error is None and all(file.is_file() and file.stat().st_size for file in files)

    def saved(self) -> dict[str, Record]:
        """Every record here by its id, outdated ones too."""
        found = filter(None, (self.load(path.name) for path in self.path.glob("runs/*/")))
        return {record.run.id: record for record in found}

    def current(self, saved: Mapping[str, Record], planned: Iterable[Run] = ()) -> dict[str, Record]:
        """One record for each configuration, by its id: the planned one, or else the latest that is not outdated."""
        wanted, outdated = {run.id for run in planned}, self._outdated()
        eligible = (record for run_id, record in saved.items() if run_id in wanted or run_id not in outdated)
        ranked = sorted(eligible, key=lambda record: (record.run.id in wanted, record.started))
        return {record.run.configuration_id: record for record in ranked}

    def check_table(self) -> None:
        """Raise if runs.csv is a file of the user's, or has their edits."""
        self._outputs.check(["runs.csv"])

    def read_table(self) -> bytes:
        """runs.csv or, if that is gone or a spreadsheet has saved over it, what it held."""
        if self._outputs.is_untouched("runs.csv"):
            return (self.path / "runs.csv").read_bytes()
        current = list(self.current(self.saved()).values())
        if not current:
            raise InputError(f"{near(self.path)} holds no runs; give a sweep's output_dir, such as outputs/default")
        return tables.csv(listing(current)).encode()

    def write_table(self, current: list[Record], saved: Iterable[str]) -> None:
        """Also marks the other `saved` runs as outdated, so that they return only if they are asked for again."""
        listed, outdated = {record.run.id for record in current}, self._outdated()
        for run_id in listed & outdated:
            (self.path / "runs" / run_id / _OUTDATED).unlink()
        for run_id in set(saved) - listed - outdated:
            (self.path / "runs" / run_id / _OUTDATED).touch()
        if current:
            self._outputs.write({"runs.csv": tables.csv(listing(current)).encode()})

    def _outdated(self) -> set[str]:
        return {mark.parent.name for mark in self.path.glob(f"runs/*/{_OUTDATED}")}

    @property
    def _outputs(self) -> Outputs:
        return Outputs(self.path, {"runs.csv": ",".join(TRAILING)})

    def _record(self, run_id: str) -> Path:
        return self.path / "runs" / run_id / "result.json"
