"""Searches within folds, several fits on the same folds, and the response's original scale."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import linreg as lr

N = 48
RNG = np.random.default_rng(8)
DATA = pd.DataFrame(RNG.uniform(1, 5, (N, 4)), [f"r{i}" for i in range(N)], list("xzuv")).assign(
    y=lambda d: np.exp(2 + 0.3 * d.x + 0.05 * d.z + RNG.normal(0, 0.2, N)),
    g=RNG.permutation(np.resize(list("abc"), N)),
    firm=np.arange(N) // 4,
    w=RNG.uniform(0.5, 2, N),
    n=RNG.integers(1, 4, N),
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.permutation(N), "D"),
)
LINE, LOG = lr.ols("y ~ x", DATA), lr.ols("log(y) ~ x", DATA)


def by_hand(fit, folds, scale="model", data=DATA):
    """The held-out predictions, and the formula of each training fit."""
    fits = {fold: fit(data[folds != fold]) for fold in sorted(set(folds))}
    parts = [each.predict(data[folds == fold], scale=scale) for fold, each in fits.items()]
    return pd.concat(parts)[data.index], [each.design.formula for each in fits.values()]


SEARCHES = {
    "stepwise": lambda d: lr.stepwise(lr.ols("y ~ (x + z) * g + u + day", d, weights="w")),
    "kept": lambda d: lr.stepwise(lr.ols("y ~ x + z + ns(u, 2)", d, freq="n"), keep=iter("z")),
    "wide": lambda d: lr.stepwise("log(y) ~ (x + z + u + v + w + n + g)^3", d),
    "subsets": lambda d: lr.best_subsets(lr.ols("y ~ x * z + u + g", d, center=True), "cp", "u"),
    "degree": lambda d: lr.select_degree(lr.ols("y ~ poly(x, 4) + z", d), "x", alpha=0.3),
    "clustered": lambda d: lr.stepwise(
        lr.ols("y ~ x + z + u + v + w", d, cov=lr.Cluster("firm")), criterion="p", alpha=0.4
    ),
}


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_is_made_again_in_each_training_part(name):
    search = SEARCHES[name]
    found = lr.cross_validate(pickle.loads(pickle.dumps(search(DATA))), 4, groups=DATA.firm)
    predicted, formulas = by_hand(lambda d: search(d).best, found.folds)
    assert_allclose(found.predictions, predicted, rtol=1e-9)
    assert found.table["chosen"].tolist() == formulas
    assert "optimistic" not in repr(found)


def test_a_search_within_a_fold_counts_only_the_clusters_there():
    search, kept = SEARCHES["clustered"], DATA.firm % 4 > 0
    whole = search(DATA)._search
    trained = whole.on_rows(whole.start.rows.take(np.flatnonzero(kept)))
    assert_allclose(lr.Fit(trained).p_values, search(DATA[kept]).best.p_values)


def test_on_noise_a_search_shows_no_skill_where_its_chosen_fit_shows_some():
    rng = np.random.default_rng(0)
    search = lr.stepwise(lr.ols(rng.normal(size=(60, 25)), rng.normal(size=60)), "backward")
    with pytest.warns(lr.ModelWarning, match="Pass the Selection itself"):
        assert lr.cross_validate(search.best, 5).metrics["r2"] > 0.05
    assert lr.cross_validate(search, 5).metrics["r2"] < 0


@pytest.mark.filterwarnings("ignore:Extrapolating")
@pytest.mark.parametrize("left", ["y", "log(y)", "sqrt(y)", "scale(log(y))", "I(-y / 9)"])
@pytest.mark.parametrize("right", ["x + z", "ns(x, 2)"])
def test_the_original_scale_is_that_of_predict(left, right):
    fit = functools.partial(lr.ols, f"{left} ~ {right}")
    found = lr.cross_validate(fit(DATA), 3, scale="original")
    predicted = by_hand(fit, found.folds, "original")[0]
    assert_allclose(found.predictions, predicted, rtol=1e-10)
    assert_allclose(found.metrics["mae"], (DATA.y - predicted).abs().mean())
    trained = fit(DATA[:30])
    errors = DATA.y - trained.predict(DATA, scale="original")
    assert_allclose(trained.metrics(scale="original")["mse"], (errors[:30] ** 2).mean())
    for each in (trained, lr.from_json(trained.to_json())):
        assert_allclose(each.metrics(DATA, scale="original")["mse"], (errors**2).mean())


@pytest.mark.parametrize(("left", "q"), [("log(y)", 0.8), ("I(-log(y))", 0.2)])
def test_the_check_loss_is_that_of_the_original_columns_quantile(left, q):
    fit = lr.quantreg(f"{left} ~ x", DATA, q=0.8)
    errors = DATA.y - fit.predict(scale="original")
    assert_allclose(fit.metrics(scale="original").check_loss, (errors * (q - (errors < 0))).mean())


def test_what_has_no_original_scale_is_refused():
    for score in (lr.cross_validate, lr.Fit.metrics):
        with pytest.raises(lr.ModelError, match="cannot undo"):
            score(lr.ols("I(y / z) ~ x", DATA), scale="original")
        with pytest.raises(lr.OptionError, match="scale"):
            score(LINE, scale="raw")
    with pytest.warns(lr.PredictionWarning), pytest.raises(lr.ModelError, match="is infinite"):
        lr.ols("I(1 / y) ~ x", DATA).metrics({"x": [99], "y": [1]}, scale="original")


def test_several_fits_share_folds_and_each_has_the_result_that_it_has_alone():
    fits = [LINE, LOG, lr.rlm(LINE), lr.ridge(LINE, penalty=0.1), SEARCHES["degree"](DATA)]
    found = lr.cross_validate(fits, 3, seed=np.random.default_rng(3), scale="original")
    assert list(found)[1:3] == ["ols: log(y) ~ x", "rlm: y ~ x"]
    for fit, (name, each) in zip(fits, found.items(), strict=True):
        alone = lr.cross_validate(fit, 3, seed=3, scale="original")
        assert each.predictions.equals(alone.predictions)
        assert found.table.loc[name, "mae"] == alone.metrics["mae"]


@pytest.mark.parametrize(
    ("options", "ratio", "df"),
    [
        ({"folds": 4}, 1 / 3, 3),
        ({"folds": 4, "repeats": 3}, 1 / 3, 3),
        ({"folds": 4, "groups": DATA.firm}, 1 / 3, 3),
        ({"folds": "loo"}, 1 / 47, 47),
        ({"folds": 3, "ordered": True}, 12 / 24, 2),
    ],
)
def test_the_difference_has_nadeau_and_bengios_error(options, ratio, df):
    found = lr.cross_validate({"line": LINE, "log": LOG}, scale="original", **options)
    by_fold = found["log"].table["mse"] - found["line"].table["mse"]
    mean, se = by_fold.mean(), by_fold.std() * np.sqrt(1 / len(by_fold) + ratio)
    expected = [mean, se, *stats.t.interval(0.95, df, mean, se)]
    assert_allclose(found.table.loc["log", "difference":], expected)
    assert found.table.loc["line", "difference":].isna().all()


@pytest.mark.parametrize("origin", [0, 1e9])
def test_one_model_by_two_routes_ties_exactly(origin):
    fit = lr.ols("y ~ x", DATA.assign(y=DATA.y + origin))
    assert not lr.cross_validate([fit, lr.stepwise(fit)], 3).table.iloc[1]["difference":].any()


def test_frequencies_compare_as_repeated_rows_do():
    long, formulas = DATA.loc[DATA.index.repeat(DATA.n)].reset_index(), ["y ~ x", "y ~ x + z"]
    for short_folds, long_folds in (("loo", "loo"), (DATA.g, long.g)):
        found = lr.cross_validate([lr.ols(f, DATA, freq="n") for f in formulas], short_folds)
        expected = lr.cross_validate([lr.ols(f, long) for f in formulas], long_folds)
        assert_allclose(found.table, expected.table)


def test_a_row_that_one_fit_cannot_predict_is_scored_for_none():
    rare = lr.ols("y ~ x + g", DATA.assign(g=["lone", *DATA.g[1:]]))
    with pytest.warns(lr.PredictionWarning, match="For 'y ~ x \\+ g': .* 1 row"):
        found = lr.cross_validate([LINE, rare], 4)
    errors = DATA.y - lr.cross_validate(LINE, 4).predictions
    assert_allclose(found.table["mse"].iloc[0], (errors[1:] ** 2).mean())
    assert_allclose(found.table["difference"].iloc[1], found.table["mse"].diff().iloc[1])
    assert "left out for all" in repr(found)


def test_groups_and_times_may_be_those_of_any_of_the_fits():
    timed = lr.ols("y ~ x + g", DATA, cov=lr.HAC(1, time="day"))
    found = lr.cross_validate({1: LINE, 2: timed}, 2, ordered=True)
    assert found[1].folds.equals(lr.cross_validate(timed, 2, ordered=True).folds)
    found = lr.cross_validate({1: LINE, 2: lr.ols("y ~ n", DATA)}, "loo", groups="n")
    assert found[1].folds.tolist() == DATA.n.tolist()


def test_fits_of_one_quantile_go_by_its_loss_and_others_do_not():
    high = [lr.quantreg(formula, DATA, q=0.77) for formula in ("y ~ x", "y ~ z")]
    table = lr.cross_validate(high, 3).table
    assert_allclose(table["difference"].iloc[1], table["check_loss"].diff().iloc[1])
    assert "check_loss" not in lr.cross_validate([high[0], high[1].update(q=0.6)], 3).table


@pytest.mark.parametrize(
    ("other", "scale", "message"),
    [
        (LOG, "model", "different scales.*scale='original'"),
        (lr.ols("log(z) ~ x", DATA), "original", "not made from the same values"),
        (lr.ols("y ~ z", DATA[1:]), "model", "different rows"),
        (lr.ols("y ~ z", DATA[::-1]), "model", "different orders"),
        (lr.ols("y ~ z", DATA, freq="n"), "model", "frequencies differ"),
        (lr.ols("y ~ z", DATA.assign(y=DATA.u)), "model", "responses differ"),
    ],
)
def test_errors_of_different_things_are_not_compared(other, scale, message):
    with pytest.raises(lr.DataError, match=message):
        lr.cross_validate([LINE, other], scale=scale)


@pytest.mark.parametrize("given", [[], {}, "y ~ x", [LINE, "y ~ x"], [[LINE]]])
def test_what_is_no_fit_is_refused(given):
    with pytest.raises(lr.ArgumentError, match="cross_validate"):
        lr.cross_validate(given)
