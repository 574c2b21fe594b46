"""Numbers and dates that were read as text never become a dummy for each value."""

import re

import numpy as np
import pandas as pd
import pytest

import linreg as lr

Y = np.random.default_rng(0).normal(size=60)


def column(values):
    return pd.Series(values * (60 // len(values)), name="x")


@pytest.mark.parametrize(
    ("values", "shown"),
    [
        (["5,7", "6,1", "7,25"], "5,7"),
        (["1 200", "950", "800"], "1 200"),
        ([1.5, "n/a", 2.5, 4.0], "n/a"),
        (["1.5", "2.5", "4", "oops"], "oops"),
        (["<0.1", "0.4", "0.7"], "<0.1"),
        (["$5", "$6.50", "$7"], "$5"),
        (["12%", "15%", "7%"], "12%"),
        (["1", "2", "3"], "1"),
        ([f"{k}.5 kg" for k in range(30)], "0.5 kg"),
    ],
)
def test_numbers_kept_as_text_are_refused_with_a_value_and_the_way_out(values, shown):
    x = column(values)
    for call in (
        lambda: lr.ols("y ~ x", {"x": x, "y": Y}),
        lambda: lr.ols("x ~ y", {"x": x, "y": Y}),
        lambda: lr.ols(x, Y),
        lambda: lr.ols(Y, Y, weights=x),
        lambda: lr.design_matrix("~ x", {"x": x}),
        lambda: lr.metrics.mae(x, Y),
    ):
        with pytest.raises(lr.DataError, match=f"{re.escape(repr(shown))}.*to_numeric"):
            call()


def test_the_advice_to_declare_levels_works_as_it_is_spelled():
    data = {"zip code": column(["01", "02", "10"]), "y": Y}
    with pytest.raises(lr.DataError, match=r"write C\(`zip code`\)"):
        lr.ols("y ~ `zip code`", data)
    assert len(lr.ols("y ~ C(`zip code`)", data).coef) == 3
    assert len(lr.ols(data["zip code"].astype("category"), Y).coef) == 3


def test_dates_kept_as_text_are_refused():
    with pytest.raises(lr.DataError, match=r"'2020-01-05'.*to_datetime"):
        lr.ols(column(["2020-01-05", "2020-02-11"]), Y)


@pytest.mark.parametrize(
    "levels",
    [
        ["18-24", "25-34", "35+"],
        ["<5", "5-10", ">10"],
        ["<=50", ">50"],
        ["<5", ">5"],
        ["5 mg", "10 mg", "20 mg"],
        ["1st", "2nd", "3rd"],
        ["NA", "EU", "none"],
        [f"site {k}" for k in range(30)],
    ],
)
def test_real_levels_with_digits_in_them_are_levels(levels):
    assert lr.ols(column(levels), Y).design.levels == {"x": sorted(levels)}


def test_levels_that_differ_by_case_or_space_are_kept_apart_with_a_warning():
    with pytest.warns(lr.DataWarning, match="'North' and 'north' and 'north '") as caught:
        fit = lr.ols(column(["north", "North", "north ", "south"]), Y)
    assert len(caught) == 1
    assert len(fit.coef) == 4


@pytest.mark.parametrize(
    ("other", "shown"),
    [
        ("Su\u0308d Ost", "u0308"),
        ("\uff33üd Ost", "\uff33"),
        ("Süd Ost.", r"Ost\."),
        ("Süd\u00a0Ost", "xa0"),
        ("Süd  Ost", "Süd  Ost"),
        ("\ufeffSüd Ost", "ufeff"),
    ],
)
def test_a_level_that_only_looks_like_another_is_shown(other, shown):
    with pytest.warns(lr.DataWarning, match=shown):
        matrix = lr.design_matrix("~ g", {"g": ["Nord", "Süd Ost", other]})
    assert matrix.shape == (3, 3)


@pytest.mark.parametrize("form", ["{} Jan 2024", "0{}-MAR-24", "September {}, 2024", "2024-01-0{}"])
def test_dates_as_text_are_refused_with_the_value_that_is_none(form):
    days = [*map(form.format, range(1, 5)), "Total"]
    with pytest.raises(lr.DataError, match=r"dates as text.* beside 'Total'"):
        lr.design_matrix("~ day", {"day": days * 2})
