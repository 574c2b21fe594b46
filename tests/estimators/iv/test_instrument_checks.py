import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.estimators.iv.test_two_stages import FORMULA, sample

COVARIANCES = [
    "classical",
    "HC3",
    lr.Cluster("firm"),
    lr.Cluster("firm", "CR2"),
    lr.Cluster(["firm", "year"]),
    lr.HAC(3),
    lr.HAC(),
    lr.DriscollKraay("year"),
]


@pytest.mark.parametrize("cov", COVARIANCES)
def test_each_test_is_that_of_its_regression_under_the_same_covariance(cov):
    data = sample(n=480)
    details = lr.iv(FORMULA, data, weights="w", cov=cov).details

    def fit(formula, **columns):
        return lr.ols(formula, data.assign(**columns), weights="w", cov=cov)

    first = fit("d ~ x + z + v")
    assert details.first_stage["d"].design.formula == "d ~ x + z + v"
    assert_allclose(details.first_stage["d"].tidy(), first.tidy())
    assert_allclose(details.first_stage["d"].predict(data[[*"xzv"]]), first.fitted)
    assert_allclose(details.weak_instruments["d"].p_value, first.test("z", "v").p_value)
    if not (isinstance(cov, lr.HAC) and cov.lags is None):  # whose rule sees the columns' order
        control = fit("y ~ x + d + left", left=first.residuals)
        assert_allclose(details.endogeneity.p_value, control.p_values.left, rtol=1e-6)
    found = details.anderson_rubin(0.99)
    assert found.bounded
    for end in (found.lower, found.upper):
        assert_allclose(fit("r ~ x + z + v", r=data.y - end * data.d).test("z", "v").p_value, 0.01)


@pytest.mark.parametrize("by", [None, "firm"])
def test_hansens_j_is_the_least_value_of_the_two_step_criterion(by):
    data = sample()
    fit = lr.iv(f"{FORMULA} + f", data, weights="w", cov=lr.Cluster(by) if by else "HC3")
    W = data.assign(one=1)[["one", *"xzvf"]].mul(data.w, axis=0)
    X, scores = data.assign(one=1)[["one", *"xd"]], W.mul(fit.residuals, axis=0)
    scores = scores.groupby(data[by]).sum() if by else scores
    moments = np.linalg.solve(np.linalg.cholesky(scores.T @ scores), W.T @ X.assign(y=data.y))
    test = fit.details.overidentification
    assert_allclose(test.statistic, np.linalg.lstsq(moments[:, :3], moments[:, 3], rcond=None)[1])
    assert (test.name, test.df) == ("Hansen's J test", 2)


@pytest.mark.sweep
@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_the_overidentification_test_holds_its_size_in_a_panel_of_two_periods(cov):
    fits = (
        lr.iv("y ~ x | id | d ~ z + v", sample(seed, 200).assign(id=np.r_[:100, :100]), cov=cov)
        for seed in range(150)
    )
    assert 0.7 < np.mean([fit.details.overidentification.statistic for fit in fits]) < 1.3


def test_without_an_instrument_to_spare_there_is_no_overidentification_test():
    test = lr.iv("y ~ x | d ~ z", sample()).details.overidentification
    assert np.isnan(test.p_value)
    assert "more instruments" in test.note


def test_the_summary_says_when_instruments_are_weak():
    assert "weak" not in str(lr.iv(FORMULA, sample()).summary())
    fit = lr.iv(FORMULA, sample(strength=0.1))
    for report in (fit.summary(), lr.from_json(fit.to_json()).summary(), lr.table(fit)):
        assert "The instruments are weak for d" in str(report)


def test_instruments_that_cannot_tell_two_columns_apart_are_weak():
    data = sample(n=600)
    data["e"] = data.z + data.v / 2 + data.w
    fit = lr.iv("y ~ x | d + e ~ z + v + f", data)
    assert min(each.statistic for each in fit.details.weak_instruments.values()) > 50
    left = lr.iv("d ~ x | e ~ z + v + f", data).residuals
    plain = lr.ols("left ~ x + z + v + f", data.assign(left=left)).test("z", "v", "f")
    assert_allclose(fit.details.conditional_f["d"].statistic, plain.statistic * 3 / 2)
    assert "weak for d" in str(fit.summary())
    with pytest.raises(lr.ModelError, match="exactly one endogenous column"):
        fit.details.anderson_rubin()


def test_an_instrument_that_is_the_column_itself_gives_least_squares():
    data = sample().eval("copy = 2 * d")
    fit = lr.iv("y ~ x | d ~ copy", data)
    plain, found = lr.ols("y ~ x + d", data).tidy(), fit.details.anderson_rubin()
    assert_allclose(fit.tidy(), plain)
    assert_allclose([found.lower, found.upper], plain.loc["d", ["lower", "upper"]])
    assert fit.details.weak_instruments["d"].statistic == np.inf
    assert "weak" not in str(fit.summary())


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_the_set_has_just_the_slopes_that_the_test_accepts_whatever_its_shape(cov):
    shapes = set()
    for seed in range(16):
        data = sample(seed, strength=0.15 if seed % 4 else 1)
        data["y"] += data.v * (seed % 8 == 0)  # an invalid instrument
        found = lr.iv(FORMULA, data, cov=cov).details.anderson_rubin()
        shapes.add((len(found.intervals), found.bounded))
        assert ("unbounded" in repr(found), "empty" in repr(found)) == (
            not found.bounded,
            found.empty,
        )
        for slope in 2 + np.tan(np.linspace(-1.57, 1.57, 15)):
            test = lr.ols("r ~ x + z + v", data.assign(r=data.y - slope * data.d), cov=cov)
            assert (slope in found) == (test.test("z", "v").p_value >= 0.05)
    assert shapes >= {(0, True), (1, True), (1, False), (2, False)}


@pytest.mark.sweep
@pytest.mark.parametrize("cov", ["classical", "HC3"])
def test_anderson_rubin_holds_its_size_with_weak_instruments_and_the_t_test_does_not(cov):
    random, missed = np.random.default_rng(0), []
    for _ in range(300):
        z, v, u, e = random.normal(size=(4, 100))
        u *= 1 if cov == "classical" else np.sqrt(0.5 + z**2 / 2)
        d = 0.05 * z + u + 0.2 * e
        fit = lr.iv("y ~ 1 | d ~ z + v", pd.DataFrame({"y": u, "d": d, "z": z, "v": v}), cov=cov)
        missed.append([0 not in fit.details.anderson_rubin(), fit.p_values.d < 0.05])
    ours, wald = np.mean(missed, axis=0)
    assert 0.025 < ours < 0.08
    assert wald > 0.4
