"""Driscoll-Kraay errors. The values of plm and fixest are in `tests/reference`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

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


def test_the_default_has_the_usual_lags_and_fewer_df():
    fit = FIT.with_cov(lr.DriscollKraay("year"))
    assert_allclose(fit.se, FIT.with_cov(lr.DriscollKraay("year", 2)).se)
    assert fit.test("x = 0").df == int(29 / (1 + 2 * (4 / 9 + 1 / 9)))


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
