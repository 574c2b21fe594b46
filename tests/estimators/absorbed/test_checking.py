"""The checks of an absorbed fit allow for what the effects do to its residuals."""

import numpy as np
import pytest

import linreg as lr
from tests.estimators.absorbed.panels import panel, without_singletons


def short_panel(random, sizes, growth=0.0):
    """x differs mostly between the units, and the log of the errors' spread grows with it."""
    unit = np.repeat(np.arange(len(sizes)), sizes)
    x = (random.normal(size=len(sizes)) + np.log(sizes))[unit] + random.normal(0, 0.3, len(unit))
    y = x + np.sin(unit) + random.normal(size=len(unit)) * np.exp(growth * x)
    return {"y": y, "x": x, "unit": unit}


@pytest.mark.parametrize("periods", [2, 5])
def test_a_variance_that_differs_between_the_units_is_seen(periods):
    data = short_panel(np.random.default_rng(0), np.full(200, periods), growth=0.5)
    assert "equal variance" in lr.ols("y ~ x | unit", data).diagnostics.summary().problems


@pytest.mark.parametrize("sizes", [np.full(100, 2), np.arange(100) % 4 + 1, np.full(3, 60)])
def test_breusch_pagan_holds_its_size(sizes):
    random = np.random.default_rng(1)
    fits = (lr.ols("y ~ x | unit", short_panel(random, sizes)) for _ in range(1000))
    assert 0.07 < np.mean([fit.diagnostics.breusch_pagan().p_value < 0.1 for fit in fits]) < 0.13


def test_with_two_periods_breusch_pagan_is_that_of_the_differences():
    data = short_panel(np.random.default_rng(2), np.full(500, 2), growth=0.1)
    fit = lr.ols("y ~ x | unit", data)
    squares, means = np.diff(fit.residuals)[::2] ** 2, data["x"].reshape(-1, 2).mean(axis=1)
    expected = 500 * np.corrcoef(squares, means)[0, 1] ** 2
    assert fit.diagnostics.breusch_pagan().statistic == pytest.approx(expected, rel=0.02)


def test_breusch_pagan_takes_frequencies_as_repeats():
    data, formula = panel(), "y ~ x + g | f + t"
    counted = lr.ols(formula, data, weights="w", freq="k").diagnostics.breusch_pagan()
    repeated = lr.ols(formula, data.loc[data.index.repeat(data.k)], weights="w")
    assert counted.statistic == pytest.approx(repeated.diagnostics.breusch_pagan().statistic)


@pytest.mark.parametrize("name", ["jarque_bera", "omnibus", "shapiro_wilk", "breusch_pagan"])
def test_singletons_do_not_count(name):
    data = panel(units=80)
    fits = (lr.ols("y ~ x | f", each) for each in (data, without_singletons(data, "f")))
    ours, expected = (getattr(fit.diagnostics, name)().p_value for fit in fits)
    assert ours == pytest.approx(expected)


def test_singletons_are_not_called_influential():
    checks = lr.ols("y ~ x + z + g | f + t", panel(units=60)).diagnostics.summary()
    assert "Influence: fine" in checks.to_text()


def test_a_check_that_is_refused_gives_the_reason():
    text = lr.ols("y ~ x | f", panel(n=2001)).diagnostics.summary().to_text()
    assert "With over 2,000 rows" in " ".join(text.split())


def test_a_curve_lists_only_the_bands_that_it_draws():
    pytest.importorskip("matplotlib").use("Agg")
    with pytest.warns(lr.PredictionWarning):
        ax = lr.ols("y ~ x | f", panel(), cov=lr.Cluster("f")).plot.curve("x")
    legend = ax.get_legend()
    assert legend is None or [text.get_text() for text in legend.get_texts()] == ["fit"]


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        (". - t", "t is absorbed"),
        (". - C(t)", "t is absorbed"),
        ("-t + .", "t is absorbed"),
        ("(. - t) + 1", "t is absorbed"),
        (". - (g + t)", "t is absorbed"),
        (". - g*t", "t is absorbed"),
        (". - g:f", "f:g is absorbed"),
        (". - t | .", "t is absorbed"),
        (". - w", "w is an instrument"),
        ("-w + . | . ~ .", "w is an instrument"),
    ],
)
def test_an_update_does_not_seem_to_remove_what_is_after_a_bar(terms, message):
    fit = lr.iv("y ~ I(w^2) | f:g + t | x ~ z + w", panel())
    with pytest.raises(lr.FormulaError, match=message):
        fit.update(f". ~ {terms}")


def test_an_update_may_move_a_factor_behind_the_bar_or_remove_it_from_both_sides():
    fit = lr.ols("y ~ x + C(t) | f", panel())
    assert fit.update(". ~ . - C(t) | . + t").design.formula == "y ~ x | f + t"
    assert fit.update(". ~ . - f | . - f").design.formula == "y ~ x + C(t)"


def test_a_fit_lends_its_clusters_but_not_its_covariance():
    fit = lr.ols("y ~ x", panel(), cov=lr.Cluster("f"))
    assert lr.ols(fit).se.equals(fit.with_cov("classical").se)
    assert lr.ols(fit, cov=lr.Cluster("f")).se.equals(fit.update().se)


def test_only_least_squares_takes_a_fit_without_its_instruments():
    fit = lr.iv("y ~ w | x ~ z", panel())
    for convert in (lr.rlm, lambda fit: lr.segmented(fit, on="w")):
        with pytest.raises(lr.FormulaError, match="takes no instruments"):
            convert(fit)
