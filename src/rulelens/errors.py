"""The errors that users are meant to read, and the checks that raise them."""

import math
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from pathlib import Path
from types import ModuleType, UnionType

_MOST_LISTED = 20  # names in a message; with more, a close match is suggested instead
_LEAST_SIMILARITY = 0.75  # on difflib's scale from 0 to 1: about one slip in four letters
_LONGEST_MESSAGE = 400  # characters, since a library's error can run to pages


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line and names the cause."""


class Unsuited(InputError):
    """Parts that are each valid cannot be used together. A sweep skips such a pairing."""


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones."""
    names = [str(item) for item in known]
    hint = f"choose from {', '.join(names[:_MOST_LISTED])}"
    if len(names) > _MOST_LISTED:
        close = get_close_matches(str(name), names, n=1, cutoff=_LEAST_SIMILARITY)
        hint = f"did you mean {close[0]!r}?" if close else f"{hint}, ..."
    return InputError(f"unknown {kind} {name!r}; {hint}")


def describe(error: BaseException) -> str:
    """Any exception as one line."""
    text = " ".join(str(error).split())[:_LONGEST_MESSAGE]
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"


def check_whole(name: str, value: object, low: int, high: float = math.inf, optional: bool = False) -> None:
    """Raise unless the value is a whole number from `low` to `high`, or is None and `optional`."""
    if not (optional and value is None):
        _check(name, value, Integral, "a whole number", low, high)


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    """Raise unless the value is a number from `low` to `high`."""
    _check(name, value, Real, "a number", low, high)


def _check(name: str, value: object, kind: type, noun: str, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:  # type: ignore[operator]
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be {noun} {span}, not {value!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ImportError:
        # The environment markers in pyproject.toml leave these out, so the extra would install nothing.
        if module in ("catboost", "onnxruntime") and sys.version_info >= (3, 15):
            version = ".".join(map(str, sys.version_info[:2]))
            raise InputError(f"{module} has no build for Python {version}; use Python 3.14 for this model") from None
        raise InputError(f'{module} is not installed; run `pip install ".[{extra}]"` in the rulelens clone') from None


def describe_with_line(error: Exception, function: Callable[..., object]) -> str:
    """An exception as one line, with the last place that it passed in the file of a user's function."""
    function = getattr(function, "func", function)  # It may have been given parameters, as a partial.
    file = function.__code__.co_filename if hasattr(function, "__code__") else None
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{describe(error)} ({Path(str(file)).name}, line {lines[-1]})" if lines else describe(error)


def all_of[Item](kind: type | UnionType, items: Iterable[Item], name: str, wanted: str) -> tuple[Item, ...]:
    """The items as a tuple, once they are seen to be several things of the right kind."""
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise InputError(f"{name} must be a list of {wanted}, not one {type(items).__name__}")
    found = tuple(items)
    for item in found:
        if not isinstance(item, kind):
            raise InputError(f"{name} must be a list of {wanted}, but one is a {type(item).__name__}")
    return found
