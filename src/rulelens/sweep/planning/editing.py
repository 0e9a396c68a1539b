"""Decide which settings a configuration takes, and have OmegaConf apply and resolve them."""

import inspect
import re
from annotationlib import Format
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hydra.utils import get_object
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rulelens.errors import InputError, describe
from rulelens.sweep.planning.overrides import Setting
from rulelens.sweep.runs import ADDITIONS

Config = dict[str, Any]

TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
# To scikit-learn, max_features=1 is one feature and 1.0 is all of them.
_COUNT_OR_SHARE = re.compile(r"(?:\w+__)?(?:m(?:ax|in)_(?:features|samples|frequency|df)\w*|n_\w+|validation_fraction)")
_OUR_BLACKBOX_KEYS = ("blackbox.encoding", "blackbox.regressor")  # These are not its target's parameters.


def keys_of(config: Config, prefix: str = "") -> Iterator[str]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from keys_of(value, f"{prefix}{key}.")
        elif key != "_target_":
            yield f"{prefix}{key}"


def applies(config: Config, setting: Setting) -> bool:
    """Whether the configuration has this key or, for `+key`, whether the choice's target would take it."""
    node, missing = _follow(config, setting.key)
    if missing is None:
        return True
    if setting.action != "+" or not isinstance(node, dict):
        return False
    if "_target_" not in node or setting.key in _OUR_BLACKBOX_KEYS or setting.root in ADDITIONS:
        return True
    return _takes(node["_target_"], missing)


def _follow(config: Config, key: str) -> tuple[Any, str | None]:
    """The node that a dotted key leads to or, if it leads nowhere, the last node and the part that it lacks."""
    node: Any = config
    for part in key.split("."):
        children = {str(index): item for index, item in enumerate(node)} if isinstance(node, list) else node
        if not isinstance(children, dict) or part not in children:
            return node, part
        node = children[part]
    return node, None


def _takes(target: str | None, name: str) -> bool:
    try:
        accepted = inspect.signature(get_object(target), annotation_format=Format.STRING).parameters if target else {}
    except ImportError:
        return True  # Validation names the broken target.
    return name in accepted or any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())


def edited(config: Config, changes: Iterable[tuple[Setting, Any]]) -> Config:
    """A copy with each setting given its value, as Hydra gives it: a dict is merged into a dict."""
    with _reported():
        tree = OmegaConf.create(config)
        for setting, value in changes:
            if setting.action == "~":
                _delete(tree, setting.key, value)
            else:
                OmegaConf.update(tree, setting.key, _in_the_same_type(config, setting.key, value), merge=True)
        return OmegaConf.to_container(tree)  # type: ignore[return-value]


def _delete(tree: DictConfig, key: str, expected: Any) -> None:
    parent, _, name = key.rpartition(".")
    if not parent:
        raise InputError(f"{key} cannot be removed")
    if expected is not None and OmegaConf.select(tree, key) != expected:
        raise InputError(f"{key} is not removed, as its value is {OmegaConf.select(tree, key)} and not {expected}")
    node = OmegaConf.select(tree, parent)
    del node[int(name) if OmegaConf.is_list(node) else name]


def _in_the_same_type(config: Config, key: str, value: Any) -> Any:
    """So that a rate of 0 and one of 0.0 are the same run, and `complete=no` is not a true string."""
    old, missing = _follow(config, key)
    if missing is not None:
        return value
    if isinstance(old, bool) and isinstance(value, str):
        return TRUTH.get(value.lower(), value)
    if isinstance(old, float) and type(value) is int and not _COUNT_OR_SHARE.fullmatch(key.rpartition(".")[2]):
        return float(value)
    return value


def resolved(config: Config, keys: Collection[str], hydra: Config) -> Config:
    """These top-level keys, with their interpolations filled in from the whole configuration and Hydra's own."""
    wanted = {key: value for key, value in config.items() if key in keys}
    text = repr(wanted)
    if "${" not in text and "???" not in text:  # Most have nothing to fill in, and OmegaConf takes milliseconds.
        return wanted
    with _reported():
        missing = sorted(OmegaConf.missing_keys(config)) if "???" in text else []
        if missing:
            raise InputError(f"these keys need a value: {', '.join(missing)}")
        tree = OmegaConf.create(config | {"hydra": hydra} if "${hydra" in repr(config) else config)
        # Outside a job of Hydra's, its own resolver has nothing to read.
        OmegaConf.register_new_resolver("hydra", lambda path: OmegaConf.select(tree.hydra, path), replace=True)
        return {key: _container(tree[key]) for key in wanted}


def _container(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except OmegaConfBaseException as error:
        raise InputError(describe(error)) from None
