"""A table that is fit to submit: its options, its footer and its formats."""

import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import linreg as lr
from tests.report.test_latex import compiles, needs_latex

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(80, 4)), columns=["x", "w", "z", "e"])
DATA = DATA.assign(d=DATA.z + RNG.normal(size=80), g=np.resize([*"abcd"], 80))
DATA = DATA.assign(y=DATA.d - DATA.x + 0.2 * DATA.w + DATA.e)
FIT = lr.ols("y ~ x + w + d", DATA)


def shown(*fits, **options):
    return lr.table(*fits, **options).to_frame()


@pytest.mark.parametrize(("times", "stars"), [((2, 3, 4), 3), ((3, 0.5, 2), 2), ((1, 0.5), 0)])
def test_an_estimate_has_a_star_for_each_threshold_that_it_is_under(times, stars):
    marks = [FIT.p_values["w"] * each for each in times]
    report = lr.table(FIT, marks=marks)
    assert report.to_frame().loc["w", "(1)"].count("*") == stars
    assert f"Marks: {'*' * len(marks)} p < {min(marks):g}, " in report.to_text()


@pytest.mark.parametrize(
    ("below", "columns", "note"),
    [
        ("se", ["se"], "Standard errors"),
        ("t", ["t"], "t statistics"),
        ("p", ["p_value"], "p-values"),
        ("ci", ["lower", "upper"], "90% intervals"),
    ],
)
def test_the_figure_below_an_estimate_is_that_of_tidy(below, columns, note):
    report = lr.table(FIT, rows=["Intercept"], below=below, level=0.9, digits=6)
    found = list(map(float, report.to_frame().iloc[1, 0][1:-1].split(",")))
    assert found == pytest.approx(FIT.tidy(0.9).loc["Intercept", columns].tolist(), rel=5e-3)
    assert f"{note} are in brackets" in report.to_text()


def test_every_figure_of_glance_can_be_chosen_in_any_order():
    figures = FIT.glance()[::-1]
    found = shown(FIT, rows=[], stats=figures.index, digits=6).iloc[1:, 0].astype(float)
    assert found.tolist() == pytest.approx(figures.tolist(), rel=5e-3)


def test_statistics_and_responses_are_renamed_and_the_covariance_is_still_named():
    options = {"stats": {"Response": "Outcome", "r2": "R2", "nobs": "N"}, "labels": {"y": "Yield"}}
    report = lr.table(FIT.with_cov("HC3"), **options)
    last = report.to_frame().iloc[-3:, 0].to_dict()
    assert last == {"Outcome": "Yield", "R2": f"{FIT.r2:.3f}", "N": "80"}
    assert "The covariance is HC3." in report.to_text()
    assert {"N", "s"} <= set(shown(FIT, labels={"nobs": "N", "Sigma": "s"}).index)


def test_figures_that_cannot_be_compared_have_rows_of_their_own():
    found = shown(FIT, lr.ols("y ~ 0 + x", DATA), lr.gls(FIT), stats={"r2": "R", "aic": "A"})[-4:]
    assert found.index.tolist() == ["R", "R (uncentred)", "A", "A (REML)"]
    assert (found != "").to_numpy().tolist() == [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_each_estimator_is_named_with_what_only_it_has():
    two_stage = lr.iv("y ~ x | g | d ~ z", DATA)
    fits = [FIT, two_stage, lr.gls(FIT), lr.quantreg(FIT, q=0.25), lr.lasso(FIT, penalty=0.1)]
    report = lr.table([*fits, lr.rlm(FIT)])
    found = report.to_frame()
    assert found.loc["Estimator"].tolist() == ["OLS", "IV", "GLS", "Quantile", "Lasso", "Robust M"]
    strength = two_stage.details.weak_instruments["d"].statistic
    assert float(found.loc["First-stage F", "(2)"]) == pytest.approx(strength, rel=5e-3)
    assert found.loc[["Instruments", "g fixed effects"], "(2)"].tolist() == ["z", "yes"]
    assert found.loc[["Penalty", "Covariance"], "(5)"].tolist() == ["0.1000", ""]
    assert "(5): These estimates have no standard errors" in report.to_text()
    assert "Estimator" not in shown(FIT).index


def test_a_control_is_called_fixed_effects_only_beside_a_fit_that_absorbs_it():
    fits = [lr.ols("y ~ x", DATA), lr.ols("y ~ x + w + g", DATA)]
    found = shown(fits, rows=["x"], stats=[], below=None)[1:]
    assert found.T.to_dict("list") == {
        "Controls for g": ["no", "yes"],
        "Other controls": ["no", "yes"],
    }
    found = shown([*fits, lr.ols("y ~ x | g", DATA)], rows=["x"])
    assert found.loc["g fixed effects"].tolist() == ["no", "yes", "yes"]


def test_rows_of_the_users_own_go_by_position_or_by_heading():
    extra = {"A": [True, None], "B": {"b": 1 / 3}, "C": pd.Series({"b": 2001, "a": 7})}
    found = shown({"a": FIT, "b": FIT}, extra=extra, stats=[])[-3:]
    assert found.to_numpy().tolist() == [["yes", ""], ["", "0.333"], ["7", "2001"]]


@pytest.mark.parametrize(
    "options",
    [
        *({"marks": each} for each in (0.05, "*", (10, 5), None)),
        *({"extra": each} for each in ([1], {"A": "y"}, {"A": [1, 2]}, {"A": {"(2)": 1}})),
        *({"stats": each} for each in (["r3"], ["r2_within"], 3)),
        *({name: 95} for name in ("below", "level", "notes", "caption")),
    ],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises((lr.OptionError, lr.ArgumentError), match=f"{next(iter(options))}="):
        lr.table(FIT, **options)


def test_html_has_a_number_and_its_marks_or_brackets_in_one_cell():
    report = lr.table(FIT, FIT)
    rows = re.findall("<tr>(.*?)</tr>", report.to_html())[1:]
    assert [re.findall(">([^<]*)</td>", row) for row in rows] == report.to_frame().values.tolist()


def with_text(text):
    options = {"labels": {"x": text, "y": text}, "stats": {"Response": text}, "notes": text}
    return lr.table({text: FIT}, extra={text: [text]}, caption=text, below="ci", **options)


def test_text_is_escaped_everywhere_unless_it_is_marked_as_latex():
    assert with_text("$a_1$").to_latex().count(r"\$a\_1\$") == 8
    marked = with_text(lr.Latex("$a_1$", "<a1>"))
    assert marked.to_latex().count("$a_1$") == marked.to_html().count("&lt;a1&gt;") == 8


@needs_latex
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_a_captioned_table_compiles_with_and_without_booktabs(preamble, tmp_path):
    body = with_text("50% of [Łódź] & β_1").to_latex() + with_text(lr.Latex("$R^2$")).to_latex()
    assert all(part in body for part in (r"\caption", r"\toprule", r"\bottomrule", "{[}$-$"))
    assert compiles(body, tmp_path, preamble)


def test_a_summary_and_a_checkup_are_frames_too():
    assert FIT.summary().to_frame()["se"].astype(float).tolist() == pytest.approx(FIT.se, rel=5e-3)
    assert any(
        title.startswith("Linearity") for title in FIT.diagnostics.summary().to_frame().index
    )


def test_a_factor_of_two_levels_is_relabelled_by_its_name():
    fit = lr.ols("y ~ law + x", DATA.assign(law=np.where(DATA.z > 0, "yes", "no")))
    assert shown(fit, rows=["law"], labels={"law": "The law"}).index[0] == "The law"


def test_coefficients_that_no_fit_selects_are_counted_and_not_listed():
    lasso = lr.lasso("y ~ x + w + d + z", DATA, penalty=0.5)
    assert lasso.details.selected == ["x", "d"]
    report = lr.table(lasso, FIT)
    assert {"w", "z", "Other controls"} & {*report.to_frame().index} == {"w"}
    assert "Not shown: 1 coefficient of zero." in report.to_text()
    for options in ({"fold": False}, {"rows": ["z"]}, {"labels": {"z": "z"}}):
        assert shown(lasso, **options).loc["z", "(1)"] == "0"
    ax = lasso.plot.coefficients(ax=Figure().subplots())
    assert [text.get_text() for text in ax.get_yticklabels()] == ["x", "d"]


@needs_latex
def test_a_wide_table_is_scaled_to_the_page_if_graphicx_is_loaded(tmp_path):
    body = lr.table([FIT] * 8, below="ci", caption="Wide").to_latex() + FIT.summary().to_latex()
    assert compiles(body, tmp_path, r"\usepackage{graphicx}")
    assert "Overfull" not in (tmp_path / "report.log").read_text(errors="replace")


@pytest.mark.parametrize("cov", [lr.Cluster("firm"), lr.Bootstrap("wild", "firm", draws=99)])
def test_a_doubt_about_a_control_s_error_is_noted_only_if_the_control_is_shown(cov):
    data = DATA.assign(firm=np.arange(80) // 2, rare=np.arange(80) < 4)
    with pytest.warns(lr.ModelWarning, match="errors of rare rest"):
        fit = lr.ols("y ~ x + rare", data, cov=cov)
    assert "errors of rare" in " ".join(lr.table(fit).to_text().split())
    assert "rare" not in lr.table(fit, rows=["x"]).to_text()


def test_weights_that_are_an_expression_are_stated():
    fits = [lr.ols("y ~ x", DATA, weights=each) for each in ("1 / x^2", DATA.x**2, None)]
    assert shown(fits).loc["Weighted"].tolist() == ["1 / x^2", "yes", ""]
    assert "The weights are 1 / x^2." in fits[0].summary().to_text()


def test_a_selection_is_refused_with_what_to_give():
    with pytest.raises(lr.ArgumentError, match=r"Give its \.best"):
        lr.table(FIT, lr.stepwise(FIT))


def test_labels_reach_the_instrumented_term_and_the_instruments():
    labels = {"d": "Dose", "z": lr.Latex("$z_1$", "Lottery")}
    report = lr.table(lr.iv("y ~ x | d ~ z", DATA), lr.iv("y ~ x | d ~ z + w", DATA), labels=labels)
    found = report.to_frame().loc[["Instrumented", "Instruments"]]
    assert found.to_numpy().tolist() == [["Dose", "Dose"], ["Lottery", "Lottery, w"]]
    assert "$z_1$" in report.to_latex()


@pytest.mark.parametrize("kind", ["CR2", "CR3"])
def test_a_kind_of_clustered_errors_is_named_without_its_row(kind):
    fit = FIT.with_cov(lr.Cluster(np.arange(80) // 2, kind))
    assert f"(40 groups) with {kind}, so" in lr.table(fit, stats=["nobs"]).to_text()


def test_a_wide_penalised_fit_prints_briefly():
    X = np.random.default_rng(0).normal(size=(20, 120))
    ridge, lasso = lr.ridge(X, X[:, -1], penalty=1), lr.lasso(X, X[:, -1], penalty=0.2)
    short, whole = (ridge.summary(fold=fold) for fold in (True, False))
    assert (len(short.to_frame()), len(whole.to_frame())) == (50, 121)
    assert "Not shown: the last 71 coefficients." in short.to_text()
    assert re.findall(r"(x\d+) =", repr(lasso)) == lasso.details.selected


def test_a_wild_bootstrap_counts_the_groups_that_its_errors_count():
    data = DATA[:21].assign(firm=np.arange(21) // 4)  # the sixth is a singleton
    fit = lr.ols(
        "d ~ z | firm", data.assign(d=data.d + 9 * data.z), cov=lr.Bootstrap("wild", "firm")
    )
    text = " ".join(lr.table(fit).to_text().split())
    assert all(each in text for each in ("(5 groups), with all 32", "under 0.0625."))
    assert fit.p_values["z"] == 0.0625
