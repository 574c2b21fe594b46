"""The data that the jobs run on."""

import numpy as np
import pandas as pd
import polars as pl


def regression(n, p, seed, condition=None):
    """X in row order and y. Columns are correlated, with their own offsets and units.

    A third of the true coefficients are zero, and R² is about 0.9.
    """
    rng = np.random.default_rng([seed, n, p])
    X = rng.normal(size=(n, p))
    if condition is None:
        X += 0.65 * rng.normal(size=(n, 1))
    else:
        X = (X * np.geomspace(1, 1 / condition, p)) @ np.linalg.qr(rng.normal(size=(p, p)))[0]
    signal = X @ (rng.normal(size=p) * (np.arange(p) % 3 != 2))
    y = 5 + signal + signal.std() / 3 * rng.normal(size=n)
    if condition is None:
        X = (X + rng.uniform(-5, 5, p)) * 10 ** rng.uniform(-1, 1, p)
    return X, y


def as_frames(X, y):
    """The same data for pandas and for polars, and the formula of all columns."""
    columns = {f"x{j + 1}": np.ascontiguousarray(X[:, j]) for j in range(X.shape[1])}
    formula = "y ~ " + " + ".join(columns)
    columns["y"] = y
    return pd.DataFrame(columns), pl.DataFrame(columns), formula
