"""The figure of which detector finds which kind of bias."""

import textwrap

import pandas as pd
import seaborn as sns

from rulelens.report.style import NEUTRAL, drawing, panels, png

_PANEL = (5.6, 4.4)  # inches
_CAPTION_WIDTH = 190  # characters


def who_finds_what(shares: dict[str, pd.DataFrame], title: str, caption: str) -> bytes:
    """A panel for each table of shares, by kind of bias and detector. The last column is drawn apart, in grey."""
    with drawing():
        figure, axes = panels(len(shares), len(shares), _PANEL)
        for ax, (name, table) in zip(axes, shares.items(), strict=True):
            is_last = pd.DataFrame(False, table.index, table.columns)
            is_last.iloc[:, -1] = True
            options = {"vmin": 0, "vmax": 1, "annot": True, "fmt": ".0%", "cbar": False, "linewidths": 0.5, "ax": ax}
            sns.heatmap(table, mask=is_last, cmap="Blues", annot_kws={"size": 8}, **options)
            sns.heatmap(table, mask=~is_last, cmap="Greys", annot_kws={"size": 8}, **options)
            ax.set(title=name, xlabel="", ylabel="")
            ax.set_xticklabels(table.columns, rotation=40, ha="right", rotation_mode="anchor")
            ax.tick_params(length=0, axis="both")
            ax.tick_params(axis="y", rotation=0)
        figure.suptitle(title, size=11)
        figure.supxlabel(textwrap.fill(caption, _CAPTION_WIDTH), size=8, color=NEUTRAL)
        return png(figure)
