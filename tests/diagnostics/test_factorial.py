"""Lenth's test, against its definition."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.ModelWarning")

# Three textbook experiments, in standard order. The first is Montgomery's.
FILTRATION = [45, 71, 48, 65, 68, 60, 80, 65, 43, 100, 45, 104, 75, 86, 70, 96]
CONVERSION = [71, 61, 90, 82, 68, 61, 87, 80, 61, 50, 89, 83, 59, 51, 85, 78]
CLIMB = [69, 52, 60, 83, 71, 50, 59, 88]


def design(names, y=None):
    rows = [each[::-1] for each in itertools.product([-1, 1], repeat=len(names))]
    return pd.DataFrame(rows, columns=list(names)).assign(y=y)


def lenth(formula, data, **options):
    return lr.ols(formula, data, **options).diagnostics.lenth()


RUNS = design("ABCD", FILTRATION)
CENTRES = pd.DataFrame({"A": 0, "B": 0, "C": 0, "D": 0, "y": [73, 75, 66, 69]})


def lenths_t(effects):
    """Each row of effects over its pseudo standard error, straight from the definition."""
    sizes = np.abs(effects)
    small = np.where(sizes < 2.5 * 1.5 * np.median(sizes, -1, keepdims=True), sizes, np.nan)
    return effects / (1.5 * np.nanmedian(small, -1, keepdims=True))


@pytest.mark.parametrize(
    ("y", "active"),
    [(FILTRATION, {"A", "C", "D", "A:C", "A:D"}), (CONVERSION, {"A", "B", "D", "B:D"})],
)
def test_the_effects_are_differences_of_means_and_the_known_ones_are_active(y, active):
    runs = design("ABCD", y)
    table = lenth("y ~ A * B * C * D", runs)
    signs = [runs[name.split(":")].prod(axis=1) for name in table.index]
    effects = np.array([runs.y[each > 0].mean() - runs.y[each < 0].mean() for each in signs])
    assert_allclose([table.effect, table.t], [effects, lenths_t(effects)])
    assert_allclose(table.t * table.attrs["pse"], effects)
    assert set(table.query("p_value < 0.05").index) == active
    assert list(table.columns) == ["effect", "t", "p_value", "aliases"]
    assert set(table.aliases) == {""}


@pytest.mark.parametrize("names", ["ABC", "ABCD"])
def test_the_margins_and_p_values_are_those_of_another_simulation(names):
    table = lenth("y ~ .", design(names, FILTRATION[: 2 ** len(names)]))
    null = np.abs(lenths_t(np.random.default_rng(1).normal(size=(50_000, len(table)))))
    each, jointly = (table.attrs[k] / table.attrs["pse"] for k in ("margin", "simultaneous_margin"))
    # The tolerances are three standard errors of a share among 50,000.
    assert_allclose([(null > each).mean(), (null.max(axis=1) > jointly).mean()], 0.05, atol=0.003)
    assert_allclose(table.p_value, [(null > abs(t) - 1e-9).mean() for t in table.t], atol=0.007)


@pytest.mark.sweep
def test_the_p_values_hold_their_size():
    draws = np.random.default_rng(1).normal(size=(1500, 16))
    p = np.array([lenth("y ~ .", RUNS.assign(y=y)).p_value for y in draws])
    assert_allclose([(p < 0.05).mean(), (p < 0.01).mean()], [0.05, 0.01], rtol=0.2)


@pytest.mark.parametrize(
    "levels",
    [
        (0, 0.5, 1),
        (150, 165, 180),
        (1e9, 1e9 + 0.1, 1e9 + 0.2),
        (1e-9, 1e-8, 1e-7),
        ("low", "mid", "high"),
        ("small", "medium", "large"),
        ("-", "0", "+"),
        ("a", "ab", "b"),
    ],
)
@pytest.mark.parametrize("centres", [0, 4])
@pytest.mark.parametrize("formula", ["y ~ A + B + C + D", "y ~ A * B * C * D"])
def test_neither_coding_nor_centre_points_nor_order_nor_terms_matter(levels, centres, formula):
    data = pd.concat([RUNS, CENTRES[:centres]]).sample(frac=1, random_state=0)
    data = data.assign(**{name: np.array(levels)[data[name] + 1] for name in "ABCD"})
    expected = lenth("y ~ A * B * C * D", RUNS)
    pd.testing.assert_frame_equal(lenth(formula, data).loc[expected.index], expected)


def test_centre_points_may_have_a_factor_of_text_and_a_term_of_their_own():
    data = pd.concat([RUNS, CENTRES.assign(D=[-1, 1, -1, 1])])
    data = data.assign(D=np.where(data.D > 0, "old", "new"), centre=data.A == 0)
    table = lenth("y ~ A + B + C + C(D, ref='old') + centre", data)
    assert (len(table), table.effect["D"], table.attrs["levels"]["D"]) == (
        15,
        -14.625,
        ("old", "new"),
    )


def test_a_fraction_has_its_aliases_with_their_signs():
    half = lenth("y ~ A * B * C * D", RUNS.query("A * B * C * D == -1"))
    assert (len(half), half.aliases["A"], half.aliases["A:B"]) == (7, "-B:C:D", "-C:D")
    assert half.effect["A"] == 21.625 + 2.625
    bicycle = design("ABC", CLIMB).eval("D = A * B\nE = A * C\nF = B * C\nG = A * B * C")
    table = lenth("y ~ .", bicycle)
    assert_allclose(table.effect, bicycle[[*"ABCDEFG"]].T @ bicycle.y / 4)
    assert table.aliases["A"] == "B:D, C:E, F:G"


def test_a_plackett_burman_design_says_that_its_aliasing_is_partial():
    first = [1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]
    X = np.array([*(np.roll(first, i) for i in range(11)), [-1] * 11])
    table = lr.ols(X, FILTRATION[:12]).diagnostics.lenth()
    assert_allclose(table.effect, X.T @ FILTRATION[:12] / 6)
    assert set(table.aliases) == {"part of 45 two-factor interactions"}


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (RUNS[1:], {}, "A is high in 8 runs and low in 7"),
        (
            RUNS.assign(D=[1] + [-1] * 7 + [1, -1] + [1] * 6),
            {},
            "D has a correlation of -?0.25 with",
        ),
        (RUNS.assign(A=[-1.1, *RUNS.A[1:]]), {}, "orthogonal|two levels"),
        (RUNS.assign(A=range(16)), {}, "'A' has 16"),
        (RUNS.assign(A=list("abca") * 4), {}, "'A' has 3"),
        (RUNS.drop(columns="B"), {}, "every setting of A, C.* D is repeated"),
        (RUNS, {"freq": 2}, "is repeated"),
        (RUNS, {"freq": [2] + [1] * 15}, "freq= repeats"),
        (RUNS, {"weights": "2 + A"}, "unequal weights"),
        (RUNS[["A", "y"]], {}, "two or more factors"),
    ],
)
def test_a_design_that_will_not_do_is_refused_with_the_cause(data, options, cause):
    with pytest.raises(lr.ModelError, match=cause):
        lenth("y ~ .", data, **options)


def test_without_noise_there_is_no_test():
    fit = lr.ols("y ~ .", RUNS.assign(y=0.1 + 0.3 * RUNS.A + 0.7 * RUNS.B))
    with pytest.warns(lr.ModelWarning, match="exactly 0"):
        assert fit.diagnostics.lenth().p_value.isna().all()


def test_the_plot_names_the_active_effects():
    ax = lr.ols("y ~ .", RUNS).plot.half_normal(ax=Figure().subplots())
    assert [text.get_text() for text in ax.texts] == ["A", "A:C (negative)", "A:D", "D", "C"]


def test_effects_of_nearly_one_size_do_not_cover_each_other_s_names():
    noise = np.random.default_rng(0).normal(size=len(RUNS))
    y = 34 * RUNS.B - 11.1 * RUNS.A + 10.9 * RUNS.C - 11 * RUNS.D + noise
    ax = lr.ols("y ~ .", RUNS.assign(y=y)).plot.half_normal(ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert len(boxes) >= 4
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
