"""The papers' plots of samples and decision regions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from rulelens.report.style import FAVOURABLE, UNFAVOURABLE, drawing, panels, png

_REGIONS = LinearSegmentedColormap.from_list("regions", ["#EFBF99", "white", "#99C7E0"])


@dataclass(frozen=True, eq=False)
class Panel:
    """`table` has the two features as its index and columns. It holds the share selected or, beside
    `refused`, the number selected."""

    title: str
    table: pd.DataFrame
    refused: pd.DataFrame | None = None


def figure_one(rows: list[list[Panel]], outcomes: tuple[str, str]) -> bytes:
    """Bubbles for the data and regions for the models. `outcomes` names the favourable one first."""
    with drawing():
        figure, axes = panels(sum(map(len, rows)), len(rows[0]), (2.3, 1.75), sharex=True, sharey=True)
        for ax, panel in zip(axes, (panel for row in rows for panel in row), strict=True):
            table = panel.table
            if panel.refused is None:
                sns.heatmap(
                    table, vmin=0, vmax=1, cmap=_REGIONS, cbar=False, annot=True, fmt=".0%", linewidths=1, ax=ax
                )
            else:
                y, x = np.indices(table.shape) + 0.5
                for counts, shift, colour in [(panel.refused, -0.24, UNFAVOURABLE), (table, 0.17, FAVOURABLE)]:
                    sizes = counts.to_numpy().ravel()
                    ax.scatter(x.ravel() + shift, y.ravel() - 0.08, s=3 * sizes, color=colour, linewidths=0)
                    for left, top, size in zip(x.ravel(), y.ravel(), sizes, strict=True):
                        ax.text(left + shift, top + 0.43, str(size), ha="center", size=8)
            ax.set(title=panel.title, xlabel=table.columns.name, ylabel=table.index.name)
            ax.label_outer()
        patches = [
            Patch(color=colour, label=name) for colour, name in zip((FAVOURABLE, UNFAVOURABLE), outcomes, strict=True)
        ]
        figure.legend(handles=patches, loc="outside lower center", ncols=2)
        figure.suptitle(
            "Top: people by outcome. Below: the share of people approved when given these two values", size=10.5
        )
        return png(figure)


def samples_and_boundaries(points: pd.DataFrame, regions: pd.DataFrame, favorable: str, title: str) -> bytes:
    """`points` has x, y, group and outcome, in that order. `regions` has the share that the rules select."""
    x, y, group, outcome = points.columns
    rng = np.random.default_rng(0)
    edges = [_edges(values) for values in (regions.columns, regions.index)]
    # Jitter spreads out people with the same values, within their own cell.
    for name, edge in zip((x, y), edges, strict=True):
        points = points.assign(**{name: points[name] + rng.uniform(-0.3, 0.3, len(points)) * np.diff(edge).min()})
    palette = {value: FAVOURABLE if value == favorable else UNFAVOURABLE for value in points[outcome].unique()}
    with drawing():
        figure, (left, right) = panels(2, 2, (4.3, 3.4), sharex=True, sharey=True)
        size = 22 if len(points) < 1_000 else 9
        sns.scatterplot(
            points, x=x, y=y, hue=outcome, style=group, palette=palette, s=size, alpha=0.6, linewidth=0, ax=left
        )
        figure.legend(*left.get_legend_handles_labels(), loc="outside right center", markerscale=1.6)
        left.get_legend().remove()
        right.pcolormesh(*edges, regions.to_numpy(), cmap=_REGIONS, vmin=0, vmax=1)
        for setter, values in [(left.set_xticks, regions.columns), (left.set_yticks, regions.index)]:
            if len(values) == 2:
                setter(_places(values), [str(value) for value in values])
        left.set_title("(a) Samples")
        right.set(title=f"(b) CART’s decision regions (blue: {favorable})", xlabel=x)
        figure.suptitle(title, size=11)
        return png(figure)


def _places(values: pd.Index) -> np.ndarray:
    return values.to_numpy(dtype=float) if values.dtype.kind in "iuf" else np.arange(len(values), dtype=float)


def _edges(values: pd.Index) -> np.ndarray:
    places = _places(values)
    middles = (places[1:] + places[:-1]) / 2
    return np.array([2 * places[0] - middles[0], *middles, 2 * places[-1] - middles[-1]])
