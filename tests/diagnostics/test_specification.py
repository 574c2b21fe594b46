"""Tests of the model's form."""

import numpy as np
import pytest

import linreg as lr


@pytest.mark.parametrize("degree", [2, 3, 6])
def test_reset_of_a_line_is_the_gain_from_a_polynomial(textbook, degree):
    census = textbook("us_population")
    line = lr.ols("population ~ year", census)
    curve = lr.ols(f"population ~ poly(year, {degree})", census)
    test = line.diagnostics.reset(degree)
    assert test.estimate == pytest.approx(1 - curve.rss / line.rss, rel=1e-10)
    assert test.df == (degree - 1, curve.df_resid)
    assert test.p_value < 1e-10


def test_reset_counts_only_the_powers_that_are_new(textbook):
    assert lr.ols("len ~ dose", textbook("toothgrowth")).diagnostics.reset().df == (1, 57)


@pytest.mark.parametrize("terms", ["1", "supp", "supp * C(dose)"])
@pytest.mark.parametrize("name", ["reset", "lack_of_fit"])
def test_a_model_of_cell_means_cannot_be_tested(textbook, terms, name):
    with pytest.raises(lr.ModelError, match="does not apply"):
        getattr(lr.ols(f"len ~ {terms}", textbook("toothgrowth")).diagnostics, name)()


def test_reset_takes_no_powers_of_a_slope_that_is_rounding():
    x = np.arange(-5, 6) / 10
    with pytest.raises(lr.ModelError, match="fitted values are equal"):
        lr.ols(x, x**2).diagnostics.reset()


def test_reset_leaves_no_noise_when_the_powers_fit_exactly():
    x = np.arange(12) / 10
    test = lr.ols(x, x**2).diagnostics.reset()
    assert (test.statistic, test.p_value, test.estimate) == (np.inf, 0, 1)


@pytest.mark.parametrize("degree", [1, 11, 2.5])
def test_the_degree_is_checked(degree):
    with pytest.raises(lr.OptionError, match="degree="):
        lr.ols([1, 2, 3, 4], [1, 3, 2, 7]).diagnostics.reset(degree)


def test_the_lack_of_fit_is_what_cell_means_would_remove(textbook):
    teeth = textbook("toothgrowth")
    fit, cells = lr.ols("len ~ poly(dose, 2) + supp", teeth), lr.ols("len ~ supp * C(dose)", teeth)
    test = fit.diagnostics.lack_of_fit()
    assert test.estimate == pytest.approx(1 - cells.rss / fit.rss, rel=1e-10)
    assert test.df == (2, 54)


@pytest.mark.parametrize(("freq", "message"), [(None, "there are none"), (3, "pure error")])
def test_lack_of_fit_needs_replicates_that_differ(freq, message):
    with pytest.raises(lr.ModelError, match=message):
        lr.ols([1, 2, 3, 4], [1, 3, 2, 7], freq=freq).diagnostics.lack_of_fit()
