"""The examples in the docs, the docstrings and the examples folder run, and print what they say.

Every public name has such an example, and a place in the reference.
"""

import dataclasses
import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_allclose

import linreg
import linreg.sklearn

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if ">>>" in page.read_text("utf-8")
]
MODULES = [module.name for module in pkgutil.walk_packages(linreg.__path__, "linreg.")]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")

# What these classes have that is no part of their interface.
INTERNAL = {
    "Checkup": {"findings", "sections", "title"},
    "Report": {"sections"},
    "DesignMatrix": {"copy"},  # pandas's own, which only keeps the design here
    "Design": {
        *(
            "model",
            "sources",
            "variables",
            "frame",
            "columns",
            "response",
            "terms",
            "hidden_count",
            "coefficient_count",
            "hidden_expressions",
            "labels",
        ),
        *("degrees", "with_centers", "with_hidden", "layout", "table_of", "read", "offset"),
        *("has_intercept", "hierarchy", "only_absorbed", "observed", "matrix"),
    },
}
EXPORTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (linreg, linreg.metrics, linreg.sklearn)
    for name in module.__all__
}
CLASSES = {path: thing for path, thing in EXPORTS.items() if inspect.isclass(thing)}


def is_public(owner, name):
    is_hidden = name.startswith("_") and name not in ("__call__", "__getitem__")
    return not is_hidden and name not in INTERNAL.get(owner.__name__, ())


def members(owner):
    """The methods and properties that linreg gives a class, also by inheritance."""
    return {
        name: member
        for base in reversed(owner.__mro__)
        if base.__module__.startswith("linreg.")
        for name, member in vars(base).items()
        if is_public(owner, name) and (inspect.isfunction(member) or isinstance(member, property))
    }


def translations(tool):
    """What the Python block on a tool defines, and its table rows of two pieces of code."""
    page = (ROOT / "docs" / "coming-from.md").read_text("utf-8")
    text = page.split(f"\n## {tool}\n")[1].split("\n## ")[0]
    names = {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    return names, re.findall(r"(?m)^\| `([^`]+)` \| `([^`]+)` \|$", text)


@pytest.fixture(autouse=True)
def no_figures_left():
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page):
    text = re.sub(r"(?m)^```.*$", "", page.read_text("utf-8"))
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=FLAGS).run(examples).failed == 0


def test_the_docstrings_print_what_they_show():
    runner = doctest.DocTestRunner(optionflags=FLAGS)
    for module in map(importlib.import_module, MODULES):
        # No globals, so that an example works when it is pasted into a new session.
        for examples in doctest.DocTestFinder().find(module, globs={}):
            runner.run(examples)
            plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0


def test_every_public_name_has_an_example():
    things = dict(EXPORTS)
    for path, owner in CLASSES.items():
        things |= {f"{path}.{name}": member for name, member in members(owner).items()}
    assert {"linreg.Fit.coef", "linreg.Plots.__call__", "linreg.metrics.mae"} <= set(things)
    assert [path for path, thing in things.items() if ">>>" not in (thing.__doc__ or "")] == []


def test_every_public_field_is_described_by_its_class():
    fields = [
        (owner, field.name)
        for owner in filter(dataclasses.is_dataclass, CLASSES.values())
        for field in dataclasses.fields(owner)
        if is_public(owner, field.name)
    ]
    assert (linreg.Selection, "best") in fields
    assert [each for each in fields if not re.search(rf"\b{each[1]}\b", each[0].__doc__)] == []


def test_the_reference_has_every_public_name_once():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "reference").glob("*.md"))
    entries = re.findall(r"(?m)^::: (\S+)(?:\s+options:\s+members: \[(.*)\])?", text)
    with_their_module = {f"linreg.metrics.{name}" for name in linreg.metrics.__all__}
    assert sorted(path for path, _ in entries) == sorted(set(EXPORTS) - with_their_module)
    for path, chosen in entries:
        if chosen:
            assert set(chosen.split(", ")) == set(members(CLASSES[path]))


def test_each_translation_from_statsmodels_gives_the_same_numbers():
    names, rows = translations("statsmodels")
    assert len(rows) > 30
    for row in rows:
        theirs, ours = (eval(code, names) for code in row)
        if isinstance(ours, linreg.Fit):
            theirs, ours = (theirs.params, theirs.bse, theirs.pvalues), ours.tidy().T
            ours = ours.loc[["estimate", "se", "p_value"]]
        assert_allclose(np.asarray(ours, float), np.asarray(theirs, float), 1e-8, err_msg=row[1])


@pytest.mark.filterwarnings("ignore:The clustered errors:linreg.ModelWarning")
@pytest.mark.parametrize("tool", ["R", "fixest and Stata"])
def test_each_translation_from_another_language_runs(tool):
    names, rows = translations(tool)
    assert len(rows) > 30
    assert all(eval(ours, names) is not None for _, ours in rows)


@pytest.mark.filterwarnings("ignore:The selection is not unique:linreg.ModelWarning")
@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda s: s.name)
def test_an_example_runs_and_prints(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # one of them saves a picture
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.sweep
def test_the_notebook_runs_and_shows_tables_and_pictures():
    notebook = nbformat.read(ROOT / "examples" / "tour.ipynb", as_version=4)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the kernel's client has deprecations of its own
        NotebookClient(notebook, timeout=120).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert {"text/html", "image/png"} <= {kind for each in outputs for kind in each.get("data", {})}
