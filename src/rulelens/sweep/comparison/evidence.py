"""What the command adds to a leaderboard: tests in words and tables, a critical-difference diagram, and power."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rulelens.report import comparison as plots
from rulelens.report import tables
from rulelens.report.terminal import counted
from rulelens.sweep.comparison import typesetting
from rulelens.sweep.comparison.blocks import Blocks, blocks_of
from rulelens.sweep.comparison.leaderboard import Ranking, Runs
from rulelens.sweep.comparison.power import power_figure, power_points
from rulelens.sweep.comparison.significance import ALPHA, MOST_TESTED, Friedman, Significance, significance

_MOST_SHOWN = 12  # methods, in the diagram and in the terminal
_FEW_BLOCKS = 6  # Up to this many, no two of three or more methods can be told apart.
_PLURALS = {"extractor": "extractor settings", "mitigation": "mitigations", "blackbox": "black boxes"}


@dataclass(frozen=True, eq=False)
class Evidence:
    """Lines for the reader, files by their names, and the best methods' ranks as they are shown."""

    lines: list[str]
    files: dict[str, bytes] = field(default_factory=dict)
    ranks: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def markdown(self) -> str:
        table = [tables.markdown(self.ranks)] if len(self.ranks) else []
        return "".join(f"\n{part}\n" for part in ["## Tests", *table, *map(tables.plain, self.lines)])


def gather(runs: Runs, board: pd.DataFrame, ranking: Ranking, form: str) -> Evidence:
    tests, power = _tests(runs, ranking, form), _power(runs, ranking.metric, form)
    files = {"leaderboard.tex": typesetting.leaderboard(board, runs, ranking)} | tests.files | power.files
    return Evidence(tests.lines + power.lines, files, tests.ranks)


def _power(runs: Runs, metric: str, form: str) -> Evidence:
    if runs.scales[metric].kind != "yes_no":
        return Evidence([])
    points = power_points(runs, metric)
    files, lines = {"power.csv": tables.csv(points).encode()}, []
    if figure := power_figure(points, runs, metric, form):
        files[f"power.{form}"] = figure
    if unplaced := sorted(set(points.loc[points["measures"] == "unknown", "perturbation"])):
        lines.append(f"In power.csv but on no curve, for having no rate: {', '.join(unplaced)}.")
    return Evidence(lines, files)


def _tests(runs: Runs, ranking: Ranking, form: str) -> Evidence:
    blocks = blocks_of(runs, ranking.metric)
    if obstacle := _why_no_tests(runs, blocks, ranking.metric):
        return Evidence([*blocks.left_out, f"No tests and no critical-difference diagram: {obstacle}."])

    found = significance(blocks.values, ranking.lowest_first)
    methods = f"{len(found.ranks):,} {_PLURALS[runs.compared[0]]}"
    basis = f"{methods} are ranked by {ranking}, in {found.blocks:,} blocks. {blocks.meaning}"
    lines = [basis, *blocks.left_out, *_verdict(found)]
    shown = _shown_ranks(found)
    files = {
        "blocks.csv": tables.csv(_with_keys(blocks.values)).encode(),
        "ranks.csv": tables.csv(found.ranks.reset_index(names="method")).encode(),
        "pairs.csv": tables.csv(found.pairs).encode(),
        "ranks.tex": typesetting.ranks(found, shown, ranking, " ".join(lines)),
        "pairs.tex": typesetting.pairs(found, ranking, " ".join(lines)),
    }
    if obstacle := _why_no_diagram(found):
        lines.append(f"No critical-difference diagram: {obstacle}.")
    else:
        files[f"critical_difference.{form}"] = _diagram(found, ranking, " ".join(lines), form)
    if len(shown) > _MOST_SHOWN:
        lines.append(f"The best {_MOST_SHOWN} are shown; ranks.csv has them all.")
    return Evidence(lines, files, shown.head(_MOST_SHOWN))


def _with_keys(values: pd.DataFrame) -> pd.DataFrame:
    """A row for each method in each block, since a method's name could also be that of a key."""
    return values.rename_axis(columns="method").stack().reset_index(name="value")


def _why_no_tests(runs: Runs, blocks: Blocks, metric: str) -> str | None:
    count, methods = blocks.values.shape
    if runs.table.groupby(runs.compared, sort=False).ngroups == 1:
        return "only one extractor setting, mitigation and black box was run"
    if methods < 2:
        return f"fewer than two methods have enough values of {metric}"
    if count == 0:
        by_method = runs.table.groupby(runs.compared, sort=False)
        unshared = [key for key in (*runs.setting, "seed") if not set.intersection(*by_method[key].agg(set))]
        if unshared:
            return f"the methods cannot be paired, as no value of {' or '.join(unshared)} was run with all of them"
        return f"there is no setting and seed in which every method has a value of {metric}"
    if count == 1:
        return "the methods share only one block; run more seeds or data sets"
    return None


def _why_no_diagram(found: Significance) -> str | None:
    if found.all_tie:
        return "the methods tie in every block"
    if found.blocks <= min(len(found.ranks), _FEW_BLOCKS):
        return f"{found.blocks} blocks are too few to rank {len(found.ranks):,} methods; run more seeds or data sets"
    return None


def _verdict(found: Significance) -> list[str]:
    if found.all_tie:
        return ["The tests are undefined, as there is no difference to test."]
    family, differing = math.comb(len(found.ranks), 2), found.pairs["differ"].sum()
    if found.friedman is None:
        outcome = "the two differ" if differing else "no difference is shown"
        lines = [f"Wilcoxon's signed-rank test: {_p(found.pairs['p'].item())}, so at {ALPHA:.0%} {outcome}."]
    else:
        count = f"{differing} of {counted(len(found.pairs), 'pair')}"
        pairwise = f"Wilcoxon's signed-rank tests with Holm's correction tell apart {count} at {ALPHA:.0%}."
        lines = [_overall(found.friedman), pairwise]
    if len(found.pairs) < family:
        lines.append(
            f"Only the best {MOST_TESTED} are tested in pairs, but the correction is for all {family:,} pairs."
        )
    if found.blocks < found.blocks_needed:
        lines.append(f"With under {found.blocks_needed} blocks no pair can be told apart, whatever the results.")
    return lines


def _overall(test: Friedman) -> str:
    text = f"Friedman's test: chi-squared = {test.chi_squared:.2f}, {_p(test.p)}"
    if not math.isnan(test.f):
        text += f" (Iman and Davenport's F = {test.f:.2f}, {_p(test.f_p)})"
    return f"{text}." if test.p < ALPHA else f"{text}. It shows no difference, so no pair is said to differ."


def _p(value: float) -> str:
    text = tables.p_value(value)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def _shown_ranks(found: Significance) -> pd.DataFrame:
    best, *rivals = found.ranks.index
    against_best = found.pairs[found.pairs["method"] == best].set_index("rival")["p_holm"].map(tables.p_value)
    digits = tables.digits_for(found.ranks["mean"])
    columns = {
        "method": found.ranks.index,
        "mean": [tables.figure(mean, digits) for mean in found.ranks["mean"]],
        "mean rank": [tables.figure(rank, 2) for rank in found.ranks["mean_rank"]],
        "Holm p, against first": ["", *(against_best.get(rival, "not tested") for rival in rivals)],
    }
    return pd.DataFrame(columns)


def _diagram(found: Significance, ranking: Ranking, about: str, form: str) -> bytes:
    ranks = found.ranks["mean_rank"].head(_MOST_SHOWN)
    differing = found.pairs.loc[found.pairs["differ"], ["method", "rival"]]
    apart = set(map(frozenset, differing.to_numpy()))
    differ = np.array([[frozenset((one, other)) in apart for other in ranks.index] for one in ranks.index])
    caption = f"The methods marked on one bar are not told apart, which does not show that they are equal. {about}"
    if len(ranks) < len(found.ranks):
        caption += f" The best {_MOST_SHOWN} are drawn."
    words = plots.Words(f"Mean ranks by {ranking}", x="mean rank (1 is first)", caption=caption)
    return plots.critical_difference(ranks, differ, words, form)
