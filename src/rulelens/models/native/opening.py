"""Open a library's own model file, so that a damaged one neither ends the process nor prints anything."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager, redirect_stdout
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from rulelens.errors import InputError, describe, import_extra
from rulelens.models.native.adapting import adapted
from rulelens.models.native.catboost_models import open_catboost
from rulelens.models.native.lightgbm_models import open_lightgbm
from rulelens.models.native.onnx_models import import_runtime, open_onnx
from rulelens.models.native.xgboost_models import open_xgboost

_OPENERS = {"LightGBM": open_lightgbm, "XGBoost": open_xgboost, "CatBoost": open_catboost}
_SOURCE_PLACE = r"(\[[\d:]+\] )?\S+\.(cc|cpp|h):\d+:? "  # as in "[12:00:00] src/json.cc:409: "
_LONGEST_CAUSE = 200  # characters
_OUTPUT_STREAMS = (1, 2)


def open_native(path: Path, library: str, trusted: bool) -> Any:
    opener: Callable[[Path], Any]
    if library == "ONNX":
        import_runtime()
        opener = partial(open_onnx, trusted=trusted)
    else:
        import_extra(library.lower(), library.lower())
        opener = _OPENERS[library]
    with _silence():
        # Forking takes milliseconds where a new interpreter takes seconds, but only Linux does it safely.
        if sys.platform == "linux" and (fault := _fault_in_child(opener, path)):
            raise InputError(f"cannot load the {library} model {path}: {fault}")
        return adapted(opener(path))


@contextmanager
def _silence() -> Iterator[None]:
    """Compiled code writes to the process's own streams, past `sys.stdout` and `sys.stderr`."""
    originals = {stream: os.dup(stream) for stream in _OUTPUT_STREAMS}
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        try:
            for stream in originals:
                os.dup2(nowhere.fileno(), stream)
            yield
        finally:
            for stream, original in originals.items():
                os.dup2(original, stream)
                os.close(original)


def _fault_in_child(opener: Callable[[Path], Any], path: Path) -> str | None:
    """These libraries may abort on a damaged file, so another process opens it first."""
    with ProcessPoolExecutor(1, get_context("fork")) as child:
        try:
            return child.submit(_fault, opener, path).result()
        except BrokenExecutor:
            return "it is damaged"


def _fault(opener: Callable[[Path], Any], path: Path) -> str | None:
    try:
        with threadpool_limits(1, "openmp"):  # A fork has none of its parent's threads, and would wait for them.
            adapted(opener(path))
    except InputError as error:
        return str(error)
    except Exception as error:
        cause = re.sub(_SOURCE_PLACE, "", describe(error).partition("Stack trace")[0])
        legible = "".join(filter(str.isprintable, cause))[:_LONGEST_CAUSE].strip()
        return f"it is damaged, or needs more than this version of the library has ({legible})"
    return None
