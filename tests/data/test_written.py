"""float32 values and long whole numbers are compared as they were written."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import linreg as lr

RNG = np.random.default_rng(11)
# As float32, 0.1 and 0.2 are a little more than that, and 0.7 a little less.
DOSE = np.tile([0.1, 0.2, 0.7, 0.9], 12)
DOSES = pd.DataFrame({"dose": DOSE, "y": 5.0 * (DOSE > 0.2) + DOSE + RNG.normal(size=48)})
NARROW = DOSES.astype({"dose": "float32"})
TERMS = [
    "I(dose > 0.2)",
    "I(dose >= 0.7)",
    "I(0.2 == dose)",
    "I(dose != 0.7)",
    "I(-dose < -0.2)",
    "I(dose - 0.2 > 0)",
    "I(abs(dose) > 0.1 & 10 * dose < 7)",
    "I(log(dose) > log(0.2))",
    "jump(dose, 0.2)",
    "C(dose > 0.2)",
    "C(dose)",
    "C(dose, ref=0.2)",
    "C(10 * dose, ref=2)",
]
HOLDERS = {
    "float32": lambda: NARROW,
    "float16": lambda: DOSES.astype({"dose": "float16"}),
    "nullable": lambda: DOSES.astype({"dose": "Float32"}),
    "Arrow-backed": lambda: DOSES.astype({"dose": "float[pyarrow]"}),
    "sparse": lambda: DOSES.astype({"dose": pd.SparseDtype("float32")}),
    "polars": lambda: pl.from_pandas(NARROW),
    "Arrow": lambda: pa.table(NARROW),
    "a list": lambda: {"dose": list(np.float32(DOSE)), "y": DOSES.y},
    "objects": lambda: {"dose": np.fromiter(np.float32(DOSE), object), "y": DOSES.y},
    "Dask": lambda: dd.from_pandas(NARROW, 3),
}


def assert_same(found, expected, rtol=1e-10):
    assert list(found.coef.index) == list(expected.coef.index)
    assert_allclose([found.coef, found.se], [expected.coef, expected.se], rtol=rtol)


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("holder", HOLDERS)
def test_narrow_floats_decide_as_the_decimals_do(holder, term):
    assert_same(lr.ols(f"y ~ {term}", HOLDERS[holder]()), lr.ols(f"y ~ {term}", DOSES))


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float[pyarrow]"])
def test_a_gap_or_a_narrow_response_does_not_hide_float32(dtype):
    data = DOSES.assign(dose=DOSES.dose.where(DOSES.index > 0)).astype(dtype)
    with pytest.warns(lr.DataWarning, match="Dropped 1"):
        fit = lr.ols("y ~ I(dose > 0.2)", data)
    assert_same(fit, lr.ols("y ~ I(dose > 0.2)", DOSES[1:]), 1e-6)


def test_arithmetic_keeps_the_exact_float32_values():
    wide = NARROW.astype("float64").assign(above=DOSE > 0.2)
    fit = lr.ols("y ~ dose + I(dose > 0.2)", NARROW)
    assert_allclose(fit.coef, lr.ols("y ~ dose + above", wide).coef, rtol=1e-12)


def test_float64_values_and_float32_neighbours_are_not_tied():
    wide = NARROW.astype("float64")
    assert lr.design_matrix("~ 0 + I(dose > 0.2)", wide).to_numpy().sum() == 36
    beside = {"x": np.nextafter(np.float32(0.2), np.float32([0, 0.2, 1]))}
    assert lr.design_matrix("~ 0 + I(x > 0.2)", beside).to_numpy().ravel().tolist() == [0, 0, 1]
    matrix = lr.design_matrix(f"~ 0 + I(x == {float(np.float32(0.2))})", beside)
    assert matrix.to_numpy().ravel().tolist() == [0, 1, 0]


def test_a_hinge_is_zero_at_its_knot():
    assert (lr.piecewise(np.float32([0.1, 0.2, 0.7]), [0.2]).to_numpy()[:2, 1] == 0).all()


@pytest.mark.parametrize("term", TERMS)
def test_new_data_may_be_of_either_width(term):
    expected = lr.ols(f"y ~ {term}", DOSES).predict(DOSES)
    for fitted in (DOSES, NARROW):
        fit = lr.ols(f"y ~ {term}", fitted)
        for each in (fit, lr.from_json(fit.to_json())):
            assert_allclose([each.predict(DOSES), each.predict(NARROW)], [expected] * 2)
    assert_allclose(each.predict(NARROW.iloc[1]), expected[1])  # as a row, it is widened


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("cov", ["classical", "HC1"])
def test_chunks_may_be_of_either_width(term, cov):
    chunks = [DOSES[:16], NARROW[16:32], DOSES[32:]]
    assert_same(
        lr.ols_stream(f"y ~ {term}", chunks, cov=cov), lr.ols(f"y ~ {term}", DOSES, cov=cov)
    )


@pytest.mark.parametrize("term", ["I(dose > 0.2)", "jump(dose, 0.2)", "C(dose, ref=0.2)"])
def test_groups_windows_and_folds_decide_likewise(term):
    formula = f"y ~ {term}"
    for run in (
        lambda data: lr.ols_by(formula, data, np.arange(48) // 16).coef,
        lambda data: lr.rolling(formula, data, window=12).coef,
        lambda data: lr.rlm(formula, data).coef,
        lambda data: lr.cross_validate(lr.ols(formula, data)).predictions,
    ):
        assert_allclose(run(NARROW), run(DOSES))


@pytest.mark.parametrize("dtype", ["float32", "category"])
def test_a_float32_key_or_level_is_found_by_its_decimal(dtype):
    data = NARROW.astype({"dose": dtype})
    assert_allclose(lr.ols_by("y ~ 1", data, "dose")[0.2].coef, DOSES.y[1::4].mean())
    fit = lr.ols("y ~ C(dose)", data)
    assert fit.design.levels["dose"] == [0.1, 0.2, 0.7, 0.9]
    for dose in (0.2, np.float32(0.2), float(np.float32(0.2))):
        assert_allclose(fit.means("dose", at={"dose": dose})["estimate"], DOSES.y[1::4].mean())


def test_a_saved_fit_says_which_columns_were_narrow():
    model = json.loads(lr.ols("y ~ dose", NARROW).to_json())["model"]
    assert model["predictors"][0]["floats"] == "float32"
    assert "floats" not in model["response_variables"][0]


SMALL = pd.DataFrame({"id": np.tile(np.arange(6), 8), "y": RNG.normal(size=48)})
BASES = [2**53, 10**18, -(2**62)]
LONG_TERMS = [
    "I(id == {1})",
    "I(id > {2})",
    "I({3} >= id)",
    "I(id == {1}) + I(id == {0})",
    "I(id - {0} > 1)",
    "jump(id, {3})",
    "C(id, ref={3})",
]


def long_and_short(term, base):
    return (f"y ~ {term}".format(*range(first, first + 6)) for first in (base, 0))


@pytest.mark.parametrize("base", BASES)
@pytest.mark.parametrize("term", LONG_TERMS)
def test_long_whole_numbers_keep_every_digit(term, base):
    long, short = long_and_short(term, base)
    data, expected = SMALL.assign(id=SMALL.id + base), lr.ols(short, SMALL)
    fit = lr.ols(long, data)
    for each in (
        fit,
        lr.from_json(fit.to_json()),
        lr.ols(long, pl.from_pandas(data)),
        lr.ols_stream(long, [data[:20], data[20:]], cov="HC0"),
        lr.ols(long, dd.from_pandas(data, 2)),
        lr.ols_by(long, data, np.zeros(48))[0],
    ):
        assert_allclose(each.coef, expected.coef)
        assert_allclose(each.predict(data), expected.fitted)
    assert_allclose(
        lr.rolling(long, data, window=18).coef, lr.rolling(short, SMALL, window=18).coef
    )


def with_gap(ids):
    """Whole numbers after one missing value, held in each way that keeps their digits."""
    return {
        "NaN in a list": [np.nan, *ids],
        "None in a list": [None, *ids],
        "nullable": pd.array([None, *ids], "Int64"),
        "Arrow": pa.array([None, *ids]),
        "polars": pl.Series([None, *ids]),
        "masked": np.ma.masked_equal([0, *ids], 0),
    }


@pytest.mark.parametrize("holder", with_gap([]))
@pytest.mark.filterwarnings("ignore:Dropped 1 of")
def test_a_gap_does_not_round_long_whole_numbers(holder):
    ids = with_gap((SMALL.id[1:] + 2**60).tolist())[holder]
    assert lr.ols("y ~ 1", SMALL, cov=lr.Cluster(ids)).test("Intercept").df == 5
    assert len(lr.ols_by("y ~ 1", SMALL, ids).coef) == 6
    for term in ("I(id == {1})", "C(id, ref={3})"):
        long, short = long_and_short(term, 2**60)
        fit, expected = lr.ols(long, {"id": ids, "y": SMALL.y}), lr.ols(short, SMALL[1:])
        assert_allclose(fit.coef, expected.coef)
        assert_allclose(fit.predict({"id": ids}), [np.nan, *expected.fitted])


def test_records_with_a_gap_keep_long_whole_numbers():
    fit = lr.ols("y ~ C(id)", SMALL.assign(id=SMALL.id + 2**60))
    found = fit.predict([{"id": 2**60 + 1}, {"id": None}, {}])
    assert_allclose(found, [SMALL.y[1::6].mean(), np.nan, np.nan])


def test_two_long_columns_are_compared_and_subtracted_exactly():
    data = {"a": np.array([1, 2, 3]) + 10**18, "b": np.array([2, 2, 2]) + 10**18}
    matrix = lr.design_matrix("~ 0 + I(a == b) + I(a > b) + I(a - b)", data)
    assert matrix.to_numpy().T.tolist() == [[0, 1, 0], [0, 0, 1], [-1, 0, 1]]


def test_selection_keeps_the_digits():
    data = SMALL.assign(id=SMALL.id + 2**60, y=SMALL.y + 9 * (SMALL.id == 1), x=RNG.normal(size=48))
    chosen = lr.stepwise(lr.ols(f"y ~ x + I(id == {2**60 + 1})", data), criterion="bic").best
    assert_allclose(chosen.coef, lr.ols(f"y ~ I(id == {2**60 + 1})", data).coef)


def test_digits_that_are_already_lost_are_an_error():
    data = SMALL.assign(id=SMALL.id + 2**53)
    rounded = data.astype({"id": "float64"})
    by_level = lr.ols("y ~ C(id)", SMALL.assign(id=SMALL.id + 10**18))
    for call in (
        lambda: lr.ols("y ~ C(id)", rounded),
        lambda: lr.ols("y ~ 1", rounded, cov=lr.Cluster("id")),
        lambda: lr.ols_by("y ~ 1", rounded, "id"),
        lambda: lr.ols_stream("y ~ C(id)", [rounded]),
        lambda: lr.ols(f"y ~ I(id == {2**53 + 1})", rounded),
        lambda: lr.ols(f"y ~ I(id == {2**53 + 1})", data).predict(rounded),
        lambda: by_level.predict({"id": float(10**18 + 1)}),
        lambda: lr.ols("y ~ C(id)", SMALL.assign(id=np.float32(SMALL.id + 20200101))),
    ):
        with pytest.raises(lr.DataError, match=r"'id' holds floats.*last digits"):
            call()
    with pytest.raises(lr.DataError, match=r"Cluster\(data\['id'\]\)"):
        lr.ols("y ~ id", SMALL.assign(id=SMALL.id * 2**58)).with_cov(lr.Cluster("id"))


def test_a_made_up_point_that_float64_cannot_place_is_an_error():
    data = SMALL.assign(id=SMALL.id * 10**6 + 2**60, x=RNG.normal(size=48))
    fit = lr.ols(f"y ~ x * I(id == {2**60})", data)
    assert_allclose(fit.effect("x", at={"id": 2**60 + 10**6})["estimate"], fit.coef["x"])
    with pytest.raises(lr.DataError, match=r"cannot tell.*C\(id\)"):
        fit.effect("x", at={"id": 2**60 + 1})


def test_chosen_points_may_be_narrower_than_the_fit():
    data = DOSES.assign(x=RNG.normal(size=48))
    fit = lr.ols("y ~ x * I(dose > 0.2)", data)
    for at in (
        NARROW[1:2],
        {"dose": np.float32(0.2)},
        {"dose": NARROW.dose[1:2].astype("Float32")},
    ):
        assert_allclose(fit.effect("x", at=at)["estimate"], fit.coef["x"])


def test_large_round_floats_are_fair_levels():
    data = SMALL.assign(id=10.0 ** (SMALL.id + 15))
    assert_allclose(
        lr.ols("y ~ C(id, ref=1e17)", data).coef, lr.ols("y ~ C(id, ref=2)", SMALL).coef
    )
    assert lr.design_matrix("~ 0 + I(id == 1e17)", data).to_numpy().sum() == 8


@pytest.mark.parametrize(("fitted", "new"), [(NARROW, DOSES), (DOSES, NARROW)])
def test_the_ends_of_the_range_are_no_extrapolation(fitted, new):
    for doses in ([0.1, 0.2, 0.7], [0.7, 0.9]):
        fit = lr.ols(f"y ~ poly(dose, {len(doses) - 1})", fitted[DOSES.dose.isin(doses)])
        found = fit.predict(new[DOSES.dose.isin(doses)], interval="confidence")
        assert not found["extrapolated"].any()
    fit = lr.ols("y ~ dose + I(dose^2)", fitted[DOSES.dose < 0.8].eval("dose = -dose"))
    assert len(fit.predict(new[DOSES.dose < 0.8].eval("dose = -dose"))) == 36


def test_a_widened_float32_level_beside_its_decimal_is_a_lookalike():
    narrow = pd.DataFrame({"dose": np.float32([0.1, 0.2, 0.7] * 4), "y": np.arange(12.0) ** 2})
    with pytest.warns(lr.DataWarning, match=r"kept apart: 0\.1 and 0\.100000001"):
        lr.ols_stream("y ~ C(dose)", [narrow, narrow.astype(float)])
