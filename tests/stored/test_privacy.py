"""What is left of the data in a saved fit, and after a fit is deleted."""

import gc
import json
import re
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.prediction.profiles import Setting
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


def panel():
    """Firms and years with one row, among them the first of each, and a chain of singletons."""
    data = table(n=81).reset_index(drop=True)
    firm, year = np.arange(81) % 9 + 10, np.arange(81) // 9 + 10
    firm[[0, 1, 2, 40, 80]], year[[3, 4, 5]] = [0, 1, 2, 3, 4], [0, 1, 2]
    firm[[5, 6]] = 5
    noise = np.random.default_rng(3).normal(size=(2, 81))
    data = data.assign(firm=firm, t=year, d=data.z + noise[0], size=noise[1][firm])
    return data.assign(far=data.x + 1e9 * data["size"])


def _saved(call, formula, **options):
    return lambda data: call(formula, data, **options)


def _streamed(formula, **options):
    return lambda data: lr.ols_stream(formula, lambda: [data[:6], data[6:50], data[50:]], **options)


COVARIANCES = {
    "HC1": "HC1",
    "CR1": lr.Cluster("firm"),
    "CR2": lr.Cluster("firm", kind="CR2"),
    "CR3": lr.Cluster("firm", kind="CR3"),
    "Driscoll-Kraay": lr.DriscollKraay("t"),
    "bootstrap": lr.Bootstrap("pairs", cluster="firm", draws=200),
}
PANELS = {
    "one factor": _saved(lr.ols, "y ~ x + z | firm"),
    "no slopes": _saved(lr.ols, "y ~ 1 | firm"),
    "weights": _saved(lr.ols, "y ~ x * z | firm", weights="w"),
    "frequencies": _saved(lr.ols, "y ~ x + z | firm", freq="k"),
    "cells": _saved(lr.ols, "y ~ x + z | firm:h"),
    "far apart": _saved(lr.ols, "y ~ far + z | firm"),
    "aliased": _saved(lr.ols, "y ~ x + double + size + z | firm"),
    "two factors": _saved(lr.ols, "y ~ x + z | firm + t", weights="w"),
    "two, aliased": _saved(lr.ols, "y ~ size + far + z | firm + t"),
    "three factors": _saved(lr.ols, "y ~ x + z | firm + t + h"),
    "stream": _streamed("y ~ x + z | firm", weights="w", freq="k"),
    "clustered stream": _streamed("y ~ x + z | firm", cov=lr.Cluster("firm")),
    "iv": _saved(lr.iv, "y ~ x | d ~ z"),
    "absorbed iv": _saved(lr.iv, "y ~ x | firm | d ~ z", weights="w"),
    "iv, two factors": _saved(lr.iv, "y ~ x | firm + t | d ~ z", cov=lr.Cluster("firm")),
} | {
    f"{name}{bar}": _saved(lr.ols, f"y ~ x + z{bar}", cov=cov)
    for name, cov in COVARIANCES.items()
    for bar in ("", " | firm")
}


@pytest.mark.parametrize("kind", PANELS)
def test_a_singletons_row_is_not_saved_but_its_prediction_is(kind):
    data = panel()
    fit = quietly(PANELS[kind], data)[0]
    text = fit.to_json()
    saved, numbers = lr.from_json(text), np.array([*numbers_in(text)])
    assert saved.to_json() == text
    values = np.array([*inner_values(*(data[name] for name in "xzydw"))])
    assert not np.isclose(numbers[:, None], values, rtol=1e-11, atol=0).any()
    if (absorbed := saved._state.absorbed) and fit.terms:
        # A row that is the sum of its levels' effects would be left with nothing.
        state = saved._state
        rows = state.design.read(state.design.table_of(data), response=True)
        left = absorbed.read(state.basis, rows, slice(0, 81), precise=True, new=False).high
        assert np.abs(left[-2:]).min() > 1e-6
    for new in (data, data.assign(z=data.z + 1)):
        assert_allclose(*(quietly(x.predict, new)[0] for x in (saved, fit)), rtol=1e-11)


@pytest.mark.parametrize(
    "kind", ["one factor", "frequencies", "far apart", "stream", "absorbed iv"]
)
def test_only_a_level_of_one_row_loses_its_interval_and_says_why(kind):
    data = panel()
    fit = quietly(PANELS[kind], data)[0]
    saved, is_lone = lr.from_json(fit.to_json()), data.firm < 5
    with pytest.warns(lr.PredictionWarning, match="5 rows .* firm had one row"):
        found = saved.predict(data, "confidence")
    expected = fit.predict(data, "confidence")
    expected.loc[is_lone, ["se", "lower", "upper"]] = np.nan
    assert_allclose(found.astype(float), expected.astype(float), rtol=1e-10)
    assert saved.predict(data[~is_lone], "confidence").notna().all(axis=None)


@pytest.mark.parametrize("bar", ["firm", "firm + t"])
def test_means_and_effects_do_not_need_the_singletons_rows(bar):
    fit = quietly(lr.ols, f"y ~ x + g | {bar}", panel(), weights="w")[0]
    saved = lr.from_json(fit.to_json())
    assert_allclose(saved.means("g"), fit.means("g"), rtol=1e-10)
    for name, effects in saved.details.effects.items():
        assert_allclose(effects, fit.details.effects[name], rtol=1e-10, atol=1e-12)


def test_a_saved_curve_is_drawn_at_a_level_that_has_a_band():
    saved = lr.from_json(lr.ols("y ~ x | firm", panel()).to_json())
    assert Setting(saved._state, ["x"], None).expected({"x": np.array([3.0])})[1] > 0


def test_what_is_not_estimable_is_nan_or_said_to_be_unchecked():
    data = panel()
    twice, fixed = (
        lr.from_json(quietly(lr.ols, f"y ~ x + {name} | firm", data)[0].to_json())
        for name in ("double", "size")
    )
    assert twice.predict(data).notna().all()
    assert quietly(twice.predict, data.assign(double=0.0))[0].isna().all()
    assert quietly(fixed.predict, data[data.firm >= 5].assign(size=9.0))[0].isna().all()
    with pytest.warns(lr.PredictionWarning, match="size follows from .* cannot be checked"):
        fixed.predict(data[:1])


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
