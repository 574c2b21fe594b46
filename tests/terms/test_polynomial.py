"""Orthogonal polynomials are right to ten digits, or are refused."""

import re

import mpmath
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

RANDOM = np.random.default_rng(0)
UNEVEN = {
    "an outlier": np.append(RANDOM.normal(size=499), 1000),
    "two outliers": np.append(RANDOM.normal(size=98), [-300, 1e5]),
    "a long tail": RANDOM.lognormal(0, 3, 200),
    "two clusters": RANDOM.normal(size=100) + np.repeat([0, 1e9], 50),
}


def exact_polynomials(x, degree):
    """Gram-Schmidt on the powers, with 150 digits."""
    with mpmath.workdps(150):
        x, done = np.array([mpmath.mpf(value) for value in x]), []
        for k in range(degree + 1):
            column = x**k
            for earlier in done:
                column = column - earlier * (earlier @ column)
            done.append(column / mpmath.sqrt(column @ column))
    return np.array(done[1:], float).T


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("name", UNEVEN)
def test_the_refusal_names_a_degree_whose_columns_are_right(name, order):
    x = UNEVEN[name][::order]
    with pytest.raises(lr.DataError, match=r"in x are accurate only .* raw=True") as caught:
        lr.design_matrix("~ poly(x, 14)", {"x": x})
    degree = int(re.search(r"up to degree (\d+)", str(caught.value))[1])
    found = lr.polynomial(x, degree, basis="orthogonal")
    assert_allclose(found, exact_polynomials(x, degree), rtol=0, atol=1e-9)


def test_frequencies_and_streams_are_held_to_the_same_accuracy():
    data = pd.DataFrame({"x": UNEVEN["an outlier"], "y": np.arange(500) % 7, "k": 3})
    with pytest.raises(lr.DataError, match="accurate only"):
        lr.ols("y ~ poly(x, 6)", data, freq="k")
    with pytest.raises(lr.DataError, match="accurate only"):
        lr.ols_stream("y ~ poly(x, 6)", lambda: [data[:250], data[250:]])


def test_a_value_that_is_far_from_its_own_chunk_alone_is_no_obstacle():
    x = np.concatenate([UNEVEN["an outlier"], np.linspace(0, 1000, 500)])
    data = pd.DataFrame({"x": x, "y": np.sin(x / 100) + np.arange(1000) % 7})
    streamed = lr.ols_stream("y ~ poly(x, 3)", lambda: [data[:500], data[500:]])
    assert_allclose(streamed.coef, lr.ols("y ~ poly(x, 3)", data).coef, rtol=1e-9)
