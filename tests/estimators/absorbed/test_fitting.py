"""An absorbed fit is the fit with an indicator for every level."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests import exact
from tests.estimators.absorbed.panels import SHAPES, panel, with_dummies, without_singletons

FIGURES = ["nobs", "df_model", "df_resid", "sigma", "r2", "adj_r2", "ess", "loglik", "aic", "bic"]


def independent_indicators(data, factors):
    columns = []
    for column in np.hstack([pd.get_dummies(data[x]).to_numpy(float) for x in factors]).T:
        if np.linalg.matrix_rank([*columns, column]) > len(columns):
            columns.append(column)
    return columns


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("hardship", ["none", "offset", "offsets by unit", "collinear", "weights"])
def test_slopes_and_errors_have_ten_digits(seed, shape, hardship):
    data = panel(seed, shape, n=50, units=12)
    if hardship == "offset":
        data[["x", "y"]] += 1e9
    elif hardship == "offsets by unit":
        data = data.assign(x=data.x + 1e9 * np.sin(data.f), y=data.y + 1e9 * np.cos(data.t))
    elif hardship == "collinear":
        data["z"] = data.x + data.f + 1e-8 * data.z
    weights = data.w**6 if hardship == "weights" else None
    fit = lr.ols("y ~ x + z | f + t", data, weights=weights)
    columns = [data.x, data.z, *independent_indicators(data, "ft")]
    true = exact.least_squares(columns, data.y, weights)
    assert fit.df_resid == len(data) - len(columns)
    assert exact.promise_error(fit, true._replace(coef=true.coef[:2], se=true.se[:2])) < 1e-10


def test_a_cubic_in_calendar_years_has_ten_digits():
    data = panel(n=50, units=10).assign(year=lambda d: 2000 + d.x)
    year = exact.rationals(data.year)
    columns = [year, year**2, year**3, *independent_indicators(data, "f")]
    true = exact.least_squares(columns, data.y)
    fit = lr.ols("y ~ poly(year, 3, raw=TRUE) | f", data)
    assert exact.promise_error(fit, true._replace(coef=true.coef[:3], se=true.se[:3])) < 1e-10
    assert_allclose(fit.details.effects["f"], np.array(true.coef[3:], float), rtol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options", [{}, {"weights": "w"}, {"freq": "k"}, {"center": True}], ids=str
)
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ x + z | f",
        "log(y) ~ x * g + offset(z/50) | f + t",
        "y ~ x | f + h:t + g",
        "y ~ 1 | f + t",
    ],
)
def test_every_figure_is_that_of_the_fit_with_dummies(shape, options, formula):
    data = panel(1, shape)
    fit, full = lr.ols(formula, data, **options), with_dummies(formula, data, **options)
    assert "Intercept" not in fit.coef
    assert_allclose(fit.tidy(), full.tidy().loc[fit.coef.index], rtol=1e-8)
    assert_allclose(fit.glance()[FIGURES], full.glance()[FIGURES], rtol=1e-10)
    assert_allclose(fit.residuals, full.residuals, atol=1e-10)
    ours, theirs = (each.predict(data, interval="confidence").iloc[:, :4] for each in (fit, full))
    assert_allclose(ours, theirs, rtol=1e-9)
    assert_allclose(fit.diagnostics.influence(), full.diagnostics.influence(), 1e-7, 1e-9)


@pytest.mark.parametrize("formula", ["y ~ x + I(x^2) + g", "log(y) ~ g + g:x", "y ~ 0 + x + g"])
def test_the_effects_and_the_slopes_add_up_to_the_fitted_values(formula):
    data = panel(2, "islands").assign(x=lambda d: d.x + 30)
    fit = lr.ols(f"{formula} | h:t + f", data)
    of_cells, of_units = fit.details.effects["h:t"], fit.details.effects["f"]
    effects = of_cells[list(zip(data.h, data.t, strict=True))].to_numpy() + of_units[data.f].array
    assert_allclose(fit.design.transform(data) @ fit.coef + effects, fit.fitted, rtol=1e-10)
    assert (of_cells.index.names, of_cells.iloc[0]) == (["h", "t"], 0)


def test_the_within_r2_and_f_compare_with_the_effects_alone():
    data = panel()
    fit, alone = lr.ols("y ~ x + z | f + t", data), with_dummies("y ~ 1 | f + t", data)
    assert fit.details.r2_within == pytest.approx(1 - fit.rss / alone.rss)
    assert fit.test().statistic == pytest.approx((alone.rss - fit.rss) / 2 / fit.sigma**2)
    table = fit.anova("overall")
    assert_allclose(table.sum_sq, [alone.rss - fit.rss, alone.ess, fit.rss, fit.tss])
    assert table.df.iloc[:3].sum() == len(data) - 1


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (lambda d: 0.1 * d.h + 1e6, "v follows from the absorbed f\\."),
        (lambda d: 0.3 * d.t - np.sqrt(d.f), "v follows from the absorbed f and t\\."),
        (lambda d: 2 * d.x + d.t, r"v follows from the absorbed t, with x"),
        (lambda d: 2 * d.x, r"v = 2\*x"),
    ],
)
def test_a_predictor_within_the_effects_is_aliased_by_name(column, reason):
    data = panel().assign(v=column)
    with pytest.warns(lr.ModelWarning, match=reason):
        fit = lr.ols("y ~ x + v | f + t", data, cov=lr.Cluster("f"))
    without = fit.update(". ~ . - v")
    assert fit.aliased == ["v"]
    assert_allclose(fit.tidy().loc[["x"]], without.tidy(), rtol=1e-9)
    assert_allclose(fit.predict(data), without.fitted)
    with pytest.warns(lr.PredictionWarning, match="cannot estimate"):
        assert fit.predict(data.assign(v=data.v + 1)).isna().all()


def test_effects_that_fit_everything_leave_no_inference():
    data = panel().assign(y=lambda d: 0.1 * d.f + np.sqrt(d.t), row=range(120), flat=0.1)
    for formula, why in [("y ~ x | f + t", "perfect"), ("flat ~ x | f", "constant")]:
        with pytest.warns(lr.ModelWarning, match=why):
            assert lr.ols(formula, data).sigma == 0
    with pytest.warns(lr.ModelWarning, match="as many coefficients|Aliased"):
        assert lr.ols("z ~ x | row", data, cov="HC1").df_resid == 0


COVARIANCES = ["HC0", "HC1", "HC2", "HC3", *map(lr.Cluster, ["f", "c", "t", "g", ["f", "t"]])]


@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
@pytest.mark.parametrize("cov", COVARIANCES, ids=repr)
@pytest.mark.parametrize("options", [{}, {"weights": "w"}], ids=str)
def test_a_sandwich_is_that_of_the_dummies_without_the_singletons(cov, options):
    data = panel(3, units=60, n=160)
    others = without_singletons(data, "f", "t")
    assert len(others) < len(data)
    fit = lr.ols("y ~ x + z | f + t", data, cov=cov, **options)
    full = with_dummies("y ~ x + z | f + t", others, cov=cov, **options)
    assert_allclose(fit.tidy(), full.tidy().loc[["x", "z"]], rtol=1e-8)


@pytest.mark.parametrize("cov", ["HC1", "HC3", lr.Cluster("c")], ids=repr)
def test_frequencies_are_repeated_rows(cov):
    data = panel(4, units=60)
    fit = lr.ols("y ~ x | f + t", data, freq="k", cov=cov)
    repeated = lr.ols("y ~ x | f + t", data.loc[data.index.repeat(data.k)], cov=cov)
    assert_allclose(fit.tidy(), repeated.tidy(), rtol=1e-9)


@pytest.mark.parametrize(
    "formula", ["y ~ x + C(f) | t", "y ~ x + C(f) | c + t", "y ~ x + C(c) | f + t"]
)
@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
def test_nested_effects_count_alike_whether_written_or_absorbed(formula):
    data = without_singletons(panel(), "f")
    expected = lr.ols("y ~ x | f + t", data, cov=lr.Cluster("c")).se["x"]
    assert lr.ols(formula, data, cov=lr.Cluster("c")).se["x"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("treated", "cov"),
    [(lambda d: (d.f == 3) & (d.t > 1), lr.Cluster("f")), (lambda d: d.index == 0, "HC1")],
)
def test_one_treated_cluster_or_row_has_no_error(treated, cov):
    data = panel(n=300).assign(d=lambda d: 1.0 * treated(d))
    with pytest.warns(lr.ModelWarning, match="finds no variance for d,"):
        fit = lr.ols("y ~ x + d | f + t", data, cov=cov)
    assert_allclose(fit.se, with_dummies("y ~ x + d | f + t", data, cov=cov).se[["x", "d"]])


def test_a_row_of_nearly_full_leverage_keeps_its_digits():
    data = panel()
    data.loc[0, "x"], data.loc[5, "w"] = 1e5, 1e7
    ours, theirs = (f("y ~ x | f + t", data, weights="w") for f in (lr.ols, with_dummies))
    columns = ["leverage", "student_residual", "cooks_distance"]
    assert_allclose(*(x.diagnostics.influence()[columns] for x in (ours, theirs)), 1e-6, 1e-9)


def test_a_row_with_a_missing_level_is_dropped():
    data = panel().astype({"f": float})
    data.loc[[3, 8], "f"] = np.nan
    with pytest.warns(lr.DataWarning, match="f \\(2\\)"):
        fit = lr.ols("y ~ x | f", data)
    assert_allclose(fit.tidy(), lr.ols("y ~ x | f", data.dropna()).tidy())
