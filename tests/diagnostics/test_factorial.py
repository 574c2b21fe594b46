"""Lenth's test, against published figures and its definition."""

import itertools

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import linreg as lr

pytestmark = pytest.mark.filterwarnings("ignore::linreg.ModelWarning")

# Montgomery, Design and Analysis of Experiments, Example 6.2.
FILTRATION = [45, 71, 48, 65, 68, 60, 80, 65, 43, 100, 45, 104, 75, 86, 70, 96]
# Box, Hunter and Hunter, Statistics for Experimenters (1978): process development; the bicycle.
CONVERSION = [71, 61, 90, 82, 68, 61, 87, 80, 61, 50, 89, 83, 59, 51, 85, 78]
CLIMB = [69, 52, 60, 83, 71, 50, 59, 88]


def design(names, y=None):
    rows = [each[::-1] for each in itertools.product([-1, 1], repeat=len(names))]
    return pd.DataFrame(rows, columns=list(names)).assign(y=y)


def lenth(formula, data, **options):
    return lr.ols(formula, data, **options).diagnostics.lenth()


RUNS = design("ABCD", FILTRATION)
CENTRES = pd.DataFrame({"A": 0, "B": 0, "C": 0, "D": 0, "y": [73, 75, 66, 69]})


def test_the_filtration_rate_has_montgomerys_effects_and_pseudo_standard_error():
    table = lenth("y ~ A * B * C * D", RUNS)
    active = {"A": 21.625, "C": 9.875, "D": 14.625, "A:C": -18.125, "A:D": 16.625}
    assert table.query("p_value < 0.05").effect.to_dict() == active
    assert table.attrs["pse"] == 2.625
    assert list(table.columns) == ["effect", "t", "p_value", "aliases"]
    assert set(table.aliases) == {""}


def test_the_conversion_has_box_hunter_and_hunters_effects():
    table = lenth("y ~ A * B * C * D", design("ABCD", CONVERSION))
    active = {"A": -8, "B": 24, "D": -5.5, "B:D": 4.5}
    assert table.query("p_value < 0.05").effect.to_dict() == active


def test_the_tensile_strength_has_the_pseudo_standard_error_of_lenths_paper():
    y = np.array([437, 402, 424, 447, 424, 459, 422, 406, 424, 455, 436, 406, 440, 402, 425, 465])
    table = lenth("y ~ .", design("ABCD", y / 10))
    assert table.attrs["pse"] == pytest.approx(0.225)
    assert_allclose(table.query("p_value < 0.05").effect, [2.15, 3.1])


@pytest.mark.parametrize(("names", "each", "jointly"), [("ABC", 2.30, 4.87), ("ABCD", 2.16, 4.23)])
def test_the_margins_are_ye_and_hamadas(names, each, jointly):
    found = lenth("y ~ .", design(names, FILTRATION[: 2 ** len(names)])).attrs
    assert found["margin"] / found["pse"] == pytest.approx(each, abs=0.01)
    assert found["simultaneous_margin"] / found["pse"] == pytest.approx(jointly, abs=0.04)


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
    assert table.effect.tolist() == [3.5, 12, 1, 22.5, 0.5, 1, 2.5]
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
