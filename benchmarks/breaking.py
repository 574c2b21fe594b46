"""Segmented regression with unknown breakpoints."""

import numpy as np
import pandas as pd
import pwlf

import linreg as lr
from benchmarks.timing import Contender, Job


def _broken_line(n, count, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, n)
    y = 1 + 0.5 * x + rng.normal(0, 0.5, n)
    for place, change in ((3.5, -1.5), (7, 2))[:count]:
        y += change * np.maximum(x - place, 0)
    return pd.DataFrame({"x": x, "y": y})


def _ours(frame, count):
    def run():
        fit = lr.segmented("y ~ x", frame, breaks=count)
        return fit.breakpoints, fit.rss

    return Contender(run, lambda result: result[1])


def _beside_pwlf(n, count, seed, targets):
    frame = _broken_line(n, count, seed)
    x, y = frame["x"].to_numpy(), frame["y"].to_numpy()
    ours = _ours(frame, count)
    our_rss = ours.answer(ours.run())

    def run():
        model = pwlf.PiecewiseLinFit(x, y, seed=seed)
        model.fit(count + 1)
        return model.ssr

    # pwlf may stop short of the optimum, so only an RSS below ours counts as disagreeing.
    theirs = Contender(run, lambda rss: min(rss, our_rss))
    name = f"{('one breakpoint', 'two breakpoints')[count - 1]}, {n:,} rows"
    return Job(name, ours, {"pwlf": theirs}, targets, tolerance=1e-9)


def breaking_jobs(seed):
    for count, target in ((1, 20), (2, 3)):
        yield _beside_pwlf(200, count, seed, {})
        yield _beside_pwlf(20_000, count, seed, {"pwlf": target})
    frame = _broken_line(1_000_000, 1, seed)
    x = frame["x"].to_numpy()
    floor = Contender(lambda: np.argsort(x), answer=None)
    yield Job("one breakpoint, 1,000,000 rows", _ours(frame, 1), {"argsort alone": floor})
