"""What every test of the residuals promises, and the regression that most of them share."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.diagnostics.auxiliary import add_columns

TESTS = [
    *("durbin_watson", "breusch_godfrey", "breusch_pagan", "white", "reset", "lack_of_fit"),
    *("jarque_bera", "omnibus", "shapiro_wilk"),
]
each_test = pytest.mark.parametrize("name", [*TESTS, "acf"])
FORMULA = "y ~ x + z + g"


def figures(fit, name):
    result = getattr(fit.diagnostics, name)()
    if name == "acf":
        return result.to_numpy()
    numbers = [result.statistic, result.p_value, result.df, result.estimate, result.lower]
    return np.hstack([each for each in numbers if each is not None])


@pytest.fixture
def data():
    """Values of few bits, so that a shift does not round them."""
    rng = np.random.default_rng(1)
    x, z = rng.integers(0, 6, (2, 90)).astype(float)
    y = x - z / 2 + rng.integers(-200, 200, 90) / 64
    g, w, count = rng.choice(list("abc"), 90), rng.uniform(0.2, 5, 90), rng.integers(0, 4, 90)
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": g, "w": w, "count": count})


@each_test
@pytest.mark.parametrize("weights", [None, "w"])
def test_frequency_weights_equal_repeated_rows(data, name, weights):
    counted = lr.ols(FORMULA, data, weights=weights, freq="count")
    repeated = lr.ols(FORMULA, data.loc[data.index.repeat(data["count"])], weights=weights)
    assert_allclose(figures(counted, name), figures(repeated, name), 1e-9)


@each_test
@pytest.mark.parametrize("formula", [FORMULA, "y ~ x + I(x^2) + z", "y ~ 0 + g + x"])
@pytest.mark.parametrize("unit", [1.0, 1e-120, 1e120])
def test_offsets_and_units_change_nothing(data, name, formula, unit):
    scale = 2.0 ** round(np.log2(unit))
    moved = data.assign(x=data.x + 1.7e9, z=data.z / scale, y=(data.y + 1e12) * scale)
    plain = lr.ols(formula, data, weights="w")
    fit = lr.ols(formula, moved, weights=data.w * 1e-30)
    assert_allclose(figures(fit, name), figures(plain, name), 1e-8)


@each_test
def test_an_aliased_column_changes_nothing(data, name):
    with pytest.warns(lr.ModelWarning, match="Aliased"):
        fit = lr.ols("y ~ x + z + I(0.1*x + 0.7*z) + g", data)
    assert_allclose(figures(fit, name), figures(lr.ols(FORMULA, data), name), 1e-9)


@each_test
def test_a_missing_row_is_as_if_absent(data, name):
    data.loc[[3, 40], "x"] = np.nan
    with pytest.warns(lr.DataWarning, match="Dropped"):
        fit = lr.ols(FORMULA, data)
    assert_allclose(figures(fit, name), figures(lr.ols(FORMULA, data.dropna()), name), 1e-9)


@each_test
def test_an_offset_is_as_if_subtracted_from_the_response(data, name):
    fit, plain = lr.ols("y ~ x + offset(w)", data), lr.ols("I(y - w) ~ x", data)
    assert_allclose(figures(fit, name), figures(plain, name), 1e-9)


@each_test
def test_short_blocks_change_nothing(data, name, monkeypatch):
    def fit():
        return lr.ols("y ~ f(x) + g", data, weights="w", freq="count", functions={"f": np.cbrt})

    whole = figures(fit(), name)
    monkeypatch.setattr("linreg.diagnostics.auxiliary._BLOCK_ROWS", 7)
    assert_allclose(figures(fit(), name), whole, 1e-9)


@each_test
@pytest.mark.parametrize("rows", [3, 90], ids=["saturated", "perfect"])
def test_an_exact_fit_gives_nan(data, name, rows):
    data["y"] = 0.1 * data.x + 0.3 * data.w
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ x + w", data.head(rows))
    assert np.isnan(figures(fit, name)[:2]).all()


@each_test
@pytest.mark.parametrize("formula", ["y ~ 1", "y ~ 0 + x", "y ~ x", "y ~ 0 + I(0 * x)"])
@pytest.mark.parametrize("rows", [2, 3, 4, 5])
@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
def test_a_tiny_fit_gives_a_result_or_a_refusal(data, name, formula, rows):
    fit = lr.ols(formula, data.head(rows))
    try:
        found = figures(fit, name)
    except lr.ModelError:
        return
    assert not abs(found[1]) > 1


def test_added_columns_give_the_f_test_of_the_larger_model(data):
    small = lr.ols("y ~ x", data, weights="w", freq="count")
    large = lr.ols("y ~ x + z + I(z^2)", data, weights="w", freq="count")
    z = data.z[data["count"] > 0].to_numpy() / 3
    columns = np.array([z, 0 * z, z + 1, z * z])
    explained = add_columns(small._state, lambda block: columns[:, block.rows])
    assert (explained.df, explained.df_resid) == (2, large.df_resid)
    assert explained.share == pytest.approx(1 - large.rss / small.rss, rel=1e-10)
    f = (small.rss - large.rss) / 2 / large.sigma**2
    assert explained.f_test("", "").statistic == pytest.approx(f, rel=1e-10)


def simulate(seed, fault=None):
    """A weighted fit whose weights are right, but for the fault."""
    rng = np.random.default_rng(seed)
    x, w = np.repeat(np.arange(40.0), 3) / 10, rng.uniform(0.1, 3, 120)
    errors = rng.exponential(size=120) - 1 if fault == "skew" else rng.normal(size=120)
    if fault == "correlation":
        errors += 0.6 * np.roll(errors, 1)
    if fault == "spread":
        errors *= np.exp(x / 2)
    return lr.ols(x, x + errors / np.sqrt(w) + (fault == "curve") * x**2 / 2, weights=w)


@pytest.fixture(scope="module")
def sound_fits():
    return [simulate(seed) for seed in range(400)]


def rejected(fits, name):
    return np.mean([getattr(fit.diagnostics, name)().p_value < 0.05 for fit in fits])


@pytest.mark.parametrize("name", TESTS)
def test_it_holds_its_size(sound_fits, name):
    assert abs(rejected(sound_fits, name) - 0.05) < 3 * np.sqrt(0.05 * 0.95 / len(sound_fits))


@pytest.mark.parametrize(
    ("name", "fault"),
    list(
        zip(TESTS, 2 * ["correlation"] + 2 * ["spread"] + 2 * ["curve"] + 3 * ["skew"], strict=True)
    ),
)
def test_it_finds_its_fault(name, fault):
    assert rejected([simulate(seed, fault) for seed in range(30)], name) >= 0.8


def test_importing_the_package_leaves_the_checks_and_the_slow_parts_of_scipy_alone():
    slow = {f"scipy.{name}" for name in ("stats", "integrate", "optimize", "fft")}
    slow |= {"linreg.fit.diagnostics"}
    code = f"import sys, linreg; sys.exit(sorted({slow} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)
