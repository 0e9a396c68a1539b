"""Each page's examples run in order, in an empty folder, and the site leaves out no page or public name."""

import re
import runpy
import shlex
import subprocess
from importlib import import_module
from pathlib import Path

import pytest
from support import ROOT, invoke, module_names, need

import rulelens
from rulelens import RuleList

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_line(capsys, line):
    program, *args = shlex.split(line, comments=True)
    if program == "make":
        assert f"\n{args[0]}:" in (ROOT / "Makefile").read_text()
        return
    if program in ("source", "pip"):
        return
    if program == "pdflatex":
        subprocess.run([need(program), "-halt-on-error", *args], stdin=subprocess.DEVNULL, check=True)
        assert Path(args[-1]).with_suffix(".pdf").stat().st_size
        return
    assert program == "rulelens"
    # Servers, clusters and the reproduction have tests of their own; here their options are checked.
    if args[0] in ("ui", "reproduce"):
        args.append("--help")
    elif args[0] == "run":
        args.append("--dry-run" if "executor=" in line else "n_jobs=1")
    status, _, errors = invoke(capsys, *args)
    assert status == 0, errors


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_examples_run(page, capsys):
    names = {}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if file := re.match(r"(?:# @package.*\n)?[#%] (\S+\.(?:py|yaml|tex))\n", code):
            Path(file[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(file[1]).write_text(code)
        elif language == "python":
            exec(code, names)
        elif language == "prolog":
            assert RuleList.from_prolog(code)
        elif language == "sh":
            for line in code.splitlines():
                run_line(capsys, line)


def anchors(page):
    """As a Git host makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", page.read_text().lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page in [*MANUAL, ROOT / "CHANGELOG.md", *ROOT.glob("results/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            if anchor:
                assert anchor in anchors(target), f"{page}: {anchor}"


def site_module(name):
    return runpy.run_path(str(ROOT / f"docs/site/{name}.py"))


def test_a_page_that_the_readme_leaves_out_goes_last_in_the_sidebar():
    readme = "# x\n\n## Manual\n\n### First\n\n| [B](docs/b.md) | see [C](docs/c.md) |\n| [A](docs/a.md) | |\n"
    pages = {"README", "docs/a", "docs/b", "docs/c", "results/README"}
    sidebar = site_module("navigation")["sidebar"](readme, pages)
    assert re.findall(r"^(?::caption: |/)(.+)", sidebar, re.MULTILINE) == [
        "First",
        "docs/b",
        "docs/a",
        "More",
        "docs/c",
    ]


def test_the_api_reference_describes_each_public_name_once():
    api, homes = site_module("api_pages"), {}
    text = "".join(api["page"](module, homes) for module in api["public_modules"]())
    described = re.findall(r"^\.\. (?:autoclass|autofunction|py:data):: (\w+)", text, re.MULTILINE)
    modules = [rulelens, *map(import_module, module_names())]
    public = {(name, id(getattr(module, name))) for module in modules for name in getattr(module, "__all__", ())}
    assert sorted(described) == sorted(name for name, _ in public)
