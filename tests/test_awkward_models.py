"""Each kind of awkward input, through each estimator, route and covariance beyond plain `ols`."""

import pickle
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from tests.kinds_of_fit import every_factor_large
from tests.test_awkward_input import SAME_DATA, X_AS

N, BAD = 60, "r3"


def sample():
    """Whole numbers that int8 holds: six firms in ten periods, with an instrument q for d."""
    random = np.random.default_rng(1)
    x, z, q = random.permutation(N) + 20.0, random.integers(5, 40, N) * 1.0, random.normal(size=N)
    d = q + random.normal(size=N) / 2
    y = np.round(x / 3 + z + d + random.normal(0, 3, N))
    columns = {"x": x, "z": z, "y": y, "d": d, "q": q, "g": np.resize(list("abc"), N)}
    columns |= {"firm": np.arange(N) // 10, "t": np.arange(N) % 10, "w": random.integers(1, 4, N)}
    return pd.DataFrame(columns, [f"r{i}" for i in range(N)]).astype({"w": float})


class Entry(NamedTuple):
    """A way to fit: the function, what follows the terms in the formula, and its options."""

    call: object
    tail: str = ""
    options: dict = {}  # noqa: RUF012

    def __call__(self, data, terms="x + z + g", response="y", **options):
        return self.call(f"{response} ~ {terms}{self.tail}", data, **self.options | options)


def large_factor(formula, data, **options):
    with every_factor_large():
        return lr.ols(formula, data, **options)


def searched(formula, data, **options):
    return lr.stepwise(formula, data, criterion="aic", **options).best


def updated(formula, data, **options):
    return lr.ols("z ~ q", sample()).update(formula, data, **options)


def from_a_fit(formula, data, **options):
    return lr.rlm(lr.ols(formula, data, **options))


def with_cov(cov):
    return Entry(lr.ols, options={"cov": cov})


ENTRIES = {
    "absorbed": Entry(lr.ols, " | firm"),
    "two absorbed": Entry(lr.ols, " | firm + t"),
    "large factor": Entry(large_factor, " + C(firm)"),
    "iv": Entry(lr.iv, " | d ~ q"),
    "absorbed iv": Entry(lr.iv, " | firm | d ~ q"),
    "gls": Entry(lr.gls, options={"time": "t", "unit": "firm"}),
    "mm": Entry(lr.rlm, options={"method": "mm"}),
    "quantreg": Entry(lr.quantreg, options={"q": 0.437}),
    "ridge": Entry(lr.ridge),
    "lasso": Entry(lr.lasso, options={"folds": 3}),
    "stepwise": Entry(searched),
    "update": Entry(updated),
    "from a fit": Entry(from_a_fit),
    "weight expression": Entry(lr.ols, options={"weights": "1 / w^2"}),
    "CR2": with_cov(lr.Cluster("firm", kind="CR2")),
    "CR3": with_cov(lr.Cluster("firm", kind="CR3")),
    "HAC": with_cov(lr.HAC(time="t", unit="firm")),
    "Driscoll-Kraay": with_cov(lr.DriscollKraay("t")),
    "pairs": with_cov(lr.Bootstrap(draws=99)),
    "wild": with_cov(lr.Bootstrap("wild", cluster="firm", draws=99)),
}
each_entry = pytest.mark.parametrize("fit_to", ENTRIES.values(), ids=ENTRIES)


def said(call, *arguments, **options):
    """What a call gives, and its warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", lr.LinregWarning)
        return call(*arguments, **options), "\n".join(str(each.message) for each in caught)


def quietly(call, *arguments, **options):
    return said(call, *arguments, **options)[0]


def has_errors(fit):
    return fit._state.has_factor


def figures(fit):
    """Numbers that depend on neither the units nor the origin of x."""
    p_value = quietly(lambda: fit.p_values["z"]) if has_errors(fit) else 0
    return [*fit.fitted, fit.coef["z"], p_value, fit.nobs]


def assert_same(fit_to, data, plain, rtol=1e-9):
    assert_allclose(*(figures(quietly(fit_to, each)) for each in (data, plain)), rtol)


def with_value(name, value, dtype=float):
    data = sample().astype({name: dtype})
    data.loc[BAD, name] = value
    return data


def own_columns(fit_to):
    """The columns that it reads besides the response and the terms."""
    text = f"{fit_to.tail} {fit_to.options}".replace("'q':", "")
    words = set("".join(c if c.isalpha() else " " for c in text).split())
    return sorted(words & {"firm", "t", "d", "q", "w"})


@pytest.mark.parametrize("form", SAME_DATA)
@each_entry
def test_the_form_of_the_data_changes_nothing(fit_to, form):
    def products(data):
        return fit_to(data, "x * z + I(z^2) + g")

    assert_same(products, SAME_DATA[form](sample()), sample())


@pytest.mark.parametrize("change", X_AS)
@each_entry
def test_units_and_origins_change_no_conclusion(fit_to, change):
    assert_same(fit_to, sample().assign(x=X_AS[change](sample().x)), sample(), 1e-7)


WRONG = {
    "infinity": (lambda name: with_value(name, np.inf), BAD),
    "complex": (lambda name: sample().astype({name: complex}), "complex"),
    "a decimal comma": (lambda name: sample().assign(**{name: [f"{i},5" for i in range(N)]}), ",5"),
    "a stray mark": (lambda name: with_value(name, "n/a", object), "n/a"),
    "twice there": (lambda name: pd.concat([sample(), sample()[name]], axis=1), "2 columns"),
    "in the index": (lambda name: sample().set_index(name), "reset_index"),
    "mistyped": (lambda name: sample().rename(columns={name: name.upper()}), "'[XYDQW]'"),
}


@pytest.mark.parametrize("fault", WRONG)
@each_entry
def test_a_column_that_is_no_numbers_is_shown(fit_to, fault):
    make, shown = WRONG[fault]
    for name in {"x", "y", *own_columns(fit_to)} - {"firm", "t"}:
        with pytest.raises(lr.LinregError, match=shown):
            fit_to(make(name))


@pytest.mark.parametrize(("gap", "dtype"), [(np.nan, float), (None, object), (pd.NA, "Float64")])
@each_entry
def test_a_row_with_a_gap_is_dropped_before_anything_is_learned(fit_to, gap, dtype):
    terms = "ns(x, 3) + z + g"
    expected = figures(quietly(fit_to, sample().drop(BAD), terms))
    for name in ("x", "y", *own_columns(fit_to)):
        fit, warned = said(fit_to, with_value(name, gap, dtype), terms)
        assert warned.count("Dropped") == 1
        assert list(fit.dropped_rows) == [BAD]
        assert "missing" in str(fit.summary())
        assert_allclose(figures(fit), expected, 1e-9)


@pytest.mark.parametrize("role", ["weights", "freq"])
@each_entry
def test_weights_are_matched_by_label_and_zero_ones_leave(fit_to, role):
    weights = with_value("w", 0).w
    if "t" in own_columns(fit_to._replace(tail="")):
        role = "weights"  # a time is not repeated
    expected = figures(quietly(fit_to, sample().drop(BAD), **{role: weights.drop(BAD)}))
    fit = quietly(fit_to, sample(), **{role: weights[::-1]})
    assert_allclose(figures(fit), expected, 1e-9)
    with pytest.raises(lr.DataError, match="negative"):
        fit_to(sample(), **{role: weights - 1})
    with pytest.raises(lr.DataError, match="labels"):
        fit_to(sample(), **{role: weights.reset_index(drop=True)})


@pytest.mark.parametrize("term", ["x", "scale(x)", "I(x - mean(x))", "poly(x, 1)", "poly(x, 2)"])
@each_entry
def test_a_fill_value_gives_a_sound_fit_or_names_its_row(fit_to, term):
    """A sound fit is much like that with a value that is far, but swamps nothing."""
    try:
        fit = quietly(fit_to, with_value("x", 9.97e36), f"{term} + z + g")
    except lr.DataError as error:
        assert BAD in str(error)  # noqa: PT017
        return
    expected = quietly(fit_to, with_value("x", 1e7), f"{term} + z + g").fitted
    assert_allclose(fit.fitted.drop(BAD), expected.drop(BAD), 1e-3)


@each_entry
def test_a_total_row_is_an_error(fit_to):
    data = sample()
    data.loc["all"] = data.sum(numeric_only=True).to_dict() | {"g": "a", "firm": 5, "t": 10}
    with pytest.raises(lr.DataError, match="total"):
        fit_to(data)


@each_entry
def test_no_rows_and_one_level_are_errors(fit_to):
    with pytest.raises(lr.DataError, match=r"0 (usable )?rows"):
        fit_to(sample()[:0])
    with pytest.raises(lr.LinregError, match="'a'"):
        fit_to(sample().assign(g="a"))


DEGENERATE = {
    "aliased": lambda d: d.assign(z=2 * d.x),
    "a constant predictor": lambda d: d.assign(z=1.0),
    "a perfect fit": lambda d: d.assign(y=d.x + d.z),
    "a constant response": lambda d: d.assign(y=2.0),
    "a response of zeros": lambda d: d.assign(y=0.0),
    "a row of leverage 1": lambda d: d.assign(z=np.arange(N) == 0),
    "one firm": lambda d: d.assign(firm=0, t=np.arange(N)),
    "firms of one row": lambda d: d.assign(firm=np.arange(N)),
    "a constant instrument": lambda d: d.assign(q=1.0),
    **{f"{n} rows": lambda d, n=n: d[:: N // n][:n] for n in (1, 3, 5, 6, 7)},
}


@pytest.mark.parametrize("kind", DEGENERATE)
@each_entry
def test_degenerate_data_give_our_error_or_explain_each_nan(fit_to, kind):
    try:
        fit, warned = said(fit_to, DEGENERATE[kind](sample()))
    except lr.LinregError:
        return
    warned += said(lambda: (f"{fit.summary()}{lr.table(fit)}", lr.from_json(fit.to_json())))[1]
    table = fit.tidy()[["estimate", "se", "p_value"] if has_errors(fit) else ["estimate"]]
    assert warned or table.notna().all(axis=None)
    if has_errors(fit) and kind in ("a perfect fit", "a constant response"):
        assert table["p_value"].isna().all()


@each_entry
def test_levels_that_differ_by_case_or_space_are_kept_apart_and_shown(fit_to):
    assert "'A '" in said(fit_to, sample().replace({"g": {"b": "A "}}))[1]
    if "firm" in own_columns(fit_to):
        firms = sample().firm.map(dict(enumerate(["u", "U ", *"vwxy"])))
        assert "'U '" in said(fit_to, sample().assign(firm=firms))[1]


@each_entry
def test_integers_over_2_to_the_53_stay_apart_as_levels_and_clusters(fit_to):
    assert_same(fit_to, sample().assign(firm=sample().firm + 2**60), sample())


@each_entry
def test_nothing_in_a_fit_changes_with_the_callers_data_or_its_own_results(fit_to):
    data = {name: np.array(column) for name, column in sample().items()}
    fit = quietly(fit_to, data)
    for name, column in data.items():
        assert_array_equal(column, sample()[name])
        column[:] = column[0]
    for result in (fit.coef, fit.fitted, fit.residuals):
        result.iloc[:] = 0
    assert_array_equal(figures(fit), figures(quietly(fit_to, sample())))


@each_entry
def test_a_pickle_or_json_holds_no_unused_column_and_json_no_row(fit_to):
    random = np.random.default_rng(2)
    data = sample().assign(secret=random.normal(size=N), patient=[f"Ann {i}" for i in range(N)])
    data[["x", "y", "z", "w"]] += random.uniform(size=(N, 4))
    fit = quietly(fit_to, data)
    quietly(fit.summary)  # which fills what is lazy
    pickled, text = pickle.dumps(fit), fit.to_json()
    assert b"Ann " not in pickled
    unused = {"secret", "d", "q", "w"} - {*own_columns(fit_to)}
    assert not [name for name in unused if data[name].to_numpy()[7].tobytes() in pickled]
    assert_array_equal(figures(pickle.loads(pickled)), figures(fit))
    inner = [np.sort(values)[1:-1] for values in (*data[[*"xyzwdq"]].to_numpy().T, fit.residuals)]
    assert not [v for v in np.concatenate(inner).tolist() if len(f"{v}") > 12 and f"{v}" in text]
    assert not [word for word in ("Ann ", "secret", f'"{BAD}"') if word in text]


WRONG_TERMS = {
    "x + x^2": r"I\(",
    "x + y": "response",
    "x + z - nosuch": "nosuch",
    "x.real.imag": r"\^",
    "__import__('os')": r"\^",
    "log(x - 23)": "log.*r[0-9]",
}


@pytest.mark.parametrize("terms", WRONG_TERMS)
@each_entry
def test_a_wrong_term_is_shown(fit_to, terms):
    with pytest.raises(lr.LinregError, match=WRONG_TERMS[terms]):
        fit_to(sample(), terms)


@pytest.mark.parametrize("name", ["a b", "año", "class", "C", "<b>$x_%", "a|b ~ c", "a`b", "."])
@each_entry
def test_any_name_works_throughout(fit_to, name):
    def found(old, new):
        written = f"`{new.replace('`', '``')}`"
        tail = fit_to.tail.replace(f" {old}", f" {written}").replace(f"({old})", f"({written})")
        data = sample().rename(columns={old: new})
        fit = fit_to._replace(tail=tail)(data, f"{written if old == 'x' else 'x'} + z")
        assert "<b>" not in fit.summary()._repr_html_() + lr.table(fit)._repr_html_()
        again = lr.from_json(fit.to_json())
        return [*again.predict(data), *fit.update(". ~ . + g", data).fitted]

    expected = quietly(found, "x", "x")
    for old in {"x", *(own_columns(fit_to) if fit_to.tail else ())}:
        assert_allclose(quietly(found, old, name), expected, 1e-10)


@pytest.mark.parametrize("is_saved", [False, True])
@each_entry
def test_new_data_are_matched_by_name_or_refused_by_name(fit_to, is_saved):
    data = sample()
    fit = quietly(fit_to, data, "poly(x, 2) + I(z - mean(z)) + g")
    expected = fit.fitted
    fit = lr.from_json(fit.to_json()) if is_saved else fit
    found = quietly(fit.predict, with_value("z", np.nan).iloc[:, ::-1])
    assert found.index[found.isna()].tolist() == [BAD]
    if fit_to.call is not lr.gls:  # which forecasts the error too
        assert_allclose(found.drop(BAD), expected.drop(BAD), 1e-10)
    assert_allclose(quietly(fit.predict, data.iloc[7].to_dict()), found.iloc[7], 1e-10)
    assert not len(fit.predict(data[:0]))
    assert "x" in said(fit.predict, data.assign(x=500))[1]
    with pytest.raises(lr.DataError, match=r"'x'.*dates"):
        fit.predict(data.assign(x=pd.Timestamp("2020-01-01")))
    if "g" in fit.terms:
        with pytest.raises(lr.DataError, match=r"'g'.*'d'"):
            fit.predict(data.replace({"g": {"c": "d"}}))


@each_entry
def test_fits_on_different_rows_are_not_compared(fit_to):
    with pytest.raises(lr.LinregError):
        lr.compare(quietly(fit_to, sample()), quietly(fit_to, sample()[1:]))


@pytest.mark.parametrize(
    "fit_to", [Entry(lr.gls), with_cov(lr.HAC()), Entry(lr.iv, " | d ~ q", {"cov": lr.HAC()})]
)
def test_a_date_index_out_of_order_gives_the_sorted_result(fit_to):
    data = sample().set_axis(pd.date_range("2020-01-01", periods=N))
    shuffled = data.sample(frac=1, random_state=0)
    assert_allclose(quietly(fit_to, shuffled).se, quietly(fit_to, data).se, 1e-8)


@each_entry
def test_a_fill_value_outside_the_terms_aliases_nothing_or_names_its_row(fit_to):
    for name in {"y", *own_columns(fit_to)} - {"firm", "t", "w"}:
        try:
            fit, warned = said(fit_to, with_value(name, 9.97e36))
        except lr.LinregError as error:
            assert BAD in str(error)  # noqa: PT017
            continue
        assert fit.coef.notna().all()
        assert "perfect" not in warned


@each_entry
def test_what_an_aliased_fit_cannot_estimate_is_nan_or_an_error(fit_to):
    data = sample().assign(twice=2 * sample().x)
    fit, warned = said(fit_to, data, "x + twice + z")
    if not has_errors(fit) or fit_to.call is searched:  # a penalty, or the search, resolves it
        return
    assert list(fit.aliased) == ["twice"]
    assert "twice = 2*x" in warned
    found, warned = said(fit.predict, data.assign(twice=data.twice + (data.index == BAD)))
    assert found.index[found.isna()].tolist() == [BAD]
    assert "NaN" in warned
    with pytest.raises(lr.LinregError, match="estim"):
        fit.test("x = 0")


@each_entry
def test_levels_are_those_that_are_used_and_match_as_written(fit_to):
    data = sample().assign(g=lambda d: pd.Categorical(d.g, list("zabc")))
    narrow = data.assign(firm=np.float32(data.firm / 10), t=data.t.astype("int8"))
    assert_same(fit_to, narrow, sample())
    fit = quietly(fit_to, narrow)
    assert_allclose(
        *(quietly(fit.predict, new) for new in (data.assign(firm=data.firm / 10), narrow))
    )
    if "| firm" in fit_to.tail:
        with pytest.warns(lr.PredictionWarning, match="not seen that level of firm"):
            assert fit.predict(narrow.assign(firm=77)).isna().all()


@each_entry
def test_a_weighted_fit_gives_no_prediction_interval_without_weights(fit_to):
    fit = quietly(fit_to, sample(), weights=sample().w)
    with pytest.raises(lr.LinregError):
        fit.predict(sample(), "prediction")


@each_entry
def test_an_unknown_keyword_or_value_lists_the_valid_ones(fit_to):
    if fit_to.call is not searched:
        with pytest.raises(lr.LinregError, match="weights"):
            fit_to(sample(), wieghts="w")
    with pytest.raises(lr.LinregError, match="'raise'"):
        fit_to(sample(), missing="omit")


@pytest.mark.parametrize("name", ["gls", "mm", "quantreg", "ridge", "lasso"])
def test_arrays_are_matched_by_label_and_taken_in_any_shape(name):
    (call, _, options), data = ENTRIES[name], sample()
    options = {} if name == "gls" else options
    expected = quietly(call, "y ~ x", data, **options).coef
    for X, y in [(data[["x"]], data.y[::-1]), (data.x.tolist(), data[["y"]].to_numpy())]:
        assert_allclose(quietly(call, X, y, **options).coef, expected, 1e-10)
    with pytest.raises(lr.DataError, match="labels"):
        call(data[["x"]], data.y.reset_index(drop=True), **options)


@pytest.mark.parametrize("name", ["CR2", "CR3", "HAC", "Driscoll-Kraay", "wild", "gls"])
def test_clusters_and_times_given_as_values_are_matched_by_label(name):
    data = sample()
    firm, t = data.firm[::-1], data.t[::-1]
    given = {
        "CR2": {"cov": lr.Cluster(firm, kind="CR2")},
        "CR3": {"cov": lr.Cluster(firm, kind="CR3")},
        "HAC": {"cov": lr.HAC(time=t, unit=firm)},
        "Driscoll-Kraay": {"cov": lr.DriscollKraay(t)},
        "wild": {"cov": lr.Bootstrap("wild", firm, draws=99)},
        "gls": {"time": t, "unit": firm},
    }
    found, expected = (quietly(ENTRIES[name], data, **each) for each in (given[name], {}))
    assert_allclose(figures(found), figures(expected), 1e-10)


@pytest.mark.parametrize("name", ["ridge", "lasso"])
@pytest.mark.parametrize("values", [sample().z * 1e200, 1e300], ids=["varying", "constant"])
def test_a_column_too_large_for_a_penalty_is_refused(name, values):
    with pytest.raises(lr.DataError, match=r"of z .*units"):
        ENTRIES[name](sample().assign(z=values))
