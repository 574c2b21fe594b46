"""Windows within groups, and weights that halve with age."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr
from tests import exact
from tests.many.samples import assert_equal_to_ols, groups_of, panel, quietly, windows_of
from tests.many.test_accuracy import hard_problem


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


@pytest.mark.parametrize("formula", ["y ~ 0 + x", "y ~ 0 + x + p"])
def test_saturated_first_windows_without_an_intercept_are_solved_together(formula, solved_alone):
    data = panel(2, n=12, groups=1).assign(key=[0, 1, 2] * 4)
    fits = lr.rolling(formula, data, by="key")
    assert not solved_alone
    for rows in groups_of(data).values():
        assert assert_equal_to_ols(fits, formula, windows_of(rows, None)) >= 3


def test_times_may_repeat_across_groups_but_not_out_of_order_within_one():
    data = panel(3, n=12).assign(key=[0, 1] * 6, t=np.repeat(np.arange(6), 2)[::-1])
    assert lr.rolling("y ~ x", data, 4, by="key", on="t").coef.x.count() == 6
    with pytest.raises(lr.DataError, match="ambiguous"):
        lr.rolling("y ~ x", data.assign(t=data.t // 2), 4, by="key", on="t")


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ poly(x, 2) + f", "y ~ ns(p, df=2)"])
@pytest.mark.parametrize(("halflife", "window"), [(7.5, None), ("1min", 40)])
def test_with_weights_a_halflife_has_hc3_errors_on_the_effective_df(formula, halflife, window):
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


def discounted(X, y, weights, counts):
    """The coefficients, their errors, sigma and df, in exact arithmetic."""
    weights, columns = exact.rationals(weights), list(map(exact.rationals, X.T))
    counted = weights * exact.rationals(counts)
    fit = exact.least_squares(columns, y, counted)
    effective = round(counted.sum() ** 2 / (counted @ weights))
    df = effective - len(columns)
    variance = fit.rss / counted.sum() * effective / df
    bread = np.array(fit.inverse, dtype=object)
    covariance = bread @ np.array(exact.cross_products(columns, counted * weights)) @ bread
    errors = [exact.root(variance * each) for each in covariance.diagonal()]
    return np.array(fit.coef, float), errors, exact.root(variance), df


@pytest.mark.parametrize("seed", range(60))
def test_a_halflife_keeps_ten_digits_on_hard_data(seed):
    _, data, window = hard_problem(seed)
    halflife = window / 4 + 2
    fits = quietly(lr.rolling, "y ~ a + b + c", data, halflife=halflife, freq="k")
    for end in (len(data) // 2, len(data)):
        rows, decay = data.iloc[:end], np.exp2(-np.arange(end)[::-1] / halflife)
        if not (fits.se.loc[end - 1] > 0).all():
            fit = quietly(lr.ols, "y ~ a + b + c", rows, weights=decay, freq="k")
            assert (
                fit.aliased
                or not (fit.se > 0).all()
                or "no variance" in fits.glance().reason[end - 1]
            )
            continue
        X = np.c_[np.ones(end), rows[["a", "b", "c"]]]
        coef, se, sigma, df = discounted(X, rows.y, decay, rows.k)
        own, glance = quietly(fits.__getitem__, end - 1), fits.glance().loc[end - 1]
        for found in (fits.tidy().loc[end - 1], own.tidy()):
            assert (abs(found.estimate - coef) <= 1e-10 * np.fmax(abs(coef), se)).all()
            assert_allclose(found.se, se, 1e-10)
            assert_allclose(found.p_value, 2 * stats.t.sf(abs(coef / se), df), 1e-7)
        assert_allclose([glance.sigma, own.sigma], sigma, 1e-9)
        assert_allclose(
            glance[["f", "p_value"]].astype(float), own.glance()[["f", "p_value"]], 1e-6
        )


@pytest.mark.parametrize("in_pieces", [False, True])
@pytest.mark.parametrize("halflife", [3, "5D"])
def test_a_halflife_gives_the_moments_of_pandas(halflife, in_pieces, request, solved_alone):
    if in_pieces:
        request.getfixturevalue("small_batches")
    rng = np.random.default_rng(7)
    days = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(1, 4, 400).cumsum(), "D")
    data = pd.DataFrame(rng.normal(size=(400, 2)).cumsum(axis=0), days, ["x", "y"])
    data[rng.random(400) < 0.1] = np.nan
    times = days if isinstance(halflife, str) else None
    means = data.assign(xx=data.x**2, xy=data.x * data.y).ewm(halflife=halflife, times=times).mean()
    slopes = (means.xy - means.x * means.y) / (means.xx - means.x**2)
    assert_allclose(quietly(lr.rolling, "y ~ 1", data, halflife=halflife).coef.Intercept, means.y)
    assert_allclose(quietly(lr.rolling, "y ~ x", data, halflife=halflife).coef.x[3:], slopes[3:])
    assert len(solved_alone) < 3


def test_weights_that_are_worth_too_few_rows_give_coefficients_without_errors():
    data = panel(8, n=30, groups=1)
    with pytest.warns(lr.ModelWarning, match="with no tests"):
        fits = lr.rolling("y ~ x + p", data, halflife=0.5)
    fit = lr.ols("y ~ x + p", data.tail(25), weights=0.25 ** np.arange(25)[::-1])
    assert_allclose(fits.coef.iloc[-1], fit.coef)
    assert fits.se.isna().all(axis=None)
    assert fits.glance()[["sigma", "f", "p_value", "adj_r2"]].isna().all(axis=None)
    with pytest.raises(lr.ModelError, match="worth 2 of the rows"):
        fits[data.index[-1]]


def test_a_window_with_a_halflife_can_be_saved_and_updated():
    data = panel(9, n=40, groups=1)
    fits = lr.rolling("y ~ x", data, halflife=6)
    fit = fits[data.index[-1]]
    assert_allclose(lr.from_json(fit.to_json()).tidy(), fit.tidy())
    wider = lr.rolling("y ~ x + p", data, halflife=6)
    assert_allclose(fit.update(". ~ . + p", data=data).p_values, wider.p_values.iloc[-1])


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
