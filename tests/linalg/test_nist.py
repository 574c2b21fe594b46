"""NIST's Statistical Reference Datasets for linear least squares."""

import contextlib
import json

import numpy as np
import pandas as pd
import pytest

import linreg as lr

SETS = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
SETS += [f"Wampler{number}" for number in range(1, 6)]


def digits(values, certified):
    """NIST's log relative error, or the log absolute error where the certified value is zero."""
    certified = np.array(certified, dtype=float)
    errors = np.abs(np.asarray(values) - certified) / np.where(certified, np.abs(certified), 1)
    return -np.log10(max(errors.max(), 1e-15))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("order", [1, -1])
def test_thirteen_digits_in_coefficients_and_twelve_in_errors(reference_data, name, order):
    certified = json.loads((reference_data / "nist" / "certified.json").read_text())[name]
    data = pd.read_csv(reference_data / "nist" / f"{name.lower()}.csv", dtype=str).map(float)
    terms = "." if certified["degree"] is None else f"poly(x, {certified['degree']}, raw=True)"
    is_perfect = float(certified["sigma"]) == 0
    with pytest.warns(lr.ModelWarning, match="perfect") if is_perfect else contextlib.nullcontext():
        fit = lr.ols(f"y ~ {int(certified['intercept'])} + {terms}", data[::order])
    assert digits(fit.coef, certified["coef"]) >= 13
    assert digits(fit.se, certified["se"]) >= 12
    assert digits([fit.sigma, fit.r2], [certified["sigma"], certified["r2"]]) >= 12


def test_a_collinear_set_has_its_errors_polished_too(reference_data):
    certified = json.loads((reference_data / "nist" / "certified.json").read_text())["Longley"]
    fit = lr.ols("y ~ .", pd.read_csv(reference_data / "nist" / "longley.csv"))
    assert digits(fit.se, certified["se"]) >= 13.5
