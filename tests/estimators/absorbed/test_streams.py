"""One absorbed factor, a chunk at a time, is the fit in memory."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from tests.estimators.absorbed.panels import panel

DATA = panel(n=240, units=90).assign(
    day=lambda d: pd.Timestamp("2020") - pd.to_timedelta(d.k * d.t, "D"),
    far=lambda d: d.x + 1e9 * np.sin(d.f),
    name=lambda d: "unit " + d.f.astype(str),
)
CHUNKS = [DATA[start : start + 70] for start in range(0, len(DATA), 70)]
FORMULAS = ["y ~ x * g + day | name", "log(y) ~ poly(x, 2) + C(t) | c:g", "y ~ far + z | f"]
COVARIANCES = ["classical", "HC1", "HC3", lr.HAC(2), *map(lr.Cluster, ["c", "t", ["f", "t"]])]


def assert_same(streamed, held):
    assert_allclose(streamed.tidy(), held.tidy(), rtol=1e-8)
    assert_allclose(streamed.glance(), held.glance(), rtol=1e-8)
    assert_allclose(streamed.predict(DATA), held.fitted, rtol=1e-9)
    for ours, theirs in zip(*(x.details.effects.values() for x in (streamed, held)), strict=True):
        pd.testing.assert_series_equal(ours, theirs, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::linreg.ModelWarning")
@pytest.mark.parametrize("cov", COVARIANCES, ids=repr)
@pytest.mark.parametrize("formula", FORMULAS)
def test_a_stream_is_the_fit_in_memory(formula, cov):
    options = {"weights": "w", "cov": cov}
    assert_same(lr.ols_stream(formula, CHUNKS, **options), lr.ols(formula, DATA, **options))


@pytest.mark.parametrize("formula", FORMULAS)
def test_so_is_a_dask_frame(formula):
    frame = pytest.importorskip("dask.dataframe").from_pandas(DATA, 3)
    assert_same(*(lr.ols(formula, data, freq="k", cov="HC1") for data in (frame, DATA)))


def test_one_pass_is_enough_whether_or_not_the_chunks_share_levels():
    held = lr.ols("y ~ x + z | f", DATA)
    for chunks in (iter(CHUNKS), (part for _, part in DATA.groupby(DATA.f // 20))):
        streamed = lr.ols_stream("y ~ x + z | f", chunks)
        saved, shared = lr.from_json(streamed.to_json()), DATA[DATA.f.duplicated(keep=False)]
        assert_same(saved, held)
        assert_allclose(*(x.predict(DATA, "prediction").se for x in (streamed, held)))
        assert_allclose(*(x.predict(shared, "prediction").se for x in (saved, held)))


def test_a_predictor_that_is_constant_within_levels_is_aliased():
    with pytest.warns(lr.ModelWarning, match=r"sqrt\(f\) follows from the absorbed name"):
        fit = lr.ols_stream("y ~ sqrt(f) + x | name", CHUNKS)
    assert fit.coef["x"] == pytest.approx(lr.ols("y ~ x | f", DATA).coef["x"], rel=1e-10)
