"""A messy table, and what it means for two fits to be the same."""

import warnings

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr


def messy(seed, n=400):
    """Offsets, gaps, weights, and a level that sorts first but appears last."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.normal(size=n) + rng.choice([0, 2000, 1.7e9]),
            "z": rng.gamma(3, size=n) * rng.choice([1e-6, 1, 1e6]),
            "k": rng.integers(1, 5, n),
            "g": rng.choice(["m", "q", "t"], n).astype(object),
            "h": pd.Categorical(rng.choice(["low", "high"], n), ["low", "unused", "high"]),
            "day": pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "firm": rng.integers(0, 25, n),
            "w": rng.uniform(0.2, 5, n) * (rng.random(n) > 0.02),
            "f": rng.integers(1, 4, n),
        }
    )
    data.loc[n - 30 :: 2, "g"] = "b"
    data["y"] = 20 + data.x - data.x.mean() + (data.g == "q") + rng.normal(size=n) * data.k / 2
    for name in ("x", "g", "y"):
        data.loc[rng.choice(n, 6), name] = None
    return data


def quietly(function, *arguments, **options):
    """The result, and the text of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", lr.LinregWarning)
        return function(*arguments, **options), sorted(sorted(str(w.message)) for w in caught)


def assert_same_fit(actual, expected, new=None):
    """Each is within the promise of the exact answer, so they differ by twice that at most."""
    assert actual.design.names == expected.design.names
    assert actual.aliased == expected.aliased
    allowed = 2e-10 * np.fmax(expected.coef.abs(), expected.se)
    assert not ((actual.coef - expected.coef).abs() > allowed).any()
    assert_series_equal(actual.se, expected.se, rtol=2e-10, atol=0)
    assert_series_equal(actual.glance(), expected.glance(), rtol=1e-8, atol=1e-300)
    assert_series_equal(actual.centers, expected.centers, rtol=1e-15, atol=1e-15)
    assert actual.design.date_origins == expected.design.date_origins
    if new is not None:
        ours, theirs = (quietly(f.predict, new, "confidence")[0] for f in (actual, expected))
        assert_frame_equal(ours, theirs, rtol=1e-9, atol=1e-9)
