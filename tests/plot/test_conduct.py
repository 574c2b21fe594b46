"""What holds for every plot, whatever the fit."""

import io
import subprocess
import sys
import warnings

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import linreg as lr

NAMES = [name for name in dir(lr.Plots) if not name.startswith("_")]
ON_GRIDS = {"pairs", "surface", "residuals_by_predictor"}
OF_LEAST_SQUARES = {"acf", "added_variable", "cooks_distance", "influence"}


def draw(fit, name, x="x", z="z", **options):
    arguments = {"added_variable": [x], "partial_residuals": [x], "contour": [x, z]}
    arguments["event_study"] = ["g"]
    return getattr(fit.plot, name)(*arguments.get(name, []), **options)


def saved(drawn, **options):
    stream = io.StringIO()
    drawn.figure.savefig(stream, format="svg", **options)
    return stream.getvalue()


AWKWARD = {
    "perfect": lambda d: lr.ols("y ~ x + z", d.assign(y=0.1 * d.x)),
    "constant": lambda d: lr.ols("y ~ x + z", d.assign(y=1.0)),
    "saturated": lambda d: lr.ols("y ~ x + z", d[:3]),
    "one df": lambda d: lr.ols("y ~ x + z", d[:4]),
    "dates": lambda d: lr.ols("y ~ x + z", d.assign(x=d.day.dt.tz_localize("Asia/Tokyo"))),
    "durations": lambda d: lr.ols("y ~ x + z", d.assign(x=d.day - d.day.min())),
    "missing rows": lambda d: lr.ols("y ~ 0 + x + offset(z)", d.assign(y=d.y.where(d.z < 1))),
    "segmented": lambda d: lr.segmented("y ~ x + z", d, on="x", weights="w", freq="count"),
    "aliased": lambda d: lr.ols("y ~ x + z + I(2 * z) + C(w > 1)", d),
    "robust": lambda d: lr.rlm("y ~ x + z + g", d, loss="bisquare"),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.sweep
def test_every_plot_of_an_awkward_fit_is_drawn_or_says_that_it_does_not_apply(data, kind):
    with warnings.catch_warnings(action="ignore", category=lr.LinregWarning):
        fit = AWKWARD[kind](data)
    ax = plt.subplots()[1]
    for name in set(NAMES) - {*ON_GRIDS, "event_study", "path", "validation"}:
        if kind == "robust" and name in OF_LEAST_SQUARES:
            with pytest.raises(lr.ModelError, match="does not apply to a robust fit"):
                draw(fit, name, ax=ax)
        elif name == "half_normal":
            with pytest.raises(lr.ModelError, match="Lenth's test"):
                draw(fit, name, ax=ax)
        elif kind != "robust" and name == "outlier_map":
            with pytest.raises(lr.ModelError, match="has no robust weights"):
                draw(fit, name, ax=ax)
        else:
            assert draw(fit, name, ax=ax) is ax
        ax.clear()
    assert plt.get_fignums() == [ax.figure.number]
    fit.plot().draw_without_rendering()
    fit.plot.pairs(["x"])
    if kind in ("constant", "dates"):
        fit.plot.surface()
        fit.plot.residuals_by_predictor()


def test_plots_leave_the_style_alone_and_never_show(data, monkeypatch):
    monkeypatch.delattr(plt, "show")
    fit, before = lr.ols("y ~ x + z", data), matplotlib.rcParams.copy()
    figure, cells = plt.subplots(2, 2)
    assert fit.plot(ax=cells) is figure
    assert matplotlib.rcParams == before


def test_names_are_shown_as_they_are_written(data):
    odd = data.rename(columns={"x": "$x^$", "y": "a_b%", "g": "_g"}, index="${}_$".format)
    fit = lr.ols("`a_b%` ~ `$x^$` + `_g`", odd)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        text = saved(fit.plot.curve(by="_g"))
        assert all(f">{name}<" in text for name in ("$x^$", "a_b%", "_g = a"))
        assert "$x^$" in saved(fit.plot())
        assert "$x^$" in saved(fit.plot.coefficients())


def test_a_long_table_keeps_its_extreme_row_in_a_small_file():
    random, n = np.random.default_rng(0), 100_000
    x, y = random.normal(size=(2, n))
    y[777] = 12
    plot = lr.ols("y ~ x + g", {"x": x, "y": y, "g": pd.Series(x > 9).where(y > 0, True)}).plot
    for ax in plot.curve(adjusted=False), plot.curve(by="g"):
        drawn = np.vstack([each.get_offsets() for each in ax.collections])
        assert [x[777], 12] in drawn.tolist()
        assert len(drawn) < 5000
    figure = plot()
    assert all("777" in [text.get_text() for text in ax.texts] for ax in figure.axes)
    assert len(saved(figure)) < 600_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda plot: plot.curve("xx"), "Did you mean 'x'"),
        (lambda plot: plot.curve("x", "x"), "named twice"),
        (lambda plot: plot.curve(at={"z": [0, 1]}), "use by="),
        (lambda plot: plot.curve(colour="red"), "Valid keywords"),
        (lambda plot: plot.residuals("w"), "pass its values"),
        (lambda plot: plot.residuals([np.nan] * 60), "missing in 60 rows"),
        (lambda plot: plot.contour("x", "g"), "has levels"),
        (lambda plot: plot.added_variable("g"), r"g\[b\]"),
        (lambda plot: plot.partial_residuals("x"), "x:z joins"),
        (lambda plot: plot.curve(scale="log"), "original"),
        (lambda plot: plot.qq(distribution="z"), "normal"),
        (lambda plot: plot.coefficients(intercept=True, standardized=True), "no standardized"),
        (lambda plot: plot.qq(level=95), "fraction"),
        (lambda plot: plot(ax="left"), "4 matplotlib Axes"),
        (lambda plot: lr.plot_fits([]), "list or a dict"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_figure(data, call, message):
    with pytest.raises(lr.LinregError, match=message):
        call(lr.ols("y ~ x * z + g", data).plot)
    assert not plt.get_fignums()


def test_what_an_aliased_fit_cannot_estimate_is_refused(data):
    with pytest.warns(lr.ModelWarning):
        plot = lr.ols("y ~ x + z", data.assign(z=2 * data.x)).plot
    with pytest.raises(lr.ModelError, match="cannot move x"):
        plot.curve()
    with pytest.raises(lr.ModelError, match="z is aliased"):
        plot.added_variable("z")
    assert plot.coefficients().get_yticklabels()[1].get_text() == "z (aliased)"


def test_fits_of_different_responses_are_not_overlaid(data):
    with pytest.raises(lr.ModelError, match="different responses"):
        lr.plot_fits([lr.ols("y ~ x", data), lr.ols("log(y) ~ x", data)])


def test_without_matplotlib_the_error_names_the_extra(data, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("matplotlib")]:
        monkeypatch.setitem(sys.modules, module, None)
    fit = lr.ols("y ~ x + z + g", data)
    others = dict.fromkeys(("path", "validation"), lr.ridge(fit)) | {"outlier_map": lr.rlm(fit)}
    runs = {"a": [0, 1, 0, 1], "b": [0, 0, 1, 1], "y": [1, 3, 4, 9]}
    others["half_normal"] = lr.ols("y ~ a + b", runs)
    for name in NAMES:
        with pytest.raises(ImportError, match=r"linreg\[plot\]") as caught:
            draw(others.get(name, fit), name)
        assert isinstance(caught.value, lr.LinregError)


def test_importing_the_library_does_not_import_matplotlib():
    code = "import sys, linreg; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
