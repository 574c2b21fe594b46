"""Centred fits, and the raw ones that `uncentered` makes of them, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.exact import least_squares, promise_error, rationals

DATA = pd.DataFrame(np.random.default_rng(4).uniform(0, 30, (40, 3)), columns=list("xzy"))
DATA["x"] += 1990
DATA["z"] += 5e5
DATA["g"] = list("ab") * 20
B = rationals((DATA["g"] == "b") * 1.0)
HINGE = rationals(np.maximum(DATA["x"] - 2005, 0))
MODELS = {
    "poly(x, 4, raw=True)": lambda x, z: [x, x**2, x**3, x**4],
    "quadratic(x, z)": lambda x, z: [x, z, x**2, z**2, x * z],
    "poly(x, z, degree=2, raw=True)": lambda x, z: [x, x**2, z, x * z, z**2],
    "x * z * g": lambda x, z: [x, z, B, x * z, x * B, z * B, x * z * B],
    "(x + hinge(x, 2005)) * z": lambda x, z: [x, HINGE, z, x * z, HINGE * z],
}


@pytest.mark.parametrize("right", MODELS)
def test_coefficients_and_covariance_are_exact_in_both_forms(right):
    centred = lr.ols(f"y ~ {right}", DATA, center=True)
    for fit in (centred, centred.uncentered()):
        x, z = (rationals(DATA[name]) - Fraction(fit.centers.get(name, 0)) for name in "xz")
        exact = least_squares([np.ones(40), *MODELS[right](x, z)], DATA["y"])
        assert promise_error(fit, exact) < 1e-10
        covariance = (np.array(exact.inverse) * exact.rss / int(fit.df_resid)).astype(float)
        scale = np.outer(exact.se, exact.se)
        assert_allclose(fit.vcov / scale, covariance / scale, rtol=0, atol=1e-10)


def test_a_robust_covariance_is_kept():
    fit = lr.ols("y ~ x * z", DATA, cov="HC3", center=True).uncentered()
    assert_allclose(fit.vcov, lr.ols("y ~ x * z", DATA, cov="HC3").vcov, rtol=1e-10)


@pytest.mark.parametrize("right", ["x + I(x^3)", "z + hinge(x, 2005):z", "z + ns(x, 2):z"])
def test_a_missing_lower_term_is_reported(right):
    with pytest.warns(lr.ModelWarning, match="Centering changes this model"):
        fit = lr.ols(f"y ~ {right}", DATA, center=True)
    with pytest.raises(lr.ModelError, match="not the same model"):
        fit.uncentered()
