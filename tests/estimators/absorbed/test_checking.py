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


@pytest.mark.sweep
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
    text = lr.ols("y ~ 1 | f", panel()).diagnostics.summary().to_text()
    assert "no predictor with rows enough" in " ".join(text.split())


def serial_panel(random, sizes, rho=0.0):
    """Errors are AR(1) within units, whose spreads differ. Rows stand period by period."""
    errors = random.normal(size=(max(sizes), len(sizes))) * random.uniform(0.5, 2, len(sizes))
    for t in range(1, len(errors)):
        errors[t] = rho * errors[t - 1] + (1 - rho**2) ** 0.5 * errors[t]
    t, unit = np.nonzero(np.arange(len(errors))[:, None] < sizes)
    x = random.normal(size=len(t))
    return {"y": x + np.sin(unit) + errors[t, unit], "x": x, "unit": unit, "t": t}


@pytest.mark.sweep
@pytest.mark.parametrize("sizes", [np.full(200, 3), np.arange(200) % 7 + 1, np.full(50, 8)])
@pytest.mark.parametrize(("rho", "least", "most"), [(0, 0.03, 0.08), (0.5, 0.75, 1)])
def test_wooldridge_holds_its_size_and_has_power_in_short_panels(sizes, rho, least, most):
    random = np.random.default_rng(3)
    fits = (lr.ols("y ~ x | unit + t", serial_panel(random, sizes, rho)) for _ in range(600))
    assert least < np.mean([fit.diagnostics.wooldridge().p_value < 0.05 for fit in fits]) <= most


@pytest.mark.parametrize("rho", [0, 0.4])
@pytest.mark.sweep
def test_the_checkup_of_a_long_table_sees_serial_correlation_within_units(rho):
    data = serial_panel(np.random.default_rng(4), np.full(1000, 5), rho)
    checks = lr.ols("y ~ x | t + unit", data).diagnostics.summary()
    assert "Wooldridge" in checks.to_text()
    assert ("independence" in checks.problems) == bool(rho)


def test_the_units_are_never_the_times_and_may_be_named():
    data = serial_panel(np.random.default_rng(5), np.full(5, 30))
    checks = lr.ols("y ~ x | unit + t", data).diagnostics
    assert checks.wooldridge(order="t") == checks.wooldridge("unit") != checks.wooldridge()
    with pytest.raises(lr.OptionError, match="unit='x'"):
        checks.wooldridge("x")
    with pytest.raises(lr.ModelError, match="3 or more rows"):
        lr.ols("y ~ x | f", panel().groupby("f").head(2)).diagnostics.wooldridge()


@pytest.mark.parametrize("name", ["wooldridge", "white"])
def test_frequencies_are_repeats(name):
    data, formula = panel(), "y ~ x + g | f + t"
    counted = lr.ols(formula, data, weights="w", freq="k")
    repeated = lr.ols(formula, data.loc[data.index.repeat(data.k)], weights="w")
    ours, expected = (getattr(fit.diagnostics, name)().p_value for fit in (counted, repeated))
    assert ours == pytest.approx(expected)


def test_white_sees_a_spread_that_grows_towards_both_ends():
    random = np.random.default_rng(6)
    x, unit = random.normal(size=2000), np.arange(2000) // 4
    data = {"y": random.normal(size=2000) * (1 + abs(x)), "x": x, "unit": unit}
    assert lr.ols("y ~ x | unit", data).diagnostics.white().p_value < 1e-10


@pytest.mark.parametrize("options", [{}, {"weights": "w", "freq": "k"}])
@pytest.mark.parametrize("terms", ["x + g + C(f)", "x + C(f) + C(u)"])
def test_a_large_written_factor_has_the_checks_of_its_columns(terms, options, monkeypatch):
    data = panel(n=2500, units=200).sort_values("f").assign(u=np.arange(2500) // 3 % 33)
    fit = lr.ols(f"y ~ {terms}", data, **options)
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", np.inf)
    written = lr.ols(f"y ~ {terms}", data, **options)
    for name in ("durbin_watson", "white", "breusch_pagan", "wooldridge", "reset"):
        ours, expected = (getattr(each.diagnostics, name)() for each in (fit, written))
        assert ours.df == expected.df, name
        assert ours.statistic == pytest.approx(expected.statistic, rel=1e-9), name
        assert ours.p_value == pytest.approx(expected.p_value, rel=1e-7), name
        assert "written_out" not in vars(fit._state.written), name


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


def test_a_fit_lends_its_clusters_and_its_covariance():
    fit = lr.ols("y ~ x", panel(), cov=lr.Cluster("f"))
    assert lr.ols(fit, cov="classical").se.equals(fit.with_cov("classical").se)
    assert lr.ols(fit, cov=lr.Cluster("f")).se.equals(fit.update().se)
    assert lr.ols(fit).se.equals(fit.update().se)


def test_only_least_squares_takes_a_fit_without_its_instruments():
    fit = lr.iv("y ~ w | x ~ z", panel())
    for convert in (lr.rlm, lambda fit: lr.segmented(fit, on="w")):
        with pytest.raises(lr.FormulaError, match="takes no instruments"):
            convert(fit)
