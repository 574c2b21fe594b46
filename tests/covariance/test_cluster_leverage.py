"""CR2 and CR3. The values of clubSandwich are in `tests/reference`."""

import json
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr
from linreg.covariance import cluster_leverage
from linreg.prediction import profiles

CR2, CR3 = lr.Cluster("firm", "CR2"), lr.Cluster("firm", "CR3")
SIZES = [1, 2, 4, 5, 7, 10, 14, 22, 35, 60]
pytestmark = pytest.mark.filterwarnings("ignore:.*rest in effect on:linreg.ModelWarning")


def sample(sizes=SIZES, seed=0):
    rng = np.random.default_rng(seed)
    firm = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x, z, noise = rng.normal(size=(3, len(firm))) + rng.normal(size=(3, len(sizes)))[:, firm]
    data = pd.DataFrame({"firm": firm, "x": x + 3, "z": z, "y": x + noise})
    return data.assign(w=rng.integers(1, 4, len(firm)), g=rng.choice(list("abc"), len(firm)))


DATA = sample()
FIT = lr.ols("y ~ x * z", DATA, cov=CR2)


def by_hat_blocks(X, y, firm, contrast):
    """Bell and McCaffrey's standard error and df, from matrices of n by n."""
    inverse = np.linalg.pinv(X)
    maker, weights = np.eye(len(X)) - X @ inverse, []
    for own in (firm == each for each in np.unique(firm)):
        values, vectors = np.linalg.eigh(maker[np.ix_(own, own)])
        root = vectors / np.sqrt(np.where(values > 1e-10, values, np.inf)) @ vectors.T
        weights.append(maker[:, own] @ root @ (contrast @ inverse)[own])
    values = np.linalg.eigvalsh(np.inner(weights, weights))
    return np.linalg.norm(weights @ y), values.sum() ** 2 / np.square(values).sum()


@pytest.mark.parametrize("widest", [0, 100])
@pytest.mark.parametrize("effects", [False, True])
def test_cr2_is_what_the_hat_blocks_give(monkeypatch, widest, effects):
    monkeypatch.setattr(cluster_leverage, "_WIDEST_POOLED", widest)
    data = DATA.assign(z=DATA.z * np.where(DATA.firm == 4, 50, 1))  # nearly of leverage 1
    fit = lr.ols("y ~ x + z" + " + C(firm)" * effects, data, weights="w", cov=CR2)
    others = pd.get_dummies(data.firm) if effects else np.ones(len(data))
    root = np.sqrt(data.w.to_numpy())
    X = np.column_stack([data.x, data.z, others]) * root[:, None]
    for weights in ([1, 0], [0, 1], [1, -2]):
        found = fit.test(dict(zip("xz", weights, strict=True)))
        contrast = np.append(weights, np.zeros(X.shape[1] - 2))
        expected = by_hat_blocks(X, data.y.to_numpy() * root, data.firm.to_numpy(), contrast)
        assert_allclose([found.se, found.df], expected, rtol=1e-9)
    assert fit.se.isna().sum() == 10 * effects


@pytest.mark.parametrize("kind", "23")
def test_clusters_of_one_row_give_hc2_and_hc3(kind):
    fit = lr.ols("y ~ x + g", DATA, weights="w", cov=lr.Cluster(DATA.index, f"CR{kind}"))
    assert_allclose(fit.vcov, fit.with_cov(f"HC{kind}").vcov, rtol=1e-10)


@pytest.mark.parametrize("cov", [CR2, CR3])
def test_frequency_weights_equal_repeated_rows(cov):
    repeated = lr.ols("y ~ x + g", DATA.loc[DATA.index.repeat(DATA.w)], cov=cov)
    assert_allclose(lr.ols("y ~ x + g", DATA, freq="w", cov=cov).tidy(), repeated.tidy(), rtol=1e-9)


def test_a_cluster_whose_leverage_is_within_1e_12_of_1_keeps_its_digits():
    x, y, firm = [1e7, 1, 2, 3, 4, 6], [3e6, 2, 1, 5, 3, 8], [0, 1, 1, 2, 2, 3]

    def slope(without):
        rows = [(int(a), int(b)) for a, b, g in zip(x, y, firm, strict=True) if g != without]
        return Fraction(sum(a * b for a, b in rows), sum(a * a for a, _ in rows))

    fit = lr.ols("y ~ 0 + x", {"x": x, "y": y, "firm": firm}, cov=CR3)
    exact = sum((slope(g) - slope(None)) ** 2 for g in range(4))
    assert fit.se["x"] ** 2 == pytest.approx(float(exact), rel=1e-10)
    assert fit.with_cov(CR2).test("x = 0").df == pytest.approx(1)


def test_a_large_nested_factor_needs_no_matrix_of_its_levels():
    data = sample([3] * 600)
    fit = lr.ols("y ~ x + C(firm)", data, cov=CR2)
    within = data[["y", "x"]] - data.groupby("firm")[["y", "x"]].transform("mean")
    same = lr.ols("y ~ 0 + x", within.assign(firm=data.firm), cov=CR2)
    assert_allclose(fit.tidy().loc["x"], same.tidy().loc["x"], rtol=1e-9)


@pytest.mark.parametrize("cov", [CR2, CR3])
def test_a_single_treated_cluster_has_no_error(cov):
    with pytest.warns(lr.ModelWarning, match="finds no variance for treated"):
        fit = lr.ols("y ~ x + treated", DATA.assign(treated=1.0 * (DATA.firm == 6)), cov=cov)
    assert fit.p_values.isna().tolist() == [False, False, True]
    assert np.isnan(fit.test().p_value)


@pytest.mark.filterwarnings("error")
def test_the_warning_of_few_treated_clusters_points_to_cr2_which_has_few_df():
    data = sample([8] * 30).eval("treated = 1.0 * (firm < 2)")
    with pytest.warns(lr.ModelWarning, match="kind='CR2'"):
        fit = lr.ols("y ~ treated", data, cov=lr.Cluster("firm"))
    assert 1 < fit.with_cov(CR2).test("treated = 0").df < 1.2


@pytest.mark.sweep
@pytest.mark.parametrize("slope", ["x", "treated"])
def test_cr2_holds_its_size_with_ten_unequal_clusters_where_cr1_does_not(slope):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(400):
        data = sample(seed=rng)
        data["y"] -= data.x
        data["treated"] = 1.0 * (rng.permutation(10) < 5)[data.firm]
        fit = lr.ols(f"y ~ {slope}", data, cov=CR2)
        p_values.append([fit.p_values[slope], fit.with_cov(lr.Cluster("firm")).p_values[slope]])
    of_cr2, of_cr1 = np.mean(np.array(p_values) < 0.05, axis=0)
    assert 0.02 < of_cr2 < 0.09
    assert of_cr1 > 0.13


def test_the_summary_shows_each_coefficients_df():
    lines = {words[0]: words for words in map(str.split, str(FIT.summary()).splitlines()) if words}
    assert lines["x:z"][1 + lines["estimate"].index("df")] == f"{FIT.test({'x:z': 1}).df:.1f}"


def test_a_curves_band_has_the_df_of_each_of_its_points():
    curves = profiles.curves(FIT._state, "x", None, {"z": 1}, 0.95, 1)
    for i in (0, len(curves.along) // 2, -1):
        x = curves.along[i]
        found = FIT.test([[1, x, 1, x]])
        assert curves.confidence[:, 0, i] == pytest.approx([found.lower, found.upper])


def test_a_fit_keeps_its_df_in_raw_units():
    centred = lr.ols("y ~ 0 + x + g", DATA, center=True, cov=CR2)
    raw = lr.ols("y ~ 0 + x + g", DATA, cov=CR2)
    for fit in (centred, pickle.loads(pickle.dumps(centred))):
        assert_allclose(fit.uncentered().tidy(), raw.tidy(), rtol=1e-9)
        assert_allclose(fit.uncentered().test().df, raw.test().df, rtol=1e-9)


def test_blocks_of_rows_that_miss_some_clusters_give_what_all_rows_do(monkeypatch):
    by_blocks = lr.ols("y ~ x + z | g", sample([9000, 3, 2000, 40, 5000]), weights="w", cov=CR2)
    monkeypatch.setattr(cluster_leverage, "_MOST_BY_BLOCKS", 0)
    assert_allclose(by_blocks.with_cov(CR2).tidy(), by_blocks.tidy(), rtol=1e-10)


def test_a_saved_fit_holds_nothing_for_each_cluster():
    def size(clusters):
        text = lr.ols("y ~ x * z", sample([1] * clusters), cov=CR2).to_json()
        return len(json.dumps(json.loads(text)))

    assert size(2000) < 1.05 * size(20)


def test_each_group_and_each_update_has_its_own_df():
    groups, rows = lr.ols_by("y ~ x * z", DATA, "g", cov=CR2), DATA[DATA.g == "c"]
    alone = FIT.update(data=rows)
    assert_allclose(groups.tidy().to_numpy()[-4:], alone.tidy())
    assert alone.tidy().equals(lr.ols("y ~ x * z", rows, cov=CR2).tidy())


def test_what_it_cannot_do_is_refused_by_name(monkeypatch):
    with pytest.raises(lr.OptionError, match="kind='CR4'"):
        lr.Cluster("firm", "CR4")
    with pytest.raises(lr.OptionError, match="CR2 takes one grouping"):
        lr.ols("y ~ x", DATA, cov=lr.Cluster(["firm", "g"], "CR2"))
    with pytest.raises(lr.OptionError, match="CR3 covariance needs all the rows"):
        lr.ols_stream("y ~ x", lambda: [DATA], cov=CR3)
    monkeypatch.setattr(cluster_leverage, "_MOST_CELLS", 100)
    with pytest.raises(lr.ModelError, match="4 by 4 for each of 10 clusters"):
        FIT.with_cov(CR2)


@pytest.mark.parametrize("effects", ["firm", "cell", "firm + cell"])
@pytest.mark.filterwarnings("ignore:.*finds no variance for (Inter|firm|cell):linreg.ModelWarning")
def test_absorbed_effects_equal_written_ones_with_singletons_and_frequencies(effects):
    cell = np.append(np.arange(len(DATA) - 2) % 7, [7, 8])
    data = DATA.assign(cell=cell).astype({"firm": "category", "cell": "category"})
    absorbed, written = (lr.ols(f"y ~ x + z {s} {effects}", data, freq="w", cov=CR2) for s in "|+")
    for fit in (absorbed, lr.from_json(absorbed.to_json())):
        assert_allclose(fit.tidy(), written.tidy().loc[["x", "z"]], rtol=1e-9)
        assert_allclose(fit.test().df, written.test("x", "z").df, rtol=1e-9)
