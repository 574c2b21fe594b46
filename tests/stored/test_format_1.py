"""Files of format 1 open in every release. Never rewrite those in format_1/: add to them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.data.written import find_level
from linreg.stored.fields import Field, parse
from linreg.stored.levels import read_levels
from tests.kinds_of_fit import FUNCTIONS, intervals, new_data
from tests.stored.test_levels import LEVELS, fit_on

FOLDER = Path(__file__).parent / "format_1"
# What each fit gave on its rows, before it was saved.
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
SAVED_LEVELS = parse((FOLDER / "levels.json").read_text())
NEW = pd.DataFrame(
    {
        "x": [2.0, 4.1, 8.5],
        "z": [-1.0, 0.25, 1.5],
        "w": [0.75, 1.0, 1.9],
        "k": [1, 2, 3],
        "g": ["a", "b", "c"],
        "h": ["v", "u", "v"],
        "day": pd.to_datetime(["2020-04-01", "2020-10-01", "2021-02-01"]),
        "moment": pd.to_datetime(["2020-04-01", "2020-10-01", "2021-02-01"], utc=True),
        "wait": pd.to_timedelta([1, 2, 8], "h"),
    }
).assign(year=lambda d: 2000 + d.x, double=lambda d: 2 * d.x, huge=3e120, tiny=1e-110)


def figures(fit, kind):
    predicted = intervals(fit, new_data(kind, NEW))
    return {
        "predictions": predicted[["fit", "lower", "upper"]],
        "coefficients": fit.tidy()[["estimate", "se"]],
        "breakpoints": fit.breakpoints,
        "overall": fit.glance(),
    }


@pytest.mark.parametrize("kind", EXPECTED)
def test_a_file_gives_what_its_fit_gave(kind):
    text = (FOLDER / "fits" / f"{kind.replace(' ', '-')}.json").read_text()
    fit = lr.from_json(text, functions=FUNCTIONS)
    assert fit.design.names == EXPECTED[kind]["names"]
    for name, found in figures(fit, kind).items():
        expected = np.array(EXPECTED[kind][name], dtype=float).reshape(found.shape)
        assert_allclose(found, expected, rtol=1e-10, err_msg=name)  # each BLAS rounds its own way


@pytest.mark.parametrize("kind", SAVED_LEVELS)
def test_saved_levels_keep_their_meaning(kind):
    saved, fitted = read_levels(Field(SAVED_LEVELS[kind])), fit_on(LEVELS[kind])[0].design.levels
    # Format 1 has a float32 0.1 as 0.10000000149, which new data must still match.
    assert [find_level(level, saved) for level in fitted["g"]] == list(range(len(saved)))
