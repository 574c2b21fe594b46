"""Access to the reference data, which live beside the checkout and not in it."""

import os
from pathlib import Path

import pandas as pd
import pytest

REFERENCE_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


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
