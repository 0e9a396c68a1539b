"""Write results into a folder without ever replacing or removing a file of the user's."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rulelens.errors import InputError

FORMAT = 1
_LEDGER = ".rulelens.json"
_CHECKSUM_DIGITS = 16  # hexadecimal, so 64 bits: enough to notice an edit


@dataclass(frozen=True)
class Outputs:
    """A folder with a ledger of checksums, by which a later command knows the files that rulelens wrote.

    Attributes
    ----------
    marks
        Text that rulelens always writes in a file, by the file's name, with the main page first. A folder has no
        ledger if it was copied without its hidden files, and then its files are recognised by this text.
    """

    folder: Path
    marks: Mapping[str, str]

    def check(self, names: Iterable[str]) -> None:
        """Raise unless each of these files is absent, or is as rulelens wrote it."""
        ledger = self._ledger()
        for name in names:
            if (self.folder / name).exists() and not self._is_ours(name, ledger):
                raise InputError(
                    f"{self.folder / name} is not a file as rulelens wrote it, so it is kept; "
                    "move it, or choose another folder"
                )

    def is_untouched(self, name: str) -> bool:
        """Whether the file is there, as rulelens wrote it."""
        return self._is_ours(name, self._ledger())

    def write(self, files: Mapping[str, bytes], obsolete: Iterable[str] = ()) -> None:
        """Write all of the files or none, and remove those of `obsolete` that rulelens wrote."""
        self.check(files)
        ledger = self._ledger()
        present = [name for name in {*files, *obsolete} if (self.folder / name).exists()]
        ours = [name for name in present if self._is_ours(name, ledger)]
        old = {name: [_checksum((self.folder / name).read_bytes())] for name in ours}
        new = {name: [_checksum(content)] for name, content in files.items()}
        others = {name: sums for name, sums in (ledger or {}).items() if name not in old}
        # Both versions are entered first, so that a command that is killed half way can be run again.
        both = {name: old.get(name, []) + sums for name, sums in new.items()}
        self._record(others | old | both)
        for name, content in files.items():
            write_whole(self.folder / name, content)
        for name in old.keys() - new.keys():
            (self.folder / name).unlink()
        self._record(others | new)

    def _is_ours(self, name: str, ledger: dict[str, list[str]] | None) -> bool:
        path = self.folder / name
        if not path.is_file():
            return False
        if ledger is not None:
            return _checksum(path.read_bytes()) in ledger.get(name, [])
        main_page = next(iter(self.marks))
        return all(self._has_mark(own) for own in {main_page, name} if own in self.marks)

    def _has_mark(self, name: str) -> bool:
        path = self.folder / name
        return path.is_file() and self.marks[name].encode() in path.read_bytes()

    def _ledger(self) -> dict[str, list[str]] | None:
        try:
            return dict(json.loads((self.folder / _LEDGER).read_bytes())["files"])
        except FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError:
            return None

    def _record(self, checksums: dict[str, list[str]]) -> None:
        text = json.dumps({"format": FORMAT, "files": checksums}, indent=1, sort_keys=True)
        write_whole(self.folder / _LEDGER, f"{text}\n".encode())


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that neither a reader nor a crash can meet half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}-{uuid.uuid4().hex[:6]}")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def near(path: Path) -> Path:
    """A path as a message gives it: from the working directory, if it is inside that."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _checksum(content: bytes) -> str:
    # Git may change a text file's line ends as it checks it out.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:_CHECKSUM_DIGITS]
