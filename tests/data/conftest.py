import hashlib
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module

import pytest

from rulelens.data.download import RemoteFile


class FileRequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requested_paths.append(self.path)
        self.server.before_response()
        if self.path not in self.server.files:
            self.send_error(404)
            return
        content = self.server.files[self.path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content) + self.server.missing_byte_count))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        """Keep the request log out of the standard error that the tests inspect."""


class FileServer(ThreadingHTTPServer):
    """Serves `files` on the loopback interface. A positive `missing_byte_count` simulates a truncated response."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), FileRequestHandler)
        self.files = {}
        self.requested_paths = []
        self.missing_byte_count = 0
        self.before_response = lambda: None

    def add_file(self, file_name, content):
        self.files[f"/{file_name}"] = content
        return RemoteFile(f"http://127.0.0.1:{self.server_port}/{file_name}", hashlib.sha256(content).hexdigest())

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("RULELENS_DATA_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def file_server(cache_directory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = FileServer()
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield server
    server.stop()


@pytest.fixture
def serve_dataset(file_server, monkeypatch):
    """A function that replaces a remote data set's file with `csv_text` on `file_server`, and returns its `Source`."""

    def replace_remote_file(name, csv_text):
        module = import_module(f"rulelens.data.built_in.{name}")
        remote_file = file_server.add_file(f"upstream_{name}.csv", csv_text.encode())
        source = replace(getattr(module, name.upper()), remote_file=remote_file)
        monkeypatch.setattr(module, name.upper(), source)
        return source

    return replace_remote_file
