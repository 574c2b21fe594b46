"""Many pairs come from the means' covariance, and their Tukey p-values from a table."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.stats.studentized_range import upper_tail


def levels():
    rng = np.random.default_rng(0)
    rows = np.arange(480)
    table = pd.DataFrame({"g": rows % 30, "h": rows // 30 % 2, "c": rng.integers(20, size=480)})
    x, y = rng.normal(size=(2, 480))
    return table.assign(x=x, y=y + x + table.g / 9, w=10.0 ** (table.g % 15 - 7))


DATA = levels()
ONE_WAY = "y ~ x + C(g)"
CASES = {
    "classical": (ONE_WAY, DATA, {}, {}),
    "HC3": (ONE_WAY, DATA, {"cov": "HC3"}, {}),
    "two-way clusters": (ONE_WAY, DATA, {"cov": lr.Cluster(["c", "h"])}, {}),
    "nested in the clusters": (ONE_WAY, DATA, {"cov": lr.Cluster("g")}, {}),
    "levels of one row": (ONE_WAY, DATA[(DATA.g > 2) | (DATA.index < 30)], {"cov": "HC1"}, {}),
    "uneven weights": (ONE_WAY, DATA, {"weights": "w"}, {}),
    "far point": (ONE_WAY, DATA, {}, {"at": {"x": 1e9}}),
    "far levels": (ONE_WAY, DATA.assign(y=DATA.y + 1e8 * (DATA.g > 9)), {}, {}),
    "tiny units": (ONE_WAY, DATA.assign(y=DATA.y * 1e-100), {"cov": "HC1"}, {}),
    "groups": ("y ~ C(g) * C(h) + x", DATA, {}, {"by": "h"}),
    "empty cells": ("y ~ C(g) * C(h)", DATA[(DATA.g > 3) | (DATA.h == 0)], {}, {}),
    "absorbed": ("y ~ C(g) | c", DATA, {}, {}),
}


@pytest.mark.parametrize("case", CASES)
def test_many_pairs_equal_those_taken_one_by_one(case, monkeypatch):
    formula, data, options, asked = CASES[case]
    found = []
    for many in (300, np.inf):
        monkeypatch.setattr("linreg.prediction.marginal.pairs._MANY_PAIRS", many)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            pairs = lr.ols(formula, data, **options).means("g", **asked).pairs()
        found.append((pairs, [str(each.message) for each in caught]))
    (quick, said), (slow, also_said) = found
    assert said == also_said
    assert_allclose(quick["se"], slow["se"], rtol=1e-11)
    assert_allclose(quick["t"], slow["t"], rtol=1e-11, atol=1e-11)
    assert_allclose(quick, slow, rtol=1e-9)


@pytest.mark.parametrize(
    ("k", "df"),
    [(3, 10**7), (50, 150), (1414, 10**5)]
    + [pytest.param(*each, marks=pytest.mark.sweep) for each in [(3, 1), (1000, 30)]],
)
def test_tails_from_the_table_equal_the_integral_until_they_underflow(k, df):
    q = np.append([0, np.nan], np.random.default_rng(k).uniform(0, 9, 6000) ** 2)
    assert_allclose(upper_tail(q, k, df)[:400], upper_tail(q[:400], k, df), rtol=2e-12)
