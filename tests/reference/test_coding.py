"""Design matrices against R's `model.matrix`, whose values `coding.R` wrote to `coding.json`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

R = json.loads(Path(__file__).with_name("coding.json").read_text(encoding="utf-8"))
NAMES = R["same"] | R["translated"]


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(R["table"])


def bare(name):
    """A column's name without the marks in which R and linreg differ."""
    return re.sub(r"[][() ]|TRUE|True", "", name)


@pytest.mark.parametrize("formula", NAMES)
def test_columns_have_the_values_and_order_of_r_on_fitted_and_new_rows(table, formula):
    expected = np.column_stack([R["columns"][name] for name in NAMES[formula]])
    matrix = lr.design_matrix(formula, table)
    assert matrix.shape == expected.shape
    assert_allclose(matrix, expected, rtol=1e-13, atol=1e-14)
    # Two rows lack some of the levels, and have another mean.
    assert_allclose(matrix.transform(table[:2]), expected[:2], rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("formula", R["same"])
def test_names_list_the_parts_and_levels_that_r_lists(table, formula):
    names = lr.design_matrix(formula, table).columns
    assert list(map(bare, names)) == list(map(bare, NAMES[formula]))
