"""A large factor that is written as a term is absorbed, and gives what its columns would."""

import contextlib
import functools
import pickle
import re
import warnings
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.design import large_factors
from linreg.model import solving
from tests.exact import promise_error
from tests.linalg.levels import exact_fit, panel, route

MODELS = (
    "x + z + g",
    "g + x + I(x^2) + offset(z)",
    "0 + g",
    "g",
    "0 + g + x + h + other",
    "x * h + g",
    "x + g + other",
    "C(g, ref='g03') + C(other, contrast='sum') + x",
    "C(g, contrast='sum') + log(abs(x))",
    "x + C(g, contrast='helmert') + C(h, contrast='sum')",
    "level + x + g",
    "g + level + twice + x",
    "0 + g + level + x",
    "region + x + g",
    "x + wide + g",
    "g + x + apart",
    "apart + level + C(g, contrast='sum') + x",
    "x + lone",
    "x + lone + other",
)
COVARIANCES = (
    "classical",
    "HC1",
    "HC3",
    lr.Cluster("g"),
    lr.Cluster("h"),
    lr.Cluster("wide", kind="CR2"),
    lr.Cluster("time", kind="CR2"),
    lr.Cluster("time", kind="CR3"),
    lr.Cluster(["wide", "time"]),
    lr.HAC(2),
    lr.DriscollKraay("time", lags=1),
    lr.DriscollKraay("time"),
)


def table(seed, n=200):
    """``g`` has 16 levels, within 8 of ``wide`` and 4 of ``region``, and 3 sets with ``apart``."""
    rng = np.random.default_rng(seed)
    g, h, other, time = (rng.permutation(n) % size for size in (16, 3, 7, 25))
    x, z, noise = rng.normal(size=(3, n))
    x += 3 + rng.normal(size=16)[g]
    columns = {"y": x + rng.normal(size=16)[g] + noise, "x": x, "z": z, "twice": 2 * x}
    columns |= {"level": rng.normal(size=16)[g] + 10, "time": time}
    factors = {"g": g, "h": h, "other": other, "wide": g % 8, "region": g % 4}
    factors |= {"apart": g % 3 * 3 + other % 3, "lone": np.append([20, 21], g[2:])}
    labels = {name: [f"{name[0]}{k:02}" for k in codes] for name, codes in factors.items()}
    weights = rng.uniform(0.2, 5, n) if seed % 2 else None
    freq = rng.integers(1, 4, n) if seed % 3 == 0 else None
    return pd.DataFrame(columns | labels), {"weights": weights, "freq": freq}


@contextlib.contextmanager
def absorbing(does=True):
    """Take a factor of six columns for a large one, and absorb it or write it out."""
    with (
        mock.patch.object(large_factors, "MOST_ORDINARY_LEVELS", 6),
        mock.patch.object(large_factors, "FEWEST_CELLS", 0 if does else np.inf),
        route("dense"),
    ):
        yield


def outcome(call):
    """What a call returns or the error that it raises, and then its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = call()
        except lr.LinregError as error:
            result = f"{type(error).__name__}: {error}"
    said = [str(each.message) for each in caught if "rest in effect" not in str(each.message)]
    # Of why a prediction has no error, an absorbed fit gives every reason that it may have.
    return result, [re.sub(r"(NaN for \d+ of \d+ estimates).*", r"\1", each) for each in said]


def assert_same(found, expected, name):
    if isinstance(expected, lr.HypothesisTest):
        found, expected = ([*vars(each).values()] for each in (found, expected))
    if isinstance(expected, pd.Series | pd.DataFrame):
        assert all(map(pd.Index.equals, found.axes, expected.axes)), name
        found, expected = (each.to_numpy(float) for each in (found, expected))
    if isinstance(expected, list | tuple):
        assert len(found) == len(expected), (name, found, expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, name)
    elif isinstance(expected, np.ndarray | float):
        assert_allclose(found, expected, rtol=1e-8, atol=1e-10, err_msg=name)
    else:
        assert found == expected, name


def without_cautions(report):
    """Its words, but for a warning that leaves out only a factor that is large in any fit."""
    text = re.sub(r"\S+e-[123]\d\b", "0", " ".join(str(report).split()))  # rounding
    return re.sub(r"The clustered errors of .*?(that|periods)\.", "", text)


def problems_of(fit):
    """Those in which the routes must agree: a large factor's checkup is that of an absorbed one.

    That one allows for related rows within a level, such as copies, and has its own variance test.
    """
    return {*fit.update(freq=None).diagnostics.summary().problems} - {"equal variance"}


FIGURES = ["coef", "se", "t_values", "p_values", "fitted", "residuals", "aliased", "terms"]
COMMON = {name: lambda fit, _, name=name: getattr(fit, name) for name in FIGURES} | {
    "tidy": lambda fit, _: fit.tidy(),
    "repr": lambda fit, _: repr(fit),
    "predict": lambda fit, data: fit.predict(data.assign(level=data.level + (data.index == 3))),
    "metrics": lambda fit, data: fit.metrics(data),
    "pickle": lambda fit, _: pickle.loads(pickle.dumps(fit)).tidy(),
}
OTHERS = {
    "glance": lambda fit, _: fit.glance(),
    "summary": lambda fit, _: without_cautions(fit.summary()).split(),
    "table": lambda fit, _: without_cautions(lr.table(fit)).split(),
    "intervals": lambda fit, data: fit.predict(
        data.assign(x=data.x[::-1].to_numpy()), "confidence"
    ),
    "vcov": lambda fit, _: fit.vcov,
    "slope": lambda fit, _: fit.test("x = 1"),
    "level": lambda fit, _: fit.test(np.eye(len(fit.coef))[-1:]),
    "term": lambda fit, _: fit.test(fit.terms[-1]),
    **{f"anova {kind}": lambda fit, _, k=kind: fit.anova(k) for kind in (1, 2, 3, "overall")},
    "means": lambda fit, _: fit.means("g"),
    "effect": lambda fit, _: fit.effect("x"),
    "average": lambda fit, _: fit.effect("x", average=True),
    "standardized": lambda fit, _: fit.standardized(),
    "saved": lambda fit, _: lr.from_json(fit.to_json()).tidy(),
}
CHECKS = {
    name: lambda fit, _, name=name: getattr(fit.diagnostics, name)()
    for name in ("vif", "condition_number", "influence", "dfbetas", "press", "reset")
} | {
    "outliers": lambda fit, _: fit.diagnostics.outliers().sort_index(),
    "checkup": lambda fit, _: problems_of(fit),
    "validation": lambda fit, _: lr.cross_validate(fit, 3, seed=0).predictions,
    "stepwise": lambda fit, _: lr.stepwise(fit).best.coef,
    "update": lambda fit, _: fit.update("I(2 * .) ~ .").coef,
}


def compare(right, cov, seed, calls):
    data, keywords = table(seed)
    with absorbing(False):
        dense, warned = outcome(lambda: lr.ols(f"y ~ {right}", data, cov=cov, **keywords))
    with absorbing():
        fit, said = outcome(lambda: lr.ols(f"y ~ {right}", data, cov=cov, **keywords))
    assert said == warned
    if isinstance(dense, str):
        assert fit == dense
        return
    assert fit._state.written or isinstance(cov, lr.Cluster | lr.DriscollKraay)
    for name, call in calls.items():
        with absorbing(False):
            expected = outcome(lambda call=call: call(dense, data))
        with absorbing():
            assert_same(outcome(lambda call=call: call(fit, data)), expected, name)


@pytest.mark.parametrize("seed", range(len(MODELS) * len(COVARIANCES)))
def test_every_member_is_that_of_the_written_out_fit(seed):
    """The lists' lengths have no common factor, so the seeds go through every pair."""
    right, cov = MODELS[4 * seed % len(MODELS)], COVARIANCES[seed % len(COVARIANCES)]
    compare(right, cov, seed + seed // len(COVARIANCES), COMMON | OTHERS)


@pytest.mark.sweep
@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_a_saved_fit_answers_as_a_written_out_one_does(seed):
    def once_saved(call):
        return lambda fit, data: call(saved(fit), data)

    saved = functools.cache(lambda fit: lr.from_json(fit.to_json()))
    calls = COMMON | OTHERS | {name: CHECKS[name] for name in ("vif", "condition_number")}
    compare(MODELS[seed], "classical", seed, {name: once_saved(calls[name]) for name in calls})


@pytest.mark.sweep
@pytest.mark.parametrize(("seed", "right"), list(enumerate(MODELS)))
def test_every_check_is_that_of_the_written_out_fit(seed, right):
    compare(right, "classical", seed, CHECKS)


@pytest.mark.parametrize("cov", ["classical", "HC3", lr.Cluster("g")])
@pytest.mark.parametrize("right", ["level + x + g", "x + h + g + apart"])
def test_the_common_calls_write_nothing_out(right, cov):
    data, _ = table(0)
    with absorbing(), mock.patch.object(solving, "_written_out", pytest.fail):
        fit = lr.ols(f"y ~ {right}", data, cov=cov)
        names = [*COMMON, "table", "intervals", "slope", "effect", "influence", "validation"]
        if "apart" not in right:
            names += ["vif", "summary", "glance", "term", "anova 2", "anova 3"]
        calls = COMMON | OTHERS | CHECKS
        for name in {*names} - {"pickle"}:  # which cannot take the mock
            result, _ = outcome(lambda name=name: calls[name](fit, data))
            assert "Error" not in str(result)[:30], name


EXACT = (
    "x + z + g",
    "0 + g + x",
    "h + g + x + I(x^2) + offset(u)",
    "level + x + region + g",
    "z + x + C(g, contrast='sum')",
    "x + C(g, contrast='helmert')",
)


@pytest.mark.parametrize("seed", range(120))
def test_every_coefficient_and_error_has_ten_digits_whatever_the_origins_and_units(seed):
    data, keywords = panel(seed, n=100, levels=7, hard=True)
    with absorbing():
        fit = lr.ols(f"y ~ {EXACT[seed % len(EXACT)]}", data, **keywords)
    assert fit._state.written
    assert fit.sigma == 0 or promise_error(fit, exact_fit(fit, data, **keywords)) < 1e-10


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_no_figure_overflows_in_extreme_units(unit):
    data, _ = table(0)
    found = []
    for does in (False, True):
        with absorbing(does):
            fit = lr.ols("y ~ x + z + g", data.assign(x=data.x * unit, y=data.y * unit), cov="HC1")
        figures = fit.t_values, fit.diagnostics.vif().vif, fit.anova().f, fit.glance().f
        found.append(np.hstack([*figures, fit.diagnostics.condition_number()]))
    assert_allclose(*found, rtol=1e-8)


def test_a_saved_fit_predicts_exactly_as_it_did_without_being_written_out():
    data, keywords = table(1)
    with absorbing(), mock.patch.object(solving, "_written_out", pytest.fail):
        fit = lr.ols("y ~ x + lone", data, **keywords)
        saved = lr.from_json(fit.to_json())
        new = data.assign(x=data.x + 1)
        pd.testing.assert_frame_equal(saved.tidy(), fit.tidy(), rtol=1e-13)
        found, expected = (each.predict(new, "confidence") for each in (saved, fit))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


@pytest.mark.parametrize("right", ["x + lone", "level + x + g + other", "0 + g + x + apart"])
@pytest.mark.parametrize("cov", COVARIANCES, ids=range(len(COVARIANCES)))
def test_very_many_levels_are_saved_with_their_errors_alone(right, cov, monkeypatch):
    monkeypatch.setattr("linreg.stored.written.MOST_SAVED_WHOLE", 0)
    data, keywords = table(1)
    with absorbing():
        fit, _ = outcome(lambda: lr.ols(f"y ~ {right}", data, cov=cov, **keywords))
        saved = lr.from_json(lr.from_json(fit.to_json()).to_json())
        calls = COMMON | OTHERS
        del calls["summary"]  # which has the residuals only if there are rows
        assert "x " in str(saved.summary())
        for name, call in calls.items():
            found, expected = (outcome(functools.partial(call, x, data))[0] for x in (saved, fit))
            is_refused = isinstance(found, str) and "needs the rows" in found
            if name in ("tidy", "glance", "table", "predict") or not is_refused:
                assert_same(found, expected, name)


@pytest.mark.parametrize("cov", COVARIANCES, ids=range(len(COVARIANCES)))
def test_slopes_and_errors_are_those_after_a_bar(cov):
    data, keywords = table(1)
    with absorbing():
        fits = [lr.ols(f"y ~ x + z {each} g", data, cov=cov, **keywords) for each in "+|"]
    pd.testing.assert_frame_equal(fits[0].tidy().loc[["x", "z"]], fits[1].tidy(), check_exact=True)


@pytest.mark.parametrize("factors", ["{g}", "{other} + {g}"])
@pytest.mark.parametrize("contrast", ["sum", "helmert"])
def test_a_vast_constant_in_the_effects_stays_out_of_their_contrasts(contrast, factors):
    coded = {name: f"C({name}, contrast='{contrast}')" for name in ("g", "other")}
    formula, data = f"y ~ {factors.format(**coded)} + I(x^2) + x", table(0)[0]
    data = data.query("g != 'g00'").assign(x=lambda d: d.x + 1e7)  # so that 1 / 15 is rounded
    with absorbing():
        fit = lr.ols(formula, data)
    with absorbing(False):
        expected = lr.ols(formula, data)
    assert_allclose(fit.coef / expected.se, expected.t_values, rtol=1e-10, atol=1e-10)
    assert_allclose(fit.se, expected.se, rtol=1e-10)
    assert_allclose(fit.diagnostics.vif().vif.iloc[0], expected.diagnostics.vif().vif.iloc[0], 1e-8)
