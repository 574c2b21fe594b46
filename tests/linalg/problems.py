"""Seeded hard problems: any offsets, units, weights, conditioning and size of residuals."""

import numpy as np
import pandas as pd

from tests.exact import least_squares, rationals


def _weights(rng, n):
    kind = rng.integers(4)
    weights = None if kind < 2 else 10 ** rng.uniform(-1, 1, n)
    if kind == 3:
        weights = 10 ** (rng.uniform(-4, 4, n) + rng.uniform(-20, 20))
    freq = rng.integers(1, 6, n).astype(float) if rng.random() < 0.2 else None
    return weights, freq


def _exact(columns, y, weights, freq):
    given = [rationals(each) for each in (weights, freq) if each is not None]
    product = np.prod(given, axis=0) if given else None
    return least_squares(columns, y, product, None if freq is None else int(freq.sum()))


def array_problem(seed, n=None):
    """X, y, the keywords for ols, and the exact solution."""
    rng = np.random.default_rng(seed)
    p = int(rng.integers(1, 7))
    n = n or int(rng.choice([p + 4, 30, 120, 1500]))
    log_condition = rng.choice([0, 1, 2, 3, 5, 8, 11]) * rng.uniform(0.5, 1) if p > 1 else 0
    # Few distinct values make rounding errors add up, where random ones would cancel.
    Z = rng.normal(size=(n, p))
    if n > 100 and rng.random() < 0.4:
        Z = rng.choice([-1.1, 0.7], size=(n, p))
    rotation = np.linalg.qr(rng.normal(size=(p, p)))[0]
    X = (Z * np.logspace(0, -log_condition, p)) @ rotation
    log_noise = rng.choice([2, 0, -1, -2, -4, -8])
    y = X @ (rng.normal(size=p) * (rng.random(p) < 0.7)) + 10.0**log_noise * rng.normal(size=n)
    # An offset may round away most of a column's own variation, but not all of it.
    room = 11.5 - max(log_condition, -log_noise)
    X = X + rng.choice([0, 1, -1], p) * 10 ** rng.uniform(0, room, p)
    y = y + rng.choice([0, 1]) * 10 ** rng.uniform(0, room)
    X = X * 10 ** (rng.choice([0, 8, 80]) * rng.uniform(-1, 1, p))
    y = y * 10 ** (rng.choice([0, 8, 80]) * rng.uniform(-1, 1))
    weights, freq = _weights(rng, n) if n > 20 else (None, None)
    intercept = bool(rng.random() < 0.8)
    exact = _exact([np.ones(n)] * intercept + list(X.T), y, weights, freq)
    return X, y, {"intercept": intercept, "weights": weights, "freq": freq}, exact


FORMULAS = {
    "x + I(x^2) + I(x^3)": lambda one, x, z, b, c: [one, x, x**2, x**3],
    "poly(x, 6, raw=True)": lambda one, x, z, b, c: [x**k for k in range(7)],
    "x * z": lambda one, x, z, b, c: [one, x, z, x * z],
    "x + x:z": lambda one, x, z, b, c: [one, x, x * z],
    "I(x^2) + x": lambda one, x, z, b, c: [one, x**2, x],
    "x + I(x^2/4) + I(-3*z)": lambda one, x, z, b, c: [one, x, x**2 / 4, -3 * z],
    "quadratic(x, z)": lambda one, x, z, b, c: [one, x, z, x**2, z**2, x * z],
    "g * x": lambda one, x, z, b, c: [one, b, c, x, b * x, c * x],
    "g / x": lambda one, x, z, b, c: [one, b, c, (1 - b - c) * x, b * x, c * x],
    "0 + g + x + I(x^2)": lambda one, x, z, b, c: [1 - b - c, b, c, x, x**2],
    "0 + x + g": lambda one, x, z, b, c: [x, 1 - b - c, b, c],
    "0 + x + I(x^2)": lambda one, x, z, b, c: [x, x**2],
}


def formula_problem(seed, n=None):
    """A formula, its table, the keywords for ols, and the solution with unrounded products."""
    rng = np.random.default_rng(seed)
    n = n or int(rng.choice([30, 200, 1200]))
    right = list(FORMULAS)[seed % len(FORMULAS)]
    u, v = rng.uniform(-1, 1, (2, n))
    g = np.resize(["a", "b", "c"], n)
    y = u + (g == "b") + rng.choice([0, 1]) * u * u + 10 ** rng.uniform(-6, 1) * rng.normal(size=n)
    # Without the lower-order terms before it, a power is only as good as its raw values.
    reach = 6 if right == "I(x^2) + x" else 9
    x, z = (
        (each + rng.choice([0, 1]) * 10 ** rng.uniform(0, reach)) * 10 ** rng.uniform(-6, 6)
        for each in (u, v)
    )
    weights, freq = _weights(rng, n)
    values = (np.ones(n), x, z, 1.0 * (g == "b"), 1.0 * (g == "c"))
    exact = _exact(FORMULAS[right](*map(rationals, values)), y, weights, freq)
    data = pd.DataFrame({"y": y, "x": x, "z": z, "g": g})
    return f"y ~ {right}", data, {"weights": weights, "freq": freq}, exact
