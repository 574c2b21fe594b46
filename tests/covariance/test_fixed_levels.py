"""A factor with many levels has the errors and checks of one after a bar, by every route."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
SLOPES = ["x", "z"]
COVARIANCES = [
    "HC1",
    "HC3",
    lr.Cluster("worker"),
    lr.Cluster("firm"),
    lr.Cluster(["worker", "year"]),
    lr.HAC(2),
    lr.Cluster("worker", kind="CR3"),
    lr.DriscollKraay("year"),
]
STREAMED = COVARIANCES[:6]
FACTORS = [["worker"], ["worker", "firm"], ["worker", "town"]]


def workers(seed=0, count=90):
    """Of 1 to 5 rows each. They move among 36 firms, and stay in one of 40 towns."""
    rng = np.random.default_rng(seed)
    worker = np.arange(count).repeat(np.arange(count) % 5 + 1)
    x, z, noise = rng.normal(size=(3, n := len(worker)))
    firm = rng.permutation(n) % 34
    firm[[1, 5]] = 34, 35  # singletons, of which the first leaves its worker one too
    columns = {"worker": worker, "firm": firm, "town": worker % 40, "region": worker % 4}
    columns |= {"year": rng.integers(12, size=n), "w": rng.uniform(0.5, 2, n)}
    return pd.DataFrame({"y": x + np.sin(worker) + noise, "x": x, "z": z, **columns})


def spellings(factors, others="x + z"):
    written = " + ".join(f"C({name})" for name in factors)
    return f"y ~ {others} + {written}", f"y ~ {others} | {' + '.join(factors)}"


def assert_same_slopes(found, expected):
    assert_allclose(found.tidy().loc[SLOPES], expected.tidy().loc[SLOPES], rtol=1e-8)


@pytest.mark.parametrize("fewest_cells", [0, np.inf], ids=["absorbed", "written out"])
@pytest.mark.parametrize("factors", FACTORS, ids="+".join)
@pytest.mark.parametrize("cov", COVARIANCES, ids=range(len(COVARIANCES)))
def test_both_spellings_have_the_same_errors(cov, factors, fewest_cells, monkeypatch):
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", fewest_cells)
    formulas = spellings(factors, "x + z + C(region)")
    written, barred = (lr.ols(each, workers(), cov=cov, weights="w") for each in formulas)
    assert_same_slopes(written, barred)
    assert_allclose(written.vcov.loc[SLOPES, SLOPES], barred.vcov.loc[SLOPES, SLOPES], rtol=1e-8)
    assert_same_slopes(lr.from_json(written.to_json()), barred)


@pytest.mark.parametrize("factors", FACTORS, ids="+".join)
@pytest.mark.parametrize("cov", STREAMED, ids=range(len(STREAMED)))
def test_a_stream_has_them_too(cov, factors):
    data, (written, barred) = workers(), spellings(factors)
    chunks = [data[start : start + 100] for start in range(0, len(data), 100)]
    expected = lr.ols(barred, data, cov=cov, weights="w")
    assert_same_slopes(lr.ols_stream(written, chunks, cov=cov, weights="w"), expected)
    if len(factors) > 1:
        mixed = f"y ~ x + z + C({factors[1]}) | worker"
        assert_same_slopes(lr.ols_stream(mixed, chunks, cov=cov, weights="w"), expected)


@pytest.mark.parametrize("cov", COVARIANCES[:4], ids=range(4))
def test_a_large_factor_beside_a_bar_counts_as_if_after_it(cov):
    formulas = "y ~ x + z + C(worker) | firm", "y ~ x + z | worker + firm"
    assert_same_slopes(*(lr.ols(each, workers(), cov=cov) for each in formulas))


@pytest.mark.parametrize("cov", ["HC1", lr.Cluster("worker")], ids=range(2))
def test_groups_and_instruments_count_alike(cov):
    data = workers().assign(half=0, d=lambda d: d.z + d.w)
    written, barred = spellings(["worker"])
    by_group = lr.ols_by(written, data, by="half", cov=cov).se[SLOPES].iloc[0]
    assert_allclose(by_group, lr.ols(barred, data, cov=cov).se, rtol=1e-8)
    fits = (lr.iv(f"{each} | z ~ d", data, cov=cov) for each in spellings(["worker"], "x"))
    assert_same_slopes(*fits)


def test_a_factor_of_32_levels_counts_its_singletons_as_any_term_does():
    data = workers(count=32)
    by_hand = pd.get_dummies(data.worker, dtype=float).add_prefix("is").iloc[:, 1:]
    expected = lr.ols(data[SLOPES].join(by_hand), data.y, cov="HC1")
    assert_same_slopes(lr.ols("y ~ x + z + C(worker)", data, cov="HC1"), expected)
    with pytest.raises(lr.ModelError, match="leverage 1"):
        lr.ols("y ~ x + z + C(worker)", data, cov="HC3")


@pytest.mark.parametrize("fewest_cells", [0, np.inf], ids=["absorbed", "written out"])
def test_both_spellings_have_the_same_checks(fewest_cells, monkeypatch):
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", fewest_cells)
    checks = [lr.ols(each, workers()).diagnostics for each in spellings(["worker"])]
    names = "breusch_pagan", "white", "durbin_watson", "jarque_bera", "omnibus", "shapiro_wilk"
    for name in names:
        assert_allclose(*(getattr(each, name)().p_value for each in checks), rtol=1e-6)
    for each in checks:
        with pytest.raises(lr.ModelError, match="wooldridge"):
            each.breusch_godfrey()


@pytest.mark.sweep
def test_breusch_godfrey_holds_its_size_if_neighbours_share_no_level():
    rng, week, rejected = np.random.default_rng(0), np.arange(156) % 52, 0
    for x, y in rng.normal(size=(1000, 2, 156)):
        fit = lr.ols("y ~ x + C(week)", {"y": y, "x": x, "week": week})
        rejected += fit.diagnostics.breusch_godfrey(4).p_value < 0.05
    assert 30 < rejected < 75


def test_default_driscoll_kraay_goes_by_the_effects_if_there_are_no_slopes():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(6, 40)).cumsum(axis=1).ravel()
    data = {"y": walks, "f": np.arange(240) // 40, "t": np.arange(240) % 40}
    data["season"] = data["t"] % 4
    formulas = "y ~ 1 | f + season", "y ~ C(f) + C(season)"
    fits = (lr.ols(each, data, cov=lr.DriscollKraay("t")) for each in formulas)
    found, expected = (each.predict(data, "confidence").se for each in fits)
    assert expected.notna().all()
    assert_allclose(found, expected, rtol=1e-7)


def test_units_of_unequal_length_do_not_pass_for_heavy_tails():
    rng = np.random.default_rng(0)
    unit = np.arange(40_000).repeat(np.where(np.arange(40_000) % 10, 2, 20))
    fit = lr.ols("y ~ 1 | unit", {"y": rng.normal(size=len(unit)), "unit": unit})
    assert fit.diagnostics.jarque_bera().p_value > 0.01


def test_another_estimator_takes_a_fit_with_a_large_factor(monkeypatch):
    fit = lr.ols("y ~ x + C(worker)", workers(count=400).query("worker % 5 > 2"))
    expected = lr.gls(fit).coef
    monkeypatch.setattr("linreg.design.sparse_basis.FEWEST_CELLS", 0)
    assert_allclose(lr.gls(fit).coef, expected, rtol=1e-6)


@pytest.mark.parametrize("fewest_cells", [0, np.inf], ids=["absorbed", "written out"])
@pytest.mark.parametrize("read", [lambda fit: fit.se, lambda fit: fit.tidy().se])
def test_a_level_of_two_large_factors_without_an_error_is_named(read, fewest_cells, monkeypatch):
    monkeypatch.setattr("linreg.design.large_factors.FEWEST_CELLS", fewest_cells)
    fit = lr.ols("y ~ x + C(worker) + C(firm)", workers()[1:], cov="HC1")
    with pytest.warns(lr.ModelWarning, match=r"no variance for worker\[[25]\]"):
        assert np.isnan(read(fit)["worker[5]"])
