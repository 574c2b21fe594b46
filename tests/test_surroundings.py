"""Results are the same under any of NumPy's error settings, and after being copied or pickled."""

import copy
import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.estimators.streaming.tables import quietly
from tests.fit.test_without_rows import ANSWERED, REFUSED, assert_same, outcome
from tests.kinds_of_fit import KINDS, fit_of, new_data, table

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
DATA = table().reset_index(drop=True)
QUESTIONS = ANSWERED | {name: ask for name, ask in REFUSED.items() if "plot" not in name}


@pytest.mark.parametrize(
    "kind", ["interactions", "extreme", "perfect", "bisquare", "jump", "HAC", "autoregressive"]
)
def test_no_call_minds_numpy_being_told_to_raise(kind):
    new = new_data(kind)
    expected = [outcome(ask, fit_of(kind), new) for ask in QUESTIONS.values()]
    with np.errstate(all="raise"):
        fit = quietly(KINDS[kind], DATA.set_axis(table().index))[0]
        found = [outcome(ask, fit, new) for ask in QUESTIONS.values()]
        assert np.geterr()["under"] == "raise"
    assert_same(found, expected)


def test_pairs_and_lazy_figures_may_underflow():
    tiny = DATA.assign(y=DATA.y * 1e-120, x=DATA.x * 1e100)
    with np.errstate(all="raise"):
        assert lr.ols("y ~ g", DATA).means("g").pairs()["p_value"].between(0, 1).all()
        assert lr.ols("y ~ x", tiny).vcov.loc["x", "x"] == 0
        assert (lr.ols_by("y ~ x", tiny, by="g").p_values["x"] < 0.01).all()


RESULTS = {
    lr.Fit: lambda fit: (fit, lambda r: r.tidy()),
    lr.Means: lambda fit: (fit.means("g"), lambda r: [pd.DataFrame(r), r.pairs()]),
    lr.Design: lambda fit: (fit.design, lambda r: r.transform(DATA)),
    lr.Diagnostics: lambda fit: (fit.diagnostics, lambda r: r.vif()),
    lr.Plots: lambda fit: (fit.plot, repr),
    lr.Report: lambda fit: (fit.summary(), lambda r: r.to_latex()),
    lr.Checkup: lambda fit: (fit.diagnostics.summary(), lambda r: [r.table, r.problems]),
    lr.HypothesisTest: lambda fit: (fit.test(), repr),
    lr.BoxCox: lambda fit: (lr.boxcox(fit), lambda r: [r.profile, r.fit.coef]),
    lr.Selection: lambda fit: (lr.stepwise(fit), lambda r: [r.table, r.best.coef]),
    lr.CrossValidation: lambda fit: (lr.cross_validate(fit), lambda r: [r.table, r.folds]),
    lr.CrossValidations: lambda fit: (lr.cross_validate([fit, fit]), lambda r: r.table),
    lr.Optimum: lambda _: (lr.ols("y ~ quadratic(x, z)", DATA).optimum(), repr),
    lr.Correlations: lambda _: (lr.correlations(DATA[["x", "y", "z"]]), repr),
    lr.Fits: lambda _: (lr.ols_by("y ~ x", DATA, by="g"), lambda r: [r.se, r["a"].coef]),
    "windows": lambda _: (lr.rolling("y ~ x", DATA, window=9), lambda r: [r.se, r[20].coef]),
    lr.DesignMatrix: lambda _: (lr.design_matrix("~ ns(x, 3)", DATA), lambda r: r.transform(DATA)),
    lr.Centered: lambda _: (lr.center(DATA[["x", "z"]]), lambda r: r.means),
    "centred series": lambda _: (lr.center(DATA.x), lambda r: [r.means, r.name]),
    "centred array": lambda _: (lr.center(DATA.x.to_numpy()), lambda r: r.means),
    lr.Cluster: lambda _: (lr.Cluster("firm"), lambda r: lr.ols("y ~ x", DATA, cov=r).se),
    lr.Bootstrap: lambda _: (lr.Bootstrap(draws=99), lambda r: lr.ols("y ~ x", DATA, cov=r).se),
    lr.DriscollKraay: lambda _: (
        lr.DriscollKraay("firm"),
        lambda r: lr.ols("y ~ x", DATA, cov=r).se,
    ),
    lr.Latex: lambda fit: (lr.Latex("$x$", "x"), lambda r: lr.table(fit, caption=r).to_latex()),
    lr.HAC: lambda _: (lr.HAC(2), lambda r: lr.ols("y ~ x", DATA, cov=r).se),
}


def test_every_public_class_is_among_the_results():
    classes = filter(inspect.isclass, (getattr(lr, name) for name in lr.__all__))
    assert {kind for kind in classes if not issubclass(kind, Exception)} <= RESULTS.keys()


@pytest.mark.parametrize("kind", RESULTS)
def test_a_copy_or_a_pickle_is_the_whole_result(kind):
    result, ask = RESULTS[kind](lr.ols("y ~ x + g", DATA))
    expected = ask(result)
    for again in (copy.copy(result), copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert type(again) is type(result)
        assert repr(again) == repr(result)
        assert_same(ask(again), expected)
