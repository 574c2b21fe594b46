import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.selection.samples import fit, sample

POWERS = ["a", "I(a^2)", "I(a^3)", "I(a^4)"]


@pytest.fixture(scope="module")
def cubic():
    """Odd about the middle of a symmetric design, so that the square adds nothing."""
    x = np.linspace(-2, 2, 80)
    return sample(0).assign(a=x + 3, y=x**3 + np.sin(40 * x) / 3)


@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_the_table_is_that_of_fitting_each_degree(cov):
    data, options = sample(1), {"weights": "w", "cov": cov}
    table = lr.select_degree(fit(["g", "a", "b"], data, **options), "a", 4).table
    fits = [fit(["g", "b", *POWERS[:k]], data, **options) for k in range(1, 5)]
    assert table.index.tolist() == [1, 2, 3, 4]
    assert_allclose(table["p_value"], [each.p_values.iloc[-1] for each in fits], rtol=1e-9)
    for name in ("sigma", "adj_r2", "aic", "bic"):
        assert_allclose(table[name], [getattr(each, name) for each in fits], rtol=1e-10)


@pytest.mark.parametrize("criterion", ["p", "aic", "bic", "adj_r2"])
def test_forward_stops_at_a_gap_in_the_powers_and_backward_does_not(cubic, criterion):
    line = fit("a", cubic)
    assert len(lr.select_degree(line, None, 4, "forward", criterion).best.coef) == 2
    assert len(lr.select_degree(line, None, 4, "backward", criterion).best.coef) == 4


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        ("poly(a, 4)", "poly(a, 3)"),
        ("poly(a, 4, raw=TRUE)", "poly(a, 3, raw=True)"),
        ("I(a^4) + g + a", "a + I(a^2) + I(a^3) + g"),
    ],
)
def test_the_fits_own_degree_is_the_limit_and_its_style_is_kept(cubic, given, chosen):
    found = lr.select_degree(fit([given], cubic), direction="backward")
    assert found.table.index[-1] == 4
    assert found.best.design.formula == f"y ~ {chosen}"


def test_a_huge_offset_changes_nothing(cubic):
    near = cubic.assign(a=np.arange(80.0))
    tables = [lr.select_degree(fit("a", d)).table for d in (near, near.assign(a=near["a"] + 1.7e9))]
    assert_allclose(tables[0]["aic"], tables[1]["aic"], rtol=1e-10)


def test_an_interaction_holds_its_power_in():
    found = lr.select_degree(fit(["(a + I(a^2)) * b"], sample(0)), "a", 3)
    assert found.table.index.tolist() == [2, 3]
    with pytest.raises(lr.ModelError, match="no degree of its own"):
        lr.select_degree(fit(["poly(a, 2) * g"], sample(0)))


def test_the_data_limit_the_degree():
    line = fit("f", sample(0))
    assert lr.select_degree(line).table.index.tolist() == [1, 2]
    with pytest.raises(lr.OptionError, match="at most 2"):
        lr.select_degree(line, max_degree=3)


@pytest.mark.parametrize(("on", "message"), [(None, "with on="), ("g", "not a numeric term")])
def test_the_predictor_must_be_clear(on, message):
    with pytest.raises(lr.OptionError, match=message):
        lr.select_degree(fit("abg", sample(0)), on)
