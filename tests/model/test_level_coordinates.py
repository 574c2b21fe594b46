"""What is computed from a fit with a large factor equals what its written-out columns give."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import linreg as lr
from linreg.model.level_coordinates import level_coordinates
from tests.linalg.levels import ALIASED, FULL_RANK, ROUTES, panel, route


def _statistics(formula, data, keywords):
    fit = lr.ols(formula, data, **keywords)
    many = np.arange(len(data)) % 97 * 2
    found = {"residuals": fit.residuals, "influence": fit.diagnostics.influence()}
    found |= {f"anova {kind}": fit.anova(kind) for kind in (1, 2)}
    for i, cov in enumerate(
        ["classical", "HC1", "HC3", *map(lr.Cluster, (data.g, data.h, many, [many, data.g]))]
    ):
        try:
            robust = fit.with_cov(cov)
        except lr.ModelError:  # a row of leverage 1, which both routes must find
            continue
        found[f"se {i}"], found[f"vcov {i}"] = robust.se, robust.vcov
        found[f"intervals {i}"] = robust.predict(data, interval="confidence")[["fit", "se"]]
        found[f"F {i}"] = robust.test().statistic
    found["condition"] = fit.diagnostics.condition_number()
    return {name: np.asarray(values, dtype=float) for name, values in found.items()}


@pytest.mark.parametrize(("seed", "right"), list(enumerate(FULL_RANK + ALIASED)))
@pytest.mark.filterwarnings("ignore:The standard error and limits are NaN")
def test_statistics_equal_those_of_dense_columns(seed, right):
    data, _ = panel(seed, n=300)
    rng = np.random.default_rng(seed)
    keywords = {
        "weights": rng.uniform(0.2, 5, 300) if seed % 2 else None,
        "freq": rng.integers(1, 4, 300) if seed % 3 == 0 else None,
    }
    with route("dense"):
        expected = _statistics(f"y ~ {right}", data, keywords)
    with route("absorbed"):
        found = _statistics(f"y ~ {right}", data, keywords)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        floor = 1e-11 * np.abs(np.nan_to_num(values)).max() + 1e-25
        assert_allclose(found[name], values, rtol=1e-8, atol=floor, err_msg=name)


@pytest.mark.parametrize("right", ["x + g + z", "level + x + g", "region + g"])
def test_the_axes_are_orthonormal_and_hold_the_levels(right):
    with route("absorbed"):
        state = lr.ols(f"y ~ {right}", panel(1, n=1500, levels=250)[0])._state
    axes = level_coordinates(state)
    turn = axes.to_whitened(np.eye(axes.size))
    assert_allclose(turn @ turn.T, np.eye(state.rank), atol=1e-12)
    levels = state.solution.factor.triangle[state.is_kept][:, axes.family] * axes.scales
    assert_allclose(turn[:, : len(axes.family)], levels, atol=1e-12)


def test_rows_alone_in_their_level_and_rows_far_out_have_the_dense_influence():
    data, _ = panel(2)
    data.loc[[50, 51, 52], "g"] = ["a first level", "single", "twice over"]
    data.loc[60, "x"] = 1e5
    freq = np.where(data.index == 52, 2, 1)
    tables = []
    for name in ("dense", "absorbed"):
        with route(name):
            tables.append(lr.ols("y ~ x + g", data, freq=freq).diagnostics.influence())
    assert list(tables[1].index[tables[1].leverage == 1]) == [50, 51]
    assert_frame_equal(*tables, rtol=1e-8, atol=1e-12)


def test_a_prediction_that_breaks_a_dependency_is_nan():
    data, _ = panel(3)
    new = data.assign(level=data.level + (data.index == 5))
    with route("absorbed"):
        fit = lr.ols("y ~ level + g", data)
        with pytest.warns(lr.PredictionWarning):
            assert list(np.flatnonzero(fit.predict(new).isna())) == [5]


@pytest.mark.parametrize("right", ["x + g", "0 + g + x", "level + g"])
def test_a_wide_design_has_the_condition_number_of_its_matrix(right):
    data, _ = panel(5, n=1500, levels=250)
    with route("absorbed"):
        fit = lr.ols(f"y ~ {right}", data)
    matrix = fit.design.transform(data).drop(columns=fit.aliased)
    assert fit.diagnostics.condition_number() == pytest.approx(np.linalg.cond(matrix), rel=1e-9)


def test_a_wide_robust_f_is_the_wald_statistic_or_nan_if_that_has_no_variance():
    data, _ = panel(6, n=1500, levels=250)
    fit = lr.ols("y ~ x + g", data, cov="HC1")
    coef, vcov = fit.coef.to_numpy()[1:], fit.vcov.to_numpy()[1:, 1:]
    assert fit.test().statistic == pytest.approx(coef @ np.linalg.solve(vcov, coef) / 250)
    data.loc[[0, 1, 2], "g"] = ["one", "only", "single"]
    with pytest.warns(lr.ModelWarning, match="leverage 1"):
        assert np.isnan(lr.ols("y ~ x + g", data, cov="HC1").test().statistic)


@pytest.mark.parametrize("name", ["dense", *ROUTES])
@pytest.mark.parametrize("seed", range(6))
def test_two_close_rows_with_a_line_of_their_own_have_leverage_one(seed, name):
    rng = np.random.default_rng(seed)
    g = np.append(rng.integers(1, 6, 100), [0, 0, 6, 6])
    x = rng.normal(size=104) + 300 * rng.normal(size=7)[g]
    with route(name):
        fit = lr.ols("y ~ C(g) * x", {"y": rng.normal(size=104), "x": x, "g": g})
        residuals = fit.diagnostics.influence()["std_residual"]
    assert np.flatnonzero(residuals.isna()).tolist() == [100, 101, 102, 103]


def test_an_array_of_every_level_for_every_row_is_refused_past_a_size(monkeypatch):
    monkeypatch.setattr("linreg.data.rows._MOST_HELD_CELLS", 10_000)
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=4000), "x": rng.normal(size=4000), "g": np.arange(4000) % 100}
    with pytest.raises(lr.ModelError, match="101 numbers for each of 4,000 rows"):
        lr.ols("y ~ x + C(g)", data).diagnostics.dfbetas()
    assert lr.segmented("y ~ x + C(g)", data, on="x").nobs == 4000


@pytest.mark.parametrize(("seed", "right"), list(enumerate(FULL_RANK + ALIASED)))
def test_hac_errors_and_m_estimates_are_those_of_dense_columns(seed, right):
    data, keywords = panel(seed, levels=6)
    found = []
    for name in ("dense", "absorbed"):
        with route(name):
            fit = lr.ols(f"y ~ {right}", data, **keywords)
            robust = lr.rlm(f"y ~ {right}", data, **keywords)
            errors = [fit.with_cov(lr.HAC(lags)).se for lags in (0, 3, 200)]
            found.append([*errors, robust.coef, robust.se])
    assert_allclose(*found, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize(("seed", "right"), list(enumerate(FULL_RANK + ALIASED)))
@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
def test_quantiles_and_mm_estimates_are_those_of_dense_columns(seed, right):
    data, keywords = panel(seed, n=600, levels=4)
    found = []
    for name in ("dense", "absorbed"):
        with route(name):
            fits = [lr.quantreg(f"y ~ {right}", data, q=0.4, **keywords)]
            if right in ("x + z + g", "level + x + g"):
                fits.append(lr.rlm(f"y ~ {right}", data, method="mm", **keywords))
            found.append([each for fit in fits for each in (fit.coef, fit.se)])
    assert_allclose(*found, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("cov", ["HC1", "HC3"])
@pytest.mark.parametrize("unit", [1.0, 1e-60, 1e60])
def test_a_line_for_each_of_many_levels_has_the_dense_sandwich(cov, unit):
    rng = np.random.default_rng(0)
    n, g = 4000, np.arange(4000) % 120
    data = {"y": rng.normal(size=n) * (1 + g), "x": (rng.normal(size=n) + g / 30) * unit, "g": g}
    keywords = {"cov": cov, "weights": rng.uniform(0.2, 5, n), "freq": rng.integers(1, 4, n)}
    found = lr.ols("y ~ C(g) * x", data, **keywords).se
    with route("dense"):
        assert_allclose(found, lr.ols("y ~ C(g) * x", data, **keywords).se, rtol=1e-11)


def test_the_bisquare_recovers_a_level_that_one_outlier_drags_away():
    data, _ = panel(1)
    data.loc[3, "y"] = 1e9
    found = []
    for name in ("dense", "absorbed"):
        with route(name):
            found.append(lr.rlm("y ~ x + g", data, loss="bisquare").coef)
    assert abs(found[1]).max() < 10
    assert_allclose(*found, atol=1e-7)


@pytest.mark.parametrize(
    "what", ["HAC", "rlm", "cross_validate", pytest.param("quantreg", marks=pytest.mark.sweep)]
)
def test_no_array_of_every_level_for_every_row_is_held(what):
    rng = np.random.default_rng(0)
    n, formula = 60_000, "y ~ x + C(g)"
    data = {"y": rng.normal(size=n), "x": rng.normal(size=n), "g": np.arange(n) % 400}
    tracemalloc.start()
    try:
        if what == "rlm":
            lr.rlm(formula, data)
        elif what == "quantreg":
            lr.quantreg(formula, data, q=0.4321)
        elif what == "HAC":
            lr.ols(formula, data, cov=lr.HAC())
        else:
            lr.cross_validate(lr.ols(formula, data), 3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * n * 400 / 4
