"""The page, in Chromium and in Firefox."""

import json
import re
import time

import browsers
import numpy as np
import pandas as pd
import pytest
from browsers import LAPTOP, PHONE, box, find, printed, resize, texts, violations
from selenium.webdriver import ActionChains, Keys
from support import wait_for

from rulelens import RuleList, audit
from rulelens.report import tables
from rulelens.rules import Column, Interval, Rule

MARKUP = "</script><img src=x onerror=document.title='ran'>$\\frac$"
LONG = "Unbroken" * 60
RULES = RuleList.from_prolog("t(Sex, Race, yes) :- Sex = 'M'.\nt(Sex, Race, no) :- Race = 'A'.")

rng = np.random.default_rng(0)
CHOICES = {"sex": ["F", "M"], "race": ["A", "B", MARKUP], "town": ["X", "Y"], MARKUP: range(100), "year": [2023, 2024]}
PEOPLE = pd.DataFrame({name: rng.choice(values, 1200) for name, values in CHOICES.items()})


def test_a_csv_cell_is_never_a_formula():
    text = tables.csv(pd.DataFrame({"value": ["=1+1", "@cmd", "-2", "fine"], "number": -1.5}))
    assert text.split() == ["value,number", "'=1+1,-1.5", "'@cmd,-1.5", "-2,-1.5", "fine,-1.5"]


def _reports():
    def score(X):
        return (X[MARKUP] + 35 * (X["sex"] == "M") + 25 * (X["race"] == "A")) / 160

    def model(X):
        return np.where((X[MARKUP] > 30) & ((X["sex"] == "M") | (X[MARKUP] > 70)), "yes", MARKUP)

    three = {"protected": ["sex", "race", "town"], "favorable": "yes"}
    labels = np.random.default_rng(1).random(1200) < PEOPLE[MARKUP] / 100
    options = {"protected": ["sex", "race"], "favorable": "high", "labels": labels, "favorable_label": True}
    before = audit(PEOPLE, decisions=PEOPLE[MARKUP] / 100, cutoff=0.5, **options)
    yield "whole", audit(PEOPLE, model=score, cutoff=0.5, by="year", baseline=before, **options)
    yield "extracted", audit(PEOPLE[["sex", MARKUP]], model=model, protected="sex", favorable="yes")
    yield "imported", audit(PEOPLE[three["protected"]], rules=RULES, **three)
    blanks = PEOPLE[three["protected"]].assign(town=PEOPLE["town"].mask(PEOPLE.index % 5 < 2))
    yield "blanks", audit(blanks, rules=RULES, **three)
    lone = PEOPLE[["sex", MARKUP]].assign(sex=["X", *PEOPLE["sex"][1:]])
    yield (
        "weighted",
        audit(lone, decisions=lone[MARKUP] > 50, weights=lone[MARKUP] + 1.0, protected="sex", favorable=True),
    )
    sites = pd.DataFrame({"site": [f"site {i % 30}" for i in range(3000)], "years": np.arange(3000) // 30})
    yield "thirty", audit(sites, decisions=sites["years"] > 20 + sites.index % 30, protected="site", favorable=True)
    wide = pd.DataFrame({f"feature_{i}": np.arange(40) for i in range(20)})
    rules = RuleList(
        (Rule(tuple(Interval(name, low=i + 0.5) for i, name in enumerate(wide)), "yes"), Rule((), "no")),
        tuple(Column(name, "numeric") for name in wide),
    )
    yield "wide", audit(wide, rules=rules, protected=["F", "M"] * 20, favorable="yes")
    named = pd.DataFrame({LONG: [LONG, "short"] * 200})
    yield "long", audit(named, decisions=np.where(named.index % 8 < 3, "no", LONG), protected=LONG, favorable=LONG)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, reports = tmp_path_factory.mktemp("pages"), dict(_reports())
    for name, report in reports.items():
        report.to_html(folder / f"{name}.html")
    (folder / "notebook.html").write_text(f"<meta charset=utf-8><p>A cell</p>{reports['imported']._repr_html_()}")
    # As MLflow shows an artifact. tests/sweep/test_ui.py opens one in MLflow itself.
    text = json.dumps(reports["imported"].to_html()).replace("<", r"\u003c")
    blob = f"new Blob([{text}], {{type: 'text/html'}})"
    frame = "<iframe sandbox=allow-scripts width=900 height=500></iframe>"
    (folder / "mlflow.html").write_text(
        f"{frame}<script>document.querySelector('iframe').src = URL.createObjectURL({blob})</script>"
    )
    return folder


@pytest.fixture(scope="module", params=browsers.NAMES)
def browser(request):
    with browsers.launch(request.param) as driver:
        yield driver


@pytest.fixture
def show(browser, pages):
    def show(name, size=LAPTOP):
        browser.get("about:blank")  # or the controls would stay as an earlier test left them
        resize(browser, size)
        browser.get((pages / f"{name}.html").as_uri())

    return show


def cells(browser):
    return [row.split("\t")[1:] for row in (text.replace("\n", "") for text in texts(browser, "#cells tbody tr"))]


def test_the_page_fetches_nothing(pages):
    for page in pages.glob("[!nm]*.html"):
        assert not re.search(r"""(?:href|src)=["'](?!#)|url\(|@import""", page.read_text())


def test_the_first_screen_stands_alone(show, browser):
    show("whole")
    assert "“F” (" in texts(browser, "#findings li")[0]
    assert "rulelens " in texts(browser, "#source")[0]
    assert box(browser, "#overview")["bottom"] <= LAPTOP[1]
    assert sum(len(text.split()) for text in texts(browser, "#findings li")) <= 200
    dead = "return [...document.links].map(a => a.hash).filter(hash => !document.querySelector(hash))"
    assert browser.execute_script(dead) == []


def test_the_first_printed_page_stands_alone(show, browser):
    show("whole")
    first, second, *_ = printed(browser)
    assert all(
        words in first for words in ["is worse off", "Has a gap got wider?", "To repeat", "Made by", "2023 to 2024"]
    )
    assert second.startswith("Outcomes")


def test_data_stays_text(show, browser):
    for name in ("whole", "extracted"):
        show(name)
        assert MARKUP in texts(browser, "#cells")[0]
        assert (browser.title, texts(browser, "img")) == ("Bias audit", [])


def test_a_dot_and_the_four_fifths_line_are_where_their_figures_say(show, browser):
    show("imported")  # No woman is selected, and every man is.
    woman, man, line = (
        box(browser, f".dots {part}") for part in (".flagged circle", ".mark:not(.flagged) circle", ".guide")
    )
    middles = [part["x"] + part["width"] / 2 for part in (woman, line, man)]
    assert (middles[1] - middles[0]) / (middles[2] - middles[0]) == pytest.approx(0.8, abs=0.005)


def test_the_heatmap_combines_filters_sorts_and_counts(show, browser):
    show("imported")
    assert [row[1] for row in cells(browser)] == ["100.0%", "0.0%", "0.0%"]
    find(browser, "#attributes input[value=town]").click()
    find(browser, "#counts").click()
    sizes = PEOPLE[PEOPLE["race"] == "A"].groupby(["sex", "town"]).size()
    assert cells(browser)[1] == [str(sizes["F", "X"]), str(sizes["F", "Y"]), "0", "0"]
    find(browser, "#sort").send_keys(Keys.END)
    assert texts(browser, "#cells tbody th")[1] == "no rule"
    find(browser, "#filter").send_keys("RACE")
    assert len(cells(browser)) == 1


def test_a_combination_counts_everyone_known_in_just_its_attributes(show, browser):
    show("blanks")
    find(browser, "#attributes input[value=race]").click()
    find(browser, "#counts").click()
    assert sum(int(cell) for row in cells(browser) for cell in row) == len(PEOPLE)


def test_weighted_shares_are_labelled_and_small_groups_withheld(show, browser):
    show("weighted")
    assert [row[2] for row in cells(browser)] == ["withheld"] * 2
    assert "weighted share" in texts(browser, "#heatmap")[0]
    assert find(browser, "#cells td[title]").get_attribute("title").endswith("rows, unweighted")


def test_thirty_groups_print_whole_and_in_order_and_a_filter_says_so(show, browser):
    show("thirty")
    names = [f"site {i}" for i in range(30)]
    assert [text.split("\n")[0] for text in texts(browser, "#cells thead th")[1:]] == names
    find(browser, "#filter").send_keys("otherwise")
    heatmap = " ".join(printed(browser)).partition("Who each rule decides")[2]
    assert re.findall(r"site \d+(?= n =)", heatmap) == names
    assert re.search(r"Filtered: only the 1 of \d rules with “otherwise”", heatmap)


def test_a_wide_matrix_of_rules_prints_whole(show, browser):
    show("wide")
    assert re.findall(r"> (\d+)\.5", " ".join(printed(browser)).partition("feature by feature")[2])[:20] == list(
        map(str, range(20))
    )


@pytest.mark.parametrize("name", ["whole", "thirty", "long"])
def test_a_phone_shows_the_verdict_and_the_cells(show, browser, name):
    show(name, PHONE)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= PHONE[0]
    assert box(browser, "#findings li b")["bottom"] < PHONE[1]
    assert box(browser, "#grid td.flag")["right"] <= PHONE[0]
    assert box(browser, "#cells tbody td")["right"] <= PHONE[0]


def test_the_keyboard_reaches_the_evidence_and_the_controls(show, browser):
    show("imported")
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
    wait_for(lambda: texts(browser, ":target h3") == ["By sex"], 5)
    browser.execute_script("document.querySelector('#attributes input').focus()")
    ActionChains(browser).send_keys(
        Keys.TAB, Keys.SPACE, Keys.TAB, Keys.TAB, "race", Keys.TAB, Keys.TAB, Keys.SPACE, Keys.TAB
    ).perform()
    assert texts(browser, "#view")[0].startswith("People by sex × race. Filtered")
    assert browser.switch_to.active_element.get_attribute("id") == "whole"  # which the arrow keys scroll


def test_after_back_the_table_matches_the_controls(show, browser, pages):
    show("imported")
    browser.execute_script("window.addEventListener('unload', () => {})")  # so that Firefox loads the page again
    find(browser, "#attributes input[value=town]").click()
    find(browser, "#counts").click()
    find(browser, "#filter").send_keys("race")
    before = cells(browser)
    browser.get((pages / "long.html").as_uri())
    browser.back()
    wait_for(lambda: find(browser, "#counts").is_selected() and cells(browser) == before, 5)


@pytest.mark.parametrize("host", ["notebook", "mlflow"])
def test_in_a_frame_the_heatmap_draws_and_a_link_stays_inside(show, browser, host):
    show(host)
    browser.switch_to.frame(find(browser, "iframe"))
    try:
        wait_for(lambda: len(cells(browser)) == 3, 10)
        browser.execute_script("document.querySelector('#findings li a').click()")
        time.sleep(0.3)  # A link that leaves takes a moment to.
        assert browser.execute_script("return document.activeElement.querySelector('h3').innerText") == "By sex"
        assert browser.execute_script("return scrollY") > 0
    finally:
        browser.switch_to.default_content()


def test_an_accessibility_checker_finds_nothing(show, browser):
    show("whole")
    assert violations(browser) == []
