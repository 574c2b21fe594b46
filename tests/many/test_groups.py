"""What `ols_by` does with keys, with groups that fail, and with awkward input."""

import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import linreg as lr
from linreg.many.keys import _combine, spans_of
from tests.many.samples import assert_equal_to_ols, groups_of, panel, quietly


@pytest.fixture
def data():
    return panel(0, 300, 4)


def test_failed_groups_get_reasons_and_one_warning_and_spoil_no_other(data):
    data.loc[data.key == 0, "x"] = 5.0
    data.loc[data.key == 1, "y"] = np.nan
    data.loc[data.index[data.key == 2][1:], "key"] = 3
    with pytest.warns(lr.LinregWarning) as caught:
        fits = lr.ols_by("y ~ x", data, by="key")
    assert [each.category for each in caught] == [lr.DataWarning, lr.ModelWarning]
    assert "Among 4 groups: 3 with no fit" in str(caught[1].message)
    reasons = fits.glance().reason
    assert "singular" in reasons[0]
    assert "no usable rows" in reasons[1]
    assert "1 usable row for 2 coefficients" in reasons[2]
    assert fits.glance().drop(columns=["nobs", "reason"])[:3].isna().all(axis=None)
    assert assert_equal_to_ols(fits, "y ~ x", groups_of(data)) == 1
    with pytest.raises(lr.ModelError, match=r"group 0 has no fit.*singular"):
        fits[0]


def test_exact_fits_keep_their_coefficients():
    data = {"g": list("aabbbccc"), "x": [1, 2, 1, 2, 3, 1, 2, 4], "y": [3, 5, 7, 7, 7, 3, 5, 9]}
    with pytest.warns(lr.ModelWarning, match="3 with no tests"):
        fits = lr.ols_by("y ~ x", data, by="g")
    np.testing.assert_allclose(fits.coef, [[1, 2], [7, 0], [1, 2]], 1e-14)
    assert fits.p_values.isna().all(axis=None)
    for reason, words in zip(fits.glance().reason, ["as many", "constant", "perfect"], strict=True):
        assert words in reason


@pytest.mark.parametrize("formula", ["y ~ x * f", "y ~ poly(x, 1) * f"])
def test_an_absent_level_costs_its_coefficients_and_an_absent_reference_the_fit(data, formula):
    data = data.query("not (key == 0 and f == 'b') and not (key == 1 and f == 'a')")
    with pytest.warns(lr.ModelWarning, match="1 with no fit.*reference level 'a' of 'f'"):
        fits = lr.ols_by(formula, data, by="key")
    assert fits.coef.loc[0].isna().tolist() == ["f[b]" in name for name in fits.coef]
    assert assert_equal_to_ols(fits, formula, groups_of(data)) == 3
    assert fits[0].design.levels == {"f": ["a", "c"]}
    assert lr.ols_by("y ~ 0 + f", data, by="key").coef.loc[1].notna().tolist() == [0, 1, 1]


def test_an_error_of_one_group_is_its_reason_but_bad_data_are_an_error(data):
    data.loc[data.key == 2, "x"] = data.x.gt(0) * 1.0
    with pytest.warns(lr.ModelWarning, match="needs 3 distinct values"):
        assert lr.ols_by("y ~ poly(x, 2)", data, by="key").coef.Intercept.count() == 3
    data.loc[data.index[200], "p"] = -1
    for formula in ("y ~ log(p)", "y ~ poly(x, 2) + log(p)", "y ~ scale(log(p))"):
        with pytest.raises(lr.DataError, match=rf"log\(p\).*row {data.index[200]}"):
            lr.ols_by(formula, data, by="key")
    with pytest.raises(lr.DataError, match="infinite"):
        lr.ols_by("y ~ x", data.assign(x=np.inf), by="key")


def test_keys_may_be_names_or_values(data):
    expected = lr.ols_by("y ~ x", data, by="h").coef
    assert expected.index.name == "h"
    for by in (["h"], data.h, data.h[::-1], data.h.to_numpy(), data.h.tolist(), data[["h"]]):
        np.testing.assert_array_equal(lr.ols_by("y ~ x", data, by=by).coef, expected)
    for by in (["h", "key"], ("h", data.key), data[["h", "key"]]):
        fits = lr.ols_by("y ~ x", data, by=by)
        assert fits.keys().equals(data.groupby(["h", "key"]).size().index)
        assert fits.tidy().index.names == ["h", "key", "term"]
        assert ("v", 2) in fits
        assert "v" not in fits
        assert fits["v", 2].nobs == len(data.query("h == 'v' and key == 2"))


def test_a_polars_table_and_its_columns_serve_as_data_and_keys(data):
    table = pl.from_pandas(data)
    fits, expected = (
        lr.ols_by("y ~ x", table, [table["key"], "h"]),
        lr.ols_by("y ~ x", data, ["key", "h"]),
    )
    assert fits.coef.equals(expected.coef)


def test_groups_are_in_a_categoricals_order_without_its_unused_levels(data):
    data["f"] = pd.Categorical(data.f, ["c", "unused", "a", "b"])
    assert list(lr.ols_by("y ~ x", data, by="f")) == ["c", "a", "b"]


def test_a_row_without_a_key_is_dropped_like_any_missing_value(data):
    data.loc[data.index[:7], "h"] = None
    data.loc[data.index[5:9], "x"] = np.nan
    with pytest.warns(lr.DataWarning, match=r"Dropped 9 of 300 rows.*x \(4\), h \(7\)"):
        fits = lr.ols_by("y ~ x", data, by=["key", "h"])
    assert fits.glance().nobs.sum() == 291
    assert assert_equal_to_ols(fits, "y ~ x", groups_of(data, ["key", "h"])) == 8
    with pytest.raises(lr.DataError, match="missing value in 'h'"):
        lr.ols_by("y ~ z", data, by="h", missing="raise")


def test_a_dot_leaves_out_the_keys_and_the_weights(data):
    fits = lr.ols_by("y ~ .", data[["y", "x", "key", "h", "w"]], by=["key", "h"], weights="w")
    assert list(fits.coef) == ["Intercept", "x"]


def test_a_key_gives_the_fit_of_ols():
    data, formula = panel(1, gaps=True), "y ~ x * h + day"
    options = {"center": True, "weights": "w", "freq": "k", "cov": lr.Cluster("f")}
    fits = quietly(lr.ols_by, formula, data, by="key", **options)
    for key, rows in groups_of(data).items():
        fit, expected = quietly(fits.__getitem__, key), quietly(lr.ols, formula, rows, **options)
        pd.testing.assert_frame_equal(fit.tidy(), expected.tidy())
        pd.testing.assert_series_equal(fit.residuals, expected.residuals)
        pd.testing.assert_series_equal(fit.predict(rows), expected.predict(rows))
        assert fit.dropped_rows.equals(expected.dropped_rows)
        assert fit.design.date_origins == expected.design.date_origins


def test_the_result_never_changes_and_can_be_pickled(data):
    columns = {name: data[name].to_numpy(copy=True) for name in ("key", "x", "y", "p")}
    fits = lr.ols_by("y ~ x", columns, by="key")
    tidy, glance, own = fits.tidy(), fits.glance(), fits[1].coef
    for values in columns.values():
        values[:] = 1
    for table in (fits.coef, fits.se, fits.tidy(), fits.glance()):
        table.iloc[:] = 0
    for each in (fits, pickle.loads(pickle.dumps(fits))):
        assert each.tidy().equals(tidy)
        assert each.glance().equals(glance)
        assert each[1].coef.equals(own)
    assert data.p.to_numpy()[:4].tobytes() not in pickle.dumps(lr.ols_by("y ~ x", data, "key"))
    with pytest.raises(AttributeError, match="cannot be changed"):
        fits.coef = None


def test_it_reads_like_a_collection(data):
    fits = lr.ols_by("y ~ x", data, by="f")
    assert (len(fits), list(fits), "a" in fits, [] in fits) == (3, ["a", "b", "c"], True, False)
    assert dict(fits)["b"].nobs == (data.f == "b").sum()
    assert repr(fits).startswith("Fits: y ~ x\n3 groups\n")
    with pytest.raises(KeyError, match="No group has the key 'd'") as caught:
        fits["d"]
    assert isinstance(caught.value, lr.LinregError)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"by": "kee"}, "Did you mean 'key'"),
        ({"by": ["key", "hh"]}, "no column 'hh'"),
        ({"by": None}, "by=None is not valid"),
        ({"by": []}, "is not valid"),
        ({"by": [1, 2]}, "2 values in by but 300 rows"),
        ({"by": np.full(300, np.nan)}, "0 usable rows"),
        ({"by": "key", "cov": "HC9"}, "HC3"),
        ({"by": "key", "solver": "qr"}, "Valid keywords"),
        ({}, "by"),
    ],
)
def test_a_bad_call_names_its_cause(data, keywords, words):
    with pytest.raises(lr.LinregError, match=words):
        lr.ols_by("y ~ x", data, **keywords)


def test_groups_of_very_unequal_sizes_are_solved_together(solved_alone):
    data = panel(0, 90_000)
    data["key"] = np.searchsorted(np.cumsum(4 + np.arange(30) ** 2), np.arange(len(data)), "right")
    fits = lr.ols_by("y ~ x + z", data, by="key")
    assert solved_alone == [30]
    assert assert_equal_to_ols(fits, "y ~ x + z", groups_of(data)) == 31


def test_several_keys_may_be_a_multiindex_any_table_or_tuples(data):
    expected, keys = lr.ols_by("y ~ x", data, ["key", "h"]).coef, data[["key", "h"]]
    index = pd.MultiIndex.from_frame(keys)
    for by in (index, pl.from_pandas(keys), index.tolist()):
        found = lr.ols_by("y ~ x", data, by).coef
        assert found.index.tolist() == expected.index.tolist()
        np.testing.assert_array_equal(found, expected)


def test_a_stream_of_arrow_batches_is_read_once(data):
    table = pa.table(data[["key", "x", "y"]].to_dict("list"))
    expected = lr.ols_by("y ~ x", data, "key").coef
    assert lr.ols_by("y ~ .", table.to_reader(), "key").coef.equals(expected)


def test_ties_that_rule_out_knots_in_most_groups_spoil_no_other(data):
    data["x"], formula = data.x.where(data.key == 2, 0.0), "y ~ bs(x, df=6) + C(p > 1)"
    assert assert_equal_to_ols(quietly(lr.ols_by, formula, data, "key"), formula, groups_of(data))
    with pytest.raises(lr.DataError, match="not a finite number"):
        lr.ols_by("y ~ bs(x, df=6) + scale(log(key * p))", data, "key")
    with pytest.raises(lr.DataError, match="distinct values"):
        lr.ols_by("y ~ poly(k, 3)", data, "key")


def test_an_outlier_that_rules_out_a_polynomial_spoils_no_other_group(data):
    data.loc[data.index[5], "x"] = 1e15
    fits = quietly(lr.ols_by, "y ~ poly(x, 3)", data, "key")
    assert assert_equal_to_ols(fits, "y ~ poly(x, 3)", groups_of(data)) >= 3


def test_a_huge_frequency_leaves_the_likelihood_of_other_groups_alone(data):
    data.loc[data.key.idxmin(), "k"] = 1e15
    options = {"weights": "w", "freq": "k"}
    fits = lr.ols_by("y ~ x", data, "key", **options)
    assert assert_equal_to_ols(fits, "y ~ x", groups_of(data[data.key > 0]), **options) == 3
    with pytest.raises(lr.DataError, match="too many to count"):
        lr.ols_by("y ~ x", data, "key", freq=data.k * 1e4)


def test_shares_span_a_constant_only_in_groups_where_they_add_up(data):
    data["rest"] = 3 - data.p
    for rest in (data.rest, data.rest.where(data.key > 0, data.rest.round(12))):
        own = data.assign(rest=rest)
        fits = lr.ols_by("y ~ 0 + p + rest + x", own, "key")
        assert assert_equal_to_ols(fits, "y ~ 0 + p + rest + x", groups_of(own)) == 4
    assert fits.glance().df_model.tolist() == [3, 2, 2, 2]


def test_it_warns_once_and_never_touches_the_warning_filters(data):
    def noting(values):
        seen.append(list(warnings.filters))
        return values

    seen, options = [], {"cov": lr.Cluster("f"), "functions": {"noting": noting}}
    with pytest.warns(lr.ModelWarning, match="4 with no tests") as caught:  # noqa: PT031
        filters = list(warnings.filters)
        fits = lr.ols_by("noting(y) ~ f", data, "key", **options)
    assert len(caught) == 1
    assert seen
    assert all(each == filters for each in seen)
    with pytest.warns(lr.ModelWarning, match="finds no variance"):
        fits[0]


def test_keys_do_not_overflow_where_integers_have_32_bits():
    codes = np.arange(70_000, dtype=np.int32)[::-1]
    levels = pd.RangeIndex(len(codes))
    groups, keys = _combine((codes, codes), (levels, levels), ["a", "b"])
    assert (groups == codes).all()
    assert keys[-1] == (69_999, 69_999)
    assert (spans_of(codes, len(codes)).order == codes).all()
