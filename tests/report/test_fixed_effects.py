"""Factors with many levels, and effects that are nested within the clusters."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.ModelWarning")


@pytest.fixture
def panel():
    rng = np.random.default_rng(0)
    firm, year = np.divmod(np.arange(240), 6)
    table = pd.DataFrame({"firm": firm, "year": year, "region": firm // 4, "state": firm // 2})
    table = table.assign(x=rng.normal(size=240), size=rng.normal(size=40)[firm])
    return table.assign(y=table.x + np.sin(firm) + rng.normal(size=240))


def rows_of(report):
    lines = (line.strip("|").split("|") for line in report.to_markdown().splitlines())
    cells = ([cell.strip().replace("\\", "") for cell in line] for line in lines if len(line) > 1)
    return {label: rest for label, *rest in cells}


def drawn(fit, *terms, **options):
    ax = fit.plot.coefficients(*terms, **options)
    plt.close(ax.figure)
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_long_factor_is_one_line_of_a_summary(panel):
    fit = lr.ols("y ~ C(firm) + x + C(year)", panel)
    rows = rows_of(fit.summary())
    assert rows["firm fixed effects"][0] == "yes"
    assert set(fit.coef.index) & set(rows) == {n for n in fit.coef.index if "firm" not in n}
    assert float(rows["x"][1]) == pytest.approx(fit.se["x"], rel=1e-3)
    assert "the 39 coefficients of C(firm)" in fit.summary().to_text()
    assert set(fit.coef.index) <= set(rows_of(fit.summary(fold=False)))


def test_a_term_that_is_long_in_one_fit_is_folded_in_all(panel):
    fits = [lr.ols("y ~ x", panel), lr.ols("y ~ x + C(firm)", panel)]
    fits.append(lr.ols("y ~ x * factor(firm)", panel[:60]))
    rows = rows_of(lr.table(fits))
    assert rows["firm fixed effects"] == ["no", "yes", "yes"]
    assert "factor(firm)[1]" not in rows
    unfolded = rows_of(lr.table(fits, fold=False))
    assert {name for fit in fits for name in fit.coef.index} <= set(unfolded)
    assert "firm fixed effects" not in unfolded


def test_a_factor_that_rows_leaves_out_gets_a_line(panel):
    fit = lr.ols("y ~ x * C(year) + C(firm)", panel)
    rows = rows_of(lr.table(fit, rows=["x", "firm"], labels={"Controls for year": "Years"}))
    assert rows["Years"] == rows["x slopes by year"] == ["yes"]
    assert "firm fixed effects" not in rows
    assert fit.coef.index[-6] in rows


def test_a_coefficient_with_a_label_is_never_folded(panel):
    fit = lr.ols("y ~ x + C(firm)", panel)
    assert "Last" in rows_of(lr.table(fit, labels={fit.coef.index[-1]: "Last"}))


def test_a_note_is_given_once(panel):
    plain, clustered = lr.ols("y ~ x", panel), lr.ols("y ~ x", panel, cov=lr.Cluster("firm"))
    assert lr.table(clustered, clustered).to_text().count("\nErrors are clustered") == 1
    assert "(1), (3): Errors are clustered" in lr.table(clustered, plain, clustered).to_text()


@pytest.mark.parametrize(
    ("right", "by", "with_errors"),
    [
        ("x + C(region)", "region", ["x"]),
        ("x + C(state)", "region", ["x"]),
        ("x + C(region, contrast='sum')", ["year", "region"], ["x"]),
        ("x + I(region^2) + C(region)", "region", ["x"]),
        ("size + x * C(region)", "region", ["size"]),
        ("x + C(region)", "firm", None),
        ("x + C(year)", "firm", None),
    ],
)
def test_only_effects_nested_in_the_clusters_lose_their_errors(panel, right, by, with_errors):
    fit = lr.ols(f"y ~ {right}", panel, cov=lr.Cluster(by))
    rows = rows_of(fit.summary())
    expected = with_errors or list(fit.coef.index)
    assert [name for name in fit.coef.index if any(rows[name][1:])] == expected
    assert lr.table(fit).to_text().count("(NaN") == 0
    for report in (fit.summary(), lr.table(fit)):
        assert ("nested within the clusters" in report.to_text()) == bool(with_errors)
    assert [
        n for n in drawn(fit, intercept=True) if not n.endswith(("SE)", "aliased)"))
    ] == expected


def test_a_fit_without_rows_knows_the_effects_of_its_own_clusters(panel):
    fit = lr.ols("y ~ x + C(region)", panel, cov=lr.Cluster("region"))
    assert lr.table(lr.from_json(fit.to_json())).to_text() == lr.table(fit).to_text()


def test_the_plot_leaves_out_a_long_factor_unless_it_is_asked_for_or_alone(panel):
    fit = lr.ols("y ~ C(firm) + x + I(x^2)", panel)
    assert drawn(fit) == ["x", "I(x^2)"]
    assert drawn(fit, ["I(x^2)", "x"], intercept=True) == ["Intercept", "I(x^2)", "x"]
    assert drawn(fit, "firm") == drawn(lr.ols("y ~ C(firm)", panel)) == list(fit.coef.index[1:40])
    for terms, error in ((["z"], lr.OptionError), ([], lr.OptionError), (3, lr.ArgumentError)):
        with pytest.raises(error, match="terms="):
            fit.plot.coefficients(terms)
