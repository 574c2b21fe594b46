"""Whatever the formula, hypothesis, saved fit or option, only the library's own errors come out."""

import contextlib
import functools
import inspect
import json
import random
import warnings

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from linreg.stored.envelope import checksum
from tests.kinds_of_fit import FUNCTIONS, KINDS, MORE_KINDS, fit_of, new_data, table

DATA, NEW = (data.assign(**{"a`b": data.k}) for data in (table(n=40), table(7, 5)))
NAMES = [*"xxxzzwghk", "day", "moment", "wait", "gappy", "flat", "huge", "tiny", "double", "."]
NAMES += ["`a``b`"]
NUMBERS = [*"0112233", "0.5", "-1", "7", "1e300", "1e-320", "1e999", "101", "TRUE", "False"]
CONSTANTS = [*NUMBERS, "'a'", "''", "'sum'", "'poly'", "'2020-09-01'", "'0001-01-01 00:00Z'"]
LISTS = ["[]", "[2, 5]", "c(3)", "[5, 5]", "['2020-06-01']", "[x]", "[[1]]", "[-1e308, 1e308]"]
CALLS = {
    **dict.fromkeys(["I", "log", "exp", "sqrt", "abs", "tanh", "np.sin", "offset"], ()),
    **dict.fromkeys(["mean", "sd", "center", "scale"], ()),
    "C": ("ref", "contrast"),
    "poly": ("degree", "raw"),
    "quadratic": ("interactions",),
    "hinge": ("t", "degree"),
    "jump": ("t",),
    "bs": ("df", "knots", "degree", "intercept", "boundary"),
    "ns": ("df", "knots", "intercept", "boundary"),
}
SIGNS = [*"++++::**-/^&|<", "==", "!=", "**", "%in%"]
NOISE = [*"()[]`'\"~,=.!\\\n\0#²é\ud800", "__import__", "1_0", "0x1", "1e", "9" * 400]
NOISE += ["|", "``", "```"]


@contextlib.contextmanager
def only_our_complaints(what):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lr.LinregWarning)
            yield
    except lr.LinregError:
        pass
    except Exception as error:
        pytest.fail(f"{what!r} gave {error!r}")


def expression(chance, depth):
    roll = chance.random()
    if not depth or roll < 0.2:
        return chance.choice(NAMES if chance.random() < 0.85 else CONSTANTS)
    if roll < 0.5:
        left, right = expression(chance, depth - 1), expression(chance, depth - 1)
        return chance.choice(["{} {} {}", "({} {} {})"]).format(left, chance.choice(SIGNS), right)
    name = chance.choice(list(CALLS))
    arguments = [expression(chance, chance.randrange(depth))]
    if name in ("poly", "hinge", "jump", "quadratic"):
        arguments.append(chance.choice([*"1223z", *CONSTANTS]))
    for key in CALLS[name]:
        if chance.random() < 0.25:
            is_list = key in ("knots", "boundary")
            arguments.append(f"{key}={chance.choice(LISTS if is_list else CONSTANTS)}")
    return f"{name}({', '.join(arguments)})"


def bars(chance, fitter):
    """What follows the terms: absorbed factors, and for `iv` its instruments."""

    def part(usual):
        return chance.choice(usual) if chance.random() < 0.8 else expression(chance, 2)

    factors = ["firm", "firm + h", "g:h", "C(k)", "`a``b`", "firm + firm", "day", "0", "."]
    absorbed = f" | {part(factors)}" if fitter is lr.ols or chance.random() < 0.3 else ""
    stage = f" | {part(['w', 'h', 'w + w:g', '`a``b`'])} ~ {part(['step', 'k + step', '.', 'w'])}"
    return absorbed + (stage if fitter is lr.iv else "")


def garbled(chance, text):
    at = chance.randrange(len(text))
    return text if chance.random() < 0.8 else text[:at] + chance.choice(NOISE) + text[at + 1 :]


USES = {
    "summary": lambda fit, new: (str(fit.summary()), repr(fit), fit.glance()),
    "predict": lambda fit, new: fit.predict(new, "confidence", scale="original"),
    "anova": lambda fit, new: (fit.anova(), fit.anova(3)),
    "vif": lambda fit, new: (fit.diagnostics.vif(), fit.standardized()),
    "effect": lambda fit, new: (fit.effect("x"), fit.effect("x", 0)),
    "means": lambda fit, new: fit.means("g").pairs(),
    "optimum": lambda fit, new: fit.optimum(),
    "segments": lambda fit, new: (fit.breakpoints, fit.segments()),
    "calibration": lambda fit, new: fit.inverse_predict(25),
    "uncentered": lambda fit, new: fit.uncentered(),
    "saving": lambda fit, new: lr.from_json(fit.to_json(), functions=FUNCTIONS).predict(new),
    "stepwise": lambda fit, new: lr.stepwise(fit),
    "select_degree": lambda fit, new: lr.select_degree(fit, max_degree=2),
    "cross_validate": lambda fit, new: lr.cross_validate(fit, 3),
    "boxcox": lambda fit, new: lr.boxcox(fit),
    "checkup": lambda fit, new: fit.diagnostics.summary(),
}


ESTIMATORS = [(lr.gls, {}), (lr.quantreg, {}), (lr.rlm, {"method": "mm"}), (lr.stepwise, {})]
ESTIMATORS += [(lr.ridge, {}), (lr.lasso, {"folds": 3})]
UPDATED = ["interactions", "quoted", "offsets", "absorbed", "iv", "absorbed iv", "ridge", "arrays"]


def use(chance, fit, new, what):
    for name in chance.sample(list(USES), 4):
        with only_our_complaints((name, what)):
            USES[name](fit, new)


def try_formula(chance):
    response = "y" if chance.random() < 0.85 else f"{chance.choice(list(CALLS))}(y)"
    formula = garbled(chance, f"{response} ~ {expression(chance, 3)}")
    fitter = chance.choice([lr.ols] * 5 + [lr.rlm, lr.segmented, lr.design_matrix])
    center = chance.random() < 0.3
    what = fitter.__name__, formula, center
    with only_our_complaints(what):
        fit = fitter(formula, DATA, center=center, functions={"tanh": np.tanh})
        if fitter is not lr.design_matrix:
            use(chance, fit, NEW, what)
        return True


def fitted_and_used(chance, call, *arguments, **options):
    what = call.__name__, arguments[0], options
    with only_our_complaints(what):
        fit = call(*arguments, **options)
        use(chance, getattr(fit, "best", fit), NEW, what)
        return True


def try_bars(chance):
    fitter = chance.choice([lr.ols, lr.iv])
    formula = garbled(chance, f"y ~ {expression(chance, 2)}{bars(chance, fitter)}")
    return fitted_and_used(chance, fitter, formula, DATA)


def try_estimator(chance):
    fitter, options = chance.choice(ESTIMATORS)
    formula = garbled(chance, f"y ~ {expression(chance, 2)}")
    return fitted_and_used(chance, fitter, formula, DATA, **options)


def try_weights(chance):
    weights = chance.choice(["{}", "1 / ({})^2", "abs({})"]).format(expression(chance, 2))
    fitter = chance.choice([lr.ols] * 3 + [lr.quantreg, lr.gls])
    return fitted_and_used(chance, fitter, "y ~ x + g", DATA, weights=garbled(chance, weights))


def try_update(chance):
    fit = fit_of(chance.choice(UPDATED))
    left = chance.choice([".", ".", ".", "", "log(.)", "I(. - x)", ". + .", "z"])
    right = chance.choice([". + {}", ". - {}", ". * {}", "(.):{}", "{}", "log(.) + {}", ".^2 - {}"])
    tail = chance.choice([""] * 6 + [" | .", " | . + h", " | . - firm", " | . ~ . + k", " | 0"])
    formula = garbled(chance, f"{left} ~ {right.format(expression(chance, 1))}{tail}")
    return fitted_and_used(chance, fit.update, formula, *chance.choice([(), (DATA,), (DATA,)]))


def try_hypothesis(chance):
    fit = fit_of(chance.choice(["contrasts", "aliased", "quoted", "poly", "bend", "extreme"]))
    operands = [*fit.coef.index, *fit.terms] * 3 + CONSTANTS
    words = [chance.choice("++-*/==,:^" if i % 2 else operands) for i in range(9)]
    text = garbled(chance, " ".join(words[: chance.randrange(1, 10, 2)]))
    with only_our_complaints(text):
        return bool(str(fit.test(text)))


def nonlinear(chance, names, depth):
    if not depth:
        return chance.choice(names if chance.random() < 0.8 else NUMBERS)
    form = chance.choice(
        ["({} / {})", "{} * {}", "{} - {}", "({})^{}", "log({})", "exp({})", "-{}"]
    )
    form = chance.choice([form] * 6 + ["sqrt({})", "abs({})", "mean({})", "log({}, {})"])
    return form.format(*(nonlinear(chance, names, chance.randrange(depth)) for _ in range(2)))


def try_nonlinear_hypothesis(chance):
    fit = fit_of(chance.choice(["aliased", "extreme", "bend", "mm", "quantile", *MORE_KINDS]))
    sides = (nonlinear(chance, list(fit.coef.index), depth) for depth in (3, 1, 2))
    text = garbled(chance, chance.choice(["{} = {}", "{}", "{} = {}, {}"]).format(*sides))
    with only_our_complaints((fit.design.formula, text)):
        return bool(str(fit.test(text)))


def places(value):
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(inner, dict | list):
            yield from places(inner)


USUAL_SECTIONS = [
    "kind",
    "format",
    "checksum",
    "estimator",
    "note",
    "model",
    "sample",
    "basis",
    "solution",
]
saved = functools.cache(lambda kind: fit_of(kind).to_json())


def try_saved_fit(chance):
    """The checksum is made right again, so that the edit reaches the reader."""
    kind = chance.choice([*KINDS, *MORE_KINDS, *MORE_KINDS])
    content = json.loads(saved(kind))
    everywhere = list(places(content))
    sections = list(places({key: content[key] for key in content if key not in USUAL_SECTIONS}))
    holder, key = chance.choice(chance.choice([everywhere, sections]))
    other, other_key = chance.choice(everywhere)
    values = [None, 0, -1, 1, 2, 1e308, 5e-324, 10**30, "", "x", [], {}, True, other[other_key]]
    holder[key] = value = json.loads(json.dumps(chance.choice(values)))
    content["checksum"] = checksum(json.loads(json.dumps(content), parse_int=float))
    with only_our_complaints((kind, key, value)):
        if value in (1e308, 5e-324):  # which are read as they stand
            warnings.filterwarnings("ignore", "overflow|invalid value", RuntimeWarning)
        fit = lr.from_json(json.dumps(content), functions=FUNCTIONS)
        for use in (repr, lr.Fit.summary, lr.Fit.to_json, lambda fit: repr(fit.details)):
            with only_our_complaints((kind, key, value)):
                use(fit)
        fit.predict(new_data(kind), "confidence" if fit._state.has_factor else None)
        return True


SLOWER = [try_bars, try_estimator, try_weights, try_update]
ATTEMPTS = [try_formula, try_hypothesis, try_nonlinear_hypothesis, try_saved_fit]
ATTEMPTS += [pytest.param(attempt, marks=pytest.mark.sweep) for attempt in SLOWER]


@pytest.mark.parametrize("attempt", ATTEMPTS)
@pytest.mark.sweep
def test_random_text_is_read_or_refused(attempt):
    read = sum(bool(attempt(random.Random(seed))) for seed in range(300))
    assert 20 < read < 280


FIT = lr.ols("y ~ x + I(x^2) + g", DATA)
ODD = [None, True, -1, 0, 0.5, 10**30, np.nan, np.inf, 1j, "", "x", [], [1], [[]], {}, {"x": None}]
ODD += [object(), np.ones((2, 2)), pd.Series([], dtype=float), b"x", ("x", 1), {1}]
FORMULA = {"formula": "y ~ x", "data": DATA}


def under(kind):
    return functools.wraps(kind, updated=())(
        lambda **options: lr.ols(**FORMULA, cov=kind(**options)).summary()
    )


CALLED = [
    *[(fitter, FORMULA) for fitter in (lr.ols, lr.rlm, lr.segmented, lr.design_matrix)],
    *[(fitter, FORMULA) for fitter in (lr.gls, lr.quantreg, lr.ridge, lr.lasso)],
    (lr.iv, {"formula": "y ~ z | x ~ step", "data": DATA}),
    (lr.rolling, FORMULA | {"halflife": 5, "by": "h"}),
    (lr.ols_each, {"formula": "~ x", "data": DATA, "responses": ["y", "z"]}),
    (FIT.update, {}),
    (fit_of("iv").details.anderson_rubin, {}),
    (under(lr.Cluster), {"by": "firm", "kind": "CR2"}),
    (under(lr.HAC), {"time": "day"}),
    (under(lr.DriscollKraay), {"time": "firm"}),
    (under(lr.Bootstrap), {"draws": 19}),
    (under(lr.Bootstrap), {"kind": "wild", "draws": 19}),
    (lr.ols, {"X": DATA.x, "y": DATA.y}),
    (lr.center, {"X": DATA.x}),
    (lr.polynomial, {"X": DATA.x, "degree": 2}),
    (lr.piecewise, {"x": DATA.x, "knots": 3}),
    (lr.correlations, {"data": DATA[["x", "y"]]}),
    (lr.metrics.r2, {"y_true": DATA.y, "y_pred": DATA.x}),
    (lr.train_test_split, {"": DATA}),
    (lr.table, {"": FIT}),
    (lr.from_json, {"text": FIT.to_json()}),
    *[(call, {"fit": FIT}) for call in (lr.cross_validate, lr.boxcox, lr.select_degree)],
    *[(call, {"fit": FIT}) for call in (lr.stepwise, lr.best_subsets)],
    (FIT.predict, {"new": NEW, "interval": "prediction"}),
    (FIT.test, {"": [0, 1, 0, 0, 0]}),
    (FIT.means, {"factor": "g"}),
    (FIT.effect, {"name": "x"}),
    (FIT.inverse_predict, {"y": 28, "at": {"g": "a"}}),
    (FIT.with_cov, {"cov": "HC1"}),
    (FIT.means("g").pairs, {}),
    (fit_of("bends").segments, {}),
    *[(call, {}) for call in (FIT.summary, FIT.metrics, FIT.anova, FIT.optimum, FIT.standardized)],
    *[(getattr(FIT.diagnostics, name), {}) for name in dir(FIT.diagnostics) if name[0] != "_"],
]
OPTIONS = [
    pytest.param(call, usual, name, id=f"{call.__name__}-{name}")
    for call, usual in CALLED
    for name, parameter in inspect.signature(call).parameters.items()
    if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
]


@pytest.mark.parametrize(("call", "usual", "name"), OPTIONS)
def test_any_value_of_an_option_is_used_or_refused(call, usual, name):
    keywords = {key: value for key, value in usual.items() if key}
    for value in ODD:
        with only_our_complaints((name, value)):
            call(*(usual[key] for key in usual if not key), **keywords | {name: value})
