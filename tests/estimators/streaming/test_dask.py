"""Dask frames, on the local scheduler and on a real cluster of two processes."""

import multiprocessing
import os
import time

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream

import linreg as lr
from tests.estimators.streaming.cutting import every
from tests.estimators.streaming.tables import assert_same_fit, messy, quietly

CASES = [
    ("y ~ x * g + day + h", {"center": True, "weights": "w"}),
    ("y ~ poly(x, 2) + bs(z, df=4) + C(k)", {"freq": "f", "cov": "HC3"}),
    ("y ~ 0 + g + z", {"cov": lr.Cluster(["firm", "k"])}),
    ("y ~ x", {"cov": lr.HAC(30)}),
]


@pytest.fixture(scope="module")
def cluster():
    # Any free port: without a dashboard the scheduler would still ask for 8787.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as started:
        yield started


def check(formula, options, frame, data):
    expected, warned = quietly(lr.ols, formula, data, **options)
    actual, also_warned = quietly(lr.ols, formula, frame, **options)
    assert_same_fit(actual, expected, data)
    assert also_warned == warned


@pytest.mark.parametrize(("formula", "options"), CASES)
def test_the_local_scheduler_gives_the_fit_in_memory(formula, options):
    data = messy(len(formula))
    frame = dd.from_pandas(data.assign(row=data.index), npartitions=19)
    check(formula, options, frame[frame.row >= 50], data[50:])  # with empty partitions


def test_dates_may_hide_in_a_column_of_objects():
    data = messy(0).assign(day=lambda d: d.day.dt.date)
    with dask.config.set({"dataframe.convert-string": False}):
        check("y ~ sqrt(day)", {}, dd.from_pandas(data, npartitions=5), data)


@pytest.mark.parametrize(("formula", "options"), CASES)
@pytest.mark.sweep
def test_the_callers_cluster_does_the_work(cluster, formula, options):
    data = messy(len(formula))
    with Client(cluster) as client, get_task_stream(client) as tasks:
        check(formula, options, dd.from_pandas(data, npartitions=11), data)
    assert len(tasks.data) >= 11


@pytest.mark.sweep
def test_the_answer_is_the_same_when_a_worker_is_lost_midway(cluster, tmp_path):
    data = messy(0).dropna()
    pieces, marker = every(data, 20), tmp_path / "lost"

    def load(number):
        time.sleep(0.02)  # so that both workers hold results by then
        if number == 10 and multiprocessing.parent_process() and not marker.exists():
            marker.write_text(str(os.getpid()))
            os._exit(1)
        return pieces[number]

    frame = dd.from_map(load, range(len(pieces)), meta=data.iloc[:0])
    with Client(cluster):
        disturbed = lr.ols("y ~ x + g", frame, cov="HC1")
        assert int(marker.read_text()) != os.getpid()
        pd.testing.assert_frame_equal(
            disturbed.tidy(), lr.ols("y ~ x + g", frame, cov="HC1").tidy(), check_exact=True
        )
    assert_same_fit(disturbed, lr.ols("y ~ x + g", data, cov="HC1"))


def test_an_error_on_a_worker_comes_back_as_the_librarys_own(cluster):
    data = messy(0).dropna().reset_index(drop=True)
    data.loc[300, "z"] = -1
    with Client(cluster), pytest.raises(lr.DataError, match=r"partition 4: log\(z\).* row 300"):
        lr.ols("y ~ log(z)", dd.from_pandas(data, npartitions=4))


def test_only_the_columns_that_the_model_uses_are_read():
    data = messy(0).dropna()
    asked = []

    def load(number, columns=None):
        asked.append(columns)
        return data[columns or data.columns]

    lr.ols("y ~ x", dd.from_map(load, [0, 1], meta=data.iloc[:0]), weights="w")
    assert [sorted(columns) for columns in asked] == [["w", "x", "y"]] * 2


def test_categories_that_dask_does_not_know_are_found(tmp_path):
    path = tmp_path / "a.csv"
    messy(0)[["y", "x", "g"]].to_csv(path, index=False)
    check(
        "y ~ .", {}, dd.read_csv(path, blocksize=3000, dtype={"g": "category"}), pd.read_csv(path)
    )


def test_a_mistyped_weight_is_named():
    with pytest.raises(lr.DataError, match=r"no column 'frim'.*'firm'"):
        lr.ols("y ~ x", dd.from_pandas(messy(0), npartitions=2), weights="frim")
