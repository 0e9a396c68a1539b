"""What a user sees in MLflow. One test, because starting the server and loading the UI is most of the cost."""

import re
import subprocess
from pathlib import Path

import psutil
from PIL import Image
from playwright.sync_api import expect
from support import RULELENS, background, free_port, invoke, listening, tracked, wait_for

NAME = "loan random_forest cart rate=0.56 seed=0"
PATIENCE = 90_000  # milliseconds


def link_in(text):
    return re.search(r"http://\S+", text)[0]


def test_a_sweep_in_the_browser(browser, capsys):
    first = invoke(capsys, "run", "perturbation.rate=0.56", "report=true")[1]
    assert "once you have typed `rulelens ui`: http://127.0.0.1:5000/#/" in first
    port = free_port()
    with (
        background([*RULELENS, "ui", "--port", port], stdout=subprocess.PIPE) as ui,
        browser.new_context(viewport={"width": 2400, "height": 1200}) as context,
    ):
        link = link_in(ui.stdout.readline())
        assert link == link_in(first).replace(":5000/", f":{port}/")
        assert '"Override saved view"' in ui.stdout.readline()
        assert '"Model training"' in ui.stdout.readline()
        sockets = [c for child in psutil.Process(ui.pid).children(recursive=True) for c in child.net_connections()]
        assert {c.laddr.ip for c in sockets if c.status == "LISTEN"} == {"127.0.0.1"}

        context.set_default_timeout(PATIENCE)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
        page = context.new_page()
        the_printed_step_leads_from_the_traces_to_the_runs(page, link)
        the_report_renders(page, link)

        # The UI is open, and has never heard of this sweep.
        sweep = ["-m", "perturbation.rate=0.56", "seed=0,1", "n_jobs=1", "output_dir=later"]
        later = invoke(capsys, "run", *sweep)[1]
        assert "`rulelens ui`" not in later
        the_printed_step_keeps_the_columns(page, link_in(later))
        the_data_set_has_its_schema_and_size(page)
        the_rules_can_be_previewed(page)
        the_columns_survive_back(page)
        the_comparison_is_one_click_away(page)
        the_heatmaps_are_in_the_grid(page)

        ui.terminate()
        assert ui.wait(30) == 0
    wait_for(lambda: not listening(port), 10)
    assert "`rulelens ui`" in invoke(capsys, "run", *sweep)[1]


def see(place, *texts):
    for text in texts:
        place.get_by_text(text).first.wait_for()


def see_the_figures(page):
    see(page.locator(".ag-root"), "di_blackbox", "fidelity", "n_rules", "0.395", NAME)


def the_printed_step_leads_from_the_traces_to_the_runs(page, link):
    unlinked = link.partition("/runs")[0]
    page.goto(unlinked)
    see(page, "Send your first trace")
    page.get_by_text("Model training").click()
    see(page.locator(".ag-root"), NAME)


def the_report_renders(page, link):
    (run,) = tracked()
    page.goto(f"{link.partition('?')[0]}/{run.info.run_id}/artifacts/report.html")
    frame = page.frame_locator("iframe")
    frame.locator("#cells td").first.wait_for()
    frame.get_by_role("link", name="Who each rule decides").click()
    expect(frame.locator("#heatmap h2")).to_be_in_viewport()


def the_printed_step_keeps_the_columns(page, link):
    page.goto(link)
    see_the_figures(page)
    page.get_by_role("button", name="Override saved view").click()
    page.reload()
    see_the_figures(page)


def the_data_set_has_its_schema_and_size(page):
    page.locator(".ag-root").get_by_text("loan (").first.click()
    drawer = page.get_by_role("dialog")
    see(drawer, "rows: 480", "columns: 12")
    see(drawer.get_by_role("row").filter(has_text="LoanAmount"), "float64")
    page.keyboard.press("Escape")


def the_rules_can_be_previewed(page):
    page.locator(".ag-root").get_by_text(NAME).click()
    see(page, re.compile(r"1\. if Credit_History"))
    expect(page.get_by_text("loan (").first).to_be_in_viewport(timeout=PATIENCE)
    page.get_by_role("tab", name="Artifacts").click()
    page.get_by_text("rules.pl.txt").click()
    see(page, "% rulelens rule list")


def the_columns_survive_back(page):
    while "/runs/" in page.url:
        page.go_back()
    see_the_figures(page)


def the_comparison_is_one_click_away(page):
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Comparison").click()
    see(opened.value, "leaderboard.csv", "Means over seeds", "DI rules")
    opened.value.close()


def the_heatmaps_are_in_the_grid(page):
    # A click would open another tab, and load the whole UI again.
    page.goto(page.get_by_role("link", name="Heatmaps").evaluate("link => link.href"))
    tiles = page.locator("img[src^='blob:']")
    expect(tiles).to_have_count(2, timeout=PATIENCE)
    tiles.first.click()
    width = Image.open(next(Path("later/runs").glob("*/artifacts/heatmap.png"))).width
    page.wait_for_function("width => [...document.images].some(image => image.naturalWidth == width)", arg=width)
