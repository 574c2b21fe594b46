"""HAC errors: their formulas, written out with whole matrices, and their coverage."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, signal

import linreg as lr
from tests.linalg.levels import route


def ar(rng, rho, *shape):
    """Stationary AR(1) series along the last axis."""
    shocks = rng.normal(size=shape)
    shocks[..., 0] /= np.sqrt(1 - rho**2)
    return signal.lfilter([1], [1, -rho], shocks)


def panel(lengths, rho=0.7, seed=0):
    rng, n = np.random.default_rng(seed), sum(lengths)
    x, z, y = ar(rng, rho, 3, n)
    return pd.DataFrame(
        {
            "firm": np.repeat(np.arange(len(lengths)), lengths),
            "t": np.concatenate([np.arange(length) for length in lengths]),
            **{"x": x, "z": z, "y": y, "w": rng.uniform(0.5, 2, n)},
            **{"g": rng.choice(list("abcd"), n), "count": rng.integers(1, 4, n)},
        }
    )


def by_the_formula(data, lags):
    """The covariance and the df of y ~ x + z, weighted by w."""
    roots, firm = np.sqrt(data.w.to_numpy()), data.firm.to_numpy()
    X, y = np.c_[np.ones(len(data)), data.x, data.z] * roots[:, None], data.y.to_numpy() * roots
    (n, k), (q, r) = X.shape, np.linalg.qr(X)
    e, same = y - q @ (q.T @ y), firm[:, None] == firm
    apart = np.abs(np.subtract.outer(np.arange(n), np.arange(n)))
    last = max(int(np.sqrt(n**3 / same.sum()) / 5), 1) if lags is None else lags
    bartlett = np.maximum(1 - apart / (last + 1), 0) * same
    meat, df = q.T @ (bartlett * np.outer(e, e)) @ q, n - k
    if lags is None:
        next_to, limit = np.triu(same & (apart == 1)), 1 - 0.3 / np.sqrt(n)
        m, lag_one = next_to.sum(), e @ next_to @ e / (e @ e)
        rho = ((n - k) * lag_one + np.trace(q.T @ next_to @ q)) / max(m - 2 * k - 2, m / 2)
        rho, lag_one = np.clip([rho, lag_one * n / m], -limit, limit)
        true = q.T @ (rho**apart * same) @ q
        expected = q.T @ (bartlett * lag_one**apart) @ q * max(n - true.trace(), df / 10) / n
        stretch = np.linalg.solve(expected, linalg.sqrtm(expected @ true).real)
        meat = stretch @ meat @ stretch
        df = np.clip(n**2 // np.maximum(2 * bartlett**2, rho**apart * same).sum(), 2, df)
    else:
        meat *= n / (n - k)
    return np.linalg.solve(r, np.linalg.solve(r, meat).T), df


@pytest.mark.parametrize("lags", [None, 0, 3, 150])
@pytest.mark.parametrize("rho", [-0.6, 0, 0.7, 0.999])
@pytest.mark.parametrize("lengths", [[300], [3] * 60, [1, 290, 2, 1, 140, 7]], ids=len)
def test_the_covariance_is_that_of_its_formula(lengths, rho, lags):
    data = panel(lengths, rho)
    cov = lr.HAC(lags, "t", "firm" if len(lengths) > 1 else None)
    fit = lr.ols("y ~ x + z", data.sample(frac=1, random_state=0), weights="w", cov=cov)
    covariance, df = by_the_formula(data, lags)
    assert_allclose(fit.vcov, covariance, rtol=1e-9)
    assert fit.test("x").df == df


def test_lags_count_observations_as_in_statsmodels_so_gaps_are_closed():
    smf = pytest.importorskip("statsmodels.formula.api")
    data = panel([30, 12, 45]).sample(frac=0.8, random_state=0)
    ordered = data.sort_index()
    options = {"groups": ordered.firm.to_numpy(), "maxlags": 4, "use_correction": "hac"}
    theirs = smf.ols("y ~ x", ordered).fit(cov_type="hac-panel", cov_kwds=options)
    assert_allclose(lr.ols("y ~ x", data, cov=lr.HAC(4, "t", "firm")).se, theirs.bse, rtol=1e-10)


@pytest.mark.sweep
@pytest.mark.parametrize(("rho", "least", "most"), [(0, 0.93, 0.97), (0.8, 0.9, 0.97)])
@pytest.mark.parametrize("regressor", ["none", "trend", "ar"])
def test_default_intervals_cover(regressor, rho, least, most):
    rng, draws, n = np.random.default_rng(0), 1000, 100
    xs = ar(rng, 0.8, draws, n) if regressor == "ar" else np.tile(np.arange(n), (draws, 1))
    formula = "y ~ 1" if regressor == "none" else "y ~ x"
    p_values = [
        lr.ols(formula, {"x": x, "y": y}, cov=lr.HAC()).p_values.iloc[-1]
        for x, y in zip(xs, ar(rng, rho, draws, n), strict=True)
    ]
    assert least <= np.mean(np.array(p_values) > 0.05) <= most


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + C(firm)"])
def test_default_intervals_cover_in_a_panel(formula):
    rng, firm = np.random.default_rng(0), np.arange(120) // 12
    p_values = [
        lr.ols(formula, {"x": x, "y": y, "firm": firm}, cov=lr.HAC(unit="firm")).p_values["x"]
        for x, y in ar(rng, 0.8, 300, 2, 10, 12).reshape(300, 2, 120)
    ]
    assert 0.91 <= np.mean(np.array(p_values) > 0.05) <= 0.985


def test_the_default_does_not_depend_on_units_origins_or_coding():
    data = panel([150])
    fit = lr.ols("y ~ x + z + g", data, weights="w", cov=lr.HAC())
    moved = data.assign(x=data.x * 1e-6, z=data.z + 1e5, y=data.y * 1e3 + 7, w=data.w * 40)
    other = lr.ols("y ~ 0 + C(g) + I(z + 1e6*x) + z", moved[::-1], weights="w", cov=lr.HAC())
    assert_allclose(
        other.predict(moved, interval="confidence").se,
        1e3 * fit.predict(data, interval="confidence").se,
        1e-8,
    )
    assert other.test("z").df == fit.test("z").df


def test_a_joint_test_may_have_more_restrictions_than_the_df():
    fit = lr.ols("y ~ x + z + g + w + count", panel([60], 0.99, 3), cov=lr.HAC())
    restrictions, df = fit.test().df
    assert restrictions > df
    assert 0 < fit.test().p_value < 1


@pytest.mark.parametrize("lags", [None, 2, 40])
@pytest.mark.parametrize("unit", [None, "firm"])
def test_frequencies_are_repeated_rows_and_a_large_factor_changes_nothing(lags, unit):
    data = panel([40, 25, 60]).assign(t=range(125))
    repeated = data.loc[data.index.repeat(data["count"])]
    with route("dense"):
        expected = lr.ols("y ~ x + g", repeated, weights="w", cov=lr.HAC(lags, unit=unit)).vcov
    for name in ("dense", "absorbed"):
        with route(name):
            shuffled, cov = data.sample(frac=1, random_state=0), lr.HAC(lags, "t", unit)
            fit = lr.ols("y ~ x + g", shuffled, weights="w", freq="count", cov=cov)
        assert_allclose(fit.vcov, expected, rtol=1e-8)


def test_units_of_one_row_have_no_lags():
    data = panel([1] * 50)
    assert_allclose(*(lr.ols("y ~ x", data, cov=c).se for c in (lr.HAC(unit="firm"), "HC1")))


def test_a_fit_remembers_its_time_and_unit():
    data, cov = panel([40, 25, 60]).sample(frac=1, random_state=0), lr.HAC(None, "t", "firm")
    fit = lr.ols("y ~ x * z", data, cov=cov, center=True)
    assert "in the order of t, within units (firm)" in " ".join(str(fit.summary()).split())
    assert_allclose(fit.uncentered().se, lr.ols("y ~ x * z", data, cov=cov).se)
    assert_allclose(fit.with_cov(lr.HAC(2, "t", "firm")).with_cov(cov).se, fit.se)
    assert_allclose(fit.with_cov(lr.HAC(None, data.t.sort_index(), data.firm)).se, fit.se)
    assert_allclose(lr.from_json(fit.to_json()).tidy(), fit.tidy(), rtol=1e-12)
    assert json.loads(fit.to_json())["covariance"]["unit"] == "firm"
    assert lr.ols("y ~ .", data[["y", "x", "t", "firm"]], cov=cov).coef.size == 2


def test_each_group_chooses_for_itself():
    data = panel([40, 25, 60]).sample(frac=1, random_state=0)
    fits = lr.ols_by("y ~ x", data, by="firm", cov=lr.HAC(time="t"))
    for firm, rows in data.sort_index().groupby("firm"):
        assert_allclose(fits.tidy().loc[firm], lr.ols("y ~ x", rows, cov=lr.HAC()).tidy())


def test_the_effects_of_short_units_have_no_error_and_those_of_long_ones_have():
    cov = lr.HAC(unit="firm")
    short = lr.ols("y ~ x + C(firm)", panel([6] * 30), cov=cov)
    for fit in (short, lr.from_json(short.to_json())):
        assert fit.se.dropna().index.tolist() == ["x"]
    assert lr.ols("y ~ x + C(firm)", panel([200] * 3), cov=cov).se.notna().all()


@pytest.mark.parametrize("design", ["months", "regressors"])
def test_joint_tests_hold_their_size_with_independent_errors(design):
    rng = np.random.default_rng(0)
    months = np.eye(12)[np.arange(120) % 12, 1:]
    designs = (months if design == "months" else rng.normal(size=(100, 8)) for _ in range(400))
    tests = [lr.ols(X, rng.normal(size=len(X)), cov=lr.HAC()).test() for X in designs]
    assert 0.01 < np.mean([each.p_value < 0.05 for each in tests]) < 0.07


def test_a_joint_test_is_walds_scaled_for_its_equations():
    rng = np.random.default_rng(1)
    fit = lr.ols(rng.normal(size=(100, 4)), rng.normal(size=100), cov=lr.HAC())
    b, v = fit.coef.to_numpy()[1:], fit.test([0, 1, 0, 0, 0]).df
    scale = v / (v + 3)
    wald = b @ np.linalg.solve(fit.vcov.to_numpy()[1:, 1:], b) / 4
    assert fit.test().statistic == pytest.approx(scale * wald)
    assert fit.test().df == (4, v)
