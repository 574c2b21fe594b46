"""What takes in an effect nested in the clusters has no error, and all else keeps its own."""

import pickle
import warnings
from pathlib import Path

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg

import linreg as lr
from tests.linalg.levels import route

BY_FIRM = lr.Cluster("firm")


def panel(firms=40, years=6, seed=0):
    rng = np.random.default_rng(seed)
    firm, year = np.divmod(np.arange(firms * years), years)
    x, z, noise = rng.normal(size=(3, len(firm)))
    table = pd.DataFrame({"firm": firm, "year": year, "state": firm // 4, "x": x, "z": z})
    return table.assign(
        y=x + noise,
        size=rng.normal(size=firms)[firm],
        arm=np.where(firm % 2, "treated", "control"),
        sector=np.where(firm == 7, "own", np.array(list("abc"))[firm % 3]),
        one=(firm == 3) * 1,
        rest=(firm != 3) * 1,
        coded=(firm == 3) * 5 - 2,
        two=(firm < 2) * 1,
        post=(year > 2) * 1,
        w=rng.uniform(0.5, 4, len(firm)),
    )


@pytest.fixture
def data():
    return panel()


def quietly(function, *args, **options):
    with warnings.catch_warnings(action="ignore", category=lr.LinregWarning):
        return function(*args, **options)


def takes_in_nested(matrix, ways, weights):
    """By definition: whether it moves with some vector of the span that one cluster holds."""
    nested = [linalg.null_space(matrix[way != g], 1e-10) for way in ways for g in set(way)]
    return np.abs(weights @ np.hstack(nested)).max(axis=1, initial=0) > 1e-8


def in_chunks(formula, data, **options):
    shuffled = data.sample(frac=1, random_state=0)
    chunks = [shuffled[start : start + 37] for start in range(0, len(data), 37)]
    return lr.ols_stream(formula, chunks, **options)


def by_codes(formula, data, **options):
    with route("absorbed"):
        return lr.ols(formula, data, **options)


ROUTES = {
    "memory": lr.ols,
    "codes": by_codes,
    "stream": in_chunks,
    "dask": lambda f, data, **options: lr.ols(f, dd.from_pandas(data, npartitions=2), **options),
    "json": lambda *args, **options: lr.from_json(lr.ols(*args, **options).to_json()),
    "pickle": lambda *args, **options: pickle.loads(pickle.dumps(lr.ols(*args, **options))),
}
MODELS = [
    ("x + C(firm)", ["firm"]),
    ("0 + C(year) + C(firm) + x", ["firm"]),
    ("C(firm, contrast='sum') + x", ["state"]),
    ("x + C(state, contrast='helmert')", ["year", "state"]),
    ("x + C(firm) + C(year)", ["firm", "year"]),
    ("z + x * C(state)", ["state"]),
    ("z + x:C(state)", ["state"]),
    ("x + C(state):C(post)", ["state"]),
    ("x + C(state)", ["firm"]),
    ("x + arm * C(year) + size", ["firm"]),
    ("x + sector", ["firm"]),
    ("x + C(sector, ref='own')", ["firm"]),
    ("x + one * post", ["firm"]),
    ("x + rest * post", ["firm"]),
    ("x * coded + z", ["firm"]),
    ("x + I(firm != 3)", ["firm"]),
    ("x + two * C(year)", ["firm"]),
    ("x + poly(state, 9)", ["state"]),
    ("0 + C(post) + x + poly(state, 9)", ["state"]),
    ("x + poly(year, 5) + C(state)", ["state", "year"]),
    ("x + I(state < 2) + I(state < 3)", ["state"]),
    ("x + C(state > 0)", ["state"]),
    ("x + one:post + C(firm) + C(year)", ["firm"]),
]


@pytest.mark.parametrize("how", ROUTES)
@pytest.mark.parametrize(("right", "by"), MODELS)
def test_errors_are_nan_just_where_a_nested_effect_enters(data, right, by, how):
    options = {"cov": lr.Cluster(by), "weights": "w" if len(right) % 2 else None}
    fit = quietly(ROUTES[how], f"y ~ {right}", data, **options)
    matrix, ways = fit.design.transform(data).to_numpy(), [data[way].to_numpy() for way in by]
    expected = takes_in_nested(matrix, ways, np.eye(matrix.shape[1]))
    vcov = fit.vcov.to_numpy()
    assert (np.isnan(vcov) == (expected | expected[:, None])).all()
    assert (fit.se.isna() == (expected | (vcov.diagonal() < 0))).all()
    assert_allclose(fit.se, quietly(lr.ols, f"y ~ {right}", data, **options).se, rtol=1e-9)
    se = quietly(fit.predict, data, interval="confidence").se
    is_negative = np.einsum("ij,jk,ik->i", matrix, np.nan_to_num(vcov), matrix) < 0
    assert (se.isna() == takes_in_nested(matrix, ways, matrix) | is_negative).all()


@pytest.mark.parametrize("how", ROUTES)
@pytest.mark.parametrize("by", ["firm", "state"])
def test_fixed_effects_lose_every_test_and_slopes_keep_theirs(data, by, how):
    fit = ROUTES[how]("y ~ x + C(firm) + C(year)", data, cov=lr.Cluster(by))  # with no warning
    kept = ["x", *(f"year[{year}]" for year in range(1, 6))]
    assert list(fit.tidy().dropna().index) == list(fit.conf_int().dropna().index) == kept
    assert fit.coef.notna().all()
    for hypothesis in ([], ["firm[1] = firm[2]"], ["x = 0", "firm[1] = 0"], ["C(firm)"]):
        test = fit.test(*hypothesis)
        assert np.isnan(test.p_value)
        assert "nested within the clusters" in test.note
    assert fit.test("x = 1", "year[1] = year[2]").p_value > 0
    assert fit.effect("x").se.item() == pytest.approx(fit.se["x"])
    with pytest.warns(lr.ModelWarning, match=r"F is NaN for C\(firm\)"):
        assert list(fit.anova(2).f.dropna().index) == ["x", "C(year)"]
    with pytest.warns(lr.PredictionWarning, match="nested within the clusters"):
        firms, years = fit.means("firm"), fit.means("year")
    assert firms.se.isna().all()
    assert years.se.isna().all()
    assert years.pairs().se.iloc[0] == pytest.approx(fit.se["year[1]"])
    for options in ({}, {"control": 0}, {"adjust": "holm"}):
        with pytest.warns(lr.PredictionWarning, match="nested within the clusters"):
            pairs = firms.pairs(**options)
        assert list(pairs.dropna(axis=1, how="all")) == ["estimate"]
    with pytest.warns(lr.PredictionWarning, match="NaN for 3 of 3 estimates"):
        found = fit.predict(data[:3], interval="prediction")
    assert list(found.dropna(axis=1, how="all")) == ["fit", "extrapolated"]


def test_two_periods_give_the_errors_of_first_differences():
    data = panel(firms=500, years=2)
    changes = data[["y", "x"]].diff()[data.year == 1]
    within = lr.ols("y ~ x + C(firm) + C(year)", data, cov=BY_FIRM)
    differenced = lr.ols("y ~ x", changes, cov="HC0")
    correction = (1000 - 1) / (1000 - 3) * 500 / 499
    assert within.se["x"] == pytest.approx(differenced.se["x"] * correction**0.5, rel=1e-10)
    assert within.df_resid == 498


def test_a_treatment_given_to_whole_clusters_keeps_its_error(data):
    data["y"] = (data.y > 1) * (data.arm == "treated")  # so the controls' residuals are all zero
    fit = quietly(lr.ols, "y ~ arm", data, cov=BY_FIRM)
    totals = fit.residuals.groupby(data.firm).sum()
    expected = np.sqrt((totals**2).sum() * 40 / 39 * 239 / 238) / 120
    assert fit.se["arm[treated]"] == pytest.approx(expected)


def test_a_single_treated_cluster_is_reported_even_beside_fixed_effects(data):
    with pytest.warns(lr.ModelWarning, match="no variance for one:post, so .* one cluster"):
        lr.ols("y ~ x + one:post + C(firm) + C(year)", data, cov=BY_FIRM)


def test_indicators_made_by_hand_are_nested_too(data):
    dummies = pd.get_dummies(data.firm, prefix="firm", drop_first=True, dtype=float)
    with pytest.warns(lr.ModelWarning, match="nested within the clusters"):
        fit = lr.ols(dummies.assign(x=data.x), data.y, cov=lr.Cluster(data.firm))
    assert list(fit.se.dropna().index) == ["x"]


def test_a_term_that_the_firms_determine_is_aliased_and_changes_no_other_error(data):
    fit = quietly(lr.ols, "y ~ size + x + C(firm)", data, cov=BY_FIRM)
    assert_allclose(fit.se.drop("size"), lr.ols("y ~ x + C(firm)", data, cov=BY_FIRM).se)
    lines = str(fit.summary(fold=False)).splitlines()
    assert not [line for line in lines if line.startswith(("firm[", "size")) and "NaN" in line]


def test_a_contour_needs_no_errors_and_says_nothing_of_them(data):
    fit = lr.ols("y ~ x + z + C(firm)", data, cov=BY_FIRM)
    ax = fit.plot.contour("x", "z")
    plt.close(ax.figure)
    assert ax.collections


def test_frequencies_equal_repeated_rows(data):
    data["n"] = 1 + data.index % 3
    counted = lr.ols("y ~ x + C(firm)", data, freq="n", cov=BY_FIRM)
    repeated = lr.ols("y ~ x + C(firm)", data.loc[data.index.repeat(data.n)], cov=BY_FIRM)
    assert_allclose(counted.se, repeated.se)


@pytest.mark.parametrize("order", ["{} + C(firm)", "C(firm) + {}"])
@pytest.mark.parametrize("slopes", ["t + I(t^2) + I(t^3)", "x + near", "tiny + huge"])
def test_slopes_keep_their_errors_however_ill_conditioned(data, order, slopes):
    data = data.assign(t=1.7e9 + data.x, near=data.x + 1e-9 * data.z)
    data = data.assign(tiny=1e-100 * data.x, huge=1e100 * data.z)
    fit = quietly(lr.ols, "y ~ " + order.format(slopes), data, cov=BY_FIRM)
    assert list(fit.se.drop("Intercept").dropna().index) == slopes.split(" + ")


def test_raw_units_keep_what_is_nested_without_the_rows(data):
    formula, data = "y ~ z + x:C(state) + C(state)", data.assign(x=data.x + 3)
    centred = in_chunks(formula, data, cov=lr.Cluster("state"), center=True)
    assert_allclose(centred.uncentered().se, lr.ols(formula, data, cov=lr.Cluster("state")).se)


@pytest.mark.parametrize(
    ("name", "kept", "saved"),
    [
        ("own", ["x"], 0.2767492252077129),
        ("coarser", ["x"], 0.30108093631390365),
        ("two-way", ["x"], 0.39215834900989766),
        ("not-nested", ["Intercept", "x", "arm[1]"], 0.1661644023400486),
    ],
)
def test_a_file_of_format_1_keeps_the_errors_that_meant_something(name, kept, saved):
    path = Path(__file__).parents[1] / "stored" / "format_1" / "panels" / f"{name}.json"
    fit = lr.from_json(path.read_text())
    assert list(fit.se.dropna().index) == kept
    assert fit.se["x"] == pytest.approx(saved, rel=1e-10)
    assert_allclose(lr.from_json(fit.to_json()).se, fit.se)


def test_another_covariance_gives_the_errors_back(data):
    assert lr.ols("y ~ x + C(firm)", data, cov=BY_FIRM).with_cov("HC1").se.notna().all()


def test_groups_and_windows_have_the_errors_of_single_fits_and_no_warning(data):
    formula, data = "y ~ x + C(firm)", data.sort_values("year", kind="stable")
    single = lr.ols(formula, data[120:], cov=BY_FIRM).se
    assert_allclose(lr.ols_by(formula, data, "post", cov=BY_FIRM).se.iloc[-1], single)
    assert_allclose(lr.rolling(formula, data[115:], window=120, cov=BY_FIRM).se.iloc[-1], single)


def test_a_break_keeps_its_error_beside_nested_effects(data):
    data["y"] += 4 * np.maximum(data.x, 0)
    fit = lr.segmented("y ~ x + C(state)", data, on="x", cov=lr.Cluster("state"))
    assert fit.breakpoints.se.item() > 0
    segments = quietly(fit.segments)
    assert segments.slope_se.notna().all()
    assert segments.intercept_se.isna().all()


@pytest.mark.parametrize("right", ["x", "x + I(x^3)"])
def test_calibration_has_no_limits_without_a_band(data, right):
    fit = lr.ols(f"y ~ {right} + C(firm)", data, cov=BY_FIRM)
    with pytest.warns(lr.PredictionWarning, match="nested within the clusters"):
        found = fit.inverse_predict(0.0, at={"firm": 1})
    assert found.estimate.notna().all()
    assert found[["lower", "upper"]].isna().all(axis=None)


@pytest.fixture
def negative():
    """A fit whose errors cancel within each row and column of a table, but not within its cells."""
    a, b, x = np.array(np.meshgrid(range(4), range(4), [-1.0, 1.0])).reshape(3, -1)
    y = (1 + x) * (-1) ** (a + b) + 0.1 * np.sin(a) + x
    data = pd.DataFrame({"a": a, "b": b, "x": x, "y": y})
    return quietly(lr.ols, "y ~ x", data, cov=lr.Cluster(["a", "b"]))


@pytest.mark.parametrize(
    "call",
    [
        lambda fit: fit.predict({"x": 1}, interval="confidence"),
        lambda fit: fit.predict({"x": 1}, interval="prediction"),
        lambda fit: fit.means("x", at={"x": [1]}),
        lambda fit: fit.means("x", at={"x": [0, 1]}).pairs(),
        lambda fit: fit.effect("x"),
        lambda fit: fit.inverse_predict(1.0),
    ],
)
def test_a_negative_two_way_variance_is_never_passed_over(negative, call):
    with pytest.warns(lr.PredictionWarning, match="two-way clusters is zero or negative"):
        assert call(negative)[["lower", "upper"]].isna().all(axis=None)


def test_a_band_that_cannot_be_drawn_is_reported(negative, data):
    for fit in (negative, lr.ols("y ~ x + C(firm)", data, cov=BY_FIRM)):
        with pytest.warns(lr.PredictionWarning, match="limits are NaN"):
            plt.close(fit.plot.curve("x").figure)
