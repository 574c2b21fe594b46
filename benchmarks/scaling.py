"""Streams and Dask frames, beside the same fit in memory."""

import os
from unittest import mock

import dask.dataframe as dd
from distributed import Client, LocalCluster

import linreg as lr
from benchmarks.generated import as_frames, regression
from benchmarks.timing import Contender, Job

ROWS, PREDICTORS = 5_000_000, 10
IN_MEMORY = "in memory"


def _estimates(fit):
    return [*fit.coef, *fit.se]


def scaling_jobs(seed):
    frame, _, formula = as_frames(*regression(ROWS, PREDICTORS, seed))
    size = f"{ROWS:,} x {PREDICTORS}"
    peers = {IN_MEMORY: Contender(lambda: _estimates(lr.ols(formula, frame)))}
    for length in (10_000, 100_000, 1_000_000):
        chunks = [frame.iloc[start : start + length] for start in range(0, ROWS, length)]
        streamed = Contender(lambda chunks=chunks: _estimates(lr.ols_stream(formula, iter(chunks))))
        targets = {IN_MEMORY: 1 / 1.5} if length >= 100_000 else {}
        yield Job(f"stream, {size} in chunks of {length:,}", streamed, peers, targets)

    lazy = dd.from_pandas(frame, npartitions=10).persist()
    yield Job(
        f"Dask on threads, {size}", Contender(lambda: _estimates(lr.ols(formula, lazy))), peers
    )
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Dask leaves its workers' limits on threads and memory in our environment, for all later jobs.
    with mock.patch.dict(os.environ):
        cluster = LocalCluster(n_workers=2, **options)
    with cluster, Client(cluster) as client:
        pieces = [frame.iloc[i : i + ROWS // 10] for i in range(0, ROWS, ROWS // 10)]
        spread = dd.from_delayed(client.scatter(pieces), meta=frame.iloc[:0]).persist()
        on_workers = Contender(lambda: _estimates(lr.ols(formula, spread)))
        yield Job(f"Dask on two processes, {size}", on_workers, peers)
