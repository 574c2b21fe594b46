"""Extended precision, and merging triangles."""

import numpy as np
import pytest

from linreg.linalg.extended import Pair, multiply, product, product_roundoff
from linreg.linalg.passes import merge_rows
from tests.exact import rationals


def exactly(matrix):
    return np.array([rationals(row) for row in matrix])


@pytest.mark.parametrize("slices", [0, 1, 2, 3])
@pytest.mark.parametrize("inner", [1, 7, 300])
def test_a_sliced_product_is_within_its_stated_roundoff(slices, inner):
    rng = np.random.default_rng(inner)
    sizes = 10 ** rng.uniform(-30, 30, inner)
    a, b = rng.uniform(0.5, 1, (3, inner)) / sizes, rng.uniform(0.5, 1, (inner, 4)) * sizes[:, None]
    high, low = product(Pair(a), Pair(b), slices, sizes)
    exact = exactly(a).dot(exactly(b))
    error = (exactly(high) + exactly(low + np.zeros_like(high)) - exact) / exact
    assert np.abs(error).max() <= (3 + inner**0.5) * product_roundoff(inner, slices)


def test_the_product_of_two_floats_is_held_exactly():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    high, low = multiply(Pair(a), Pair(b))
    assert (rationals(high) + rationals(low) == rationals(a) * rationals(b)).all()


def test_two_triangles_merge_into_the_triangle_of_all_their_rows():
    rows = np.random.default_rng(1).normal(size=(50, 4))
    first, second = (merge_rows(np.zeros((4, 4)), part) for part in (rows[:2], rows[2:]))
    expected = np.linalg.qr(rows, mode="r")
    np.testing.assert_allclose(np.abs(merge_rows(first, second)), np.abs(expected), atol=1e-13)
