"""Absorbed factors on plain arrays, against dummy variables in rational arithmetic."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects import equations
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.fixed_effects.rank import is_estimable


def layout(kind, random, n=90):
    a, b, c = (random.integers(size, size=n) for size in (14, 7, 4))
    rows = np.arange(n)
    return {
        "one": [a],
        "two": [b, a],
        "three": [b, a, c],
        "chain": [rows // 6, (rows + 1) // 6],
        "disconnected": [a, a % 3 * 3 + b % 3],
        "nested": [a, a // 3, c],
        "age, period and cohort": [b, c, b - c + 3],
        "interaction": [a, b, b % 2 * 4 + c],
        "empty levels": [2 * a, 2 * b + 1, c + 1],
        "sparse": [random.integers(size, size=n) for size in (40, 30, 20, 10)],
    }[kind]


KINDS = [
    *("one", "two", "three", "chain", "disconnected", "nested", "age, period and cohort"),
    *("interaction", "empty levels", "sparse"),
]


def absorbing(codes, weights=None):
    return AbsorbedFactors(codes, [each.max() + 1 for each in codes], weights)


def swept(factors, columns):
    return factors.within(lambda rows, exact: Pair(columns[:, rows]), len(columns))


def rational(values):
    return np.vectorize(Fraction, otypes=[object])(values)


def exact_within(dummies, weights, columns):
    """The residuals of the columns on the dummies, by elimination in fractions."""
    d, x = dummies.astype(int).astype(object), rational(columns).T
    system = (d.T * rational(weights)) @ np.hstack([d, x])
    for j in range(len(system)):
        if system[j, j]:
            row = system[j] / system[j, j]
            for i in np.flatnonzero(system[:, j]):
                system[i] -= system[i, j] * row
            system[j] = row
    return (x - d @ system[:, len(system) :]).T


@pytest.fixture(params=["factored", "iterated"])
def route(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(equations, "_FEW_LEVELS", 0)
        monkeypatch.setattr(equations, "_QUICK_STEPS", 1000)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(("spread", "gap"), [(0, 1), (1, 1), (4, 1), (0, 1e-9), (1, 1e-5)])
@pytest.mark.parametrize("kind", KINDS)
def test_every_combination_of_swept_columns_is_exact(kind, spread, gap):
    random = np.random.default_rng([KINDS.index(kind), spread])
    codes = layout(kind, random)
    weights = np.exp(spread * random.normal(size=90)).astype(np.float32).astype(float)
    factors = absorbing(codes, weights if spread else None)
    dummies = factors.indicators(codes).toarray()
    x, z, y = random.normal(size=(3, 90))
    offsets = 1e9 * dummies @ random.normal(size=dummies.shape[1])
    columns = np.array([x, x + gap * z, y + offsets, 1e9 + z * z])
    result, expected = swept(factors, columns), exact_within(dummies, weights, columns)
    found = rational(result.columns.high) + rational(result.columns.low + 0 * columns)
    for combination in [*np.eye(4, dtype=int), np.array([1, -1, 0, 0])]:
        error, size = ((combination @ each).astype(float) for each in (found - expected, expected))
        assert weights @ error**2 <= 1e-22 * (weights @ size**2)
    effects = rational(result.effects.high) + rational(result.effects.low)
    left = rational(columns) - effects @ dummies.astype(int).T.astype(object) - found
    assert np.abs(left.astype(float)).max() < 1e-12


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("spread", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_rank_estimability_and_variances_are_those_of_the_dummies(kind, spread):
    random = np.random.default_rng([KINDS.index(kind), spread])
    codes = layout(kind, random)
    weights = np.exp(spread * random.normal(size=90))
    factors = pickle.loads(pickle.dumps(absorbing(codes, weights)))
    dummies = factors.indicators(codes).toarray()
    assert (factors.rank, factors.is_rank_exact) == (np.linalg.matrix_rank(dummies), True)
    new = [np.r_[each, random.integers(each.max() + 1, size=200)] for each in codes]
    rows = factors.indicators(new).toarray()
    in_span = np.abs(rows @ np.linalg.pinv(dummies, 1e-10) @ dummies - rows).max(axis=1) < 1e-8
    assert (is_estimable(factors.null_vectors, factors.indicators(new)) == in_span).all()
    root = rows[in_span] @ np.linalg.pinv(dummies * np.sqrt(weights)[:, None], 1e-12)
    found = factors.variances([each[in_span] for each in new])
    np.testing.assert_allclose(found, (root**2).sum(axis=1), rtol=1e-10)


@pytest.mark.usefixtures("route")
def test_a_column_in_the_span_becomes_zero():
    random = np.random.default_rng(0)
    codes = layout("three", random)
    columns = np.array([0.1 * codes[0], 1e9 + codes[1] - codes[2], np.zeros(90), np.full(90, 0.3)])
    assert not swept(absorbing(codes), columns).columns.high.any()


def test_singletons_are_found_recursively_and_a_repeated_row_is_none():
    factors = absorbing([np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 2, 2])])
    assert factors.singletons().tolist() == [False, False, True, True, True, True]
    assert factors.singletons(np.arange(6) == 3).tolist() == [False] * 4 + [True] * 2


def test_factors_nested_in_the_clusters_leave_the_rank():
    a, b, c = layout("three", np.random.default_rng(0))
    factors = absorbing([a, b, c])
    assert factors.nested_in([b // 2]) == [False, True, False]
    assert factors.rank_outside([b // 2]) == 7 + 4 - 1
    assert factors.rank_outside([a, b, c]) == 1
    assert factors.rank_outside([np.arange(90)]) == factors.rank
