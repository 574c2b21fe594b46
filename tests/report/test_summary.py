"""The summary, as text and as HTML."""

import unicodedata
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

DATA = pd.DataFrame(np.random.default_rng(15).normal(size=(40, 3)), columns=list("xzy"))
NAMES = ["<b>", "a_b%", "$x", "a & b", "long " * 30 + "name", "w" * 200, "身長" * 30]


def width(line):
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in line)


def test_the_summary_shows_every_figure_in_both_forms():
    summary = lr.ols("y ~ x + z", DATA).summary()
    labels = ["y ~ x + z", "Observations", "Adj. R-squared", "F statistic", "Log-likelihood", "AIC"]
    labels += ["BIC", "Median", "Omnibus", "Jarque-Bera", "Skew", "Kurtosis", "Durbin-Watson"]
    for text in (str(summary), summary._repr_html_()):
        assert [
            label for label in [*labels, "Condition number", "97.5%"] if label not in text
        ] == []


@pytest.mark.parametrize("x_unit", [1e-120, 1e-9, 1e-3, 1, 1e4, 1e8, 1e120])
@pytest.mark.parametrize("y_unit", [1e-100, 1e-4, 1, 1e7, 1e100])
def test_values_of_any_size_keep_their_digits_within_80_columns(x_unit, y_unit):
    fit = lr.ols("y ~ x + z", DATA * [x_unit, 1, y_unit])
    summary = fit.summary(level=0.9)
    assert max(map(len, str(summary).splitlines())) <= 80
    rows = ElementTree.fromstring(summary.to_html()).findall("table")[1].findall("tbody/tr")
    cells = [[row[k].text for k in (1, 2, 3, 4, 6, 7)] for row in rows]
    assert_allclose(np.array(cells, dtype=float), fit.tidy(level=0.9), rtol=5e-3)
    assert set(np.ravel(cells)) <= set(str(summary).split())


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_any_name_or_level_is_shown_whole_as_text_within_80_columns(name):
    data = pd.DataFrame({name: DATA["x"], "g": ["!", name] * 20, "y": DATA["y"]})
    fit = lr.ols(f"y ~ `{name}` + g", data, center=True)
    for text in (str(fit.summary()), repr(fit)):
        assert max(map(width, text.splitlines())) <= 80
        assert "".join(f"g[{name}]".split()) in "".join(text.split())
    page = ElementTree.fromstring(fit.summary().to_html())
    assert {name, f"g[{name}]"} <= {cell.text for cell in page.iter("th")}
    assert page.find(".//b") is None


def test_control_characters_in_a_name_are_spelled_out():
    text = str(lr.ols({"a\n\x1b[31mb": DATA["x"]}, DATA["y"]).summary())
    assert "\x1b" not in text
    assert r"a\n\x1b[31mb" in text


@pytest.mark.parametrize(
    ("right", "is_uncentred"), [("x", False), ("0 + g", False), ("0 + x", True)]
)
def test_an_uncentred_r_squared_is_labelled_so(right, is_uncentred):
    fit = lr.ols(f"y ~ {right}", DATA.assign(g=["a", "b"] * 20))
    assert ("uncentred" in str(fit.summary())) == is_uncentred
    assert max(map(len, str(fit.summary()).splitlines())) <= 80
    total = np.sum((DATA["y"] - (0 if is_uncentred else DATA["y"].mean())) ** 2)
    assert_allclose(fit.r2, 1 - fit.rss / total, rtol=1e-9)


@pytest.mark.parametrize("rows", range(3, 10))
def test_a_summary_of_few_rows_gives_no_warning(rows):
    assert "Omnibus" in str(lr.ols("y ~ x", DATA.iloc[:rows]).summary())


def test_the_repr_of_a_large_fit_is_short():
    rng = np.random.default_rng(16)
    text = repr(lr.ols(rng.normal(size=(200, 100)), rng.normal(size=200)))
    assert len(text.splitlines()) <= 7
    assert "n = 200" in text
