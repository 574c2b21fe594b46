"""Forward selection without a fit of the largest model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr
from tests.selection.samples import MIXED, sample


def wide(seed, n=30, p=80):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1)) / 2
    return X, X[:, :3] @ [6, -3, 2] + rng.normal(size=n)


def brute_force(X, y, criterion):
    """The columns in their order of entry, and the RSS after each."""
    n, p = X.shape

    def rss(columns):
        return np.linalg.lstsq(np.column_stack([np.ones(n), X[:, columns]]), y, rcond=None)[1][0]

    chosen, sums = [], [rss([])]
    while criterion == "bonferroni" or 2 * (len(chosen) + 1) < n + 1:
        least, best = min((rss([*chosen, j]), j) for j in range(p) if j not in chosen)
        df, ratio = n - len(chosen) - 2, sums[-1] / least
        p_value = stats.f.sf((ratio - 1) * df, 1, df)
        enters = {"bonferroni": p_value < 0.05 / p, "bic": n * np.log(ratio) > np.log(n)}
        if not enters[criterion]:
            break
        chosen.append(best)
        sums.append(least)
    return [f"x{j + 1}" for j in chosen], sums


@pytest.mark.parametrize("seed", range(2))
def test_the_steps_are_those_of_trying_every_column(seed):
    X, y = wide(seed)
    with pytest.warns(lr.ModelWarning, match="stopped at 16 coefficients"):
        by_bic = lr.stepwise(X, y, "bic")
    for found in lr.stepwise(X, y), by_bic:
        terms, sums = brute_force(X, y, found.criterion)
        assert found.table["term"].tolist() == ["", *terms]
        assert_allclose(found.table["sigma"] ** 2 * found.table["df"], sums, rtol=1e-9)
        last = found.table.iloc[-1]
        assert_allclose([last.bic, last.adj_r2], [found.best.bic, found.best.adj_r2])
        assert_allclose(found.best.predict(X), found.best.fitted)


@pytest.mark.filterwarnings("ignore:Aliased")
@pytest.mark.parametrize("criterion", ["aic", "bic", "p", "bonferroni", "adj_r2"])
@pytest.mark.parametrize(
    "terms", [" + ".join(MIXED), "0 + a + b + I(2 * a)", "0 + g + a * b"], ids=str
)
def test_where_the_largest_model_can_be_fitted_the_search_is_the_same(terms, criterion):
    data, options = sample(0, 150), {"weights": "w", "freq": "f"}
    found = lr.stepwise(f"y ~ {terms}", data, criterion, **options)
    expected = lr.stepwise(lr.ols(f"y ~ {terms}", data, **options), "forward", criterion)
    pd.testing.assert_frame_equal(found.table, expected.table, rtol=1e-9)
    pd.testing.assert_series_equal(found.best.se, expected.best.se)


def test_units_origins_and_repeated_columns_change_nothing():
    X, y = wide(0)
    moved = np.column_stack([X[:, :2] + 1e9, X[:, 2:] * 1e-8, -7 * X, np.ones(30)])
    terms = [lr.stepwise(*each, "p", 1e-3).best.terms for each in [(X, y), (moved, y * 1e8)]]
    assert terms[0] == terms[1] == ["x1", "x2", "x3"]


def test_kept_terms_stay_and_a_factor_enters_whole_unless_it_leaves_no_df():
    X, y = wide(1)
    data = pd.DataFrame(X).add_prefix("v").assign(g=list("abc") * 10, id=pd.Categorical(range(30)))
    data["y"] = y + 40 * (data.g == "b")
    found = lr.stepwise("y ~ .", data=data, keep="v9")
    assert set(found.best.terms) == {"v0", "v1", "v2", "v9", "g"}
    with pytest.raises(lr.ModelError, match="Keep fewer"):
        lr.stepwise("y ~ .", data, keep="id")


def test_an_exact_relation_ends_the_search_and_is_reported():
    X, _ = wide(0)
    with pytest.warns(lr.LinregWarning, match="perfect|exact"):
        assert lr.stepwise(X, 5 * X[:, 4] - X[:, 7], "aic").best.terms == ["x5", "x8"]


def test_what_needs_a_fit_or_belongs_to_one_is_refused():
    X, y = wide(0)
    with pytest.raises(lr.OptionError, match="starts from a fit"):
        lr.stepwise(X, y=y, direction="backward")
    with pytest.raises(lr.ArgumentError, match="update"):
        lr.stepwise(lr.ols(X[:, :3], y), weights=np.ones(30))


@pytest.mark.sweep
@pytest.mark.parametrize("n", [8, 60])
def test_by_default_noise_seldom_enters(n):
    draws = np.random.default_rng(n).normal(size=(300, n, 201))
    assert np.mean([lr.stepwise(each[:, 1:], each[:, 0]).chosen > 0 for each in draws]) < 0.08
