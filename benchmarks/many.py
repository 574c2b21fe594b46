"""One model on many groups, windows or responses."""

import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import polars_ols  # noqa: F401 - it adds the namespace least_squares to polars
from statsmodels.regression.rolling import RollingOLS

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job


def _groups(seed, count, n, p, targets, kind="sorted"):
    X, y = regression(n, p, seed)
    ours, theirs, formula = as_frames(X, y)
    names, rng = ours.columns[:-1], np.random.default_rng(seed)
    keys = np.arange(n) % count
    if kind == "unequal":
        shares, spare = rng.pareto(1.0, count), n - count * (p + 3)
        keys[-spare:] = rng.choice(count, spare, p=shares / shares.sum())
    keys = np.sort(keys) if kind == "sorted" else rng.permutation(keys)
    if kind == "text":
        keys = np.char.add("firm ", keys.astype(str))
    ours, theirs = ours.assign(key=keys), theirs.with_columns(key=keys)

    def our_fits():
        fits = lr.ols_by(formula, ours, by="key")
        return fits.coef, fits.se, fits.p_values

    def their_fits():
        report = pds.lin_reg_report(*names, target="y", add_bias=True)
        return theirs.group_by("key").agg(report.alias("report"))

    def their_answer(table):
        reports = table.sort("key").explode("report").unnest("report")
        parts = (reports[name].to_numpy().reshape(count, -1) for name in ("beta", "std_err"))
        return [np.roll(part, 1, axis=1) for part in parts]

    return Job(
        f"{count:,} groups, {kind} keys, {n:,} x {p}",
        Contender(our_fits, lambda tables: tables[:2]),
        {"polars-ds": Contender(their_fits, their_answer)},
        targets,
        tolerance=1e-5,
    )


def _windows(seed, window, n, p, targets, *, prices=False):
    X, y = regression(n, p, seed)
    if prices:
        X = 1000 + np.cumsum(np.random.default_rng(seed).normal(size=(n, p)), axis=0)
        y = X.sum(axis=1) + y / y.std()
    ours, theirs, formula = as_frames(X, y)
    names, first = list(ours.columns[:-1]), window or 10 * p

    def by_polars_ols():
        fit = pl.col("y").least_squares.rolling_ols
        return theirs.select(
            fit(*names, window_size=window or n, min_periods=first, **_POLARS_OLS).alias("coef")
        )

    def by_polars_ds():
        options = {"target": "y", "add_bias": True}
        if window is None:
            return theirs.select(pds.recursive_lin_reg(*names, start_with=first, **options))
        return theirs.select(pds.rolling_lin_reg(*names, window_size=window, **options))

    def by_statsmodels():
        return RollingOLS(y, np.c_[np.ones(n), X], window).fit(params_only=True).params

    # The peers subtract the rows that leave, so they drift: only the first windows are compared.
    early = slice(first, first + 20)

    def intercept_first(rows):
        return np.roll(np.array(rows), 1, axis=1)

    peers = {
        "polars-ols": Contender(by_polars_ols, lambda t: intercept_first(t.unnest("coef")[early])),
        "polars-ds": Contender(
            by_polars_ds,
            lambda t: intercept_first(t.to_series().struct.field("coeffs")[early].to_list()),
        ),
    }
    if targets:
        peers["statsmodels"] = Contender(by_statsmodels, lambda table: table[early])
    kind = f"rolling window of {window:,}" if window else "expanding window"
    return Job(
        f"{kind}{', random walks' if prices else ''}, {n:,} x {p}",
        Contender(lambda: lr.rolling(formula, ours, window).coef, lambda coef: coef.iloc[early]),
        peers,
        targets,
        tolerance=1e-4,
    )


_POLARS_OLS = {"add_intercept": True, "mode": "coefficients"}


def _responses(seed, count, n, p, targets):
    rng = np.random.default_rng(seed)
    X = np.c_[np.ones(n), regression(n, p, seed)[0]]
    Y = X @ rng.normal(size=(p + 1, count)) + rng.normal(size=(n, count))
    predictors, responses = [f"x{i}" for i in range(p)], [f"y{i}" for i in range(count)]
    data = pd.DataFrame(np.c_[X[:, 1:], Y], columns=predictors + responses)

    def our_fits():
        fits = lr.ols_each("~ " + " + ".join(predictors), data, responses)
        return fits.coef, fits.se

    return Job(
        f"{count:,} responses with errors, {n:,} x {p}",
        Contender(our_fits, lambda tables: tables[0]),
        {"numpy lstsq": Contender(lambda: np.linalg.lstsq(X, Y, rcond=None)[0], np.transpose)},
        targets,
    )


def many_jobs(seed):
    yield _responses(seed, 5_000, 1_000, 10, {"numpy lstsq": 1})
    yield _groups(seed, 10, 300, 3, {})
    for kind in ("sorted", "shuffled", "text", "unequal"):
        targets = {"polars-ds": 8} if kind in ("sorted", "shuffled") else {}
        yield _groups(seed, 10_000, 500_000, 3, targets, kind)
    yield _groups(seed, 2_000, 200_000, 20, {})
    yield _windows(seed, 30, 300, 3, {})
    yield _windows(seed, 250, 100_000, 3, {"polars-ols": 2})
    yield _windows(seed, 250, 100_000, 3, {}, prices=True)
    yield _windows(seed, None, 100_000, 3, {})
    yield _windows(seed, 250, 100_000, 5, {})
    yield _windows(seed, 250, 50_000, 10, {})
    yield _windows(seed, 250, 20_000, 20, {})
