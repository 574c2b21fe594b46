"""A coefficient that rests on very few clusters keeps its error, with a warning."""

import numpy as np
import pandas as pd
import pytest

import linreg as lr

BY_FIRM = lr.Cluster("firm")


def panel(treated, firms=30, years=6):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(firms * years, 2)), columns=["x", "y"])
    data["firm"], data["year"] = np.divmod(data.index, years)
    data["d"] = 1.0 * (data.firm < treated)
    return data.assign(post=data.d * (data.year >= years // 2))


def effective(data):
    X = np.column_stack([np.ones(len(data)), data.x, data.d])
    shares = np.bincount(data.firm, np.linalg.pinv(X)[2] ** 2)
    return shares.sum() ** 2 / (shares**2).sum()


@pytest.mark.parametrize(("firms", "years"), [(30, 6), (30, 400), (5000, 2)])
def test_two_treated_clusters_get_a_warning_with_their_effective_number(firms, years):
    data = panel(2, firms, years)
    words = f"errors of d rest in effect on as few as {effective(data):.1f} clusters"
    with pytest.warns(lr.ModelWarning, match=words):
        fit = lr.ols("y ~ x + d", data, cov=BY_FIRM)
    with pytest.warns(lr.ModelWarning, match=words):
        lr.ols_stream("y ~ x + d", lambda: [data[::2], data[1::2]], cov=BY_FIRM)
    assert fit.se.notna().all()
    assert words in " ".join(str(lr.from_json(fit.to_json()).summary()).split())


@pytest.mark.parametrize("firms", [20, 50])
def test_so_does_a_difference_in_differences(firms):
    with pytest.warns(lr.ModelWarning, match="errors of post rest"):
        lr.ols("y ~ post + x + C(firm) + C(year)", panel(2, firms), cov=BY_FIRM)


def test_so_does_each_of_many_fits():
    data = panel(2).assign(late=lambda d: d.year > 2)
    with pytest.warns(lr.ModelWarning, match="errors of d rest"):
        lr.ols_by("y ~ x + d", data, "late", cov=BY_FIRM)


@pytest.mark.parametrize(("treated", "firms"), [(15, 30), (6, 30), (3, 6), (500, 5000)])
def test_ordinary_designs_get_none(treated, firms):
    fit = lr.ols("y ~ x + d + C(year)", panel(treated, firms), cov=BY_FIRM)
    assert "in effect" not in str(fit.summary())
