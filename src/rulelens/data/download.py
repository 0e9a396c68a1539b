"""Download a data set's file on first use, verify it, and cache it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from rulelens.errors import InputError

# The cleaned copies from the survey by Le Quy, Roy, Iosifidis, Zhang and Ntoutsi (2022), at a pinned commit.
SURVEY_URL = (
    "https://raw.githubusercontent.com/tailequy/fairness_dataset/"
    "4d225df30598951985c31d81e1544dba504286a8/experiments/data"
)
_CONNECT_TIMEOUT_SECONDS = 3  # per IP address; short, because a cluster's firewall may drop packets without a reply
_READ_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class RemoteFile:
    """A file's URL, and the SHA-256 of its content in hexadecimal."""

    url: str
    sha256: str


def fetch_file(remote_file: RemoteFile, file_name: str) -> bytes:
    """Return the verified content of `file_name` in the cache directory, downloading it first if it is absent.

    An existing file is only read, so the cache may be read-only. A checksum mismatch raises `InputError`, whereas
    `pooch.retrieve` would overwrite the file, which may be the user's.
    """
    import pooch  # Imported lazily, because only the remote data sets need it.

    cache_directory = Path(os.environ.get("RULELENS_DATA_HOME") or pooch.os_cache("rulelens"))
    path = cache_directory.expanduser().resolve() / file_name
    if not os.path.lexists(path):
        _download_file(remote_file, path)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the cached file {path}: {error.strerror}") from error
    if (actual_sha256 := hashlib.sha256(content).hexdigest()) != remote_file.sha256:
        raise InputError(
            f"{path} has SHA-256 {actual_sha256}, but {remote_file.url} has {remote_file.sha256}; "
            "move or delete the file, or set RULELENS_DATA_HOME to another directory"
        )
    return content


def _download_file(remote_file: RemoteFile, path: Path) -> None:
    """pooch verifies a temporary file and then renames it to `path`, so concurrent downloads need no lock."""
    import pooch
    import requests

    columns = (TextColumn("{task.description}"), BarColumn(), DownloadColumn())
    progress = Progress(*columns, console=Console(stderr=True))
    downloader = pooch.HTTPDownloader(
        progressbar=_ProgressAdapter(progress, f"Downloading {path.name}"),
        timeout=(_CONNECT_TIMEOUT_SECONDS, _READ_TIMEOUT_SECONDS),
        headers={"Accept-Encoding": "identity"},  # With gzip, Content-Length would not match the bytes counted.
    )
    pooch.get_logger().setLevel("WARNING")  # Its INFO message duplicates the progress bar.
    try:
        pooch.retrieve(remote_file.url, remote_file.sha256, path.name, path.parent, downloader=downloader)
        path.chmod(0o644)  # The temporary file has mode 0600, which other users of a shared cache cannot read.
    except (OSError, ValueError) as error:
        match error:
            case requests.HTTPError(response=requests.Response() as response):
                response.close()  # pooch leaves the streamed response open.
                reason = f"HTTP {response.status_code}"
            case requests.RequestException():
                reason = type(error).__name__
            case OSError():
                reason = "cannot write to the cache directory, which RULELENS_DATA_HOME sets"
            case _:
                reason = f"the response's SHA-256 is not {remote_file.sha256}"
        raise InputError(
            f"cannot download {remote_file.url} ({reason}); download it on another machine and save it as {path}"
        ) from error
    finally:
        progress.live.stop()  # Unlike progress.stop(), prints no blank line if the bar never started.


class _ProgressAdapter:
    """The part of tqdm's interface that `pooch.HTTPDownloader` calls, implemented with a Rich progress bar."""

    def __init__(self, progress: Progress, description: str) -> None:
        self.total = 0
        self._progress = progress
        self._task_id = progress.add_task(description)

    def update(self, byte_count: int) -> None:
        self._progress.update(self._task_id, total=self.total, advance=byte_count)
        self._progress.start()  # Started by the first chunk, so that a failed request prints only its error.

    def reset(self) -> None:
        self._progress.reset(self._task_id)

    def close(self) -> None:
        self._progress.stop()
