import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.selection.samples import MIXED, all_fits, fit, sample

PLAIN = {name: [] for name in "abcd"}


@pytest.fixture(params=["tree", "listing"])
def route(request, monkeypatch):
    """Each way to search, alone, and in batches so small that they are split and sampled."""
    monkeypatch.setattr("linreg.selection.subsets._BestOfEachSize._start_greedily", lambda *_: None)
    if request.param == "listing":
        monkeypatch.setattr("linreg.selection.tree.WIDEST", 0)
    else:
        monkeypatch.setattr("linreg.selection.tree.Tree._subset_work", lambda *_: 10**12)
        monkeypatch.setattr("linreg.selection.tree._BATCH_CELLS", 300)


def assert_is_exact(fits, has_intercept=True, **options):
    full = fits[max(fits, key=len)]
    found, expected = lr.best_subsets(full, **options), {}
    for each in sorted(fits.values(), key=lambda f: (-f.df_resid, f.rss)):
        size = each.nobs - each.df_resid - has_intercept
        if all(each.rss < rss * (1 - 1e-9) for rss in expected.values()):
            expected[size] = each.rss
    assert found.table["rss"].to_dict() == pytest.approx(expected, rel=1e-10)
    for name in ("rss", "adj_r2", "aic", "bic"):
        values = [getattr(fits[terms], name) for terms in found.table["terms"]]
        assert_allclose(found.table[name], values, rtol=1e-10, atol=1e-13)
    assert found.best.bic == pytest.approx(min(each.bic for each in fits.values()), rel=1e-12)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize(("seed", "n"), [(0, 150), (1, 150), (2, 28)])
def test_factors_and_interactions_equal_brute_force_with_or_without_empty_cells(seed, n):
    needs = {term: lower for term, lower in MIXED.items() if term != "c"}
    assert_is_exact(all_fits(needs, sample(seed, n), weights="w", freq="f"))


@pytest.mark.usefixtures("route")
def test_aliased_terms_may_stand_in_for_each_other():
    data = sample(4).assign(e=lambda d: d["a"] - d["b"], k=lambda d: d["g"] < "r", one=1.0)
    data["y"] += 3 * data["e"] + 2 * data["k"]
    assert_is_exact(all_fits({name: [] for name in ("a", "b", "g", "e", "one", "k")}, data))


def test_offsets_no_intercept_and_centring_equal_brute_force():
    assert_is_exact(all_fits(PLAIN, sample(5), "offset(w)"))
    assert_is_exact(all_fits(PLAIN, sample(5), "0"), has_intercept=False)
    assert_is_exact(all_fits(PLAIN | {"a:b": ["a", "b"]}, sample(5), center=True))


def test_a_factor_of_many_levels_equals_brute_force():
    assert_is_exact(all_fits(PLAIN | {"C(unit)": []}, sample(6, 160)))


def test_kept_terms_are_in_every_model():
    fits = all_fits(PLAIN | {"g": [], "b:g": ["b", "g"]}, sample(7))
    assert_is_exact({terms: each for terms, each in fits.items() if "b:g" in terms}, keep="b:g")


@pytest.mark.parametrize("seed", range(4))
def test_the_bounds_lose_nothing_that_listing_every_subset_finds(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 12)) @ (np.eye(12) + seed * rng.normal(size=(12, 12)))
    full = lr.ols(X, rng.normal(size=30))
    bounded = lr.best_subsets(full).table
    monkeypatch.setattr("linreg.selection.tree.WIDEST", 0)
    assert bounded["terms"].tolist() == lr.best_subsets(full).table["terms"].tolist()


def test_max_size_cuts_the_table_short():
    full = fit(MIXED, sample(0))
    short = lr.best_subsets(full, max_size=4).table
    assert short["terms"].tolist() == lr.best_subsets(full).table.loc[:4, "terms"].tolist()
    with pytest.raises(lr.OptionError, match="from 3"):
        lr.best_subsets(full, keep="g", max_size=2)


def test_a_perfect_fit_ends_at_the_smallest_perfect_model():
    data = sample(0).assign(y=lambda d: 0.3 * d["a"] - d["c"] / 7)
    found = lr.best_subsets(fit("abcdg", data), "cp")
    assert found.table["terms"].iloc[-1] == ("a", "c")
    assert found.best.design.formula == "y ~ a + c"


def test_too_large_a_search_is_refused_and_a_small_max_size_is_the_way_out():
    values = np.random.default_rng(0).normal(size=(300, 101))
    full = lr.ols(values[:, 1:], values[:, 0])
    with pytest.raises(lr.ModelError, match=r"max_size=.*stepwise"):
        lr.best_subsets(full)
    assert lr.best_subsets(full, max_size=2).table.index.tolist() == [0, 1, 2]


def test_progress_is_shown_or_names_its_extra(capsys, monkeypatch):
    full = fit(PLAIN, sample(0))
    lr.best_subsets(full, progress=True)
    assert "100%" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "tqdm", None)
    with pytest.raises(lr.LinregError, match=r"linreg\[progress\]"):
        lr.best_subsets(full, progress=True)
