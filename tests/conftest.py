"""The quick run's choice of tests, and the reference data, which live beside the checkout."""

import gc
import os
from pathlib import Path

import pandas as pd
import pytest

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
QUICK_SEEDS = 5


def pytest_configure(config):
    # A bare `pytest` leaves out the sweeps. Naming a path runs all that is in it.
    if config.args_source is config.ArgsSource.TESTPATHS:
        config.option.markexpr = config.option.markexpr or "not sweep"
    if config.getoption("numprocesses", None):  # the workers' threads would fight over the cores
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks as a sweep all but the first seeds of 0, 1, 2... A seed listed out of turn stays."""
    for item in items:
        for mark in item.iter_markers("parametrize"):
            if mark.args[0] == "seed":
                seed = item.callspec.params["seed"]
                if seed >= QUICK_SEEDS and seed - 1 in mark.args[1]:
                    item.add_marker("sweep")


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
    monkeypatch.setattr("linreg.linalg.blocks._FEWEST_THREADED_CELLS", 1)
    monkeypatch.setattr("linreg.linalg.blocks._MOST_UNTHREADED_MULTIPLIES", 24 * 24)
    monkeypatch.setattr("linreg.linalg.blocks._SHORTEST_BLOCK", 97)
