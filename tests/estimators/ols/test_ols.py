"""`ols`: its two forms, its options, and what must not change its answer."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr

RNG = np.random.default_rng(19)
DATA = pd.DataFrame(RNG.uniform(1, 3, (40, 4)), columns=list("xzyw"))
DATA = DATA.assign(g=list("abcd") * 10, f=RNG.integers(0, 5, 40), k=np.arange(40.0))


@pytest.mark.parametrize("solver", ["auto", "qr", "normal"])
@pytest.mark.parametrize("intercept", [True, False])
def test_both_forms_and_every_solver_agree(intercept, solver):
    expected = lr.ols(f"y ~ {intercept:d} + x + z", DATA)
    fit = lr.ols(X=DATA[["x", "z"]], y=DATA["y"], intercept=intercept, solver=solver)
    assert_frame_equal(fit.tidy(), expected.tidy(), rtol=1e-10)
    assert_series_equal(fit.glance(), expected.glance(), rtol=1e-10)
    assert solver in ("auto", fit.solver)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("formula", "center"),
    [
        ("y ~ x * g", False),
        ("y ~ 0 + x", False),
        ("y ~ 0 + g + x", False),
        ("y ~ poly(x, 3)", False),
        ("scale(y) ~ scale(x) + center(z) + I(k / sd(k) - mean(x))", False),
        ("log(y) ~ quadratic(x, z) + offset(w)", True),
    ],
)
def test_frequency_weights_equal_repeated_rows(formula, center, weights):
    repeated = DATA.loc[DATA.index.repeat(DATA["f"])]
    fit = lr.ols(formula, DATA, freq="f", weights=weights, center=center)
    expected = lr.ols(formula, repeated, weights=weights, center=center)
    for result in (
        lambda fit: fit.tidy(),
        lambda fit: fit.vcov,
        lambda fit: fit.glance(),
        lambda fit: fit.metrics(),
        lambda fit: fit.centers,
        lambda fit: fit.uncentered().tidy(),
        lambda fit: fit.residuals.groupby(level=0).first(),
        lambda fit: fit.predict(repeated, "prediction", weights=2).astype(float),
    ):
        assert_allclose(result(fit), result(expected), rtol=1e-10, atol=1e-13)
    if "scale" not in formula:  # whose intercept can be rounding noise about zero
        assert str(fit.summary()).split("Marks")[0] == str(expected.summary()).split("Marks")[0]


def test_frequencies_count_towards_the_rows_needed():
    with pytest.warns(lr.ModelWarning, match="perfect"):
        assert lr.ols([1, 2], [3, 7], freq=[2, 3]).df_resid == 3


@pytest.mark.parametrize(("origin", "unit"), [(1.7e9, 1), (5e5, 1), (0, 1e-8), (0, 1e12)])
def test_no_change_of_origin_or_unit_alters_a_conclusion(origin, unit):
    expected = lr.ols("y ~ k + z", DATA)
    data = DATA.assign(k=origin + unit * DATA["k"], z=DATA["z"] / 40)
    for fit in (lr.ols("y ~ k + z", data), lr.ols(data[["k", "z"]].to_numpy(), data["y"])):
        assert_allclose(fit.t_values.iloc[1:], expected.t_values.iloc[1:], rtol=1e-10)
        assert_allclose(fit.glance(), expected.glance(), rtol=1e-10)
        assert_allclose(fit.fitted, expected.fitted, rtol=1e-10)


@pytest.mark.parametrize("right", ["poly(k, 3, raw=True)", "k + I(k^2) + I(k^3)", "poly(k, 3)"])
def test_a_cubic_in_calendar_years_equals_one_in_small_numbers(right):
    years = DATA.assign(k=DATA["k"] + 1985)
    fit, expected = lr.ols(f"y ~ {right}", years), lr.ols(f"y ~ {right}", DATA)
    assert_allclose(fit.t_values.iloc[-1], expected.t_values.iloc[-1], rtol=1e-10)
    intervals = fit.predict(years, "confidence"), expected.predict(DATA, "confidence")
    assert_frame_equal(*intervals, rtol=1e-10)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("y ~ x", DATA), {"wieghts": "w"}, "Valid keywords.*weights"),
        (("y ~ x", DATA), {"solver": "svd"}, "'auto'.*'qr'"),
        (("y ~ x", DATA), {"missing": "omit"}, "'drop', 'raise'"),
        (("y ~ x", DATA), {"intercept": False}, r"0 \+ x"),
        (("y ~ x", DATA), {"functions": [np.tanh]}, "dict of names"),
        (("y ~ x", DATA), {"data": DATA}, "each once"),
        (("y ~ x", DATA.to_numpy()), {}, "named columns"),
        (("y ~ x",), {}, "needs data"),
        ((DATA, "y ~ x"), {}, "formula first"),
        ((DATA["x"], DATA[["y", "z"]]), {}, "one column"),
        ((np.ones((40, 2, 2)), DATA["y"]), {}, "rows and columns"),
        (([[1, 2], [3]], [1, 2]), {}, "same length"),
        ((), {}, r"ols\(X, y\)"),
    ],
)
def test_a_wrong_call_is_explained(arguments, options, message):
    with pytest.raises(lr.LinregError, match=message) as caught:
        lr.ols(*arguments, **options)
    assert isinstance(caught.value, ValueError | TypeError)
