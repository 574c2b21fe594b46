import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.selection.samples import MIXED, all_fits, fit, sample, walk

LOSSES = {"aic": lambda f: f.aic, "bic": lambda f: f.bic, "adj_r2": lambda f: -f.adj_r2}


@functools.cache
def weighted_fits(seed):
    return all_fits(MIXED, sample(seed, 150), weights="w", freq="f")


@pytest.mark.parametrize("criterion", LOSSES)
@pytest.mark.parametrize("direction", ["both", "backward", "forward"])
@pytest.mark.parametrize("seed", [0, 164])
def test_the_history_is_that_of_refitting_every_neighbour(seed, direction, criterion):
    fits = weighted_fits(seed)
    path = walk(fits, direction, LOSSES[criterion])
    table = lr.stepwise(fits[tuple(MIXED)], direction, criterion).table
    moved = [(set(old) ^ set(new)).pop() for old, new in itertools.pairwise(path)]
    assert table["term"].tolist() == ["", *moved]
    assert table["df"].tolist() == [fits[terms].df_resid for terms in path]
    for name in ("sigma", "adj_r2", "aic", "bic"):
        expected = [getattr(fits[terms], name) for terms in path]
        assert_allclose(table[name], expected, rtol=1e-10, atol=1e-13)


def test_backward_elimination_of_the_fitness_data_is_the_textbooks(textbook):
    found = lr.stepwise(lr.ols("Oxygen ~ .", textbook("fitness")), "backward", "p")
    assert found.table["term"].tolist() == ["", "RestPulse", "Weight", "MaxPulse"]
    assert found.table["action"].tolist() == ["start", "drop", "drop", "drop"]
    assert found.table["adj_r2"].round(4).tolist() == [0.8108, 0.8176, 0.8117, 0.7901]
    assert found.table["sigma"].round(4).tolist() == [2.3169, 2.2752, 2.3116, 2.4406]


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster("unit"), lr.HAC(2)])
@pytest.mark.parametrize("direction", ["backward", "forward"])
def test_p_values_are_those_of_the_larger_model_under_its_covariance(cov, direction):
    data, names = sample(3), ["a", "b", "g", "c", "h"]
    found = lr.stepwise(fit(names, data, cov=cov), direction, "p", alpha=0.2)
    terms = set(names) if direction == "backward" else set()
    assert len(found.table) > 1
    for term, p in found.table[["term", "p_value"]].to_numpy()[1:]:
        tests = fit(sorted(terms | {term}), data, cov=cov).anova()["p_value"]
        assert p == pytest.approx(tests[term], rel=1e-9)
        assert p < 0.2 if direction == "forward" else term == tests.idxmax() and p > 0.2
        terms ^= {term}


def test_a_term_that_the_covariance_cannot_test_is_an_error():
    full = fit(["a", "g"], sample(0), cov=lr.Cluster("h"))
    with pytest.raises(lr.ModelError, match="no p-value"):
        lr.stepwise(full, criterion="p")


def test_a_power_holds_its_lower_powers_in_whatever_the_order_or_centring():
    data = sample(0).assign(y=lambda d: 5 * d["a"] ** 3 + d["d"])
    for center in (False, True):
        found = lr.stepwise(fit(["I(a^3)", "I(a^2)", "a"], data, center=center))
        assert len(found.table) == 1


def test_a_kept_term_stays_with_what_it_needs_and_forward_starts_there():
    full = fit(MIXED, sample(0))
    found = lr.stepwise(full, "forward", "p", alpha=1e-300, keep="g:h")
    assert found.best.design.formula == "y ~ g + h + g:h"
    assert "g:h" in lr.stepwise(full, keep=["g:h"]).best.design.formula


def test_a_term_that_adds_nothing_goes_first():
    data = sample(0).assign(e=lambda d: 0.1 * d["a"] + 0.7 * d["b"])
    table = lr.stepwise(fit("abce", data)).table
    assert table.loc[1, "term"] == "e"
    assert table.loc[1, "aic"] == table.loc[0, "aic"]
    assert np.isnan(table.loc[1, "p_value"])


def test_without_an_intercept_one_term_is_left():
    full = fit("ab", sample(0).assign(y=lambda d: (-1.0) ** d.index), "0")
    for direction in ("backward", "forward"):
        assert len(lr.stepwise(full, direction, "bic").best.coef) == 1


def test_a_factor_that_stands_in_for_the_intercept_stays():
    data = sample(0).assign(y=lambda d: 100 + d["w"])
    assert lr.stepwise(fit("gha", data, "0"), criterion="bic").best.design.formula == "y ~ 0 + g"


@pytest.mark.parametrize("criterion", ["aic", "p", "adj_r2"])
def test_a_perfect_fit_gives_its_smallest_perfect_model(criterion):
    data = sample(0).assign(y=lambda d: 1 + 0.3 * d["a"] - d["c"] / 7)
    found = lr.stepwise(fit("abcdg", data), criterion=criterion)
    assert found.best.design.formula == "y ~ a + c"
    assert (found.table["sigma"] == 0).all()
    constant = lr.stepwise(fit("ab", data.assign(y=0.1)), criterion=criterion)
    assert constant.best.design.formula == "y ~ 1"


def test_both_directions_can_take_a_dropped_term_back():
    table = lr.stepwise(weighted_fits(164)[tuple(MIXED)], criterion="bic").table
    assert "add" in table["action"].tolist()


@pytest.mark.parametrize("search", [lr.stepwise, lr.best_subsets])
def test_keep_names_a_term_with_its_parts_in_any_order(search):
    full = lr.ols("y ~ a + b * g", sample(0))
    assert search(full, keep="g : b").table.equals(search(full, keep="b:g").table)
    assert "b:g" in search(full, keep="g:b").best.terms
