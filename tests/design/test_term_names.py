"""A coefficient is the same whatever the order of its parts, and with or without ``np.``."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr
from tests.report.test_side_by_side import cells

DATA = pd.DataFrame(np.random.default_rng(2).uniform(1, 2, (60, 5)), columns=[*"yxz", "C:N", "N:C"])
DATA = DATA.assign(g=["09:00", "10:30", "11:00"] * 20, bins=pd.cut(np.arange(60) % 10, [-1, 4, 9]))


def rows_of(*formulas, **options):
    report = lr.table([lr.ols(f"y ~ {right}", DATA) for right in formulas], **options)
    found = {name: rest for name, *rest in cells(report) if name}
    return dict(list(found.items())[: list(found).index("Response")])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("x * z", "z * x"),
        ("log(x) * g", "g * np.log(x)"),
        ("x * bins * g", "g * bins * x"),
        ("I(np.sqrt(x) + 1) + pmin(z, 1.5)", "I(sqrt(x) + 1) + np.minimum(z, 1.5)"),
        ("poly(np.log(x), 2):z", "z:poly(log(x), 2)"),
        ("`C:N` * x", "x * `C:N`"),
    ],
)
def test_two_spellings_of_a_model_share_every_row_of_a_table(one, other):
    rows = rows_of(one, other)
    assert list(rows) == lr.ols(f"y ~ {one}", DATA).design.names
    assert all(first == second != "" for first, second in rows.values())


@pytest.mark.parametrize("name", ["log(x):z", "z:np.log(x)", "z:log(x)", "np.log(x) : z"])
def test_rows_and_labels_take_any_spelling(name):
    rows = rows_of("log(x) * z", "z * np.log(x)", rows=[name], labels={name: "Both"})
    assert list(rows) == ["Both", "Other controls"]
    assert rows["Both"][0] == rows["Both"][1] != ""


def test_columns_whose_names_hold_a_colon_are_no_interactions():
    assert list(rows_of("`C:N`", "`N:C`")) == ["Intercept", "C:N", "N:C"]
    with pytest.raises(lr.FormulaError, match="no coefficient 'N:C'"):
        lr.ols("y ~ `C:N`", DATA).test("N:C")


def test_the_callers_own_log_is_not_numpys():
    own = lr.ols("y ~ log(x) + np.log(x)", DATA, functions={"log": np.sin})
    assert own.test("np.log(x) = 0").estimate == pytest.approx(own.coef["np.log(x)"], rel=1e-10)
    rows = {name: rest for name, *rest in cells(lr.table(own, lr.ols("y ~ np.log(x)", DATA)))}
    assert rows["log(x)"][1] == "" != rows["np.log(x)"][1]


@pytest.mark.parametrize(
    ("written", "own"),
    [
        ("z:log(x)", "np.log(x):z"),
        ("log(x) = 1", "np.log(x) = 1"),
        ("-z:log(x) + 2 * z = 1", "-`np.log(x):z` + 2 * z = 1"),
        ("g[10:30]:z:log(x) = g[11:00]:z", "np.log(x):z:g[10:30] = z:g[11:00]"),
        ("log(x):g[10:30]:z", "np.log(x):z:g[10:30]"),
        ("g:log(x)", "np.log(x):g"),
        ({"z:log(x)": 1, "z": 2}, {"np.log(x):z": 1, "z": 2}),
    ],
)
def test_a_hypothesis_takes_any_spelling(written, own):
    fit = lr.ols("y ~ np.log(x) * z * g", DATA)
    assert fit.test(written).statistic == fit.test(own).statistic


def test_a_formula_has_one_term_for_both_spellings():
    assert lr.ols("y ~ np.log(x) + z - log(x)", DATA).terms == ["z"]
    assert lr.ols("y ~ log(x) + np.log(x):z + np.log(x)", DATA).terms == ["log(x)", "log(x):z"]


def test_a_level_is_found_in_any_order_and_what_is_left_out_has_one_line():
    rows = rows_of("log(x) * g", "g * np.log(x)", rows=["g[10:30]:np.log(x)"])
    lines = ["Controls for g", "log(x) slopes by g", "Other controls"]
    assert list(rows) == ["log(x):g[10:30]", *lines]
    assert all(first == second != "" for first, second in rows.values())


def test_saved_fits_are_nested_whatever_their_spelling():
    fits = [lr.ols(f"y ~ {right}", DATA) for right in ("log(x):z", "z * np.log(x)")]
    saved = [lr.from_json(fit.to_json()) for fit in fits]
    found, expected = (lr.compare(*each)["p_value"].iloc[1] for each in (saved, fits))
    assert found == pytest.approx(expected, rel=1e-9)
