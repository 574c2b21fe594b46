"""The accuracy promise against rational arithmetic, and hard data staying on the fast routes."""

import contextlib
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests import exact
from tests.many.samples import assert_equal_to_ols, quietly, windows_of

FORMULAS = {
    "y ~ a + b + c": lambda one, a, b, c: [one, a, b, c],
    "y ~ a + I(a^2) + c": lambda one, a, b, c: [one, a, a * a, c],
    "y ~ a * b": lambda one, a, b, c: [one, a, b, a * b],
    "y ~ 0 + a + b + c": lambda one, a, b, c: [a, b, c],
}


def hard_problem(seed):
    """Random offsets, units, collinearity, noise and weights; at times a trend or an outlier."""
    rng = np.random.default_rng(seed)
    window = int(rng.choice([7, 20, 90, 400]))
    n = 3 * window
    a, b, c = rng.normal(size=(3, n))
    a = [a, a.cumsum(), np.arange(n) / 10, a.round()][rng.integers(4)]
    b = a + b * 10 ** -rng.uniform(0, rng.choice([1, 4, 8]))
    y = a - b * rng.integers(3) + rng.normal(size=n) * 10 ** -rng.uniform(0, rng.choice([1, 4, 9]))
    data = pd.DataFrame({"a": a, "b": b, "c": c, "y": y})
    data += 10 ** rng.uniform(0, 9, 4) * (rng.random(4) < 0.4)
    if rng.random() < 0.3:
        data.iloc[rng.integers(n), rng.integers(4)] = 10 ** rng.uniform(3, 15)
    data *= 10 ** rng.uniform(-8, 8, 4)
    data["w"] = rng.lognormal(0, 2, n) if rng.random() < 0.4 else 1.0
    data["k"] = rng.integers(1, 4, n) if rng.random() < 0.3 else 1
    return list(FORMULAS)[rng.integers(len(FORMULAS))], data, window


def worst_error(seed):
    """As the promise counts it, over some groups, moving windows and expanding windows."""
    formula, data, window = hard_problem(seed)
    options = {key: name for key, name in (("weights", "w"), ("freq", "k")) if data[name].std()}
    groups = np.arange(len(data)) // window
    cases = [(quietly(lr.ols_by, formula, data, groups, **options), 1, data[groups == 1])]
    for size in (window, None):
        fits = quietly(lr.rolling, formula, data, size, **options)
        cases += [(fits, *each) for each in windows_of(data, size, window + 3).items()][-2:]
    errors = [0.0]
    for fits, key, rows in cases:
        coef, se = fits.coef.loc[key], fits.se.loc[key]
        if not (se > 0).all():
            with contextlib.suppress(lr.DataError):  # an outlier may swamp a product
                assert not (quietly(lr.ols, formula, rows, **options).se > 0).all()
            continue
        columns = FORMULAS[formula](*map(exact.rationals, (rows.k * 0 + 1, rows.a, rows.b, rows.c)))
        weights = exact.rationals(rows.w * rows.k)
        truth = exact.least_squares(columns, rows.y, weights, int(rows.k.sum()))
        for b, s, true_b, true_s in zip(coef, se, truth.coef, truth.se, strict=True):
            errors.append(float(abs(Fraction(b) - true_b) / max(abs(true_b), Fraction(true_s))))
            errors.append(abs(s / true_s - 1))
    return max(errors)


@pytest.mark.parametrize("seed", [*range(40), 186])
def test_the_promise_holds_on_hard_problems(seed):
    assert worst_error(seed) <= 1e-10


@pytest.fixture(scope="module")
def market():
    rng, n = np.random.default_rng(0), 3000
    a, b, x, noise, other = rng.normal(size=(5, n))
    a, b, t = 1000 + a.cumsum(), 500 + b.cumsum(), 1.7e9 + np.arange(n)
    columns = {"a": a, "b": b, "t": t, "x": x, "y": a + b + noise, "clock": 3 * t + noise / 1000}
    columns |= {"twin": a + other * 1e-7, "double": 2 * x, "one": 1.0, "open": t // 300 % 2}
    columns["share"] = rng.random(n)
    return pd.DataFrame(columns).assign(day=pd.date_range("2020", periods=n, freq="min"))


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + b + t",
        "y ~ a + b + twin",
        "clock ~ t + x",
        "y ~ t + I(t^2) + I(t^3)",
        "y ~ day + I(day^2)",
        "y ~ poly(t, 4) + poly(a, 2)",
        "y ~ a + open",
        "y ~ a * C(open)",
        "I(y * open) ~ a",
        "y ~ x + double",
        "y ~ 0 + one + a + b",
        "y ~ 0 + share + I(1 - share) + x",
        "y ~ a * x + double",
    ],
)
@pytest.mark.parametrize("window", [100, None])
def test_hard_but_realistic_windows_are_solved_together(market, solved_alone, formula, window):
    fits = quietly(lr.rolling, formula, market, window)
    assert len(solved_alone) < 30
    fitted = assert_equal_to_ols(fits, formula, windows_of(market, window, 211))
    assert bool(fitted) != ("double" in formula)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_huge_value_leaves_no_trace_once_it_has_passed(market, column):
    spiked = market.copy()
    spiked.loc[500, column] = 1e15
    clean, fits = (lr.rolling("y ~ x + a", data, 100) for data in (market, spiked))
    untouched = (market.index < 500) | (market.index >= 600)
    np.testing.assert_allclose(fits.se[untouched], clean.se[untouched], 1e-11)
    np.testing.assert_allclose(fits.t_values[untouched], clean.t_values[untouched], 1e-11, 1e-11)
    parts = windows_of(spiked[400:700], 100, 9)
    assert assert_equal_to_ols(fits, "y ~ x + a", parts) == len(parts)


@pytest.mark.parametrize("formula", ["y ~ x * a", "y ~ poly(x, 2)", "y ~ scale(a) + day"])
def test_a_window_never_sees_later_rows(market, formula):
    early = lr.rolling(formula, market[:60], 20, center=True)
    later = market[:90].assign(x=lambda data: data.x.where(data.index < 60, data.x * 1e6))
    fits = lr.rolling(formula, later, 20, center=True)
    pd.testing.assert_frame_equal(fits.coef[:60], early.coef, rtol=1e-10)
