"""Each kind of awkward input, through each entry point that takes data."""

import re
import warnings
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from linreg.sklearn import LinearRegressor

N, BAD = 40, 3


def sample():
    """Small whole numbers, which every dtype holds exactly, and whose products overflow int8."""
    random = np.random.default_rng(1)
    x, z = random.permutation(N) + 20.0, random.integers(5, 40, N) * 1.0
    y = np.round(x / 3 + z + 2 * np.maximum(x - 38.3, 0) + random.normal(0, 3, N))
    columns = {"x": x, "z": z, "y": y, "g": np.resize(list("abc"), N), "w": 1.0 + np.arange(N) % 3}
    return pd.DataFrame(columns, [f"r{i}" for i in range(N)])


FIT = lr.ols("y ~ x * z + g", sample())
ARRAY_FIT = lr.ols(sample()[["x", "z"]], sample().y)


def some(data, *names):
    return {name: data[name] for name in names} if isinstance(data, dict) else data[list(names)]


def figures_of(fit):
    return [*fit.t_values.iloc[1:], fit.sigma, fit.nobs]


def of_fit(use):
    return lambda data, **options: use(lr.ols("y ~ x + z + g", data, **options))


# Each gives numbers that depend on neither the units nor the origin of x.
FITTERS = {
    "ols": of_fit(figures_of),
    "ols of arrays": lambda d, **o: figures_of(lr.ols(some(d, "x", "z"), d["y"], **o)),
    "powers": lambda d, **o: lr.ols("y ~ x * z + I(x^2) + I(x^3)", d, **o).fitted,
    "rlm": lambda d, **o: figures_of(lr.rlm("y ~ x + z + g", d, **o)),
    "quantreg": lambda d, **o: lr.quantreg("y ~ x + z", d, q=0.437, **o).fitted,
    "segmented": lambda d, **o: lr.segmented("y ~ x + z + g", d, on="x", **o).rss,
    "cross_validate": of_fit(lambda fit: lr.cross_validate(fit, "loo").metrics),
    "stepwise": of_fit(lambda fit: lr.stepwise(fit, "forward").table.aic),
    "best_subsets": of_fit(lambda fit: lr.best_subsets(fit).table.bic),
    "select_degree": of_fit(lambda fit: lr.select_degree(fit, "x", 3).table.p_value),
    "boxcox": of_fit(lambda fit: lr.boxcox(fit).upper),
    "compare": lambda d, **o: lr.compare(lr.ols("y ~ x", d, **o), lr.ols("y ~ x + z", d, **o)).f,
    "correlations": lambda d, **o: (
        lr.correlations(some(d, "x", "z", "y"), **o).tidy().to_numpy()[:2]
    ),
}
BUILDERS = {
    "design_matrix": lambda d: lr.design_matrix("~ x * z + I(x^2) + g", d),
    "center": lambda d: lr.center(some(d, "x", "z")),
    "polynomial": lambda d: lr.polynomial(some(d, "x", "z"), 2, basis="orthogonal"),
    "piecewise": lambda d: lr.piecewise(d["x"], 30, degree=2),
}
OF_NEW_DATA = {
    "predict": FIT.predict,
    "intervals": lambda d: FIT.predict(d, "prediction").upper,
    "predict of arrays": ARRAY_FIT.predict,
    "transform": FIT.design.transform,
    "center.transform": lr.center(sample()[["x", "z"]]).transform,
    "effect": lambda d: FIT.effect("z", at=frame(d)).estimate,
}
SCORERS = {
    "fit.metrics": FIT.metrics,
    "metrics of arrays": lambda d: ARRAY_FIT.metrics((some(d, "x", "z"), d["y"])),
    "metrics": lambda d: [getattr(lr.metrics, m)(d["y"], d["x"]) for m in lr.metrics.__all__],
}
OTHERS = {
    "split": lambda d: figures_of(lr.ols("y ~ x", lr.train_test_split(d)[0])),
    "table": lambda d: list(map(ord, str(lr.table(lr.ols("y ~ x * z + g", d))))),
    "inverse_predict": lambda d: FIT.inverse_predict(d["x"], at={"z": 20, "g": "a"}).estimate,
    "order": lambda d: FIT.diagnostics.durbin_watson(order=d["x"]).statistic,
    "new weights": lambda d: FIT.predict(sample(), "prediction", weights=d["x"]).upper,
    "with_cov": lambda d: FIT.with_cov(lr.Cluster(d["z"])).se,
    "groups": lambda d: lr.cross_validate(FIT, 3, groups=d["z"]).metrics,
    "sklearn": lambda d: LinearRegressor().fit(pd.DataFrame(some(frame(d), "x")), d["y"]).coef_,
}
ENTRIES = FITTERS | BUILDERS | OF_NEW_DATA | SCORERS | OTHERS
# These take x as numbers. Scikit-learn's own checks and errors come first in its estimator.
READERS = [name for name in ENTRIES if name not in ("with_cov", "groups", "sklearn")]


def frame(data):
    return pd.DataFrame(data) if isinstance(data, dict) else data


def result(entry, data, **options):
    return np.asarray(ENTRIES[entry](data, **options), float)


def with_warnings(entry, data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", lr.LinregWarning)
        return result(entry, data, **options), [str(each.message) for each in caught]


def with_x(value, dtype=object):
    data = sample().astype({"x": dtype})
    data.loc[f"r{BAD}", "x"] = value
    return data


def numbers_as(dtype):
    return lambda data: data.astype(dict.fromkeys("xyz", dtype))


def frozen_and_strided(data):
    columns = {name: np.repeat(column.to_numpy(), 2)[::2] for name, column in data.items()}
    for column in columns.values():
        column.flags.writeable = False
    return columns


SAME_DATA = {
    "int8": numbers_as("int8"),
    "uint8": numbers_as("uint8"),
    "float32": numbers_as("float32"),
    "nullable": numbers_as("Int8"),
    "Arrow-backed": numbers_as("int16[pyarrow]"),
    "objects": numbers_as(object),
    "Decimal": lambda d: d.assign(x=d.x.map(Decimal), y=d.y.map(Decimal)),
    "polars": pl.from_pandas,
    "lists": lambda d: d.to_dict("list"),
    "read-only strides": frozen_and_strided,
    "other columns": lambda d: d.assign(gaps=np.nan, wild=np.inf, odd=1j).iloc[:, ::-1],
    "an unused level": lambda d: d.assign(g=pd.Categorical(d.g, ["0", *"abc"])),
}


@pytest.mark.parametrize("form", SAME_DATA)
@pytest.mark.parametrize("entry", ENTRIES)
def test_the_form_of_the_data_changes_nothing(entry, form):
    assert_allclose(result(entry, SAME_DATA[form](sample())), result(entry, sample()), 1e-12)


X_AS = {
    "a timestamp": lambda x: x + 1.7e9,
    "tiny": lambda x: x * 1e-8,
    "vast": lambda x: x * 1e40,
    "dates": lambda x: pd.Timestamp("2020-01-01") + pd.to_timedelta(x, "D"),
    "zoned seconds": lambda x: pd.to_datetime(x, unit="h", utc=True).dt.as_unit("s"),
    "durations": lambda x: pd.to_timedelta(x, "min"),
}


@pytest.mark.parametrize("change", X_AS)
@pytest.mark.parametrize("entry", FITTERS)
def test_units_and_origins_change_no_conclusion(entry, change):
    moved = sample().assign(x=X_AS[change](sample().x))
    assert_allclose(result(entry, moved), result(entry, sample()), 1e-8)


WRONG = {
    "infinity": (lambda: with_x(np.inf, float), f"r{BAD}"),
    "an infinite object": (lambda: with_x(-np.inf), f"r{BAD}"),
    "complex": (lambda: sample().astype({"x": complex}), "complex"),
    "a decimal comma": (lambda: sample().assign(x=[f"{i},5" for i in range(N)]), ",5"),
    "a stray mark": (lambda: with_x("n/a"), "n/a|text"),
    "lists": (lambda: sample().assign(x=[[1, 2]] * N), "lists"),
}


@pytest.mark.parametrize("fault", WRONG)
@pytest.mark.parametrize("entry", READERS)
def test_a_value_that_is_no_real_number_is_shown(entry, fault):
    make, shown = WRONG[fault]
    with pytest.raises(lr.DataError, match=shown):
        ENTRIES[entry](make())


GAPS = {
    "NaN": lambda: with_x(np.nan, float),
    "None": lambda: with_x(None),
    "NA": lambda: with_x(pd.NA, "Float64"),
    "null": lambda: pl.from_pandas(with_x(np.nan, float)),
    "masked": lambda: {**sample(), "x": np.ma.array(sample().x, mask=np.arange(N) == BAD)},
}


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("entry", [*FITTERS, *SCORERS, "design_matrix"])
def test_a_row_with_a_gap_is_dropped_with_a_warning(entry, gap):
    found, said = with_warnings(entry, GAPS[gap]())
    assert_allclose(found, result(entry, sample().drop(f"r{BAD}")), 1e-10)
    assert said
    assert all("Dropped" in message for message in said)


@pytest.mark.parametrize("gap", GAPS)
@pytest.mark.parametrize("entry", [*OF_NEW_DATA, "center", "polynomial", "piecewise"])
def test_a_row_of_new_data_with_a_gap_keeps_its_place(entry, gap):
    found = result(entry, GAPS[gap]())
    assert np.isnan(found[BAD]).all()
    assert_allclose(np.delete(found, BAD, 0), result(entry, sample().drop(f"r{BAD}")), 1e-10)


@pytest.mark.parametrize("role", ["weights", "freq"])
@pytest.mark.parametrize("entry", FITTERS)
def test_weights_are_matched_by_label_and_zero_ones_leave(entry, role):
    data = sample()
    weights = data.w.where(data.index != f"r{BAD}", 0)
    expected = result(entry, data.drop(f"r{BAD}"), **{role: data.w.drop(f"r{BAD}")})
    assert_allclose(result(entry, data, **{role: weights[::-1]}), expected, 1e-10)
    with pytest.raises(lr.DataError, match="negative"):
        result(entry, data, **{role: weights - 1})
    with pytest.raises(lr.DataError, match="labels"):
        result(entry, data, **{role: weights.reset_index(drop=True)})


@pytest.mark.parametrize("entry", [e for e in ENTRIES if e not in ("sklearn", "effect")])
def test_columns_in_another_order_are_matched_by_label(entry):
    data = sample()
    alone = entry in ("piecewise", "inverse_predict")  # x is all that these are given
    turned = "y" if alone else "x" if entry in ("metrics", "order", "new weights") else "z"
    assert_allclose(result(entry, {**data, turned: data[turned][::-1]}), result(entry, data), 1e-12)


@pytest.mark.parametrize("entry", [*FITTERS, *BUILDERS, *SCORERS, "split"])
def test_no_rows_is_an_error(entry):
    with pytest.raises(lr.DataError, match=r"0 (usable )?rows|no complete"):
        ENTRIES[entry](sample()[:0])


@pytest.mark.parametrize("entry", OF_NEW_DATA)
def test_new_data_may_have_one_row_or_none(entry):
    assert_allclose(result(entry, sample()[:1]), result(entry, sample())[:1])
    assert not len(result(entry, sample()[:0]))


@pytest.mark.parametrize("entry", [*FITTERS, "design_matrix", "center", "polynomial", *OF_NEW_DATA])
def test_a_name_that_is_there_twice_is_an_error(entry):
    with pytest.raises(lr.DataError, match="2 columns named 'x'"):
        ENTRIES[entry](pd.concat([sample(), sample().x], axis=1))


@pytest.mark.parametrize("entry", ["predict", "intervals", "transform", "fit.metrics"])
def test_new_data_that_the_fit_does_not_know_are_named(entry):
    for data, shown in [
        (sample().replace({"g": {"c": "d"}}), "'g'.*'d'"),
        (sample().assign(x=pd.Timestamp("2020-01-01")), "'x'.*dates"),
        (sample().rename(columns={"g": "G"}), "'G'"),
    ]:
        with pytest.raises(lr.LinregError, match=shown):
            ENTRIES[entry](data)


@pytest.mark.parametrize("entry", ENTRIES)
def test_the_callers_data_are_neither_changed_nor_kept(entry):
    data = {name: np.array(column) for name, column in sample().items()}
    found = ENTRIES[entry](data)
    before = np.array(found, float)
    for name, column in data.items():
        assert_array_equal(column, sample()[name])
        column[:] = column[0]
    assert_array_equal(np.asarray(found, float), before)


DEGENERATE = {
    "aliased": lambda d: d.assign(z=2 * d.x),
    "a constant predictor": lambda d: d.assign(z=1.0),
    "a constant x": lambda d: d.assign(x=1.0),
    "a perfect fit": lambda d: d.assign(y=d.x + d.z),
    "a constant response": lambda d: d.assign(y=2.0),
    "a response of zeros": lambda d: d.assign(y=0.0),
    "a row of leverage 1": lambda d: d.assign(z=np.arange(N) == 0),
    "one level": lambda d: d.assign(g="a"),
    **{f"{n} rows": lambda d, n=n: d[:n] for n in range(1, 8)},
}


@pytest.mark.parametrize("kind", DEGENERATE)
@pytest.mark.parametrize("entry", [*FITTERS, *BUILDERS, *SCORERS, "table"])
def test_degenerate_data_give_our_error_or_explain_each_nan(entry, kind):
    usual = np.isfinite(result(entry, sample())).sum()
    try:
        found, said = with_warnings(entry, DEGENERATE[kind](sample()))
    except lr.LinregError:
        return
    untested = entry in ("select_degree", "compare")  # in the first row of their tables
    if (entry, kind) == ("correlations", "2 rows"):
        untested = 2  # no degree of freedom is left for either pair
    assert said or np.isfinite(found).sum() >= min(usual, found.size - untested)


@pytest.mark.parametrize(
    "name", ["a b", "a.b", "año", "class", "C", "scale", "<b>$x_%", "Intercept"]
)
@pytest.mark.parametrize("fitter", [lr.ols, lr.rlm, lr.segmented])
def test_any_name_works_throughout(fitter, name):
    def figures(name):
        data = sample().rename(columns={"x": name})
        fit = fitter(f"y ~ `{name}` + g", data)
        found = [*fit.predict(data), *lr.from_json(fit.to_json()).predict(data)]
        found += [*fit.effect(name).estimate, *lr.cross_validate(fit, 3).metrics]
        found += [*fit.means("g", at={name: 30}).iloc[:, 0]]
        if fitter is lr.segmented:
            found += [*fit.segments(name).slope]
        if fitter is lr.ols:
            found += [*lr.select_degree(fit, max_degree=2).best.coef, *lr.boxcox(fit).fit.coef]
            found += [*lr.stepwise(fit, keep=name).best.coef, *lr.best_subsets(fit).best.coef]
        assert "<b>" not in fit.summary()._repr_html_() + lr.table(fit)._repr_html_()
        return found

    assert_allclose(figures(name), figures("x"), 1e-12)


def public_calls():
    fit = FIT
    owners = [lr, lr.metrics, fit, fit.diagnostics, fit.plot, fit.summary(), fit.means("g")]
    for owner in owners:
        names = getattr(owner, "__all__", None) or vars(type(owner))
        for name in names:
            found = getattr(owner if hasattr(owner, "__all__") else type(owner), name)
            if name[0] != "_" and type(found).__name__ == "function":
                yield pytest.param(getattr(owner, name), id=name)


@pytest.mark.parametrize("call", list(public_calls()))
def test_an_unknown_keyword_lists_the_valid_ones(call):
    with pytest.raises(lr.ArgumentError, match=re.escape("Valid keywords: ")):
        call(nonsense=1)


@pytest.mark.parametrize("entry", FITTERS)
def test_frequencies_too_large_to_count_are_refused(entry):
    with pytest.raises(lr.DataError, match=r"add up to 4e\+19"):
        result(entry, sample(), freq=np.full(N, 1e18))


def test_the_estimator_takes_clusters_by_position_as_it_takes_the_rows():
    data = sample().set_axis(np.random.default_rng(0).permutation(N))
    model = LinearRegressor(cov=lr.Cluster(data.g)).fit(data[["x"]], data.y)
    assert_allclose(model.fit_.se, lr.ols("y ~ x", data, cov=lr.Cluster("g")).se)


def test_the_estimator_does_not_use_what_lies_under_a_mask():
    X, y = sample()[["x"]].to_numpy(), sample().y.to_numpy()
    masked, model = np.ma.array(X, mask=np.arange(N) == BAD), LinearRegressor()
    for call in (
        lambda: model.fit(masked, y),
        lambda: model.fit(X, masked[:, 0]),
        lambda: model.fit(X, y, masked[:, 0]),
        lambda: model.fit(X, y).predict(masked),
    ):
        with pytest.raises(ValueError, match="NaN"):
            call()


def test_the_values_of_a_labelled_hypothesis_are_matched_by_label():
    weights = pd.DataFrame({"x": [1, 0], "z": [0, 1]}, ["p", "q"])
    assert FIT.test(weights, value=pd.Series({"q": 2, "p": 1})).null == "x = 1; z = 2"


def test_a_table_shows_a_term_however_each_fit_orders_its_parts():
    fits = [lr.ols(formula, sample()) for formula in ("y ~ x * g", "y ~ g * x")]
    shown = str(lr.table(*fits, rows=["g:x"]))
    name, first, second = shown.splitlines()[2].split()
    assert (name, first) == ("x:g[b]", second)
    assert "g[b]:x" not in shown


def test_a_stream_that_can_be_read_once_is_scored():
    assert lr.metrics.mae(pl.DataFrame({"y": [1, 2]}).to_arrow().to_reader(), [2, 5]) == 2
