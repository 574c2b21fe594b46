import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from linreg.errors import DataError
from linreg.estimators.segmented.search import find_breaks, jump_profile
from linreg.estimators.segmented.spacing import Spacing
from tests.estimators.segmented.problems import Problem, varied

KINDS = ["hinge", "jump", "both"]


def assert_optimal(problem, count):
    breaks = problem.find(count)
    assert len(breaks) == count
    assert problem.allows(breaks)
    assert problem.rss(breaks) == pytest.approx(problem.least_rss(count), rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(200))
def test_one_break_equals_brute_force(seed):
    assert_optimal(varied(seed, KINDS[seed % 3]), 1)


@pytest.mark.parametrize("seed", range(32))
def test_jumps_equal_the_best_of_all_partitions(seed):
    assert_optimal(varied(seed, KINDS[1 + seed % 2], (15, 19), is_plain=True), 2 + seed // 2 % 2)


@pytest.mark.parametrize("seed", range(18))
def test_two_breaks_with_covariates_equal_brute_force_on_small_problems(seed):
    assert_optimal(varied(seed, KINDS[seed % 3], (14, 20), is_plain=False), 2)


@pytest.mark.parametrize("places", [[0.3137], [2e-4], [0.9998], [0.2, 0.61], [0.1, 0.5, 0.55]])
def test_a_noiseless_broken_line_gives_its_breaks_to_twelve_digits(places):
    x = np.random.default_rng(0).uniform(0, 1, 30_000)
    y = sum((-2) ** j * np.maximum(x - place, 0) for j, place in enumerate(places))
    assert_allclose(Problem(x, y).find(len(places)), places, rtol=0, atol=1e-12)


@pytest.mark.parametrize("offset", [0, 1e-9, -1e-9])
def test_a_hinge_on_or_just_beside_a_value_is_told_from_it(offset):
    x = np.linspace(0, 1, 101)
    place = x[40] + offset
    assert_allclose(Problem(x, np.abs(x - place)).find(1), place, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kind", ["jump", "both"])
def test_a_tiny_jump_is_found_beside_a_huge_one(kind):
    x = np.arange(60.0)
    assert_array_equal(Problem(x, 1e9 * (x > 20) + (x > 44), kind).find(2), [20.5, 44.5])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2, 3])
def test_neither_row_order_nor_extreme_units_move_the_breaks(kind, count):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 40, 120).astype(float)
    y = np.sin(x / 4) + rng.normal(0, 0.1, 120)
    order = rng.permutation(120)
    breaks = Problem(x, y, kind).find(count)
    shuffled = Problem(x[order], y[order], kind)
    for unit in (1, 1e-200, 1e200):
        found = find_breaks(shuffled.sorted(x=shuffled.x * unit), count, 1)
        assert_allclose(found / unit, breaks, rtol=1e-9)


@pytest.mark.parametrize("kind", KINDS)
def test_frequencies_equal_repeated_rows(kind):
    rng = np.random.default_rng(2)
    x, y, counts = rng.uniform(size=25), rng.normal(size=25), rng.integers(0, 4, 25)
    repeated = Problem(x.repeat(counts), y.repeat(counts), kind, min_size=7)
    counted = lr.segmented(
        "y ~ 1" if kind == "jump" else "y ~ x",
        {"x": x, "y": y},
        on="x",
        freq=counts,
        breaks=2,
        jump=kind != "hinge",
        min_size=7,
    )
    assert_allclose(counted.breakpoints["estimate"], repeated.find(2))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2])
def test_a_break_that_the_base_already_has_is_passed_over(kind, count):
    x = np.arange(16.0)
    y = np.abs(x - 8) + (x > 8) + np.random.default_rng(3).normal(0, 0.1, 16)
    problem = Problem(x, y, kind, Problem(x, y, kind).columns([8]).T)
    columns = problem.columns(problem.find(count))
    assert np.linalg.matrix_rank(columns) == columns.shape[1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 2])
def test_a_base_that_fits_every_value_leaves_no_place(kind, count):
    x = np.arange(8.0).repeat(3)
    problem = Problem(x, np.cos(np.arange(24)), kind, 1.0 * (x == np.arange(8)[:, None]))
    with pytest.raises(DataError, match="no place"):
        problem.find(count)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [1, 3])
def test_a_perfect_base_still_gets_allowed_breaks(kind, count):
    problem = Problem(np.arange(20.0), np.zeros(20), kind, min_size=3)
    assert problem.allows(problem.find(count))


def test_a_model_may_have_no_base_at_all():
    x = np.arange(12.0)
    problem = Problem(x, np.maximum(x - 3.5, 0) + np.cos(x), base=np.empty((0, 12)))
    assert_optimal(problem, 1)
    assert_optimal(problem, 2)


def test_a_jump_between_adjacent_floats_stays_below_the_right_one():
    x = 1 + np.arange(6) * np.finfo(float).eps
    for last in (1, 2):
        assert Problem(x, 1.0 * (x > x[last]), "jump").find(1) == x[last]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("min_size", [1, 3, 5])
def test_the_most_breaks_fit_and_one_more_is_refused(kind, min_size):
    x = np.array([0.0, 0, 1, 2, 2, 2, 3, 4, 5, 5, 6, 7])
    problem = Problem(x, np.cos(np.arange(12) ** 2), kind, min_size=min_size)
    most = Spacing(problem.sorted(), min_size).capacity(12)
    assert problem.allows(problem.find(most))
    assert not any(map(problem.allows, itertools.combinations(np.unique(x), most + 1)))
    with pytest.raises(DataError, match="Too few distinct x" if min_size == 1 else "Too few"):
        problem.find(most + 1)


@pytest.mark.parametrize(("kind", "most"), [("hinge", 298), ("jump", 299), ("both", 149)])
def test_the_most_breaks_follow_from_the_distinct_values(kind, most):
    problem = Problem(np.arange(300.0), np.zeros(300), kind)
    assert Spacing(problem.sorted(), 1).capacity(300) == most
    assert Spacing(problem.sorted(), 200).capacity(300) == 0
    assert Spacing(problem.sorted(x=np.ones(300)), 1).capacity(300) == 0


def test_a_partition_that_would_take_minutes_is_refused():
    x = np.arange(200_000.0)
    with pytest.raises(DataError, match="Round x"):
        Problem(x, np.cos(x), "jump").find(2)


@pytest.mark.parametrize("seed", range(12))
def test_a_jump_profile_equals_refitting_in_every_allowed_gap(seed):
    problem, which = varied(seed, KINDS[1 + seed % 2]), seed // 2 % 2
    breaks = problem.find(2)
    lefts, rights, rss = jump_profile(problem.sorted(), breaks, which, problem.min_size)
    values = np.unique(problem.x)
    trials = [np.where(np.arange(2) == which, value, breaks) for value in values]
    allowed = np.flatnonzero([problem.allows(trial) for trial in trials])
    assert_array_equal([lefts, rights], [values[allowed], values[allowed + 1]])
    assert_allclose(rss, [problem.rss(trials[j]) / problem.rss() for j in allowed], rtol=1e-8)


def test_a_dozen_hinges_follow_a_zigzag():
    x = np.random.default_rng(4).uniform(0, 13, 300)
    assert_allclose(Problem(x, np.abs(x % 2 - 1)).find(12), np.arange(1, 13), rtol=1e-11)


@pytest.mark.parametrize("row", [194, 195, 196])
def test_three_hinges_find_an_outlier_that_lies_between_the_nodes_of_the_grid(row):
    x = np.arange(600.0)
    y = np.random.default_rng(5).normal(size=600) + 10 * (x == row)
    problem = Problem(x, y)
    assert problem.rss(problem.find(3)) <= problem.rss([row - 1, row, row + 1]) * (1 + 1e-9)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("distance", [1e5, 1e7, 1e10])
@pytest.mark.parametrize("far", [[-1, 1], [1, 2], [-2, -1, 1, 1.5]])
@pytest.mark.parametrize("is_on_the_line", [True, False])
@pytest.mark.filterwarnings("ignore:A break lies where too few")
def test_far_values_of_x_do_not_hide_the_best_breaks(count, distance, far, is_on_the_line):
    rng = np.random.default_rng(count)
    x = np.append(rng.uniform(0, 1, 40), distance * np.array(far))
    places = np.arange(1, count + 1) / (count + 1)
    y = np.maximum(x[:, None] - places, 0) @ [4, -7, 6][:count] - x
    if not is_on_the_line:
        y[40:] = 0
    y += rng.normal(0, 0.05, len(x))

    def rss(breaks):
        """By hat functions, which are as well conditioned wherever the values lie."""
        knots = [x.min(), *breaks, x.max()]
        hats = np.array([np.interp(x, knots, unit) for unit in np.eye(count + 2)]).T
        hats /= np.linalg.norm(hats, axis=0)
        return np.sum((y - hats @ np.linalg.lstsq(hats, y, rcond=None)[0]) ** 2)

    fit = lr.segmented("y ~ x", {"x": x, "y": y}, breaks=count)
    found, values = fit.breakpoints.iloc[:, 0].to_numpy(), np.sort(x)[1:-1]
    rivals = [places, *itertools.combinations(values[:: 2 * count - 1], count)]
    for j in range(count):
        rivals += [np.sort([*np.delete(found, j), value]) for value in values]
    least = min(map(rss, filter(Problem(x, y).allows, rivals)))
    assert fit.rss <= least * (1 + 1e-13 * distance)  # the rounding of a residual out there
