"""What `audit` returns: the results, and the ways to show them."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from rulelens.auditing.assembly import Audit
from rulelens.report.page import render

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Report(Audit):
    """Everything that an audit found, as aggregates only. In a notebook it displays as the page.

    Each check's figures are attributes too, under their names in report.json. Those for everyone, such as
    `fidelity`, are here; those for one attribute, such as `groups` and `treatment`, are in `attributes`.
    They hold every figure, whereas the findings and every file leave out the groups under `min_cell`.

    Attributes
    ----------
    rows : int
    task : {"classification", "regression"}
        The second is for amounts, and for scores with no cutoff.
    favorable : value or tuple of values
    outcomes : tuple of values
        Those that occur.
    weighted, labelled : bool
        Whether there were weights, and true labels.
    rules : RuleList
    attributes : tuple
        The results for each protected column, and then for their intersection.
    notes : tuple of str
        How the input was read.
    min_cell : int
    heatmaps : tuple
        Whom each rule decides, for each protected column and each combination of them; see `plot_heatmap`.
    metrics : tuple of Measurement
        In a sweep, the user's own metrics for the run.
    source : Source
        What was audited: the file and the model with their checksums, the columns, and the command that repeats it.
    terms : Terms
        What the report calls the outcomes.
    summary : tuple
        At most five findings, the weightiest first, each with its `level`, `text`, `topic`, `people` and `evidence`.
    grid : tuple
        The `status` of each `check` for each `attribute`.
    verdicts : tuple
        Each check that runs once for everyone, with its whole result.

    Examples
    --------
    >>> from rulelens import audit, load_dataset
    >>> loan = load_dataset("loan")
    >>> result = audit(loan.X, decisions=loan.y, protected="Gender", favorable="Y")
    >>> [(group.name, group.selected) for group in result.attributes[0].groups]
    [('Female', 54), ('Male', 278)]
    >>> result.to_dict()["flagged"]
    False
    """

    def to_html(self, path: str | Path | None = None) -> str:
        """The report as one page that works offline.

        Parameters
        ----------
        path : str or Path, optional
            A file to write it to.

        Returns
        -------
        str
        """
        page = render(self)
        if path is not None:
            Path(path).write_text(page, encoding="utf-8")
        return page

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        frame = 'title="Bias audit" sandbox="allow-scripts" style="width:100%;height:760px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self.to_html())}"></iframe>'


def plot_heatmap(
    result: Report, by: str | Sequence[str] | None = None, *, ax: "Axes | None" = None, fontsize: float | None = None
) -> "Axes":
    """Draw the share of each group that each rule decides, with seaborn.

    It shows up to 25 rules and the 24 largest groups. With two outcomes each has its own hue.

    Parameters
    ----------
    result : Report
        What `audit` returned. To draw rules that you already have, audit them with `rules=`.
    by : str or list of str, optional
        The protected column, or several for their intersection. By default, the first.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure of a size that fits.
    fontsize : float, optional
        Of the labels and the shares. Many groups on a small Axes need a small one.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from rulelens import RuleList, audit, load_dataset
    >>> rules = RuleList.from_prolog("loan(CreditHistory, yes) :- CreditHistory > 0.5. loan(CreditHistory, no).")
    >>> result = audit(load_dataset("loan").X, rules=rules, protected="Gender", favorable="yes")
    >>> ax = plot_heatmap(result, ax=Figure(layout="constrained").subplots())
    >>> [text.get_text() for text in ax.texts]
    ['83.7%', '85.8%', '16.3%', '14.2%']
    """
    # Imported late, since an audit that draws nothing need not wait for matplotlib.
    from rulelens.report.heatmap.artists import draw

    return draw(result, by, ax, fontsize)
