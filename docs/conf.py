"""The site, which `make docs` builds from the README, these pages and the docstrings."""

import re
import shutil
from pathlib import Path

import dualfit
from dualfit._measure import catalogue

project = "dualfit"
release = dualfit.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**"]
exclude_patterns = [".*", "build", "site"]

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
smartquotes = False
default_role = "code"
add_module_names = False
autodoc_typehints = "none"  # most are private aliases
autodoc_default_options = {"members": True, "inherited-members": "BaseEstimator,BaseException"}
napoleon_use_param = False
napoleon_attr_annotations = False
napoleon_custom_sections = [("Attributes", "params_style")]

html_theme = "furo"
html_title = f"dualfit {release}"
html_copy_source = False
html_show_copyright = False
toc_object_entries_show_parents = "hide"


def add_contents(app, name, source):
    """The README's table of pages is the site's order."""
    if name == root_doc:
        pages = re.findall(r"\]\(([\w/-]+)\.md\)", source[0].partition("## Documentation")[2])
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", *pages, "```"])


def add_measures(app, name, source):
    """So that a new measure is in the reference as soon as it is in the catalogue."""
    functions = [f".. autofunction:: {measure}" for measure in catalogue.__all__]
    source[0] = source[0].replace(".. measures", "\n".join([catalogue.__doc__, *functions]))


def skip_scikit_learn(app, what, name, item, skip, options):
    """scikit-learn documents its own methods."""
    return str(getattr(item, "__module__", "")).startswith("sklearn") or None


def hide_constructor(app, what, name, item, options, signature, returns):
    """Users read a result's fields, and never construct one."""
    return ("", None) if hasattr(item, "__dataclass_fields__") else None


def add_index(app, error):
    if error is None:
        shutil.copy(Path(app.outdir, "README.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_contents)
    app.connect("source-read", add_measures)
    app.connect("autodoc-skip-member", skip_scikit_learn)
    app.connect("autodoc-process-signature", hide_constructor)
    app.connect("build-finished", add_index)
