"""Peak memory of a fit, and the time that the import takes."""

import compileall
import statistics
import subprocess
import sys
import tracemalloc

import linreg as lr
from benchmarks.fitting import SIZES
from benchmarks.generated import as_frames, regression

MEMORY_LIMIT = 1.3
IMPORT_LIMIT_MS = 60
_TIME_IMPORT = """
import time, numpy, pandas, scipy.linalg, scipy.special
start = time.perf_counter()
import linreg
print(time.perf_counter() - start)
"""


def _peak(*arguments):
    tracemalloc.start()
    fit = lr.ols(*arguments)
    fit.tidy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _verdict(value, limit):
    return "met" if value <= limit else "MISSED"


def footprint_rows(seed):
    for n, p, condition, *_ in SIZES[1:]:
        X, y = regression(n, p, seed, condition)
        frame, _, formula = as_frames(X, y)
        peak = max(_peak(X, y), _peak(formula, frame))
        ratio = peak / (8 * n * (p + 1))
        name = f"{n:,} x {p:,}" + (f", condition {condition:.0e}" if condition else "")
        yield (
            f"| peak memory, {name} | {peak / 1e6:,.2f} MB | {ratio:.2f}x the design "
            f"(limit {MEMORY_LIMIT}x, {_verdict(ratio, MEMORY_LIMIT)}) |"
        )
    compileall.compile_dir(lr.__path__[0], quiet=1)  # as pip does on installing
    runs = [float(subprocess.check_output([sys.executable, "-c", _TIME_IMPORT])) for _ in range(7)]
    took = 1e3 * statistics.median(runs)
    verdict = _verdict(took, IMPORT_LIMIT_MS)
    yield f"| import linreg | {took:.0f} ms | limit {IMPORT_LIMIT_MS} ms, {verdict} |"
