"""`correlations`."""

import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

each_method = pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
quietly = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")


@pytest.fixture
def data():
    values = np.random.default_rng(1).integers(0, 12, (60, 3)).cumsum(axis=1)
    return pd.DataFrame(values.astype(float), columns=list("abc"))


@pytest.fixture
def holed(data):
    return data.assign(a=data.a.mask(data.index < 9), b=data.b.mask(data.index % 7 == 0))


@each_method
def test_each_pair_uses_the_rows_that_have_both(holed, method):
    with pytest.warns(lr.DataWarning, match=r"pair by pair .* a \(9\), b \(9\)"):
        found = lr.correlations(holed, method)
    assert_allclose(found.r, holed.corr(method), rtol=1e-13)
    assert found.tidy().n.tolist() == [44, 51, 51]
    assert "n = 44 to 60" in repr(found)


def test_missing_values_can_drop_whole_rows_or_be_refused(holed):
    with pytest.warns(lr.DataWarning, match="Dropped 16 of 60"):
        assert_allclose(lr.correlations(holed, missing="drop").r, holed.dropna().corr())
    with pytest.raises(lr.DataError, match="'a' at row 0"):
        lr.correlations(holed, missing="raise")


@quietly
@each_method
@pytest.mark.parametrize("missing", ["pairwise", "drop"])
def test_frequency_weights_equal_repeated_rows(holed, method, missing):
    counts = np.arange(60) % 4
    counted = lr.correlations(holed.assign(f=counts), method, freq="f", missing=missing)
    repeated = lr.correlations(holed.loc[holed.index.repeat(counts)], method, missing=missing)
    assert_allclose(counted.tidy(), repeated.tidy(), rtol=1e-10)


@each_method
def test_huge_frequencies_are_not_expanded(data, method):
    found = lr.correlations(data, method, freq=10**10)
    assert_allclose(found.r, data.corr(method), rtol=1e-12)


@quietly
def test_a_weighted_correlation_has_the_test_of_the_weighted_slope(holed):
    weights = np.r_[np.arange(59.0) % 5, np.nan]
    found = lr.correlations(holed, weights=weights, freq=2).tidy().loc["a", "b"]
    fit = lr.ols("a ~ b", holed, weights=weights, freq=2)
    assert_allclose(found, [math.sqrt(fit.r2), fit.p_values["b"], fit.nobs], rtol=1e-11)


@quietly
@pytest.mark.parametrize("table", ["data", "holed"])
def test_offsets_and_units_change_nothing(table, request):
    near = request.getfixturevalue(table)
    far = near.assign(a=near.a + 1e15, b=near.b * 1e-200, c=near.c * 1e200)
    assert_allclose(lr.correlations(far).tidy(), lr.correlations(near).tidy(), rtol=1e-12)


@quietly
def test_a_wild_value_outside_a_pair_costs_it_no_digits(holed):
    wild = holed.assign(c=holed.c.mask(holed.index == 0, 1e18))
    assert_allclose(lr.correlations(wild).r.a, holed.corr().a, rtol=1e-13)


@quietly
@each_method
def test_what_does_not_vary_is_nan_with_a_warning(data, method):
    apart = {"p": data.a.where(data.index < 9), "q": data.b.where(data.index > 9)}
    with pytest.warns(lr.DataWarning, match="NaN for 'k', 'e', 'p' with 'q'"):
        found = lr.correlations(data.assign(k=0.1, e=np.nan, **apart), method)
    assert found.r[["k", "e"]].isna().all(axis=None)
    assert found.r.loc["p", "p"] == 1
    assert_allclose(found.r.iloc[:3, :3], data.corr(method))


def test_labels_are_skipped_with_a_note_and_dates_are_days(data):
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(data.c, unit="D")
    found = lr.correlations(data.assign(c=dates, g=list("uv") * 30, a=data.a.astype("Int8")))
    assert_allclose(found.r, data.corr())
    assert found.skipped == ("g",)
    assert repr(found).endswith("labels: g")


def test_arrays_and_dicts_are_tables(data):
    assert lr.correlations(data.to_numpy()).r.columns.tolist() == ["x1", "x2", "x3"]
    assert_allclose(lr.correlations(data.to_dict("list")).r, data.corr())


def test_kendall_is_exact_in_a_small_sample_without_ties():
    found = lr.correlations({"x": range(5), "y": [1, 2, 4, 8, 9]}, "kendall")
    assert_allclose(found.p_values.x.y, 2 / math.factorial(5))


@each_method
def test_the_tests_hold_their_size(method):
    rng = np.random.default_rng(2)
    tables = (lr.correlations(rng.normal(size=(60, 10)), method).tidy() for _ in range(10))
    rejected = pd.concat(tables).p_value < 0.1
    assert abs(rejected.mean() - 0.1) < 3 * math.sqrt(0.09 / len(rejected))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda d: d.assign(a=d.a.astype(str)), {}, "numbers as text"),
        (lambda d: d.assign(a=np.inf), {}, "infinite"),
        (lambda d: d[["a"]], {}, "2 numeric columns"),
        (lambda d: d[["a", "a"]], {}, "Rename"),
        (lambda d: d.head(0), {}, "0 usable rows"),
        (lambda d: d, {"method": "tau"}, "'kendall'"),
        (lambda d: d, {"method": "kendall", "weights": "a"}, "freq="),
        (lambda d: d, {"missing": "omit"}, "'pairwise'"),
        (lambda d: d, {"use": "all"}, "Valid keywords"),
    ],
)
def test_a_mistake_is_named(data, change, options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.correlations(change(data), **options)


def test_importing_the_package_leaves_the_slow_parts_of_scipy_alone():
    slow = {"scipy.stats", "scipy.optimize", "scipy.integrate"}
    code = f"import sys, linreg; sys.exit(bool({slow} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
