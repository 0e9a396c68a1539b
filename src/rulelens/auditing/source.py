"""What was audited, so that a report stands alone and can be made again."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

from rulelens.version import __version__


@dataclass(frozen=True)
class Source:
    """A checksum is a file's SHA-256, and is None for what was given in memory.

    Attributes
    ----------
    columns
        By role (protected, decision, label and so on), the names of the columns that have it.
    command
        The command or the call that makes the report again.
    """

    file: str | None = None
    checksum: str | None = None
    model: str | None = None
    model_checksum: str | None = None
    baseline: str | None = None
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)
    command: str | None = None
    version: str = __version__


def checksum(path: str | Path) -> str | None:
    """None for what is no plain file, such as a model's folder or URI, or a pipe that has been read."""
    if not Path(path).is_file():
        return None
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
