"""Where MLflow is, and the settings that must be in place before it is imported."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

DEFAULT_FILE = Path("outputs/mlflow.db")

# MLflow reads these as it is imported. By default it reports usage, and retries a dead server for minutes.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_MODEL_CATALOG_URI", "")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{DEFAULT_FILE.resolve()}"


def redact(text: str) -> str:
    """Text without the credentials of the tracking URI."""
    with suppress(ValueError):
        parts = urlsplit(tracking_uri())
        for secret in filter(None, [parts.password, unquote(parts.password or ""), parts.query]):
            text = text.replace(secret, "***")
    return re.sub(r"(?<=://)[^\s/]*@", "", text)


def database_file() -> Path | None:
    uri = tracking_uri()
    return Path(uri.removeprefix("sqlite:///").split("?")[0]).resolve() if uri.startswith("sqlite:///") else None
