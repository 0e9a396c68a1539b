import io
import os
import subprocess
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import find_objects, label
from scipy.signal import correlate
from support import biased_hiring, need

from rulelens import RuleList, audit, plot_heatmap
from rulelens.errors import InputError
from rulelens.fairness.coverage import Coverage
from rulelens.report.heatmap import raster
from rulelens.report.heatmap.raster import heatmap_png
from rulelens.tables.groups import Grouping

MARKUP = "</script><img src=x onerror=document.title='ran'>$\\frac$"
BLUE, ORANGE, PURPLE, GREY = (0, 114, 178), (213, 94, 0), (63, 0, 125), (225, 225, 225)


def cell_colours(rules, favorable, classes):
    """The colours that fill at least a cell."""
    X = pd.DataFrame({"x": [1, 1, 9, 9]})
    groups = Grouping(("g",), (("low",), (MARKUP,), ("empty",)), np.array([0, 0, 1, 1]))
    rules = RuleList.from_prolog(rules)
    image = Image.open(io.BytesIO(heatmap_png(Coverage.of(rules, rules.match(X), groups), [favorable], classes)))
    return {colour for count, colour in image.convert("RGB").getcolors(10**6) if count > 2_500} - {(255, 255, 255)}


@pytest.mark.parametrize("outcome", ["not selected", "W" * 40])
def test_a_long_outcome_beside_the_colour_bar_stays_in_the_picture(outcome):
    X, rules = pd.DataFrame({"x": [1, 9], "g": ["a", "b"]}), RuleList.from_prolog("t(X, a).")
    picture = heatmap_png(Coverage.of(rules, rules.match(X), Grouping.of(X["g"])), ["a"], ["a", outcome])
    assert np.asarray(Image.open(io.BytesIO(picture)))[:, -3:].min() == 255


def test_hue_follows_the_favourable_outcome_and_an_empty_group_is_grey():
    assert cell_colours("t(X, a) :- X < 5.\nt(X, b).", "a", ["a", "b"]) == {BLUE, ORANGE, GREY}
    assert cell_colours("t(X, a).", "a", ["a", "b"]) == {BLUE, GREY}
    assert cell_colours("t(X, a).", "b", ["a", "b"]) == {ORANGE, GREY}


def test_many_classes_share_one_scale_and_uncovered_rows_get_a_row():
    assert cell_colours("t(X, a) :- X < 5.", "a", ["a", "b", "c"]) == {PURPLE, (85, 85, 85), GREY}


def test_each_cell_of_the_picture_shows_its_share():
    """The number is compared with the same text drawn here, and the tint with the share."""
    X = pd.DataFrame({"x": [1] * 3 + [9] * 5 + [1] * 9 + [9], "g": ["A"] * 8 + ["B"] * 10})
    rules = RuleList.from_prolog("t(X, a) :- X < 5.\nt(X, b).")
    picture = heatmap_png(Coverage.of(rules, rules.match(X), Grouping.of(X["g"])), ["a"], ["a", "b"])
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB")).astype(int)
    font = ImageFont.truetype(findfont("DejaVu Sans"), 12.5)
    cells = {"37.5%": BLUE, "90.0%": BLUE, "62.5%": ORANGE, "10.0%": ORANGE}

    def likeness(ink, text):
        stamp = Image.new("L", (44, 16))
        ImageDraw.Draw(stamp).text((0, 12), text, 255, font, anchor="ls")
        stamp = np.asarray(stamp) / np.linalg.norm(stamp)
        return correlate(ink / np.linalg.norm(ink), stamp, "valid").max()

    corners = []
    for text, hue in cells.items():
        tint = 255 - float(text[:-1]) / 100 * (255 - np.array(hue))
        areas = label(np.abs(pixels - tint).max(axis=2) <= 1)[0]
        rows, columns = find_objects(areas)[np.bincount(areas[areas > 0]).argmax() - 1]
        assert likeness(np.abs(pixels[rows, columns] - tint).sum(axis=2), text) > 0.95
        corners.append((rows.start, columns.start))
    assert corners == sorted(corners)


def hiring_audit(names=("F", "M"), **options):
    X = biased_hiring().replace({"sex": dict(zip("FM", names, strict=True))})
    rules = RuleList.from_prolog("t(Income, yes) :- Income > 70.\nt(Income, no).")
    X = X[(X["sex"] == names[0]) | (X["income"] > 40)].assign(town=lambda X: X["income"] % 2)
    return audit(X, rules=rules, protected=["sex", "town"], favorable="yes", **options)


def test_it_draws_on_the_users_axes_and_saves_as_vectors():
    figure = Figure(layout="constrained")
    other, ax = figure.subplots(1, 2)
    assert plot_heatmap(hiring_audit(("$\\frac$", "M")), ax=ax) is ax
    assert not other.collections
    assert ax.collections[0].get_array().tolist() == [[0.3, 0.5], [-0.7, -0.5]]
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig("heatmap.svg")
    picture = Path("heatmap.svg").read_text()
    assert all(f">{text}<" in picture for text in ("30.0%", "70.0%", "$\\frac$"))
    assert "<image" not in picture


def test_attributes_are_chosen_by_name():
    result = hiring_audit()
    ax = plot_heatmap(result, by=["Town", "sex"])
    plt.close(ax.figure)
    assert (ax.get_xlabel(), len(ax.get_xticklabels())) == ("sex × town", 4)
    assert plot_heatmap(result, "sex × town", ax=Figure().subplots(), fontsize=6).texts[0].get_size() == 6
    with pytest.raises(InputError, match="unknown attribute 'race'; choose from sex, town"):
        plot_heatmap(result, by="race")


def test_a_reused_figure_shows_nothing_of_the_picture_before():
    def png(threshold):
        X = biased_hiring()
        rules = RuleList.from_prolog(f"t(Income, yes) :- Income > {threshold}.\nt(Income, no).")
        return heatmap_png(Coverage.of(rules, rules.match(X), Grouping.of(X["sex"])), ["yes"], ["no", "yes"])

    raster._figure_for.cache_clear()
    fresh = png(70)
    raster._figure_for.cache_clear()
    assert png(5.125) != fresh
    assert png(70) == fresh
    assert png(70) == fresh  # now from the pixels that were kept
    assert raster._figure_for.cache_info().misses == 1


def hiring_pixels(name):
    X = biased_hiring()
    rules = RuleList.from_prolog("t(Income, yes) :- Income > 70.\nt(Income, no).")
    picture = heatmap_png(Coverage.of(rules, rules.match(X), Grouping.of(X["sex"])), ["yes"], ["no", "yes"], name)
    Image.open(io.BytesIO(picture)).verify()
    return np.asarray(Image.open(io.BytesIO(picture)))


@pytest.mark.parametrize("name", ["loan cart", MARKUP, "random_forest max_depth=12 " * 7, "path=" + "x" * 188])
def test_a_runs_name_stands_whole_above_the_same_picture(name):
    plain = hiring_pixels("")
    first, second = (hiring_pixels(f"{name} seed={seed}") for seed in (1, 2))
    assert np.array_equal(first[-len(plain) :], plain)
    assert not np.array_equal(first, second)
    assert first[:, -1].min() == 255  # Nothing runs over the edge.


def test_names_in_another_script_use_a_font_that_has_them():
    if not subprocess.run([need("fc-list"), ":lang=zh"], capture_output=True).stdout:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no Chinese font is installed")

    def png(names):
        result = hiring_audit(names)
        return heatmap_png(result.heatmaps[0], result.favorables, result.outcomes)

    assert png(("女", "男")) != png(("甲", "申"))  # Without a font, all four would be the same box.
    assert not np.array_equal(hiring_pixels("group=女"), hiring_pixels("group=男"))
    ax = plot_heatmap(hiring_audit(("女", "男")), ax=Figure().subplots())
    with warnings.catch_warnings(action="error"):  # Matplotlib warns of each glyph that it lacks.
        ax.figure.savefig("heatmap.pdf")
