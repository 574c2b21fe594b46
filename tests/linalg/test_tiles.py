"""Products by tiles are the whole products, and keep a wide design's refinement small."""

import tracemalloc
from unittest import mock

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from linreg.linalg import refinement, tiles
from linreg.linalg.extended import Pair, product_roundoff
from tests.exact import promise_error, rationals
from tests.linalg.levels import ALIASED, exact_fit, panel, route


@pytest.mark.parametrize("slices", [0, 1, 2])
def test_a_tiled_product_is_within_the_roundoff_of_a_whole_one(slices, monkeypatch):
    monkeypatch.setattr(tiles, "SHORTEST_SIDE", 4)
    rng = np.random.default_rng(slices)
    a, b = np.tril(rng.normal(size=(19, 23))), np.triu(rng.normal(size=(23, 17)))
    sizes = np.ones(23)
    b[5], sizes[5] = 0, np.inf
    high, low = tiles.tiled_product(Pair(a), Pair(b), slices, sizes)
    exact = [np.array([rationals(row) for row in m]) for m in (high, low + 0 * high, a, b)]
    error = exact[0] + exact[1] - exact[2] @ exact[3]
    assert abs(error).max() < 100 * product_roundoff(23, slices)


@pytest.mark.parametrize(("seed", "right"), list(enumerate(ALIASED)))
def test_refinement_by_tiles_keeps_the_promise(seed, right, monkeypatch):
    data, keywords = panel(seed + 200, levels=6, hard=True)
    with route("dense"):
        dense = lr.ols(f"y ~ {right}", data, **keywords)
    monkeypatch.setattr(tiles, "SHORTEST_SIDE", 2)
    with route("gram"):
        fit = lr.ols(f"y ~ {right}", data, **keywords)
    assert fit.aliased == dense.aliased
    assert fit.sigma == 0 or promise_error(fit, exact_fit(fit, data, **keywords)) < 1e-10


def _disconnected(n, workers, firms, parts):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "y"])
    data["worker"] = rng.integers(workers, size=n)
    data["firm"] = rng.integers(firms // parts, size=n) * parts + data.worker % parts
    return data


def _peak_in_squares(formula, data):
    tracemalloc.start()
    try:
        fit = lr.ols(formula, data)
        return fit, tracemalloc.get_traced_memory()[1] / (8 * len(fit.coef) ** 2)
    finally:
        tracemalloc.stop()


def test_disconnected_factors_take_a_few_square_matrices(monkeypatch):
    monkeypatch.setattr(tiles, "SHORTEST_SIDE", 64)
    with route("gram"):
        fit, peak = _peak_in_squares(
            "y ~ x + C(worker) + C(firm)", _disconnected(5000, 400, 200, 4)
        )
    assert len(fit.aliased) == 3
    assert peak < 13


def test_one_large_factor_takes_two_square_matrices():
    _, peak = _peak_in_squares("y ~ x + C(worker)", _disconnected(20_000, 1500, 1, 1))
    assert peak < 2.6


def test_one_sweep_finds_the_dependent_levels_whose_pivots_rounding_has_raised():
    data = _disconnected(4000, 200, 100, 4)
    # Light rows make the last level of each part small beside all that cancels in its pivot.
    weights = np.where(data.firm >= 96, 1e-4, 1.0) * np.exp(data.x / 4)
    with (
        route("gram"),
        mock.patch.object(refinement, "cholesky", wraps=refinement.cholesky) as spy,
        mock.patch.object(refinement, "_correct", wraps=refinement._correct) as passes,
    ):
        fit = lr.ols("y ~ C(worker) + C(firm)", data, weights=weights)
    assert len(fit.aliased) == 3
    assert spy.call_count == passes.call_count
