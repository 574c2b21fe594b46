"""The quick run's choice of tests, and the reference data, which live beside the checkout."""

import collections
import gc
import os
import random
import re
from pathlib import Path

import pandas as pd
import pytest

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
QUICK_SEEDS = 5
QUICK_COMBINATIONS = 20


def pytest_configure(config):
    # A bare `pytest` leaves out the sweeps. Naming a path runs all that is in it.
    if config.args_source is config.ArgsSource.TESTPATHS:
        config.option.markexpr = config.option.markexpr or "not sweep"
    if config.getoption("numprocesses", None):  # the workers' threads would fight over the cores
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def is_further_seed(case, lists):
    """Whether it is beyond the first few of the seeds 0, 1, 2... One listed out of turn is not."""
    seed = case.callspec.params.get("seed")
    return any(
        each.args[0] == "seed" and seed >= QUICK_SEEDS and seed - 1 in each.args[1]
        for each in lists
    )


def further_combinations(cases, lists):
    """Of a test that crosses several lists, the cases without which each entry is still tried."""
    groups = [re.findall(r"\w+", str(each.args[0])) for each in lists]
    tried = set()
    for case in random.Random(0).sample(cases, len(cases)):
        values = case.callspec.params
        entries = {
            tuple((name, id(values[name])) for name in names)
            for names in (*groups, *([name] for name in values))  # fixtures have them too
        }
        if entries <= tried:
            yield case
        tried |= entries


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    tests = collections.defaultdict(list)
    for item in items:
        if hasattr(item, "callspec"):
            tests[item.function].append(item)
    for cases in tests.values():
        lists = list(cases[0].iter_markers("parametrize"))
        further = {case for case in cases if is_further_seed(case, lists)}
        if len(rest := [case for case in cases if case not in further]) > QUICK_COMBINATIONS:
            further.update(further_combinations(rest, lists))
        for case in further:
            case.add_marker("sweep")


def pytest_collection_finish():
    gc.freeze()  # or each full collection of garbage would walk through every test


@pytest.fixture(scope="session")
def reference_data():
    """The folder of NIST and textbook data sets."""
    if not REFERENCE_DATA.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("the reference data are not in ../shared/data")
    return REFERENCE_DATA


@pytest.fixture(scope="session")
def textbook(reference_data):
    """Reads a textbook data set by name."""
    return lambda name: pd.read_csv(reference_data / "textbook" / f"{name}.csv")


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a short table take the blocked, threaded route of a long one."""
    monkeypatch.setattr("linreg.linalg.blocks._BLOCK_CELLS", 1)
    monkeypatch.setattr("linreg.linalg.blocks.FEWEST_THREADED_CELLS", 1)
    monkeypatch.setattr("linreg.linalg.blocks._MOST_UNTHREADED_MULTIPLIES", 24 * 24)
    monkeypatch.setattr("linreg.linalg.blocks._SHORTEST_BLOCK", 97)
