"""Sums over rows whose error no BLAS can raise, and the threads that share a pass."""

import os
import subprocess
import sys
import threading
import time
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linreg as lr
from linreg.linalg.blocks import cross, in_order, map_items, merge_in_levels
from linreg.linalg.passes import summation_error

MANY_CELLS = 10**9


@pytest.mark.parametrize("length", [0, 1, 256, 257, 1024, 4500])
@pytest.mark.parametrize(
    ("stack", "height", "width"),
    [((), 1, 1), ((), 40, 45), ((), 90, 1), ((), 60, 70), ((), 800, 790), ((3,), 4, 2)],
)
def test_cross_products_of_whole_numbers_are_exact_in_every_shape(stack, height, width, length):
    rng = np.random.default_rng(0)
    a, b = (1.0 * rng.integers(-9, 9, (*stack, side, length)) for side in (height, width))
    for other in (a, b):
        assert_array_equal(cross(a, other), a @ other.swapaxes(-1, -2))


@pytest.mark.parametrize(
    ("width", "length"), [(1, 10**6), (3, 250), (3, 10**6), (30, 50_000), (60, 50_000), (800, 3000)]
)
@pytest.mark.parametrize("longest", [256, 1024])
def test_a_sum_of_equal_terms_is_within_the_error_allowed_for(width, length, longest):
    values = np.random.default_rng(1).uniform(1, 2, width)
    block = np.repeat(values[:, None], length, axis=1)
    for other in (block, block[-1:].copy()):
        products = cross(block, other, longest)[:, -1]
        for value, found in zip(values, products, strict=True):
            exact = Fraction(value) * Fraction(values[-1]) * length
            assert abs(Fraction(found) / exact - 1) <= summation_error(length, longest)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 32, 255, 256, 257, 272, 512, 4096, 5000])
def test_merging_in_levels_takes_each_part_once_and_in_order(count):
    assert merge_in_levels(list.__add__, ([i] for i in range(count))) == list(range(count))


def test_the_error_of_merging_does_not_grow_with_the_parts():
    total = merge_in_levels(float.__add__, [0.1] * 100_000)
    assert abs(Fraction(total) / Fraction(0.1) / 100_000 - 1) < 16 * 2.0**-53


@pytest.fixture
def cores(monkeypatch):
    """Sets how many cores the process may use, of the 64 that the machine seems to have."""
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def allow(count):
        monkeypatch.setattr(os, "cpu_count", lambda: 64 if sys.platform == "linux" else count)
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(count)), raising=False)

    return allow


def threads_used():
    def work(_):
        time.sleep(0.005)  # lets every thread take an item
        return threading.current_thread()

    return len(set(map_items(work, list(range(40)), MANY_CELLS)))


@pytest.mark.parametrize(
    ("allowed", "asked", "most"),
    [(1, "", 1), (2, "", 2), (64, "", 4), (64, "1", 1), (64, " 2,8", 2), (1, "8", 1)],
)
def test_threads_keep_to_the_affinity_and_to_omp_num_threads(
    cores, monkeypatch, allowed, asked, most
):
    cores(allowed)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert min(most, 2) <= threads_used() <= most


@pytest.mark.parametrize("asked", ["0", "-1", "many", "1.5"])
def test_a_meaningless_omp_num_threads_is_ignored(cores, monkeypatch, asked):
    cores(2)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert threads_used() == 2


@pytest.mark.sweep
def test_joblibs_workers_share_the_cores_between_them(monkeypatch):
    joblib = pytest.importorskip("joblib")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    code = (
        "from joblib import Parallel, delayed; from linreg.linalg.blocks import _thread_limit;"
        "print(*Parallel(2)([delayed(_thread_limit)()]))"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert int(found.stdout) <= max(joblib.cpu_count() // 2, 1)


def test_a_fit_is_the_same_to_the_last_bit_on_any_number_of_threads(cores):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(300_000, 5)), rng.normal(size=300_000)
    tables = []
    for count in (1, 2, 4):
        cores(count)
        tables.append(lr.ols(X, y, cov="HC3").tidy())
    assert all(map(tables[0].equals, tables))


def test_so_is_one_with_absorbed_effects_and_clusters(cores):
    rng, n = np.random.default_rng(2), 300_000
    data = {name: rng.normal(size=n) for name in "yxzw"}
    data |= {"a": rng.integers(30_000, size=n), "b": rng.integers(900, size=n)}
    tables = []
    for count in (1, 4):
        cores(count)
        tables.append(lr.ols("y ~ x + z + w | a + b", data, cov=lr.Cluster("a")).tidy())
    assert tables[0].equals(tables[1])


def test_the_first_items_error_is_raised_whichever_comes_first(cores):
    def work(item):
        time.sleep(0.05 * (item == 0))
        raise ValueError(f"item {item}")

    cores(4)
    with pytest.raises(ValueError, match="item 0"):
        map_items(work, list(range(9)), MANY_CELLS)


def test_the_caller_does_the_work_if_no_thread_can_start(cores, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    cores(4)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert threads_used() == 1


_AT_THE_END = """
import atexit, threading
import numpy as np
import linreg as lr

def fit():
    x = np.arange(600_000.0)
    print(round(lr.ols(x, 2 * x + x % 2).coef.iloc[1], 3))

atexit.register(fit)
threading.Thread(target=lambda: (threading.main_thread().join(), fit())).start()
"""


def test_a_large_fit_works_after_the_main_thread_has_ended_and_at_exit():
    ended = subprocess.run([sys.executable, "-c", _AT_THE_END], capture_output=True, text=True)
    assert (ended.stdout.split(), ended.stderr) == (["2.0", "2.0"], "")


def test_blocks_that_come_early_wait_their_turn():
    used = []
    hand_in = in_order(lambda block, values: used.append(values))
    for start in (4, 2, 0, 8, 6):
        hand_in(slice(start, start + 2), start)
    assert used == [0, 2, 4, 6, 8]
