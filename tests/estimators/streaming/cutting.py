"""Tables cut into chunks, and a source that merges them as Dask's tree does, without Dask."""

import itertools
import pickle

import numpy as np
import pandas as pd

import linreg as lr
from linreg.data.tables import as_table
from linreg.estimators.streaming.fitting import fit_source
from linreg.estimators.streaming.sources import Stream
from linreg.fit.reading import Options
from tests.linalg.problems import array_problem, formula_problem


def cut(data, seed=0, count=None):
    """Uneven chunks, of which some may be empty or a single row."""
    rng = np.random.default_rng(seed)
    count = count or int(rng.choice([1, 2, 5, 14]))
    ends = np.sort((len(data) * rng.random(count - 1) ** 2).astype(int))
    return [data.iloc[a:b] for a, b in itertools.pairwise([0, *ends, len(data)])]


def every(data, size):
    return [data.iloc[start : start + size] for start in range(0, len(data), size)]


class Tree(Stream):
    def reduce(self, names, summarise, merge):
        summarise, merge = pickle.loads(pickle.dumps((summarise, merge)))
        level = [summarise([(i, as_table(c, "data"))]) for i, c in enumerate(self._chunks, 1)]
        while len(level) > 1:
            pairs = [level[i : i + 2] for i in range(0, len(level), 2)]
            level = [merge(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return level[0]


def merged(formula, chunks, center=False, weights=None, freq=None, cov="classical", functions=None):
    options = Options(center, weights, freq, cov, "drop", functions)
    return lr.Fit(fit_source(formula, Tree(chunks, False), options))


def hard_problem(seed, n=None):
    """A formula, a table that may be sorted, the keywords as column names, the exact solution."""
    if seed % 2:
        formula, data, options, exact = formula_problem(seed // 2, n)
    else:
        X, y, options, exact = array_problem(seed // 2, n)
        data = pd.DataFrame(X).add_prefix("x").assign(y=y)
        formula = "y ~ ." if options.pop("intercept") else "y ~ 0 + ."
    options = {name: values for name, values in options.items() if values is not None}
    data = data.assign(**options)
    key = np.random.default_rng(seed).choice([None, None, *data.columns])
    data = data if key is None else data.sort_values(key, ascending=bool(seed % 3))
    return formula, data, {name: name for name in options}, exact
