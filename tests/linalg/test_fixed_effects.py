"""Absorbed factors on plain arrays, against dummy variables in rational arithmetic."""

import pickle
from fractions import Fraction

import numpy as np
import pytest

import linreg as lr
from linreg.linalg.extended import Pair
from linreg.linalg.fixed_effects import equations, rank
from linreg.linalg.fixed_effects.factors import AbsorbedFactors
from linreg.linalg.fixed_effects.rank import is_estimable
from linreg.linalg.fixed_effects.summing import level_sums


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
        "constant": [2 * a, 0 * b + 1, 0 * c],
        "sparse": [random.integers(size, size=n) for size in (38, 26, 18, 8)],
    }[kind]


KINDS = [
    *("one", "two", "three", "chain", "disconnected", "nested", "age, period and cohort"),
    *("interaction", "empty levels", "sparse", "constant"),
]


def absorbing(codes, weights=None):
    return AbsorbedFactors(codes, [each.max() + 1 for each in codes], weights)


def swept(factors, columns):
    return factors.within(lambda rows, exact: Pair(columns[:, rows]), len(columns))


def rational(values):
    return np.vectorize(Fraction, otypes=[object])(values)


def exact_within(dummies, weights, columns):
    """The residuals of the columns on the dummies, refined in fractions to 30 digits."""
    root = np.sqrt(weights)[:, None]
    inverse = np.linalg.pinv(dummies * root, 1e-12)
    ones, left, weights = np.argwhere(dummies), rational(columns).T, rational(weights)[:, None]
    for _ in range(8):
        sums = np.zeros((dummies.shape[1], len(columns)), dtype=object)
        np.add.at(sums, ones[:, 1], (left * weights)[ones[:, 0]])
        step = rational(inverse @ (inverse.T @ sums.astype(float)))
        np.subtract.at(left, ones[:, 0], step[ones[:, 1]])
        if np.abs(sums).max() < 1e-30:
            return left.T
    raise AssertionError("the reference did not converge")


@pytest.fixture(params=["factored", "iterated"])
def route(request, monkeypatch):
    if request.param == "iterated":
        monkeypatch.setattr(rank, "_MOST_DENSE_LEVELS", 0)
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
    parts = zip(factors.split(effects), codes, strict=True)
    left = rational(columns) - sum(part[:, each] for part, each in parts) - found
    assert np.abs(left.astype(float)).max() < 1e-12


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("spread", [0, 1, 3])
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
    assert factors.rank_outside(factors.nested_in([b // 2])) == 7 + 4 - 1
    assert factors.rank_outside(factors.nested_in([a, b, c])) == 1
    assert factors.rank_outside(factors.nested_in([np.arange(90)])) == factors.rank


def hard_layout(kind, random, n=20_000):
    rows, firms = np.arange(n), random.integers(1000, size=n)
    tail = (rows + 1) // 2 - 2001
    return {
        "chain": [rows // 2, (rows + 1) // 2],
        "chain and years": [rows // 4, (rows + 1) // 4, firms % 10],
        "well connected": [rows // 8, firms, rows % 8],
        "two crowded factors": [rows // 40, firms % 400, random.integers(300, size=n)],
        "barely connected": [rows // 2, random.integers(12_000, size=n)],
        "a long tail": [rows // 2, np.where(rows < 10_000, random.integers(3000, size=n), tail)],
        "one bridge": [rows // 4, firms + 1000 * (rows > n // 2)],
        "trade": [rows // 8, rows // 400 * 8 + rows % 8, rows // 8 % 50 * 8 + rows % 8],
    }[kind]


@pytest.mark.parametrize(("spread", "scale"), [(0, 1), (2, 1), (0, 2.0**600), (1, 2.0**-600)])
@pytest.mark.parametrize(
    "kind",
    [
        "chain",
        "chain and years",
        "well connected",
        "two crowded factors",
        "barely connected",
        "a long tail",
        "one bridge",
        "trade",
    ],
)
def test_many_levels_keep_the_promise_however_they_are_connected(kind, spread, scale):
    """Each row comes twice, with opposite noise, so the noise is the exact within transform."""
    random = np.random.default_rng(0)
    codes = [np.repeat(each, 2) for each in hard_layout(kind, random)]
    weights = np.repeat(np.exp(spread * random.normal(size=20_000)), 2)
    noise = np.kron(random.integers(-4096, 4096, (2, 20_000)), [1, -1]) / 4096
    drifts = (random.integers(-3, 9, (2, each.max() + 1)).cumsum(axis=1)[:, each] for each in codes)
    columns = noise + (1e9 + sum(drifts)) * [[1], [0]]
    found = swept(absorbing(codes, weights), columns * scale).columns.high / scale
    assert ((found - noise) ** 2 @ weights <= 1e-22 * (noise**2 @ weights)).all()


@pytest.mark.parametrize("dense_levels", [0, 2000])
def test_dependencies_among_three_factors_are_counted(dense_levels, monkeypatch):
    monkeypatch.setattr(rank, "_MOST_DENSE_LEVELS", dense_levels)
    factors = absorbing(hard_layout("trade", np.random.default_rng(0)))
    # All the two-way interactions of 50 exporters, 50 importers and 8 years.
    assert (factors.rank, factors.is_rank_exact) == (50 * 50 * 8 - 49 * 49 * 7, True)


def test_too_many_dependencies_give_a_bound_and_no_variances(monkeypatch):
    monkeypatch.setattr(rank, "_MOST_DENSE_LEVELS", 0)
    monkeypatch.setattr(rank, "_MOST_WORK", 0)
    codes = hard_layout("trade", np.random.default_rng(0))
    factors = absorbing(codes)
    assert not factors.is_rank_exact
    assert factors.rank > 50 * 50 * 8 - 49 * 49 * 7
    assert is_estimable(factors.null_vectors, factors.indicators(codes)).all()
    with pytest.raises(lr.ModelError, match="Leverages are out of reach"):
        factors.variances(codes)


def test_every_row_of_a_chain_has_leverage_one():
    rows = np.arange(4000)
    codes = [rows // 2, (rows + 1) // 2]
    np.testing.assert_allclose(absorbing(codes).variances(codes), 1, rtol=1e-10)


def test_failure_to_converge_is_an_error(monkeypatch):
    monkeypatch.setattr(equations, "MOST_ENTRIES", 0)
    monkeypatch.setattr(equations, "_MOST_STEPS", 50)
    monkeypatch.setattr(equations, "forest_preconditioner", lambda *_: None)
    random = np.random.default_rng(0)
    codes = [np.repeat(each, 2) for each in hard_layout("chain", random)]
    with pytest.raises(lr.ModelError, match="did not converge"):
        swept(absorbing(codes), random.normal(size=(1, 40_000)))


@pytest.mark.parametrize("weight", [1, 1e-4, 1e-8, 1e-10, 1e-30])
def test_a_single_link_of_slight_weight_is_not_overlooked(weight):
    random, rows = np.random.default_rng(0), np.arange(40_000)
    firms = random.integers(2000, size=40_000) + 2000 * (rows >= 20_000)
    firms[0] = 3999
    codes = [np.repeat(each, 2) for each in (rows // 4, firms)]
    weights = np.repeat(np.where(rows, 1.0, weight), 2)
    noise = np.kron(random.integers(-4096, 4096, (1, 40_000)), [1, -1]) / 4096
    found = swept(absorbing(codes, weights), noise + codes[1] % 7).columns.high
    assert (found - noise) ** 2 @ weights <= 1e-22 * (noise**2 @ weights)


@pytest.mark.parametrize("length", [1, 40_001, 600_001])
def test_sums_by_level_take_each_row_once(length):
    random, sizes = np.random.default_rng(0), np.array([3, 50_000, 700])
    codes = [random.integers(size, size=length) for size in sizes]
    values = random.integers(-1000, 1000, length).astype(float)
    expected = [np.bincount(each, values, size) for each, size in zip(codes, sizes, strict=True)]
    assert np.array_equal(level_sums(codes, sizes)(values), np.concatenate(expected))


def test_collinearity_is_judged_by_all_the_rows_if_the_first_hide_a_column():
    random, codes = np.random.default_rng(0), np.arange(80_000) // 4
    columns = random.normal(size=(2, len(codes))) * [np.ones(len(codes)), codes > 15_000]
    result = swept(absorbing([codes]), columns)
    assert np.ndim(result.columns.low) == 0  # it saw no need for extended precision
    assert np.allclose(result.lengths, np.linalg.norm(result.columns.high, axis=1), rtol=1e-12)
