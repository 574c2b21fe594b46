"""The examples in the docs, the docstrings and the examples folder run, and print what they say."""

import doctest
import importlib
import pkgutil
import re
import runpy
import warnings
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import linreg

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if ">>>" in page.read_text("utf-8")
]
MODULES = [module.name for module in pkgutil.walk_packages(linreg.__path__, "linreg.")]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page):
    text = re.sub(r"(?m)^```.*$", "", page.read_text("utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


def test_the_docstrings_print_what_they_show():
    results = [doctest.testmod(importlib.import_module(m), optionflags=FLAGS) for m in MODULES]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda s: s.name)
def test_an_example_runs_and_prints(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_notebook_runs_and_shows_tables_and_pictures():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the kernel's client has deprecations of its own
        NotebookClient(notebook, timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/png"} <= {kind for each in outputs for kind in each.get("data", {})}
