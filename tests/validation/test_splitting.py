import numpy as np
import pandas as pd
import pytest

import linreg as lr


@pytest.mark.parametrize(
    ("rows", "size", "tested"),
    [
        (100, None, 33),
        (999, None, 330),
        (1000, None, 200),
        (100_000, None, 20_000),
        (100_001, None, 1001),
        (100, 0.07, 7),
        (100, 5, 5),
    ],
)
def test_the_parts_share_out_the_rows_in_order(rows, size, tested):
    train, test = lr.train_test_split(np.arange(rows), test_size=size)
    assert len(test) == tested
    np.testing.assert_array_equal(train, np.setdiff1d(np.arange(rows), test))


def test_the_seed_decides_the_split():
    first, again, other = (lr.train_test_split(range(30), seed=seed) for seed in (0, 0, 1))
    assert first == again != other


def test_tables_keep_their_types_and_are_matched_by_label():
    x = pd.Series(np.arange(9), list("abcdefghi"))
    columns = {"a": x[::-1], "b": x, "c": x[::-1].tolist(), "d": 1}
    tables = x.to_frame("x"), x[::-1], x.to_numpy()[:, None], x.tolist(), columns
    parts = lr.train_test_split(*tables)
    for side in (parts[0::2], parts[1::2]):
        assert list(map(type, side)) == list(map(type, tables))
        frame, series, array, listed, named = side
        for values in (series, array[:, 0], listed, named["a"], named["b"], named["c"]):
            assert list(values) == frame.x.tolist()
        assert series.index.equals(frame.index)
        assert named["d"] == 1


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ((), {}, "Give a table"),
        (([1],), {}, "1 row"),
        (([1, 2, 3], 0.2), {}, "table 2 must be"),
        (([1, 2, 3], [1, 2]), {}, "2 values in table 2"),
        (({"a": [1, 2], "b": [1, 2], "c": [1]},), {}, "column 'c'"),
        ((pd.Series([1, 2]), pd.Series([1, 2], [1, 2])), {}, "labels of table 2"),
        (([1, 2, 3],), {"test_size": 3}, "from 1 to 2"),
        (([1, 2, 3],), {"test_size": 1.0}, "fraction"),
        (([1, 2, 3],), {"test_size": 0.9}, "leaves none"),
        (([1, 2, 3],), {"random_state": 1}, "Valid keywords: test_size, seed"),
    ],
)
def test_a_bad_call_is_refused(tables, options, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.train_test_split(*tables, **options)


@pytest.mark.parametrize("column", [{"a": 1, "b": 2, "c": 3}, {1, 2, 3}, iter([1, 2, 3])])
def test_a_column_without_positions_is_refused_and_never_put_in_both_parts(column):
    with pytest.raises(lr.ArgumentError, match="Column 'x' must be"):
        lr.train_test_split({"x": column, "y": [1, 2, 3]})


def test_a_tuple_is_split_into_tuples():
    assert list(map(type, lr.train_test_split((1, 2, 3)))) == [tuple, tuple]
