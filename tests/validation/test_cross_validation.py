"""Cross-validation equals a loop of refits through the public interface."""

import functools
import pickle
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import linreg as lr

N = 48


@pytest.fixture
def data():
    rng = np.random.default_rng(5)
    x, z = rng.uniform(1, 10, N), rng.normal(3, 1, N)
    columns = {
        "x": x,
        "z": z,
        "y": 20 + x + 2 * np.maximum(x - 5, 0) + z + rng.normal(0, 0.5, N),
        "g": rng.permutation(np.resize(list("abc"), N)),
        "w": rng.uniform(0.5, 2, N),
        "n": rng.integers(1, 4, N),
        "year": 1990 + 3 * x,
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(N), "D"),
    }
    return pd.DataFrame(columns, [f"r{i}" for i in range(N)])


def refits(fit, data, folds, ordered=False):
    predicted = pd.Series(np.nan, folds.index)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.LinregWarning)
        for fold in sorted(set(folds))[ordered:]:
            trained = fit(data.loc[folds.index[folds < fold if ordered else folds != fold]])
            held = folds.index[folds == fold]
            predicted[held] = trained.predict(data.loc[held])
    return predicted


def check(fit, data, folds=4, **options):
    found = lr.cross_validate(fit(data), folds, **options)
    expected = refits(fit, data, found.folds, options.get("ordered", False))
    pd.testing.assert_series_equal(found.predictions, expected, check_names=False, rtol=1e-9)
    return found


def model(formula, estimator=lr.ols, **options):
    return functools.partial(estimator, formula, **options)


FIXED = [
    "y ~ x + z",
    "y ~ 1",
    "y ~ 0 + x",
    "log(y) ~ x * g + offset(z / 10)",
    "y ~ poly(x, 3) * g",
    "y ~ poly(x, z, degree=2)",
    "y ~ scale(x) * center(z) + I(scale(x)^2)",
    "y ~ I((x - mean(x)) / sd(x))",
    "y ~ year + I(year^2) + I(year^3)",
    "y ~ x + hinge(x, 5) + day",
    "y ~ ns(x, knots=[4, 6], boundary=[0, 11])",
]
LEARNED = [
    "y ~ bs(x, df=5)",
    "y ~ ns(x, df=3) + g",
    "y ~ ns(x, knots=[4, 6])",
    "y ~ 0 + poly(x, 2)",
    "y ~ poly(x, 2):z",
    "y ~ I(center(x)^2)",
    "y ~ scale(x):z",
    "y ~ I(scale(x) + scale(z))",
    "y ~ abs(x - mean(x))",
    "y ~ C(x > mean(x))",
    "y ~ hinge(scale(x), 0)",
    "y ~ z + offset(scale(x))",
    "scale(y) ~ x",
    "y ~ 0 + day",
    "y ~ day + hinge(day, '2020-01-20')",
]


@pytest.mark.parametrize("formula", FIXED + LEARNED)
def test_k_folds_equal_refits(data, formula):
    check(model(formula, weights="w"), data)


@pytest.mark.parametrize("formula", FIXED)
def test_a_fixed_span_needs_no_refit(data, formula, monkeypatch):
    monkeypatch.setattr("linreg.data.folds.Folds.training", None)
    for folds in (4, "loo"):
        assert lr.cross_validate(lr.ols(formula, data), folds).predictions.notna().all()


@pytest.mark.parametrize("formula", ["y ~ x * z + offset(w)", "y ~ ns(x, df=3)"])
def test_leave_one_out_equals_refits(data, formula):
    check(model(formula, weights="w"), data[:16], "loo")


@pytest.mark.parametrize(
    "fit",
    [
        model("y ~ x * z", center=True, cov="HC3"),
        model("y ~ tanh(z) + tanh(scale(x))", functions={"tanh": np.tanh}),
        model("y ~ x + g", lr.rlm, weights="w"),
        model("y ~ ns(x, df=3)", lr.rlm, loss="bisquare", tuning=5, max_iterations=500),
        model("y ~ x + z", lr.segmented, on="x", center=True),
        model("y ~ x", lr.segmented, jump=True, min_size=15),
        model("y ~ z", lr.segmented, on="x", freq="n"),
        model("y ~ z", lr.segmented, on="day"),
        model("y ~ x", lr.segmented, breaks="auto", max_breaks=2),
    ],
)
def test_every_estimator_and_option_is_repeated(data, fit):
    check(fit, data, 3)


def test_the_default_segment_size_follows_the_training_part():
    rng = np.random.default_rng(1)
    x = np.arange(200.0)
    data = pd.DataFrame({"x": x, "y": 9 + rng.normal(size=200) + 30 * (x > 187)})
    check(model("y ~ x", lr.segmented, breaks="auto", max_breaks=1, jump=True), data, x % 2)


def test_centering_that_changes_the_model_is_learned_again(data):
    with pytest.warns(lr.ModelWarning, match="Centering changes"):
        check(model("y ~ x:z", center=True), data)


def test_blocks_and_many_folds_change_nothing(data, small_blocks):
    long = pd.concat([data] * 6, ignore_index=True)
    check(model("y ~ x + g", weights="w"), long)
    check(model("y ~ x"), long, 51)


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ ns(x, df=3)"])
@pytest.mark.parametrize("folds", ["loo", "labels"])
def test_frequencies_equal_repeated_rows(data, formula, folds):
    data = data[:16].assign(fold=np.arange(16) % 4)
    long = data.loc[data.index.repeat(data.n)]
    short, repeated = (
        lr.cross_validate(
            lr.ols(formula, table, weights="w", freq=freq), "loo" if folds == "loo" else table.fold
        )
        for table, freq in ((data, "n"), (long, None))
    )
    np.testing.assert_allclose(short.predictions[long.index], repeated.predictions, rtol=1e-10)
    pd.testing.assert_series_equal(short.metrics, repeated.metrics, rtol=1e-10)
    assert short.table.nobs.sum() == len(long)


def test_the_measures_are_pooled_and_the_table_has_each_fold(data):
    found = lr.cross_validate(lr.ols("y ~ x", data, weights="w"), 5)
    assert found.table.index.tolist() == [1, 2, 3, 4, 5]
    assert sorted(found.table.nobs) == [9, 9, 10, 10, 10]
    for name, value in found.metrics.items():
        measure, second = getattr(lr.metrics, name), found.folds == 2
        assert value == pytest.approx(measure(data.y, found.predictions), rel=1e-12)
        own = measure(data.y[second], found.predictions[second])
        assert found.table.loc[2, name] == pytest.approx(own, rel=1e-12)


def test_a_learned_response_is_scored_on_the_scale_of_its_training_part(data):
    found = lr.cross_validate(lr.ols("scale(y) ~ x", data), 3)
    expected = lr.ols("scale(y) ~ x", data[found.folds != 1]).metrics(data[found.folds == 1])
    np.testing.assert_allclose(found.table.loc[1, expected.index], expected, rtol=1e-10)


def test_repeats_draw_new_folds_from_the_seed(data):
    fit = model("y ~ x", freq="n")
    found = lr.cross_validate(fit(data), 3, repeats=2, seed=7)
    assert not found.folds[1].equals(found.folds[2])
    assert found.folds[1].tolist() == lr.cross_validate(fit(data), 3, seed=7).folds.tolist()
    assert found.folds[1].tolist() != lr.cross_validate(fit(data), 3).folds.tolist()
    np.testing.assert_allclose(found.predictions[2], refits(fit, data, found.folds[2]), rtol=1e-10)
    assert found.table.index.names == ["repeat", "fold"]
    assert found.metrics.mse == pytest.approx(np.average(found.table.mse, weights=found.table.nobs))


def test_a_group_is_never_split(data):
    groups = pd.Series(np.arange(N) // 5, data.index)
    found = check(model("y ~ x"), data, groups=groups[::-1])
    assert (found.folds.groupby(groups).nunique() == 1).all()
    assert check(model("y ~ x"), data, "loo", groups=data.g).table.index.tolist() == list("abc")
    assert check(model("y ~ x + n"), data, "loo", groups="n").folds.tolist() == data.n.tolist()


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ ns(x, df=2)"])
def test_ordered_folds_see_only_the_past(data, formula):
    found = check(model(formula, weights="w"), data, ordered=True)
    assert found.folds.tolist() == np.repeat(range(5), [12, 9, 9, 9, 9]).tolist()
    assert found.table.index.tolist() == [1, 2, 3, 4]
    check(model(formula), data, data.g, ordered=True)
    check(model(formula), data, 2, groups=data.day, ordered=True)


def test_dropped_rows_are_in_no_fold(data):
    data.loc["r3", "x"], data.loc["r5", "w"], data.loc["r3", "g"] = np.nan, 0, None
    with pytest.warns(lr.DataWarning, match="Dropped"):
        found = check(model("y ~ bs(x)", weights="w"), data, data.g.tolist())
    assert found.predictions.index.equals(data.index.drop(["r3", "r5"]))


@pytest.mark.parametrize(
    ("formula", "estimator", "folds"),
    [
        ("y ~ x + g", lr.ols, 4),
        ("y ~ x + g", lr.ols, "loo"),
        ("y ~ x + g", lr.rlm, 4),
        ("y ~ ns(x, df=2) + C(g, contrast='sum')", lr.ols, 4),
        ("y ~ ns(x, df=2) + C(n + 0)", lr.ols, 4),
        ("y ~ x + I(n > 5)", lr.ols, 4),
    ],
)
def test_what_training_has_not_seen_is_nan_and_not_scored(data, formula, estimator, folds):
    data.loc["r7", ["g", "n"]] = "A first", 9
    with pytest.warns(lr.PredictionWarning, match=r"NaN for 1 row \(first row 'r7'\)"):
        found = lr.cross_validate(estimator(formula, data), folds)
    others = found.predictions.dropna()
    assert others.index.equals(data.index.drop("r7"))
    assert found.metrics.mae == pytest.approx(lr.metrics.mae(data.y[others.index], others))
    assert found.table.nobs.sum() == N - 1
    assert "r7" in repr(found)
    held = found.folds == found.folds["r7"]
    if len(rest := data[held].drop("r7")):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lr.LinregWarning)
            expected = estimator(formula, data[~held]).predict(rest)
        np.testing.assert_allclose(others[rest.index], expected, rtol=1e-9)


def test_a_training_part_too_plain_to_learn_from_loses_only_the_odd_row(data):
    data.loc["r7", "n"] = 9
    with pytest.warns(lr.PredictionWarning, match="NaN for 1 row"):
        lr.cross_validate(lr.ols("y ~ x + C(n > 5)", data), 4)


def test_a_dependency_in_all_rows_is_harmless(data):
    with pytest.warns(lr.ModelWarning):
        check(model("y ~ x + I(2 * x) + z"), data)


@pytest.mark.parametrize("folds", [4, "loo"])
@pytest.mark.parametrize(("column", "value"), [("x", 1e8), ("y", 1e14)])
def test_a_wild_value_does_not_spoil_its_own_fold(data, folds, column, value):
    data.loc["r2", column] = value
    check(model("y ~ scale(x)"), data[:12], folds)


def test_a_perfect_fit_predicts_perfectly(data):
    with pytest.warns(lr.ModelWarning):
        fit = lr.ols("y ~ n", data.assign(y=2 * data.n + 1))
    for folds in (4, "loo"):
        assert lr.cross_validate(fit, folds).metrics.mae < 1e-13


def test_a_selection_is_said_not_to_be_repeated(data):
    selected = lr.Fit(replace(lr.ols("y ~ x", data)._state, note="Chosen by AIC."))
    with pytest.warns(lr.ModelWarning, match="selection is not repeated"):
        assert "optimistic" in repr(lr.cross_validate(selected))


def test_robust_refits_that_do_not_converge_are_reported(data):
    with pytest.warns(lr.ModelWarning):
        fit = lr.rlm("y ~ x", data, max_iterations=1)
    with pytest.warns(lr.ModelWarning, match="did not converge in 3 folds"):
        lr.cross_validate(fit, 3)


def test_too_many_refits_are_refused_with_the_way_out():
    x = np.linspace(0, 1, 2001)
    with pytest.raises(lr.OptionError, match=r"2,001 times.*folds=10"):
        lr.cross_validate(lr.ols("y ~ ns(x, df=3)", {"x": x, "y": np.exp(x)}), "loo")


def test_what_cannot_be_validated_says_why(data):
    with pytest.raises(lr.DataError, match=r"With fold 1 held out: .* 2 usable rows, but"):
        lr.cross_validate(lr.ols("y ~ x + z", data[:4]), 2)
    with pytest.raises(lr.ModelError, match="No row can be predicted"):
        lr.cross_validate(lr.ols("y ~ x + g", data), "loo", groups="g")
    with pytest.raises(lr.FormulaError, match="depends on the other rows"):
        lr.cross_validate(lr.ols("y ~ f(x)", data, functions={"f": lambda x: x / x.max()}))
    with pytest.raises(lr.ArgumentError, match="takes a Fit"):
        lr.cross_validate(data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "whole number"),
        ({"folds": 2.5}, "whole number"),
        ({"folds": 49}, "48 rows, too few"),
        ({"folds": "g"}, "'loo'"),
        ({"folds": [1, 2]}, "2 values"),
        ({"folds": [1] * N}, "one label"),
        ({"folds": [1, None] * 24}, "no label at row 'r1'"),
        ({"folds": [1, 2] * 24, "groups": "g"}, "not both"),
        ({"folds": "loo", "repeats": 2}, "same every time"),
        ({"folds": "loo", "ordered": True}, "number of folds"),
        ({"groups": "g"}, "3 groups, too few"),
        ({"groups": "w"}, "Pass its values"),
        ({"repeats": 0}, "whole number"),
        ({"seed": "a"}, "seed="),
        ({"shuffle": True}, "Valid keywords"),
    ],
)
def test_a_bad_option_is_refused(data, options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.cross_validate(lr.ols("y ~ x + g", data), **options)


def test_the_result_pickles_and_hands_out_copies(data):
    found = lr.cross_validate(lr.ols(data[["x"]].to_numpy(), data.y.to_numpy()))
    predictions, metrics = found.predictions, found.metrics
    predictions[:], metrics[:] = 0, 0
    again = pickle.loads(pickle.dumps(found))
    assert again.predictions.all()
    assert again.metrics.all()


@pytest.mark.parametrize("name", ["day", "zoned", "elapsed"])
def test_groups_named_by_a_column_of_times_are_labelled_with_those_times(data, name):
    day = data.day.dt.floor("7D") + pd.Timedelta(hours=5)
    data = data.assign(day=day, zoned=day.dt.tz_localize("Asia/Tokyo"), elapsed=day - day.max())
    found = lr.cross_validate(lr.ols(f"y ~ x + {name}", data), "loo", groups=name)
    assert found.folds.tolist() == data[name].tolist()
