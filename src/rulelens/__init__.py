"""Find bias in black-box models by extracting readable if-then rules from them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulelens.version import __version__

if TYPE_CHECKING:
    from rulelens.api import audit
    from rulelens.data import load_dataset
    from rulelens.explaining import explain
    from rulelens.remedies import alternatives
    from rulelens.report.audit import Report, plot_heatmap
    from rulelens.rules import RuleList
    from rulelens.sweep.replay import load_sweep
    from rulelens.tables.reading import read_table

__all__ = [
    "Report",
    "RuleList",
    "__version__",
    "alternatives",
    "audit",
    "explain",
    "load_dataset",
    "load_sweep",
    "plot_heatmap",
    "read_table",
]

_HOMES = {
    "Report": "report.audit",
    "RuleList": "rules",
    "alternatives": "remedies",
    "audit": "api",
    "explain": "explaining",
    "load_dataset": "data",
    "load_sweep": "sweep.replay",
    "plot_heatmap": "report.audit",
    "read_table": "tables.reading",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `rulelens --help` does not wait for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'rulelens' has no attribute {name!r}")
    return getattr(import_module(f"rulelens.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
