"""Large factors, handled as codes, give the fit that their written-out columns give."""

import tracemalloc
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.linalg.extended import Pair
from linreg.linalg.sparse import ColumnFamily
from tests.exact import promise_error, rationals
from tests.linalg.levels import ALIASED, FULL_RANK, ROUTES, exact_fit, panel, route


@pytest.mark.parametrize("hard", [False, True])
@pytest.mark.parametrize(("seed", "right"), list(enumerate(FULL_RANK + ALIASED)))
def test_the_promise_the_aliasing_and_the_triangle_are_those_of_dense_columns(seed, right, hard):
    data, keywords = panel(seed + 100 * hard, levels=6, hard=hard)
    with route("dense"):
        dense = lr.ols(f"y ~ {right}", data, **keywords)
    exact, theirs = exact_fit(dense, data, **keywords), dense._state.solution.factor
    lengths = np.where(theirs.norms, theirs.norms, 1)
    for name in ROUTES:
        with route(name):
            fit = lr.ols(f"y ~ {right}", data, **keywords)
        assert fit.aliased == dense.aliased
        assert (fit.sigma == 0) == (dense.sigma == 0)
        assert fit.sigma == 0 or promise_error(fit, exact) < 1e-10
        assert fit.r2 == pytest.approx(dense.r2, abs=1e-10)
        ours = fit._state.solution.factor
        assert_allclose(ours.triangle / lengths, theirs.triangle / lengths, atol=1e-10)


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize("right", ["x + g", "0 + g + x", "g + level + x", "g * x"])
def test_a_perfect_fit_is_found_and_a_nearly_perfect_one_is_not(name, right):
    data, keywords = panel(3)
    data["y"] = 3 * data.level + 0.7 * data.x + 1e3
    with route(name):
        perfect = lr.ols(f"y ~ {right}", data, **keywords)
        data["y"] += 1e-10 * data.z
        nearly = lr.ols(f"y ~ {right}", data, **keywords)
    assert perfect.sigma == 0
    assert perfect.coef["x"] == pytest.approx(0.7, rel=1e-10)
    assert promise_error(nearly, exact_fit(nearly, data, **keywords)) < 1e-10


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("right", ["x + g", "x:g"])
def test_extreme_units_are_not_taken_for_empty_columns(name, unit, right):
    data, keywords = panel(4)
    data["x"] *= unit
    with route(name):
        fit = lr.ols(f"y ~ {right}", data, **keywords)
    assert not fit.aliased
    assert promise_error(fit, exact_fit(fit, data, **keywords)) < 1e-10


@pytest.mark.parametrize("name", ROUTES)
def test_missing_rows_and_a_level_that_only_they_have_are_left_out(name):
    data, _ = panel(5)
    data.loc[(data.g == "g00") | (data.index % 7 == 0), "x"] = np.nan
    data.loc[data.index % 11 == 0, "g"] = None
    with route(name):
        fit = lr.ols("y ~ x + g", data)
    assert promise_error(fit, exact_fit(fit, data.dropna(), None, None)) < 1e-10


@pytest.mark.parametrize("solver", ["auto", "qr", "normal"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.sweep
def test_a_reference_level_of_one_row_among_many_costs_no_digits(solver, weighted):
    rng = np.random.default_rng(6)
    g = np.sort(np.append(0, rng.integers(1, 300, 60_000)))
    y = rng.choice([0.1, 0.7], len(g)) + rng.normal(size=300)[g]
    w = rng.choice([0.3, 1.1], len(g)) if weighted else np.ones(len(g))
    fit = lr.ols("y ~ C(g)", {"y": y, "g": g}, weights=w if weighted else None, solver=solver)
    starts = np.searchsorted(g, range(300))
    totals = np.add.reduceat(rationals(w), starts)
    means = np.add.reduceat(rationals(w) * rationals(y), starts) / totals
    coef = np.append(means[0], means[1:] - means[0]).astype(float)
    variances = np.append(1 / totals[0], 1 / totals[0] + 1 / totals[1:]).astype(float)
    sigma = np.sqrt(w @ (y - means.astype(float)[g]) ** 2 / (len(g) - 300))
    assert_allclose(fit.se, sigma * np.sqrt(variances), rtol=1e-11)
    assert (abs(fit.coef - coef) < 1e-11 * np.maximum(abs(coef), fit.se)).all()


def test_sums_by_level_lose_nothing_along_a_long_level():
    values, codes = np.full(50_000, 0.1), np.arange(50_000) % 2
    weights = np.where(codes, 0.3e-12, 0.7)
    family = ColumnFamily(np.arange(2), codes, Pair(np.ones(50_000)), True)
    high, low = family.sums(Pair(values[None]), weights, True)
    for level in (0, 1):
        exact = 25_000 * Fraction(0.1) * Fraction(weights[level])
        assert abs((Fraction(high[0, level]) + Fraction(low[0, level])) / exact - 1) < 1e-22


@pytest.mark.parametrize("right", ["x + C(g)", "C(g) + C(h) + x", "C(h) * x"])
def test_no_block_of_indicators_is_written_out(right):
    rng = np.random.default_rng(7)
    n, levels = 5900, 240  # so few rows make one block
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "y"])
    data["g"], data["h"] = rng.integers(levels, size=n), rng.integers(levels // 4, size=n)
    tracemalloc.start()
    try:
        fit = lr.ols(f"y ~ {right}", data)
        residuals = fit.residuals
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * len(fit.coef) / 2
    assert_allclose(residuals, data.y - fit.design.transform(data) @ fit.coef, atol=1e-11)


@pytest.mark.parametrize("right", ["C(h) + x + C(g)", "C(g) + x + C(h)"])
def test_a_factor_is_absorbed_behind_more_columns_than_are_turned_at_once(right):
    rng = np.random.default_rng(8)
    data = pd.DataFrame(rng.normal(size=(2000, 2)), columns=["x", "y"])
    data["g"], data["h"] = rng.integers(150, size=2000), rng.integers(60, size=2000)
    factors = []
    for name in ("dense", "absorbed"):
        with route(name):
            factors.append(lr.ols(f"y ~ {right}", data)._state.solution.factor)
    assert_allclose(factors[1].triangle, factors[0].triangle, atol=1e-10)
    assert_allclose(factors[1].inverse.high, factors[0].inverse.high, atol=1e-10)


@pytest.mark.parametrize("name", ["dense", *ROUTES])
def test_each_route_is_really_taken(name):
    data, _ = panel(1)
    lr.ols("y ~ x + g", data)
    with route(name):
        assert bool(lr.ols("y ~ x + g", data)._state.basis.layout.families) == (name != "dense")


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("right", ["region + g + x", "x + z + region + level + g"])
def test_a_factor_nested_in_an_earlier_one_keeps_the_promise(seed, right):
    data, keywords = panel(1000 + seed, n=90, levels=8, hard=seed % 4 > 0)
    with route("dense"):
        dense = lr.ols(f"y ~ {right}", data, **keywords)
    with route("absorbed"):
        fit = lr.ols(f"y ~ {right}", data, **keywords)
    assert fit.aliased == dense.aliased
    assert fit.sigma == 0 or promise_error(fit, exact_fit(dense, data, **keywords)) < 1e-10
