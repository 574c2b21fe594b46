"""Fits from several threads at once and in a forked child, and what a fit leaves behind."""

import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import linreg as lr
from tests.estimators.streaming.cutting import every
from tests.estimators.streaming.tables import messy

DATA = messy(0, 2000).dropna()[lambda d: d.w > 0]
JOBS = [
    lambda: lr.ols("y ~ x * g + poly(z, 2)", DATA, cov="HC3").tidy(),
    lambda: lr.ols("y ~ x + C(firm)", DATA, weights="w").anova(3),
    lambda: lr.ols_stream("y ~ x + g", every(DATA, 500), center=True).tidy(),
    lambda: lr.ols_by("y ~ poly(z, 2)", DATA, by="k", cov="HC1").tidy(),
    lambda: lr.rolling("y ~ x", DATA, window=50).coef,
    lambda: lr.rlm("y ~ x + z", DATA).tidy(),
    lambda: lr.segmented("y ~ x", DATA, jump=True).breakpoints,
    lambda: lr.stepwise(lr.ols("y ~ x + z + g + k", DATA)).table,
    lambda: lr.cross_validate(lr.ols("y ~ bs(x, df=4)", DATA), seed=1).metrics.to_frame(),
]


@pytest.fixture
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def test_threads_get_what_one_alone_gets_and_change_no_setting(frequent_switches):
    expected = [job() for job in JOBS]
    settings = np.geterr(), threading.active_count()
    with ThreadPoolExecutor(6) as pool:
        found = list(pool.map(lambda job: job(), JOBS * 3))
    for ours, alone in zip(found, expected * 3, strict=True):
        assert_frame_equal(ours, alone, check_exact=True)
    assert (np.geterr(), threading.active_count()) == settings
    assert not any(issubclass(each[2], lr.LinregWarning) for each in warnings.filters)


def test_threads_may_race_for_a_shared_fits_lazy_results(frequent_switches):
    def ask(fit):
        parts = fit.diagnostics.influence(), fit.predict(DATA, interval="prediction"), fit.residuals
        return pd.concat(parts, axis=1)

    expected = ask(lr.ols("y ~ x * g", DATA))
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(ask, [lr.ols("y ~ x * g", DATA)] * 6):
            assert_frame_equal(found, expected, check_exact=True)


_FORK = """
import os, signal, threading
import numpy as np
import linreg as lr

rng = np.random.default_rng(0)
problems = [(rng.normal(size=(n, p)), rng.normal(size=n)) for n, p in [(300_000, 5), (9_000, 120)]]
before = [lr.ols(X, y, cov="HC1").se for X, y in problems]
assert threading.active_count() == 1
if not (child := os.fork()):
    signal.alarm(60)
    after = [lr.ols(X, y, cov="HC1").se for X, y in problems]
    os._exit(0 if all(map(np.allclose, before, after)) else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system has no fork.")
def test_a_child_forked_after_large_fits_can_fit():
    assert subprocess.run([sys.executable, "-c", _FORK], timeout=120, check=False).returncode == 0
