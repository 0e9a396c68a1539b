"""What MLflow is given of a run: its tags, metrics, parameters, data set and artifacts."""

import io
import json
import math
import re
import shlex
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from rulelens.sweep.naming import spell
from rulelens.sweep.runs import NEUTRAL, Record, digest
from rulelens.sweep.store.experiments import FORMAT, ID_TAG

LONGEST_TAG = 5_000  # characters that every MLflow store takes
DESCRIPTION = "mlflow.note.content"
IMAGES_TAG = "mlflow.loggedImages"  # The image grid looks only at the runs that have it.
IMAGE_KEY = "heatmap"

_LONGEST_SCHEMA = 65_535  # characters that every MLflow store takes
_LINE = 80  # characters
_SHRINK = 2  # The grid makes each tile a square as wide as its thumbnail, so only small ones fit side by side.


def tags(record: Record) -> dict[str, str]:
    run = record.run
    values = {
        ID_TAG: run.id,
        "rulelens.format": str(FORMAT),
        "rulelens.command": run.command,
        "rulelens.code": run.code,
        "rulelens.versions": ", ".join(f"{name} {version}" for name, version in record.versions.items()),
        "rulelens.error": record.error,
        DESCRIPTION: _description(record),
        IMAGES_TAG: "True" if record.error is None else None,
    }
    return {key: value[:LONGEST_TAG] for key, value in values.items() if value}


def _description(record: Record) -> str:
    """A long line would push the rest of the run's page, with its data set, out of the window."""
    details = record.details
    text = "\n\n".join([record.error or details.rules, *details.notes, *details.findings, details.compares])
    lines = [textwrap.fill(line, _LINE, subsequent_indent="   ", break_on_hyphens=False) for line in text.splitlines()]
    words = [shlex.quote(word) for word in shlex.split(record.run.command)]
    command = " \\\n  ".join([" ".join(words[:2]), *words[2:]])
    return textwrap.indent("\n".join([*lines, "", command]), "    ")  # as code, so that it is not read as Markdown


def start(record: Record) -> int:
    """In milliseconds."""
    return int(record.started * 1000)


def end(record: Record) -> int:
    """In milliseconds."""
    return int((record.started + sum(record.seconds.values())) * 1000)


def metrics(record: Record) -> list[Any]:
    from mlflow.entities import Metric

    seconds = {f"seconds_{part}": record.seconds[part] for part in record.seconds.keys() - {"rest"}}
    return [
        Metric(name, math.nan if value is None else value, end(record), 0)
        for name, value in (record.metrics | seconds).items()
    ]


def params(record: Record) -> list[Any]:
    from mlflow.entities import Param

    run = record.run
    untouched = NEUTRAL.keys() - run.config.keys() - set(run.overridden)
    return [
        Param(re.sub(r"[^\w ./:-]", "_", key), value if isinstance(value, str) else spell(value))
        for key, value in run.params.items()
        if key not in untouched and value is not None and not str(value).startswith("rulelens.")
    ]


def dataset(record: Record) -> Any:
    from mlflow.entities import Dataset, DatasetInput

    run, details = record.run, record.details
    name = Path(run.params.get("dataset.path") or run.choices["dataset"]).name
    source = ("code", '{"tags": {}}')
    if not details.schema:  # The run failed, or an earlier release stored it.
        return DatasetInput(Dataset(name, run.data, *source))
    columns = [{"name": column, "type": kind} for column, kind in details.schema.items()]
    schema = json.dumps({"mlflow_colspec": columns})
    profile = json.dumps({"rows": details.rows, "columns": len(columns), "checksum": run.data})
    # An experiment keeps the first data set that it is given under a digest, which may be one without a schema.
    described = digest(run.data, schema)
    return DatasetInput(Dataset(name, described, *source, schema if len(schema) <= _LONGEST_SCHEMA else None, profile))


def artifacts(record: Record, folder: Path) -> dict[str, Path | bytes]:
    """A run's files by their names in MLflow. Some have a second name, under which the UI can show them."""
    own = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    files: dict[str, Path | bytes] = dict(own)
    # The UI chooses a preview by a file's extension, and has none for Prolog.
    files |= {f"{name}.txt": file for name, file in own.items() if name.endswith(".pl")}
    # The names that `log_image` gives a picture and its thumbnail. That call would double a run's cost.
    stem = f"images/{IMAGE_KEY}+step+0+timestamp+{end(record)}+{record.run.id}"
    with suppress(OSError):  # A run that failed has no heatmap, and a damaged one must not stop the mirror.
        heatmap = folder / "heatmap.png"
        files |= {f"{stem}.png": heatmap, f"{stem}+compressed.webp": _thumbnail(heatmap.read_bytes())}
    return files


def _thumbnail(picture: bytes) -> bytes:
    buffer = io.BytesIO()
    small = Image.open(io.BytesIO(picture)).reduce(_SHRINK)
    small.save(buffer, "webp", lossless=True, quality=0, method=0)  # the quickest settings
    return buffer.getvalue()
