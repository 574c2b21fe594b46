"""Windows within groups, and weights that halve with age."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr
from tests.many.samples import groups_of, panel, quietly


@pytest.mark.parametrize(
    "options",
    [{"window": 12}, {"window": "400s"}, {"min_nobs": 5}, {"halflife": 6}, {"halflife": "3min"}],
)
def test_shuffled_groups_are_each_rolled_on_their_own(options):
    data = panel(1, n=120, groups=3, offset=1e7, gaps=True).sample(frac=1, random_state=0)
    data["key"] = data.key.mask(np.arange(120) % 40 == 0)
    fits = quietly(lr.rolling, "y ~ x", data, on="day", by="key", **options)
    found = pd.concat([fits.coef, fits.se, fits.p_values, fits.fitted, fits.forecast], axis=1)
    assert found.index.equals(data.index)
    assert found[data.key.isna()].isna().all(axis=None)
    predicted = quietly(fits.predict, data)
    for rows in groups_of(data.sort_values("day")).values():
        own = quietly(lr.rolling, "y ~ x", rows, on="day", **options)
        expected = pd.concat([own.coef, own.se, own.p_values, own.fitted, own.forecast], axis=1)
        assert own.se.x.count() > 10
        assert_allclose(found.loc[rows.index], expected, 1e-8)
        assert_allclose(predicted[rows.index], quietly(own.predict, rows), 1e-10)


@pytest.mark.parametrize("window", [5, None])
def test_the_first_windows_of_each_group_give_no_warning(window):
    data = panel(2)[["y", "x", "key"]]
    assert lr.rolling("y ~ .", data, window, by="key").coef.columns.tolist() == ["Intercept", "x"]


def test_times_may_repeat_across_groups_but_not_out_of_order_within_one():
    data = panel(3, n=12).assign(key=[0, 1] * 6, t=np.repeat(np.arange(6), 2)[::-1])
    assert lr.rolling("y ~ x", data, 4, by="key", on="t").coef.x.count() == 6
    with pytest.raises(lr.DataError, match="ambiguous"):
        lr.rolling("y ~ x", data.assign(t=data.t // 2), 4, by="key", on="t")


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ poly(x, 2) + f", "y ~ ns(p, df=2)"])
@pytest.mark.parametrize(("halflife", "window"), [(7.5, None), ("1min", 40)])
def test_a_halflife_is_weighted_least_squares_on_the_effective_df(formula, halflife, window):
    data = panel(4, n=60, groups=1, offset=1e8, gaps=True)
    options = {"halflife": halflife, "on": "day", "weights": "w", "freq": "k"}
    fits = quietly(lr.rolling, formula, data, window, **options)
    for end in (45, 60):
        rows, key = data.iloc[end - (window or end) : end], data.index[end - 1]
        seconds = (rows.day.iloc[-1] - rows.day).dt.total_seconds()
        decay = 0.5 ** (seconds / 60 if window else 0 * seconds + np.arange(end)[::-1] / halflife)
        fit = quietly(lr.ols, formula, rows, weights=rows.w * decay, freq="k", cov="HC3")
        used, counts = decay[fit.fitted.index], rows.k[fit.fitted.index]
        df = round((counts @ used) ** 2 / (counts @ used**2)) - len(fit.coef)
        own, glance = quietly(fits.__getitem__, key), fits.glance().loc[key]
        for coef, se, p_values in (
            (fits.coef.loc[key], fits.se.loc[key], fits.p_values.loc[key]),
            (own.coef, own.se, own.p_values),
        ):
            assert ((coef - fit.coef).abs() <= 1e-10 * np.fmax(fit.coef.abs(), fit.se)).all()
            assert_allclose(se, fit.se, 1e-10)
            assert_allclose(p_values, 2 * stats.t.sf(fit.t_values.abs(), df), 1e-7)
        assert glance.df_resid == df
        assert_allclose([glance.sigma, glance.r2], [own.sigma, fit.r2], 1e-9)
        assert np.isnan(glance.aic)


def test_intervals_under_a_halflife_cover_and_sigma_is_the_noise():
    rng = np.random.default_rng(5)
    data = {"x": rng.normal(size=12_000), "y": rng.normal(size=12_000)}
    fits = lr.rolling("y ~ x", data, halflife=4, by=np.arange(12_000) // 30, min_nobs=25)
    assert 0.93 < (fits.p_values.x.dropna() > 0.05).mean() < 0.98
    assert (fits.glance().sigma ** 2).mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("halflife", [0, -1, np.inf, np.nan, True, "30", "1ME", [2]])
def test_a_halflife_is_a_positive_number_or_span(halflife):
    with pytest.raises(lr.OptionError, match="halflife="):
        lr.rolling("y ~ x", panel(6), halflife=halflife)


def test_a_halflife_refuses_errors_whose_df_it_cannot_count():
    with pytest.raises(lr.OptionError, match="halflife= does not go with"):
        lr.rolling("y ~ x", panel(6), halflife=5, cov=lr.HAC(2))
