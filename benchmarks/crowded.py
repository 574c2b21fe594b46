"""The main jobs where the cores are shared, against the same jobs there on one thread."""

import contextlib
import functools
import statistics
import subprocess
import sys
import time

import joblib
import numpy as np

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import milliseconds

MOST_SLOWDOWN = 2
SECONDS, FEWEST_CALLS = 0.6, 3
# The rows, the predictors, the levels of g, and the call on a formula and a table.
JOBS = {
    "1,000,000 x 10": (1_000_000, 10, 1, lr.ols),
    "200,000 x 100": (200_000, 100, 1, lr.ols),
    "500 levels, 200,000 x 20": (200_000, 20, 500, lambda f, d: lr.ols(f"{f} + C(g)", d)),
    "absorb, 1,000,000 x 5": (1_000_000, 5, 100_000, lambda f, d: lr.ols(f"{f} | g + year", d)),
    "10,000 groups, 500,000 x 3": (500_000, 3, 10_000, functools.partial(lr.ols_by, by="g")),
    "rolling window of 250, 100,000 x 3": (
        100_000,
        3,
        1,
        functools.partial(lr.rolling, window=250),
    ),
    "lasso, 100,000 x 100": (100_000, 100, 1, lr.lasso),
    "lasso, 5,000 x 300": (5_000, 300, 1, lr.lasso),
}


def _seconds(name, seed):
    n, p, levels, call = JOBS[name]
    frame, _, formula = as_frames(*regression(n, p, seed))
    rng = np.random.default_rng(seed)
    frame = frame.assign(g=rng.integers(levels, size=n), year=rng.integers(10, size=n))
    call(formula, frame)
    times = []
    while sum(times) < SECONDS or len(times) < FEWEST_CALLS:
        start = time.perf_counter()
        call(formula, frame)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _in_workers(name, seed, count, threads):
    """The time in ``count`` workers at once. Without ``threads``, joblib shares out the cores."""
    with joblib.parallel_config("loky", inner_max_num_threads=threads):
        tasks = [joblib.delayed(_seconds)(name, seed)] * count
        return statistics.mean(joblib.Parallel(n_jobs=2)(tasks))


@contextlib.contextmanager
def _busy_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def _row(name, seconds, on_one_thread):
    ratio = seconds / on_one_thread
    verdict = "met" if ratio <= MOST_SLOWDOWN else "MISSED"
    return (
        f"| {name} | {milliseconds(seconds)} | {ratio:.2f}x the {milliseconds(on_one_thread)} "
        f"of one thread (limit {MOST_SLOWDOWN}x, {verdict}) |"
    )


def crowded_rows(seed, match):
    names = [name for name in JOBS if match in name]

    def rows(where, count, threads):
        # A change of threads starts new workers, so all jobs run under one setting, then the other.
        times = [[_in_workers(name, seed, count, each) for name in names] for each in (threads, 1)]
        return map(_row, [f"{name}, {where}" for name in names], *times)

    with _busy_process():
        yield from rows("beside a busy process", 1, joblib.cpu_count())
    yield from rows("in two joblib workers", 2, None)
