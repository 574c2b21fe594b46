"""Calls whose cost must follow the rows and levels, and not the square or cube of the levels.

To add one, yield a `Cliff` from `cliffs`. Its limits are for one thread.
"""

import math
import time
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import linreg as lr
from benchmarks.timing import milliseconds

SLOPES = "y ~ x1 + x2 + x3 + x4 + x5"
WITH_FACTOR = SLOPES + " + C(g)"


class Cliff(NamedTuple):
    """``call(prepare())`` is measured, and ``prepare`` is not. It runs anew for each call."""

    name: str
    prepare: Callable
    call: Callable
    seconds: float = math.inf
    megabytes: float = math.inf


def table(seed, levels, n=100_000):
    """Five predictors, the factors ``g`` and ``h``, and a ``y`` that bends twice along ``x1``."""
    rng = np.random.default_rng([seed, levels, n])
    frame = pd.DataFrame({f"x{j}": rng.normal(size=n) for j in range(1, 6)})
    y = frame.sum(axis=1) + rng.normal(size=n)
    y += np.maximum(frame.x1 - 0.8, 0) - 2 * np.maximum(frame.x1 + 0.5, 0)
    g, h = (rng.permutation(n) % levels for _ in range(2))
    return frame.assign(g=g, h=h, y=y + rng.normal(size=levels)[g])


def _large_factors(seed):
    def fitted(n=100_000):
        return lambda: lr.ols(WITH_FACTOR, table(seed, 3000, n))

    yield Cliff(
        "clustered fit, 9,000 levels",
        lambda: table(seed, 9000),
        lambda data: lr.ols(WITH_FACTOR, data, cov=lr.Cluster("g")).tidy(),
        seconds=0.2,
        megabytes=100,
    )
    for member, seconds in (("coef", 0.5), ("se", math.inf)):
        yield Cliff(
            f"two factors of 3,000 levels, every {member}",
            lambda: table(seed, 3000, 30_000),
            lambda data, member=member: getattr(lr.ols(WITH_FACTOR + " + C(h)", data), member),
            seconds=seconds,
        )
    yield Cliff("vif(), 3,000 levels", fitted(), lambda fit: fit.diagnostics.vif(), seconds=1)
    yield Cliff(
        "to_json and from_json, 3,000 levels",
        fitted(),
        lambda fit: lr.from_json(fit.to_json()).tidy(),
        seconds=1,
    )
    for levels, seconds in ((300, 0.5), (9000, 2)):
        yield Cliff(
            f"diagnostics.summary(), {levels:,} levels",
            lambda levels=levels: lr.ols(WITH_FACTOR, table(seed, levels)),
            lambda fit: fit.diagnostics.summary(),
            seconds=seconds,
        )
    yield Cliff("anova(3), 3,000 levels", fitted(30_000), lambda fit: fit.anova(3), seconds=1)


def cliffs(seed):
    yield from _large_factors(seed)
    yield Cliff(
        "rolling with poly(x1, 2), 20,000 rows",
        lambda: table(seed, 1, 20_000),
        lambda data: lr.rolling("y ~ poly(x1, 2)", data, 250).se,
        seconds=0.2,
    )
    yield Cliff(
        "diagnostics.summary(), 1,000,000 rows",
        lambda: lr.ols(SLOPES, table(seed, 1, 1_000_000)),
        lambda fit: fit.diagnostics.summary(),
        seconds=1,
    )
    for count in (1, 2):
        yield Cliff(
            f"segmented(breaks={count}), 1,000 levels",
            lambda: table(seed, 1000),
            lambda data, count=count: lr.segmented(WITH_FACTOR, data, on="x1", breaks=count),
            megabytes=300,
        )
    yield Cliff(
        "segmented, 1,000,000 rows of 48 MB",
        lambda: table(seed, 1, 1_000_000),
        lambda data: lr.segmented(SLOPES, data, on="x1"),
        megabytes=3 * 48,
    )
    yield Cliff(
        "ols_stream, 3,000 levels, ten chunks",
        lambda: [chunk for _, chunk in table(seed, 3000).groupby(lambda row: row // 10_000)],
        lambda chunks: lr.ols_stream(WITH_FACTOR, iter(chunks)).tidy(),
        seconds=1,
    )
    for adjust in ("tukey", "holm"):
        yield Cliff(
            f"means().pairs({adjust!r}), 1,000 levels",
            lambda: lr.ols(WITH_FACTOR, table(seed, 1000)),
            lambda fit, adjust=adjust: fit.means("g").pairs(adjust),
            seconds=2,
        )


def _verdict(value, limit, unit):
    if limit == math.inf:
        return ""
    return f" (limit {limit:g} {unit}, {'met' if value <= limit else 'MISSED'})"


def cliff_row(cliff):
    """A Markdown row of the time and the peak memory, from a run each: tracing slows a call."""
    with threadpool_limits(1):
        given = cliff.prepare()
        start = time.perf_counter()
        cliff.call(given)
        seconds = time.perf_counter() - start
        given = cliff.prepare()
        tracemalloc.start()
        cliff.call(given)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    return (
        f"| {cliff.name} | {milliseconds(seconds)}{_verdict(seconds, cliff.seconds, 's')} "
        f"| {peak:,.0f} MB{_verdict(peak, cliff.megabytes, 'MB')} |"
    )
