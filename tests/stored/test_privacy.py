"""What is left of the data in a saved fit, and after a fit is deleted."""

import gc
import json
import re
import sys

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.estimators.streaming.tables import quietly
from tests.kinds_of_fit import KINDS, table
from tests.stored.test_format_1 import FOLDER


def numbers_in(text):
    return set(map(float, re.findall(r"-?\d+\.?\d*(?:e[-+]?\d+)?", text)))


def inner_values(*columns):
    return {float(value) for column in columns for value in np.sort(column)[1:-1]}


def curve_parameters(text):
    """The knots and bends, without which there is no curve."""
    content = json.loads(text)
    bends = content.get("breaks", {"found": []})["found"]
    knots = {knot for each in content["model"]["learned"] for knot in each.get("knots", ())}
    return knots | {each["at"] for each in bends if each["profile"] is None}


FITS = KINDS | {
    "stream": lambda data: lr.ols_stream("y ~ x * g + z", lambda: [data[:1], data[1:]]),
    "streamed HC3": lambda data: lr.ols_stream("y ~ ns(x, 3) + z", lambda: [data], cov="HC3"),
    "a group": lambda data: lr.ols_by("y ~ x + z", data, by="flat")[1.5],
}


@pytest.mark.parametrize("kind", FITS)
def test_no_rows_value_is_saved_but_the_least_and_the_greatest(kind):
    data = table(n=81)  # an odd count, so that a median is a row's value
    text = quietly(FITS[kind], data)[0].to_json()
    data = data.dropna() if kind == "missing" else data
    values = inner_values(*(data[name] for name in ("x", "z", "y", "w", "year", "step", "line")))
    if kind != "saturated":  # whose two rows are its least and greatest
        assert numbers_in(text) & values <= curve_parameters(text)


@pytest.mark.parametrize("size", [0, 1, 50])
def test_a_jump_lists_no_salary_nor_the_midpoints_that_would_give_them_away(size):
    rng = np.random.default_rng(1)
    salary = np.sort(rng.integers(30_000, 90_000, 60))
    data = {"salary": salary, "y": size * (salary > 50_000) + rng.normal(size=60)}
    fit = quietly(lr.segmented, "y ~ salary", data, jump=True)[0]
    midpoints = set((salary[1:] + salary[:-1]) / 2) - {fit.breakpoints["estimate"][1]}
    assert not numbers_in(fit.to_json()) & (inner_values(salary) | midpoints)


def test_a_jump_of_format_1_drops_its_rows_values_when_it_is_saved_again():
    old = (FOLDER / "fits" / "jump.json").read_text()
    values, fit = inner_values(table().x), lr.from_json(old)
    assert numbers_in(old) & values
    text = fit.to_json()
    assert not numbers_in(text) & values
    again = lr.from_json(text)
    assert again.to_json() == text
    assert again.tidy().equals(fit.tidy())
    (at, _, lower, upper), wider = fit.breakpoints.loc[1], again.breakpoints.loc[1]
    assert at - 1.1 * (at - lower) < wider["lower"] <= lower
    assert upper <= wider["upper"] < at + 1.1 * (upper - at)


@pytest.mark.parametrize(
    "use",
    [
        lambda data: lr.ols("y ~ x * g", data).summary(),
        lambda data: lr.ols("y ~ x + C(g)", data, cov=lr.Cluster("k")).predict(data),
        lambda data: lr.ols("y ~ g", data).means("g").pairs(),
        lambda data: lr.ols_stream("y ~ x + g", lambda: [data[:9], data[9:]]),
        lambda data: lr.ols_by("y ~ x", data, by="g").coef,
        lambda data: lr.rolling("y ~ x + g", data, window=20).coef,
        lambda data: lr.rlm("y ~ x + g", data).to_json(),
        lambda data: lr.stepwise(lr.ols("y ~ x + g", data)),
        lambda data: lr.design_matrix("~ g", data),
    ],
)
def test_nothing_holds_the_labels_of_a_fit_that_is_gone(use):
    labels = [f"patient {i}" for i in range(3)]
    before = list(map(sys.getrefcount, labels))
    quietly(use, table(n=60).reset_index().assign(g=pd.Series(labels * 20, dtype=object)))
    gc.collect()
    assert list(map(sys.getrefcount, labels)) == before


def test_fits_in_a_row_share_one_design():
    data = table()
    assert len({lr.ols("y ~ x * g", data).design for _ in range(20)}) < 10
