"""The accuracy promise where rounding errors add up: many rows of few distinct values.

A BLAS that keeps one running total over the rows fails these unless linreg cuts up its sums.
"""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.exact import least_squares, promise_error

PROMISE = 1e-10


def repeated_rows(seed, length):
    """A table of repeats of 40 rows with two correlated columns, and its exact fit."""
    rng = np.random.default_rng(seed)
    count = 40
    a = rng.choice([0.1, 0.7], count)
    b = a + 10 ** rng.uniform(-2.2, -0.5) * rng.choice([-0.3, 0.4], count)
    y = a * rng.choice([0, 3]) + rng.choice([-0.3, 0.1, 0.9], count) * 10 ** rng.uniform(-2, 0)
    shuffled, periodic = rng.integers(count, size=length), np.arange(length) % count
    rows = [shuffled, np.sort(shuffled), periodic][seed % 3]
    exact = least_squares([np.ones(count), a, b], y, 1.0 * np.bincount(rows), length)
    return pd.DataFrame({"a": a[rows], "b": b[rows], "y": y[rows]}), exact


@pytest.mark.parametrize("length", [250, 5000, 40_000, 400_000])
@pytest.mark.parametrize("seed", range(15))
def test_each_solver_and_a_stream_keep_the_promise(seed, length):
    data, exact = repeated_rows(seed, length)
    for solver in ("auto", "qr"):
        assert promise_error(lr.ols("y ~ .", data, solver=solver), exact) < PROMISE
    assert promise_error(lr.ols_stream("y ~ .", [data]), exact) < PROMISE


def test_a_wide_design_keeps_the_promise():
    rng = np.random.default_rng(0)
    X = rng.choice([0.1, 0.7], (150, 1)) + 0.2 * rng.choice([-0.3, 0.4], (150, 55))
    y, rows = X[:, 0] + rng.choice([-0.3, 0.9], 150), np.arange(150).repeat(300)
    once = lr.ols(X, y, freq=np.full(150, 300))
    fit = lr.ols(X[rows], y[rows])
    assert (abs(fit.coef - once.coef) < PROMISE * np.maximum(abs(once.coef), once.se)).all()
    assert_allclose(fit.se, once.se, rtol=PROMISE)


def assert_within_promise(fits, exact):
    for coef, se in zip(fits.coef.to_numpy()[-2:], fits.se.to_numpy()[-2:], strict=True):
        for found, right, error in zip(coef, exact.coef, exact.se, strict=True):
            assert abs(Fraction(found) - right) < PROMISE * max(abs(right), error)
        assert_allclose(se, exact.se, rtol=PROMISE)


@pytest.mark.parametrize("length", [5000, 40_000])
@pytest.mark.parametrize("seed", range(15))
def test_long_groups_and_windows_keep_the_promise(seed, length):
    data, exact = repeated_rows(seed, length)
    twice = pd.concat([data.assign(g=0), data.assign(g=1)], ignore_index=True)
    assert_within_promise(lr.ols_by("y ~ a + b", twice, by="g"), exact)
    # Each window that goes round the table holds the same rows.
    assert_within_promise(lr.rolling("y ~ a + b", twice[: length + 9], window=length), exact)
