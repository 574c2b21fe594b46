"""Selection and uncentering from the factor alone."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import linreg as lr
from tests.estimators.streaming.cutting import every
from tests.estimators.streaming.tables import assert_same_fit, messy, quietly


def both(formula, seed, how, **options):
    data = messy(seed).dropna()
    whole = quietly(lr.ols, formula, data, **options)[0]
    if how == "reloaded":
        return lr.from_json(whole.to_json()), whole, data
    return quietly(lr.ols_stream, formula, every(data, 90), **options)[0], whole, data


HOW = pytest.mark.parametrize("how", ["streamed", "reloaded"])


@HOW
@pytest.mark.parametrize("select", [lr.stepwise, lr.best_subsets])
@pytest.mark.parametrize(
    ("seed", "formula", "options"),
    [
        (0, "y ~ z + k + x * h + g + day", {}),
        (1, "y ~ quadratic(x, z) + g", {"center": True, "weights": "w"}),
        (2, "y ~ 0 + h + g + x + z", {"freq": "f"}),
        (3, "y ~ 0 + z + k + firm", {}),
        (4, "y ~ poly(z, 2) + scale(x) + I(2 * k) + k + offset(f)", {}),
        (5, "y ~ C(k, contrast='sum') * z + x + I(x^2)", {}),
    ],
)
def test_selection_chooses_what_it_would_with_the_rows(how, select, seed, formula, options):
    bare, whole, data = both(formula, seed, how, **options)
    actual, expected = (quietly(select, fit)[0] for fit in (bare, whole))
    assert_same_fit(actual.best, expected.best, data)
    assert_frame_equal(actual.table, expected.table, rtol=1e-7)
    assert_same_fit(lr.from_json(actual.best.to_json()), expected.best, data)


@HOW
@pytest.mark.parametrize("formula", ["y ~ g + poly(x, 5)", "y ~ poly(x, 4, raw=True)"])
def test_a_degree_is_chosen_up_to_the_fits_own(how, formula):
    bare, whole, data = both(formula, 0, how)
    assert_same_fit(lr.select_degree(bare).best, lr.select_degree(whole).best, data)
    with pytest.raises(lr.ModelError, match=r"above the fit's own.*needs the rows"):
        lr.select_degree(bare, max_degree=6)


@HOW
@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster("firm")])
@pytest.mark.parametrize("seed", range(3))
def test_uncentering_needs_no_rows(how, cov, seed):
    bare, whole, data = both("y ~ quadratic(x, z) + g * z", seed, how, center=True, cov=cov)
    assert_same_fit(bare.uncentered(), whole.uncentered(), data)


@pytest.mark.parametrize("fitter", [lr.rlm, lambda *a, **k: lr.segmented(*a, on="z", **k)])
def test_a_reloaded_robust_or_segmented_fit_is_uncentered_too(fitter):
    whole = quietly(fitter, "y ~ x * k + z", messy(1).dropna(), center=["x", "k"])[0]
    actual = lr.from_json(whole.to_json()).uncentered()
    np.testing.assert_allclose(actual.tidy(), whole.uncentered().tidy(), rtol=1e-7)


def test_selection_under_robust_errors_says_why_it_needs_the_rows():
    bare = both("y ~ x + z", 0, "streamed", cov="HC1")[0]
    with pytest.raises(lr.ModelError, match=r"HC1 errors.*with_cov\('classical'\)"):
        lr.stepwise(bare)
    assert lr.stepwise(bare.with_cov("classical")).best.terms == ["x"]


def test_a_power_that_the_fit_skipped_cannot_be_made_up():
    with pytest.raises(lr.ModelError, match=r"does not determine.*needs the rows"):
        lr.select_degree(both("y ~ z + I(z^3)", 0, "streamed")[0])
