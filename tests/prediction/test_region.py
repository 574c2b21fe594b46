"""The best point within bounds, against a grid and a general optimiser."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import optimize

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")

GRID = pd.DataFrame(itertools.product([-1, 0, 1], repeat=2), columns=["a", "b"])


def surface(y):
    return lr.ols("y ~ quadratic(a, b)", GRID.assign(y=GRID.eval(y)))


@pytest.mark.parametrize("seed", range(200))
def test_no_grid_or_optimiser_finds_a_better_point(seed):
    random, k = np.random.default_rng(seed), 2 + seed % 4
    names, slopes, half = list("abcde"[:k]), random.normal(size=k), random.normal(size=(k, k))
    curvature = [half + half.T, -half @ half.T, -np.outer(half[0], half[0])][seed % 3]
    units, origins = 10.0 ** random.integers(-6, 6, k), random.choice([0, 1e4], k)

    def height(x):
        return x @ slopes + ((x @ curvature) * x).sum(axis=-1)

    x, box = random.uniform(-1, 1, (60, k)), np.sort(random.uniform(-1.5, 1.5, (k, 2)))
    data = pd.DataFrame((x + origins) * units, columns=names).assign(y=height(x))
    fit = lr.ols(f"y ~ quadratic({', '.join(names)})", data)
    bounds = dict(zip(names, (box + origins[:, None]) * units[:, None], strict=True))
    grid = np.stack(np.meshgrid(*np.linspace(*box.T, int(2e4 ** (1 / k))).T), -1).reshape(-1, k)
    for goal, sign in (("max", 1), ("min", -1)):
        best, start = fit.optimum(goal, bounds), grid[np.argmax(sign * height(grid))]
        rival = optimize.minimize(lambda x, s=sign: -s * height(x), start, bounds=box, tol=1e-14)
        assert sign * best.value >= -rival.fun - 1e-8
        assert best.value == pytest.approx(
            height(best.point.to_numpy() / units - origins), abs=1e-8
        )
        for name, (lower, upper) in bounds.items():
            assert lower <= best.point[name] <= upper
            assert best.at_bounds.get(name) == {lower: "lower", upper: "upper"}.get(
                best.point[name]
            )


@pytest.mark.parametrize(
    ("y", "kind", "point", "at_bounds"),
    [
        ("a**2 + a - (b - 0.25)**2", "saddle", [1, 0.25], {"a": "upper"}),
        ("-a - (b - 0.25)**2", "ridge", [-1, 0.25], {"a": "lower"}),
        ("-(a + b - 1)**2", "ridge", [0.5, 0.5], {}),
        ("a - b", "plane", [1, -1], {"a": "upper", "b": "lower"}),
        ("-(a - 3)**2 - (b - a / 2)**2", "maximum", [1, 0.5], {"a": "upper"}),
    ],
)
def test_each_shape_has_its_best_point_and_the_bounds_that_hold_it(y, kind, point, at_bounds):
    best = surface(y).optimum(goal="max")
    assert (best.kind, best.at_bounds, best.inside) == (kind, at_bounds, True)
    assert_allclose(best.point, point)


def test_the_errors_are_those_of_the_stationary_point_with_the_bound_held():
    noise = np.random.default_rng(0).normal(0, 0.1, 9)
    fit = lr.ols("y ~ quadratic(a, b)", GRID.assign(y=GRID.eval("a * b - a**2 - b**2") + noise))
    assert_allclose(fit.optimum("max").se, fit.optimum().se)
    best, held = fit.optimum("max", {"a": (0.5, None)}), fit.optimum(at={"a": 0.5})
    assert_allclose([best.point.b, best.se.b, best.lower], [held.point.b, held.se.b, held.lower])
    assert "a = 0.5 (at its lower bound)" in repr(best)
    assert_allclose(lr.from_json(fit.to_json()).optimum("min").point, fit.optimum("min").point)


def test_a_predictor_without_a_square_is_set_too_and_a_flag_if_it_has_bounds():
    data = pd.concat([GRID.assign(f=0), GRID.assign(f=1)]).eval("y = b - a**2 + f + a * f")
    fit = lr.ols("y ~ a * f + b + I(a^2)", data)
    assert fit.optimum("max").point.to_dict() == pytest.approx({"a": 0.25, "b": 1})
    best = fit.optimum("max", {"f": (0, 1)})
    assert best.point.to_dict() == pytest.approx({"a": 0.5, "f": 1, "b": 1})


@pytest.mark.parametrize("seed", range(30))
def test_a_mixture_keeps_its_sum(seed):
    random = np.random.default_rng(seed)
    data = pd.DataFrame(random.dirichlet([1, 1, 1], 12), columns=list("abc"))
    fit = lr.ols("y ~ 0 + (a + b + c)^2", data.assign(y=random.normal(size=12)))
    best = fit.optimum("max", {"a": (0.1, 0.6), "b": (0, 1), "c": (0, 1)})
    grid = pd.DataFrame(itertools.product(np.arange(101) / 100, repeat=2), columns=["a", "b"])
    highest = fit.predict(grid.eval("c = 1 - a - b").query("c > -1e-9 and 0.1 <= a <= 0.6")).max()
    assert highest - 1e-9 <= best.value <= highest + 0.01
    assert best.point.sum() == pytest.approx(1)
    with pytest.raises(lr.OptionError, match="No point within the bounds has a"):
        fit.optimum("max", {"a": (0.7, 1), "b": (0.7, 1)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "best"}, "goal"),
        ({"goal": None, "bounds": {"a": (0, 1)}}, "needs goal"),
        ({"bounds": [(0, 1)]}, "is a dict"),
        ({"bounds": {"aa": (0, 1)}}, "not a predictor"),
        ({"bounds": {"a": (1, 0)}}, "lower bound of 'a'"),
        ({"bounds": {"a": (0, np.inf)}}, "two finite numbers"),
        ({"bounds": {"a": 1}}, "two finite numbers"),
        ({"bounds": {"a": (0, 1)}, "at": {"a": 0}}, "both"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(lr.LinregError, match=message):
        surface("a * b").optimum(**{"goal": "max", **options})


def test_more_than_twelve_variables_are_refused():
    X = np.random.default_rng(0).normal(size=(30, 13))
    with pytest.raises(lr.ModelError, match="at most 12 variables"):
        lr.ols(X, X[:, 0]).optimum("max")
