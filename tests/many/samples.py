"""Generated panels, and the comparison of many fits with `ols` on each one's rows."""

import warnings

import numpy as np
import pandas as pd

import linreg as lr


def panel(seed, n=240, groups=8, offset=0.0, noise=1.0, gaps=False):
    """Shuffled groups of unequal sizes. With an ``offset``, each sits somewhere else."""
    rng = np.random.default_rng(seed)
    key = rng.choice(groups, n, p=rng.dirichlet(np.full(groups, 6.0)))
    x, z = rng.normal(size=(2, n))
    z += x
    f = rng.choice(list("abc"), n)
    y = 1 + 2 * x - z + noise * ((f == "b") + rng.normal(size=n))
    places = offset * rng.uniform(-1, 1, (3, groups)) * 10.0 ** -rng.integers(0, 6, (3, groups))
    seconds = 10**6 * key**2 + np.arange(n) * 7 + rng.integers(0, 5, n)
    data = pd.DataFrame(
        {
            "key": key,
            "x": x + places[0, key],
            "z": (z + places[1, key]) * 10.0 ** rng.integers(-8, 8),
            "y": y + places[2, key],
            "p": rng.uniform(0.5, 3, n),
            "f": f,
            "h": rng.choice(["u", "v"], n),
            "day": pd.Timestamp("2001-02-03") + pd.to_timedelta(seconds, "s"),
            "w": rng.lognormal(size=n),
            "k": rng.integers(1, 4, n).astype(float),
        },
        index=rng.permutation(n) + 1000,
    )
    if gaps:
        for name in ("x", "y", "f", "w"):
            data.loc[rng.random(n) < 0.03, name] = np.nan
        data.loc[rng.random(n) < 0.03, "k"] = 0
    return data


def quietly(function, *arguments, **keywords):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.LinregWarning)
        return function(*arguments, **keywords)


def groups_of(data, by="key"):
    return dict(list(data.groupby(by, observed=True)))


def windows_of(data, window, every=1):
    ends = range(window or 1, len(data) + 1, every)
    return {data.index[end - 1]: data.iloc[end - (window or end) : end] for end in ends}


def assert_equal_to_ols(fits, formula, parts, **options):
    """Returns how many of the parts have a fit. One that has none must give `ols` trouble too."""
    coef, se, glance = fits.coef, fits.se, fits.glance()
    fitted = 0
    for key, rows in parts.items():
        reason = glance.reason[key]
        try:
            fit = quietly(lr.ols, formula, rows, **options)
        except lr.LinregError:
            fit = None
        if fit is None or fit.aliased or "is absent" in (reason or ""):
            assert reason, key
            assert coef.loc[key].isna().all()
            assert se.loc[key].isna().all()
            continue
        names = fit.coef.index
        assert coef.loc[key].dropna().index.equals(names), (key, reason)
        scale = np.fmax(fit.coef.abs(), fit.se)
        assert ((coef.loc[key, names] - fit.coef).abs() <= 1e-10 * scale).all(), key
        np.testing.assert_allclose(se.loc[key, names], fit.se, 1e-10)
        expected = fit.glance()
        found = glance.loc[key, expected.index].astype(float)
        np.testing.assert_allclose(found, expected, 1e-7, 1e-12, err_msg=str(key))
        assert (reason is None) == bool((fit.se > 0).all())
        fitted += 1
    return fitted
