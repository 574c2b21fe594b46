"""Any two features together give what a plainer statement of the same model gives, or our error."""

import dataclasses
import functools
import itertools
import numbers
import random
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

START = pd.Timestamp("2021-01-01")
UNUSED = ["firm", "year"]


def sample(seed, n=48):
    chance = np.random.default_rng(seed)
    x, z, g = chance.uniform(1, 9, n), chance.normal(3, 1, n), np.resize(list("abc"), n)
    y = 20 + x + 3 * np.maximum(x - 5, 0) + 2 * z + 3 * (g == "b") + chance.normal(size=n)
    t = chance.permutation(n) * 1.0
    columns = {"x": x, "z": z, "g": g, "t": t, "y": y + t / 5, "idle": chance.normal(size=n)}
    columns |= {"w": chance.uniform(0.5, 2, n), "k": chance.integers(1, 4, n)}
    columns |= {"firm": np.arange(n) // 4, "year": np.arange(n) % 12, "twice": 2 * z}
    data = pd.DataFrame(columns).assign(q=chance.normal(size=n), variance=1 / columns["w"])
    return data.assign(d=data.q + chance.normal(size=n) / 2)


class Case(NamedTuple):
    data: pd.DataFrame
    new: pd.DataFrame
    terms: tuple = ("x", "z", "g", "t")
    fitter: str = "ols"
    options: tuple = ()
    then: tuple = ()
    bars: tuple = ()
    route: str = "formula"

    def given(self, **options):
        return self._replace(options=(*self.options, *options.items()))

    def fit(self):
        formula = " | ".join([f"y ~ {' + '.join(self.terms)}", *self.bars])
        fitter, options = getattr(lr, self.fitter), dict(self.options)
        if self.fitter == "ols_stream":
            chunks = [self.data[:7], self.data[7:30], self.data[30:]]
            fit = fitter(formula, lambda: chunks, **options)
        elif self.route == "from a fit":
            shared = {
                key: options.pop(key) for key in ("weights", "freq", "center") & options.keys()
            }
            first = lr.iv if self.fitter == "iv" else lr.ols
            fit = fitter(first(formula, self.data, **shared), data=self.data[UNUSED], **options)
        elif self.route == "updated":
            smaller = fitter(formula.replace(" + t", "", 1), self.data, **options)
            fit = smaller.update(formula, self.data)
        else:
            fit = fitter(formula, self.data, **options)
        for step in self.then:
            fit = step(fit)
        return fit


def with_gaps(case):
    spoilt = case.data[:3].assign(x=[np.nan, 99, 99], y=[0, np.nan, 0], g=["a", "new", None])
    spoilt.index = [-1, -2, -3]
    return case._replace(data=pd.concat([case.data[:5], spoilt, case.data[5:]]))


def with_dates(case):
    data, new = (d.assign(t=START + pd.to_timedelta(d.t, "D")) for d in (case.data, case.new))
    return case._replace(data=data, new=new)


def repeated(case):
    return case._replace(data=case.data.loc[case.data.index.repeat(case.data.k)])


def then(step):
    return lambda case: case._replace(then=(*case.then, step))


def selected(case):
    search = then(lambda fit: lr.stepwise(fit, criterion="bic", keep=fit.terms[:-1]).best)
    return search(case._replace(terms=(*case.terms, "idle")))


def same(case):
    return case


def by(fitter, *bars, **options):
    return lambda c: c._replace(fitter=fitter, bars=(*c.bars, *bars)).given(**options)


ESTIMATORS = {
    "segmented": by("segmented", on="x"),
    "jump": by("segmented", on="x", jump=True),
    "rlm": by("rlm"),
    "mm": by("rlm", method="mm"),
    "iv": by("iv", "d ~ q"),
    "gls": by("gls", time="year", unit="firm"),
    "quantreg": by("quantreg", q=0.437),
    "ridge": by("ridge", penalty=0.1),
    "lasso": by("lasso", penalty=0.1),
}
COVARIANCES = {
    "HC3": "HC3",
    "clusters": lr.Cluster("firm"),
    "CR2": lr.Cluster("firm", kind="CR2"),
    "CR3": lr.Cluster("firm", kind="CR3"),
    "HAC": lr.HAC(2),
    "panel HAC": lr.HAC(2, time="year", unit="firm"),
    "Driscoll-Kraay": lr.DriscollKraay("year"),
    "pairs": lr.Bootstrap(cluster="firm", draws=99),
    "wild": lr.Bootstrap("wild", cluster="firm", draws=99),
}

# Each feature, and the plainer case that must give the same. They are applied in this order.
FEATURES = {
    "weights": (lambda c: c.given(weights="w"),) * 2,
    "weight expression": (
        lambda c: c.given(weights="1 / variance"),
        lambda c: c.given(weights="w"),
    ),
    **{name: (lambda c, cov=cov: c.given(cov=cov),) * 2 for name, cov in COVARIANCES.items()},
    "absorbed": (lambda c: c._replace(bars=("firm",)),) * 2,
    **{name: (step, step) for name, step in ESTIMATORS.items()},
    "from a fit": (lambda c: c._replace(route="from a fit"), same),
    "updated": (lambda c: c._replace(route="updated"), same),
    "streamed": (lambda c: c._replace(fitter="ols_stream"), same),
    "freq": (lambda c: c.given(freq="k"), repeated),
    "aliased": (lambda c: c._replace(terms=(*c.terms, "twice")), same),
    "centred": (lambda c: c.given(center=True), same),
    "no intercept": (lambda c: c._replace(terms=("0", *c.terms)), same),
    "missing rows": (with_gaps, same),
    "dates": (with_dates, same),
    "selected": (selected, same),
    "reloaded": (then(lambda fit: lr.from_json(fit.to_json())), same),
}
ALTERNATIVES = [{*COVARIANCES}, {*ESTIMATORS, "streamed"}, {"weights", "weight expression"}]
ALTERNATIVES += [{"from a fit", "updated", "streamed"}]
SLOPES = ["x", "z", "t"]
WITHOUT_ROWS = {"streamed", "reloaded"}


def predictions(fit, case):
    weights = 2.0 if "weights" in dict(case.options) else None
    return fit.predict(case.new, "prediction", weights=weights)


def per_row(values):
    """One for each distinct row, so that repeats compare with frequencies."""
    return values[~values.index.duplicated()]


def calibration(fit, case):
    weights = 1.0 if "weights" in dict(case.options) else None
    held = [name for name in ("z", "g", "t", "twice") if name in fit.terms]
    at = case.new.iloc[0][held].to_dict()
    return fit.inverse_predict(40, at=at, weights=weights)


def diagnostic(name, *args):
    return lambda fit, _: getattr(fit.diagnostics, name)(*args)


SCALARS = "nobs df_model df_resid sigma r2 adj_r2 rss ess tss loglik aic aicc bic converged"
TESTS = "durbin_watson breusch_godfrey acf jarque_bera omnibus shapiro_wilk breusch_pagan white"
MEMBERS = {
    **{name: lambda fit, _, name=name: getattr(fit, name) for name in SCALARS.split()},
    **{name: diagnostic(name) for name in [*TESTS.split(), "reset", "press"]},
    "tidy": lambda fit, _: fit.tidy().loc[SLOPES],
    "vcov": lambda fit, _: fit.vcov.loc[SLOPES, SLOPES],
    "conf_int": lambda fit, _: fit.conf_int(0.9).loc[SLOPES],
    "standardized": lambda fit, _: fit.standardized().loc[SLOPES],
    "uncentered": lambda fit, _: fit.uncentered().tidy().loc[SLOPES],
    "glance": lambda fit, _: fit.glance(),
    "fitted": lambda fit, _: per_row(fit.fitted),
    "residuals": lambda fit, _: per_row(fit.residuals),
    "robust_weights": lambda fit, _: per_row(fit.robust_weights),
    "metrics": lambda fit, _: fit.metrics(),
    "new metrics": lambda fit, case: fit.metrics(case.new),
    "predict": lambda fit, case: predictions(fit, case).drop(columns="extrapolated"),
    "extrapolated": lambda fit, case: predictions(fit, case)["extrapolated"],
    "point prediction": lambda fit, case: fit.predict(case.new),
    "overall test": lambda fit, _: fit.test(),
    "test": lambda fit, _: fit.test("x = 1", "t"),
    "anova 1": lambda fit, _: fit.anova(1).loc[["t", "Residuals"]],
    "anova 2": lambda fit, _: fit.anova(2, effect_sizes=True).loc["t"],
    "anova 3": lambda fit, _: fit.anova(3).loc[["g", "t"]],
    "overall anova": lambda fit, _: fit.anova("overall"),
    "with_cov": lambda fit, _: fit.with_cov("HC2").se[SLOPES],
    "means": lambda fit, _: fit.means("g"),
    "pairs": lambda fit, _: fit.means("g").pairs(),
    "effect": lambda fit, _: fit.effect("x", 2, at=[2, 4]),
    "inverse_predict": calibration,
    "breakpoints": lambda fit, _: fit.breakpoints,
    "segments": lambda fit, _: fit.segments("x").filter(like="slope"),
    "vif": lambda fit, _: fit.diagnostics.vif().loc[SLOPES],
    "influence": lambda fit, _: per_row(fit.diagnostics.influence()),
    "dfbetas": lambda fit, _: per_row(fit.diagnostics.dfbetas()[SLOPES]),
    "break_test": diagnostic("break_test", "x"),
    "checkup": lambda fit, _: len(fit.diagnostics.summary().table) > 0,
    "summary": lambda fit, _: "y ~" in f"{fit.summary()}" and "x" in f"{lr.table(fit)}{fit}",
    "cross_validate": lambda fit, _: lr.cross_validate(fit, "loo").metrics,
    "boxcox": lambda fit, _: lr.boxcox(fit).upper,
    "select_degree": lambda fit, _: lr.select_degree(fit, "x", 2).table,
    "compare": lambda fit, _: lr.compare(fit, fit).iloc[0].dropna(),
}


def as_numbers(found):
    if dataclasses.is_dataclass(found):
        return np.array([found.statistic, found.p_value])
    if isinstance(found, pd.DataFrame):
        found = found.select_dtypes(["number", "bool"])
    return np.array(found if not isinstance(found, numbers.Real) else [found], float)


def attempt(call, *arguments):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", lr.LinregWarning)
            return call(*arguments)
    except lr.LinregError as error:
        return error


def answers(case):
    fit = attempt(case.fit)
    if isinstance(fit, Exception):
        return fit
    return {member: attempt(call, fit, case) for member, call in MEMBERS.items()}


def case_of(steps):
    return functools.reduce(lambda case, step: step(case), steps, Case(sample(0), sample(1, 6)))


@functools.cache
def plain_answers(steps):
    return answers(case_of(steps))


def combinations(size):
    every = itertools.combinations(FEATURES, size)
    return [names for names in every if all(len(a & {*names}) < 2 for a in ALTERNATIVES)]


# With one feature from each of two sets, the error has this word.
OTHER_LOSSES, PENALIZED = {"rlm", "mm", "gls", "quantreg"}, {"ridge", "lasso"}
REFUSALS = [
    (OTHER_LOSSES, {*COVARIANCES} - {"pairs"}, "covariance"),
    (PENALIZED, {*COVARIANCES}, "'cov'"),
    ({"gls"}, {"freq"}, "'freq'"),
    ({"segmented", "jump", "iv"}, {"wild"}, "pairs"),
    ({"streamed"}, {*COVARIANCES} - {"HC3", "clusters", "HAC"}, "chunk"),
    ({"absorbed"}, {*ESTIMATORS, "selected"} - {"iv"}, "C(firm)"),
    ({"selected"}, {*ESTIMATORS}, "stepwise"),
]
# A penalty makes these other models, and a unit's rows cannot be repeated at one time.
ALTERNATIVES += [{name, other} for name in PENALIZED for other in ("aliased", "no intercept")]
ALTERNATIVES += [{"panel HAC", "freq"}]


def refusals_of(names):
    """The words, with one of which the error explains why these features do not go together."""
    words = [word for some, others, word in REFUSALS if some & {*names} and others & {*names}]
    is_blind = {"selected", "streamed"} <= {*names} and {*COVARIANCES} & {*names}
    return words + ["rows"] * bool(is_blind)


MORE = [
    ("HC3", "centred", "no intercept", "reloaded"),
    ("clusters", "streamed", "aliased", "centred", "no intercept"),
    ("HAC", "segmented", "centred", "no intercept", "reloaded"),
    ("weight expression", "absorbed", "iv", "updated", "missing rows"),
    *random.Random(0).sample([names for names in combinations(3) if not refusals_of(names)], 40),
]
EVERY = combinations(2) + MORE
QUICK = random.Random(0).sample(EVERY, 50)
CASES = [pytest.param(names, marks=() if names in QUICK else pytest.mark.sweep) for names in EVERY]


@pytest.mark.parametrize("names", CASES, ids=" and ".join)
@pytest.mark.sweep
def test_features_together_agree_with_the_plain_model(names):
    found = answers(case_of([FEATURES[name][0] for name in names]))
    if words := refusals_of(names):
        assert isinstance(found, lr.LinregError)
        assert any(word in str(found) for word in words)
        return
    if {"absorbed", "streamed"} <= {*names}:  # whose greatest leverage is only a bound
        del found["extrapolated"]
    expected = plain_answers(tuple(FEATURES[n][1] for n in names if FEATURES[n][1] is not same))
    for member, value in found.items():
        if not isinstance(value, Exception):
            assert_allclose(
                as_numbers(value), as_numbers(expected[member]), 1e-8, 1e-10, err_msg=member
            )
        elif not isinstance(expected[member], Exception):
            assert WITHOUT_ROWS & {*names}, (member, value)
            assert "rows" in str(value), member


def test_each_member_gives_numbers_for_some_plain_model():
    plain = [plain_answers((FEATURES[name][1],)) for name in ("weights", "rlm", "jump", "freq")]
    assert not [m for m in MEMBERS if all(isinstance(each[m], Exception) for each in plain)]
