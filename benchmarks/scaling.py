"""Streams and Dask frames, beside the same fit in memory."""

import itertools
import re
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job

ROWS, LONG_ROWS, PREDICTORS = 5_000_000, 50_000_000, 10
MEMORY_LIMIT_MB = 500
IN_MEMORY = "in memory"


def _estimates(fit):
    return [*fit.coef, *fit.se]


def scaling_jobs(seed):
    frame, _, formula = as_frames(*regression(ROWS, PREDICTORS, seed))
    size = f"{ROWS:,} x {PREDICTORS}"
    peers = {IN_MEMORY: Contender(lambda: _estimates(lr.ols(formula, frame)))}
    for length in (10_000, 100_000, 1_000_000):
        chunks = [frame.iloc[start : start + length] for start in range(0, ROWS, length)]
        streamed = Contender(lambda chunks=chunks: _estimates(lr.ols_stream(formula, iter(chunks))))
        targets = {IN_MEMORY: 1 / 1.5} if length >= 100_000 else {}
        yield Job(f"stream, {size} in chunks of {length:,}", streamed, peers, targets)

    lazy = dd.from_pandas(frame, npartitions=10).persist()
    yield Job(
        f"Dask on threads, {size}", Contender(lambda: _estimates(lr.ols(formula, lazy))), peers
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        pieces = [frame.iloc[i : i + ROWS // 10] for i in range(0, ROWS, ROWS // 10)]
        spread = dd.from_delayed(client.scatter(pieces), meta=frame.iloc[:0]).persist()
        on_workers = Contender(lambda: _estimates(lr.ols(formula, spread)))
        yield Job(f"Dask on two processes, {size}", on_workers, peers)


def long_stream_row(seed):
    """In a process of its own, whose peak memory is then that of the stream."""
    command = [sys.executable, "-m", "benchmarks.scaling", str(seed)]
    megabytes, streamed, in_memory = map(float, subprocess.check_output(command).split())
    verdict = "met" if megabytes < MEMORY_LIMIT_MB and streamed < 1.5 * in_memory else "MISSED"
    return (
        f"| stream, {LONG_ROWS:,} x {PREDICTORS} | {megabytes:.0f} MB in the whole process, "
        f"{streamed:.1f} ns a row | {streamed / in_memory:.2f}x the cost per row of 1,000,000 rows "
        f"in memory (limits {MEMORY_LIMIT_MB} MB and 1.5x, {verdict}) |"
    )


def _measure_long_stream(seed):
    """Ten different chunks take turns, so that making them is not timed."""
    X, y = regression(1_000_000, PREDICTORS, seed)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    del X, y
    chunks = itertools.cycle([frame.iloc[i : i + 100_000] for i in range(0, len(frame), 100_000)])
    start = time.perf_counter()
    lr.ols_stream("y ~ .", itertools.islice(chunks, LONG_ROWS // 100_000)).tidy()
    streamed = (time.perf_counter() - start) / LONG_ROWS
    # Linux alone has this. The peak that getrusage gives would be the parent's, if that is higher.
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())
    megabytes = int(peak[1]) * 1024 / 1e6
    times = []
    for _ in range(9):
        start = time.perf_counter()
        lr.ols("y ~ .", frame).tidy()
        times.append((time.perf_counter() - start) / len(frame))
    print(megabytes, 1e9 * streamed, 1e9 * sorted(times)[4])


if __name__ == "__main__":
    _measure_long_stream(int(sys.argv[1]))
