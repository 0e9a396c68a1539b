"""Find the data file and the modules that a stored run names, wherever its folder is now."""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from rulelens.errors import InputError
from rulelens.sweep.runs import Record, Run
from rulelens.sweep.versions import versions

_LEVELS_UP = 2  # from outputs/NAME to the project


def named_folders(run: Run) -> tuple[Path, ...]:
    """Each --config-dir of the command that made the run."""
    return tuple(Path(path) for option, path in pairwise(run.overrides) if option == "--config-dir")


def module_folders(run: Run, folder: Path, config_dirs: Sequence[str] = ()) -> list[str]:
    """Where the user's own modules may be. They are added to the import path."""
    places = list(_places(folder, config_dirs))
    named = named_folders(run)
    moved = [place / path.name for path in named for place in places]
    found = list(dict.fromkeys(str(path) for path in (*places, *moved, *named) if path.is_dir()))
    sys.path += [path for path in found if path not in sys.path]
    return found


def with_its_data(run: Run, folder: Path, config_dirs: Sequence[str] = ()) -> Run:
    """The run with the path that its data file has from the working directory, if it has one."""
    named = run.config["dataset"].get("path")
    if not isinstance(named, str) or Path(named).expanduser().exists():
        return run
    name = Path(named).name
    candidates = (place / path for place in _places(folder, config_dirs) for path in (named, name))
    file = next((candidate for candidate in candidates if candidate.exists()), None)
    if file is None:
        raise InputError(f"the sweep read {named}, which is not here; put {name} in {folder}")
    return replace(run, config=run.config | {"dataset": run.config["dataset"] | {"path": os.path.relpath(file)}})


def _places(folder: Path, config_dirs: Sequence[str]) -> Iterator[Path]:
    yield from (Path(path).resolve() for path in config_dirs)
    yield from (folder, Path.cwd(), *folder.parents[:_LEVELS_UP])


def other_versions(record: Record) -> list[str]:
    """Such as "scikit-learn 1.7.0, here 1.9.1", for each package whose version has changed since the run."""
    now = versions(record.run.config)
    return [f"{name} {old}, here {now[name]}" for name, old in record.versions.items() if now.get(name, old) != old]
