"""Whatever is asked of a fit, from any estimator, is the textbook's answer or a refusal by name.

A new estimator needs a line in ESTIMATORS. A new member or function needs a check, and a new
covariance a line in COVARIANCES.
"""

import functools
import inspect
import pickle
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, stats

import linreg as lr
from linreg.covariance.choice import TYPES
from linreg.fit.reading import Inputs, Options, fit_call
from linreg.model.estimate import moved, with_estimate
from linreg.model.estimator import Estimator
from linreg.model.solving import least_squares
from linreg.selection.wide import Unfitted
from tests import textbook
from tests.report.test_equation import evaluated
from tests.textbook import FORMULA, left_over, plain_columns, rss

matplotlib.use("Agg")

DATA, OTHER = textbook.sample(0), textbook.sample(1)
NEW = pd.DataFrame({"x": [2, 7, 8], "t": [3, 6, 4], "z": [5, 4, 6], "g": list("abc"), "y": 50})


@dataclass(frozen=True)
class Shrunken(Estimator):
    """All that an estimator must write. It claims no capability."""

    name = "toy"
    title = "Shrunken regression"

    share: float

    def fit(self, design, rows):
        state = least_squares(design, rows)
        step = (self.share - 1) * state.solution.factor.triangle[state.is_kept, -1]
        step[0] = 0  # the mean
        return with_estimate(state, self, moved(state, step))


def toy(first, data=None, share=textbook.SHRINKAGE, **keywords):
    inputs = Inputs(first, data, None, None, None, None, True)
    return lr.Fit(fit_call(Shrunken(share), inputs, Options(**keywords)))


def iv(first, data=None, **keywords):
    """With g as the endogenous term."""
    if isinstance(first, lr.Fit):
        return lr.iv(first, formula=". ~ . | g ~ u + v + w", data=DATA[["u", "v", "w"]])
    if not first.endswith(" + g"):
        return lr.iv(f"{first} | u ~ w", data, **keywords)
    return lr.iv(f"{first.removesuffix(' + g')} | g ~ u + v + w", data, **keywords)


class Case(NamedTuple):
    function: Callable
    options: dict
    title: str
    textbook: Callable
    has: str
    """The ``needs`` of the checks that it must pass. It must refuse all others."""
    refuses: str = ""
    """A pattern for the names of further checks that it must refuse."""


LINEAR = "errors json sandwich sums checks likelihood deletion"
PENALIZED = "json penalty", r"diagnostics.(?!summary)|with_cov"
ESTIMATORS = {
    "ols": Case(lr.ols, {}, "Least squares", textbook.least_squares, f"{LINEAR} submodels"),
    "rlm": Case(lr.rlm, {}, "Robust regression", textbook.huber, "errors json weights"),
    "mm": Case(lr.rlm, {"method": "mm"}, "Robust regression", textbook.mm, "errors json weights"),
    "bend": Case(lr.segmented, {"on": "x"}, "Segmented", textbook.bend, LINEAR),
    "jump": Case(lr.segmented, {"on": "x", "jump": True}, "Segmented", textbook.jump, LINEAR),
    "iv": Case(iv, {}, "Two-stage least squares", textbook.two_stage, "errors json sandwich"),
    "ridge": Case(lr.ridge, {"penalty": 0.01}, "Ridge", textbook.ridge, *PENALIZED),
    "lasso": Case(lr.lasso, {"penalty": 0.01}, "Lasso", textbook.lasso, *PENALIZED),
    "quantreg": Case(
        lr.quantreg, {"q": textbook.QUANTILE}, "Quantile", textbook.quantile, "errors json quantile"
    ),
    "gls": Case(
        lr.gls,
        {"method": "ml"},
        "Generalised",
        textbook.autoregressive,
        "errors json likelihood checks",
        "with_cov",
    ),
    "toy": Case(toy, {}, "Shrunken regression", textbook.shrunken, ""),
}

CHECKS = {}
"""For each name, what it needs and a function of the fit, the textbook's estimate and the case.

That function returns what linreg gives and what it should give.
"""


def check(name, needs=""):
    def add(function):
        CHECKS[name] = needs, function
        return function

    return add


def member(fit, name):
    found = functools.reduce(getattr, name.split("."), fit)
    return found() if callable(found) else found


def values(needs, expected):
    """Add checks of members that take no argument. A test stands for its statistic."""
    for name, of in expected.items():

        def pair(fit, book, _, name=name, of=of):
            found = member(fit, name)
            return getattr(found, "statistic", found), of(book)

        check(name, needs)(pair)


def metrics(y, predicted, q=None):
    e = np.asarray(y - predicted)
    relative = np.mean(abs(e / y)), np.mean(2 * abs(e) / (abs(y) + abs(predicted)))
    mse = np.mean(e**2)
    own = [] if q is None else [np.mean(np.maximum(q * e, (q - 1) * e))]
    return [np.mean(abs(e)), mse, mse**0.5, *relative, 1 - mse / np.var(y), *own]


def lags(e, count):
    return [e[k:] @ e[: len(e) - k] / (e @ e) for k in range(count + 1)]


def indices(X):
    singular = np.linalg.svd(X / np.linalg.norm(X, axis=0), compute_uv=False)
    return singular[0] / singular


def products(J):
    return (J[:, :, None] * J[:, None, :]).reshape(len(J), -1) / np.outer(*[J.max(0)] * 2).ravel()


def lack_of_fit(book):
    half = book.n // 2
    pure = np.sum((book.y[:half] - book.y[half:]) ** 2) / 2
    return (book.rss - pure) / (half - book.k) / (pure / half)


values(
    "",
    {
        "coef": lambda b: b.b,
        "tidy": lambda b: b.tidy,
        "fitted": lambda b: b.fitted,
        "residuals": lambda b: b.e,
        "predict": lambda b: b.fitted,
        "metrics": lambda b: metrics(b.y, b.fitted, b.q),
        "sigma": lambda b: b.sigma,
        "nobs": lambda b: b.n,
        "df_model": lambda b: b.k - 1,
        "df_resid": lambda b: b.df,
        "converged": lambda _: True,
        "aliased": lambda _: [],
        "dropped_rows": lambda _: [],
        "diagnostics.condition_number": lambda b: np.linalg.cond(b.J[:, : b.p]),
    },
)
values(
    "errors",
    {
        "se": lambda b: b.se,
        "t_values": lambda b: b.tidy.t,
        "p_values": lambda b: b.tidy.p_value,
        "vcov": lambda b: b.V[: b.p, : b.p],
        "conf_int": lambda b: b.tidy[["lower", "upper"]],
    },
)
values("weights", {"robust_weights": lambda b: b.weights})
values(
    "likelihood",
    {
        "loglik": lambda b: b.loglik,
        "aic": lambda b: 2 * b.counted - 2 * b.loglik,
        "aicc": lambda b: 2 * b.counted * b.n / (b.n - b.counted - 1) - 2 * b.loglik,
        "bic": lambda b: np.log(b.n) * b.counted - 2 * b.loglik,
    },
)
values(
    "sums",
    {
        "rss": lambda b: b.rss,
        "ess": lambda b: b.tss - b.rss,
        "tss": lambda b: b.tss,
        "r2": lambda b: 1 - b.rss / b.tss,
        "multiple_r": lambda b: np.corrcoef(b.y, b.fitted)[0, 1],
        "adj_r2": lambda b: 1 - b.rss / b.df / b.y.var(ddof=1),
        "diagnostics.reset": lambda b: b.gain(stats.zscore(b.fitted)[:, None] ** [2, 3]),
        "diagnostics.lack_of_fit": lack_of_fit,
    },
)
values(
    "checks",
    {
        "diagnostics.breusch_godfrey": lambda b: b.breusch_godfrey(),
        "diagnostics.breusch_pagan": lambda b: b.score(b.J, b.innovations**2),
        "diagnostics.white": lambda b: b.score(products(b.J), b.innovations**2),
        "diagnostics.acf": lambda b: lags(b.innovations, 19),
        "diagnostics.jarque_bera": lambda b: stats.jarque_bera(b.innovations).statistic,
        "diagnostics.omnibus": lambda b: stats.normaltest(b.innovations).statistic,
        "diagnostics.shapiro_wilk": lambda b: stats.shapiro(b.innovations).statistic,
    },
)
values(
    "deletion",
    {
        "diagnostics.influence": lambda b: b.influence,
        "diagnostics.cooks_distance": lambda b: b.influence.cooks_distance,
        "diagnostics.hat_matrix": lambda b: b.J @ np.linalg.pinv(b.J),
        "diagnostics.dfbetas": lambda b: b.dfbetas(),
        "diagnostics.press": lambda b: np.sum((b.e / (1 - b.h)) ** 2),
    },
)


# The record of the fit


def call(case, data=DATA, formula=FORMULA, **keywords):
    return case.function(formula, data, **case.options, **keywords)


@check("terms")
@check("design")
def _(fit, book, case):
    names = [*plain_columns(DATA)]
    assert fit.terms[:6] == [*names[1:6], "g"]
    assert fit.design.names[:8] == names
    return len(fit.design.names), book.p


@check("solver")
@check("details")
def _(fit, book, case):
    assert fit.solver in ("path", "normal", "qr")
    assert all(getattr(fit.details, key) == value for key, value in case.options.items())
    return pickle.loads(pickle.dumps(fit)).tidy(), book.tidy


@check("centers")
@check("uncentered")
def _(fit, book, case):
    name = "x" if "penalty" in case.has else "z"  # a centred square has another penalty
    centred = call(case, center=[name])
    assert centred.centers.to_dict() == pytest.approx({name: DATA[name].mean()})
    return centred.uncentered().tidy(), book.tidy


@check("update")
def _(fit, book, case):
    smaller = call(case, formula=FORMULA.removesuffix(" + g"))
    added = ". ~ . | g ~ u + v + w" if case.function is iv else ". ~ . + g"
    ours = (
        smaller.update(added, DATA[["g", "v"]]),
        fit.update(data=OTHER),
        case.function(lr.ols(FORMULA, DATA), **case.options),
    )
    return [each.tidy() for each in ours], [book.tidy, case.textbook(OTHER).tidy, book.tidy]


@check("to_json", "json")
@check("lr.from_json", "json")
def _(fit, book, case):
    saved = lr.from_json(fit.to_json())
    assert str(saved.summary()).startswith(case.title)
    return saved.tidy(), book.tidy


# Tables and text


@check("glance")
def _(fit, book, case):
    found = fit.glance()
    own = [name for name, (needs, _) in CHECKS.items() if needs in ("", *case.has.split())]
    assert set(found.index) <= {*own, *["f", "p_value"] * ("errors" in case.has)}
    found = found.drop(["f", "p_value"], errors="ignore")
    return found, [member(fit, name) for name in found.index]


@check("summary")
@check("lr.table")
def _(fit, book, case):
    summary = str(fit.summary())
    assert summary.startswith(case.title)
    for text in (summary, str(lr.table(fit, digits=5)), repr(fit)):
        assert bool(re.search(r"R-squared[ =]+\d", text)) == ("sums" in case.has)
    line = next(line for line in summary.splitlines() if line.startswith("x "))
    printed = re.findall(r"\d+\.\d+", line)[:2]
    assert_allclose(np.array(printed, float), abs(book.tidy.iloc[1, :2].dropna()), rtol=1e-3)
    return len(printed), 1 + ("errors" in case.has)


@check("equation")
def _(fit, book, case):
    return evaluated(fit.equation(), DATA), [book.y, book.fitted]


@check("standardized")
def _(fit, book, case):
    expected = book.tidy[["estimate", "se"]].mul(book.X.std(0) / book.y.std(), axis=0)[1:]
    return fit.standardized()[["estimate", "se"]], expected


# Tests


@check("test", "errors")
def _(fit, book, case):
    found, one = fit.test("g"), fit.test("t = 2")
    if not book.knots:
        assert_allclose([fit.test().statistic, fit.glance().f], book.wald([*range(1, 8)])[0], 1e-6)
    return [found.statistic, found.p_value, one.statistic], [
        *book.wald([6, 7]),
        (book.b[2] - 2) / book.se[2],
    ]


@check("anova", "sums")
def _(fit, book, case):
    gain = rss(np.delete(book.J, [6, 7], axis=1), book.y) - book.rss
    return fit.anova().loc["g", ["sum_sq", "f", "p_value"]], [gain, *book.wald([6, 7])]


@check("lr.compare", "likelihood")
def _(fit, book, case):
    found = lr.compare(lr.ols("y ~ 1", DATA), fit) if not book.knots else lr.compare(fit)
    return found.iloc[-1][["df_resid", "aic"]], [book.df, 2 * book.counted - 2 * book.loglik]


APART = abs(np.subtract.outer(DATA.index, DATA.index))
FIRMS_APART = abs(np.subtract.outer(*[DATA.firm.to_numpy()] * 2))
SAME_FIRM = FIRMS_APART == 0
COVARIANCES = {
    "classical": ("classical", lambda b: b.se),
    "HC0": ("HC0", lambda b: b.sandwich(np.eye(b.n))),
    "HC1": ("HC1", lambda b: b.sandwich(np.eye(b.n), b.n / b.df)),
    "HC2": ("HC2", lambda b: b.sandwich(np.diag(1 / (1 - b.h)))),
    "HC3": ("HC3", lambda b: b.sandwich(np.diag(1 / (1 - b.h) ** 2))),
    "clustered": (
        lr.Cluster(DATA.firm),
        lambda b: b.sandwich(SAME_FIRM, 20 / 19 * (b.n - 1) / b.df),
    ),
    "HAC": (lr.HAC(2), lambda b: b.sandwich(np.maximum(1 - APART / 3, 0), b.n / b.df)),
    "CR2": (lr.Cluster(DATA.firm, "CR2"), lambda b: b.adjusted_sandwich(SAME_FIRM, -0.5)),
    "CR3": (lr.Cluster(DATA.firm, "CR3"), lambda b: b.adjusted_sandwich(SAME_FIRM, -1)),
    "Driscoll-Kraay": (
        lr.DriscollKraay(DATA.firm, 1),
        lambda b: b.sandwich(np.maximum(1 - FIRMS_APART / 2, 0), 20 / 19 * (b.n - 1) / b.df),
    ),
}
for name, (cov, errors) in COVARIANCES.items():

    @check(f"with_cov {name}", "sandwich")
    def _(fit, book, case, cov=cov, errors=errors):
        later = fit.with_cov(cov)
        z, upper = drawn(later, "curve", "z", at={"x": 2, "t": 3}).lines[2].get_data()
        new = {"x": 2, "t": 3, "z": z, "g": "a"}
        assert_allclose(upper, later.predict(new, "prediction").upper)
        return [later.se, call(case, cov=cov).se, later.update(data=DATA).se], [errors(book)] * 3


@check("with_cov wild bootstrap", "submodels")
def _(fit, book, case):
    # Its errors are CR1's. Its p-values are checked against refits with the covariance's own tests.
    later = fit.with_cov(lr.Bootstrap("wild", DATA.firm, draws=99))
    return later.se, COVARIANCES["clustered"][1](book)


@check("with_cov pairs bootstrap")
def _(fit, book, case):
    rng, later = np.random.default_rng(0), fit.with_cov(lr.Bootstrap(draws=19))
    draws = [DATA.iloc[rng.integers(len(DATA), size=len(DATA))] for _ in range(19)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.ModelWarning)  # a draw's break may lie on a row
        refits = [call(case, draw).coef for draw in draws]
    return later.se, np.std(refits, axis=0, ddof=1)


# Reading the model

BAND = ["estimate", "se", "lower", "upper"]


@check("predict new rows")
def _(fit, book, case):
    return fit.predict(NEW), book.mean(book.columns(NEW))


def scatter(fit, book, case):
    """The noise in each kind of interval that the fit has."""
    if "quantile" not in case.has:
        return {"confidence": 0, "prediction": book.sigma}
    with pytest.raises(lr.ModelError, match="fit from quantreg"):
        fit.predict(NEW, "prediction")
    return {"confidence": 0}


@check("predict intervals", "errors")
def _(fit, book, case):
    kinds = scatter(fit, book, case)
    ours = [fit.predict(NEW, kind).iloc[:, :4] for kind in kinds]
    return ours, [book.table(book.columns(NEW).values, s)[BAND] for s in kinds.values()]


@check("means")
def _(fit, book, case):
    rows, means = book.at(g=list("abc"), x=2), fit.means("g", at={"x": 2})
    expected = pd.concat([book.table(rows), book.table(rows[[1]] - rows[[0]])])
    ours = np.r_[means[["estimate", "se"]], abs(means.pairs()[["estimate", "se"]][:1])]
    return ours, abs(expected[["estimate", "se"]])


@check("effect")
def _(fit, book, case):
    return fit.effect("x", 6, at=2), book.table(book.at(x=8) - book.at(x=2))


@check("effect average")
def _(fit, book, case):
    moves = book.at(z=DATA.z.to_numpy() - 1) - book.at(z=DATA.z.to_numpy())
    with pytest.warns(lr.PredictionWarning, match="Extrapolating"):
        return fit.effect("z", -1, average=True), book.table(moves.mean(axis=0)[None])


@check("optimum")
def _(fit, book, case):
    best, (slope, curve) = fit.optimum(at={"x": 2, "t": 3, "g": "a"}), book.b[4:6]
    peak, gradient = -slope / (2 * curve), np.array([-1, slope / curve]) / (2 * curve)
    se = np.sqrt(gradient @ book.V[4:6, 4:6] @ gradient)
    return [best.point.z, best.se.z, best.value], [peak, se, *book.mean(book.at(x=2, t=3, z=peak))]


@check("optimum goal")
def _(fit, book, case):
    best = fit.optimum("min", {"z": (3, 8)}, at={"x": 2, "t": 3, "g": "a"})
    settings = [3, 8, np.clip(-book.b[4] / (2 * book.b[5]), 3, 8)]
    return best.value, min(book.mean(book.at(x=2, t=3, z=z))[0] for z in settings)


def factorial_effects(fit, found):
    """Those that are ``found`` in a factorial, and the true ones. DATA itself is refused."""
    with pytest.raises(lr.ModelError) as refusal:
        found(fit)
    if "two levels" not in str(refusal.value):
        raise refusal.value
    runs = pd.DataFrame({"a": [0, 1] * 4, "b": [0, 0, 1, 1] * 2, "c": [0] * 4 + [1] * 4})
    runs["y"] = [60, 72, 54, 68, 52, 83, 45, 80]
    return np.sort(np.abs(found(lr.ols("y ~ a + b + c", runs)))), [0, 0.5, 1.5, 1.5, 5, 10, 23]


@check("diagnostics.lenth", "sums")
def _(fit, book, case):
    return factorial_effects(fit, lambda fit: fit.diagnostics.lenth().effect)


@check("plot.half_normal", "sums")
def _(fit, book, case):
    return factorial_effects(fit, lambda fit: drawn(fit, "half_normal").lines[0].get_ydata())


@check("inverse_predict", "errors")
def _(fit, book, case):
    held = {"x": 8, "z": 5, "g": "a"}
    (y,) = book.mean(book.at(t=5, **held))
    kind, noise = scatter(fit, book, case).popitem()
    found = fit.inverse_predict(y, interval=kind, at=held).iloc[0]
    band = book.table(book.at(t=found.iloc[:3].to_numpy(float), **held), noise)
    return [band.estimate[0], band.upper[1], band.lower[2]], [y] * 3


@check("segments")
def _(fit, book, case):
    slopes = book.table(book.at(t=[3, 7]) - book.at(t=[2, 6]))
    return fit.segments("t")[["slope", "slope_se"]], slopes[["estimate", "se"]]


@check("breakpoints")
def _(fit, book, case):
    if len(book.V) > book.p:  # the delta method
        assert_allclose(fit.breakpoints.se, np.sqrt(book.V[-1, -1]) / abs(book.b[-1]))
    return fit.breakpoints.estimate, book.knots


# Diagnostics


@check("diagnostics.vif")
def _(fit, book, case):
    return fit.diagnostics.vif().vif[:5], np.diag(np.linalg.inv(np.corrcoef(book.J[:, 1:].T)))[:5]


@check("diagnostics.condition_indices")
def _(fit, book, case):
    return fit.diagnostics.condition_indices().condition_index, indices(book.J[:, : book.p])


@check("diagnostics.principal_axes")
def _(fit, book, case):
    return fit.diagnostics.principal_axes().eigenvalue, np.linalg.eigvalsh(
        np.corrcoef(book.J[:, 1 : book.p].T)
    )[::-1]


@check("diagnostics.outliers", "deletion")
def _(fit, book, case):
    found = fit.diagnostics.outliers()
    student = book.influence.student_residual[found.index]
    assert len(found)
    p_values = np.minimum(2 * book.n * stats.t.sf(abs(student), book.df - 1), 1)
    return [found.student_residual, found.p_value], [student, p_values]


@check("diagnostics.durbin_watson", "sums")
def _(fit, book, case):
    found = fit.diagnostics.durbin_watson()
    return [found.statistic, found.p_value], book.durbin_watson()


@check("diagnostics.wooldridge", "sums")
def _(fit, book, case):
    units = pd.Series(book.e).groupby(DATA.g.to_numpy())
    earlier = units.shift().dropna()
    excess = (pd.Series(book.e) + earlier / (units.transform("size") - 1)).dropna()
    return fit.diagnostics.wooldridge().estimate, stats.linregress(earlier, excess).slope


@check("diagnostics.break_test", "sums")
def _(fit, book, case):
    found = fit.diagnostics.break_test("z", jump=False)
    return found.statistic**2, book.gain(np.maximum(DATA[["z"]].to_numpy() - found.estimate, 0))


@check("diagnostics.summary")
def _(fit, book, case):
    # The data bend and jump, which only a fit with both has allowed for.
    is_whole = book.p == 10
    return "linearity" in fit.diagnostics.summary().problems, not is_whole


# Validation and selection


@check("lr.cross_validate")
def _(fit, book, case):
    found, expected = lr.cross_validate(fit, 3), np.empty(book.n)
    for fold in np.unique(found.folds):
        held = (found.folds == fold).to_numpy()
        trained = case.textbook(DATA[~held])
        expected[held] = trained.mean(trained.columns(DATA[held]))
    return [*found.predictions, *found.metrics], [*expected, *metrics(book.y, expected, book.q)]


for search in (lr.stepwise, lr.best_subsets, functools.partial(lr.select_degree, on="x")):

    @check(f"lr.{getattr(search, 'func', search).__name__}", "submodels")
    def _(fit, book, case, search=search):
        best = search(fit).best
        assert str(best.summary()).startswith(case.title)
        columns = lr.design_matrix(best.design.formula, DATA)
        return best.residuals, left_over(columns, book.y)


@check("lr.boxcox", "submodels")
def _(fit, book, case):
    power, y = lr.boxcox(fit).power, book.y / stats.gmean(book.y)
    best = optimize.minimize_scalar(lambda k: rss(book.X, (y**k - 1) / k), (0.1, 0.9))
    return power, best.x


# Plots


def drawn(fit, name, *arguments, **keywords):
    return getattr(fit.plot, name)(*arguments, ax=Figure().subplots(), **keywords)


def marks(ax):
    return np.asarray(ax.collections[0].get_offsets()).T


def scale(book):
    """An estimator without a scale of its own is drawn with the root mean square residual."""
    return np.sqrt(book.rss / book.n) if np.isnan(book.sigma) else book.sigma


def standard(book, case):
    return book.influence.std_residual if "deletion" in case.has else book.innovations / scale(book)


@check("plot.residuals")
def _(fit, book, case):
    return marks(drawn(fit, "residuals")), [book.fitted, book.innovations]


@check("plot.residuals_by_predictor")
def _(fit, book, case):
    axes = fit.plot.residuals_by_predictor(ax=Figure().subplots(2, 3)).axes
    return marks(next(ax for ax in axes if ax.get_xlabel() == "z")), [DATA.z, book.innovations]


@check("plot.residuals_in_order")
def _(fit, book, case):
    return marks(drawn(fit, "residuals_in_order")), [np.arange(book.n) + 1, book.innovations]


@check("plot.qq")
def _(fit, book, case):
    return marks(drawn(fit, "qq"))[1], np.sort(standard(book, case))


@check("plot.scale_location")
def _(fit, book, case):
    return marks(drawn(fit, "scale_location"))[1] ** 2, abs(standard(book, case))


@check("plot")
def _(fit, book, case):
    first, *_, last = fit.plot(ax=Figure().subplots(2, 2)).axes
    assert ("Cook" in last.get_title()) == ("deletion" in case.has)
    if "weights" in case.has:
        assert_allclose(marks(last)[1], book.weights, rtol=1e-6)
    return marks(first)[1], book.innovations


@check("plot.histogram")
def _(fit, book, case):
    ax = drawn(fit, "histogram")
    (bars, cuts, _), (x, normal) = ax.patches[0].get_data(), ax.lines[1].get_data()
    counted = np.histogram(book.innovations.clip(cuts[0], cuts[-1]), cuts, density=True)[0]
    return [*bars, *normal], [*counted, *stats.norm.pdf(x, scale=scale(book))]


@check("plot.box")
def _(fit, book, case):
    return np.unique(drawn(fit, "box").lines[0].get_ydata()), np.quantile(
        book.innovations, [0.25, 0.75]
    )


@check("plot.acf", "checks")
def _(fit, book, case):
    return drawn(fit, "acf", 5).lines[0].get_ydata(), lags(book.innovations, 5)[1:]


@check("plot.influence", "deletion")
def _(fit, book, case):
    points = np.vstack([each.get_offsets() for each in drawn(fit, "influence").collections])
    return np.sort(points.T), np.sort(book.influence[["leverage", "student_residual"]].T)


@check("diagnostics.outlier_map", "weights")
def _(fit, book, case):
    return fit.diagnostics.outlier_map().std_residual, book.e / book.sigma


@check("plot.outlier_map", "weights")
def _(fit, book, case):
    points = np.ma.vstack([each.get_offsets() for each in drawn(fit, "outlier_map").collections])
    return np.sort(points[:, 1]), np.sort(book.e / book.sigma)


@check("plot.cooks_distance", "deletion")
def _(fit, book, case):
    stems = np.array(drawn(fit, "cooks_distance").collections[0].get_segments())
    return stems[:, 1, 1], book.influence.cooks_distance


@check("plot.coefficients")
def _(fit, book, case):
    ax = drawn(fit, "coefficients", intercept=True)
    assert (ax.get_legend() is not None) == ("errors" in case.has)
    ends = [bar[1, 0] for bars in ax.collections[:1] for bar in bars.get_segments() if len(bar)]
    return [*ax.lines[0].get_xdata(), *ends], [*book.b, *(book.b + book.se)[book.se > 0]]


@check("plot.event_study")
def _(fit, book, case):
    ax = drawn(fit, "event_study", "g")
    assert ("95%" in ax.get_title()) == ("errors" in case.has)
    return ax.lines[0].get_ydata(), book.b[6:8]


@check("plot.binned_means")
def _(fit, book, case):
    heights = book.mean(book.at(x=2, z=DATA.z.to_numpy())) + book.e
    means = heights[np.argsort(DATA.z.to_numpy())].reshape(4, -1).mean(axis=1)
    return marks(drawn(fit, "binned_means", "z", 4, {"x": 2}))[1], means


@check("plot.added_variable", "sums")
def _(fit, book, case):
    others = np.delete(book.J, 2, axis=1)
    return marks(drawn(fit, "added_variable", "t")), [
        left_over(others, v) for v in (DATA.t, book.y)
    ]


@check("plot.partial_residuals")
def _(fit, book, case):
    part = book.X[:, 4:6] @ book.b[4:6]
    return marks(drawn(fit, "partial_residuals", "z"))[1], part - part.mean() + book.e


@check("plot.curve")
def _(fit, book, case):
    ax = drawn(fit, "curve", "z", at={"x": 2})
    band = book.table(book.at(x=2, z=ax.lines[0].get_xdata()), book.sigma)
    assert any("95%" in text.get_text() for text in ax.get_legend().texts) == ("errors" in case.has)
    shown = ["estimate"] if "quantile" in case.has else ["estimate", "lower", "upper"]
    return [line.get_ydata() for line in ax.lines], band[shown].T


@check("lr.plot_fits")
def _(fit, book, case):
    z, heights = lr.plot_fits([fit], "z", ax=Figure().subplots()).lines[0].get_data()
    return heights, book.mean(book.at(z=z))


@check("plot.contour")
def _(fit, book, case):
    lines = drawn(fit, "contour", "t", "z", {"x": 2}).collections[1]
    t, z = lines.get_paths()[4].vertices.T
    # The lines are straight between the points of a grid.
    return book.mean(book.at(x=2, t=t, z=z)).round(1), np.full(len(t), lines.levels[4])


@check("plot.surface")
def _(fit, book, case):
    figure = Figure()
    axes = figure.add_subplot(projection="3d"), figure.add_subplot()
    fit.plot.surface("t", "z", {"x": 2}, ax=axes)
    t, z = np.meshgrid(*(np.linspace(v.min(), v.max(), 61) for v in (DATA.t, DATA.z)))
    heights = book.mean(book.at(x=2, t=t.ravel(), z=z.ravel()))
    return axes[0].zz_dataLim.intervalx, [heights.min(), heights.max()]


@check("plot.path", "penalty")
def _(fit, book, case):
    *lines, own = drawn(fit, "path").lines
    at = lines[0].get_xdata() == own.get_xdata()[0]
    heights = [line.get_ydata()[at].item() for line in lines]
    return sorted(heights), sorted((book.b * book.X.std(0))[1:])


@check("plot.validation", "penalty")
def _(fit, book, case):
    chosen = fit.update(penalty="cv", folds=3) if "penalty" in case.has else fit
    penalties, errors = drawn(chosen, "validation").lines[0].get_data()
    return errors[50], lr.cross_validate(fit.update(penalty=penalties[50]), 3).metrics["mse"]


@check("plot.pairs")
def _(fit, book, case):
    return marks(fit.plot.pairs(["z"], ax=Figure().subplots(2, 2)).axes[2]), [DATA.z, book.y]


@functools.cache
def fitted(estimator):
    case = ESTIMATORS[estimator]
    return call(case), case.textbook(DATA), case


@pytest.mark.parametrize(("estimator", "name"), [(e, n) for e in ESTIMATORS for n in CHECKS])
def test_the_answer_is_the_textbooks_or_a_refusal_that_names_the_estimator(estimator, name):
    (needs, pair), case = CHECKS[name], ESTIMATORS[estimator]
    if needs in ("", *case.has.split()) and not (case.refuses and re.match(case.refuses, name)):
        ours, theirs = (np.asarray(each, float) for each in pair(*fitted(estimator)))
        assert ours.shape == theirs.shape
        assert_allclose(ours, theirs, rtol=1e-6, atol=1e-8)
    else:
        with pytest.raises(lr.LinregError, match=rf"fit from {case.function.__name__}\b"):
            pair(*fitted(estimator))


# These are judged within the levels, or name the factor. tests/estimators/absorbed checks them.
WITHIN = {"glance", "test", "terms", "design", "details", "summary", "to_json", "update"}
WITHIN |= {"uncentered", "diagnostics", "plot", "solver", "vif", "breusch_pagan", "white"}
WITHIN |= {"condition_number", "condition_indices", "principal_axes"}


def needs_no_argument(owner, name):
    found = inspect.getattr_static(owner, name)
    parameters = [*inspect.signature(found).parameters.values()] if callable(found) else []
    return all(each.default is not each.empty for each in parameters[1:])


@pytest.mark.parametrize(
    "name",
    [
        start + name
        for start, owner in {"": lr.Fit, "diagnostics.": lr.Diagnostics}.items()
        for name in dir(owner)
        if name not in WITHIN and name[0] != "_" and needs_no_argument(owner, name)
    ],
)
def test_with_its_factor_absorbed_the_answer_is_the_same_or_a_refusal(name):
    try:
        ours = member(lr.ols(FORMULA.replace("+ g", "| g"), DATA), name)
    except lr.ModelError as error:
        assert re.search("absorbed effects|no robust weights", str(error))  # noqa: PT017
        return
    theirs = member(fitted("ols")[0], name)
    if isinstance(ours, pd.Series | pd.DataFrame):
        theirs = theirs.reindex_like(ours)
    ours, theirs = (np.asarray(getattr(each, "p_value", each), float) for each in (ours, theirs))
    assert_allclose(ours, theirs, rtol=1e-6, atol=1e-8)


def public_functions():
    found = {name: getattr(lr, name) for name in lr.__all__}
    return {name: each for name, each in found.items() if inspect.isfunction(each)}


def first_parameter(function):
    return next(iter(inspect.signature(function).parameters))


def test_every_member_and_every_function_of_a_fit_has_a_check():
    owners = {"": lr.Fit, "diagnostics.": lr.Diagnostics, "plot.": lr.Plots}
    names = {start + name for start, of in owners.items() for name in dir(of) if name[0] != "_"}
    for name, function in public_functions().items():
        if {"fit", "fits"} & set(inspect.signature(function).parameters):
            names.add(f"lr.{name}")
    assert names - {name.split()[0] for name in CHECKS} == {"diagnostics"}


def test_every_covariance_has_a_check():
    assert set(TYPES) == {*COVARIANCES, "pairs bootstrap", "wild bootstrap"}


def test_every_estimator_has_a_case():
    names = {name for name, each in public_functions().items() if first_parameter(each) == "first"}
    classes = [Estimator]
    for each in classes:
        classes += each.__subclasses__()
    names |= {each.name for each in classes[1:] if each.__module__.startswith("linreg")}
    names.remove(Unfitted.name)  # only the start of a search, and never a Fit
    assert names | {"toy"} == {case.function.__name__ for case in ESTIMATORS.values()}


def test_the_toy_takes_its_own_option_in_an_update():
    fit = toy(FORMULA, DATA).update(share=1.0)
    assert_allclose(fit.coef, textbook.least_squares(DATA).b)
