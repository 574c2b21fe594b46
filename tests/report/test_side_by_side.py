"""Tables of several fits, and reports as Markdown and LaTeX."""

import html
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import linreg as lr

AWKWARD = ["<b>", "a_b%", "$x", "a|b", "*s*", "[k]", "a&b#{}", "c\\d~^", "año--β", "[l](u)"]


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(60, 3)), columns=["x", "z", "e"])
    return frame.assign(y=1 + 2 * frame.x + frame.e, g=np.resize(["a", "b", "c"], 60))


@pytest.fixture
def awkward():
    values = np.random.default_rng(1).normal(size=(40, len(AWKWARD) + 1))
    fit = lr.ols(pd.DataFrame(values[:, 1:], columns=AWKWARD), values[:, 0])
    return [fit.summary(), lr.table({"50% <all>": fit}), fit.diagnostics.summary()]


def cells(report):
    """The rows of a report's tables, as a Markdown reader sees them."""
    page = MarkdownIt("commonmark").enable("table").render(report.to_markdown())
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)
    found = [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in rows]
    assert not any("<" in cell for row in found for cell in row)
    return [[html.unescape(cell) for cell in row] for row in found]


def test_each_column_holds_its_own_fits_figures(data):
    small, large = lr.ols("y ~ x", data), lr.ols("y ~ z + x", data, cov="HC3")
    rows = cells(lr.table({"small": small, "large": large}, digits=6))
    by_label = {row[0]: i for i, row in enumerate(rows)}
    assert rows[0] == ["", "small", "large"]
    for column, fit in ((1, small), (2, large)):
        estimate, se = (rows[by_label["x"] + below][column] for below in (0, 1))
        assert estimate.endswith("***")
        assert float(estimate.rstrip("*")) == pytest.approx(fit.coef["x"], rel=1e-5)
        assert float(se.strip("()")) == pytest.approx(fit.se["x"], rel=1e-5)
        assert float(rows[by_label["R-squared"]][column]) == pytest.approx(fit.r2, rel=1e-5)
    assert rows[by_label["z"]][1] == ""
    assert rows[by_label["Observations"]][1:] == ["60", "60"]
    assert rows[by_label["Covariance"]][1:] == ["classical", "HC3"]


def test_rows_can_be_chosen_by_term_and_renamed(data):
    report = lr.table([lr.ols("y ~ x + g", data)], rows=["g", "x"], labels={"x": "X"}, marks=False)
    assert [row[0] for row in cells(report)[1:7:2]] == ["g[b]", "g[c]", "X"]
    assert "*" not in report.to_text()


def test_a_robust_fit_shows_no_r_squared_and_a_segmented_one_its_break(data):
    broken = lr.segmented("y ~ x", data.assign(y=data.y - 5 * data.x.clip(0)))
    rows = {row[0]: row[1:] for row in cells(lr.table(lr.rlm("y ~ x", data), broken))}
    assert rows["R-squared"][0] == ""
    assert float(rows["Break 1"][1]) == pytest.approx(broken.breakpoints["estimate"][1], rel=1e-4)


def test_many_fits_stay_within_eighty_columns_and_all_appear(data):
    text = lr.table([lr.ols("y ~ x * g", data)] * 12).to_text()
    assert max(map(len, text.splitlines())) <= 80
    assert all(f"({number})" in text for number in range(1, 13))


@pytest.mark.parametrize("keywords", [{"rows": ["xx"]}, {"labels": {"q": "Q"}}, {"digits": 0}])
def test_a_bad_option_is_refused(data, keywords):
    with pytest.raises(lr.OptionError):
        lr.table(lr.ols("y ~ x", data), **keywords)


@pytest.mark.parametrize("arguments", [(), ([],), ("y ~ x",), ([1, 2],)])
def test_only_fits_make_a_table(arguments):
    with pytest.raises(lr.ArgumentError):
        lr.table(*arguments)


def test_names_stay_text_in_markdown_and_html(awkward):
    for report in awkward[:2]:
        assert set(AWKWARD) <= {row[0] for row in cells(report)}
        assert all(f">{html.escape(name)}<" in report.to_html() for name in AWKWARD)


def test_no_special_character_reaches_latex_bare(awkward):
    source = awkward[1].to_latex()
    assert r"a\_b\% &" in source
    assert r"\textless{}b\textgreater{} &" in source
    assert r"a\&b\#\{\} &" in source
    source = re.sub(r"(?m)\$\^\{[*+]+\}\$|\}%$", "", source)  # the marks, and ends of lines
    source = source.replace(r"\ifdim\wd0>", "")  # the test of the width
    assert not re.search(r"(?<!\\)[%#_^~<>|]|^[\[*]", source, re.MULTILINE)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(awkward, tmp_path):
    body = "\n".join(report.to_latex() for report in awkward)
    source = f"\\documentclass{{article}}\\begin{{document}}\n{body}\\end{{document}}"
    (tmp_path / "report.tex").write_text(source, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout


def test_names_that_read_the_same_are_refused_so_that_no_fit_is_lost(data):
    with pytest.raises(lr.ArgumentError, match="read the same"):
        lr.table({1: lr.ols("y ~ x", data), "1": lr.ols("y ~ z", data)})
