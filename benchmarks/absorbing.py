"""Absorbed effects in a panel of workers, with errors clustered by worker."""

import functools
import os
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import linreg as lr
from benchmarks.timing import Contender, Job

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")
YEARS = 10
SLOPES = "y ~ x1 + x2 + x3 + x4 + x5"


def panel(workers, firms, moves, seed):
    """Ten years of each worker, who moves "always", or in 3% of years "anywhere" or "nearby"."""
    random = np.random.default_rng(seed)
    shape = workers, YEARS
    firm = random.integers(firms, size=shape)
    has_moved = random.random(shape) < 0.03
    if moves == "anywhere":
        last_move = np.maximum.accumulate(has_moved * np.arange(YEARS), axis=1)
        firm = np.take_along_axis(firm, last_move, axis=1)
    elif moves == "nearby":
        steps = has_moved * random.choice([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5], size=shape)
        firm = np.clip(firm[:, :1] + steps.cumsum(axis=1), 0, firms - 1)
    worker, year = np.indices(shape)
    ids = {"worker": worker.ravel(), "firm": firm.ravel(), "year": year.ravel()}
    effects = sum(random.normal(size=codes.max() + 1)[codes] for codes in ids.values())
    xs = {f"x{j}": random.normal(size=firm.size) + effects / j for j in range(1, 6)}
    y = sum(xs.values()) + effects + random.normal(size=firm.size)
    return pd.DataFrame({"y": y, **xs, **ids})


def _fit(formula, data):
    fit = lr.ols(formula, data, cov=lr.Cluster("worker"))
    return np.r_[fit.coef, fit.se]


@functools.cache
def _has_fixest():
    command = [RSCRIPT, "-e", "library(fixest)"]
    return shutil.which(RSCRIPT) and not subprocess.run(command, capture_output=True).returncode


def fixest_peers(script, formula, data):
    """fixest as a peer, by an R script in this folder, if it is installed."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "values"
            data.to_numpy(float).T.tofile(path)
            command = [RSCRIPT, Path(__file__).with_name(script), path, formula]
            return np.array(subprocess.check_output(command).split(), dtype=float)

    peer = Contender(run, lambda out: out[1:], lambda out: out[0])
    return {"fixest": peer} if _has_fixest() else {}


def _job(name, factors, data, target):
    formula = f"{SLOPES} | {factors}"
    peers = fixest_peers("absorbing.R", formula, data)
    ours = Contender(lambda: _fit(formula, data))
    # fixest stops iterating at about six digits, and counts a few parameters otherwise.
    return Job(f"absorb {factors}{name}", ours, peers, {"fixest": target}, tolerance=1e-4)


def absorbing_jobs(seed):
    three = "worker + firm + year"
    data = panel(100_000, 4_347, "always", seed)
    yield _job(", 1,000,000 x 5", "worker", data, 3)
    yield _job("", "worker + year", data, 2)
    yield _job(", a new firm each year", three, data, 1.2)
    yield _job(", 3% move to any firm", three, panel(100_000, 4_347, "anywhere", seed), 5)
    yield _job(", 3% move to a near firm", three, panel(100_000, 4_347, "nearby", seed), 25)


def long_panel_row(seed):
    """A Markdown row: the memory and the cost per row of 10,000,000 rows, against a tenth."""
    formula, seconds = f"{SLOPES} | worker + firm", []
    for workers in (100_000, 1_000_000):
        data, times = panel(workers, workers // 20, "anywhere", seed).drop(columns="year"), []
        for _ in range(3):
            start = time.perf_counter()
            _fit(formula, data)
            times.append(time.perf_counter() - start)
        seconds.append(min(times))
    tracemalloc.start()
    _fit(formula, data)
    memory = tracemalloc.get_traced_memory()[1] / data.memory_usage().sum()
    tracemalloc.stop()
    cost = seconds[1] / seconds[0] / 10
    verdict = "met" if memory <= 3 and cost <= 1.5 else "MISSED"
    return (
        f"| absorb 1,000,000 and 50,000 levels, 10,000,000 x 5 | {seconds[1]:.1f} s | "
        f"**{memory:.1f}x the data's memory; {cost:.2f}x the cost per row of a "
        f"tenth** (targets 3x and 1.5x, {verdict}) |"
    )
