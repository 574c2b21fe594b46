"""The one-page summary finds what was planted, and leaves clean data alone."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr

FORMULA = "y ~ a + b + c"


def table(seed, n=150, fault=None):
    rng = np.random.default_rng(seed)
    a, b, c, e = rng.normal(size=(4, n))
    if fault == "linearity":
        e = e + 0.5 * c**2  # in a predictor without a slope, where RESET is blind
    if fault == "equal variance":
        e = e * np.exp(0.5 * b)
    if fault == "independence":
        for t in range(1, n):
            e[t] += 0.5 * e[t - 1]
    if fault == "influence":
        a[7], e[7] = 5, -9
    if fault == "normality":
        e = rng.exponential(size=n)
    if fault == "collinearity":
        c = a + 0.15 * c
    return pd.DataFrame({"y": 1 + 2 * a - b + e, "a": a, "b": b, "c": c})


@pytest.mark.parametrize("n", [20, 60, 500])
def test_most_clean_data_sets_raise_no_alarm(n):
    quiet = [not lr.ols(FORMULA, table(s, n)).diagnostics.summary().problems for s in range(60)]
    assert np.mean(quiet) >= 0.8


@pytest.mark.parametrize(
    ("fault", "culprit"),
    [
        ("linearity", "c"),
        ("equal variance", "b"),
        ("independence", None),
        ("influence", 7),
        ("normality", None),
        ("collinearity", "c"),
    ],
)
def test_each_planted_fault_is_found_with_its_culprit(fault, culprit):
    found = []
    for seed in range(25):
        finding = lr.ols(FORMULA, table(seed, fault=fault)).diagnostics.summary().findings[fault]
        found.append(finding.verdict == "problem" and culprit in (*finding.at_fault, None))
    assert np.mean(found) >= 0.9


def test_with_many_rows_a_tiny_departure_is_slight_and_a_large_one_a_problem():
    data = table(0, 150_000)
    tiny = lr.ols(FORMULA, data.assign(y=data.y + 0.02 * data.c**2)).diagnostics.summary()
    assert (tiny.table.verdict["linearity"], tiny.problems) == ("slight", [])
    large = lr.ols(FORMULA, data.assign(y=data.y + 0.2 * data.c**2)).diagnostics.summary()
    assert large.problems[0] == "linearity"


def test_following_the_advice_clears_the_alarm():
    data = table(1, fault="linearity")
    assert "poly(c, 2)" in lr.ols(FORMULA, data).diagnostics.summary().table.advice["linearity"]
    assert lr.ols("y ~ a + b + poly(c, 2)", data).diagnostics.summary().problems == []
    for fault, cov in (("equal variance", "HC3"), ("independence", lr.HAC())):
        checkup = lr.ols(FORMULA, table(1, fault=fault), cov=cov).diagnostics.summary()
        assert checkup.table.verdict[fault] == "allowed for"


def test_the_right_weights_clear_unequal_variance():
    data = table(2, fault="equal variance")
    fit = lr.ols(FORMULA, data, weights=np.exp(-data.b))
    assert fit.diagnostics.summary().table.verdict["equal variance"] == "fine"


def test_collinearity_of_powers_alone_is_no_problem():
    data = table(3).assign(year=lambda d: 2000 + 10 * d.a)
    finding = (
        lr.ols("y ~ year + I(year^2) + b", data).diagnostics.summary().findings["collinearity"]
    )
    assert (finding.verdict, "center=True" in finding.evidence) == ("slight", True)


def test_offsets_and_units_change_no_finding():
    data = table(4, fault="equal variance")
    moved = data.assign(a=data.a + 1e7, b=data.b * 1e-9, y=data.y * 1e20)
    first, second = (lr.ols(FORMULA, each).diagnostics.summary().table for each in (data, moved))
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.filterwarnings("ignore::linreg.LinregWarning")
@pytest.mark.parametrize("n", [4, 5, 6, 40])
@pytest.mark.parametrize("keywords", [{}, {"weights": "k"}, {"freq": "k"}])
@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ g",
        "y ~ 0 + g + a",
        "y ~ 0 + a",
        "y ~ d + I(2 * a) + a",
        "y ~ g * a + offset(b)",
        "y ~ lone + log(k)",
        "I(2 * a + 0 * y) ~ a",
    ],
)
def test_any_model_gets_a_whole_page_within_eighty_columns(formula, keywords, n):
    rows = np.arange(n)
    data = table(5, n).assign(g=np.resize(["p", "q"], n), d=rows // 2 % 2, k=1 + rows % 3)
    checkup = lr.ols(formula, data.assign(lone=rows == 0), **keywords).diagnostics.summary()
    assert len(checkup.table) == 6
    assert max(map(len, str(checkup).splitlines())) <= 80
    assert " nan" not in str(checkup)


def test_a_name_stays_text_in_the_notebook():
    data = table(6, fault="linearity").rename(columns={"c": "<b>"})
    page = lr.ols("y ~ .", data).diagnostics.summary().to_html()
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_a_line_through_the_census_is_seen_to_curve(textbook):
    checkup = lr.ols("population ~ year", textbook("us_population")).diagnostics.summary()
    assert checkup.problems[0] == "linearity"
    assert checkup.table.at_fault["linearity"] == ("year",)


def test_the_mistyped_age_is_named(textbook):
    checkup = lr.ols("volume ~ age", textbook("liver_volume_course")).diagnostics.summary()
    assert checkup.findings["influence"][:3:2] == ("problem", (12,))
