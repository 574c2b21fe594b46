"""Driscoll-Kraay errors. The values of plm and fixest are in `tests/reference`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import linreg as lr


def panel(units=6, periods=30):
    rng = np.random.default_rng(0)
    firm, year = np.divmod(rng.permutation(units * periods)[10:], periods)
    x, noise = rng.normal(size=(2, len(year))) + rng.normal(size=(2, periods))[:, year]
    data = pd.DataFrame({"firm": firm, "year": 1990 + year, "x": x, "y": x + noise})
    return data.assign(w=rng.integers(1, 4, len(year)))


DATA, COV = panel(), lr.DriscollKraay("year", 3)
FIT = lr.ols("y ~ x", DATA, cov=COV)


def test_it_weighs_every_pair_of_rows_by_the_periods_between_them():
    fit, X = FIT.update(weights="w", data=DATA), np.column_stack([np.ones(len(DATA)), DATA.x])
    weighted = X * DATA[["w"]].to_numpy()
    changes = np.linalg.solve(weighted.T @ X, weighted.T) * fit.residuals.to_numpy()
    kernel = np.maximum(1 - abs(np.subtract.outer(*[DATA.year.to_numpy()] * 2)) / 4, 0)
    assert_allclose(fit.vcov, changes @ kernel @ changes.T * 30 / 29 * 169 / 168, rtol=1e-10)


def test_with_no_lags_it_is_clustered_by_period():
    both = (FIT.with_cov(cov).tidy() for cov in (lr.DriscollKraay("year", 0), lr.Cluster("year")))
    assert_allclose(*both, rtol=1e-10)


def test_frequency_weights_equal_repeated_rows():
    repeated = lr.ols("y ~ x", DATA.loc[DATA.index.repeat(DATA.w)], cov=COV)
    assert_allclose(lr.ols("y ~ x", DATA, freq="w", cov=COV).tidy(), repeated.tidy(), rtol=1e-9)


def persistent(rng, rho, units=8, periods=50):
    """x and the errors each have a common and an own part, all AR(1)."""
    series = lfilter([1], [1, -rho], rng.normal(size=(2, units + 1, periods + 40)))[..., 40:]
    x, y = (series[:, :1] + series[:, 1:]).reshape(2, -1)
    firm, year = np.divmod(np.arange(units * periods), periods)
    return pd.DataFrame({"y": y, "x": x, "z": rng.normal(size=len(x)), "firm": firm, "year": year})


def test_the_default_takes_its_lags_and_df_from_the_periods_totals():
    data = persistent(np.random.default_rng(0), 0.8)
    fit = lr.ols("y ~ x | firm", data, cov=lr.DriscollKraay("year"))
    within = data.x - data.groupby("firm").x.transform("mean")
    totals = (within * fit.residuals).groupby(data.year).sum().to_numpy()
    r = totals[1:] @ totals[:-1] / (totals @ totals)
    rho, apart = 49 * (r + 1 / 50) / 45, abs(np.subtract.outer(range(50), range(50)))
    lags = int(1.1447 * (200 * rho**2 / (1 - rho**2) ** 2) ** (1 / 3))
    kernel, true = np.maximum(1 - apart / (lags + 1), 0), np.sum(rho**apart)
    factor = true / np.sum(kernel * (r * 50 / 49) ** apart) / (1 - true / 50**2)
    variance = totals @ kernel @ totals / (within @ within) ** 2 * 399 / 391 * factor
    assert_allclose(fit.se.x**2, variance, rtol=1e-10)
    assert fit.test("x").df == 50**2 // np.maximum(2 * kernel**2, rho**apart).sum()


def test_no_recoding_changes_the_default():
    data = persistent(np.random.default_rng(1), 0.8).eval("x = (64 * x) // 1")
    fit = lr.ols("y ~ x + z | firm", data, cov=lr.DriscollKraay("year"))
    for terms in ("z + C(firm) + x", "0 + C(firm) + x + I(1e-8 * z)", "x + I(z + 1e6) | firm"):
        assert_allclose(fit.update(f"y ~ {terms}").tidy().loc["x"], fit.tidy().loc["x"], rtol=1e-7)
    near, far = (fit.update("y ~ x + z", data.eval(f"x = x + {at}")) for at in (0, 1e9))
    assert_allclose(far.se[1:], near.se[1:], rtol=1e-7)


@pytest.mark.sweep
@pytest.mark.parametrize(("rho", "most"), [(0, 0.06), (0.8, 0.1)])
def test_the_size_of_the_default(rho, most):
    rng, cov = np.random.default_rng(0), lr.DriscollKraay("year")
    found = [lr.ols("y ~ x | firm", persistent(rng, rho), cov=cov).p_values.x for _ in range(1000)]
    assert 0.02 < np.mean(np.array(found) <= 0.05) < most


def test_time_may_be_dates_values_or_a_level_of_the_index():
    dated = DATA.assign(year=pd.to_datetime(DATA.year.astype(str), format="%Y"))
    for fit in (
        lr.ols("y ~ x", dated, cov=COV),
        lr.ols("y ~ x", DATA.set_index(["firm", "year"]), cov=COV),
        lr.ols("y ~ x", DATA).with_cov(lr.DriscollKraay(DATA.year, 3)),
        lr.from_json(FIT.to_json()),
    ):
        assert_allclose(fit.tidy(), FIT.tidy())
        assert "lags up to 3 over the 30 periods" in str(fit.summary())


def test_a_periods_own_effect_has_no_error():
    fit = lr.ols("y ~ x + C(year)", DATA, cov=COV)
    assert fit.se.dropna().index.tolist() == ["x"]


def test_each_group_is_fitted_as_it_would_be_alone():
    groups = lr.ols_by("y ~ x", DATA, "w", cov=COV)
    assert_allclose(groups.tidy().to_numpy()[-2:], FIT.update(data=DATA[DATA.w == 3]).tidy())


def test_what_it_cannot_do_is_refused_by_name():
    with pytest.raises(lr.OptionError, match="lags=30 is too many for 30 periods"):
        FIT.with_cov(lr.DriscollKraay("year", 30))
    with pytest.raises(lr.DataError, match="at least 2 periods"):
        lr.ols("y ~ x", DATA[DATA.year == 1995], cov=COV)
    with pytest.raises(lr.DataError, match="year holds text"):
        lr.ols("y ~ x", DATA.astype({"year": str}), cov=COV)
    with pytest.raises(lr.OptionError, match="Driscoll-Kraay covariance needs all the rows"):
        lr.ols_stream("y ~ x", lambda: [DATA], cov=COV)
