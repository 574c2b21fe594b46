"""What a stream may be, and what it is told when it cannot be fitted."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import linreg as lr
from tests.estimators.streaming.cutting import every, merged
from tests.estimators.streaming.tables import assert_same_fit, messy, quietly

CLEAN = messy(0).dropna().reset_index(drop=True)


def untouchable():
    raise AssertionError("The stream was read.")
    yield


def csv(text, **options):
    return pd.read_csv(io.StringIO(text), chunksize=3, **options)


def test_csv_chunks_and_parquet_batches_give_the_fit_in_memory(tmp_path):
    data = messy(1).drop(columns="h")
    data.to_csv(tmp_path / "a.csv", index=False)
    pq.write_table(pa.Table.from_pandas(data), tmp_path / "a.parquet")
    formula = "y ~ x * g + day"
    expected = quietly(lr.ols, formula, pd.read_csv(tmp_path / "a.csv", parse_dates=["day"]))[0]
    with pd.read_csv(tmp_path / "a.csv", parse_dates=["day"], chunksize=50) as chunks:
        assert_same_fit(quietly(lr.ols_stream, formula, chunks)[0], expected, data)
    expected = quietly(lr.ols, formula, data)[0]
    with pq.ParquetFile(tmp_path / "a.parquet") as file:
        assert_same_fit(quietly(lr.ols_stream, formula, file.iter_batches(64))[0], expected, data)


def test_chunks_may_differ_in_their_columns_order_types_and_categories():
    a, b, c = every(CLEAN, 130)
    chunks = [
        a.iloc[:0],
        a.assign(y=np.nan, g=np.nan),
        a.astype({"g": "category"}),
        b[b.columns[::-1]].astype({"k": float, "g": "category"}),
        c.assign(extra=[[1]] * len(c)).to_dict("list"),
    ]
    fit = quietly(lr.ols_stream, "y ~ x + g + C(k)", iter(chunks))[0]
    assert_same_fit(fit, lr.ols("y ~ x + g + C(k)", CLEAN))


@pytest.mark.parametrize(
    ("formula", "options", "named"),
    [
        ("y ~ x", {"cov": "HC1"}, "HC1"),
        ("y ~ x", {"cov": lr.Cluster("firm")}, "firm"),
        ("y ~ poly(x, 2)", {}, r"poly\(x, 2\)"),
        ("y ~ bs(x, df=4)", {}, "bs"),
        ("y ~ I(x - mean(x))", {}, r"mean\(x\)"),
        ("y ~ sqrt(day)", {}, "earliest date"),
    ],
)
def test_what_needs_a_second_pass_is_refused_before_the_first(formula, options, named):
    def chunks():
        yield CLEAN
        yield from untouchable()

    with pytest.raises(lr.OptionError, match=f"{named}.*second pass.*callable"):
        lr.ols_stream(formula, chunks(), **options)


@pytest.mark.parametrize(
    ("formula", "options", "passes"),
    [
        ("y ~ x * g + poly(z, 3, raw=True)", {"center": True}, 1),
        ("y ~ poly(x, 2) + scale(z) + bs(firm, df=4)", {}, 2),
        ("y ~ poly(scale(x), 2)", {"cov": "HC3"}, 4),
    ],
)
def test_the_stream_is_read_no_more_often_than_it_must_be(formula, options, passes):
    calls = []
    lr.ols_stream(formula, lambda: calls.append(1) or every(CLEAN, 100), **options)
    assert len(calls) == passes


def test_a_stream_that_differs_when_read_again_is_refused():
    used_up, rng = iter(every(CLEAN, 100)), np.random.default_rng(0)
    names = iter(["first", "second"])
    for chunks in (
        lambda: used_up,
        lambda: [CLEAN.assign(y=rng.normal(size=len(CLEAN)))],
        lambda: [CLEAN.assign(x=rng.permutation(CLEAN.x))],
        lambda: [CLEAN.assign(w=rng.integers(1, 3, len(CLEAN)))],
        lambda: [CLEAN.replace({"g": {"b": next(names)}})],
    ):
        with pytest.raises(lr.DataError, match="not the same when they were read again"):
            lr.ols_stream("y ~ x + g", chunks, cov="HC0", weights="w")


def test_any_collection_can_be_read_again():
    chunks = dict(enumerate(every(CLEAN, 100))).values()
    assert_same_fit(lr.ols_stream("y ~ x", chunks, cov="HC1"), lr.ols("y ~ x", CLEAN, cov="HC1"))


def test_a_chunk_without_rows_needs_no_columns():
    data = CLEAN[["x", "g", "y"]]
    chunks = [pd.DataFrame(), {}, data[:100], {}, pd.DataFrame(), data[100:]]
    assert_same_fit(lr.ols_stream("y ~ .", iter(chunks)), lr.ols("y ~ .", data))
    with pytest.raises(lr.DataError, match="0 usable rows"):
        lr.ols_stream("y ~ .", [{}, data[:0], {}])


@pytest.mark.parametrize("route", [lr.ols_stream, merged])
@pytest.mark.parametrize("formula", ["y ~ sqrt(day)", "y ~ bs(day, knots=['2022-01-01'])"])
def test_dates_may_first_show_in_a_later_chunk(route, formula):
    chunks = [CLEAN[:9].assign(day=None), *every(CLEAN.sort_values("day")[::-1], 100)]
    fit = quietly(route, formula, chunks)[0]
    assert_same_fit(fit, lr.ols(formula, CLEAN))


@pytest.mark.parametrize("route", [lr.ols_stream, merged])
@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([["low", "mid"], ["mid", "high"]], ["low", "mid", "high"]),
        ([["low"], ["high"], ["low", "mid", "high"]], ["low", "mid", "high"]),
        ([["low", "mid"], ["low", "high"]], ["high", "low", "mid"]),
        ([["low", "mid", "high"], ["mid", "low"]], ["high", "low", "mid"]),
        ([["low", "mid"], ["mid", "high"], ["high", "low"]], ["high", "low", "mid"]),
    ],
)
def test_categories_keep_the_only_order_that_suits_all_chunks(route, groups, expected):
    chunks = [
        {"g": pd.Categorical(levels * 2, levels), "y": np.arange(2.0 * len(levels))}
        for levels in groups
    ]
    assert list(route("y ~ 0 + g", chunks).coef.index) == [f"g[{each}]" for each in expected]


@pytest.mark.parametrize("route", [lr.ols_stream, merged])
@pytest.mark.parametrize(("formula", "cov"), [("y ~ C(g)", "HC0"), ("y ~ 1", lr.Cluster("g"))])
def test_a_group_is_not_split_by_a_change_in_its_type(route, formula, cov):
    cells = [10**17 + 1, 10**18 + 1] * 2 + ["", 10**17 + 1]
    with csv("g,y\n" + "".join(f"{g},{i * i}\n" for i, g in enumerate(cells))) as reader:
        chunks = list(reader)
    with pytest.raises(lr.DataError, match=r"'g' .* lost their last digits.*Int64"):
        route(formula, chunks, cov=cov)
    days = pd.DataFrame({"g": pd.to_datetime(["2020-01-01", "2020-01-02"] * 2), "y": [1, 2, 4, 8]})
    with pytest.raises(lr.DataError, match=r"'g' holds labels such as datetime\.date"):
        route(formula, [days, days.assign(g=days.g.dt.date)], cov=cov)


@pytest.mark.parametrize(
    ("formula", "cells", "message"),
    [
        ("y ~ x", "1 2 3 4 oops 6", "chunk 2: Column 'x' holds labels, such as 'oops' here"),
        ("y ~ x", "a b a 1 2 1", "holds numbers here, but earlier it held labels"),
        ("y ~ C(x)", "007 8 8 007 a a", "labels such as '007' here.*dtype="),
        ("y ~ x", "1 2 3 4 inf 6", "chunk 2: Column 'x' is infinite at row 4"),
        ("y ~ log(x)", "1 2 3 4 0 6", "chunk 2: log.* at row 4"),
        ("y ~ x", "1% 2% 3% 4% 5% 6%", "numbers as text"),
        ("y ~ x", "a a a a a a", "only one level"),
        ("y ~ C(x, ref='z')", "a a a b b b", "not a level"),
        ("y ~ I(x == 'z')", "a a a b b b", "not a level"),
        ("y ~ x", "NA NA NA NA NA NA", "0 usable rows after 6 were dropped"),
        ("y ~ x", "NA NA NA 1 NA NA", "1 usable row .* 2 coefficients"),
        ("y ~ x", "1 2 3 4 1e300 6", "values of x.*outside the range"),
    ],
)
def test_bad_data_get_an_error_that_names_the_cause(formula, cells, message):
    text = "x,y\n" + "".join(f"{x},{i * i}\n" for i, x in enumerate(cells.split()))
    with csv(text) as chunks, pytest.raises(lr.LinregError, match=message):
        quietly(lr.ols_stream, formula, chunks)


def test_clusters_whose_type_changes_between_chunks_are_refused():
    text = "g,y\n007,1\n8,2\n8,4\n007,3\na,9\na,5\n"
    with pytest.raises(lr.DataError, match="'g' holds labels such as '007'"):
        lr.ols_stream("y ~ 1", lambda: list(csv(text)), cov=lr.Cluster("g"))


@pytest.mark.parametrize(
    ("chunks", "options", "message"),
    [
        (CLEAN, {}, "iterable of tables, not DataFrame"),
        ("data.csv", {}, "iterable of tables, not str"),
        (lambda: CLEAN, {}, "must return an iterable"),
        ([], {}, "no chunks"),
        ([CLEAN], {"weights": CLEAN.w}, "weights as a column's name"),
        ([CLEAN], {"cov": lr.Cluster(CLEAN.firm)}, "Cluster as a column's name"),
        ([CLEAN], {"center": ["nosuch"]}, "nosuch"),
        ([CLEAN, CLEAN.drop(columns="x")], {}, "chunk 2: The data have no column 'x'"),
        ([CLEAN, CLEAN.assign(x=np.nan)], {"missing": "raise"}, "chunk 2: .*missing value"),
        ([CLEAN], {"chunksize": 5}, "Valid keywords"),
    ],
)
def test_a_wrong_call_says_what_to_give(chunks, options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols_stream("y ~ x", chunks, **options)


def test_an_identifier_is_refused_before_the_stream_is_read_through():
    def chunks():
        yield {"y": np.arange(20_000.0), "id": [f"id{i}" for i in range(20_000)]}
        yield from untouchable()

    with pytest.raises(lr.FormulaError, match="identifier"):
        lr.ols_stream("y ~ id", chunks())


def test_a_function_that_needs_the_other_rows_is_refused():
    functions = {"rank": lambda x: x.argsort().argsort()}
    with pytest.raises(lr.FormulaError, match="depends on the other rows"):
        lr.ols_stream("y ~ rank(x)", every(CLEAN, 100), functions=functions)


@pytest.mark.parametrize("route", [lr.ols_stream, merged])
def test_a_row_of_leverage_one_is_named(route):
    data = CLEAN.assign(alone=CLEAN.index == 150)
    with pytest.raises(lr.ModelError, match=r"chunk 2: HC3 .* row 150 has leverage 1"):
        route("y ~ x + alone", every(data, 100), cov="HC3")


def test_a_streamed_fit_holds_no_rows_and_says_so():
    fit = lr.ols_stream("y ~ x + g", iter([CLEAN] * 50))
    assert len(pickle.dumps(fit)) < 10_000
    assert pickle.loads(pickle.dumps(fit)).coef.equals(fit.coef)
    with pytest.raises(lr.ModelError, match=r"needs the rows.*streamed"):
        _ = fit.residuals


def test_memory_does_not_grow_with_the_rows():
    def peak(count):
        rng = np.random.default_rng(0)
        chunks = ({"x": rng.random(20_000), "y": rng.random(20_000)} for _ in range(count))
        tracemalloc.start()
        lr.ols_stream("y ~ x", chunks)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(100) < 1.2 * peak(5)


def test_progress_counts_the_rows_of_each_pass(capsys):
    lr.ols_stream("y ~ x", every(CLEAN, 100), cov="HC1", progress=True)
    assert f"pass 2: {len(CLEAN)} rows" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["g", "t", "d", "firm", "one hot"])
def test_labels_or_dates_that_change_between_passes_are_noticed(name):
    rng = np.random.default_rng(15)
    days = pd.to_timedelta(rng.permutation(60), "D")
    data = pd.DataFrame({"y": rng.normal(size=60), "g": [*"abc"] * 20, "firm": np.arange(60) // 5})
    data = data.assign(t=pd.Timestamp("2020-01-01") + days, d=days[::-1])
    data = data.assign(a=np.arange(60) % 4 == 0, b=np.arange(60) % 4 == 1)
    moved = {"a": data.b, "b": data.a} if name == "one hot" else {name: np.roll(data[name], 1)}

    def fit(second):
        passes = iter([[data[:25], data[25:]], [second[:40], second[40:]]])
        return lr.ols_stream("y ~ g + t + d + a + b", lambda: next(passes), cov=lr.Cluster("firm"))

    with pytest.raises(lr.DataError, match="not the same when they were read again"):
        fit(data.assign(**moved))
    same_rows = data[::-1].astype({"g": "category", "firm": float, "t": "datetime64[s]"})
    np.testing.assert_allclose(fit(same_rows).se, fit(data).se)
