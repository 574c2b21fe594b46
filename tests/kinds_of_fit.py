"""One fit of every kind, with new data for it, for the tests of fits without rows."""

import contextlib
import functools
import warnings

import numpy as np
import pandas as pd
import pytest

import linreg as lr

FUNCTIONS = {"tanh": np.tanh, "twice": lambda x: 2 * x, "log": np.log1p}


def table(seed=0, n=80):
    random = np.random.default_rng(seed)
    x, z = random.uniform(1, 9, n), random.normal(size=n)
    g = np.resize(list("aabc"), n)
    y = 20 + x + 2 * np.maximum(x - 5, 0) + z + (g == "b") + random.normal(size=n)
    day = pd.Timestamp("2020-03-01") + pd.to_timedelta(random.uniform(0, 400, n), "D")
    columns = {"x": x, "z": z, "g": g, "h": random.choice(["u", "v"], n), "y": y, "day": day}
    return pd.DataFrame(columns, [f"row{i}" for i in range(n)]).assign(
        k=random.integers(1, 4, n),
        w=random.uniform(0.5, 2, n),
        firm=random.integers(0, 12, n),
        moment=day.tz_localize("UTC").tz_convert("Europe/Berlin"),
        wait=pd.to_timedelta(random.uniform(0, 9, n), "h"),
        year=2000 + x,
        double=2 * x,
        line=3 + 2 * x - z,
        step=y + 6 * (x > 4),
        negative=-y,
        gappy=np.where(np.arange(n) % 9, z, np.nan),
        huge=x * 1e120,
        tiny=z * 1e-110,
        vast=y * 1e100,
        flat=1.5,
        **{"größe (m²)": x, "TRUE": z},
    )


def _ols(formula, **options):
    return lambda data: lr.ols(formula, data, **options)


def _segmented(formula, **options):
    return lambda data: lr.segmented(formula, data, on="x", **options)


def _ticked(data):
    return data[["x", "z"]].set_axis(["a`b", "\U0001f600 '\"\\"], axis=1)


def _matrix(data):
    return data[["w", "x", "k", "z"]].to_numpy()


KINDS = {
    "line": _ols("y ~ x"),
    "mean": _ols("y ~ 1"),
    "through zero": _ols("y ~ 0 + x + z"),
    "cell means": _ols("y ~ 0 + g + x + g:x"),
    "constant last": _ols("y ~ 0 + x + g"),
    "hidden constant": _ols("y ~ 0 + x + I(10 - x)"),
    "dot": lambda data: lr.ols("y ~ .", data[["y", "x", "g", "z"]]),
    "quoted": _ols("y ~ `größe (m²)` * `TRUE`"),
    "interactions": _ols("y ~ x * g * h + z"),
    "contrasts": _ols("y ~ C(g, contrast='sum') * x + C(k, contrast='poly') + C(h, ref='v')"),
    "helmert": _ols("y ~ C(g, contrast='helmert') + k + C(k):x + C(z > 0) + I(h == 'u')"),
    "surface": _ols("y ~ quadratic(x, z) + g", center=True),
    "partly centred": _ols("y ~ x * z + I(-x^2/4)", center=["z"]),
    "learning": _ols("scale(y) ~ center(x) + scale(log(w)) + I(z - mean(z))"),
    "poly": _ols("y ~ poly(x, 3) + poly(z, w, 2)"),
    "raw powers": _ols("y ~ poly(year, 5, raw=TRUE)"),
    "splines": _ols("y ~ bs(x, df=5) + ns(z, knots=[-0.5, 0.5]):h"),
    "hinges": _ols("y ~ scale(x) + hinge(x, 5) + jump(x, 3) + log(x - w + 1.5):h"),
    "hinge in a log": _ols("y ~ log(x) + hinge(log(x), 1.5) + z"),
    "dates": _ols("y ~ day + hinge(day, '2020-09-01') + wait"),
    "zoned dates": _ols("y ~ moment * g"),
    "offsets": _ols("log(y) ~ x + g + offset(log(w)) + offset(z/100)"),
    "reciprocal": _ols("I(1/y) ~ x"),
    "negative square": _ols("I(negative^2) ~ x"),
    "weights": _ols("y ~ x + g", weights="w"),
    "frequencies": _ols("y ~ poly(x, 2) + g", freq="k"),
    "missing": _ols("y ~ x + gappy"),
    "aliased": _ols("y ~ x + double + z + double:z"),
    "aliased first": _ols("y ~ 0 + flat + g + x"),
    "perfect": _ols("line ~ x + z + w"),
    "constant response": _ols("flat ~ x"),
    "saturated": lambda data: lr.ols("y ~ x", data[:2]),
    "extreme": _ols("vast ~ huge * tiny"),
    "qr": _ols("y ~ x + z", solver="qr"),
    "long": lambda data: lr.ols("y ~ x + z + C(firm) * C(k) * h", table(1, 3000), cov="HC1"),
    "HC3": _ols("y ~ x * g", cov="HC3"),
    "clustered": _ols("y ~ x + z", cov=lr.Cluster(["firm", "k"])),
    "HAC": _ols("y ~ x + z", cov=lr.HAC(2), weights="w"),
    "own functions": _ols("y ~ tanh(twice(z)) + center(log(x))", functions=FUNCTIONS),
    "huber": lambda data: lr.rlm("y ~ x * g", data),
    "mm": lambda data: lr.rlm("y ~ x * g", data, method="mm"),
    "bisquare": lambda data: lr.rlm("line ~ x + z", data, loss="bisquare"),
    "autoregressive": lambda data: lr.gls("y ~ x * g", data, ar=2, weights="w"),
    "quantile": lambda data: lr.quantreg("y ~ x + z", data, q=0.3, weights="w"),
    "tied quantile": lambda data: lr.quantreg("k ~ g", data),
    "ridge": lambda data: lr.ridge("y ~ x * g + double", data, weights="w"),
    "lasso": lambda data: lr.lasso("y ~ poly(x, 2) + z + g", data, keep="g", folds=3),
    "bend": _segmented("y ~ x + z * g", center=True),
    "bends": _segmented("y ~ x", breaks=2, cov="HC1"),
    "chosen bends": _segmented("y ~ x + z", breaks="auto"),
    "no bend": _segmented("z ~ x", breaks="auto"),
    "jump": _segmented("step ~ x + z", jump=True),
    "weak steps": _segmented("z ~ 1", jump=True, breaks=2),
    "stepwise": lambda data: lr.stepwise(lr.ols("y ~ x * g + z + center(w) + h", data)).best,
    "box-cox": lambda data: lr.boxcox(lr.ols("v ~ x", data.assign(v=1 / data.line.add(9)))).fit,
    "named arrays": lambda data: lr.ols(_ticked(data), data.y),
    "arrays": lambda data: lr.ols(_matrix(data), data.y.to_numpy(), intercept=False),
    "selected arrays": lambda data: lr.best_subsets(lr.ols(_matrix(data), data.y.to_numpy())).best,
}


def _iv(formula, **options):
    return lambda data: lr.iv(formula, data, **options)


@contextlib.contextmanager
def every_factor_large():
    """Sends a factor of five levels by the route of one with thousands."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("linreg.design.large_factors.MOST_ORDINARY_LEVELS", 4)
        patch.setattr("linreg.design.large_factors.FEWEST_CELLS", 0)
        patch.setattr("linreg.stored.written.MOST_SAVED_WHOLE", 0)
        yield


def _large(formula, **options):
    def saved(data):
        with every_factor_large():
            return lr.from_json(lr.ols(formula, data, **options).to_json())

    return saved


def _panel(data):
    return data.assign(t=data.groupby("firm").cumcount())


# With those above, these fill every section of a saved fit.
MORE_KINDS = {
    "absorbed": _ols("y ~ x + z | firm"),
    "two absorbed": _ols("y ~ x + double + z | firm + g:h", cov=lr.Cluster("firm")),
    "large factor": _large("y ~ x + C(firm)"),
    "clustered large factor": _large("y ~ x + C(firm)", cov=lr.Cluster("firm")),
    "iv": _iv("y ~ z | step ~ x + w"),
    "absorbed iv": _iv("y ~ z | firm | step ~ x", cov="HC1"),
    "panel gls": lambda data: lr.gls("y ~ x", _panel(data), time="t", unit="firm"),
    "weight expression": _ols("y ~ x + z", weights="1 / x^2"),
    **{cov: _ols("y ~ x", cov=cov) for cov in ("HC0", "HC1", "HC2")},
    "CR2": _ols("y ~ x + z", cov=lr.Cluster("firm", kind="CR2")),
    "CR3": _ols("y ~ x + z", cov=lr.Cluster("firm", kind="CR3")),
    "automatic HAC": _ols("y ~ x + z", cov=lr.HAC()),
    "panel HAC": lambda data: lr.ols("y ~ x", _panel(data), cov=lr.HAC(1, time="t", unit="firm")),
    "half-life": lambda data: lr.rolling("y ~ x + z", data, halflife=20)[data.index[-1]],
    "bootstrapped quantile": lambda data: lr.quantreg("y ~ x", data, cov=lr.Bootstrap(draws=39)),
    "elastic net": lambda data: lr.lasso("y ~ x + z + g", data, penalty=0.1, l1_ratio=0.5),
    "Driscoll-Kraay": _ols("y ~ x + z", cov=lr.DriscollKraay("firm")),
    "pairs bootstrap": _ols("y ~ x + z", cov=lr.Bootstrap(draws=199)),
    "wild bootstrap": _ols("y ~ x + z", cov=lr.Bootstrap("wild", cluster="firm", draws=199)),
}


@functools.cache
def fit_of(kind):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.LinregWarning)
        return (KINDS | MORE_KINDS)[kind](table())


def new_data(kind, data=None):
    data = table(7, 12) if data is None else data
    if kind == "named arrays":
        return _ticked(data)
    return _matrix(data) if "arrays" in kind else data


def intervals(fit, new):
    weights = 2.0 if fit._state.counts.has_precision else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.LinregWarning)
        if fit._state.estimator.why_no_prediction_interval:
            return fit.predict(new, interval="confidence")
        return fit.predict(new, interval="prediction", weights=weights)
