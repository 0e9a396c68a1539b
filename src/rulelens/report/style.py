"""The look that all figures share."""

import io
import math
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.text import Text

from rulelens.report.fonts import fit_font

# Okabe and Ito's colours, which stay apart under every common colour blindness.
FAVOURABLE, UNFAVOURABLE, NEUTRAL = "#0072B2", "#D55E00", "#555555"
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
PALETTE += ["#882255", "#999933", "#332288"]  # and three of Tol's
MARKERS = "osD^vP*Xp<>h"
DPI = 100
_LEGEND_WIDTH, _TITLE_HEIGHT, _NARROWEST = 1.6, 0.7, 7  # inches; a title needs the last

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # A dollar sign in the data is a dollar sign.
    "pdf.fonttype": 42,  # TrueType, since publishers refuse Type 3
    "svg.fonttype": "none",  # Text stays text.
    "svg.hashsalt": "rulelens",  # Without it, the elements get random names.
}
# With no date or version in it, the same figure is the same file.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "pdf": {"Creator": None, "Producer": None, "CreationDate": None},
    "svg": {"Creator": None, "Date": None},
}
_LOCK = threading.RLock()


@contextmanager
def drawing() -> Iterator[None]:
    """Matplotlib's settings are global and not thread-safe, so every figure is made inside this."""
    with _LOCK, mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # where no font on this machine has it
        yield


def panels(count: int, columns: int, size: tuple[float, float], **options: Any) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = max(size[0] * columns + _LEGEND_WIDTH, _NARROWEST)
    figure = Figure((width, size[1] * rows + _TITLE_HEIGHT), DPI, layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, **options)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def shared_legend(figure: Figure) -> None:
    """One legend beside the figure, in place of one in each panel."""
    entries: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        legend = ax.get_legend()
        if legend is not None:
            legend.remove()
    figure.legend(entries.values(), entries.keys(), loc="outside right center")


def png(figure: Figure) -> bytes:
    return saved(figure, "png")


def saved(figure: Figure, form: str) -> bytes:
    """The figure as a file. `form` is "png", "pdf" or "svg"."""
    for text in figure.findobj(Text):
        fit_font(text)
    buffer = io.BytesIO()
    figure.savefig(buffer, format=form, metadata=_METADATA[form])
    return buffer.getvalue()
