"""The same fit from each kind of table, and through scikit-learn's interface."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.linear_model import LinearRegression

from benchmarks.fitting import ours, polars_ds
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job
from linreg.sklearn import LinearRegressor

SIZES = [(100, 3), (10_000, 10), (1_000_000, 10)]


def _table_jobs(seed, n, p):
    X, y = regression(n, p, seed)
    frame, table, formula = as_frames(X, y)
    by_columns = ours(np.asfortranarray(X), y)
    yield Job(f"{n:,} x {p}, arrays in column order", by_columns, {"polars-ds": polars_ds(table)})
    arrow = table.to_arrow()
    sources = {
        "polars": table,
        "Arrow": arrow,
        "Arrow in 8 chunks": pa.Table.from_batches(arrow.to_batches(-(-n // 8))),
        "pandas": frame,
        "nullable pandas": frame.astype("Float64"),
        "Arrow-backed pandas": arrow.to_pandas(types_mapper=pd.ArrowDtype),
    }
    for name, source in sources.items():
        yield Job(f"{n:,} x {p}, {name}", ours(formula, source), {"polars-ds": polars_ds(table)})

    text = pl.Series("xg", np.random.default_rng(seed).choice(list("abcd"), n))
    labelled = table.with_columns(text)

    def with_dummies():
        dummies = (pl.col("xg").eq(level).cast(pl.Float64).alias(f"x{level}") for level in "bcd")
        return polars_ds(labelled.with_columns(dummies).drop("xg")).run()

    peers = {"polars-ds": Contender(with_dummies, polars_ds(table).answer)}
    yield Job(f"{n:,} x {p} and text, polars", ours(f"{formula} + xg", labelled), peers)


def _estimator(kind, X, y):
    return Contender(lambda: kind().fit(X, y).coef_)


def interface_jobs(seed):
    for n, p in SIZES:
        yield from _table_jobs(seed, n, p)
        X, y = regression(n, p, seed)
        peers = {"scikit-learn": _estimator(LinearRegression, X, y)}
        yield Job(f"{n:,} x {p}, LinearRegressor", _estimator(LinearRegressor, X, y), peers)
