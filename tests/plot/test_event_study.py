"""What `plot.event_study` draws."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning")


@pytest.fixture
def panel():
    firm, year = np.repeat(np.arange(24), 5), np.tile([2000, 2001, 2002, 2004, 2008], 24)
    treated = firm < 10
    y = firm / 5 + treated * (year > 2002) + np.random.default_rng(0).normal(size=120)
    columns = {"firm": firm, "year": year, "treated": treated, "y": y}
    return pd.DataFrame(columns).assign(arm=np.where(treated, "t", "c"))


def drawn(ax):
    bars = np.array(ax.collections[0].get_segments())[:, :, 1]
    return np.column_stack([ax.lines[0].get_xydata(), bars])


@pytest.mark.parametrize(
    ("terms", "term"),
    [
        ("treated * C(year, ref=2002)", "treated:year"),
        ("C(year) + treated:C(year, ref=2002) + C(firm)", "treated:C(year)"),
        ("C(year, ref=2002) * arm", "arm:year"),
        ("0 + arm:C(year, ref=2002)", "arm:C(year, ref=2002)"),
        ("C(arm, contrast='sum') * C(year, contrast='sum', ref=2002)", "arm:year"),
    ],
)
def test_each_period_is_a_difference_in_differences_whatever_the_coding(panel, terms, term):
    ax = lr.ols(f"y ~ {terms}", panel).plot.event_study(term)
    gaps = panel.pivot_table("y", "year", "arm").eval("t - c")
    assert_allclose(drawn(ax)[:, :2], (gaps - gaps[2002]).drop(2002).reset_index(), rtol=1e-10)
    assert ax.lines[1].get_xydata().tolist() == [[2002, 0]]


def test_the_intervals_are_the_fits_at_the_stated_level_also_without_rows(panel):
    fit = lr.ols("y ~ treated * C(year, ref=2002)", panel, cov=lr.Cluster("firm"))
    for each in (fit, lr.from_json(fit.to_json())):
        ax = each.plot.event_study("treated:year", level=0.9)
        assert_allclose(drawn(ax)[:, 2:], fit.conf_int(0.9)[-4:], rtol=1e-10)
        assert ax.get_title() == "Against year = 2002, with 90% intervals"


@pytest.mark.parametrize("terms", ["{} + C(firm) + C(year)", "C(firm) + C(year) + {}"])
def test_the_reference_is_the_period_without_a_coefficient(panel, terms):
    fit = lr.ols("y ~ " + terms.format("treated:C(year, ref=2002)"), panel)
    assert list(fit.aliased) == ["treated:year[2002]"]
    expected = fit.tidy().filter(like="treated", axis=0).dropna()[["estimate", "lower", "upper"]]
    assert_allclose(drawn(fit.plot.event_study("treated:year"))[:, 1:], expected, rtol=1e-10)


def test_the_code_of_units_that_are_never_treated_is_left_off_and_named(panel):
    time = panel.groupby("firm").cumcount()
    panel["rel"] = (time - 2 - panel.firm % 2).where(panel.treated, -1000)
    formula = "y ~ C(rel, ref=-1) + C(firm) + C(year)"
    ax = lr.ols(formula, panel).plot.event_study("rel")
    assert drawn(ax)[:, 0].tolist() == [-3, -2, 0, 1, 2]
    assert "Not estimable: -1000" in ax.get_title()
    with pytest.raises(lr.ModelError, match="every unit is treated"):
        lr.ols(formula, panel[panel.treated]).plot.event_study("rel")


@pytest.mark.parametrize(
    ("term", "message"),
    [("treated", "no term with a level"), (3, "name of a term"), ("firm:year", "several effects")],
)
def test_a_term_that_is_no_event_study_is_refused(panel, term, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols("y ~ treated + C(firm):C(year)", panel.eval("firm = firm % 3")).plot.event_study(
            term
        )
