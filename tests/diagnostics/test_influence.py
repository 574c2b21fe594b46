"""Deletion measures against actual deletions, on generated data."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats

import linreg as lr
from tests import exact

TABLES = ["influence", "dfbetas", "outliers"]


def generate(n):
    random = np.random.default_rng(2)
    x, z, e = (random.normal(size=(3, n)) * 1024).round() / 1024
    w, count = random.uniform(0.2, 5, n), random.integers(1, 4, n)
    columns = {
        "x": x,
        "z": z,
        "g": np.resize(list("abc"), n),
        "y": 1 + x + z + e,
        "w": w,
        "count": count,
    }
    return pd.DataFrame(columns, [f"row {i}" for i in range(n)])


@pytest.fixture
def data():
    return generate(24)


def diagnose(formula, data, **options):
    return lr.ols(formula, data, **options).diagnostics


@pytest.mark.filterwarnings("ignore::linreg.PredictionWarning")
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ 0 + x + z", "y ~ x + I(x^2) + offset(z)"])
def test_closed_forms_equal_refits_without_the_row(data, formula, weights):
    fit = lr.ols(formula, data, weights=weights)
    table, dfbetas, press = fit.diagnostics.influence(), fit.diagnostics.dfbetas(), 0
    errors = fit.predict(interval="confidence").se / fit.sigma
    for label, row in data.iterrows():
        rest, w = lr.ols(formula, data.drop(label), weights=weights), row.get(weights, 1)
        held_out = rest.predict(data.loc[[label]], "prediction", weights=w).iloc[0]
        change, leverage = fit.coef - rest.coef, w * errors[label] ** 2
        expected = [
            leverage,
            fit.residuals[label] * np.sqrt(w / (1 - leverage)) / fit.sigma,
            (row.y - held_out.fit) / held_out.se,
            change @ np.linalg.solve(fit.vcov, change) / len(change),
            (fit.fitted[label] - held_out.fit) / (rest.sigma * errors[label]),
            np.linalg.det(rest.vcov) / np.linalg.det(fit.vcov),
        ]
        assert_allclose(table.loc[label], expected, rtol=1e-9)
        assert_allclose(dfbetas.loc[label], change / fit.se * fit.sigma / rest.sigma, atol=1e-11)
        press += w * (row.y - held_out.fit) ** 2
    assert fit.diagnostics.press() == pytest.approx(press, rel=1e-11)
    assert fit.diagnostics.cooks_distance().equals(table.cooks_distance)


def exact_first_row(data):
    """Its studentised residual, Cook's distance and COVRATIO in y ~ x + z, weighted."""
    columns, w = [np.ones(len(data)), data.x, data.z], data.w.to_numpy()
    whole = exact.least_squares(columns, data.y, w)
    rest = exact.least_squares([np.asarray(c)[1:] for c in columns], data.y[1:], w[1:])
    row, df = exact.rationals([1, data.x.iloc[0], data.z.iloc[0]]), len(data) - 3
    h = Fraction(w[0]) * (row @ np.array(whole.inverse) @ row)
    square = Fraction(w[0]) * (Fraction(data.y.iloc[0]) - row @ np.array(whole.coef)) ** 2
    return [
        exact.root(square / (1 - h) / (rest.rss / (df - 1))),
        float(square * h / (1 - h) ** 2 / (3 * whole.rss / df)),
        float((rest.rss / (df - 1) / (whole.rss / df)) ** 3 / (1 - h)),
    ]


@pytest.mark.parametrize("size", [1e2, 1e4, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("columns", [["y"], ["x"], ["x", "y"]], ids="".join)
def test_an_extreme_row_loses_digits_to_its_distance_and_not_to_the_square(data, columns, size):
    data.loc["row 0", columns] += size
    row = diagnose("y ~ x + z", data, weights="w").influence().iloc[0].abs()
    found = row[["student_residual", "cooks_distance", "covratio"]]
    assert_allclose(found, exact_first_row(data), rtol=max(1e-10, 1e-14 * size))


def test_frequency_weights_equal_repeated_rows(data):
    data.loc["row 3", ["y", "count"]] = 40, 2
    data.loc["row 5", ["x", "count"]] = 1e3, 1
    counted = diagnose("y ~ x + g", data, weights="w", freq="count")
    repeated = diagnose("y ~ x + g", data.loc[data.index.repeat(data["count"])], weights="w")
    for name in TABLES:
        expected = getattr(repeated, name)()
        assert_frame_equal(
            getattr(counted, name)(), expected[~expected.index.duplicated()], rtol=1e-9, atol=0
        )
    assert counted.press() == pytest.approx(repeated.press(), rel=1e-10)


def test_an_aliased_column_changes_nothing_and_has_nan_dfbetas(data):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        aliased = diagnose("y ~ x + I(2 * x) + z", data)
    plain = diagnose("y ~ x + z", data)
    assert_allclose(aliased.influence(), plain.influence(), rtol=1e-10)
    assert_allclose(aliased.dfbetas().iloc[:, [0, 1, 3]], plain.dfbetas(), rtol=1e-10)
    assert aliased.dfbetas().iloc[:, 2].isna().all()


@pytest.mark.parametrize("name", TABLES)
def test_rows_keep_their_labels_when_others_are_dropped(data, name):
    data.loc["row 1", "x"], data.loc["row 2", "w"], data.loc["row 9", "y"] = np.nan, 0, 50
    with pytest.warns(lr.DataWarning, match="Dropped"):
        found = getattr(diagnose("y ~ x", data, weights="w"), name)()
    complete = diagnose("y ~ x", data.drop(["row 1", "row 2"]), weights="w")
    assert_frame_equal(found, getattr(complete, name)())
    assert "row 9" in found.index


@pytest.mark.parametrize(("shift", "unit"), [(1.7e9, 1), (0, 2.0**-300), (0, 2.0**300)])
@pytest.mark.parametrize("column", ["x", "y"])
def test_no_origin_or_unit_changes_the_measures(data, column, shift, unit):
    data.loc["row 4", "y"] = 4096
    plain = diagnose("y ~ x + I(x^2) + z", data)
    moved = diagnose("y ~ x + I(x^2) + z", data.assign(**{column: data[column] * unit + shift}))
    assert_allclose(moved.influence(), plain.influence(), rtol=1e-9)
    assert_allclose(moved.dfbetas().iloc[:, 2:], plain.dfbetas().iloc[:, 2:], rtol=1e-9)
    assert_frame_equal(moved.outliers(), plain.outliers())


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("terms", ["x + g", "0 + g + x", "I(x + 1e9) + poly(z, 3, raw=True) + g"])
def test_a_row_of_leverage_one_has_nan_measures_and_is_influential(data, terms, weights):
    data.loc["row 7", "g"] = "alone"
    diagnostics = diagnose(f"y ~ {terms}", data, weights=weights)
    table = diagnostics.influence()
    assert_allclose(table.loc["row 7"], [1, *[np.nan] * 5], rtol=0)
    assert table.drop("row 7").notna().all(axis=None)
    assert diagnostics.dfbetas().loc["row 7"].isna().all()
    assert np.isnan(diagnostics.press())
    first = diagnostics.outliers().iloc[0]
    assert (first.name, first.influential, first.outlier) == ("row 7", True, False)


def test_a_perfect_fit_has_leverages_and_no_other_measure(data):
    with pytest.warns(lr.ModelWarning, match="perfect"):
        diagnostics = diagnose("y ~ x", data.assign(y=0.1 * data.x + 0.3))
    table = diagnostics.influence()
    assert table.leverage.sum() == pytest.approx(2)
    assert table.drop(columns="leverage").isna().all(axis=None)
    assert diagnostics.dfbetas().isna().all(axis=None)
    assert diagnostics.press() == 0
    assert not diagnostics.outliers()[["outlier", "beyond_fences", "influential"]].any(axis=None)


@pytest.mark.parametrize("error", [5, 1e-6])
def test_the_one_row_off_a_perfect_line_has_an_infinite_studentised_residual(data, error):
    data["y"] = 1 + 2 * data.x
    data.loc["row 6", "y"] += round(error * 2**30) / 2**30
    first = diagnose("y ~ x", data).outliers().iloc[0]
    assert (first.name, first.student_residual, first.p_value) == ("row 6", np.inf, 0)


def test_a_saturated_fit_has_leverage_one_throughout_and_lists_no_row(data):
    with pytest.warns(lr.ModelWarning, match="as many coefficients"):
        diagnostics = diagnose("y ~ x + z", data[:3])
    assert_allclose(diagnostics.influence(), [[1, *[np.nan] * 5]] * 3)
    assert diagnostics.dfbetas().isna().all(axis=None)
    assert np.isnan(diagnostics.press())
    assert diagnostics.outliers().empty


def test_with_one_residual_df_nothing_is_left_to_studentise_by(data):
    diagnostics = diagnose("y ~ x + z", data[:4])
    table = diagnostics.influence()
    assert_allclose(table.std_residual.abs(), 1)
    assert table.cooks_distance.notna().all()
    assert table[["student_residual", "dffits", "covratio"]].isna().all(axis=None)
    assert not diagnostics.outliers().outlier.any()


def test_the_blocked_route_gives_the_same_measures(request):
    data = generate(400)
    data.loc["row 150", "x"], data.loc["row 399", "g"], data.loc["row 250", "y"] = 1e4, "d", 1e5
    data.loc[["row 150", "row 250", "row 399"], "count"] = 1
    whole = diagnose("y ~ x + g", data, weights="w", freq="count")
    expected = [getattr(whole, name)() for name in TABLES]
    request.getfixturevalue("small_blocks")
    blocked = diagnose("y ~ x + g", data, weights="w", freq="count")
    for name, table in zip(TABLES, expected, strict=True):
        assert_frame_equal(getattr(blocked, name)(), table, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("name", [*TABLES, "cooks_distance"])
def test_editing_a_result_changes_nothing_in_the_fit(data, name):
    data.loc["row 4", "y"] = 50
    compute = getattr(diagnose("y ~ x", data), name)
    result = compute()
    before = result.copy()
    result.iloc[(0,) * result.ndim] = -1
    result.index.name = "edited"
    assert compute().equals(before)
    assert compute().index.name is None


def test_outliers_tells_the_kinds_of_unusual_row_apart():
    data = generate(200)
    data.loc["row 0", ["x", "y"]] = 8, 9  # far out, on the line
    data.loc["row 1", ["x", "y"]] = -5, 9  # far out, off the line
    fit = lr.ols("y ~ x", data.drop("row 0"))
    data.loc["row 0", "y"] = fit.predict({"x": 8}).item()
    fit = lr.ols("y ~ x", data)
    table = fit.diagnostics.outliers()
    flags = table[["outlier", "beyond_fences", "high_leverage", "influential"]]
    assert flags.loc["row 0"].tolist() == [False, False, True, False]
    assert flags.loc["row 1"].all()
    assert table.cooks_distance.is_monotonic_decreasing
    low, high = fit.residuals.quantile([0.25, 0.75])
    inside = fit.residuals.between(low - 1.5 * (high - low), high + 1.5 * (high - low))
    assert set(table.index[table.beyond_fences]) == set(inside.index[~inside])


@pytest.mark.parametrize("alpha", [0, 5, "0.05"])
def test_alpha_must_be_a_fraction(data, alpha):
    with pytest.raises(lr.OptionError, match="alpha"):
        diagnose("y ~ x", data).outliers(alpha)


def test_the_bonferroni_test_holds_its_size():
    random, runs = np.random.default_rng(3), 600
    x = random.normal(size=(20, 2))
    alarms = sum(
        lr.ols(x, y).diagnostics.outliers(0.1).outlier.any() for y in random.normal(size=(runs, 20))
    )
    low, high = stats.binom.interval(0.999, runs, 0.1)
    assert low <= alarms <= high


@pytest.mark.parametrize("formula", ["y ~ x + g + C(h)", "y ~ x | g + h"])
def test_the_hat_matrix_takes_the_response_to_the_fitted_values(formula):
    data = generate(70).assign(h=np.arange(70) % 4)
    fit = lr.ols(formula, data, weights="w", freq="count")
    X = lr.ols("y ~ x + g + C(h)", data).design.transform(data).to_numpy()
    weighted, hat = X.T * (data.w * data["count"]).to_numpy(), fit.diagnostics.hat_matrix()
    assert_allclose(hat, X @ np.linalg.solve(weighted @ X, weighted), atol=1e-10)
    assert_allclose(hat @ data.y, fit.fitted)
    assert_allclose(np.diag(hat), fit.diagnostics.influence().leverage * data["count"])


def test_a_hat_matrix_beyond_the_memory_limit_is_refused():
    with pytest.raises(lr.ModelError, match=r"12\.8 GB"):
        lr.ols("y ~ x", generate(40_000)).diagnostics.hat_matrix()
