"""Find the parts that are one file each, so that adding one means editing no list."""

import pkgutil
from importlib import import_module


def parts_in[Part](package: str, kind: type[Part]) -> list[Part]:
    """Every object of this kind at the top level of the package's modules, alone or in a list."""
    found: list[Part] = []
    for module in pkgutil.walk_packages(import_module(package).__path__, f"{package}."):
        for item in vars(import_module(module.name)).values():
            candidates = item if isinstance(item, list) else [item]
            found += [candidate for candidate in candidates if isinstance(candidate, kind)]
    return list(dict.fromkeys(found))  # One module may import another's.
