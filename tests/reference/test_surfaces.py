"""Effects, optima and transformations against the textbook, and against what `surfaces.R` wrote."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("surfaces.json").read_text(encoding="utf-8"))
RTOL = 1e-8


def cases(section):
    return pytest.mark.parametrize("case", R[section], ids=lambda case: case["formula"])


def fit_of(case, textbook):
    options = {name: case[name] for name in ("weights", "cov") if case.get(name)}
    return lr.ols(case["formula"], textbook(case["data"]), **options)


def test_the_best_cake(textbook):
    best = lr.ols("Y ~ quadratic(X1, X2)", textbook("cakes")).optimum()
    assert (best.kind, best.inside) == ("maximum", True)
    assert best.point.round(4).to_dict() == {"X1": 35.8277, "X2": 352.5917}
    assert best.se.round(3).tolist() == [0.433, 1.203]
    assert [round(x, 4) for x in (best.value, best.lower, best.upper)] == [8.3470, 7.9461, 8.7480]


def test_the_power_for_nitrogen_oxides_in_boston(textbook):
    found = lr.boxcox(lr.ols("nox ~ poly(dis, 3)", textbook("boston")))
    assert [round(x, 3) for x in (found.power, found.lower, found.upper)] == [
        -1.486,
        -1.836,
        -1.142,
    ]


def test_the_transformed_cubic_for_boston(textbook):
    fit = lr.boxcox(lr.ols("nox ~ poly(dis, 3, raw=True)", textbook("boston"), center=True)).fit
    assert fit.design.formula == "nox^-1.5 ~ poly(dis, 3, raw=True)"
    assert fit.coef.round(7).tolist() == [2.7939644, 0.3675414, -0.0461689, 0.0020017]
    assert (round(fit.r2, 4), round(fit.test().statistic, 1)) == (0.7826, 602.4)


@cases("effects")
def test_effects_are_the_contrasts_of_emmeans(case, textbook):
    found = fit_of(case, textbook).effect(case["name"], case["delta"], case["at"], level=0.9)
    assert_allclose(found, [case["row"]], rtol=RTOL)


@cases("slopes")
def test_slopes_are_those_of_car(case, textbook):
    found = fit_of(case, textbook).effect("lstat", 0, case["at"])
    assert_allclose(found[["estimate", "se"]], [case["row"]], rtol=RTOL)


@cases("optima")
def test_the_stationary_point_is_that_of_the_delta_method_in_car(case, textbook):
    best = fit_of(case, textbook).optimum()
    assert_allclose(list(zip(best.point, best.se, strict=True)), case["point"], rtol=RTOL)
    assert_allclose([best.value, best.lower, best.upper], case["value"], rtol=RTOL)
    assert_allclose(best.eigenvalues, case["eigenvalues"], rtol=RTOL)


@cases("box_cox")
def test_the_power_and_its_likelihood_are_those_of_lm_and_car(case, textbook):
    found = lr.boxcox(fit_of(case, textbook))
    if not case["weights"]:  # car re-centres weighted residuals, so its criterion is not lm's
        assert found.power == pytest.approx(case["car"], abs=1e-5)
    assert_allclose([found.power, found.lower, found.upper], case["found"], rtol=0, atol=RTOL)
    loglik = found.profile.set_index("power").loglik
    assert_allclose(loglik.loc[[-2, -1, 0, 1, 2]], case["loglik"], rtol=RTOL)


@cases("original")
def test_the_original_scale_is_the_response_scale_of_emmeans(case, textbook):
    found = fit_of(case, textbook).predict({"rm": 7}, "confidence", scale="original")
    assert_allclose(found[["fit", "se", "lower", "upper"]], [case["row"]], rtol=RTOL)
