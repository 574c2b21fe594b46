"""Seeded problems, and selection done the slow way: by fitting every model."""

import itertools
import warnings

import numpy as np
import pandas as pd

import linreg as lr

# Each term with those that it needs.
MIXED = {
    "a": [],
    "b": [],
    "c": [],
    "g": [],
    "h": [],
    "I(a^2)": ["a"],
    "a:b": ["a", "b"],
    "g:h": ["g", "h"],
    "b:g": ["b", "g"],
}


def sample(seed, n=80):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, 4)) + rng.normal(size=(n, 1)) + 2, columns=list("abcd"))
    data["g"], data["h"] = rng.choice(list("pqrs"), n), rng.choice(list("uvw"), n)
    a, b, c, g = data["a"], data["b"], data["c"], data["g"]
    effects = np.column_stack([a, c, (a - 2) ** 2, a * b / 2, g == "q", b * (g == "r")])
    data["y"] = effects @ (rng.normal(size=6) * (rng.random(6) < 0.6) / 2) + rng.normal(size=n)
    return data.assign(w=rng.uniform(0.2, 3, n), f=rng.integers(1, 4, n), unit=np.arange(n) // 4)


def fit(terms, data, start="1", **options):
    """Without the warnings about aliased columns and perfect fits."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lr.ModelWarning)
        return lr.ols("y ~ " + " + ".join([start, *terms]), data, **options)


def is_whole(terms, needs):
    return all(set(needs[term]) <= set(terms) for term in terms)


def all_fits(needs, data, start="1", **options):
    subsets = (s for k in range(len(needs) + 1) for s in itertools.combinations(needs, k))
    wanted = (s for s in subsets if is_whole(s, needs) and (s or start != "0"))
    return {terms: fit(terms, data, start, **options) for terms in wanted}


def walk(fits, direction, loss):
    """The sets of terms that a greedy search visits."""
    path = [min(fits, key=len) if direction == "forward" else max(fits, key=len)]
    changes = {"forward": [1], "backward": [-1], "both": [-1, 1]}[direction]
    while True:
        here = path[-1]
        near = [s for s in fits if len(set(s) ^ set(here)) == 1 and len(s) - len(here) in changes]
        if (best := min([here, *near], key=lambda s: loss(fits[s]))) == here:
            return path
        path.append(best)
