"""A fit without rows gives what the full fit gives, or says that it needs the rows."""

import dataclasses
import re
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import linreg as lr
from linreg.design.points import numeric_names
from linreg.model import row_facts
from linreg.model.state import RowFacts
from linreg.prediction.cells import cell_counts
from linreg.prediction.constraints import constraints
from linreg.prediction.extrapolation import greatest_leverage
from tests.kinds_of_fit import KINDS, fit_of, intervals, new_data, table

pytestmark = pytest.mark.filterwarnings("ignore::linreg.LinregWarning")


def stripped(fit):
    state = fit._state
    is_implied = state.spans_constant and not state.basis.layout.has_ones
    facts = (
        each(state) for each in (row_facts.all_ranges, row_facts.moments, row_facts.offset_means)
    )
    constant = row_facts.constant_direction(state) if is_implied else None
    later = (each(state) for each in (greatest_leverage, cell_counts, constraints))
    known = RowFacts("It was stripped.", state.counts, *facts, constant, *later)
    return lr.Fit(replace(state, kept_rows=None, row_facts=known))


def first(fit):
    return next(iter(numeric_names(fit.design)), "none")


def others(fit):
    row = table().iloc[0]
    names = {name for name, _ in fit.design.model.predictors} - {first(fit)}
    return {name: row.get(name, 1.0) for name in names}


def factor(fit):
    return next(iter(fit.design.levels), "none")


def ax():
    return Figure().subplots()


def plainly(names, owner=lambda fit: fit):
    def ask(fit, name):
        member = getattr(owner(fit), name)
        return member() if hasattr(member, "__func__") else member

    return {name: lambda fit, _, name=name: ask(fit, name) for name in names.split()}


def within(prefix, questions):
    return {f"{prefix}.{name}": ask for name, ask in questions.items()}


ANSWERED = {
    **plainly(
        "coef se t_values p_values vcov conf_int nobs df_model df_resid sigma r2 adj_r2 rss ess "
        "tss loglik aic aicc bic terms aliased centers solver converged tidy glance test optimum "
        "multiple_r breakpoints segments details"
    ),
    **within(
        "diagnostics",
        plainly(
            "vif condition_number condition_indices principal_axes", lambda fit: fit.diagnostics
        ),
    ),
    "design": lambda fit, new: fit.design.transform(new),
    "predict": intervals,
    "predict original": lambda fit, new: fit.predict(new, "confidence", scale="original"),
    "metrics": lambda fit, new: fit.metrics(
        (new, table(7, 12).y) if fit.design.model.from_arrays else new
    ),
    "test terms": lambda fit, _: fit.test(*fit.terms[:2]),
    "anova": lambda fit, _: [fit.anova(kind, effect_sizes=True) for kind in (1, 2, "overall")],
    "anova 3": lambda fit, _: fit.anova(3),
    "with_cov": lambda fit, _: fit.with_cov("classical").se,
    "means": lambda fit, _: [fit.means(factor(fit)), fit.means(factor(fit)).pairs()],
    "effect": lambda fit, _: [fit.effect(first(fit)), fit.effect(first(fit), 0)],
    "inverse_predict": lambda fit, _: fit.inverse_predict(
        25, interval="confidence", at=others(fit)
    ),
    "repr": lambda fit, _: repr(fit),
    "table": lambda fit, _: str(lr.table([fit])),
}
DRAWN = {
    "plot.coefficients": lambda fit: fit.plot.coefficients(ax=ax()),
    "plot.curve": lambda fit: fit.plot.curve("x", at={"z": 0.5}, ax=ax()),
    "plot.curve by": lambda fit: fit.plot.curve("x", by="g", ax=ax()),
    "plot.event_study": lambda fit: fit.plot.event_study("g", ax=ax()),
    "plot.contour": lambda fit: fit.plot.contour("x", "z", ax=ax()),
    "plot.surface": lambda fit: fit.plot.surface("x", "z").axes[1],
    "plot_fits": lambda fit: lr.plot_fits([fit, fit_of("line")], ax=ax()),
}
REFUSED = {
    **plainly("fitted residuals dropped_rows predict metrics"),
    **within(
        "diagnostics",
        plainly(
            "summary influence cooks_distance dfbetas press outliers durbin_watson acf white reset "
            "lenth wooldridge outlier_map hat_matrix "
            "breusch_godfrey jarque_bera omnibus shapiro_wilk breusch_pagan break_test lack_of_fit",
            lambda fit: fit.diagnostics,
        ),
    ),
    **within(
        "plot",
        plainly(
            "half_normal "
            "pairs residuals scale_location qq histogram box acf influence cooks_distance "
            "outlier_map residuals_by_predictor residuals_in_order",
            lambda fit: fit.plot,
        ),
    ),
    "plot": lambda fit, _: fit.plot(),
    "plot.binned_means": lambda fit, _: fit.plot.binned_means(),
    "plot.added_variable": lambda fit, _: fit.plot.added_variable("x"),
    "plot.partial_residuals": lambda fit, _: fit.plot.partial_residuals("x"),
    "boxcox": lambda fit, _: lr.boxcox(fit),
    "cross_validate": lambda fit, _: lr.cross_validate(fit),
}
# Each has a test of its own, here or beside its source.
OTHERWISE = {
    "equation",
    "plot.path",
    "plot.validation",
    "update",
    "diagnostics",
    "summary",
    "standardized",
    "robust_weights",
    "uncentered",
    "to_json",
}


def outcome(ask, *arguments):
    try:
        return ask(*arguments)
    except lr.LinregError as error:
        return repr(error)


def assert_same(a, b):
    if isinstance(b, list):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    elif isinstance(b, pd.DataFrame):
        pd.testing.assert_frame_equal(a, b, check_exact=True)
    elif isinstance(b, pd.Series):
        pd.testing.assert_series_equal(a, b, check_exact=True)
    elif dataclasses.is_dataclass(b) and not hasattr(b, "_state"):
        assert_same(*(list(vars(each).values()) for each in (a, b)))
    else:
        assert repr(a) == repr(b)


def test_every_member_is_accounted_for():
    owners = {"": lr.Fit, "diagnostics.": lr.Diagnostics, "plot.": lr.Plots}
    members = {p + name for p, owner in owners.items() for name in dir(owner) if name[0] != "_"}
    assert members - {*ANSWERED, *DRAWN, *REFUSED, *OTHERWISE} == set()


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_factor_gives_is_exactly_as_with_the_rows(kind):
    fit, new = fit_of(kind), new_data(kind)
    for name, ask in ANSWERED.items():
        print(name)
        assert_same(outcome(ask, stripped(fit), new), outcome(ask, fit, new))


@pytest.mark.parametrize("name", REFUSED)
def test_the_rest_names_the_call_and_the_cause(name):
    figures = plt.get_fignums()
    with pytest.raises(lr.ModelError, match=rf"^{re.escape(name)}\b.* needs the rows.*stripped"):
        REFUSED[name](stripped(fit_of("interactions")), None)
    assert plt.get_fignums() == figures


@pytest.mark.parametrize(
    ("kind", "ask", "start"),
    [
        ("huber", lambda fit: fit.robust_weights, "robust_weights"),
        ("huber", lambda fit: fit.standardized(), "standardized"),
        ("through zero", lambda fit: fit.standardized(), "standardized"),
        ("line", lambda fit: fit.with_cov("HC1"), "Another covariance"),
        ("surface", lambda fit: fit.plot.curve("x", by="z"), "plot.curve"),
    ],
)
def test_some_calls_need_rows_only_in_some_cases(kind, ask, start):
    with pytest.raises(lr.ModelError, match=f"^{start}.* needs the rows"):
        ask(stripped(fit_of(kind)))


def test_segments_along_a_curve_that_turns_need_the_rows():
    fit = lr.ols("y ~ abs(z) + hinge(abs(z), 1)", table())
    assert fit.segments().start.iloc[0] == table().z.abs().min()
    with pytest.raises(lr.ModelError, match=r"segments\(\) along abs\(z\) needs the rows"):
        stripped(fit).segments()


def test_a_square_is_not_undone_without_knowing_the_sign_of_the_response():
    state = stripped(fit_of("negative square"))._state
    digest = state.row_facts._replace(ranges=tuple(each[:1] for each in state.row_facts.ranges))
    with pytest.raises(lr.ModelError, match=r"scale='original' .* needs the rows"):
        lr.Fit(dataclasses.replace(state, row_facts=digest)).predict({"x": 2}, scale="original")


@pytest.mark.parametrize("kind", KINDS)
def test_the_summary_lacks_only_the_residuals(kind):
    full, bare = fit_of(kind).summary().sections, stripped(fit_of(kind)).summary().sections
    assert repr(bare[:-1]) == repr(full[:-2])


@pytest.mark.parametrize("kind", KINDS)
def test_standardized_coefficients_need_only_an_intercept(kind):
    fit = fit_of(kind)
    if fit.design.model.intercept and "r2" in fit.glance():
        assert_allclose(stripped(fit).standardized(), fit.standardized(), rtol=1e-10)


@pytest.mark.parametrize("name", DRAWN)
def test_plots_of_the_model_have_the_same_lines_and_title(name):
    full, bare = (DRAWN[name](fit) for fit in (fit_of("surface"), stripped(fit_of("surface"))))
    assert isinstance(bare, Axes)
    assert bare.get_title() == full.get_title().replace("Adjusted to", "At")
    assert len(bare.lines) == len(full.lines)
    for ours, theirs in zip(bare.lines, full.lines, strict=True):
        assert_array_equal(ours.get_xydata(), theirs.get_xydata())


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"freq": "k"}, {"cov": "HC3"}])
@pytest.mark.parametrize(
    "formulas",
    [
        ("y ~ 1", "y ~ x", "y ~ poly(x, 2)", "y ~ poly(x, 4) + g"),
        ("y ~ x * g + z", "y ~ 0 + g", "y ~ C(g, contrast='sum') + year + I(year^2)"),
        ("y ~ 0 + x", "y ~ x + z", "y ~ x + double + z + bs(w, df=4)"),
        ("y ~ x + offset(z)", "y ~ x + hinge(x, 5) + offset(z)", "y ~ g + offset(z)"),
    ],
)
def test_compare_gives_the_same_table(formulas, options):
    fits = [lr.ols(formula, table(), **options) for formula in formulas]
    expected = lr.compare(fits)
    assert expected.f.count()
    assert_allclose(lr.compare(list(map(stripped, fits))), expected, rtol=1e-10)
    assert_allclose(lr.compare(stripped(fits[0]), *fits[1:]), expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda data: lr.ols("y ~ x + z", data[1:]), "different rows"),
        (lambda data: lr.ols("y ~ x + z", data, weights="w"), "weights differ"),
        (lambda data: lr.ols("y ~ x + z", table(1)), "different sums"),
        (lambda data: lr.ols("negative ~ x + z", data), "different sums"),
        (lambda data: lr.ols("I(y + 1e-6) ~ x + z", data), "different sums"),
        (lambda data: lr.ols("y ~ x + offset(z)", data), "offsets needs the rows"),
    ],
)
def test_compare_refuses_fits_of_other_data(other, message):
    with pytest.raises(lr.LinregError, match=message):
        lr.compare(stripped(fit_of("line")), stripped(other(table())))


def test_a_shared_name_is_not_enough_for_an_f_test():
    data = table()
    shuffled = lr.ols("y ~ x + z", data.assign(x=np.roll(data.x, 1)))
    found = lr.compare(stripped(fit_of("line")), stripped(shuffled))
    assert found.f.isna().all()
    assert "Without rows" in found.attrs["notes"]["y ~ x + z"]
