"""The estimates of gls, against dense formulas, exact arithmetic and simulation."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import linreg as lr
from tests.textbook import ar_covariance

pytestmark = pytest.mark.filterwarnings("ignore:The errors may have a unit root")


def errors(random, shape, ar=(0.6,)):
    shape = np.atleast_1d(shape)
    shocks = random.normal(size=(*shape[:-1], shape[-1] + 200))
    return signal.lfilter([1], [1, *np.negative(ar)], shocks)[..., 200:]


def panel(seed=0, units=3, length=40, ar=(0.6,), kept=0.8):
    """Shuffled, with gaps."""
    random, n = np.random.default_rng(seed), units * length
    x, e = random.normal(size=n), errors(random, (units, length), ar).ravel()
    data = pd.DataFrame({"firm": np.arange(n) // length, "t": np.arange(n) % length, "x": x})
    data = data.assign(y=1 + x + e, w=random.uniform(0.5, 2, n))
    return data.sample(frac=kept, random_state=seed)


def fit_of(data, formula="y ~ x + t", **options):
    return lr.gls(formula, data, **{"time": "t", "unit": "firm"} | options)


def test_a_long_search_can_show_its_progress(capsys):
    assert fit_of(panel(), progress=True).coef.equals(fit_of(panel()).coef)
    assert "likelihoods" in capsys.readouterr().err


@pytest.mark.sweep
def test_the_innovations_show_a_missing_lag_and_a_variance_that_the_weights_do_not_mend():
    data = panel(length=200, ar=(0.3, 0.4))
    short, enough = (fit_of(data, ar=ar).diagnostics for ar in (1, 2))
    assert short.breusch_godfrey().p_value < 1e-6 < 0.05 < enough.breusch_godfrey(2).p_value
    data = data.assign(y=(data.y - data.x - 1) * np.exp(data.t / 200), w=np.exp(-data.t / 100))
    plain, weighted = (fit_of(data, ar=2, weights=w).diagnostics for w in (None, "w"))
    assert plain.breusch_pagan().p_value < 1e-6 < 0.05 < weighted.breusch_pagan().p_value
    many = fit_of(panel(units=40, length=6), "y ~ x + C(firm)").diagnostics
    assert many.breusch_godfrey().p_value > 0.05
    for test in (many.breusch_pagan, many.white):
        with pytest.raises(lr.ModelError, match="so many levels"):
            test()


def dense(data, ar, reml):
    """The log-likelihood, the coefficients and their covariance."""
    V = ar_covariance(ar, data.t) * np.equal.outer(*[data.firm.to_numpy()] * 2)
    V /= np.sqrt(np.outer(data.w, data.w))
    X, y = np.c_[np.ones(len(data)), data.x, data.t], data.y.to_numpy()
    information = X.T @ np.linalg.solve(V, X)
    b = np.linalg.solve(information, X.T @ np.linalg.solve(V, y))
    rss, n = (y - X @ b) @ np.linalg.solve(V, y - X @ b), len(y) - 3 * reml
    logs = np.linalg.slogdet(V)[1] + reml * np.linalg.slogdet(information)[1]
    loglik = -(n * np.log(2 * np.pi * np.e * rss / n) + logs) / 2
    return loglik, b, np.linalg.inv(information) * rss / (len(y) - 3)


@pytest.mark.parametrize(("order", "method"), [(1, "ml"), (2, "reml"), (3, "ml")])
@pytest.mark.parametrize("seed", range(3))
def test_the_estimate_is_the_maximum_of_the_exact_likelihood(seed, order, method):
    data = panel(seed, ar=[(0.6,), (-0.7,), (1.1, -0.5)][seed])
    fit, reml = fit_of(data, ar=order, method=method, weights="w"), method == "reml"
    loglik, b, vcov = dense(data, fit.details.ar, reml)
    assert_allclose([fit.loglik, *fit.coef], [loglik, *b], rtol=1e-10)
    assert_allclose(fit.vcov, vcov, rtol=1e-9)
    for move in 1e-5 * np.eye(order):
        up, down = (dense(data, fit.details.ar + each, reml)[0] for each in (move, -move))
        assert max(up, down) < loglik
        assert abs(up - down) / 2e-5 < 1e-4


def test_the_errors_of_the_ar_coefficients_follow_from_the_curvature():
    data = panel(ar=(0.9, -0.4))
    fit, moves = fit_of(data, ar=2, weights="w"), 1e-3 * np.eye(2)

    def at(move):
        return dense(data, fit.details.ar + move, True)[0]

    hessian = [[at(a + b) - at(a - b) - at(b - a) + at(-a - b) for a in moves] for b in moves]
    expected = np.sqrt(np.diag(np.linalg.inv(-np.array(hessian) / 4e-6)))
    assert_allclose(fit.details.intervals().se, expected, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:The errors are estimated to have")
@pytest.mark.parametrize("rho", [-0.99, 0.5, 0.999, 1.03])
def test_coefficients_have_ten_digits_given_the_ar_coefficient(rho):
    random, n = np.random.default_rng(1), 60
    x = 1e6 + random.normal(size=n)
    X = np.c_[x, x + 1e-7 * random.normal(size=n), np.arange(n) + 2000.0]
    y = 1e9 + X.sum(axis=1) + 1e-3 * errors(random, n, [rho])
    fit = lr.gls(X, y)
    exact = np.vectorize(Fraction)(np.c_[np.ones(n), X, y])
    r = Fraction(fit.details.ar[0])
    filtered = exact[1:] - r * exact[:-1]
    sums = filtered.T @ filtered + (1 - r * r) * np.outer(exact[0], exact[0])
    for i in range(4):  # Gauss and Jordan's elimination
        row = sums[i] / sums[i, i]
        sums = sums - np.outer(sums[:, i], row)
        sums[i] = row
    assert_allclose(fit.coef, sums[:4, 4].astype(float), rtol=1e-10)


@pytest.mark.parametrize(
    "change", ["x = x + 1e9", "x = x * 1e-8", "y = y + 1e9", "y = y * 1e-8", "y = y * 1e200"]
)
def test_no_change_of_units_or_origin_alters_a_conclusion(change):
    data = (panel() * 1024).round() / 1024
    before, after = (fit_of(each, ar=2) for each in (data, data.eval(change)))
    assert_allclose(after.details.intervals(), before.details.intervals(), atol=1e-6)
    assert_allclose(after.t_values[1:], before.t_values[1:], rtol=1e-6)
    assert after.details.ljung_box().p_value == pytest.approx(before.details.ljung_box().p_value)


def test_a_factor_with_many_levels_gives_what_its_indicators_do():
    data = panel(units=60, length=60)
    columns = pd.get_dummies(data[["x", "firm"]], columns=["firm"], drop_first=True, dtype=float)
    theirs = lr.gls(columns, data.y, time=data.t, unit=data.firm)
    assert_allclose(fit_of(data, "y ~ x + C(firm)").tidy(), theirs.tidy(), rtol=1e-6)


def test_an_aliased_column_changes_nothing_else():
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = fit_of(panel(), "y ~ x + I(2*x) + t")
    assert_allclose(fit.tidy().dropna(), fit_of(panel()).tidy(), rtol=1e-7)
    assert fit.loglik == pytest.approx(fit_of(panel()).loglik)


@pytest.mark.sweep
@pytest.mark.filterwarnings("ignore:The errors are estimated to have")
def test_intervals_cover_nine_times_in_ten_at_a_correlation_of_four_fifths():
    random, covered = np.random.default_rng(0), []
    for e in errors(random, (2000, 100), [0.8]):
        X = np.c_[np.arange(100), errors(random, 100, [0.8])]
        fit = lr.gls(X, e)
        low, high = fit.details.intervals().iloc[0, 2:].fillna(1)
        covered.append([*(fit.p_values > 0.05), low < 0.8 < high])
    assert np.mean(covered, axis=0).min() >= 0.9


@pytest.mark.sweep
@pytest.mark.parametrize(("units", "length"), [(1, 150), (30, 12)])
def test_ljung_box_holds_its_level_even_beside_the_units_effects(units, length):
    formula = "y ~ x + C(firm)" if units > 1 else "y ~ x + t"
    fits = (fit_of(panel(seed, units, length, (0.5,), 1), formula) for seed in range(300))
    share = np.mean([fit.details.ljung_box().p_value < 0.05 for fit in fits])
    assert 0.015 < share < 0.09


def test_the_innovations_show_an_order_that_is_too_low():
    low = fit_of(panel(length=100, ar=(1.1, -0.5), kept=1))
    assert low.details.ljung_box().p_value < 1e-4
    assert low.update(ar=2).details.ljung_box().p_value > 0.05
    expected = stats.shapiro(low.details.innovations).pvalue
    assert low.diagnostics.shapiro_wilk().p_value == pytest.approx(expected, rel=1e-5)


def test_a_random_walk_is_named_and_a_long_persistent_series_is_not():
    random = np.random.default_rng(0)
    with pytest.warns(lr.ModelWarning, match="unit root.*random walk"):
        fit = lr.gls("y ~ 1", {"y": random.normal(size=300).cumsum()})
    assert "unit root" in str(lr.table(fit))
    assert "unit root" not in str(lr.gls("y ~ 1", {"y": errors(random, 5000, [0.97])}).summary())


def test_compare_gives_likelihood_ratios_and_refuses_reml_across_terms():
    data = panel()
    fits = [lr.ols("y ~ x", data), fit_of(data, "y ~ x", method="ml"), fit_of(data, method="ml")]
    table = lr.compare(fits)
    assert table.df.tolist()[1:] == [1, 1]
    assert_allclose(table.p_value[1:], stats.chi2.sf(2 * np.diff([f.loglik for f in fits]), 1))
    reml = fit_of(data)
    assert lr.compare(reml, reml.update(ar=3)).df.iloc[1] == 2
    for other in (fit_of(data, "y ~ x"), fit_of(data.eval("x = 2 * x")), *fits):
        with pytest.raises(lr.DataError, match="method='ml'"):
            lr.compare(reml, other)
    assert lr.compare(fits[1].update(ar=2), fits[2]).p_value.isna().all()


@pytest.mark.sweep
def test_a_bootstrap_draws_whole_units():
    data = panel(units=12, length=8)
    fit, random = fit_of(data, cov=lr.Bootstrap(cluster="firm", draws=19)), np.random.default_rng(0)
    draws = (
        pd.concat([data[data.firm == k].assign(firm=i) for i, k in enumerate(drawn)])
        for drawn in (random.integers(12, size=12) for _ in range(19))
    )
    assert_allclose(fit.se, np.std([fit_of(each).coef for each in draws], axis=0, ddof=1), 1e-5)
    for cov in (lr.Bootstrap(), lr.Bootstrap(cluster="t")):
        with pytest.raises(lr.ModelError, match="break up the series"):
            fit_of(data, cov=cov)


def test_a_saved_or_pickled_fit_has_the_same_figures():
    fit = fit_of(panel(), ar=2)
    for again in (lr.from_json(fit.to_json()), pickle.loads(pickle.dumps(fit))):
        assert again.glance().equals(fit.glance())
        assert again.details.intervals().equals(fit.details.intervals())
        assert again.update(data=panel(1)).coef.equals(fit_of(panel(1), ar=2).coef)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: fit_of(d, ar=0), "ar="),
        (lambda d: fit_of(d, method="REML"), "'reml'"),
        (lambda d: fit_of(d, "y ~ x | firm"), "does not absorb"),
        (lambda d: fit_of(d[:5]), "residual df"),
        (lambda d: fit_of(d.eval("y = 2 * x")), "fits exactly"),
        (lambda d: fit_of(d, unit=np.arange(len(d))), "longest unit has 1"),
        (lambda d: fit_of(d, unit=None), "same time"),
        (lambda d: lr.gls(lr.ols("y ~ x", d, freq=2)), "frequencies"),
    ],
)
def test_what_cannot_be_fitted_is_refused(call, message):
    with pytest.raises(lr.LinregError, match=message):
        call(panel())
