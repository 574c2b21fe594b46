"""A fill value gives the exact fit or an error that names its row, and never a false dependency."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.exact import least_squares, promise_error, rationals

COLUMNS = {
    "y ~ x + z": lambda x, z, b: [x, z],
    "y ~ x * z": lambda x, z, b: [x, z, x * z],
    "y ~ g * x": lambda x, z, b: [b, x, b * x],
    "y ~ x + I(x^2) + I(x^3)": lambda x, z, b: [x, x**2, x**3],
}


def table(filled="", value=1e20, rows=(7,)):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=list("xzy"))
    data = data.assign(g=["a", "b"] * 30, w=1.0)
    data.loc[list(rows), list(filled)] = value
    return data


def streamed(formula, data, **options):
    return lr.ols_stream(formula, [data[:5], data[5:30], data[30:]], **options)


@pytest.mark.parametrize("fitter", [lr.ols, streamed])
@pytest.mark.parametrize("rows", [(7,), (7, 8, 21), range(7, 47)])
@pytest.mark.parametrize("value", [1e6, 1e12, 1e15, -1e17, 1e20, 9.97e36])
@pytest.mark.parametrize("filled", ["x", "xz", "xy"])
@pytest.mark.parametrize("formula", COLUMNS)
def test_a_fit_is_exact_or_names_the_row(formula, filled, value, rows, fitter):
    data = table(filled, value, rows)
    try:
        fit = fitter(formula, data)
    except lr.DataError as error:
        assert f"is {value:.6g} in row 7," in str(error)  # noqa: PT017
    else:
        columns = COLUMNS[formula](*map(rationals, (data.x, data.z, 1.0 * (data.g == "b"))))
        assert promise_error(fit, least_squares([np.ones(60), *columns], data.y)) < 1e-10


@pytest.mark.parametrize(
    "call",
    [
        lambda data: lr.ols(data[["x", "z"]], data.y),
        lambda data: lr.ols("y ~ x + z", data, center=True),
        lambda data: lr.ols("y ~ scale(x) + scale(z)", data),
        lambda data: lr.ols("y ~ 0 + x + z", data),
        lambda data: lr.ols("y ~ x + z + C(k)", data.assign(k=np.arange(60) // 2)),
        lambda data: lr.rlm("y ~ x + z", data),
        lambda data: lr.segmented("y ~ x + z", data, on="x"),
        lambda data: streamed("y ~ scale(x) + scale(z)", data),
    ],
)
def test_every_entry_point_names_the_row_by_its_label(call):
    data = table("xz").rename(index="id{}".format)
    with pytest.raises(lr.DataError, match=r"z is 1e\+20 in row 'id7'.*replace it with NaN"):
        call(data)


def test_a_stream_that_cannot_be_read_again_names_the_value():
    data = table("xz")
    with pytest.raises(lr.DataError, match=r"z is 1e\+20 in some row"):
        lr.ols_stream("y ~ x + z", (data[i : i + 1] for i in range(60)))


@pytest.mark.parametrize("fitter", [lr.ols, streamed])
def test_a_weight_that_swamps_the_others_is_refused(fitter):
    with pytest.raises(lr.DataError, match=r"weight.* 1e\+40"):
        fitter("y ~ x + z", table("w", 1e40), weights="w")


@pytest.mark.parametrize(("filled", "value"), [("xz", 1e20), ("xy", 1e17)])
def test_only_the_groups_and_windows_with_the_row_fail_and_they_name_it(filled, value):
    data = table(filled, value, (7, 8))
    with pytest.warns(lr.LinregWarning, match="in row 7"):
        groups = lr.ols_by(
            "y ~ x + z", data[data.index != 8].assign(k=lambda d: d.index // 20), "k"
        )
    assert groups.coef.isna().all(axis=1).tolist() == [True, False, False]
    with pytest.warns(lr.LinregWarning, match=r"in row [78]") as caught:
        windows = lr.rolling("y ~ x + z", data, window=7)
    assert "singular" not in str(caught[0].message)
    assert "perfect" not in str(caught[0].message)
    assert windows.se[15:].notna().all(axis=None)


def test_a_true_dependency_is_still_reported_beside_a_far_row():
    data = table("x", 1e9).assign(u=lambda d: 2 * d.x)
    for fitter in (lr.ols, streamed):
        with pytest.warns(lr.ModelWarning, match=r"u = 2\*x"):
            fitter("y ~ x + u", data)
    with pytest.warns(lr.ModelWarning, match="perfect"):
        assert lr.ols("u ~ x", table("x").assign(u=lambda d: 2 * d.x)).coef["x"] == 2


def test_a_dask_frame_names_the_row():
    dd = pytest.importorskip("dask.dataframe")
    with pytest.raises(lr.DataError, match=r"z is 1e\+20 in row 7"):
        lr.ols("y ~ x + z", dd.from_pandas(table("xz"), npartitions=3))


@pytest.mark.parametrize("fitter", [lr.ols, streamed])
def test_zeros_that_are_rounding_noise_do_not_make_the_other_rows_far(fitter):
    data = table().assign(x=np.resize([0.1, 0.3, 0.7, 0.2, 0.9, 0.35], 60))
    data["z"] = np.where(np.arange(60) % 7, (1 - data.x).round(2), 0.0)
    data.loc[data.z == 0, "x"] = 0.5
    data["rest"] = 1 - data.x - data.z
    assert data.rest.nunique() > 3
    with pytest.warns(lr.ModelWarning, match="rest = Intercept - x - z"):
        fitter("y ~ x + z + rest", data)
