"""Figures that compare the runs of a sweep. Each is given its finished points."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulelens.report.style import DPI, MARKERS, NEUTRAL, PALETTE, drawing, panels, saved, shared_legend

_SCATTER_PANEL, _LINE_PANEL, _LONE_LINE_PANEL, _GRID_PANEL = (4.2, 3.1), (3.4, 2.7), (5.4, 3.8), (3.8, 2.9)  # inches
_CAPTION_CHARACTERS_PER_INCH = 15
_ROOM_ABOVE, _ROOM_BESIDE = 0.04, 0.6  # for a note: a share of the height, and rules
_MOST_ANNOTATED = 100  # cells, beyond which their figures would overlap
_CONTROL_STEP, _DODGE = 0.3, 0.6  # a share of the rates' range from one control to the next, and of that step
_MARGIN = 0.05  # of the rates' range
_DASHES = ("-", "--", ":", "-.")
_DIAGRAM_WIDTH, _DIAGRAM_MARGINS, _DIAGRAM_LINE = 8, 1.3, 0.17  # inches
_NAME_CHARACTERS, _NAME_LINES = 34, 3  # of a method's name, in a diagram or a legend
_ROW_SPACING = 1.3  # lines, from one name in a diagram to the next
_TITLE_CHARACTERS = 40  # in a line above a panel


@dataclass(frozen=True)
class Words:
    title: str
    x: str = ""
    y: str = ""
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Grid:
    """A table to draw as a heatmap, and the format of its numbers."""

    title: str
    table: pd.DataFrame
    form: str


def scatter(
    points: pd.DataFrame, words: Words, line: float | None = None, log: bool = False, form: str = "png"
) -> bytes:
    """`points` has panel, series, x and y with their _low and _high, and perhaps `front` and `note`."""
    count, looks = points["panel"].nunique(), _looks(points["series"])
    with drawing():
        figure, axes = panels(count, 2 if count <= 4 else 3, _SCATTER_PANEL)
        for ax, (panel, own) in zip(axes, points.groupby("panel", sort=False), strict=True):
            for series, part in own.groupby("series", sort=False):
                ax.plot(part["x"], part["y"], linestyle="", label=series, alpha=0.85, **looks[series])
                whiskers = {"color": looks[series]["color"], "linewidth": 0.8, "alpha": 0.4}
                ax.vlines(part["x"], part["y_low"], part["y_high"], **whiskers)
                ax.hlines(part["y"], part["x_low"], part["x_high"], **whiskers)
            if "front" in own:
                _draw_front(ax, own[own["front"]])
            if line is not None:
                ax.axvline(line, color=NEUTRAL, linestyle=":", linewidth=1)
            if log:
                ax.set_xscale("symlog", linthresh=1, base=2)
                ax.xaxis.set_major_formatter("{x:g}")
            ax.set(title=panel, xlabel=words.x, ylabel=words.y)
        shared_legend(figure)
        return _finish(figure, words, form)


def _draw_front(ax: Axes, front: pd.DataFrame) -> None:
    """The Pareto front, with the note of its highest point."""
    steps = front.sort_values("x")
    ax.step(steps["x"], steps["y"], where="post", color=NEUTRAL, linewidth=1.5, zorder=0, label="Pareto front")
    for best in front.nlargest(1, "y").itertuples():
        ax.annotate(best.note, (best.x, best.y), (0, 6), textcoords="offset points", size=7, ha="center")
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    ax.set_ylim(top=top + _ROOM_ABOVE * (top - bottom))
    ax.set_xlim(max(-0.1, left - _ROOM_BESIDE), right + _ROOM_BESIDE)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 2.5, 5, 10], integer=True))


def lines(points: pd.DataFrame, words: Words, line: float | None = None, form: str = "png") -> bytes:
    """`points` has panel, series, x, y, y_low and y_high."""
    count, looks = points["panel"].nunique(), _looks(points["series"])
    with drawing():
        figure, axes = panels(count, _columns_for(count), _LONE_LINE_PANEL if count == 1 else _LINE_PANEL)
        for ax, (panel, own) in zip(axes, points.groupby("panel", sort=False), strict=True):
            for series, part in own.sort_values("x", kind="stable").groupby("series", sort=False):
                ax.plot(part["x"], part["y"], label=series, markersize=4, **looks[series])
                colour = looks[series]["color"]
                ax.fill_between(part["x"], part["y_low"], part["y_high"], color=colour, alpha=0.12, linewidth=0)
            if line is not None:
                ax.axhline(line, color=NEUTRAL, linestyle=":", linewidth=1)
            ax.set(title=panel, xlabel=words.x, ylabel=words.y)
        shared_legend(figure)
        return _finish(figure, words, form)


def power(points: pd.DataFrame, words: Words, form: str) -> bytes:
    """As `lines`, for shares. A point that names a `control` has no x, and stands to the left of the curves."""
    count, looks = points["panel"].nunique(), _looks(points["series"])
    with drawing():
        figure, axes = panels(count, _columns_for(count), _LONE_LINE_PANEL if count == 1 else _SCATTER_PANEL)
        for ax, (panel, own) in zip(axes, points.groupby("panel", sort=False), strict=True):
            _draw_power(ax, own, looks)
            ax.set(title=textwrap.fill(panel, _TITLE_CHARACTERS), xlabel=words.x, ylabel=words.y, ylim=(-0.04, 1.04))
        shared_legend(figure)
        return _finish(figure, words, form)


def _draw_power(ax: Axes, points: pd.DataFrame, looks: dict[str, dict[str, Any]]) -> None:
    curves, controls = points[points["control"] == ""], points[points["control"] != ""]
    highest = max(curves["x"], default=0) or 1
    step = _CONTROL_STEP * highest
    places = {name: -step * i for i, name in enumerate(controls["control"].unique(), start=1)}
    for i, (series, look) in enumerate(looks.items()):
        name, colour = _folded(series), look["color"]
        curve = curves[curves["series"] == series].sort_values("x")
        # Shares often coincide. Dashes and hollow markers let one curve show through another.
        dashes = _DASHES[i % len(_DASHES)]
        ax.plot(curve["x"], curve["y"], label=name, linestyle=dashes, markerfacecolor="none", **look)
        ax.fill_between(curve["x"], curve["y_low"], curve["y_high"], color=colour, alpha=0.12, linewidth=0)
        ax.vlines(curve["x"], curve["y_low"], curve["y_high"], color=colour, alpha=0.4, linewidth=0.8)

        own = controls[controls["series"] == series]
        aside = (i - (len(looks) - 1) / 2) / len(looks)  # from the middle, so that no series hides another
        x = [places[control] + aside * _DODGE * step for control in own["control"]]
        ax.plot(x, own["y"], linestyle="", markerfacecolor="none", **look)
        ax.vlines(x, own["y_low"], own["y_high"], color=colour, linewidth=0.8)

    margin = _MARGIN * highest
    left = -step * (len(places) + 0.5) if places else -margin
    right = highest + margin if len(curves) else -step / 2
    ax.axvspan(left, margin / 2, color=NEUTRAL, alpha=0.1, linewidth=0, label="false alarms")
    rates = [rate for rate in MaxNLocator(4, steps=[1, 2, 2.5, 5]).tick_values(0, highest) if rate <= right]
    names = [name.replace(" ", "\n") for name in places]
    ax.set_xticks([*places.values(), *rates], [*names, *(f"{rate:g}" for rate in rates)], size=8)
    ax.set_xlim(left, right)


def critical_difference(ranks: pd.Series, differ: np.ndarray, words: Words, form: str) -> bytes:
    """`ranks` has each method's mean rank by its name, and the matrix `differ` says which pairs are told apart."""
    from scikit_posthocs import critical_difference_diagram  # It takes a second to import.

    names = [_folded(name) for name in ranks.index]
    with drawing():
        figure = Figure(dpi=DPI, layout="constrained")
        ax = figure.subplots()
        # The methods go by number, since the library keeps them in sets, and a set of words has no fixed order.
        drawn = critical_difference_diagram(
            dict(enumerate(ranks)),
            pd.DataFrame(np.where(differ, 0.0, 1.0)),  # as p-values
            ax=ax,
            label_fmt_left="{label}",
            label_fmt_right="{label}",
            text_h_margin=max(np.ptp(ranks), 1) / 20,
            elbow_props={"color": NEUTRAL, "linewidth": 0.8},
            marker_props={"s": 14, "clip_on": False},
            crossbar_props={"color": PALETTE[0], "linewidth": 2.5, "marker": "o", "markersize": 5},
        )
        for text in drawn["labels"]:
            method = int(text.get_text())
            name_lines = f"{names[method]} ({ranks.iloc[method]:.2f})".splitlines()
            text.set(text="\n".join(f" {line} " for line in name_lines), color="black")
        bottom, _ = ax.get_ylim()
        ax.set_ylim(bottom, 0)
        ax.spines["top"].set_visible(True)
        ax.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5], integer=True))
        ax.set_xlabel(words.x)
        ax.xaxis.set_label_position("top")
        lines_in_a_row = max(name.count("\n") for name in names) + _ROW_SPACING
        caption_lines = len(words.caption) / (_DIAGRAM_WIDTH * _CAPTION_CHARACTERS_PER_INCH)
        height = _DIAGRAM_MARGINS + _DIAGRAM_LINE * (-bottom * lines_in_a_row + caption_lines)
        figure.set_size_inches(_DIAGRAM_WIDTH, height)
        return _finish(figure, words, form)


def _folded(name: str) -> str:
    return textwrap.fill(name, _NAME_CHARACTERS, max_lines=_NAME_LINES, placeholder=" ...")


def _columns_for(count: int) -> int:
    if count == 4:
        return 2
    return 3 if count <= 12 else 6


def grids(tables: list[Grid], words: Words, form: str = "png") -> bytes:
    """Annotated heatmaps, two to a row. Those on the same side share a scale."""
    with drawing():
        figure, axes = panels(len(tables), 2, _GRID_PANEL)
        for side, colours in enumerate(("Blues", "Oranges")):
            values = pd.concat([grid.table.stack() for grid in tables[side::2]])
            scale = {"vmin": values.min(), "vmax": values.max(), "cmap": colours}
            for ax, grid in zip(axes[side::2], tables[side::2], strict=True):
                if grid.table.notna().any(axis=None):
                    annotated = grid.table.size <= _MOST_ANNOTATED
                    sns.heatmap(grid.table, annot=annotated, fmt=grid.form, ax=ax, linewidths=0.5, **scale)
                ax.set_title(grid.title)
                ax.tick_params(axis="y", rotation=0)
        return _finish(figure, words, form)


def _looks(series: pd.Series) -> dict[str, dict[str, str]]:
    return {
        name: {"color": PALETTE[i % len(PALETTE)], "marker": MARKERS[i % len(MARKERS)]}
        for i, name in enumerate(dict.fromkeys(series))
    }


def _finish(figure: Figure, words: Words, form: str) -> bytes:
    figure.suptitle(words.title, size=11)
    width = int(figure.get_figwidth() * _CAPTION_CHARACTERS_PER_INCH)
    figure.supxlabel(textwrap.fill(words.caption, width), size=8, color=NEUTRAL)
    return saved(figure, form)
