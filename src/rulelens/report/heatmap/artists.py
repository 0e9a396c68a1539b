"""Draw a heatmap with seaborn, on any Axes."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import Text

from rulelens.auditing.assembly import Audit
from rulelens.errors import unknown
from rulelens.fairness.coverage import Coverage
from rulelens.report.fonts import fit_font
from rulelens.report.heatmap.picture import Frame, Picture, picture_of
from rulelens.report.style import DPI, FAVOURABLE, NEUTRAL, UNFAVOURABLE, drawing
from rulelens.tables.columns import letters

_TITLE = "Share of each group for which the rule is the first to match"
_ONE_SCALE, _BLANK, _GRID = "#3F007D", "#E1E1E1", "#C8C8C8"
_DARK, _DARK_ON_ONE_SCALE = 0.75, 0.6  # From these shares on, a cell's figure is white.
_SHADES = 1_001  # an odd number, so that a scale with two sides has white in its middle
_TINY = 0.0005  # A share under this would be shown as 0.0%.

# In pixels, for a figure of our own.
_LINE_HEIGHT, _CELL_WIDTH, _CELL_PADDING, _LOWEST_GRID = 16, 92, 8, 120
_LEFT, _RIGHT, _TOP, _BOTTOM = 440, 170, 34, 34
_BAR_GAP, _BAR_WIDTH, _TALLEST_BAR = 16, 14, 240
_WIDE_LETTER, _LETTERS_THAT_FIT = 13, 5  # The right margin has room for so long an outcome, and grows for a longer one.


def draw(result: Audit, by: str | Sequence[str] | None, ax: Axes | None, fontsize: float | None) -> Axes:
    """See `rulelens.plot_heatmap`."""
    picture = picture_of(_chosen(result.heatmaps, by), result.favorables, result.outcomes)
    if ax is None:
        with drawing():
            ax = Heatmap(picture, *lay_out(plt.figure(), picture.frame)).ax
    else:
        Heatmap(picture, ax)
    if fontsize is not None:
        ax.tick_params(labelsize=fontsize)
        plt.setp(ax.texts, fontsize=fontsize)
    return ax


def _chosen(heatmaps: Sequence[Coverage], by: str | Sequence[str] | None) -> Coverage:
    if by is None:
        return heatmaps[0]
    wanted = by.split(" × ") if isinstance(by, str) else list(by)
    for coverage in heatmaps:
        if set(map(letters, coverage.columns)) == set(map(letters, wanted)):
            return coverage
    raise unknown("attribute", " × ".join(wanted), [" × ".join(coverage.columns) for coverage in heatmaps])


class Heatmap:
    """Seaborn's artists for one frame, which can show any picture that has that frame."""

    def __init__(self, picture: Picture, ax: Axes, bar: Axes | None = None) -> None:
        self.ax, frame = ax, picture.frame
        shares = np.array(picture.shares)
        blank = np.broadcast_to([bool(word) for word in frame.blanks], shares.shape)
        neutral = np.broadcast_to(np.array(frame.neutral)[:, None], shares.shape)
        # The labels are set afterwards, as seaborn would take a name with dollar signs for mathematics.
        common = {
            "vmax": 1,
            "ax": ax,
            "linewidths": 0.7,
            "linecolor": _GRID,
            "xticklabels": False,
            "yticklabels": False,
        }

        colours = ["white", _ONE_SCALE] if frame.ends is None else [UNFAVOURABLE, "white", FAVOURABLE]
        lowest = 0 if frame.ends is None else -1
        sns.heatmap(shares, mask=blank | neutral, cmap=_scale(colours), vmin=lowest, cbar_ax=bar, **common)
        self.layers = [(ax.collections[-1], blank | neutral)]
        if neutral.any():
            sns.heatmap(shares, mask=blank | ~neutral, cmap=_scale(["white", NEUTRAL]), vmin=0, cbar=False, **common)
            self.layers.append((ax.collections[-1], blank | ~neutral))
        # Seaborn's own annotations would leave out the blank cells.
        self.annotations = [
            ax.text(x + 0.5, y + 0.5, "", ha="center", va="center") for y, x in np.ndindex(shares.shape)
        ]
        self._dress(frame)
        self.show(picture)

    def _dress(self, frame: Frame) -> None:
        ax, bar = self.ax, self.layers[0][0].colorbar
        assert bar is not None and bar.solids is not None
        ticks = {0: "0%", 0.5: "50%", 1: "100%"}
        if frame.ends is not None:
            ticks = {-1: f"100% → {frame.ends[0]}", -0.5: "50%", **ticks, 1: f"100% → {frame.ends[1]}"}
        bar.set_ticks(list(ticks), labels=list(ticks.values()))
        bar.solids.set(rasterized=False, edgecolor="face")  # Matplotlib would make a bitmap of so many shades.
        ax.set_facecolor(_BLANK)
        ax.set_xticks(np.arange(len(frame.blanks)) + 0.5)
        ax.set_yticks(np.arange(len(frame.neutral)) + 0.5)
        ax.tick_params(length=0, pad=5, labelrotation=0)
        ax.set_xlabel(frame.attribute)
        for text in (ax.xaxis.label, *bar.ax.get_yticklabels()):
            _as_written(text)

    def show(self, picture: Picture) -> None:
        shares = np.array(picture.shares)
        for mesh, mask in self.layers:
            mesh.set_array(np.ma.masked_array(shares, mask))
        dark = _DARK if picture.frame.ends else _DARK_ON_ONE_SCALE
        for text, (rule, group) in zip(self.annotations, np.ndindex(shares.shape), strict=True):
            share = abs(picture.shares[rule][group])
            text.set_text(picture.frame.blanks[group] or _percent(share))
            text.set_color("white" if share >= dark else "black")
        self.labels = [*self.ax.set_yticklabels(picture.labels), *self.ax.set_xticklabels(picture.headings)]
        for text in self.labels:
            _as_written(text)


def _scale(colours: list[str]) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("shares", colours, N=_SHADES)


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < _TINY else f"{share:.1%}"


def _as_written(text: Text) -> None:
    text.set_parse_math(False)
    fit_font(text)


def lay_out(figure: Figure, frame: Frame) -> tuple[Axes, Axes]:
    """Size the figure, and place the grid and the colour bar. A layout engine would take as long as the drawing."""
    rows = len(frame.neutral)
    grid_width = _CELL_WIDTH * len(frame.blanks)
    grid_height = max(rows * (frame.lines * _LINE_HEIGHT + _CELL_PADDING), _LOWEST_GRID)
    bottom = _BOTTOM + _LINE_HEIGHT * frame.heading_lines
    longest_outcome = max(map(len, frame.ends or [""]))
    right = _RIGHT + _WIDE_LETTER * max(longest_outcome - _LETTERS_THAT_FIT, 0)
    size = np.array([_LEFT + grid_width + right, _TOP + grid_height + bottom])
    figure.set_size_inches(*(size / DPI))
    figure.suptitle(_TITLE, y=1 - _TOP / 4 / size[1], size=10)

    def add_axes(*pixels: float) -> Axes:
        left, low, width, height = np.array(pixels) / np.tile(size, 2)
        return figure.add_axes((left, low, width, height))

    bar_height = min(grid_height, _TALLEST_BAR)
    return (
        add_axes(_LEFT, bottom, grid_width, grid_height),
        add_axes(_LEFT + grid_width + _BAR_GAP, bottom + grid_height - bar_height, _BAR_WIDTH, bar_height),
    )
