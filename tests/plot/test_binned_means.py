"""What `plot.binned_means` draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import linreg as lr


def dots(fit, *arguments, **options):
    return np.asarray(fit.plot.binned_means(*arguments, **options).collections[0].get_offsets())


def test_bins_have_equal_counts_and_weighted_means(data):
    found = dots(lr.ols("y ~ log(x)", data, weights="w"), bins=6)
    x, y, w = data.sort_values("x")[["x", "y", "w"]].to_numpy().T.reshape(3, 6, 10)
    assert_allclose(found.T, [np.average(each, 1, w) for each in (x, y)])


def test_frequency_weights_equal_repeated_rows(data):
    repeated = lr.ols("y ~ x + z", data.loc[data.index.repeat(data["count"])])
    assert_allclose(dots(lr.ols("y ~ x + z", data, freq="count")), dots(repeated))


def test_means_are_adjusted_to_where_the_others_are_held(data):
    fit = lr.ols("y ~ x + z", data.assign(x=data.x.round()))
    expected = (data.y - fit.coef.z * (data.z - 2)).groupby(data.x.round()).mean()
    assert_allclose(dots(fit, at={"z": 2}), expected.reset_index())


@pytest.mark.filterwarnings("ignore:(?i).*aliased:linreg.ModelWarning")
@pytest.mark.parametrize("formula", ["y ~ x + region + g", "y ~ x | region + g"])
def test_nested_factors_are_held_at_levels_that_occur_together(data, formula):
    data["g"] = np.repeat(list("abc"), [25, 18, 17])
    data["region"] = np.where(data.g == "a", "north", "south")
    assert_allclose(dots(lr.ols(formula, data)), dots(lr.ols("y ~ x + g", data), at={"g": "b"}))


@pytest.mark.parametrize(
    ("terms", "first_past"),
    [
        ("x + jump(x, 4)", 4.5),
        ("x * I(x >= 4)", 4),
        ("x * C(x > 4)", 4.5),
        ("x + I(2 * (x >= 4))", 4),
        ("past * x", 4),
    ],
)
@pytest.mark.parametrize("bins", [1, 5])
def test_no_bin_and_no_line_straddles_a_jump(data, terms, first_past, bins):
    data["x"] = (2 * data.x).round() / 2
    data["past"] = data.x >= first_past
    fit = lr.ols(f"y ~ {terms}", data.assign(y=100 * data.past + data.z / 100))
    ax = fit.plot.binned_means(bins=bins)
    assert set(ax.collections[0].get_offsets()[:, 1].round()) == {0, 100}
    left, right, jump = ax.lines
    assert [set(each.get_ydata().round()) for each in (left, right)] == [{0}, {100}]
    assert jump.get_xdata()[0] == pytest.approx(3.75 if "past" in terms else 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"x": "g"}, "has levels"), ({"bins": 0}, "whole number"), ({"at": {"x": 1}}, "set_xlim")],
)
def test_a_mistake_is_named(data, options, message):
    with pytest.raises(lr.OptionError, match=message):
        lr.ols("y ~ x + g", data).plot.binned_means(**options)
