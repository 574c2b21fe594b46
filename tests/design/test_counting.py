"""Columns that are zero or repeat another need no rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore:Aliased", "ignore:There are as many")


def crossover():
    subject, period = np.divmod(np.arange(24), 2)
    columns = {
        "subj": [f"s{i:02}" for i in subject],
        "seq": np.where(subject < 6, "AB", "BA"),
        "per": np.where(period, "p2", "p1"),
        "trt": np.where((subject < 6) == period, "B", "A"),
        "y": np.random.default_rng(0).normal(size=24),
    }
    return pd.DataFrame(columns)


def half_fraction():
    runs = pd.DataFrame(itertools.product([-1, 1], repeat=3), columns=list("ABC"))
    return runs.assign(D=-runs.prod(axis=1))


def streamed(formula, data):
    return lr.ols_stream(formula, [data[:3], data[3:]])


def reloaded(formula, data):
    return lr.from_json(lr.ols(formula, data).to_json())


@pytest.mark.parametrize("fit", [lr.ols, streamed, reloaded, lr.rlm])
@pytest.mark.parametrize("nesting", ["seq/subj", "seq/C(subj, contrast='sum')", "seq * subj"])
def test_a_nested_design_may_have_more_columns_than_rows(fit, nesting):
    found = fit(f"y ~ {nesting} + per + trt", crossover())
    expected = fit("y ~ subj + per + trt", crossover())
    assert (len(found.coef), found.df_resid) == (26, 10)
    assert "seq[BA]" in found.aliased
    names = ["per[p2]", "trt[B]"]
    assert_allclose(found.tidy().loc[names], expected.tidy().loc[names], rtol=1e-6)


@pytest.mark.parametrize("fit", [lr.ols, streamed])
@pytest.mark.parametrize(
    "coded",
    [lambda d: d, lambda d: 175 + 25 * d, lambda d: d > 0, lambda d: d.map({-1: "-", 1: "+"}.get)],
    ids=["signs", "units", "flags", "text"],
)
def test_a_fractional_factorial_keeps_its_first_effects_however_it_is_coded(fit, coded):
    data = coded(half_fraction()).assign(y=[3.0, 1, 4, 1, 5, 9, 2, 6])
    found, expected = fit("y ~ A * B * C * D", data), lr.ols("y ~ (A + B + C)^2 + D", data)
    assert len(found.aliased) == 8
    assert_allclose(found.coef.dropna(), expected.coef, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("fit", [lr.ols, streamed])
def test_the_other_columns_still_need_a_row_each(fit):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(4, 5)), columns=list("abcdy"))
    data = data.assign(minus=-data.a, zero=0.0, one=1.0)
    assert fit("y ~ a + b + c + minus + zero + one", data).aliased == ["minus", "zero", "one"]
    with pytest.raises(lr.DataError, match=r"4 usable rows.* 7 coefficients, of which 5 are"):
        fit("y ~ a + b + c + d + minus + zero", data)


def test_columns_far_from_zero_are_not_taken_for_repeats():
    X = 1.7e9 + np.random.default_rng(0).normal(size=(4, 4))
    with pytest.raises(lr.DataError, match=r"4 usable rows.* 5 coefficients\."):
        lr.ols(X, [1, 2, 3, 5])


def test_an_identifier_is_refused_without_being_solved(monkeypatch):
    monkeypatch.setattr("linreg.model.solving.solve", None)
    for n, words in ((500, "500 usable rows"), (12_000, "identifier")):
        with pytest.raises(lr.LinregError, match=words):
            lr.ols("y ~ x + C(id)", {name: np.arange(n) for name in ("y", "x", "id")})


def test_a_wide_nested_design_can_be_selected_from_and_validated():
    fit = lr.ols("y ~ seq/subj + per + trt", crossover())
    same = lr.ols("y ~ subj + per + trt", crossover())
    assert lr.stepwise(fit).table["aic"].iloc[0] == pytest.approx(same.aic)
    assert_allclose(fit.diagnostics.press(), same.diagnostics.press())


def test_aliased_columns_leave_room_for_a_higher_degree():
    data = crossover().assign(x=np.random.default_rng(1).normal(size=24))
    fits = (
        lr.ols(f"y ~ {each} + x", data) for each in ("seq/subj + per + trt", "subj + per + trt")
    )
    assert_allclose(*(lr.select_degree(fit, "x").table["aic"] for fit in fits))
