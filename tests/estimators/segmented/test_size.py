"""The search holds a large factor as codes, and a long table's sums a run at a time."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.estimators.segmented.problems import varied
from tests.estimators.segmented.test_search import KINDS, assert_optimal

FORMULAS = ["y ~ x + z + C(g)", "y ~ 0 + C(g)", "y ~ x + z:C(g)", "y ~ x:C(g) + z", "y ~ C(g) + z"]


def panel(seed, n, levels):
    rng = np.random.default_rng(seed)
    g = rng.permutation(n) % levels
    x, z = rng.normal(size=n) + np.sin(g), rng.normal(size=n)
    y = np.abs(x + 0.5) - 2 * np.maximum(x - 1, 0) + z + np.cos(g) + rng.normal(0, 0.3, n)
    weights = {"w": rng.lognormal(size=n), "f": rng.integers(1, 4, n)}
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, **weights})


@pytest.mark.filterwarnings("ignore:A break lies where too few")
@pytest.mark.parametrize("seed", range(120))
def test_a_factor_held_as_codes_gives_the_breaks_of_its_columns_written_out(seed, monkeypatch):
    rng, data = np.random.default_rng(seed), panel(seed, 200, 40)
    if rng.random() < 0.4:
        data["x"] = data["x"].round(1)
    if rng.random() < 0.3:
        data.loc[0, "x"] = 1e5
    options = {"on": "x", "breaks": 1 + seed % 3, "jump": seed % 2 == 1}
    options |= {key: key[0] for key in ("weights", "freq") if rng.random() < 0.5}
    coded = lr.segmented(FORMULAS[seed % 5], data, **options)
    monkeypatch.setattr("linreg.model.level_coordinates._MOST_GROWTH", 0)
    written = lr.segmented(FORMULAS[seed % 5], data, **options)
    assert coded.rss == pytest.approx(written.rss, rel=1e-9)
    assert_allclose(coded.breakpoints, written.breakpoints, rtol=1e-6)


def test_a_factor_that_fixes_x_leaves_no_place_for_a_break():
    data = panel(0, 2000, 50).assign(x=lambda table: np.sqrt(table["g"]))
    with pytest.raises(lr.DataError, match="no place"):
        lr.segmented("y ~ C(g)", data, on="x")


@pytest.mark.parametrize("seed", range(60))
def test_short_runs_of_rows_and_sites_give_the_optimum_too(seed, monkeypatch):
    monkeypatch.setattr("linreg.estimators.segmented.single._SITES_AT_ONCE", 1 + seed % 5)
    monkeypatch.setattr("linreg.estimators.segmented.direct._ROWS_AT_ONCE", 4)
    assert_optimal(varied(seed, KINDS[seed % 3], (14, 20), is_plain=False), 1 + seed % 2)


def peak_of(*arguments, **options):
    tracemalloc.start()
    lr.segmented(*arguments, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("breaks", [1, pytest.param(2, marks=pytest.mark.sweep)])
def test_no_array_has_a_number_for_each_row_and_level(breaks):
    data = panel(0, 50_000, 400)
    assert peak_of(FORMULAS[0], data, on="x", breaks=breaks) < 8 * 50_000 * 400 * 0.75


@pytest.mark.sweep
@pytest.mark.parametrize("jump", [False, True])
@pytest.mark.parametrize("noise", [1, 1e-6])
def test_one_break_takes_three_times_the_memory_of_the_data(jump, noise):
    X = np.random.default_rng(0).normal(size=(1_000_000, 6))
    X[:, 5] = np.abs(X[:, 0]) + jump * (X[:, 0] > 0) + noise * X[:, 5]
    data = pd.DataFrame(X, columns=list("abcdey"))
    assert peak_of("y ~ a + b + c + d + e", data, on="a", jump=jump) < 3 * X.nbytes
