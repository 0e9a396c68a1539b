"""Write to a SQLite store without waiting for the disk at each of a run's five commits."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

_MOUNTS = Path("/proc/self/mounts")
_LOCAL_DISKS = {"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "overlay", "tmpfs"}
_PATIENCE = 1  # seconds to wait for another program that is using the store


@contextmanager
def write_ahead(file: Path) -> Iterator[None]:
    """Use SQLite's write-ahead log for a while, and then leave the store one whole file again.

    A power cut can then lose the last runs, which the next sweep writes again, but cannot damage the store.
    """
    from sqlalchemy import Engine, event

    engines: set[Engine] = set()

    def relax(connection: Any) -> None:
        if connection.engine in engines or Path(connection.engine.url.database or "").resolve() == file:
            engines.add(connection.engine)
            connection.connection.dbapi_connection.execute("pragma synchronous = normal")

    with closing(sqlite3.connect(file, timeout=_PATIENCE)) as database:
        if not _is_local(file) or not _switch(database, "wal"):
            yield
            return
        event.listen(Engine, "engine_connect", relax)
        try:
            yield
        finally:
            event.remove(Engine, "engine_connect", relax)
            for engine in engines:
                engine.dispose()
            _switch(database, "delete")


def discard_log(file: Path) -> None:
    """A killed sweep leaves its log, which SQLite would apply to a new store of the same name."""
    for suffix in ("-wal", "-shm"):
        file.with_name(file.name + suffix).unlink(missing_ok=True)


def _switch(database: sqlite3.Connection, mode: str) -> bool:
    """SQLite refuses while another program, such as the UI, holds the store. That costs only speed."""
    with suppress(sqlite3.OperationalError):
        database.execute("pragma wal_checkpoint(truncate)")
        (now,) = database.execute(f"pragma journal_mode = {mode}").fetchone()
        database.execute("pragma schema_version")  # Once this has read, no other sweep can switch back.
        return now == mode
    return False


def _is_local(file: Path) -> bool:
    """The log needs shared memory, so it is unsafe on a disk that other machines may write to."""
    if not _MOUNTS.exists():
        return False
    mounts = (line.split() for line in _MOUNTS.read_text(errors="replace").splitlines())
    kinds = {Path(point.replace(r"\040", " ")): kind for _, point, kind, *_ in mounts}
    return next((kinds[folder] for folder in file.parents if folder in kinds), None) in _LOCAL_DISKS
