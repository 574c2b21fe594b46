"""The numerics of ridge, the lasso and the elastic net, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.estimators.penalized.paths import (
    fold_errors,
    leave_one_out,
    penalty_grid,
    solve_path,
)
from linreg.estimators.penalized.sample import ReducedSample

KINDS = ["plain", "duplicates", "nearly collinear", "dummies"]


def problem(n, p, kind="plain", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(p, n)) + rng.normal(size=n) + 1
    if kind == "duplicates":
        x[5], x[6], x[7], x[8] = -3 * x[2], x[3], x[2] + x[4], 2 * x[0]
    elif kind == "nearly collinear":
        x[5:9] = x[2] + rng.normal(size=(4, n)) * np.array([1e-3, 1e-6, 1e-9, 1e-12])[:, None]
    elif kind == "dummies":
        x[2:6] = np.arange(n) % 4 == np.arange(4)[:, None]
        x[6:] = rng.random((p - 6, n)) < 0.2
        x[6:, :2] = [0, 1]
    y = x[:5].T @ [1, -1, 2, -2, 0.5] + rng.normal(size=n)
    return np.vstack([x, y]), rng.uniform(0.2, 3, n)


def standardize(values, weights, intercept):
    shares = weights / weights.sum()
    centered = values - (values @ shares)[:, None]
    return centered if intercept else values, np.sqrt(centered[:-1] ** 2 @ shares), shares


def check_optimal(values, weights, free, intercept, l1_ratio, penalties=None):
    sample = ReducedSample.of_rows(values, weights, free, intercept)
    penalties = penalty_grid(sample, l1_ratio, 12) if penalties is None else penalties
    path = solve_path(sample, l1_ratio, penalties)
    rows, scales, shares = standardize(values, weights, intercept)
    residuals = rows[-1] - path.coefficients @ rows[:-1]
    b, penalty = path.coefficients * scales, penalties[:, None] * ~free
    gradient = (residuals * shares) @ rows[:-1].T / scales - penalty * (1 - l1_ratio) * b
    l1 = penalty * l1_ratio
    miss = np.where(b != 0, np.abs(gradient - l1 * np.sign(b)), np.abs(gradient) - l1)
    assert (miss.max(axis=1) < 1e-11 + 1e-13 * np.abs(b).sum(axis=1)).all()
    return path, penalties


@pytest.mark.parametrize("l1_ratio", [1, 0.3, 0])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n", "p"), [(80, 12), (15, 400)])
def test_every_solution_meets_the_optimality_conditions(n, p, kind, l1_ratio):
    values, weights = problem(n, p, kind)
    check_optimal(values, weights, np.zeros(p, bool), True, l1_ratio)
    check_optimal(values, weights, np.arange(p) < 2, False, l1_ratio)
    check_optimal(values, weights, np.arange(p) < 2, True, l1_ratio, np.array([1e-7]))


def check_any_shape(seed, least_power):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([4, 10, 30, 100]), rng.choice([9, 30, 100, 700])
    values, weights = problem(n, p, KINDS[seed % 4], seed)
    weights = weights if seed % 3 else np.ones(n)
    free, l1_ratio = np.arange(p) < rng.integers(3), rng.choice([1, 1, 0.999999, 0.5, 0.01, 0])
    for penalties in None, 10 ** rng.uniform(least_power, 0, 1):
        check_optimal(values, weights, free, rng.random() < 0.7, l1_ratio, penalties)


@pytest.mark.sweep
@pytest.mark.parametrize("least_power", [-11, -14])
@pytest.mark.parametrize("seed", range(300))
def test_the_conditions_hold_for_any_shape_and_penalty(seed, least_power):
    check_any_shape(seed, least_power)


def test_the_search_recovers_from_a_dependent_column_that_passed_for_independent():
    check_any_shape(178, least_power=-11)


@pytest.mark.parametrize("l1_ratio", [1, 0.3, 0])
@pytest.mark.parametrize(("n", "p"), [(80, 12), (15, 40)])
def test_df_is_the_trace_of_the_hat_matrix_and_mse_the_mean_square(n, p, l1_ratio):
    values, weights = problem(n, p)
    free = np.arange(p) < 2
    path, penalties = check_optimal(values, weights, free, True, l1_ratio)
    rows, scales, shares = standardize(values, weights, True)
    assert_allclose(path.mse, (rows[-1] - path.coefficients @ rows[:-1]) ** 2 @ shares, rtol=1e-8)
    for b, df, penalty in zip(path.coefficients, path.df, penalties, strict=True):
        z = (rows[:-1] / scales[:, None])[b != 0]
        products = z * shares @ z.T
        ridge = np.diag(penalty * (1 - l1_ratio) * ~free[b != 0])
        assert df == pytest.approx(np.trace(np.linalg.solve(products + ridge, products)))
    assert not l1_ratio or path.df[0] == 2 < path.df[1]


@pytest.mark.parametrize(("n", "p"), [(80, 12), (15, 400)])
def test_the_lasso_takes_the_first_duplicate_and_the_elastic_net_shares(n, p):
    values, weights = problem(n, p, "duplicates")
    lasso = check_optimal(values, weights, np.zeros(p, bool), True, 1)[0].coefficients
    assert not lasso[:, [5, 6, 8]].any()
    net = check_optimal(values, weights, np.zeros(p, bool), True, 0.5)[0].coefficients
    assert net[:, 3].any()
    assert_allclose(net[:, 3], net[:, 6], atol=1e-9)
    assert_allclose(net[:, 2], -3 * net[:, 5], atol=1e-9)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_units_and_origin_change_nothing(l1_ratio):
    values = np.round(problem(60, 9)[0] * 1024) / 1024  # so that adding 1e9 is exact
    units = np.array([1, 1e-8, 1, 1e8, 1, 1, 1, 1, 1, 1])
    moved = values * units[:, None] + np.array([1e9, 0, 1e9, 0, 0, 0, 0, 0, 0, 1e9])[:, None]
    first, second = (
        ReducedSample.of_rows(v, None, np.arange(9) < 2, True, np.arange(60) % 3)
        for v in (values, moved)
    )
    grid = penalty_grid(first, l1_ratio, 8)
    assert_allclose(penalty_grid(second, l1_ratio, 8), grid, rtol=1e-11)
    slopes = [solve_path(sample, l1_ratio, grid).coefficients for sample in (first, second)]
    assert_allclose(slopes[1] * units[:-1], slopes[0], rtol=1e-10)
    assert_allclose(*(fold_errors(s, l1_ratio, grid) for s in (first, second)), rtol=1e-10)


@pytest.mark.parametrize("l1_ratio", [1, 0])
@pytest.mark.parametrize(("intercept", "ordered"), [(True, False), (False, False), (True, True)])
@pytest.mark.parametrize(("n", "p"), [(90, 9), (18, 30)])
def test_fold_errors_are_those_of_refitting(n, p, intercept, ordered, l1_ratio):
    values, weights = problem(n, p)
    folds, free, penalties = np.arange(n) % 3, np.arange(p) < 2, np.array([1, 0.1, 0.01])
    values[[1, 7]] *= folds == 2  # constant in a training part
    sample = ReducedSample.of_rows(values, weights, free, intercept, folds)
    expected = []
    for fold in range(ordered, 3):
        used, held = folds < fold if ordered else folds != fold, folds == fold
        training = ReducedSample.of_rows(values[:, used], weights[used], free, intercept)
        rows = values[:, held] - intercept * training.means[:, None]
        errors = rows[-1] - solve_path(training, l1_ratio, penalties).coefficients @ rows[:-1]
        expected.append(np.average(errors**2, axis=1, weights=weights[held]))
    assert_allclose(fold_errors(sample, l1_ratio, penalties, ordered), expected, rtol=1e-10)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("free_count", [0, 2])
@pytest.mark.parametrize(("n", "p"), [(30, 9), (12, 20)])
def test_leave_one_out_is_that_of_refitting(n, p, free_count, intercept):
    values, weights = problem(n, p, "duplicates")
    free, penalties = np.arange(p) < free_count, np.array([10, 0.1, 1e-4])
    _, scales, shares = standardize(values, weights, intercept)
    x = np.vstack([values[:-1], np.ones((int(intercept), n))])
    ridge = np.diag(np.append(scales**2 * ~free, [0] * intercept))
    errors = np.empty((3, n))
    for k, row in np.ndindex(3, n):
        weighted = x * shares * (np.arange(n) != row)
        b = np.linalg.solve(weighted @ x.T + penalties[k] * ridge, weighted @ values[-1])
        errors[k, row] = (values[-1, row] - b @ x[:, row]) ** 2
    mean, se = leave_one_out(ReducedSample.of_rows(values, weights, free, intercept), penalties)
    assert_allclose(mean, errors @ shares, rtol=1e-8)
    assert_allclose(se**2, (errors - mean[:, None]) ** 2 @ shares / (n - 1), rtol=1e-8)


def test_frequencies_leave_one_observation_out_as_repeated_rows_do():
    values, counts = problem(900, 9)[0], np.arange(900) % 4 + 1
    free, penalties = np.arange(9) < 1, np.array([1, 0.01])
    counted = leave_one_out(
        ReducedSample.of_rows(values, counts * 1.0, free, True), penalties, counts
    )
    repeated = leave_one_out(
        ReducedSample.of_rows(values.repeat(counts, 1), None, free, True), penalties
    )
    assert_allclose(counted, repeated, rtol=1e-11)


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("p", [0, 3])
@pytest.mark.parametrize("is_free", [True, False])
def test_a_constant_response_has_no_slopes(is_free, p, l1_ratio):
    values = np.vstack([problem(20, 9)[0][:p], np.full(20, 0.1)])
    sample = ReducedSample.of_rows(values, None, np.full(p, is_free), True, np.arange(20) % 2)
    grid = penalty_grid(sample, l1_ratio, 3)
    assert not solve_path(sample, l1_ratio, grid).coefficients.any()
    assert not fold_errors(sample, l1_ratio, grid).any()
    assert not leave_one_out(sample, grid)[0].any()


def test_a_root_serves_as_well_as_the_rows_and_names_redundant_columns():
    values, weights = problem(40, 9, "duplicates")
    free, penalties = np.isin(np.arange(9), [0, 8]), np.array([0.1])
    root = standardize(values, weights, True)[0] * np.sqrt(weights)
    rows = ReducedSample.of_rows(values, weights, free, True)
    sample = ReducedSample.of_root(root, rows.means, weights.sum(), free, True)
    assert list(np.flatnonzero(sample.redundant)) == [8]
    assert_allclose(*(solve_path(s, 1, penalties).coefficients for s in (sample, rows)), rtol=1e-11)


def test_leave_one_out_passes_over_a_row_that_free_columns_fit_exactly_in_any_units():
    values, penalties = problem(30, 9)[0], np.array([1e-6, 1e-7])
    rest = ReducedSample.of_rows(values[1:, 1:].copy(), None, np.zeros(8, bool), True)
    values[0], values[-1] = np.arange(30) == 0, values[-1] * 1e100
    whole = ReducedSample.of_rows(values, None, np.arange(9) == 0, True)
    expected = np.array(leave_one_out(rest, penalties)) * 1e200
    assert_allclose(leave_one_out(whole, penalties), expected, rtol=1e-5)  # the scales differ


@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_a_vanishing_penalty_gives_least_squares_on_ill_conditioned_columns(l1_ratio):
    x, noise = np.random.default_rng(0).uniform(1, 3, (2, 60))
    values = np.vstack([x ** np.arange(1, 8)[:, None], np.sin(3 * x) + noise / 10])
    sample = ReducedSample.of_rows(values, None, np.zeros(7, bool), True)
    slopes = solve_path(sample, l1_ratio, np.array([1e-25])).coefficients[0]
    assert_allclose(slopes, lr.ols(values[:-1].T, values[-1]).coef.iloc[1:], rtol=1e-8)
