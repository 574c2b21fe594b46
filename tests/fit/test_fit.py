"""A fit never changes, and can be pickled and shared."""

import contextlib
import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import linreg as lr

FORMULA = "y ~ poly(x, 2) + scale(z) * g"
RESULTS = ["coef", "se", "t_values", "p_values", "vcov", "fitted", "residuals", "centers"]


@pytest.fixture
def data():
    values = np.random.default_rng(18).uniform(1, 2, (30, 4))
    return pd.DataFrame(values, np.arange(100, 130), list("xzyw")).assign(g=list("abc") * 10)


def tables(fit):
    results = [getattr(fit, name) for name in RESULTS]
    computed = [fit.tidy(), fit.glance(), fit.conf_int(), fit.metrics()]
    return [*results, *computed, fit.predict(interval="prediction")]


def everything(fit):
    return [str(fit.summary()), fit.terms, *(table.to_csv() for table in tables(fit))]


def test_editing_the_table_after_the_fit_changes_nothing(data):
    expected = everything(lr.ols(FORMULA, data.copy(), weights="w"))
    fit = lr.ols(FORMULA, data, weights="w")
    data.loc[:, ["x", "z", "y", "w"]] = 0.0
    data.loc[:, "g"] = "a"
    data.index.name = "edited"
    assert everything(fit) == expected


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("as_frame", [False, True])
def test_editing_the_buffers_after_the_fit_changes_nothing(data, order, as_frame):
    buffer, labels = np.array(data[list("xzyw")], order=order), np.arange(30) * 2
    X = buffer[:, :2]
    if as_frame:
        X = pd.DataFrame(X, pd.Index(labels, copy=False), copy=False)
    fit, twin = (lr.ols(X, buffer[:, 2], weights=buffer[:, 3]) for _ in range(2))
    expected = everything(twin)
    buffer[:], labels[:] = 0, 0
    assert everything(fit) == expected


def test_fitting_and_predicting_do_not_write_to_the_callers_arrays(data):
    buffer = np.array(data[list("xzyw")], order="F")
    fit = lr.ols(buffer[:, :2], buffer[:, 2], weights=buffer[:, 3], center=True, solver="qr")
    fit.predict(buffer[:, :2], "prediction", weights=buffer[:, 3])
    assert (buffer == data[list("xzyw")]).all(axis=None)


def test_editing_a_result_changes_nothing(data):
    fit = lr.ols(FORMULA, data, center=True)
    expected = everything(fit)
    for table in tables(fit):
        if table.ndim == 1:
            table.iloc[:] = 0.0
        else:
            table.iloc[:, 0] = 0.0
        table.index.name = "edited"
    fit.terms.clear()
    fit.design.levels["g"].clear()
    assert everything(fit) == expected


def test_attributes_cannot_be_set_or_deleted(data):
    fit = lr.ols(FORMULA, data)
    for change in (lambda: setattr(fit, "coef", 0), lambda: delattr(fit, "coef")):
        with pytest.raises(lr.LinregError, match="cannot be changed") as caught:
            change()
        assert isinstance(caught.value, AttributeError)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda fit: pickle.loads(pickle.dumps(fit))])
def test_a_copy_or_pickle_gives_the_same_results(data, clone):
    for fit in (lr.ols(FORMULA, data, weights="w", center=True), lr.ols(data[["x"]], data["y"])):
        assert everything(clone(fit)) == everything(fit)
        assert clone(fit).predict(data).equals(fit.predict(data))


def test_a_pickle_holds_no_column_that_the_model_does_not_use(data):
    data["private"] = [f"patient {k}" for k in range(30)]
    stored = pickle.dumps(lr.ols("y ~ . - private - w", data))
    assert data["x"].iloc[3].tobytes() in stored
    assert data["w"].iloc[3].tobytes() not in stored
    assert b"patient" not in stored


def test_threads_that_share_a_fit_or_make_their_own_agree(data):
    expected, shared = everything(lr.ols(FORMULA, data)), lr.ols(FORMULA, data)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(everything, [shared] * 8)) == [expected] * 8
        fits = pool.map(lambda _: lr.ols(FORMULA, data), range(8))
        assert list(map(everything, fits)) == [expected] * 8


def test_fits_of_one_formula_share_nothing_that_they_learned(data):
    fit = lr.ols(FORMULA, data)
    expected = fit.predict(data)
    lr.ols(FORMULA, data.assign(x=data["x"] + 5, z=data["z"] * 3, g=list("uv") * 15))
    assert fit.predict(data).equals(expected)


def test_writing_into_a_results_labels_changes_no_fit():
    x, y = [1, 2, 3, 4], [2, 3, 5, 6]
    fit = lr.ols(x, y)
    with contextlib.suppress(ValueError):
        fit.vcov.columns.values[0] = "const"
    assert fit.coef.index.tolist() == lr.ols(x, y).coef.index.tolist() == ["Intercept", "x1"]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("params", r"Use fit\.coef\."),
        ("vif", r"fit\.diagnostics\.vif\(\)"),
        ("residual", "Did you mean 'residuals'"),
        ("fit", "fitted already"),
        ("_repr_png_", r"'_repr_png_'\.$"),
    ],
)
def test_a_name_from_another_library_is_pointed_to_ours(name, advice):
    fit = lr.ols([1, 2, 3, 4], [2, 3, 5, 6])
    assert not hasattr(fit, name)
    with pytest.raises(lr.LinregError, match=advice):
        getattr(fit, name)


def test_every_public_name_loads_and_no_other_does():
    assert all(getattr(lr, name) for name in lr.__all__)
    assert set(lr.__all__) <= set(dir(lr))
    assert not hasattr(lr, "OLS")


def test_writing_into_one_results_labels_reaches_no_other():
    data = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    fit = lr.ols("y ~ x", data)
    tables = lr.correlations(data)
    edited = fit.metrics().index, fit.tidy().columns, tables.r.columns, data.index
    for labels in edited:
        with contextlib.suppress(ValueError):  # pandas 3 refuses
            values = np.asarray(labels)
            values[0] = values[1]
    assert fit.metrics().index[0] == "mae"
    assert fit.tidy().columns[0] == "estimate"
    assert tables.n.columns[0] == tables.r.index[0] == "x"
    assert fit.residuals.index.to_numpy().tolist() == [0, 1, 2, 3]
