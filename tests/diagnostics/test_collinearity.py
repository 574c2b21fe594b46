"""Collinearity measures against their definitions, on generated data."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import linreg as lr
from tests import exact

TABLES = ["vif", "condition_indices", "principal_axes"]


@pytest.fixture
def data():
    random = np.random.default_rng(1)
    a, b, c, y = random.normal(size=(4, 240))
    g = np.array(list("pqr"))[np.digitize(a + random.normal(size=240), [-0.5, 0.5])]
    w, count = random.uniform(0.2, 5, 240), random.integers(1, 4, 240)
    return pd.DataFrame(
        {"a": a, "b": a + b / 3, "c": c - a, "g": g, "y": y, "w": w, "count": count}
    )


def diagnose(formula, data, **options):
    return lr.ols(formula, data, **options).diagnostics


def exact_gvif(own, others):
    """det(own) det(others) / det(all), of cross-products about the means."""

    def determinant(columns):
        gram = exact.cross_products([np.ones(len(own[0])), *columns])
        rows = [[mpmath.mpf(v.numerator) / v.denominator for v in row] for row in gram]
        return mpmath.det(mpmath.matrix(rows)) / len(own[0])

    with mpmath.workdps(200):
        return float(determinant(own) * determinant(others) / determinant([*own, *others]))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("intercept", ["1", "0"])
def test_vif_is_that_of_regressing_each_column_on_the_others(data, weights, intercept):
    table = diagnose(f"y ~ {intercept} + a + b + c", data, weights=weights).vif()
    for name in "abc":
        others = lr.ols(f"{name} ~ {intercept} + .", data[list("abc")], weights=data.get(weights))
        assert_allclose(table.loc[name], [v := 1 / (1 - others.r2), 1, v**0.5], rtol=1e-11)


@pytest.mark.parametrize("terms", ["g", "C(g, ref='r')", "C(g, contrast='sum')", "0 + g"])
def test_gvif_is_the_ratio_of_determinants_however_the_factor_is_coded(data, terms):
    table = diagnose(f"y ~ {terms} + a + b", data).vif()
    dummies = [1.0 * (data.g == level) for level in "qr"]
    gvif = exact_gvif(dummies, [data.a, data.b])
    assert_allclose(table.iloc[0], [gvif, 2, gvif**0.25], rtol=1e-11)
    assert table.vif["a"] == pytest.approx(exact_gvif([data.a], [*dummies, data.b]), rel=1e-11)


def test_vif_is_exact_for_powers_and_products_of_calendar_years(data):
    data["t"] = 1990.0 + np.arange(240) % 30
    t, dummies = exact.rationals(data.t), [exact.rationals(1.0 * (data.g == g)) for g in "qr"]
    powers, slopes = [t, t**2, t**3], [t * dummy for dummy in dummies]
    table = diagnose("y ~ t + I(t^2) + I(t^3)", data).vif()
    assert table.vif["I(t^2)"] == pytest.approx(exact_gvif([t**2], [t, t**3]), rel=1e-10)
    table = diagnose("y ~ poly(t, 3, raw=True) + a", data).vif()
    assert table.vif.iloc[0] == pytest.approx(exact_gvif(powers, [data.a]), rel=1e-10)
    table = diagnose("y ~ t * g", data).vif()
    assert table.vif["g"] == pytest.approx(exact_gvif(dummies, [t, *slopes]), rel=1e-10)
    assert table.vif["t:g"] == pytest.approx(exact_gvif(slopes, [t, *dummies]), rel=1e-10)


def test_vif_is_exact_for_columns_that_nearly_repeat(data):
    data["b"] = data.a + 1e-10 * data.y.to_numpy()[::-1]
    expected = exact_gvif([data.a], [data.b, data.c])
    assert diagnose("y ~ a + b + c", data).vif().vif["a"] == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(("shift", "unit"), [(1.7e9, 1), (0, 2.0**-400), (0, 2.0**400)])
def test_no_origin_or_unit_changes_the_centred_measures(data, shift, unit):
    data["a"] = (data.a * 1024).round() / 1024
    plain = diagnose("y ~ a + b + g", data)
    moved = diagnose("y ~ a + b + g", data.assign(a=data.a * unit + shift))
    assert_allclose(moved.vif(), plain.vif(), rtol=1e-10)
    assert_allclose(moved.principal_axes(), plain.principal_axes(), atol=1e-10)
    assert_allclose(moved.condition_indices(True), plain.condition_indices(True), atol=1e-10)


def test_the_smallest_singular_values_of_a_cubic_in_years_are_accurate(data):
    data["t"] = 1990.0 + np.arange(240) % 30
    diagnostics = diagnose("y ~ t + I(t^2) + I(t^3)", data)
    with mpmath.workdps(80):
        gram = mpmath.matrix([[sum(int(t) ** (i + j) for t in data.t) for j in range(4)]
                              for i in range(4)])  # fmt: skip
        units = mpmath.diag([gram[i, i] ** -0.5 for i in range(4)])
        raw, scaled = (
            np.sqrt(np.array(list(mpmath.eigsy(matrix, eigvals_only=True)), float))[::-1]
            for matrix in (gram, units * gram * units)
        )
    assert diagnostics.condition_number() == pytest.approx(raw[0] / raw[-1], rel=1e-10)
    assert_allclose(diagnostics.condition_indices().singular_value, scaled, rtol=1e-10)


def test_principal_axes_rebuild_the_correlation_matrix(data):
    table = diagnose("y ~ a + b + c", data).principal_axes()
    axes = table[list("abc")]
    assert_allclose(axes.T * table.eigenvalue @ axes, data[list("abc")].corr(), atol=1e-12)
    assert table.share.sum() == pytest.approx(1)
    assert (axes.max(axis=1) == axes.abs().max(axis=1)).all()


@pytest.mark.parametrize("name", TABLES)
def test_frequency_weights_equal_repeated_rows(data, name):
    counted = diagnose("y ~ a * g + b", data, weights="w", freq="count")
    repeated = diagnose("y ~ a * g + b", data.loc[data.index.repeat(data["count"])], weights="w")
    assert_frame_equal(getattr(counted, name)(), getattr(repeated, name)(), atol=1e-10, rtol=1e-10)
    assert counted.condition_number() == pytest.approx(repeated.condition_number(), rel=1e-10)


def test_aliased_columns_are_left_out(data):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        aliased = diagnose("y ~ a + twice + g + b", data.assign(twice=2 * data.a))
    plain = diagnose("y ~ a + g + b", data)
    assert_allclose(aliased.vif().loc["twice"], [np.nan, 0, np.nan])
    assert_frame_equal(aliased.vif().drop("twice"), plain.vif(), rtol=1e-10)
    assert_frame_equal(aliased.condition_indices(), plain.condition_indices(), rtol=1e-10)
    assert_frame_equal(aliased.principal_axes(), plain.principal_axes(), rtol=1e-10)
    assert aliased.condition_number() == pytest.approx(plain.condition_number(), rel=1e-10)


def test_a_partly_aliased_term_keeps_its_other_columns(data):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        table = diagnose("y ~ a + poly(a, 2, raw=True) + b", data).vif()
    expected = exact_gvif([data.a**2], [data.a, data.b])
    assert_allclose(table.iloc[1][["vif", "df"]], [expected, 1], rtol=1e-10)


@pytest.mark.parametrize("name", TABLES)
def test_the_response_its_offset_and_the_covariance_play_no_part(data, name):
    expected = getattr(diagnose("y ~ a + g", data), name)()
    with pytest.warns(lr.ModelWarning, match="perfect"):
        perfect = diagnose("y ~ a + g", data.assign(y=2 * data.a))
    for other in (perfect, diagnose("y ~ a + g + offset(b)", data, cov="HC3")):
        assert_frame_equal(getattr(other, name)(), expected, rtol=1e-10)


def test_a_row_with_a_missing_response_is_left_out(data):
    with pytest.warns(lr.DataWarning, match="Dropped"):
        holed = diagnose("y ~ a + g", data.assign(y=data.y.where(data.index >= 9)))
    assert_frame_equal(holed.vif(), diagnose("y ~ a + g", data[9:]).vif(), rtol=1e-12)


def test_the_blocked_route_gives_the_same_gvif(data, request):
    expected = diagnose("y ~ 0 + g + a", data, weights="w").vif()
    request.getfixturevalue("small_blocks")
    assert_frame_equal(diagnose("y ~ 0 + g + a", data, weights="w").vif(), expected, rtol=1e-11)


def test_one_term_has_a_vif_of_one_and_none_has_an_empty_table(data):
    assert_allclose(diagnose("y ~ g", data).vif(), [[1, 2, 1]])
    constant = diagnose("y ~ 1", data)
    assert constant.vif().shape == (0, 3)
    assert constant.condition_number() == pytest.approx(1)
    with pytest.raises(lr.ModelError, match="no predictor"):
        constant.principal_axes()


def test_centred_axes_need_an_intercept_and_a_valid_option(data):
    with pytest.raises(lr.ModelError, match="intercept"):
        diagnose("y ~ 0 + a + b", data).principal_axes()
    with pytest.raises(lr.OptionError, match="center"):
        diagnose("y ~ a + b", data).condition_indices(center="yes")


@pytest.mark.parametrize("name", TABLES)
def test_editing_a_table_changes_nothing_in_the_fit(data, name):
    compute = getattr(diagnose("y ~ a + g", data), name)
    table = compute()
    before = table.copy()
    table.iloc[:] = 0
    assert_frame_equal(compute(), before, check_exact=True)


def test_a_predictor_named_like_a_measure_gets_a_column_of_its_own():
    names = ["share", "eigenvalue", "condition_index"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=names)
    checks = lr.ols(X, np.arange(20)).diagnostics
    axes = checks.principal_axes()
    assert list(axes) == ["eigenvalue", "share", "`share`", "`eigenvalue`", "condition_index"]
    assert_allclose(axes["eigenvalue"], np.linalg.eigvalsh(X.corr())[::-1])
    assert checks.condition_indices().columns.is_unique
