"""A stream far larger than its memory, in a process of its own that loads no peer."""

import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import linreg as lr

ROWS, CHUNK, PREDICTORS = 50_000_000, 100_000, 10
IN_MEMORY = (1_000_000, 20_000_000)
MEMORY_LIMIT_MB, COST_LIMIT = 500, 1.5


def long_stream_row(seed):
    command = [sys.executable, "-m", "benchmarks.long_stream", str(seed)]
    megabytes, streamed, short, long = map(float, subprocess.check_output(command).split())
    verdict = "met" if megabytes < MEMORY_LIMIT_MB and streamed < COST_LIMIT * long else "MISSED"
    return (
        f"| stream, {ROWS:,} x {PREDICTORS} | {megabytes:.0f} MB in the whole process, "
        f"{streamed:.1f} ns a row | {streamed / long:.2f}x the cost per row of {IN_MEMORY[1]:,} "
        f"rows in memory (limits {MEMORY_LIMIT_MB} MB and {COST_LIMIT}x, {verdict}); "
        f"{streamed / short:.2f}x that of {IN_MEMORY[0]:,} |"
    )


def _table(rng, length):
    """Correlated predictors with offsets, a third of which do not matter."""
    X = rng.normal(size=(PREDICTORS, length)) + 0.65 * rng.normal(size=length)
    signal = np.einsum("i,ij", np.resize([1.0, -0.5, 0.0], PREDICTORS), X)
    columns = {f"x{j}": x + j for j, x in enumerate(X)}
    return pd.DataFrame({**columns, "y": signal + rng.normal(size=length)})


def _measure(seed):
    rng, making = np.random.default_rng(seed), []

    def chunks():
        for _ in range(ROWS // CHUNK):
            start = time.perf_counter()
            chunk = _table(rng, CHUNK)
            making.append(time.perf_counter() - start)
            yield chunk

    streamed = (_seconds(lambda: lr.ols_stream("y ~ .", chunks()).tidy()) - sum(making)) / ROWS
    # Linux alone has this. The peak that getrusage gives would be the parent's, if that is higher.
    peak = re.search(r"VmHWM:\s+(\d+) kB", Path("/proc/self/status").read_text())
    costs = [streamed, *(_in_memory(rng, length) for length in IN_MEMORY)]
    print(int(peak[1]) * 1024 / 1e6, *(1e9 * cost for cost in costs))


def _in_memory(rng, length):
    frame = pd.concat([_table(rng, CHUNK) for _ in range(length // CHUNK)], ignore_index=True)
    times = [_seconds(lambda: lr.ols("y ~ .", frame).tidy()) for _ in range(5)]
    return statistics.median(times) / length


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


if __name__ == "__main__":
    _measure(int(sys.argv[1]))
