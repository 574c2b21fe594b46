"""Polars and Arrow data give what the same data give in pandas."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal, assert_series_equal

import linreg as lr
from linreg.data import columns
from linreg.data.tables import as_table

pytestmark = pytest.mark.filterwarnings("ignore:Dropped:linreg.DataWarning")

N = 24
Y = np.random.default_rng(0).normal(size=N)


class Stream:
    """Some other library's object, which can be read once and in no other way."""

    def __init__(self, source):
        self.sources = [source]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.sources.pop().__arrow_c_stream__(requested_schema)


def in_chunks(table):
    return pa.concat_tables([table.slice(0, 5), table.slice(5, 0), table.slice(5)])


TABLES = {
    "Table": lambda table: table,
    "chunks": in_chunks,
    "RecordBatch": lambda table: table.to_batches()[0],
    "stream": lambda table: Stream(in_chunks(table)),
    "polars": pl.from_arrow,
}
COLUMNS = {
    "Array": pa.array,
    "ChunkedArray": lambda values: pa.chunked_array([pa.array(values[:5]), pa.array(values[5:])]),
    "polars": pl.Series,
}
any_table = pytest.mark.parametrize("convert", TABLES.values(), ids=TABLES)
any_column = pytest.mark.parametrize("convert", COLUMNS.values(), ids=COLUMNS)


@pytest.fixture
def data():
    values = np.random.default_rng(1).uniform(1, 2, (N, 3))
    return pd.DataFrame(values, columns=["x", "z", "w"]).assign(y=Y, g=list("cabd") * 6)


def arrow(frame):
    return pa.table({name: frame[name].tolist() for name in frame})


START = dt.datetime(2021, 3, 27, 12)
# Arrow's type, the value for a number, and pandas' dtype.
KINDS = {
    "int8": (pa.int8(), int, "Int8"),
    "large ids": (pa.uint64(), lambda k: 2**53 + 2 * k, "UInt64"),
    "float32": (pa.float32(), lambda k: k / 4, "float32"),
    "NaN and null": (pa.float64(), lambda k: k / 3 if k else np.nan, "float64"),
    "bool": (pa.bool_(), lambda k: k > 1, "boolean"),
    "decimal": (pa.decimal128(20, 6), lambda k: Decimal("1.100007") * (k + 1), object),
    "string": (pa.string(), lambda k: ["é", "b", " ", "Z"][k], object),
    "string view": (pa.string_view(), lambda k: "dbca"[k] * 20, object),
    "date": (pa.date32(), lambda k: START.date() + dt.timedelta(k), object),
    "datetime": (pa.timestamp("ms"), lambda k: START + dt.timedelta(k / 4), "datetime64[ns]"),
    "zoned": (
        pa.timestamp("us", "Europe/Paris"),
        lambda k: START.replace(tzinfo=dt.UTC) + dt.timedelta(k),
        "datetime64[ns, Europe/Paris]",
    ),
    "duration": (pa.duration("us"), lambda k: dt.timedelta(k / 8), "timedelta64[ns]"),
    "time": (pa.time64("us"), lambda k: dt.time(9 - k), object),
}


@pytest.mark.parametrize("convert", [*TABLES.values(), None], ids=[*TABLES, "Arrow-backed"])
@pytest.mark.parametrize("formula", ["y ~ v", "y ~ C(v)"])
@pytest.mark.parametrize("gaps", [(), (2, 7)])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column_gives_the_fit_of_its_pandas_equivalent(kind, gaps, formula, convert):
    arrow_type, value, dtype = KINDS[kind]
    values = [None if row in gaps else value(row % 4) for row in range(N)]
    table = pa.table({"v": pa.array(values, arrow_type), "y": Y})
    frame = pd.DataFrame({"v": pd.Series(values, dtype=dtype), "y": Y})
    convert = convert or (lambda table: table.to_pandas(types_mapper=pd.ArrowDtype))
    if kind == "large ids" and formula == "y ~ v":  # as a predictor, it is constant up to rounding
        formula = "y ~ 0 + v"
    expected, fit = lr.ols(formula, frame), lr.ols(formula, convert(table))
    assert_frame_equal(fit.tidy(), expected.tidy(), check_exact=True)
    assert_array_equal(fit.dropped_rows, expected.dropped_rows)
    assert_series_equal(expected.predict(convert(table)), fit.predict(frame), check_exact=True)


def levels_of(column):
    return columns.read("g", as_table(column, "X").column("x1")).levels


def dictionary(indices, values, ordered=False):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), values, ordered=ordered)


def test_an_enum_keeps_its_order_and_a_polars_categorical_is_sorted_as_polars_sorts_it():
    text = ["mid", "low", None, "high"] * 6
    enum = pl.Series("g", text, pl.Enum(["low", "unused", "mid", "high"]))
    assert list(lr.ols(enum, Y).coef.index) == ["Intercept", "g[mid]", "g[high]"]
    frame = pl.DataFrame({"g": pl.Series(text, dtype=pl.Categorical), "y": Y})
    assert list(lr.ols("y ~ g", frame).coef.index) == ["Intercept", "g[low]", "g[mid]"]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("values", [["z", "a", "k"], ["3", "1", "2"], [30, 10, 20]])
def test_a_dictionary_keeps_its_order_and_holds_levels_whatever_its_values(values, ordered):
    table = pa.table({"g": dictionary([2, 1, None, 0] * 6, values, ordered), "y": Y})
    expected = lr.ols("y ~ g", table.to_pandas()).coef
    assert list(expected.index[1:]) == [f"g[{value}]" for value in values[1:]]
    assert_series_equal(lr.ols("y ~ g", table).coef, expected)
    assert_series_equal(lr.ols("y ~ g", table.to_pandas(types_mapper=pd.ArrowDtype)).coef, expected)


@pytest.mark.parametrize("seed", range(20))
def test_chunks_with_their_own_dictionaries_nulls_and_repeats_keep_every_value(seed):
    rng = np.random.default_rng(seed)
    chunks = []
    for length in rng.integers(0, 9, 4):
        entries = pa.array(rng.choice(np.array([*"abcde", None]), 5).tolist(), pa.string())
        indices = rng.choice(np.array([0, 1, 2, 3, 4, None]), length + 1).tolist()
        chunks.append(dictionary(indices, entries, ordered=bool(seed % 2)).slice(1))
    column = pa.chunked_array(chunks)
    codes, levels, _ = columns.read("g", as_table(column, "X").column("x1"))
    assert [levels[code] if code >= 0 else None for code in codes] == column.to_pylist()


def test_ordered_chunks_that_each_lack_a_level_agree_on_one_order():
    orders = [["low", "high"], ["low", "mid", "high"], ["none", "low"]]
    column = pa.chunked_array([dictionary([0, 1], order, ordered=True) for order in orders])
    assert levels_of(column) == ["none", "low", "mid", "high"]


@any_table
def test_a_column_of_nulls_has_no_usable_row_and_predicts_nan(data, convert):
    table = arrow(data).set_column(4, "g", pa.nulls(N))
    with pytest.raises(lr.DataError, match=r"0 usable rows.*missing values in g"):
        lr.ols("y ~ g", convert(table))
    assert lr.ols("y ~ g", data).predict(convert(table)).isna().all()


@any_table
@pytest.mark.parametrize("cell", [[1.0, 2.0], {"a": 1}])
def test_a_nested_column_is_an_error_only_if_it_is_used(data, cell, convert):
    table = arrow(data).append_column("odd", pa.array([cell] * N))
    assert_series_equal(lr.ols("y ~ x", convert(table)).coef, lr.ols("y ~ x", data).coef)
    with pytest.raises(lr.DataError, match="lists, records or other objects in column 'odd'"):
        lr.ols("y ~ odd", convert(table))


@pytest.mark.parametrize("dtype", [pl.Object, pl.Int128])
def test_a_polars_type_that_arrow_lacks_is_an_error_only_if_it_is_used(dtype):
    frame = pl.DataFrame({"y": Y, "x": range(N), "odd": pl.Series(list(range(N)), dtype=dtype)})
    assert lr.ols("y ~ x", frame).nobs == N
    with pytest.raises(lr.DataError, match="column 'odd'"):
        lr.ols("y ~ odd", frame)


def test_run_end_encoding_and_pandas_periods_are_read_by_their_values():
    runs = pa.RunEndEncodedArray.from_arrays([10, 12, N], [1.0, None, 3.0])
    assert_series_equal(lr.ols(runs, Y).coef, lr.ols(runs.to_pylist(), Y).coef)
    frame = pd.DataFrame({"t": pd.period_range("2020-01", periods=N, freq="M"), "y": Y})
    assert_series_equal(
        lr.ols("y ~ t", pa.Table.from_pandas(frame)).coef, lr.ols("y ~ t", frame).coef
    )


def test_numbers_without_nulls_are_borrowed_and_the_fit_keeps_its_own_copy():
    x = np.arange(float(N))
    table = pa.table({"x": x, "y": Y})
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for source in (table, table.to_batches()[0], pl.from_arrow(table), backed):
        assert np.shares_memory(columns.read("x", as_table(source, "data").column("x")), x)
    fit = lr.ols("y ~ x", table)
    x[:] = 0
    assert_allclose(fit.fitted, lr.ols(np.arange(N), Y).fitted)


TABLE_CALLS = {
    "options": lambda d: lr.ols("y ~ x", d, weights="w", cov=lr.Cluster("g")).se,
    "rlm": lambda d: lr.rlm("y ~ x + g", d).coef,
    "segmented": lambda d: lr.segmented("y ~ x", d, on="x").fitted,
    "design_matrix": lambda d: lr.design_matrix("~ x * g", d),
    "correlations": lambda d: lr.correlations(d).r,
}


@any_table
@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
@pytest.mark.parametrize("call", TABLE_CALLS.values(), ids=TABLE_CALLS)
def test_every_function_takes_a_table(data, call, convert):
    assert call(convert(arrow(data))).equals(call(data))


@any_table
def test_a_table_serves_as_x_and_as_new_data(data, convert):
    X, given = data[["x", "z"]], lambda names: convert(arrow(data[names]))
    named, unnamed = lr.ols(X, Y), lr.ols(X.to_numpy(), Y)
    assert_series_equal(lr.ols(given(["x", "z"]), given(["y"])).coef, named.coef)
    assert_allclose(named.predict(given(["z", "g", "x"])), named.fitted)
    assert_allclose(unnamed.predict(given(["x", "z"])), unnamed.fitted)
    assert_allclose(named.metrics((given(["z", "x"]), Y)), named.metrics())
    assert_allclose(lr.polynomial(given(["x", "z"]), 2), lr.polynomial(X, 2))
    with pytest.raises(lr.DataError, match=r"y must be one column.*\(24, 2\)"):
        lr.ols(X, given(["y", "w"]))


COLUMN_CALLS = {
    "X and y": lambda fit, c: lr.ols(c("x"), c("y"), weights=c("w")).se,
    "clusters": lambda fit, c: fit.with_cov(lr.Cluster(c("g"))).se,
    "new": lambda fit, c: fit.predict(c("z"), "prediction", weights=c("w")),
    "dict": lambda fit, c: lr.ols("y ~ g", {"y": c("y"), "g": c("g")}).coef,
    "metrics": lambda fit, c: lr.metrics.rmse(c("y"), c("x")),
    "folds": lambda fit, c: lr.cross_validate(fit, folds=c("g")).metrics,
    "groups": lambda fit, c: lr.cross_validate(fit, folds=2, groups=c("g")).metrics,
    "order": lambda fit, c: fit.diagnostics.durbin_watson(order=c("z")).statistic,
    "effect": lambda fit, c: fit.effect("x", at=c("z")),
    "center": lambda fit, c: lr.center(c("x")),
    "piecewise": lambda fit, c: lr.piecewise(c("x"), 1.5).transform(c("z")),
}


@any_column
@pytest.mark.parametrize("call", COLUMN_CALLS.values(), ids=COLUMN_CALLS)
def test_a_column_serves_wherever_a_list_does(data, call, convert):
    fit = lr.ols("y ~ x", data.set_axis(range(N, 0, -1)))
    expected = call(fit, lambda name: data[name].tolist())
    assert_array_equal(call(fit, lambda name: convert(data[name].tolist())), expected)


@any_column
def test_a_column_may_be_one_row_of_an_array(data, convert):
    fit = lr.ols(np.random.default_rng(2).normal(size=(N, 6)), Y)
    row = [1, 2, 3, 4, 5, 6]
    assert_series_equal(fit.predict(convert(row)), fit.predict([row]))


def test_a_named_series_names_its_coefficient(data):
    x = pl.Series("x", data.x.tolist())
    assert list(lr.ols(x, Y).coef.index) == ["Intercept", "x"]
    for fit in (lr.ols(x, Y), lr.ols(data.x.tolist(), Y)):
        assert_allclose(fit.predict(x), fit.fitted)


@pytest.mark.parametrize("name", ["Table", "chunks", "RecordBatch", "polars"])
def test_a_split_gives_back_the_kind_of_table_that_it_got(data, name):
    table = TABLES[name](arrow(data).set_column(4, "g", pa.array(list(data.g), pa.string_view())))
    given = (table, table["g"], {"x": table["x"]})
    *parts, _, expected = lr.train_test_split(*given, data, seed=3)
    assert [type(part) for part in parts[::2]] == [type(each) for each in given]
    assert parts[1].schema == table.schema
    assert pa.table(parts[1]).to_pydict() == expected.to_dict("list")
    assert list(map(str, parts[3])) == list(expected.g)
    assert_array_equal(parts[5]["x"], expected.x)


def test_a_stream_is_split_into_arrow_tables(data):
    train, test = lr.train_test_split(Stream(arrow(data)), test_size=4)
    assert (train.num_rows, test.num_rows) == (N - 4, 4)


def test_a_lazy_frame_is_told_to_collect(data):
    dd = pytest.importorskip("dask.dataframe")
    fit, X = lr.ols("y ~ x", data), data[["x"]]
    lazy = {"collect": pl.from_arrow(arrow(X)).lazy(), "compute": dd.from_pandas(X, npartitions=2)}
    calls = [fit.predict, lr.correlations, lr.train_test_split, lr.center]
    calls += [lambda d: lr.rlm("x ~ 1", d), lambda d: lr.metrics.mae(d, Y)]
    for method, frame in lazy.items():
        for call in calls:
            with pytest.raises(lr.ArgumentError, match=rf"Collect it first, with \.{method}\(\)"):
                call(frame)


def test_a_table_that_cannot_be_read_is_not_taken_by_position():
    class Frame:
        columns = ("x",)

        def __array__(self, dtype=None, copy=None):
            return np.ones((N, 1))

    with pytest.raises(lr.ArgumentError, match="Convert it to a pandas DataFrame"):
        lr.ols(Frame(), Y)


def test_without_pyarrow_only_other_libraries_tables_ask_for_the_extra():
    script = """
import sys
class Absent:  # pandas 2.2 would take a None in sys.modules for the module
    def find_spec(self, name, *_):
        if name == "pyarrow":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import linreg as lr, pandas, polars
data = {"y": [1, 2, 4, 3], "g": list("abab")}
print(lr.ols("y ~ g", pandas.DataFrame(data).convert_dtypes()).nobs)
try:
    lr.ols("y ~ g", polars.DataFrame(data))
except lr.MissingExtraError as error:
    print(error)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.startswith("4\n")
    assert "linreg[tables]: pip install pyarrow" in printed


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table, lambda c: pa.table(c).to_reader()])
def test_a_table_of_weights_of_clusters_or_of_the_response_keeps_its_names(kind):
    columns = {"a": Y**2, "b": np.cos(Y), "y": Y, "f": np.arange(N) % 6, "h": np.arange(N) // 4}
    data = pd.DataFrame(columns, np.arange(N)[::-1])
    fit = lr.ols("y ~ a + b", data)
    assert fit.test(kind({"b": [1], "Intercept": [0], "a": [-2]})) == fit.test({"b": 1, "a": -2})
    with pytest.raises(lr.OptionError, match="no coefficient 'c'"):
        fit.test(kind({"a": [1], "b": [0], "c": [0]}))
    clustered = lr.ols("y ~ a", data, cov=lr.Cluster(kind({k: columns[k] for k in "fh"})))
    expected = lr.ols("y ~ a", data, cov=lr.Cluster(["f", "h"]))
    assert str(clustered.summary()) == str(expected.summary())
    assert lr.ols(Y**2, kind({"cost": Y})).design.formula.startswith("cost ~")


def test_a_polars_series_counts_as_a_pandas_one_with_or_without_a_name():
    fit = lr.ols(Y**2, pl.Series(Y), cov=lr.Cluster(pl.Series(np.arange(N) % 6)))
    expected = lr.ols(Y**2, Y, cov=lr.Cluster(np.arange(N) % 6))
    assert str(fit.summary()) == str(expected.summary())
    assert fit.test(pl.Series("any", [0, 1])) == fit.test([0, 1])
    centred = lr.center(pl.Series("x", [1, 2, 6]))
    assert (centred.name, centred.means, centred.tolist()) == ("x", 3, [-2, -1, 3])
    assert_series_equal(centred.transform(pl.Series("x", [4])), pd.Series([1.0], name="x"))


def test_an_export_that_fails_is_an_error_of_ours():
    def batches():
        raise OSError("the exporter broke")
        yield

    broken = pa.RecordBatchReader.from_batches(pa.schema({"y": pa.float64()}), batches())
    with pytest.raises(lr.DataError, match=r"(?s)the exporter broke.*upgrade"):
        lr.ols("y ~ 1", broken)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ C(x)"])
def test_calendar_intervals_are_refused_by_name(formula):
    x = pa.array([pa.MonthDayNano([i % 2, 1, 0]) for i in range(4)])
    in_pandas = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(x), "y": [1, 2, 4, 3]})
    for data in (pa.table({"x": x, "y": [1, 2, 4, 3]}), in_pandas):
        with pytest.raises(lr.DataError, match="calendar intervals in column 'x'"):
            lr.ols(formula, data)
