"""Which code a result came from."""

import ast
import hashlib
import platform
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module, metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from hydra.utils import get_object

from rulelens.sweep.runs import digest
from rulelens.version import __version__

_ALWAYS = ("numpy", "pandas", "sklearn", "scipy")
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def versions(config: dict[str, Any]) -> dict[str, str]:
    """Of rulelens, Python, and every library that the run's parts use."""
    return {"rulelens": __version__, "python": platform.python_version(), **_code(_targets(config))[0]}


def code_version(config: dict[str, Any]) -> str:
    """Changes with rulelens's source, those libraries, and the code behind any `_target_` of the user's."""
    return _code(_targets(config))[1]


def forget() -> None:
    _code.cache_clear()


def _targets(config: dict[str, Any]) -> frozenset[str]:
    def within(node: Any) -> Iterator[str]:
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(value, dict | list):
                yield from within(value)
            elif key in ("_target_", "regressor") and isinstance(value, str) and not value.startswith("sklearn."):
                # hydra.utils.get_method and its like name the code in `path`.
                yield str(node.get("path")) if value.startswith("hydra.utils.get_") else value

    return frozenset(within(config))


@cache
def _code(targets: frozenset[str]) -> tuple[dict[str, str], str]:
    libraries, files = set(_ALWAYS), set[Path]()
    stated = []
    for target in sorted(targets):
        try:
            # A part that imports a library only when it is used names it in `libraries`.
            modules = [target, *getattr(get_object(target), "libraries", ())]
        except ImportError, ValueError:  # a regressor that no run uses, or a parameter that is only called so
            continue
        stated += [str(getattr(import_module(name.split(".")[0]), "__version__", "")) for name in modules]
        for name in modules:
            _follow(name, libraries, files)
    released = dict(sorted(filter(None, map(_release, libraries))))
    return released, digest(released, stated, _own_source(), sorted(map(_checksum, files)))


def _follow(name: str, libraries: set[str], files: set[Path]) -> None:
    """Sort a dotted name, and all that its files import, into installed libraries and the user's own files."""
    top, *rest = name.split(".")
    if top == "rulelens" or top in sys.stdlib_module_names or (spec := find_spec(top)) is None:
        return
    if (spec.origin or next(iter(spec.submodule_search_locations or ()), "")).startswith(_INSTALLED):
        libraries.add(top)
        return
    while spec is not None:
        if spec.origin and (file := Path(spec.origin)) not in files:
            files.add(file)
            for imported in _imports(file, spec.parent or ""):
                _follow(imported, libraries, files)
        folders = list(spec.submodule_search_locations or ())
        spec = PathFinder.find_spec(f"{spec.name}.{rest.pop(0)}", folders) if rest and folders else None


def _imports(file: Path, package: str) -> Iterator[str]:
    """Read from the source, so that an import inside a function counts too."""
    with suppress(SyntaxError, ValueError, ImportError):  # such as a compiled module
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{module}.{alias.name}" for alias in node.names)


@cache
def _release(module: str) -> tuple[str, str] | None:
    """The name and version of the package that a module came in."""
    with suppress(metadata.PackageNotFoundError):
        name = "scikit-learn" if module == "sklearn" else module
        return name, metadata.version(name)
    names = metadata.packages_distributions().get(module)  # slow, and so the second resort
    return (names[0], metadata.version(names[0])) if names else None


@cache
def _own_source() -> str:
    return digest(sorted(map(_checksum, Path(__file__).parents[1].rglob("*.py"))))


def _checksum(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
