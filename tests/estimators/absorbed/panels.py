"""Small panels of awkward shapes, and their fits with an indicator for every level."""

import warnings

import numpy as np
import pandas as pd

import linreg as lr

SHAPES = ("crossed", "chain", "islands", "nested")


def panel(seed=0, shape="crossed", n=120, units=30):
    """Units ``f`` and periods ``t``. Most have some singletons."""
    random = np.random.default_rng(seed)
    f = random.integers(0, units, n)
    t = {
        "crossed": random.integers(0, 5, n),
        "chain": f // 2 + random.integers(0, 2, n),
        "islands": f % 3 * 10 + random.integers(0, 3, n),
        "nested": f // 4,
    }[shape]
    x, z = random.normal(size=(2, n)) + f / 10
    g, k = random.choice(list("abc"), n), random.integers(1, 4, n)
    y = 20 + x - z + np.sin(f) + np.cos(t) + (g == "b") + random.normal(size=n)
    columns = {"y": y, "x": x, "z": z, "f": f, "t": t, "g": g, "h": f % 2, "c": f // 3, "k": k}
    return pd.DataFrame({**columns, "w": random.uniform(0.2, 5, n)})


def with_dummies(formula, data, **options):
    slopes, factors = formula.split("|")
    terms = (":".join(f"C({x.strip()})" for x in each.split(":")) for each in factors.split("+"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.ModelWarning)
        return lr.ols(f"{slopes} + {' + '.join(terms)}", data, **options)


def without_singletons(data, *factors):
    while (is_alone := np.any([~data.duplicated(x, keep=False) for x in factors], axis=0)).any():
        data = data[~is_alone]
    return data
