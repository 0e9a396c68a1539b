"""Links to what is not a Markdown page. MyST makes each file a download, which suits neither a report nor a folder."""

import shutil
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

BEFORE_DOWNLOADS_ARE_COLLECTED = 400  # Sphinx's own handlers run at 500.


def open_reports(app: Sphinx, tree: nodes.document) -> None:
    """Copies a linked HTML file to the same place in the site, where it opens as a page."""
    for link in list(tree.findall(addnodes.download_reference)):
        in_clone, file = app.env.relfn2path(link["reftarget"])
        if in_clone.endswith(".html"):
            copy = app.outdir / in_clone
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
            link.replace_self(nodes.reference("", "", *link.children, refuri=link["reftarget"]))


def unlink_folders(app: Sphinx, tree: nodes.document) -> None:
    """The site has no page for a folder of the clone, so such a link keeps only its text."""
    for link in list(tree.findall(addnodes.pending_xref)):
        if link["reftype"] == "myst" and Path(app.env.relfn2path(link["reftarget"])[1]).is_dir():
            link.replace_self(nodes.inline("", "", *link.children[0].children))


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", open_reports, BEFORE_DOWNLOADS_ARE_COLLECTED)
    app.connect("doctree-read", unlink_folders)
