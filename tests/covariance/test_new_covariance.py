"""A covariance that the package has never heard of works in every call, with its own df."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr
from linreg.covariance import choice
from linreg.model.covariance import Covariance, CovarianceType
from linreg.prediction import profiles


class Toy(CovarianceType):
    """Four times the classical covariance. A contrast has more df the more it is like the mean."""

    name = "toy"
    df_vary = allows_unequal_variance = True

    def estimate(self, state, sums):
        return Covariance(self.name, 4 * np.eye(state.rank), choice=self)

    def contrast_df(self, state, contrasts):
        return 3 + 20 * contrasts[:, 0] ** 2

    def joint_df(self, state, directions):
        return 0.5, 10 - len(directions)

    def greatest_rank(self, state):
        return 3


def sample(n=60):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(0, 4, n), "g": np.tile(list("abc"), n // 3)})
    data["half"] = np.arange(n) // (n // 2)
    return data.assign(y=1 + 2 * data.x + (data.g == "b") + rng.normal(0, 0.3, n))


DATA = sample()


def df_for(columns, rows):
    """From the textbook's matrices: the mean's share of the variance of each combination."""
    X, rows = np.column_stack(columns), np.atleast_2d(rows)
    variances = np.einsum("ij,ij->i", rows @ np.linalg.inv(X.T @ X), rows)
    on_mean = rows @ np.linalg.solve(X.T @ X, X.mean(axis=0))
    return 3 + 20 * len(X) * on_mean**2 / variances


ONES, X = np.ones(len(DATA)), DATA.x.to_numpy()
COLUMNS = [ONES, X, DATA.g == "b", DATA.g == "c"]
FIT = lr.ols("y ~ x + g", DATA, cov=Toy())


def assert_limits(upper, estimate, se, df):
    assert_allclose(upper - estimate, stats.t.ppf(0.975, df) * se, rtol=1e-7)


def test_each_coefficient_and_equation_has_its_own_df():
    table, df = FIT.tidy(), df_for(COLUMNS, np.eye(4))
    assert np.ptp(df) > 1
    assert_allclose(table.se, 2 * FIT.with_cov("classical").se)
    assert_limits(table.upper, table.estimate, table.se, df)
    assert_allclose(FIT.p_values, 2 * stats.t.sf(table.t.abs(), df))
    found = FIT.test("Intercept + 2 * x = 5")
    assert found.df == pytest.approx(df_for(COLUMNS, [1, 2, 0, 0])[0])
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(found.statistic), found.df))
    assert "toy" in str(FIT.summary())


def test_each_joint_test_has_its_own_df_and_scale():
    found, plain = FIT.test("g"), FIT.with_cov("classical").test("g")
    assert found.df == (2, 8)
    assert found.statistic == pytest.approx(plain.statistic / 8)
    assert found.p_value == pytest.approx(stats.f.sf(found.statistic, 2, 8))
    assert FIT.anova(type=2).p_value["g"] == pytest.approx(found.p_value)
    assert FIT.test().df == (3, 7)
    assert FIT.glance()["p_value"] == pytest.approx(FIT.test().p_value)
    assert np.isnan(FIT.test(np.eye(4)).statistic)  # beyond its greatest rank


def test_predictions_means_and_effects_have_their_own_df():
    new = FIT.predict({"x": [0, 2], "g": ["a", "c"]}, interval="confidence")
    assert_limits(new.upper, new.fit, new.se, df_for(COLUMNS, [[1, 0, 0, 0], [1, 2, 0, 1]]))
    means = FIT.means("g")
    df = df_for(COLUMNS, np.column_stack([np.ones(3), np.full(3, X.mean()), np.eye(3)[:, 1:]]))
    assert_allclose(means["df"], df)
    assert_limits(means.upper, means.estimate, means.se, df)
    effect = FIT.effect("x")
    assert_limits(effect.upper, effect.estimate, effect.se, 3)


def test_pairs_have_their_own_df_under_every_adjustment():
    class ByLevel(Toy):
        def contrast_df(self, state, contrasts):
            return 3 + 20 * contrasts[:, -1] ** 2

    fit = FIT.with_cov(ByLevel())
    df = [fit.test(each).df for each in ("g[b] = 0", "g[c] = 0", "g[b] = g[c]")]
    assert np.ptp(df) > 1
    plain, tukey = (fit.means("g").pairs(adjust=each) for each in ("none", "tukey"))
    assert_limits(plain.upper, plain.estimate, plain.se, df)
    expected = stats.studentized_range.sf(np.sqrt(2) * tukey.t.abs(), 3, df)
    assert_allclose(tukey.p_value, expected, rtol=1e-5)
    dunnett = fit.means("g").pairs(adjust="dunnett", control="a")
    ratio = dunnett.p_value.to_numpy() / plain.p_value.to_numpy()[:2]
    assert ((ratio > 1) & (ratio < 2)).all()  # between no adjustment and Bonferroni's


def test_bands_and_calibration_follow_the_predictions():
    line = lr.ols("y ~ x", DATA, cov=Toy())
    found = line.inverse_predict(5.0, interval="confidence")
    ends = line.predict({"x": [found.lower[0], found.upper[0]]}, interval="confidence")
    assert_allclose([ends.upper[0], ends.lower[1]], 5.0)
    curves = profiles.curves(line._state, "x", None, None, 0.95, 1)
    band = line.predict({"x": curves.along}, interval="confidence")
    assert_allclose(curves.confidence[:, 0], [band.lower, band.upper])


def test_an_optimum_a_segment_and_a_break_have_their_own_df():
    curved = DATA.assign(y=DATA.y - X**2 / 2)
    fit = lr.ols("y ~ x + I(x^2)", curved, cov=Toy())
    best = fit.optimum()
    there = fit.predict(best.point.to_frame().T, interval="confidence")
    assert best.upper == pytest.approx(there.upper.item())
    bent = DATA.assign(y=DATA.y - 4 * np.maximum(X - 2, 0))
    first = lr.ols("y ~ x + hinge(x, 2)", bent, cov=Toy()).segments().iloc[0]
    df = df_for([ONES, X, np.maximum(X - 2, 0)], [1, 0, 0])
    assert_limits(first.intercept_upper, first.intercept, first.intercept_se, df)
    found = lr.segmented("y ~ x", bent, on="x", cov=Toy()).breakpoints
    assert_limits(found.upper, found.estimate, found.se, 3)


def test_many_fits_give_what_ols_gives():
    groups = lr.ols_by("y ~ x + g", DATA, "half", cov=Toy())
    windows = lr.rolling("y ~ x + g", DATA, window=30, cov=Toy())
    alone = lr.ols("y ~ x + g", DATA[30:], cov=Toy())
    for fits in (groups, windows):
        assert_allclose(fits.tidy().to_numpy()[-4:], alone.tidy())
        for name in ("f", "p_value"):
            assert fits.glance()[name].iloc[-1] == pytest.approx(alone.glance()[name])


def test_a_stream_refuses_it_by_name():
    with pytest.raises(ValueError, match="The toy covariance needs all the rows at once"):
        lr.ols_stream("y ~ x", lambda: [DATA], cov=Toy())


def test_it_is_saved_only_once_it_is_listed(monkeypatch):
    with pytest.raises(lr.ModelError, match="cannot be saved"):
        FIT.to_json()
    monkeypatch.setitem(choice.TYPES, "toy", Toy())
    pd.testing.assert_frame_equal(lr.from_json(FIT.to_json()).tidy(), FIT.tidy())
