"""Hydra's view of the configuration: the built-in groups and experiments, and the user's own."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rulelens.errors import InputError, describe, import_extra
from rulelens.sweep.naming import spell

_PRIMARY = "rulelens_config"
_PACKAGE = Path(__file__).parents[2]
ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]  # a wheel, or a checkout
EXPERIMENTS = sorted([*ROOT.glob("experiments/*.yaml"), *_PACKAGE.glob("studies/*/experiments/*.yaml")])


class Catalogue:
    def __init__(self, directories: Sequence[str]) -> None:
        # The first folder that has a file wins, so the user's come before ours.
        self._roots = [*map(Path, directories), ROOT / "conf"]
        self._search = f"hydra.searchpath={spell([f'file://{root}' for root in self._roots])}"

    def reaches_out(self, group: str, choice: str) -> bool:
        """Whether a choice's file can change other groups than its own."""
        file = self._file(group, choice)
        assert file is not None
        return bool(re.search(r"@package|^defaults\b", file.read_text(encoding="utf-8"), re.MULTILINE))

    def _file(self, group: str, choice: str) -> Path | None:
        candidates = (root / group / f"{choice}.yaml" for root in self._roots)
        return next((file for file in candidates if file.exists()), None)

    def locate(self, path: str, choices: Mapping[str, str]) -> str:
        """A data file's path from the working directory. It is first sought beside the chosen file that names it."""
        for group, choice in choices.items():
            file = self._file(group, choice)
            if file is None or Path(path).is_absolute() or path not in file.read_text(encoding="utf-8"):
                continue
            if (file.parent / path).exists():
                return os.path.relpath(file.parent / path)
        return path

    def choices(self, group: str) -> list[str]:
        files = [file for root in self._roots for file in (root / group).glob("*.yaml")]
        if group == "experiment":
            files += EXPERIMENTS
        return sorted({file.stem for file in files})

    def compose(self, overrides: Sequence[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The unresolved configuration, and Hydra's own part of it."""
        try:
            config: Any = OmegaConf.to_container(
                compose(_PRIMARY, [self._search, *overrides], return_hydra_config=True)
            )
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            cause = (str(error) or str(error.__context__)).split("Config search path")[0]
            if "hydra/launcher/submitit" in cause:
                import_extra("hydra_plugins.hydra_submitit_launcher", "slurm")
            raise InputError(f"cannot compose {' '.join(overrides)}: {describe(InputError(cause))}") from None
        return config, config.pop("hydra")


@contextmanager
def open_catalogue(directories: Sequence[str] = ()) -> Iterator[Catalogue]:
    for path in directories:
        if not Path(path).is_dir():
            raise InputError(f"--config-dir {path} is not a folder")
    # Hydra looks beside the primary file before anywhere else, so that goes by way of the store. So do the
    # experiments, which are not under conf/; but Hydra would merge a stored one into the user's of the same name.
    store = ConfigStore.instance()
    store.store(_PRIMARY, _read(ROOT / "conf/config.yaml"))
    store.repo.pop("experiment", None)
    for file in EXPERIMENTS:
        if not any(Path(path, "experiment", file.name).exists() for path in directories):
            store.store(file.stem, _read(file), "experiment", "_global_")
    with initialize(config_path=None, version_base="1.3"):
        yield Catalogue(directories)


@cache
def _read(file: Path) -> Any:
    """One of our own files. A study plans many sweeps, and they do not change in between."""
    return yaml.safe_load(file.read_text(encoding="utf-8"))
