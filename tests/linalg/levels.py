"""Seeded designs with factors, and the two routes by which they can be fitted."""

import contextlib
import warnings
from unittest import mock

import numpy as np
import pandas as pd

import linreg as lr
from linreg.design import layout, learning, sparse_basis
from linreg.linalg import solver
from tests.exact import rationals
from tests.linalg.problems import _exact, _weights

ROUTES = ("absorbed", "gram")
FULL_RANK = (
    "x + z + g",
    "g + x + z",
    "x + g + z + offset(u)",
    "0 + g",
    "0 + g + x",
    "0 + x + g",
    "x + g + h",
    "h + g + x + I(x^2)",
    "x:g",
    "z + g / x",
    "g * x",
    "0 + x:g",
    "C(g, ref='g03') + C(h, contrast='sum') + x",
)
ALIASED = (
    "level + x + g",
    "g + level + x",
    "level + I(level^2) + g + x",
    "region + g + x",
    "x + g + region",
    "x + g:h",
    "g * h",
    "x + twice + g",
    "g + level:g",
)


@contextlib.contextmanager
def route(name):
    """Send designs of any size down one route: "dense", "absorbed" or "gram"."""
    with (
        mock.patch.object(layout, "FEWEST_MEMBERS", 10**9 if name == "dense" else 3),
        mock.patch.object(sparse_basis, "FEWEST_CELLS", -np.inf),
        mock.patch.object(solver, "is_worth_absorbing", return_value=name == "absorbed"),
        # A design that is remembered has the families of the route that first made it.
        mock.patch.object(learning, "_MOST_CACHED_LEVELS", -1),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", lr.ModelWarning)
        warnings.simplefilter("ignore", lr.DataWarning)
        yield


def panel(seed, n=240, levels=9, hard=False):
    """A table and the keywords for ols. If ``hard``, with any offsets, units and conditioning."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(levels, rng.choice([1, 50])))
    shares[0] *= rng.choice([0, 1])
    g = np.append(
        np.tile(np.arange(levels), 4), rng.choice(levels, n - 4 * levels, p=shares / shares.sum())
    )
    h = rng.integers(4, size=n)
    x, z, u, noise = rng.normal(size=(4, n))
    effects, level = rng.normal(size=(2, levels))
    if hard:
        x = x + rng.choice([0, 1, 1e2, 1e6]) * rng.normal(size=levels)[g]
        z = z + rng.choice([0, 0, 1e2, 1e4]) * x
        noise *= 10 ** rng.uniform(-8, 1)
    y = x + rng.choice([0, 1]) * z + effects[g] + noise
    if hard:
        x, z, y = ((v + rng.choice([0, 1e3, 1e6])) * 10 ** rng.uniform(-6, 6) for v in (x, z, y))
        u = np.round(y * rng.uniform(0.6, 1.9, n), 20)  # so near y that the difference is exact
    columns = {"y": y, "x": x, "z": z, "u": u, "twice": 2 * x, "level": level[g]}
    labels = {
        "g": [f"g{k:02}" for k in g],
        "h": [f"h{k}" for k in h],
        "region": [f"r{k % 4}" for k in g],
    }
    weights, freq = _weights(rng, n)
    return pd.DataFrame(columns | labels), {"weights": weights, "freq": freq}


def exact_fit(fit, data, weights, freq):
    """The exact solution on the fit's kept columns, whose products are left unrounded."""
    matrix = fit.design.transform(data).drop(columns=fit.aliased)
    columns = [
        rationals(data.x) ** 2 if name == "I(x^2)" else rationals(matrix[name]) for name in matrix
    ]
    y = rationals(data.y) - (rationals(data.u) if "offset" in fit.design.formula else 0)
    return _exact(columns, y, weights, freq)
