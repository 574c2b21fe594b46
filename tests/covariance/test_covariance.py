"""Robust covariances: what they mean, what they accept, and that their intervals cover."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import linreg as lr
from tests import exact
from tests.inference.samples import (
    assert_same_inference,
    every_covariance,
    inference,
    sample,
    with_aliasing,
)

MODEL = "y ~ x + z + g"


@pytest.fixture
def data():
    return sample()


@every_covariance
@pytest.mark.parametrize("weights", [None, "w"])
def test_frequency_weights_equal_repeated_rows(data, cov, weights):
    repeated = data.loc[data.index.repeat(data["count"])]
    assert_same_inference(
        lr.ols("y ~ x * g + z", data, freq="count", weights=weights, cov=cov),
        lr.ols("y ~ x * g + z", repeated, weights=weights, cov=cov),
    )


@every_covariance
def test_the_blocked_route_gives_the_same(data, cov, request):
    whole = inference(lr.ols(MODEL, data, weights="w", freq="count", cov=cov))
    request.getfixturevalue("small_blocks")
    blocked = inference(lr.ols(MODEL, data, weights="w", freq="count", cov=cov))
    assert_allclose(blocked, whole, rtol=1e-9)


@every_covariance
def test_with_cov_equals_cov_and_leaves_the_first_fit_alone(data, cov):
    fit = lr.ols(MODEL, data, cov=lr.Cluster(["firm", "period"]))
    before = inference(fit)
    assert_same_inference(fit.with_cov(cov), lr.ols(MODEL, data, cov=cov))
    assert_allclose(inference(fit), before, rtol=0)


@every_covariance
def test_an_aliased_column_changes_no_other_error(data, cov):
    fit = with_aliasing("y ~ x + I(2 * x) + z + g", data, cov=cov)
    plain = lr.ols(MODEL, data, cov=cov)
    assert_allclose(fit.tidy().drop(fit.aliased), plain.tidy(), rtol=1e-9)
    assert fit.tidy().loc[fit.aliased].isna().all(axis=None)
    assert fit.test().statistic == pytest.approx(plain.test().statistic, rel=1e-9)


@every_covariance
def test_missing_values_and_zero_weights_equal_absent_rows(data, cov):
    data.loc[data.firm == 3, "x"] = np.nan
    data.loc[data.period == 5, "w"] = 0
    with pytest.warns(lr.DataWarning, match="Dropped"):
        fit = lr.ols(MODEL, data, weights="w", cov=cov)
    assert_same_inference(fit, lr.ols(MODEL, data.dropna().query("w > 0"), weights="w", cov=cov))


@every_covariance
def test_an_offset_equals_subtracting_it(data, cov):
    assert_allclose(
        lr.ols(f"{MODEL} + offset(w)", data, cov=cov).tidy(),
        lr.ols("I(y - w) ~ x + z + g", data, cov=cov).tidy(),
        rtol=1e-9,
    )


@every_covariance
def test_a_constant_in_any_form_gives_the_same_overall_test(data, cov):
    expected = lr.ols(MODEL, data, weights="w", cov=cov).test()
    X = pd.get_dummies(data[["x", "z", "g"]], drop_first=True).assign(own=7.0)
    if isinstance(cov, lr.Cluster):
        cov = lr.Cluster(data[cov.by])
    for fit in (
        lr.ols("y ~ 0 + x + z + g", data, weights="w", cov=cov),
        lr.ols(X, data.y, intercept=False, weights=data.w, cov=cov),
    ):
        assert fit.test().df == expected.df
        assert fit.test().statistic == pytest.approx(expected.statistic, rel=1e-9)


@every_covariance
def test_uncentered_keeps_the_covariance(data, cov):
    fit = lr.ols("y ~ x * z + g", data, center=True, cov=cov)
    assert_same_inference(fit.uncentered(), lr.ols("y ~ x * z + g", data, cov=cov))


@every_covariance
def test_a_pickle_keeps_the_covariance_and_no_unused_column(data, cov):
    data["private"] = 123456.789
    fit = lr.ols(MODEL, data, cov=cov)
    stored = pickle.dumps(fit)
    assert b"private" not in stored
    assert np.float64(123456.789).tobytes() not in stored
    assert_same_inference(pickle.loads(stored), fit)


@every_covariance
@pytest.mark.parametrize("unit", [1e-120, 1e120])
def test_units_change_no_test(data, cov, unit):
    fit = lr.ols("y ~ x * g + z", data, cov=cov)
    scaled = lr.ols("y ~ x * g + z", data.assign(x=data.x / unit, y=data.y * unit), cov=cov)
    assert_allclose(scaled.t_values, fit.t_values, rtol=1e-9)
    for kind in (1, 2, 3, "overall"):
        assert_allclose(scaled.anova(kind).f, fit.anova(kind).f, rtol=1e-9)


@pytest.mark.parametrize("origin", [1990, 1_700_000_000])
@pytest.mark.parametrize("name", ["HC0", "HC3", "clustered", "HAC"])
def test_a_raw_cubic_far_from_zero_has_the_exact_errors(origin, name):
    n = 24
    t, y = origin + np.arange(n), np.random.default_rng(1).integers(0, 99, n) + 1e9
    X = np.array([exact.rationals(t) ** power for power in range(4)]).T
    solved = exact.least_squares(list(X.T), y)
    pull = X @ np.array(solved.inverse)
    scores = pull * (exact.rationals(y) - X @ np.array(solved.coef))[:, None]
    if name == "HC3":
        scores /= 1 - (pull * X).sum(axis=1, keepdims=True)
    cov, variances = name, (scores**2).sum(axis=0)
    if name == "clustered":
        cov = lr.Cluster(np.arange(n) % 8)
        variances = (scores.reshape(3, 8, 4).sum(axis=0) ** 2).sum(axis=0) * Fraction(
            8 * 23, 7 * 20
        )
    if name == "HAC":
        cov = lr.HAC(1)
        variances = (variances + (scores[1:] * scores[:-1]).sum(axis=0)) * Fraction(24, 20)
    fit = lr.ols("y ~ t + I(t^2) + I(t^3)", {"t": t, "y": y}, cov=cov)
    assert_allclose(fit.se, list(map(exact.root, variances)), rtol=1e-10)


@every_covariance
def test_a_perfect_fit_has_no_tests(data, cov):
    with pytest.warns(lr.ModelWarning, match="(?i)perfect"):
        fit = lr.ols(MODEL, data.assign(y=0.1 + 0.3 * data.x), cov=cov)
    assert fit.p_values.isna().all()
    assert np.isnan([fit.test(*each).p_value for each in ([], ["x = 1"], ["g"])]).all()
    assert all(fit.anova(kind).f.isna().all() for kind in (1, 2, 3, "overall"))
    assert str(fit.summary())


@every_covariance
def test_a_saturated_fit_has_no_tests(cov):
    data = {"y": [1, 5, 2], "g": list("abc"), "firm": [1, 1, 2], "period": [1, 2, 2]}
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ g", data, cov=cov)
    assert fit.se.isna().all()
    assert np.isnan([fit.test(*each).p_value for each in ([], ["g[b] = 1"], ["g"])]).all()
    assert fit.test("g[b] = 1").estimate == pytest.approx(4)
    for kind in (1, 2, 3, "overall"):
        table = fit.anova(kind, effect_sizes=True)
        assert table.f.isna().all()
        assert table.sum_sq.iloc[0] == pytest.approx(26 / 3)


@pytest.mark.parametrize("cov", ["HC2", "HC3"])
def test_leverage_one_is_an_error_that_names_the_row(data, cov):
    data.loc[1007, "g"] = "lone"
    with pytest.raises(lr.ModelError, match=r"1007.* has leverage 1"):
        lr.ols(MODEL, data, cov=cov)
    with pytest.warns(lr.ModelWarning, match=r"no variance for g\[lone\], so"):
        assert np.isfinite(lr.ols(MODEL, data, cov="HC1").se.drop("g[lone]")).all()


def test_clusters_by_name_by_values_and_by_label_agree(data):
    expected = lr.ols(MODEL, data, cov=lr.Cluster("firm"))
    for by in (
        ["firm"],
        data.firm.to_numpy(),
        data.firm.tolist(),
        data.firm.sort_index(),
        data[["firm"]].sort_index(),
        data.firm.map("firm {}".format),
        data.firm.astype(pd.CategoricalDtype(range(99))),
        data.firm + 2**60,
        data.firm / 7,
        pd.to_datetime(data.firm, unit="D"),
    ):
        assert_allclose(lr.ols(MODEL, data, cov=lr.Cluster(by)).tidy(), expected.tidy(), rtol=1e-12)
        assert_allclose(expected.with_cov(lr.Cluster(by)).tidy(), expected.tidy(), rtol=1e-12)


def test_two_clusters_are_taken_in_any_form(data):
    both = data[["firm", "period"]]
    expected = lr.ols(MODEL, data, cov=lr.Cluster(["firm", "period"]))
    for by in (
        both.sort_index(),
        both.to_numpy(),
        ("period", data.firm),
        both.T.to_numpy().tolist(),
    ):
        assert_allclose(lr.ols(MODEL, data, cov=lr.Cluster(by)).se, expected.se, rtol=1e-12)
        assert_allclose(expected.with_cov(lr.Cluster(by)).se, expected.se, rtol=1e-12)
    assert expected.test("x").df == 29


def test_later_clusters_may_cover_all_the_rows_or_those_used(data):
    data.loc[data.firm == 3, "x"] = np.nan
    with pytest.warns(lr.DataWarning):
        fit = lr.ols(MODEL, data)
    used = data.dropna()
    expected = lr.ols(MODEL, used, cov=lr.Cluster("firm"))
    for by in (data.firm, used.firm, data.firm.where(data.firm != 3)):
        for form in (by.sort_index(), by.to_numpy()):
            assert_same_inference(fit.with_cov(lr.Cluster(form)), expected)


def test_a_missing_cluster_drops_its_row_in_ols_and_is_an_error_later(data):
    data["firm"] = data.firm.where(data.index != 1007)
    with pytest.warns(lr.DataWarning, match="Dropped 1 of.*firm"):
        fit = lr.ols(MODEL, data, cov=lr.Cluster("firm"))
    assert_same_inference(fit, lr.ols(MODEL, data.dropna(), cov=lr.Cluster("firm")))
    with pytest.raises(lr.DataError, match=r"missing at .*1007"):
        lr.ols(MODEL, data).with_cov(lr.Cluster(data.firm))


def test_later_clusters_by_name_must_be_columns_that_the_fit_holds(data):
    fit = lr.ols("y ~ x + period", data)
    assert_allclose(
        fit.with_cov(lr.Cluster("period")).se, fit.with_cov(lr.Cluster(data.period)).se, rtol=1e-12
    )
    with pytest.raises(lr.DataError, match="Pass its values"):
        fit.with_cov(lr.Cluster("firm"))


def test_clusters_derived_from_a_predictor_do_not_take_over_its_name(data):
    fit = lr.ols("y ~ x + period", data, center=True, cov=lr.Cluster(data.period // 5))
    assert fit.test("x").df == fit.uncentered().test("x").df == 5
    assert fit.with_cov(lr.Cluster("period")).test("x").df == 29


def test_a_dot_leaves_out_the_cluster(data):
    assert lr.ols("y ~ .", data[["y", "x", "firm"]], cov=lr.Cluster("firm")).terms == ["x"]


def test_editing_the_clusters_changes_nothing(data):
    firms = data.firm.to_numpy().copy()
    fit = lr.ols(MODEL, data, center=True, cov=lr.Cluster(firms))
    expected = fit.uncentered().se
    firms[:150] = 0
    assert_allclose(fit.uncentered().se, expected, rtol=0)


def test_too_few_clusters_give_errors_but_no_joint_test(data):
    fit = lr.ols("y ~ x + z + h", data, cov=lr.Cluster("g"))
    assert np.isfinite(fit.se).all()
    assert np.isfinite(fit.test("x", "z").p_value)
    assert np.isnan(fit.test().statistic)
    assert "fewer groups" in fit.test().note
    with pytest.warns(lr.ModelWarning, match="F is NaN for Regression"):
        fit.anova("overall")
    assert str(fit.summary())


@pytest.mark.parametrize("formula", ["y ~ g", "y ~ 0 + g", "y ~ g * x"])
def test_coefficients_that_lie_within_clusters_are_not_passed_off_as_certain(data, formula):
    with pytest.warns(lr.ModelWarning, match=r"no variance for .*g\[b\]"):
        fit = lr.ols(formula, data, cov=lr.Cluster("g"))
    assert np.isnan(fit.test("g[b] = 0").p_value)
    assert np.isnan(fit.test("g").p_value)


@pytest.mark.parametrize("cov", ["HC0", lr.HAC()], ids=str)
def test_the_mean_of_one_row_is_not_passed_off_as_certain(data, cov):
    data.loc[1007, "g"] = "1st"
    with pytest.warns(lr.ModelWarning, match=r"no variance for Intercept, g\[a\]"):
        fit = lr.ols("y ~ g", data, cov=cov)
    assert np.isnan(fit.test("Intercept = 0").p_value)
    assert np.isnan(fit.test("g[a]").p_value)  # a difference from that row
    assert np.isfinite(fit.test("g[a] = g[b]").p_value)


def test_the_table_has_no_p_value_for_a_coefficient_without_variance(data):
    with pytest.warns(lr.ModelWarning, match="no variance"):
        fit = lr.ols("y ~ g", data, cov=lr.Cluster("g"))
    assert fit.p_values.isna().all()


def test_a_negative_two_way_variance_is_reported():
    data = {"y": [1, -1, -1, 1], "a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}
    with pytest.warns(lr.ModelWarning, match="variance for Intercept.*zero or negative"):
        fit = lr.ols("y ~ 1", data, cov=lr.Cluster(["a", "b"]))
    assert fit.se.isna().all()
    assert np.isnan(fit.test("Intercept = 1").p_value)


def test_no_lags_and_clusters_of_one_row_are_hc1(data):
    fit = lr.ols(MODEL, data, weights="w", cov="HC1")
    assert_allclose(fit.with_cov(lr.HAC(0)).se, fit.se, rtol=1e-12)
    assert_allclose(fit.with_cov(lr.Cluster(data.index)).se, fit.se, rtol=1e-12)


@pytest.mark.parametrize(
    "cov",
    [
        *("hc3", "HC4", 3, lr.HAC, ["HC1"], np.eye(2), lr.HAC(300)),
        *map(lr.Cluster, (None, 3, [], "nosuch", [1, 2, 3], np.zeros(300), np.ones((300, 3)))),
        *map(lr.Cluster, (["g", "h", "firm"], pd.Series(range(300)), {"g": 1}, {1, 2}, [[], []])),
    ],
    ids=lambda cov: type(cov).__name__,
)
def test_a_bad_choice_is_an_error_of_the_library(data, cov):
    with pytest.raises(lr.LinregError):
        lr.ols(MODEL, data, cov=cov)
    with pytest.raises(lr.LinregError):
        lr.ols(MODEL, data).with_cov(cov)


def test_no_choice_is_the_classical_one(data):
    expected = lr.ols(MODEL, data, cov="classical").se
    assert lr.ols(MODEL, data, cov=None).se.equals(expected)
    assert lr.ols(MODEL, data, cov="HC1").with_cov(None).se.equals(expected)


@pytest.mark.parametrize("lags", [-1, 1.5, "2", True])
def test_lags_are_whole_numbers(lags):
    with pytest.raises(lr.OptionError, match="whole number"):
        lr.HAC(lags)


def independent(rng):
    return rng.normal(size=(12, 2)), rng.normal(size=12), "classical"


def unequal(rng):
    X = rng.normal(size=(150, 2))
    return X, rng.normal(size=150) * X[:, 0], "HC3"


def clustered(rng):
    groups = np.arange(400) // 5
    values = rng.normal(size=(80, 3))[groups] + rng.normal(size=(400, 3)) / 2
    return values[:, :2], values[:, 2], lr.Cluster(groups)


def autocorrelated(rng):
    values = signal.lfilter([1], [1, -0.6], rng.normal(size=(1500, 3)), axis=0)
    return values[:, :2], values[:, 2], lr.HAC(15)


@pytest.mark.parametrize("draw", [independent, unequal, clustered, autocorrelated])
def test_intervals_cover_and_tests_hold_their_size(draw):
    rng, errors = np.random.default_rng(0), []
    for _ in range(400):
        X, noise, cov = draw(rng)
        fit = lr.ols(X, noise, cov=cov)
        one, classical = fit.test("x1"), fit.with_cov("classical").test()
        errors.append(
            [not one.lower < 0 < one.upper, fit.test().p_value < 0.05, classical.p_value < 0.05]
        )
    missed, rejected, naive = np.mean(errors, axis=0)
    # Three standard errors of a rate of 0.05 in 400 draws.
    assert_allclose([missed, rejected], 0.05, rtol=0, atol=0.033)
    assert draw is independent or naive > 0.15
