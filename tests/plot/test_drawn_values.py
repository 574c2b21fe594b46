"""What each plot draws, against an independent computation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from matplotlib import cbook, dates
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.nonparametric.smoothers_lowess import lowess

import linreg as lr
from linreg.plot.paths import selection_path


def marks(ax, number=0):
    return np.asarray(ax.collections[number].get_offsets()).T


def labelled(ax, name):
    return [each for each in (*ax.lines, *ax.collections) if each.get_label() == name]


def edges(band, x):
    corners = pd.DataFrame(band.get_paths()[0].vertices).groupby(0)[1]
    return corners.min()[x], corners.max()[x]


def test_the_curve_and_its_bands_are_predictions_at_the_stated_values(data):
    formula = "np.log(y) ~ x * z + g"
    ax = lr.ols(formula, data, center=True).plot.curve("x", at={"z": 1}, level=0.9)
    (x, mean), lower, upper = (line.get_data() for line in ax.lines)
    new = pd.DataFrame({"x": x, "z": 1, "g": "b"})
    expected = smf.ols(formula, data).fit().get_prediction(new).summary_frame(0.1).to_numpy().T
    assert_allclose([mean, *edges(ax.collections[1], x)], expected[[0, 2, 3]])
    assert_allclose([lower[1], upper[1]], expected[4:])
    peer = smf.ols(formula, data).fit()
    assert_allclose(marks(ax), [data.x, peer.predict(data.assign(z=1, g="b")) + peer.resid])
    assert ax.get_title() == "Adjusted to z = 1, g = b"
    raw = lr.ols(formula, data).plot.curve("x", at={"z": 1}, adjusted=False)
    assert_allclose(marks(raw), [data.x, np.log(data.y)])
    assert raw.get_title() == "At z = 1, g = b"


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def test_a_row_has_the_colour_of_a_line_only_if_it_has_that_value(data):
    ax = lr.ols("y ~ x * count", data).plot.curve(by="count", at={"count": [2, 3]})
    for number, count in ((0, 2), (3, 3), (6, 1)):
        assert_allclose(marks(ax, number), data[data["count"] == count][["x", "y"]].T)
    assert legend_of(ax)[:3] == ["count = 2", "count = 3", "other values of count"]


def test_a_line_at_a_percentile_says_which_rows_were_moved_to_it(data):
    fit, z = lr.ols("y ~ x * z", data), np.sort(data.z)[[5, 29]]
    ax, own = fit.plot.curve(by="z"), data[data.z < z.mean()]
    assert legend_of(ax)[0] == f"z = {z[0]:.4g} (rows at {own.z.min():.4g} to {own.z.max():.4g})"
    assert_allclose(marks(ax)[1], fit.predict(own.assign(z=z[0])) + fit.residuals[own.index])


def test_the_original_scale_undoes_the_curve_its_bands_and_the_rows(data):
    ax = lr.ols("y^-2 ~ x", data).plot.curve(scale="original", level=0.5)
    new = pd.DataFrame({"x": ax.lines[0].get_xdata()})
    peer = smf.ols("I(y**-2) ~ x", data).fit().get_prediction(new)
    expected = peer.summary_frame(0.5).to_numpy().T[[0, 4, 5]] ** -0.5
    assert_allclose([line.get_ydata() for line in ax.lines], expected)
    assert (ax.get_ylabel(), marks(ax)[1].tolist()) == ("y", data.y.tolist())


def test_fits_of_several_transformations_share_the_original_scale(data):
    fits = [lr.ols(formula, data) for formula in ("y ~ x", "log(y) ~ x", "sqrt(y) ~ 1")]
    ax = lr.plot_fits(fits, scale="original")
    x, (_, curved, level) = ax.lines[0].get_xdata(), (line.get_ydata() for line in ax.lines)
    assert_allclose(curved, np.exp(np.polyval(np.polyfit(data.x, np.log(data.y), 1), x)))
    assert_allclose(level, np.sqrt(data.y).mean() ** 2)
    assert len(ax.collections) == 1


def test_studentized_residuals_are_set_against_t(data):
    peer = smf.ols("y ~ x + z", data).fit().get_influence().resid_studentized_external
    scores = stats.t.ppf((np.arange(1, 61) - 0.375) / 60.25, 56)
    ax = lr.ols("y ~ x + z", data).plot.qq(distribution="t")
    assert_allclose(marks(ax), [scores, np.sort(peer)])
    with pytest.raises(lr.ModelError, match="against t"):
        lr.rlm("y ~ x", data).plot.qq(distribution="t")


def test_a_histogram_takes_a_count_or_edges(data):
    fit, cuts = lr.ols("y ~ x", data), [-9, -1, 0, 9]
    assert len(fit.plot.histogram(7).patches[0].get_data().values) == 7
    bars = fit.plot.histogram(cuts).patches[0].get_data().values
    assert_allclose(bars, np.histogram(fit.residuals, cuts, density=True)[0])
    for bins in (0, 2.5, "many", [1, 0], [[0, 1]]):
        with pytest.raises(lr.OptionError, match="bins="):
            fit.plot.histogram(bins)


def test_run_order_is_that_of_the_dates_and_keeps_a_dropped_runs_gap(data):
    shuffled = data.sample(frac=1, random_state=0)
    ax = lr.ols("y ~ x", shuffled.set_index("day")).plot.residuals_in_order()
    assert_allclose(ax.lines[-1].get_data(), [np.arange(1, 61), lr.ols("y ~ x", data).residuals])
    with pytest.warns(lr.LinregWarning):
        fit = lr.ols("y ~ x", data.assign(y=data.y.drop("r1")))
    assert marks(fit.plot.residuals_in_order())[0, :2].tolist() == [1, 3]


def test_values_without_a_name_are_not_called_by_the_keyword(data):
    ax = lr.ols("y ~ x", data).plot.residuals(data.z.to_numpy())
    assert ax.get_title() == "Residuals against the given values"


def test_standardized_coefficients_are_those_of_standardized_columns(data):
    peer = smf.ols("y ~ x + z", data[["x", "y", "z"]].apply(stats.zscore)).fit()
    ax = lr.ols("y ~ x + z", data).plot.coefficients(standardized=True)
    assert_allclose(ax.lines[0].get_xdata(), peer.params[1:])
    ends = np.array(ax.collections[0].get_segments())[:, 1, 0]
    assert_allclose(ends, (peer.params + peer.bse)[1:])


def test_each_level_has_its_own_line_dash_and_rows(data):
    fit = lr.ols("y ~ x * g", data)
    ax = fit.plot.curve(by="g")
    for i, (line, level) in enumerate(zip(ax.lines, "abc", strict=True)):
        assert_allclose(line.get_ydata(), fit.predict({"x": line.get_xdata(), "g": level}))
        assert_allclose(marks(ax, 3 * i)[0], data.x[data.g == level])
    assert len({line.get_linestyle() for line in ax.lines}) == 3


def test_a_weighted_fit_has_no_prediction_band(data):
    assert len(lr.ols("y ~ x", data, weights="w").plot.curve().lines) == 1


def test_a_number_read_as_levels_is_drawn_at_its_levels(data):
    fit = lr.ols("y ~ C(count) + count:z", data)
    expected = fit.predict({"count": [1, 2, 3], "z": data.z.mean()})
    assert_allclose(fit.plot.curve("count").lines[0].get_ydata(), expected)


def test_knots_are_marked_in_the_units_of_the_axis(data):
    broken = lr.segmented("y ~ z + x", data.assign(y=data.y + 3 * abs(data.x - 4)), on="x")
    cases = [
        (broken, broken.breakpoints.estimate[1]),
        (lr.ols("y ~ x + hinge(log(x), 1)", data), np.e),
        (lr.ols("y ~ ns(x, df=2)", data), data.x.median()),
        (lr.ols("y ~ day + jump(day, '2020-04-01')", data), dates.datestr2num("2020-04-01")),
    ]
    for fit, at in cases:
        (knot,) = labelled(fit.plot.curve(), "knot")
        assert knot.get_xdata()[0] == pytest.approx(at, rel=1e-12)
    assert_allclose(marks(fit.plot.curve())[0], dates.date2num(data.day))


def test_the_panel_shows_the_measures_of_a_weighted_fit(data):
    fit = lr.ols("y ~ x + g", data, weights="w")
    table, (first, qq, third, fourth) = fit.diagnostics.influence(), fit.plot().axes
    assert_allclose(marks(first), [fit.fitted, fit.residuals * data.w**0.5])
    scores = stats.norm.ppf((np.arange(1, 61) - 0.375) / 60.25)
    assert_allclose(marks(qq), [scores, np.sort(table.std_residual)])
    assert_allclose(marks(third)[1], table.std_residual.abs() ** 0.5)
    drawn = np.hstack([marks(fourth, i) for i in range(len(fourth.collections))])
    assert_allclose(np.sort(drawn), np.sort(table[["leverage", "student_residual"]].T))
    assert first.texts[0].get_text() == (fit.residuals * data.w**0.5).abs().idxmax()


def test_the_smooth_is_lowess(data):
    fit = lr.ols("y ~ x", data)
    x, heights = labelled(fit.plot.residuals("x"), "smooth")[0].get_data()
    assert_allclose(heights, lowess(fit.residuals, data.x, it=0, xvals=x), atol=1e-8)


def test_the_qq_band_is_that_of_normal_order_statistics(data):
    ax = lr.ols("y ~ x", data).plot.qq(level=0.9)
    (scores, values), ranks = marks(ax), np.arange(1, 61)
    line = np.polyfit(stats.norm.ppf([0.25, 0.75]), np.quantile(values, [0.25, 0.75]), 1)
    expected = np.polyval(line, stats.norm.ppf(stats.beta.interval(0.9, ranks, 61 - ranks)))
    assert_allclose(edges(ax.collections[1], scores), expected)


def test_the_histogram_and_its_curves_are_densities(data):
    fit = lr.ols("y ~ x", data)
    ax = fit.plot.histogram()
    (bars, cuts, _), (kernel, normal) = ax.patches[0].get_data(), ax.lines
    x, e = kernel.get_xdata(), fit.residuals
    assert_allclose(bars, np.histogram(e, cuts, density=True)[0])
    width = 0.9 * min(fit.sigma, stats.iqr(e, scale="normal")) * 60**-0.2
    assert_allclose(kernel.get_ydata(), stats.gaussian_kde(e, width / e.std())(x), atol=2e-3)
    assert_allclose(normal.get_ydata(), stats.norm.pdf(x, scale=fit.sigma))


def test_groups_outside_the_model_are_matched_by_label_and_drawn_as_boxes(data):
    fit = lr.ols("y ~ x", data)
    ax = fit.plot.residuals(data.g[::-1])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == list("abc")
    for i, (_, group) in enumerate(fit.residuals.groupby(data.g)):
        (box,) = cbook.boxplot_stats(group.to_numpy())
        heights = np.concatenate([line.get_ydata() for line in ax.lines[7 * i : 7 * i + 6]])
        expected = [box[key] for key in ("whislo", "q1", "med", "q3", "whishi")]
        assert_allclose(np.unique(heights), expected)


@pytest.mark.parametrize("name", ["curve", "qq", "histogram", "box", "acf", "scale_location"])
def test_frequency_weights_draw_the_lines_of_repeated_rows(data, name):
    repeated = data.loc[data.index.repeat(data["count"])]
    fits = lr.ols("y ~ x + z", data, freq="count"), lr.ols("y ~ x + z", repeated)
    first, second = (getattr(fit.plot, name)().lines for fit in fits)
    for one, other in zip(first, second, strict=True):
        assert_allclose(*(np.unique(np.round(e.get_ydata(), 9)) for e in (one, other)), atol=1e-8)


def test_autocorrelations_distances_and_coefficients_are_those_of_the_tables(data):
    fit = lr.ols("y ~ x + g", data, cov="HC3")
    assert_allclose(fit.plot.acf(5).lines[0].get_ydata(), fit.diagnostics.acf(5)[1:])
    stems = np.array(fit.plot.cooks_distance().collections[0].get_segments())
    assert_allclose(stems[:, 1, 1], fit.diagnostics.cooks_distance())
    for k, bars in enumerate(fit.plot.coefficients(intercept=True).collections, 1):
        ends = np.array(bars.get_segments())[..., 0].T
        assert_allclose(ends, [fit.coef - k * fit.se, fit.coef + k * fit.se])


def test_the_influence_plot_tells_rows_that_pull_from_rows_that_are_only_remote():
    random = np.random.RandomState(100)
    x = random.rand(100)
    y = 1 + x + random.normal(0, 0.1, 100)
    y[:10] = 3.1
    x[10:12] += [-1, 1]
    y[10:12] += [-1, 1]
    fit = lr.ols(x, y)
    ax = fit.plot.influence()
    pulling = labelled(ax, "influential")[0].get_offsets()[:, 0]
    assert_allclose(np.sort(pulling), np.sort(fit.diagnostics.influence().leverage[:10]))
    assert {text.get_text() for text in ax.texts} == set(map(str, range(12)))
    ax.figure.canvas.draw()
    boxes = [text.get_bbox_patch().get_window_extent() for text in ax.texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_row_of_leverage_one_is_named_although_it_cannot_be_drawn(data):
    data.loc["r5", "g"] = "alone"
    plot = lr.ols("y ~ x + g", data).plot
    assert "r5" in plot.influence().get_title()
    assert "r5" in plot.cooks_distance().get_title()


def test_added_variables_are_the_residuals_of_two_regressions(data):
    ax = lr.ols("y ~ x + z + g", data, weights="w", center=True).plot.added_variable("x")
    fits = (smf.wls(f"{name} ~ z + g", data, weights=data.w).fit() for name in "xy")
    assert_allclose(marks(ax), [fit.wresid for fit in fits])


@pytest.mark.parametrize("shift", [0, 1.7e9])
def test_partial_residuals_hold_every_term_of_the_predictor(data, shift):
    formula = "y ~ x + I(x**2) + z + g"
    peer = smf.ols(formula, data).fit()
    part = peer.params["x"] * data.x + peer.params["I(x ** 2)"] * data.x**2
    ax = lr.ols(formula, data.assign(x=data.x + shift)).plot.partial_residuals("x")
    assert_allclose(marks(ax), [data.x + shift, part - part.mean() + peer.resid], atol=1e-5)


def test_contours_join_equal_predictions_around_the_optimum(data):
    data["y"] -= (data.x - 5) ** 2 + 3 * data.z**2
    fit = lr.ols("y ~ quadratic(x, z) + g", data)
    ax = fit.plot.contour("z", "x")
    assert_allclose(ax.lines[0].get_xydata()[0], fit.optimum().point[["z", "x"]])
    z, x = ax.collections[1].get_paths()[5].vertices.T
    heights = fit.predict({"z": z.clip(data.z.min(), data.z.max()), "x": x, "g": "b"})
    assert_allclose(heights, ax.collections[1].levels[5], atol=0.05)


def test_pairs_has_the_response_in_its_last_row(data):
    cells = lr.ols("y ~ x + z", data).plot.pairs().axes
    assert_allclose(marks(cells[3]), [data.x, data.z])
    assert_allclose(marks(cells[7]), [data.z, data.y])


def test_several_fits_share_one_scatter(data):
    fits = [lr.ols("y ~ x", data), lr.rlm("y ~ poly(x, 3)", data)]
    ax = lr.plot_fits(fits)
    assert len(ax.collections) == 1
    for fit, line in zip(fits, ax.lines, strict=True):
        assert_allclose(line.get_ydata(), fit.predict({"x": line.get_xdata()}))


def test_a_fit_of_the_mean_alone_is_a_level_line_among_the_curves(data):
    ax = lr.plot_fits([lr.ols("y ~ 1", data), lr.ols("y ~ x", data)])
    level, sloped = ax.lines
    assert len(ax.collections) == 1
    assert_allclose(level.get_xdata(), sloped.get_xdata())
    assert_allclose(level.get_ydata(), data.y.mean())


def test_a_term_is_plotted_with_its_parts_in_any_order(data):
    plot = lr.ols("y ~ x * z", data).plot
    assert plot.added_variable("z:x").get_xlabel() == plot.added_variable("x:z").get_xlabel()


def test_the_box_cox_profile_peaks_at_the_power_and_spans_the_interval(data):
    found = lr.boxcox(lr.ols("y ~ x + z", data))
    x, y = map(np.asarray, found.plot().lines[0].get_data())
    assert x[y.argmax()] == found.power
    assert x[0] < found.lower < found.upper < x[-1]


@pytest.mark.parametrize(("criterion", "best"), [("aic", 1), ("adj_r2", 2)])
def test_a_path_marks_the_best_step_and_names_the_terms(criterion, best):
    table = pd.DataFrame({"aic": [3, 1, 2], "adj_r2": [0.1, 0.2, 0.3], "term": [None, "a", "b"]})
    ax = selection_path(table, criterion, None, best=best)
    assert_allclose(ax.lines[1].get_xydata(), [[best, table[criterion][best]]])
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["0", "1: a", "2: b"]
