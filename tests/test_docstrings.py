"""Every public name has a whole NumPy docstring, and every example in the source runs."""

import doctest
import inspect
import re
from functools import cached_property
from importlib import import_module

import pytest
from support import module_names

PUBLIC = [
    "",
    ".auditing",
    ".clustering",
    ".data",
    ".data.perturbations",
    ".discretisation",
    ".extractors",
    ".mitigation",
    ".rules",
    ".sweep.metrics",
    ".sweep.replay.loading",
]
EXPORTED = {
    f"{item.__module__}.{name}": item
    for module in map(import_module, (f"rulelens{package}" for package in PUBLIC))
    for name in getattr(module, "__all__", ())
    if inspect.isclass(item := getattr(module, name)) or inspect.isfunction(item)
}


def section(item, *titles):
    """The text under these headings of a docstring, which a method may inherit."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(item) or "", flags=re.MULTILINE)
    return "".join(text for title, text in zip(parts[1::2], parts[2::2], strict=True) if title in titles)


def undescribed(item):
    """The parameters, and the returned value, that the docstring leaves out."""
    signature = inspect.signature(item)
    entries = re.findall(r"^\S[^:\n]*", section(item, "Parameters", "Attributes"), re.MULTILINE)
    described = {"self", "cls", *re.findall(r"\w+", " ".join(entries))}
    missing = [name for name in signature.parameters if name not in described]
    returns = not inspect.isclass(item) and signature.return_annotation is not None
    if returns and not section(item, "Returns", "Yields"):
        missing.append("Returns")
    return missing


@pytest.mark.parametrize("name", EXPORTED)
def test_a_public_name_is_described_and_has_an_example(name):
    item = EXPORTED[name]
    assert undescribed(item) == []
    assert ">>>" in section(item, "Examples")
    members = inspect.getmembers(item) if inspect.isclass(item) else []
    for own, member in members:
        if own.startswith("_") or own.endswith("_request"):  # scikit-learn makes set_fit_request and its like.
            continue
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            assert inspect.getdoc(member) or not getter.__module__.startswith("rulelens"), own
        elif inspect.isroutine(member) and getattr(member, "__module__", "").startswith("rulelens"):
            assert inspect.getdoc(member), own
            assert undescribed(member) == [], own


@pytest.mark.parametrize(
    "name",
    [name for name in module_names() if ">>>" in inspect.getsource(import_module(name))],
    ids=lambda name: name[9:],
)
def test_the_examples_in_a_module_run(name):
    assert doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).failed == 0
