"""MM-estimates with their errors, with a tenth of the rows bad and at high leverage."""

import linreg as lr
from benchmarks.choosing import _r_has, in_r
from benchmarks.generated import regression
from benchmarks.timing import Contender, Job


def _mm(rows, seed, targets):
    X, y = regression(rows, 10, seed)
    X[: rows // 10, 0] += 10 * X[:, 0].std()
    y[: rows // 10] -= 20 * y.std()
    ours = Contender(lambda: lr.rlm(X, y, method="mm").tidy(), lambda table: table["estimate"])
    peers = {"R lmrob": in_r("resisting.R", X, y)} if targets and _r_has("robustbase") else {}
    # lmrob stops at about seven digits.
    return Job(f"MM, {rows:,} x 10", ours, peers, targets, tolerance=1e-5)


def resisting_jobs(seed):
    yield _mm(5_000, seed, {"R lmrob": 2})
    yield _mm(100_000, seed, {"R lmrob": 4})
    yield _mm(1_000_000, seed, {})
