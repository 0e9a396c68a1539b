"""`rulelens compare`, on records that are made up here so that the right answers are known."""

import re
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import invoke, need

from rulelens.errors import InputError
from rulelens.report import comparison as plots
from rulelens.report import latex
from rulelens.sweep.comparison import figures
from rulelens.sweep.comparison.blocks import blocks_of
from rulelens.sweep.comparison.comparing import Request, compare
from rulelens.sweep.comparison.files import ComparisonFolder
from rulelens.sweep.comparison.leaderboard import Runs
from rulelens.sweep.comparison.significance import holm, significance, wilcoxon
from rulelens.sweep.runs import GROUPS, Details, Product, Record, Run, Scale
from rulelens.sweep.store.folder import Folder

FOLDER, OUT = Folder(Path("sweep")), Path("sweep/compare")
DEFAULTS = {"dataset": "loan", "perturbation": "flip", "blackbox": "forest", "mitigation": "none", "extractor": "cart"}
SCALES = {
    "fidelity": Scale("rate", "higher"),
    "n_rules": Scale("count", "lower"),
    "cost": Scale("amount", "lower"),
    "size": Scale("amount", "neither"),
    "flagged": Scale("yes_no", "lower"),
}
# The AUC of four variants of C4.5 on 14 data sets, from Demšar (2006), as SciPy's own tests give them.
DEMSAR = {
    "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
    "+m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
    "+cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
    "+m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
}


def record(error=None, **values):
    """Keywords are metrics or settings, with `__` for the dot."""
    metrics = {"fidelity": 0.9, "n_rules": 3} | {name: values.pop(name) for name in SCALES if name in values}
    choices = {group: values.pop(group, DEFAULTS[group]) for group in GROUPS}
    config = {group: {} for group in GROUPS} | {"seed": 0}
    for key, value in values.items():
        group, _, name = key.rpartition("__")
        (config[group] if group else config)[name] = value
    run = Run(choices, config, [], [key.replace("__", ".") for key in values])
    if error:
        return Record(run, 0, {}, {}, error)
    return Record(run, 0, {"extractor": 1}, {}, None, metrics, {name: SCALES[name] for name in metrics}, Details("x."))


def ladder(methods=("a", "b", "c"), seeds=8, key="extractor", **values):
    """Each method beats the next with every seed, in fidelity and in cost."""
    return [
        record(**{key: name}, seed=seed, fidelity=0.9 - i * (seed + 1) / 1000, cost=i, size=i, **values)
        for (i, name), seed in product(enumerate(methods), range(seeds))
    ]


def compared(records, **options):
    """What the command says about the tests."""
    return " ".join(compare(FOLDER, records, request=Request(**options)).evidence.lines)


def written():
    return {file.name: file.read_bytes() for file in OUT.glob("[!.]*")}


@pytest.fixture
def drawn(monkeypatch):
    """Figures take most of the time, so this draws none. It keeps what each was given."""
    calls = {}

    def stand_in(name):
        def draw(*given, **_):
            calls[name] = given
            return b"figure"

        return draw

    for name in ("scatter", "lines", "grids", "power", "critical_difference"):
        monkeypatch.setattr(plots, name, stand_in(name))
    return calls


def test_demsars_example_over_data_sets(drawn):
    records = [
        record(extractor=name, dataset=f"table{i}", seed=seed, fidelity=(auc - noise) / 1000)
        for name, aucs in DEMSAR.items()
        for i, auc in enumerate(aucs)
        for seed, noise in enumerate([len(name), -len(name)])
    ]
    said = compared(records)
    assert "in 14 blocks. Each block is a data set" in said
    assert "chi-squared = 10.23, p = 0.017" in said  # as from R and MATLAB
    assert "F = 4.19" in said  # 13 * 10.228 / (42 - 10.228)
    assert pd.read_csv(OUT / "ranks.csv")["mean_rank"].round(3).tolist() == [1.964, 2, 2.893, 3.143]
    pair = pd.read_csv(OUT / "pairs.csv").set_index(["method", "rival"]).loc["'+m", "C4.5"]
    assert (pair["wins"], pair["ties"], pair["losses"]) == (10, 2, 2)
    # The two ties take the ranks 1 and 2, and the two losses the ranks 3.5 and 7.
    ranks = [3.5, 3.5, *range(5, 15)]
    sums = np.array(list(product([0, 1], repeat=12))) @ ranks
    assert pair["p"] == pytest.approx(2 * (sums <= 3.5 + 7).mean())


def test_wilcoxon_and_holm_by_hand():
    assert wilcoxon(np.arange(1.0, 7)) == 2 / 64
    assert wilcoxon(np.array([-1.0, 2, 3, 4, 5, 6])) == 4 / 64
    assert wilcoxon(np.array([1.0] * 11 + [-1] * 3 + [0] * 40)) == pytest.approx(stats.binomtest(3, 14).pvalue)
    assert holm(np.array([0.01, 0.04, 0.03, 0.005]), 4) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([np.nan, 0.01, 0.6]), 10) == pytest.approx([np.nan, 0.1, 1], nan_ok=True)


@settings(max_examples=25)
@given(st.lists(st.integers(-3, 3), min_size=2, max_size=6).filter(any))
def test_with_ties_and_zeros_the_p_value_is_that_of_trying_every_sign(differences):
    expected = stats.wilcoxon(differences, zero_method="zsplit", method=stats.PermutationMethod()).pvalue
    assert wilcoxon(np.array(differences, float)) == pytest.approx(expected)


def test_the_adjusted_p_values_are_those_of_scikit_posthocs():
    from scikit_posthocs import posthoc_wilcoxon

    values = pd.DataFrame(np.random.default_rng(0).normal([0, 0.3, 1, 2], size=(15, 4)), columns=list("abcd"))
    expected = posthoc_wilcoxon(values.melt(), "value", "variable", p_adjust="holm")
    pairs = significance(values, lowest_first=False).pairs
    assert list(pairs["p_holm"]) == pytest.approx([expected.loc[p.method, p.rival] for p in pairs.itertuples()])
    assert 0 < pairs["differ"].sum() < 6


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 5), st.integers(2, 12), st.sampled_from([-1e-9, -0.1, 0.3, 1e9]))
def test_the_tests_ignore_units_and_order(seed, methods, blocks, unit):
    values = pd.DataFrame(np.random.default_rng(seed).integers(0, 4, (blocks, methods)) + np.arange(methods) // 2)
    plain = significance(values.astype(float), lowest_first=False)
    other = significance(values.iloc[::-1, ::-1] * unit + unit / 3, lowest_first=unit < 0)
    assert plain.ranks["mean_rank"].sum() == pytest.approx(methods * (methods + 1) / 2)
    assert plain.ranks["mean_rank"].to_dict() == other.ranks["mean_rank"].to_dict()
    assert np.sort(plain.pairs["p_holm"]) == pytest.approx(np.sort(other.pairs["p_holm"]), nan_ok=True)
    assert blocks >= plain.blocks_needed or not plain.pairs["differ"].any()


def test_no_pair_differs_unless_friedmans_test_finds_a_difference():
    """a always just beats b, while ten others land anywhere."""
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 10)))
    found = significance(values.assign(a=values[0] + 0.001), lowest_first=False)
    assert (found.friedman.p > 0.05, found.pairs["p_holm"].min() < 0.05) == (True, True)
    assert not found.pairs["differ"].any()


@pytest.mark.parametrize(
    ("data_sets", "rates", "seeds", "blocks", "meaning"),
    [
        (6, 2, 2, 6, "a data set"),
        (3, 1, 1, 3, "a data set"),
        (2, 3, 2, 6, "one setting"),
        (1, 4, 1, 4, "one setting"),
        (1, 7, 3, 3, "one seed"),
        (2, 2, 4, 8, "one seed"),
    ],
)
def test_the_blocks_are_the_most_independent_kind_of_which_there_are_enough(data_sets, rates, seeds, blocks, meaning):
    grid = product(range(data_sets), range(rates))
    records = [one for d, rate in grid for one in ladder("ab", seeds, dataset=f"d{d}", perturbation__rate=rate)]
    found = blocks_of(Runs(records), "fidelity")
    assert (found.values.shape, found.left_out) == ((blocks, 2), [])
    assert found.meaning.startswith(f"Each block is {meaning}")


def test_a_failed_or_undefined_run_takes_its_case_from_every_method():
    records = ladder("ab", 3, perturbation__rate=0)[1:] + ladder("ab", 2, perturbation__rate=1)[:-1]
    records.append(record("broken", extractor="a", seed=0, perturbation__rate=0))
    records.append(record(extractor="b", seed=1, perturbation__rate=1, fidelity=None))
    records.append(record(extractor="a", seed=3, perturbation__rate=1, fidelity=0.1))
    records.append(record("broken", extractor="never", seed=0, perturbation__rate=0))
    found = blocks_of(Runs(records), "fidelity")
    assert found.values.sort_index().to_numpy() == pytest.approx(np.array([[0.9, 0.899], [0.9, 0.898], [0.9, 0.897]]))
    assert found.left_out[0].endswith(": never.")
    assert "3 of each one's 6 runs, and so 1 whole block," in found.left_out[1]


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (ladder("a"), "only one extractor setting"),
        (ladder("ab", seeds=1), "only one block"),
        (ladder("abc", seeds=3), "3 blocks are too few to rank 3 methods"),
        ([record(extractor="a", seed=0), record(extractor="b", seed=1)], "no value of seed was run with all"),
        (
            [
                record(extractor=name, seed=seed, fidelity=0.5 if seed == i else None)
                for i, name in enumerate("ab")
                for seed in (0, 1)
            ],
            "no setting and seed in which",
        ),
        ([*ladder("a"), record("broken", extractor="b")], "fewer than two methods"),
        ([record(extractor=name, fidelity=None) for name in "ab"], "fewer than two methods"),
        ([record(extractor=name, seed=seed) for name in "abc" for seed in range(8)], "tie in every block"),
    ],
)
def test_one_line_says_why_there_is_no_diagram(records, reason, drawn):
    assert re.search(f"critical-difference diagram: [^.]*{reason}", compared(records))
    assert "critical_difference.png" not in written()
    assert not re.search(rb"\bnan\b", b"".join(written().values()), re.IGNORECASE)


@pytest.mark.parametrize(("key", "noun"), [("mitigation", "mitigations"), ("blackbox", "black boxes")])
def test_with_one_extractor_what_varies_is_compared(key, noun, drawn):
    said = compared(ladder("ba", seeds=6, key=key))
    assert f"2 {noun} are ranked" in said
    assert "p = 0.031, so at 5% the two differ" in said
    assert "Friedman" not in said
    assert list(pd.read_csv(OUT / "leaderboard.csv")[key]) == ["b", "a"]


def test_the_trials_of_a_search_are_capped_but_all_counted(drawn):
    trials = np.random.default_rng(0).random((40, 2)).tolist()
    records = [
        record(extractor__x=x, extractor__y=y, seed=seed, fidelity=x * (seed + 1) / 20)
        for (x, y), seed in product(trials, range(15))
    ]
    assert "correction is for all 780 pairs" in compared(records)
    assert list(pd.read_csv(OUT / "pairs.csv")["p_holm"]) == pytest.approx([780 * 2 / 2**15] * 435)
    ranks, differ, words, _ = drawn["critical_difference"]
    assert (list(ranks), differ.sum()) == (list(range(1, 13)), 12 * 11)
    assert ranks.index[0] == "cart x={:.3g} y={:.3g}".format(*max(trials))
    assert "The best 12 are drawn" in words.caption
    assert "grids" not in drawn


@pytest.mark.parametrize(
    ("metric", "reverse", "order", "said"),
    [
        ("cost", False, "abc", "cost, lowest first."),
        ("cost", True, "cba", "cost, highest first, as --reverse asks"),
        ("size", False, "cba", "size, highest first (it does not say which way is better"),
        ("size", True, "abc", "size, lowest first"),
    ],
)
def test_a_metric_is_ranked_in_its_own_direction(metric, reverse, order, said, drawn):
    comparison = compare(FOLDER, ladder(), request=Request(metric, reverse))
    assert said in comparison.legend
    assert "".join(pd.read_csv(OUT / "leaderboard.csv")["extractor"]) == order
    assert "".join(pd.read_csv(OUT / "ranks.csv")["method"]) == order
    best = f"{'abc'.index(order[0]):.3f}"
    assert comparison.table[f"by {metric}"][0] == best
    assert (OUT / "leaderboard.tex").read_text().count(rf"\strut {order[0]}\strut}} & \textbf{{{best}}}") == 1


@pytest.mark.parametrize(("cost", "shown"), [(2e-5, "0.0000200"), (1234.5, "1234"), (-3e20, "-3.000e+20")])
def test_a_metric_of_any_size_is_shown_in_a_few_digits(cost, shown, drawn):
    assert compare(FOLDER, [record(cost=cost)], request=Request("cost")).table["by cost"].item() == shown


def test_the_command_takes_its_options_and_refuses_a_bad_metric(capsys, drawn):
    for one in ladder(flagged=None):
        FOLDER.save(Product(one, {}))
    assert invoke(capsys, "compare", "sweep", "--metric", "flagged")[::2] == (
        2,
        "error: flagged is undefined in every run, so nothing can be ranked by it\n",
    )
    assert "error: unknown metric 'costs'; choose from" in invoke(capsys, "compare", "sweep", "--metric", "costs")[2]
    assert not OUT.exists()
    status, output, _ = invoke(capsys, "compare", "sweep", "--metric", "cost", "--reverse", "--format", "svg")
    assert (status, "cost, highest first" in output, "tell apart 3 of 3 pairs" in output) == (0, True, True)
    assert {"critical_difference.svg", "pareto.svg", "ranks.tex"} <= set(written())


def detections():
    """Two extractors that share a black box, which is flagged with the first few of ten seeds."""
    flagged = [("flip", 0, 1), ("flip", 0.5, 8), ("shuffle", None, 0), ("correlated", None, 2), ("mine", None, 5)]
    records = []
    for (perturbation, rate, count), name, seed in product(flagged, "ab", range(10)):
        rated = {} if rate is None else {"perturbation__rate": rate}
        records.append(record(perturbation=perturbation, extractor=name, seed=seed, flagged=seed < count, **rated))
    return records


def test_power_and_false_alarms_have_wilsons_intervals_and_count_a_black_box_once(drawn):
    undefined = [record(perturbation__rate=0.5, extractor=name, seed=10, flagged=None) for name in "ab"]
    assert "no rate: mine" in compared(detections() + undefined, metric="flagged")
    points = pd.read_csv(OUT / "power.csv").query("extractor == 'a'")
    assert list(points["perturbation"]) == ["correlated", "flip", "flip", "mine", "shuffle"]
    assert list(points["measures"]) == ["false alarms", "false alarms", "power", "unknown", "false alarms"]
    assert list(points["undefined"]) == [0, 0, 1, 0, 0]
    for point, count in zip(points.itertuples(), [2, 1, 8, 5, 0], strict=True):
        wilson = stats.binomtest(count, 10).proportion_ci(method="wilson")
        assert (point.share, point.low, point.high) == pytest.approx((count / 10, *wilson))
    shown = drawn["power"][0]
    assert (set(shown["series"]), set(shown["panel"])) == ({"every method"}, {"loan flip"})
    assert list(zip(shown["control"], shown["y"], strict=True)) == [
        ("", 0.1),
        ("", 0.8),
        ("correlated", 0.2),
        ("shuffle", 0),
    ]


@pytest.mark.usefixtures("drawn")
@pytest.mark.parametrize(
    ("fidelities", "repeats", "legend", "block"),
    [
        ([[0.5, 0.6, 0.8]], [0.5, 0.6, 0.8], "the folds are the repeats", "fold"),
        ([[0.5, 0.6, 0.7], [0.7], [0.6, 0.7]], [0.6, 0.7, 0.65], "folds of each seed are averaged", "seed"),
    ],
)
def test_folds_are_averaged_within_a_seed_or_else_are_the_repeats(fidelities, repeats, legend, block):
    records = [
        record(extractor=name, folds=3, seed=seed, fold=fold, fidelity=fidelity)
        for name, (seed, folds) in product("ab", enumerate(fidelities))
        for fold, fidelity in enumerate(folds)
    ]
    comparison = compare(FOLDER, records, request=Request())
    row = pd.read_csv(OUT / "leaderboard.csv").iloc[0]
    assert (row["seeds"], row["repeats"], row["fidelity"]) == (len(fidelities), 3, pytest.approx(np.mean(repeats)))
    assert row["fidelity_low"] == pytest.approx(stats.ttest_1samp(repeats, 0).confidence_interval().low)
    assert legend in comparison.legend
    assert list(pd.read_csv(OUT / "blocks.csv").query("method == 'a'")["value"]) == pytest.approx(repeats)
    assert f"Each block is one {block}" in comparison.evidence.lines[0]


@pytest.mark.usefixtures("drawn")
def test_runs_with_and_without_folds_keep_their_own_rows():
    folded = [one for fold in range(4) for one in ladder("ab", 1, folds=4, fold=fold)]
    table = compare(FOLDER, ladder("ab", 3) + folded, request=Request()).table
    assert sorted(table["seeds"]) == ["1, in 4 folds"] * 2 + ["3"] * 2


def test_a_sweep_keeps_what_the_command_wrote_only_while_the_runs_are_the_same(drawn):
    failed = record("broken", extractor="a", seed=8)
    compared([*ladder(), failed], metric="size", form="pdf")
    (OUT / "mine.tex").write_text("mine")
    before = written()
    for redraw in (False, True):
        compare(FOLDER, [replace(failed, started=1), *ladder()], redraw=redraw)
        assert written() == before

    (OUT / "README.md").unlink()
    (OUT / "pareto.pdf").unlink()
    (OUT / "ranks.tex").write_text("edited")
    compare(FOLDER, ladder(seeds=9), redraw=False)
    assert set(written()) == {"README.md", "leaderboard.csv", "pareto.png", "mine.tex", "ranks.tex"}
    with pytest.raises(InputError, match=r"ranks\.tex is not a file as rulelens wrote it"):
        compared(ladder(seeds=9))


def test_a_sweep_that_does_not_compare_removes_an_outdated_comparison(drawn):
    compared(ladder())
    before = written()
    ComparisonFolder(FOLDER).discard_outdated(ladder())
    assert written() == before
    ComparisonFolder(FOLDER).discard_outdated(ladder(seeds=9))
    assert written() == {}


def test_a_sweep_makes_no_tests_and_never_loads_their_library(drawn, monkeypatch):
    monkeypatch.setitem(sys.modules, "scikit_posthocs", None)
    monkeypatch.setitem(sys.modules, "rulelens.sweep.comparison.evidence", None)
    compare(FOLDER, detections())
    assert set(written()) == {"README.md", "leaderboard.csv", "pareto.png"}


def test_figures_are_reproducible_and_keep_their_text(monkeypatch):
    def made(form, clock):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", clock)
        ranks, differ = pd.Series({"$a_1$ <b>": 1.0, "Età": 2.0}), np.zeros((2, 2), bool)
        return plots.critical_difference(ranks, differ, plots.Words("title"), form)

    svg, pdf = made("svg", "0"), made("pdf", "0")
    assert (svg, pdf) == (made("svg", "100000"), made("pdf", "100000"))
    assert {"$a_1$ <b> (1.00)", "Età (2.00)"} <= {text.strip() for text in ElementTree.fromstring(svg).itertext()}
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)


def test_the_power_figure_shows_its_controls(monkeypatch):
    monkeypatch.setattr(figures, "draw", lambda *_: [])
    compared(detections(), metric="flagged", form="svg")
    assert {"shuffle", "correlated", "false alarms"} <= set(ElementTree.parse(OUT / "power.svg").getroot().itertext())


def test_the_tables_compile_and_fit_and_their_text_stays_text(drawn):
    awkward = [r"a_b%c&d#e", r"<f>\g~h^i$j{", r"[k]--l|`m`", "Età Łódź ß", "性别 ж 😀\x00", '*"n"\n\n\\end', "W" * 150]
    methods = [*awkward, *(f"method {i}" for i in range(30))]
    compared([one for name in awkward[:3] for one in ladder(methods, seeds=2, dataset=name)], metric="cost")
    floats = "".join(rf"\begin{{table}}[p]\caption{{c}}\input{{{file}}}\end{{table}}" for file in OUT.glob("*.tex"))
    everything = latex.escape("".join(map(chr, range(0x250))))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    Path("paper.tex").write_text(rf"{preamble}\raggedright {everything}{floats}\end{{document}}")
    done = subprocess.run([need("pdflatex"), "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert not re.search("Overfull|too large|Missing character", Path("paper.log").read_text("latin-1"))
    assert "(4 pages" in done.stdout.replace("\n", "")
    assert (
        latex.escape(awkward[1])
        == r"\textless{}f\textgreater{}\textbackslash{}g\textasciitilde{}h\textasciicircum{}i\$j\{"
    )
    assert latex.escape("a_%&# Età 性") == r"a\_\%\&\# Et\`{a} {[U+6027]}"
    assert latex.escape(awkward[0]) in (OUT / "ranks.tex").read_text()
