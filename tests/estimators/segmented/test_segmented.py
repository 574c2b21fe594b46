"""Segmented fits, through the public interface. The search itself is tested in `breaks/`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr


def bent(seed, n=120, noise=0.3):
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 10, n), rng.normal(size=n)
    y = 1 + 0.5 * x - 1.2 * np.maximum(x - 6, 0) + noise * rng.normal(size=n)
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": np.resize(["a", "b", "c"], n)})


def stepped(seed, n=120, height=1.0):
    data = bent(seed, n)
    noise = np.random.default_rng([seed, 1]).normal(size=n)
    return data.assign(y=0.2 * data.x + height * (data.x > 4) + 0.3 * noise)


def test_the_lot_cost_break_is_the_textbooks(textbook):
    fit = lr.segmented("y ~ x", textbook("lot_cost"))
    estimate, se, lower, upper = fit.breakpoints.loc[1]
    assert (round(estimate, 4), round(se, 3)) == (195.7657, 10.524)
    assert (round(lower, 2), round(upper, 2), round(fit.rss, 6)) == (170.88, 220.65, 0.779712)


def test_a_known_knot_gives_the_textbooks_slopes(textbook):
    pieces = lr.ols("y ~ x + hinge(x, 200)", textbook("lot_cost")).segments()
    assert pieces["slope"].round(4).tolist() == [-0.0502, -0.0113]
    assert (pieces["end"][1], pieces["start"][2]) == (200, 200)


def test_the_nile_drops_after_1898(textbook):
    nile = textbook("nile")
    fit = lr.segmented("flow ~ 1", nile, on="year", jump=True, breaks="auto")
    assert fit.breakpoints["estimate"].tolist() == [1898.5]
    assert_allclose(fit.segments()["intercept"], nile.flow.groupby(nile.year > 1898).mean())


@pytest.mark.parametrize("cov", ["classical", "HC1"])
@pytest.mark.parametrize("weighted", [False, True])
def test_errors_are_those_of_nonlinear_least_squares(cov, weighted):
    data = bent(0)
    w = np.exp(data.z.to_numpy()) if weighted else np.ones(len(data))
    fit = lr.segmented("y ~ x + z", data, on="x", weights=w, cov=cov)
    t, b = fit.breakpoints["estimate"][1], fit.coef.to_numpy()

    def jacobian(x, z):
        return np.column_stack([x**0, x, z, np.maximum(x - t, 0), -b[3] * (x > t)])

    J = jacobian(data.x.to_numpy(), data.z.to_numpy())
    known = np.linalg.lstsq(J[:, :4] * w[:, None] ** 0.5, data.y * w**0.5, rcond=None)[0]
    e, df = data.y.to_numpy() - J[:, :4] @ known, len(data) - 5
    bread = np.linalg.inv(J.T * w @ J)
    V = bread * (w @ e**2) / df
    if cov == "HC1":
        V = bread @ (J.T * (w * e) ** 2 @ J) @ bread * len(data) / df
    assert_allclose(b, known, rtol=1e-10)
    assert_allclose([*fit.se, *fit.breakpoints["se"]], np.sqrt(np.diag(V)), rtol=1e-9)
    assert_allclose(fit.vcov, V[:4, :4], rtol=1e-8)
    assert (fit.df_resid, fit.df_model) == (df, 4)
    assert fit.aic == pytest.approx(10 - 2 * fit.loglik)
    x, z = np.array([1.0, 5.5, 9.0]), np.zeros(3)
    at = jacobian(x, z)
    predicted = fit.predict({"x": x, "z": z}, interval="confidence")
    assert_allclose(predicted["fit"], at[:, :4] @ b, rtol=1e-10)
    assert_allclose(predicted["se"] ** 2, np.diag(at @ V @ at.T), rtol=1e-9)
    second = np.array([1, 0, 0, -t, -b[3]])
    assert fit.segments()["intercept_se"][2] == pytest.approx(np.sqrt(second @ V @ second), 1e-9)


def test_a_break_on_a_data_point_keeps_the_line_continuous():
    data = {"x": np.arange(11.0), "y": [0, 1, 2, 3.1, 4, 7, 4, 2.9, 2, 1, 0]}
    fit, known = lr.segmented("y ~ x", data), lr.ols("y ~ x + hinge(x, 5)", data)
    assert fit.breakpoints["estimate"][1] == 5
    assert_allclose([*fit.coef, fit.rss, fit.r2], [*known.coef, known.rss, known.r2], rtol=1e-11)
    assert_allclose(fit.residuals, known.residuals, atol=1e-12)


def test_a_noiseless_broken_line_is_a_perfect_fit():
    with pytest.warns(lr.ModelWarning, match="perfect"):
        fit = lr.segmented("y ~ x", bent(1, noise=0), breaks="auto")
    assert_allclose([*fit.breakpoints["estimate"], *fit.coef], [6, 1, 0.5, -1.2], rtol=1e-13)


@pytest.mark.parametrize(("make", "jump"), [(bent, False), (stepped, True)])
def test_origin_units_row_order_and_centering_change_nothing(make, jump):
    data = make(2).assign(x=lambda d: (d.x * 1024).round())
    fit = lr.segmented("y ~ x", data, jump=jump)
    moved = lr.segmented("y ~ x", data.assign(x=data.x + 1.7e9, y=data.y * 1e-9)[::-1], jump=jump)
    assert_allclose(moved.breakpoints - [1.7e9, 0, 1.7e9, 1.7e9], fit.breakpoints, atol=1e-5)
    assert moved.r2 == pytest.approx(fit.r2, rel=1e-10)
    centred = lr.segmented("y ~ x", data, jump=jump, center=True)
    assert_allclose(centred.segments(), fit.segments(), rtol=1e-9)
    assert_allclose(centred.uncentered().tidy(), fit.tidy(), rtol=1e-8)
    assert_allclose(centred.uncentered().breakpoints, fit.breakpoints, rtol=1e-9)


@pytest.mark.parametrize(("make", "jump"), [(bent, False), (stepped, True)])
def test_frequency_weights_equal_repeated_rows(make, jump):
    data = make(3, 50).assign(k=np.arange(50) % 3)
    fit = lr.segmented("y ~ x", data, jump=jump, freq="k")
    repeated = lr.segmented("y ~ x", data.loc[data.index.repeat(data.k)], jump=jump)
    for read in (lr.Fit.tidy, lr.Fit.glance, lr.Fit.segments, lambda each: each.breakpoints):
        assert_allclose(read(fit), read(repeated), rtol=1e-8)
    tests = [each.diagnostics.break_test().p_value for each in (fit, repeated)]
    assert tests[0] == pytest.approx(tests[1], rel=1e-7)


@pytest.mark.parametrize("jump", [False, True])
def test_everything_that_a_fit_offers_shows_only_the_real_coefficients(jump):
    data = (stepped if jump else bent)(4)
    fit = lr.segmented("y ~ x + z + g", data, on="x", breaks=1, jump=jump)
    fit = pickle.loads(pickle.dumps(fit))
    names, checks = fit.coef.index.tolist(), fit.diagnostics
    assert len(names) == 6 + jump
    assert checks.dfbetas().columns.tolist() == fit.design.names == names
    assert checks.condition_indices().columns[2:].tolist() == names
    assert fit.standardized().index.tolist() == names[1:]
    assert_allclose(fit.design.transform(data) @ fit.coef, fit.fitted, atol=1e-12)
    assert fit.test("z = 0").p_value == pytest.approx(fit.p_values["z"], rel=1e-10)
    assert fit.test(names[-1]).statistic == pytest.approx(fit.t_values.iloc[-1], rel=1e-10)
    for kind in (2, 3):
        assert fit.anova(kind)["f"]["z"] == pytest.approx(fit.t_values["z"] ** 2, rel=1e-9)
    assert fit.anova(1)["sum_sq"].sum() == pytest.approx(fit.tss, rel=1e-10)
    assert checks.vif().index.tolist() == fit.terms
    assert fit.means("g").pairs()["estimate"].iloc[0] == pytest.approx(-fit.coef["g[b]"])
    assert fit.with_cov("HC3").breakpoints["estimate"][1] == fit.breakpoints["estimate"][1]
    assert checks.summary().problems == []
    page = str(fit.summary())
    assert "Break 1" in page
    assert max(map(len, page.splitlines())) <= 80


@pytest.mark.parametrize(("make", "jump", "truth"), [(bent, False, 6), (stepped, True, 4)])
@pytest.mark.sweep
def test_intervals_cover_the_break_and_new_responses(make, jump, truth):
    breaks, responses = [], []
    for seed in range(150):
        data = make(seed, 200)
        fit = lr.segmented("y ~ x", data[:100], jump=jump)
        breaks.append(fit.breakpoints["lower"][1] <= truth <= fit.breakpoints["upper"][1])
        new = data[100:][(data.x[100:] - truth).abs() < 0.5]
        band = fit.predict(new, interval="prediction")
        responses += new.y.between(band["lower"], band["upper"]).tolist()
    assert np.mean(breaks) >= 0.9
    assert 0.92 <= np.mean(responses) <= 0.98


@pytest.mark.parametrize("jump", [False, True])
def test_the_break_test_holds_its_size_and_finds_a_break(jump):
    rng = np.random.default_rng(5)
    x = rng.uniform(0, 10, 30)
    fits = (lr.ols(x, x + rng.normal(size=30)) for _ in range(600))
    rejected = np.mean([fit.diagnostics.break_test(jump=jump).p_value < 0.05 for fit in fits])
    assert 0.015 <= rejected <= 0.07
    data = (stepped if jump else bent)(5)
    test = lr.ols("y ~ x", data).diagnostics.break_test(jump=jump)
    assert test.p_value < 1e-6
    assert test == lr.segmented("y ~ x", data, jump=jump).diagnostics.break_test()


def test_the_break_tests_statistic_is_the_t_of_a_hinge_at_the_best_place():
    data = bent(6).assign(w=lambda d: np.exp(d.z))
    test = lr.ols("y ~ x + z", data, weights="w").diagnostics.break_test("x")
    there = lr.ols(f"y ~ x + z + hinge(x, {test.estimate!r})", data, weights="w")
    assert test.statistic == pytest.approx(there.t_values.iloc[-1], rel=1e-9)
    assert test.p_value > there.p_values.iloc[-1]


@pytest.mark.parametrize("truth", [0, 1, 2])
def test_bic_finds_the_number_of_breaks(truth):
    counts = []
    for seed in range(10):
        data = bent(seed, 150, noise=0.2)
        extra = [1.2 * np.maximum(data.x - 6, 0), 0, 1.5 * np.maximum(data.x - 3, 0)][truth]
        fit = lr.segmented("y ~ x", data.assign(y=data.y + extra), breaks="auto", max_breaks=3)
        counts.append(len(fit.breakpoints))
    assert np.mean(np.array(counts) == truth) >= 0.8


def test_a_break_along_dates_is_in_days_and_the_summary_gives_its_date():
    days = np.arange(20.0)
    data = {"t": pd.date_range("2020-03-01", periods=20), "y": 5 * (days > 9) + np.sin(days) / 9}
    fit = lr.segmented("y ~ 1", data, on="t", jump=True)
    assert fit.breakpoints["estimate"][1] == 9.5
    assert "2020-03-10 12:00:00" in str(fit.summary())


def test_no_segment_is_smaller_than_asked():
    data = bent(7)
    pieces = lr.segmented("y ~ x", data, breaks=2, jump=True, min_size=35).segments()
    assert min(data.x.between(start, end).sum() for start, end in pieces.iloc[:, :2].values) >= 35


def test_arrays_transformed_predictors_and_missing_rows_work():
    data = bent(8)
    expected = lr.segmented("y ~ x", data).breakpoints
    assert_allclose(lr.segmented(data.x.to_numpy(), data.y.to_numpy()).breakpoints, expected)
    assert_allclose(lr.segmented("y ~ log(e)", data.assign(e=np.exp(data.x))).breakpoints, expected)
    with pytest.warns(lr.DataWarning):
        gappy = lr.segmented("y ~ x", data.reindex(range(-2, len(data))))
    assert_allclose(gappy.breakpoints, expected)


def test_the_intercept_past_a_known_knot_takes_in_the_jump_and_the_hinge():
    fit = lr.ols("y ~ x + hinge(x, 4) + jump(x, 4)", stepped(9))
    b0, b1, hinge, jump = fit.coef
    assert_allclose(
        fit.segments().loc[2, ["intercept", "slope"]], [b0 + jump - 4 * hinge, b1 + hinge]
    )
    right = lr.ols("y ~ x", stepped(9).query("x > 4"))
    pooled = right.se * fit.sigma / right.sigma
    assert_allclose(fit.segments().loc[2, ["intercept_se", "slope_se"]], pooled, rtol=1e-10)


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        ("y ~ x + z", {}, "on="),
        ("y ~ x", {"on": "xx"}, "Did you mean 'x'"),
        ("y ~ x", {"on": "y"}, "response"),
        ("y ~ x + g", {"on": "g"}, "not a numeric predictor"),
        ("y ~ x", {"breaks": "many"}, "auto"),
        ("y ~ x", {"breaks": 41}, "breaks"),
        ("y ~ x", {"min_size": 100}, "100"),
        ("y ~ two", {}, "distinct.*x is two"),
    ],
)
def test_a_search_that_makes_no_sense_is_refused(formula, keywords, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.segmented(formula, bent(0).assign(two=np.arange(120) % 2), **keywords)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x", "no segments"),
        ("y ~ x + hinge(x, 5, degree=2)", "not straight"),
        ("y ~ x + I(x^2) + hinge(x, 5)", "not straight"),
        ("y ~ hinge(x, 5) + hinge(z, 0)", "on="),
    ],
)
def test_segments_are_refused_where_there_is_no_broken_line(formula, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.ols(formula, bent(0)).segments()


@pytest.mark.parametrize(
    "term", ["poly(x, 1)", "ns(x, df=1)", "scale(x)", "center(x)", "hinge(x, 2)", "jump(x, 2)"]
)
def test_a_basis_or_a_rescaled_predictor_breaks_in_the_datas_own_units(term):
    formula, data = f"y ~ {term}", bent(0)
    assert_allclose(lr.segmented(formula, data).coef, lr.segmented(formula, data, on="x").coef)
    assert lr.ols(formula, data).diagnostics.break_test().null.endswith("along x")


@pytest.mark.parametrize(
    ("formula", "same"),
    [
        ("0 + g + x", "g + x"),
        ("g + g:x", "g * x"),
        ("0 + C(g, ref='b') + C(g, ref='b'):x", "C(g, ref='b') * x"),
        ("0 + C(g, contrast='sum') + x", "C(g, contrast='sum') + x"),
        ("scale(x)", "x"),
        ("poly(x, 1)", "x"),
        ("x + offset(3 * x - 1)", "x"),
    ],
)
def test_segments_do_not_depend_on_how_the_line_is_written(formula, same):
    pieces = [lr.ols(f"y ~ {f} + hinge(x, 6)", bent(0)).segments() for f in (formula, same)]
    assert_allclose(*pieces, rtol=1e-9)


@pytest.mark.parametrize("term", ["g:I(x^2)", "offset(x^2)", "offset(x * z)", "C(x > 3)"])
def test_a_curve_hidden_in_an_interaction_or_an_offset_has_no_segments(term):
    with pytest.raises(lr.LinregError, match="not straight"):
        lr.ols(f"y ~ x + hinge(x, 6) + {term}", bent(0)).segments()


def test_means_and_calibration_share_the_predictions_doubt_about_a_jump():
    fit = lr.segmented("y ~ x + g", stepped(1), jump=True)
    x = fit.breakpoints["estimate"][1] + 0.01
    band = fit.predict({"x": x, "g": ["a", "b", "c"]}, interval="confidence")
    means = fit.means("g", at={"x": x})
    assert_allclose(means["se"], band["se"], rtol=1e-9)
    assert means.pairs()["se"].iloc[0] == pytest.approx(fit.se["g[b]"], rel=1e-9)
    y = fit.predict({"x": 5, "g": "a"}).item()
    ends = fit.inverse_predict(y, at={"g": "a"}).loc[0, ["lower", "upper"]].tolist()
    band = fit.predict({"x": ends, "g": "a"}, interval="prediction")
    assert_allclose([band["upper"][0], band["lower"][1]], y, rtol=1e-7)


def test_an_effect_allows_for_a_jump_that_may_lie_beyond_either_end():
    data = stepped(1)
    fit = lr.segmented("y ~ x", data, jump=True)
    t = float(fit.breakpoints["estimate"][1])
    known = lr.ols(f"y ~ x + hinge(x, {t!r}) + jump(x, {t!r})", data)

    def added(ask):
        return (ask(fit)["se"] ** 2 - (ask(known)["se"] * fit.sigma / known.sigma) ** 2).item()

    at_end = added(lambda each: each.predict({"x": t + 0.01}, interval="confidence"))
    assert at_end > 0.01
    assert added(lambda each: each.effect("x", t + 0.01, at=0)) == pytest.approx(at_end, rel=1e-6)
    assert added(lambda each: each.effect("x", 1e-6, at=t + 0.01)) < 1e-4 * at_end
    assert added(lambda each: each.effect("x", 0, at=t + 0.01)) > 0
    pair = fit.means("x", at={"x": [t + 0.01, 0]}).pairs()["se"].item()
    assert pair == pytest.approx(fit.effect("x", t + 0.01, at=0)["se"].item(), rel=1e-9)


@pytest.mark.parametrize("jump", [False, True])
def test_tests_of_the_models_form_count_the_break_in_their_df(jump):
    fit = lr.segmented("y ~ x", stepped(2).assign(x=lambda d: d.x.round()), jump=jump)
    assert sum(fit.diagnostics.lack_of_fit().df) == sum(fit.diagnostics.reset().df) == fit.df_resid
    assert "too small" in fit.test().note


def test_a_bend_that_a_perfect_line_does_not_need_has_no_standard_error():
    x = np.arange(10.0)
    with pytest.warns(lr.ModelWarning, match="perfect"):
        fit = lr.segmented(x, 1 + 0.1 * x)
    assert fit.breakpoints["se"].isna().all()


@pytest.mark.parametrize("cov", ["HC1", "HC3", lr.HAC(1), lr.Cluster([1, 1, 2, 2])])
def test_robust_errors_are_nan_when_the_break_takes_the_last_df(cov):
    with pytest.warns(lr.ModelWarning, match="as many coefficients"):
        fit = lr.segmented([1, 2, 3, 4], [0, 3, 1, 2.5], cov=cov)
    assert fit.se.isna().all()


def test_advice_on_a_curve_fits_the_kind_of_model():
    data = bent(0).assign(y=lambda d: d.y + 2 * np.cos(1.1 * d.x) + 0.02 * d.x**3)
    for fit, words in [
        (lr.segmented("y ~ x", data), "how many breaks"),
        (lr.ols("y ~ 0 + x", data.assign(y=data.y + 20)), "add an intercept"),
    ]:
        assert words in fit.diagnostics.summary().table["advice"]["linearity"]


@pytest.mark.parametrize("jump", [False, True])
@pytest.mark.parametrize("kind", [1, 2, 3])
def test_anova_gives_each_estimated_break_its_df(kind, jump):
    fit = lr.segmented("y ~ x + g", bent(1), breaks=2, jump=jump)
    table = fit.anova(kind, effect_sizes=True)
    assert table["df"].sum() == fit.nobs - 1
    assert table.index[-3:].tolist() == ["break 1", "break 2", "Residuals"]
    assert table.iloc[-3:-1, 1:].isna().all(axis=None)


@pytest.mark.parametrize("seed", range(12))
def test_a_bend_that_fits_alike_over_a_stretch_is_at_its_start_and_has_no_error(seed):
    # Between the clusters, the levels absorb a bend's place, and only its change of slope is left.
    rng = np.random.default_rng(seed)
    g = np.arange(60) % 2
    x = rng.uniform(0, 1, 60) + 5 * g
    table = pd.DataFrame({"x": x, "g": g, "y": np.abs(x - 3) + 1e-3 * rng.normal(size=60)})
    # Low values beside the gap keep a bend just inside either cluster from fitting better.
    ends = [table.x[g == 0].idxmax(), table.x[g == 1].idxmin()]
    table.loc[ends, "y"] -= 0.01
    for order in (table, table[::-1], table.sample(frac=1, random_state=seed)):
        with pytest.warns(lr.ModelWarning, match="standard error is NaN"):
            found = lr.segmented("y ~ x + C(g)", order).breakpoints.loc[1]
        assert found["estimate"] == x[ends[0]]
        assert np.isnan(found["se"])


def test_jumps_that_tie_give_the_first_in_any_units():
    y = np.repeat([0.0, 1.0, 0.0], 7)
    for unit in (1, 0.1, 0.3, 7, 1e5 / 3):
        fit = lr.segmented("y ~ 1", {"x": np.arange(21), "y": unit * (y + 1)}, on="x", jump=True)
        assert fit.breakpoints["estimate"][1] == 6.5


def test_the_davies_test_keeps_its_digits_where_the_model_nearly_spans_a_hinge():
    rng = np.random.default_rng(3)
    x = np.arange(26.0)
    near = np.maximum(x - 12, 0) + 2e-4 * (tilt := rng.normal(size=26))
    table = {"x": x, "near": near, "y": 5 * tilt + rng.normal(size=26)}
    found = lr.ols("y ~ x + near", table).diagnostics.break_test("x")
    assert found.estimate == pytest.approx(12)
    added = lr.ols("y ~ x + near + hinge(x, 12)", table)
    assert found.statistic == pytest.approx(added.t_values.iloc[-1], rel=1e-9)


@pytest.mark.parametrize("jump", [False, True])
def test_an_estimated_hinge_or_jump_has_no_p_value(jump):
    random = np.random.default_rng(3)
    x = random.uniform(0, 10, 60)
    fit = lr.segmented("y ~ x", {"x": x, "y": x + random.normal(size=60)}, jump=jump)
    for each in (fit, lr.from_json(fit.to_json())):
        added = each.terms[1:]
        assert each.p_values.isna().tolist() == [False, False] + [True] * len(added)
        assert each.tidy()["p_value"][added].isna().all()
        assert each.anova()["p_value"][added].isna().all()
        assert np.isnan(each.test(added[-1]).p_value)
        assert "Davies" in each.test(*added).note
        assert each.test("x").p_value == pytest.approx(each.p_values["x"])
        assert "*" not in "".join(
            line for line in str(lr.table([each])).splitlines() if "(x," in line
        )
