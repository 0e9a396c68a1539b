"""Sphinx's settings. The source folder is the whole clone, so the pages' links are the same here and on a Git host."""

import sys
from pathlib import Path

from rulelens import __version__

sys.path.insert(0, str(Path(__file__).parent))

project = "rulelens"
release = __version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "api_pages",
    "file_links",
    "navigation",
]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "docs/api/*.rst", "results/**.md"]
exclude_patterns = [".*", "benchmarks", "outputs"]  # Large folders, which are not worth walking.

myst_heading_anchors = 4
highlight_language = "none"

default_role = "code"
autodoc_typehints = "description"  # Where a docstring gives no type, the annotation fills in.
autodoc_typehints_description_target = "documented_params"
autodoc_member_order = "groupwise"
autosummary_generate = False
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # This style allows several names on a line.
strip_signature_backslash = True  # Without it, a name such as rules_ is read as a link and loses its underscore.
add_module_names = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"rulelens {release}"
html_static_path = ["style.css"]
html_css_files = ["style.css"]
html_copy_source = False
html_show_copyright = False
html_show_search_summary = False  # Excerpts need a web server, and the site must work from a folder.
