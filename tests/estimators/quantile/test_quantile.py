"""Quantile regression: its optimality conditions, ties, errors and use."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import linreg as lr
from linreg.estimators.quantile import errors
from tests.textbook import least_check_loss

quietly = pytest.mark.filterwarnings("ignore::linreg.ModelWarning")


def sample(seed=0, n=200):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0, 4, n), random.normal(size=n)
    y = 1 + x + z + (1 + x / 2) * random.normal(size=n)
    return pd.DataFrame({"x": x, "z": z, "y": y, "k": random.integers(1, 4, n)})


def tied(seed):
    """A few whole numbers or tenths in every column, with weights and a quantile."""
    random = np.random.default_rng(seed)
    n, unit = random.choice([20, 40, 120]), random.choice([1, 0.1])
    X, y = random.integers(3, size=(n, 3)) * unit, random.integers(4, size=n) * unit
    return X, y, random.integers(1, 3, n), random.choice([0.25, 0.5, 0.9])


def loss(e, q, weights=1):
    return np.sum(weights * e * (q - (e < 0)))


@quietly
@pytest.mark.parametrize("n", [50, 30_000])
@pytest.mark.parametrize("q", [0.02, 0.5, 0.8])
def test_the_rows_on_the_fit_can_balance_all_the_others(n, q):
    data = sample(1, n).sort_values("y")
    fit = lr.quantreg("y ~ x + z", data, q=q, weights="k")
    X, e = np.c_[np.ones(n), data[["x", "z"]]] * data[["k"]].to_numpy(), fit.residuals.to_numpy()
    on = abs(e) < 1e-13
    duals = np.linalg.solve(X[on].T, -X[~on].T @ (q - (e[~on] < 0)))
    assert ((q - 1 < duals) & (duals < q)).all()
    assert (fit.details.unique, fit.details.on_fit) == (True, 3)


def test_the_coefficients_are_those_of_the_vertex_in_exact_arithmetic():
    data = sample().eval("x = x + 1e9").eval("y = y * 1e-8 + 5")
    fit = lr.quantreg("y ~ x", data)
    corners = data.loc[fit.residuals.abs().nsmallest(2).index, ["x", "y"]]
    (x0, y0), (x1, y1) = (map(Fraction, row) for row in corners.to_numpy())
    slope = (y1 - y0) / (x1 - x0)
    assert_allclose(fit.coef, [float(y0 - slope * x0), float(slope)], rtol=1e-14)


@quietly
@pytest.mark.parametrize("seed", range(60))
def test_with_ties_the_loss_is_least_and_uniqueness_is_that_of_the_linear_program(seed):
    X, y, counts, q = tied(seed)
    fit, A, n = lr.quantreg(X, y, q=q, freq=counts), np.c_[np.ones(len(y)), X], len(y)
    least = loss(y - A @ least_check_loss(A, y, q, counts), q, counts)
    assert_allclose([fit.details.loss, loss(fit.residuals, q, counts)], least, rtol=1e-12)
    costs = np.r_[np.zeros(4), q * counts, (1 - q) * counts]
    face = [costs], [least + 1e-10], np.c_[A, np.eye(n), -np.eye(n)], y
    probe, limits = np.r_[np.sqrt([2, 3, 5, 7]), np.zeros(2 * n)], [(None, None)] * 4
    ends = [optimize.linprog(s * probe, *face, limits + [(0, None)] * 2 * n).fun for s in (1, -1)]
    assert fit.details.unique == (-sum(ends) < 1e-6)


@quietly
@pytest.mark.parametrize("seed", range(60))
def test_of_equal_fits_the_same_is_chosen_in_any_units_order_or_repetition(seed):
    X, y, counts, q = tied(seed)
    fit = lr.quantreg(X, y, q=q, freq=counts)
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(y)), counts))
    other = lr.quantreg(X[rows] * 1e-8, y[rows] * 3, q=q)
    assert_allclose(other.predict(X * 1e-8) / 3, fit.fitted, atol=1e-12)
    assert (other.details.unique, other.details.on_fit) == (fit.details.unique, fit.details.on_fit)


@quietly
@pytest.mark.parametrize("q", [0.25, 0.5])
def test_a_factor_alone_gives_each_level_its_lowest_quantile(q):
    data = pd.DataFrame({"g": np.arange(12_000) % 6, "y": sample(n=12_000).y})
    for y in (data.y, data.y.round()):
        expected = y.groupby(data.g).agg(lambda each: np.quantile(each, q, method="inverted_cdf"))
        assert_allclose(lr.quantreg("y ~ 0 + C(g)", data.assign(y=y), q=q).coef, expected, 1e-14)


def test_a_solution_that_is_not_unique_is_reported_everywhere():
    with pytest.warns(lr.ModelWarning, match="not unique"):
        fit = lr.quantreg("y ~ 1", {"y": np.arange(20.0)})
    assert fit.coef.tolist() == [9]
    for each in (fit, lr.from_json(fit.to_json())):
        assert "not unique" in str(each.summary())
        assert "Unique" in str(lr.table(each))
    assert lr.quantreg("y ~ 1", {"y": [*range(10), *range(9, 19)]}).details.unique


@pytest.mark.parametrize("change", ["x = x + 1e9", "x = x * 1e-8", "y = y + 1e9", "y = y * 1e-8"])
def test_no_change_of_units_or_origin_alters_a_conclusion(change):
    data = (sample() * 2**20).round() / 2**20
    old, new = (lr.quantreg("y ~ x + z", each, q=0.3) for each in (data, data.eval(change)))
    assert_allclose(new.t_values[1:], old.t_values[1:], rtol=1e-10)


def test_how_far_a_row_lies_beyond_the_fit_does_not_matter():
    near, far = (sample().assign(y=lambda d, v=v: np.r_[v, d.y[1:]]) for v in (100, 9.97e36))
    assert_allclose(lr.quantreg("y ~ x", far).tidy(), lr.quantreg("y ~ x", near).tidy(), 1e-10)


def test_frequency_weights_equal_repeated_rows():
    data = sample()
    fit = lr.quantreg("y ~ x", data, q=0.7, freq="k", weights="x")
    long = lr.quantreg("y ~ x", data.loc[data.index.repeat(data.k)], q=0.7, weights="x")
    assert_allclose(fit.tidy(), long.tidy(), rtol=1e-9)
    assert_allclose(fit.glance(), long.glance(), rtol=1e-9)


@quietly
def test_aliased_columns_and_rows_of_zeros_change_nothing():
    data = sample()
    expected = lr.quantreg("y ~ 0 + x", data).coef.x
    padded = pd.concat([data, data.assign(x=0.0), data.assign(x=0.0, y=0.0)])
    assert_allclose(lr.quantreg("y ~ 0 + x + I(2 * x)", padded).coef, [expected, np.nan])
    assert lr.quantreg("y ~ 0 + x", data.assign(x=0.0)).tidy().isna().all(axis=None)


@pytest.mark.parametrize(
    ("q", "response", "cause"), [(0.01, "y", "expected beyond"), (0.5, "k", "tied on the fit")]
)
def test_errors_that_would_mean_nothing_are_nan_with_the_cause(q, response, cause):
    with pytest.warns(lr.ModelWarning, match=cause):
        fit = lr.quantreg(f"{response} ~ x", sample(), q=q)
    assert fit.tidy().iloc[:, 1:].isna().all(axis=None)
    for each in (fit, lr.from_json(fit.to_json()), pickle.loads(pickle.dumps(fit))):
        assert cause in " ".join(str(each.summary()).split())
        assert np.isnan(each.test().p_value)
        assert "fewer groups" not in " ".join(str(each.summary()).split())
        with pytest.warns(lr.PredictionWarning, match="no measurable density"):
            assert each.predict({"x": 1}, "confidence").se.isna().all()


@quietly
def test_a_bootstrap_of_heavy_ties_is_not_vouched_for():
    fit = lr.quantreg("k ~ x", sample(), cov=lr.Bootstrap(draws=19))
    assert all("not to be trusted" in str(each) for each in (fit.summary(), lr.table(fit)))


@quietly
def test_the_summary_shows_no_rounding_for_the_rows_on_the_fit():
    fit = lr.quantreg("y ~ x + z", sample().assign(y=np.arange(200) % 5 // 4))
    assert "e-" not in str(fit.summary()).replace("p-value", "")


def test_ties_in_one_level_are_found_among_many_rows_without_any():
    data = sample(n=2000).assign(g=np.arange(2000) < 100)
    assert lr.quantreg("y ~ g", data[1:-1]).se.notna().all()
    data["y"] = data.y.where(~data.g, (data.y * 1.5).round())
    fit = lr.quantreg("y ~ g", data[1:-1])
    with pytest.warns(lr.ModelWarning, match=r"at row \d\d? moves in jumps") as caught:
        assert fit.se.notna().all()
    ties = (data.y[1:100] == data.y[1:100].median()).sum() - 1
    assert f"about {ties / np.sqrt(99 / 4):.1f} standard" in str(caught[0].message)


def test_a_coefficient_is_drawn_against_the_quantile_in_its_band():
    fits = {q: lr.quantreg("y ~ x", sample(), q=q) for q in (0.7, 0.3, 0.5)}
    ax, table = lr.plot_fits(fits, coefficient="x"), [fits[q].tidy().loc["x"] for q in sorted(fits)]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Quantile", "x")
    assert_allclose(ax.lines[0].get_data(), [sorted(fits), [row.estimate for row in table]])
    band = np.unique(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert_allclose(band, np.sort([row[["lower", "upper"]] for row in table], axis=None))
    ax = lr.plot_fits(list(fits.values()), coefficient="x", ax=ax.figure.add_subplot())
    assert ax.get_xticklabels()[0].get_text() == "quantile 0.7"
    with pytest.raises(lr.OptionError, match="No fit has the coefficient 'z'"):
        lr.plot_fits(fits, coefficient="z")


def test_errors_in_a_thin_tail_come_with_a_warning():
    with pytest.warns(lr.ModelWarning, match="errors run small"):
        assert lr.quantreg("y ~ x + z", sample(), q=0.05).se.notna().all()


def test_a_level_of_one_row_costs_no_other_coefficient_its_error():
    fit = lr.quantreg("y ~ x + g", sample().assign(g=["b"] + ["a"] * 199))
    with pytest.warns(lr.ModelWarning, match="Some standard errors are NaN"):
        assert fit.se.isna().tolist() == [False, False, True]


def test_errors_are_worked_out_once_and_only_when_asked_for(monkeypatch):
    calls, sandwich = [], errors.sandwich
    monkeypatch.setattr(errors, "sandwich", lambda *given: calls.append(1) or sandwich(*given))
    fit = lr.quantreg("y ~ x", sample())
    assert (repr(fit), fit.predict({"x": 1}), lr.cross_validate(fit, 2), calls)[-1] == []
    assert_array_equal(fit.se, fit.tidy().se)
    assert calls == [1]


def test_several_quantiles_share_a_table_and_the_right_one_has_the_least_check_loss():
    data = sample()
    fits = {q: lr.quantreg("y ~ x", data, q=q) for q in (0.1, 0.9)}
    lines = str(lr.table(lr.ols("y ~ x", data), *fits.values())).splitlines()
    assert ["Quantile", "0.1", "0.9"] in [line.split() for line in lines]
    scored = lr.cross_validate(fits[0.9], 4)
    assert_allclose(scored.table.check_loss.mean(), loss(data.y - scored.predictions, 0.9) / 200)
    assert scored.metrics.check_loss < loss(lr.ols("y ~ x", data).residuals, 0.9) / 200


@pytest.mark.parametrize("q", [0, 1, 50, np.nan, "median", [0.1, 0.9]])
def test_q_is_one_share(q):
    with pytest.raises(lr.OptionError, match="q="):
        lr.quantreg("y ~ x", sample(), q=q)


def test_progress_counts_pivots(capsys):
    lr.quantreg("y ~ x", sample(), progress=True)
    assert "pivots" in capsys.readouterr().err


@pytest.mark.sweep
@pytest.mark.parametrize(("n", "q"), [(100, 0.5), (200, 0.25), (1000, 0.9)])
def test_intervals_cover_under_unequal_spread(n, q):
    truth = np.array([1, 1, 1]) + stats.norm.ppf(q) * np.array([1, 0.5, 0])
    limits = np.array([lr.quantreg("y ~ x + z", sample(s, n), q=q).conf_int() for s in range(500)])
    covered = ((limits[..., 0] < truth) & (truth < limits[..., 1])).mean(axis=0)
    assert ((covered > 0.91) & (covered < 0.98)).all()
