import os
import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import invoke

from rulelens.data import download
from rulelens.data.download import fetch_file
from rulelens.errors import InputError

CONTENT = b"marital,age,duration,y\r\n" + b"married,30,60,no\r\nsingle,40,90,yes\r\n" * 500
TIMEOUT_SECONDS = 10


@pytest.fixture
def remote_file(file_server):
    return file_server.add_file("upstream.csv", CONTENT)


def assert_download_fails(remote_file, cache_directory, expected_reason):
    with pytest.raises(InputError, match=expected_reason) as error:
        fetch_file(remote_file, "table.csv")
    assert remote_file.url in str(error.value)
    assert str(error.value).endswith(str(cache_directory / "table.csv"))
    assert not list(cache_directory.glob("*"))


def test_fetch_file_caches_unchanged_bytes(remote_file, cache_directory):
    assert fetch_file(remote_file, "table.csv") == CONTENT
    assert {path.name: path.read_bytes() for path in cache_directory.iterdir()} == {"table.csv": CONTENT}


def test_fetch_file_makes_download_readable_by_other_users(remote_file, cache_directory):
    fetch_file(remote_file, "table.csv")
    assert (cache_directory / "table.csv").stat().st_mode & stat.S_IROTH


def test_fetch_file_reuses_cache_without_request_or_output(remote_file, file_server, capsys):
    fetch_file(remote_file, "table.csv")
    capsys.readouterr()
    assert fetch_file(remote_file, "table.csv") == CONTENT
    assert file_server.requested_paths == ["/upstream.csv"]
    assert capsys.readouterr() == ("", "")


def test_fetch_file_prints_progress_to_stderr(remote_file, capsys):
    fetch_file(remote_file, "table.csv")
    output, errors = capsys.readouterr()
    assert output == ""
    assert "table.csv" in errors
    assert "18.0/18.0 kB" in errors


def test_fetch_file_defaults_to_user_cache_directory(remote_file, tmp_path, monkeypatch):
    monkeypatch.setenv("RULELENS_DATA_HOME", "")
    monkeypatch.setattr("pooch.os_cache", lambda project: tmp_path / "user_cache" / project)
    fetch_file(remote_file, "table.csv")
    assert (tmp_path / "user_cache/rulelens/table.csv").read_bytes() == CONTENT


def test_fetch_file_expands_tilde_in_data_home(remote_file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RULELENS_DATA_HOME", "~/tables")
    fetch_file(remote_file, "table.csv")
    assert (tmp_path / "tables/table.csv").read_bytes() == CONTENT


def test_fetch_file_does_not_write_to_read_only_cache(remote_file, file_server, cache_directory):
    cache_directory.mkdir()
    (cache_directory / "table.csv").write_bytes(CONTENT)
    (cache_directory / "table.csv").chmod(0o444)
    cache_directory.chmod(0o555)
    os.utime(cache_directory, (0, 0))  # Root ignores the mode, but creating even a temporary file updates the mtime.
    assert fetch_file(remote_file, "table.csv") == CONTENT
    assert cache_directory.stat().st_mtime == 0
    assert file_server.requested_paths == []


def test_fetch_file_rejects_and_keeps_cached_file_with_wrong_checksum(remote_file, file_server, cache_directory):
    cache_directory.mkdir()
    path = cache_directory / "table.csv"
    path.write_text("the user's own table")
    with pytest.raises(InputError, match=remote_file.sha256) as error:
        fetch_file(remote_file, "table.csv")
    assert str(path) in str(error.value)
    assert path.read_text() == "the user's own table"
    assert file_server.requested_paths == []


def test_fetch_file_rejects_and_keeps_dangling_symlink(remote_file, cache_directory):
    cache_directory.mkdir()
    (cache_directory / "table.csv").symlink_to("unmounted.csv")
    with pytest.raises(InputError, match="cannot read"):
        fetch_file(remote_file, "table.csv")
    assert (cache_directory / "table.csv").readlink() == Path("unmounted.csv")


def test_fetch_file_discards_response_with_wrong_checksum(remote_file, file_server, cache_directory):
    file_server.add_file("upstream.csv", b"<html>Log in to the proxy</html>")
    assert_download_fails(remote_file, cache_directory, remote_file.sha256)


def test_fetch_file_discards_truncated_response(remote_file, file_server, cache_directory):
    file_server.missing_byte_count = 100
    assert_download_fails(remote_file, cache_directory, "ChunkedEncodingError")


def test_fetch_file_reports_http_status(remote_file, file_server, cache_directory):
    file_server.files.clear()
    assert_download_fails(remote_file, cache_directory, "HTTP 404")


def test_fetch_file_reports_stopped_server(remote_file, file_server, cache_directory):
    file_server.stop()
    assert_download_fails(remote_file, cache_directory, "ConnectionError")


def test_fetch_file_times_out_on_unresponsive_server(remote_file, file_server, cache_directory, monkeypatch):
    monkeypatch.setattr(download, "_READ_TIMEOUT_SECONDS", 0.1)
    file_server.before_response = lambda: time.sleep(2)
    assert_download_fails(remote_file, cache_directory, "ReadTimeout")


def test_fetch_file_sends_no_request_if_cache_is_unwritable(remote_file, file_server, monkeypatch):
    """The test suite relies on this value of RULELENS_DATA_HOME to stay off the network."""
    monkeypatch.setenv("RULELENS_DATA_HOME", os.devnull)
    assert_download_fails(remote_file, Path(os.devnull), "RULELENS_DATA_HOME")
    assert file_server.requested_paths == []


def test_fetch_file_keeps_cache_valid_under_concurrent_downloads(remote_file, file_server, cache_directory):
    worker_count = 4
    barrier = threading.Barrier(worker_count, timeout=TIMEOUT_SECONDS)
    file_server.before_response = barrier.wait  # No response starts until every worker is downloading.
    with ThreadPoolExecutor(worker_count) as executor:
        contents = list(executor.map(fetch_file, [remote_file] * worker_count, ["table.csv"] * worker_count))
    assert contents == [CONTENT] * worker_count
    assert {path.name: path.read_bytes() for path in cache_directory.iterdir()} == {"table.csv": CONTENT}


def test_run_command_exits_2_with_url_and_path_when_offline(serve_dataset, file_server, cache_directory, capsys):
    source = serve_dataset("bank", CONTENT.decode())
    file_server.stop()
    status, _, errors = invoke(capsys, "run", "dataset=bank")
    (message,) = errors.splitlines()
    assert status == 2
    assert source.remote_file.url in message
    assert message.endswith(str(cache_directory / "bank.csv"))


@pytest.mark.parametrize(
    ("arguments", "expected_status"), [(["--help"], 0), (["dataset=bank", "--help"], 0), (["dataset=unknown"], 2)]
)
def test_run_command_lists_datasets_without_download(arguments, expected_status, serve_dataset, file_server, capsys):
    serve_dataset("bank", CONTENT.decode())
    status, output, errors = invoke(capsys, "run", *arguments)
    assert status == expected_status
    assert "bank" in output + errors
    assert file_server.requested_paths == []
