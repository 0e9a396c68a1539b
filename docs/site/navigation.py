"""Builds the sidebar from the README's tables, so that the pages are listed once and in Markdown alone."""

import re
import shutil

from sphinx.application import Sphinx

API, RESULTS = "docs/api/", "results/"  # These folders' pages go under one page each, and not at the top level.


def toctree(pages: list[str], options: str) -> str:
    entries = "\n".join(f"/{page}" for page in pages)
    return f"\n\n```{{toctree}}\n{options}\n\n{entries}\n```\n"


def sidebar(readme: str, pages: set[str]) -> str:
    """A group for each subheading of the README's "Manual". A page that it leaves out goes last."""
    manual = readme.partition("\n## Manual\n")[2]
    groups = {}
    for section in manual.split("\n### ")[1:]:
        caption = section.partition("\n")[0]
        groups[caption] = re.findall(r"^\| \[[^]]+\]\(([^)]+)\.md\)", section, re.MULTILINE)
    children = {page for page in pages if page.startswith((API, RESULTS))}
    groups["More"] = sorted(pages.difference(["README"], children, *groups.values()))
    return "".join(toctree(listed, f":hidden:\n:caption: {caption}") for caption, listed in groups.items() if listed)


def add_toctrees(app: Sphinx, page: str, source: list[str]) -> None:
    if page == "README":
        source[0] += sidebar(source[0], app.env.found_docs)
    elif page == "docs/api":
        source[0] += toctree([f"{API}*"], ":glob:\n:titlesonly:")
    elif page == "docs/reproduction":
        source[0] += toctree([f"{RESULTS}**"], ":glob:\n:hidden:")


def add_index(app: Sphinx, error: Exception | None) -> None:
    """A web server looks for index.html."""
    if error is None:
        shutil.copy(app.outdir / "README.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_toctrees)
    app.connect("build-finished", add_index)
