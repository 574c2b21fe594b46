"""Plots whose text goes through LaTeX."""

import shutil

import matplotlib
import matplotlib.pyplot as plt
import pytest
from matplotlib.text import Text

import linreg as lr
from tests.plot.test_conduct import NAMES, draw
from tests.report.test_latex import compiles

X, Y = "a_b% & #1", "Việt $ή^"


def texts_of_every_plot(data):
    data = data.rename(columns={"x": X, "y": Y}).assign(g=data.g.astype(str) + "_ę{")
    fit = lr.ols(f"`{Y}` ~ `{X}` + z + g", data.set_axis([f"row_{i}%" for i in range(len(data))]))
    others = dict.fromkeys(("path", "validation"), lr.ridge(fit)) | {"outlier_map": lr.rlm(fit)}
    runs = {X: [0, 1] * 4, "b": [0, 0, 1, 1] * 2, "c": [0] * 4 + [1] * 4}
    others["half_normal"] = lr.ols("y ~ .", runs | {"y": [1, 90, 3, 95, 2, 99, 7, 91]})
    drawn = [draw(others.get(name, fit), name, x=X) for name in NAMES]
    drawn += [fit.plot(), fit.plot.curve(X, by="g"), fit.plot.box("g"), lr.stepwise(fit).plot()]
    return {text.get_text() for each in drawn for text in each.figure.findobj(Text)}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_every_text_of_every_plot_is_latex_for_itself(data, tmp_path, monkeypatch):
    # One run of LaTeX on all the texts is far quicker than matplotlib's, which has one for each.
    monkeypatch.setattr(
        "matplotlib.texmanager.TexManager.get_text_width_height_descent", lambda *_, **__: (9, 9, 0)
    )
    with matplotlib.rc_context({"text.usetex": True, "figure.max_open_warning": 0}):
        texts = texts_of_every_plot(data)
        plt.close("all")
    assert {r"a\_b\% \& \#1", r"95\% pointwise band"} <= texts
    assert compiles("\n\n".join(texts), tmp_path, r"\newcommand{\mathdefault}[1]{#1}")
