"""Writes a page of reference for each module that has an `__all__`."""

import inspect
import shutil
from importlib import import_module
from pathlib import Path

from sphinx.application import Sphinx

import rulelens

BEFORE_NAPOLEON = 400  # Its handlers run at 500.


def public_modules() -> list[str]:
    """Their names, with `rulelens` itself first."""
    package = Path(rulelens.__file__).parent
    files = [file for file in package.rglob("*.py") if "\n__all__ = " in file.read_text("utf-8")]
    names = [".".join(file.relative_to(package.parent).with_suffix("").parts) for file in files]
    return sorted(name.removesuffix(".__init__") for name in names)


def class_entry(name: str, item: type, exported: dict[str, object]) -> str:
    """What a class inherits from one on the same page is described once, under that one."""
    bases = [base_name for base_name, base in exported.items() if base in item.__mro__[1:]]
    entry = f".. autoclass:: {name}\n   :members:\n   :inherited-members: {', '.join(bases)}\n"
    return entry + "".join(f"\n   It also has the methods of :class:`{base}`.\n" for base in bases)


def page(module_name: str, homes: dict[object, str]) -> str:
    """One module's page. `homes` has the full names of what is already described, and gains this module's."""
    module = import_module(module_name)
    exported = {name: getattr(module, name) for name in module.__all__}
    listed, entries = [], []
    for name, item in exported.items():
        full_name = f"{module_name}.{name}"
        if not callable(item):
            entries.append(f".. py:data:: {name}\n   :value: {item!r}\n")
            continue
        home = homes.setdefault(item, full_name)
        if home != full_name:
            listed.append(f"   ~{home}")
            continue
        listed.append(f"   {name}")
        if inspect.isclass(item):
            entries.append(class_entry(name, item, exported))
        else:
            entries.append(f".. autofunction:: {name}\n")
    heading = f"{module_name}\n{'=' * len(module_name)}\n\n.. automodule:: {module_name}\n"
    summary = ".. autosummary::\n   :signatures: none\n"
    return "\n".join([heading, summary, *listed, "", *entries])


def write_pages(app: Sphinx) -> None:
    folder = app.srcdir / "docs/api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    homes: dict[object, str] = {}
    for name in public_modules():
        (folder / f"{name}.rst").write_text(page(name, homes), "utf-8")


def skip_foreign(app: Sphinx, kind: str, name: str, member: object, skip: bool, options: object) -> bool | None:
    """Leaves out what a class inherits from scikit-learn or Python. None leaves the choice to Sphinx."""
    function = member.fget if isinstance(member, property) else getattr(member, "func", member)
    is_ours = (getattr(function, "__module__", None) or "").startswith("rulelens")
    return None if is_ours else True


def keep_colons(app: Sphinx, kind: str, name: str, item: object, options: object, lines: list[str]) -> None:
    """Napoleon reads a property's first line as "type: text", so an empty type keeps a sentence with a colon whole."""
    if kind == "property" and lines:
        lines[0] = f": {lines[0]}"


def setup(app: Sphinx) -> None:
    app.connect("autodoc-process-docstring", keep_colons, BEFORE_NAPOLEON)
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-skip-member", skip_foreign)
