"""Generated data, and every covariance, for the tests of inference."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import linreg as lr

COVARIANCES = {
    "classical": "classical",
    **{f"HC{i}": f"HC{i}" for i in range(4)},
    "one-way": lr.Cluster("firm"),
    "two-way": lr.Cluster(["firm", "period"]),
    "HAC": lr.HAC(),
}
every_covariance = pytest.mark.parametrize("cov", COVARIANCES.values(), ids=COVARIANCES)


def sample(n=300, seed=0):
    """Unbalanced factors, correlated predictors, unequal variance and shuffled labels."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.normal(3, 1, n),
            "g": rng.choice(list("abc"), n, p=[0.5, 0.3, 0.2]),
            "h": rng.choice(list("uvw"), n, p=[0.25, 0.35, 0.4]),
            "firm": rng.integers(0, 40, n),
            "period": rng.integers(0, 30, n),
            "w": rng.uniform(0.5, 2, n),
            "count": rng.integers(0, 4, n),
        },
        index=rng.permutation(n) + 1000,
    )
    data["z"] = 0.5 * data.x + rng.normal(size=n)
    shocks = rng.normal(size=40)[data.firm] + rng.normal(size=30)[data.period]
    data["y"] = 5 + data.x + (data.g == "b") + shocks + rng.normal(size=n) * data.x / 2
    return data


def with_aliasing(*args, **options):
    with pytest.warns(lr.ModelWarning, match="(?i)aliased"):
        return lr.ols(*args, **options)


def inference(fit):
    """Every figure that a covariance drives, in one array."""
    results = [fit.test(), fit.test("x = z"), fit.test("x = 1", "z = 0")]
    new = {"x": 2.5, "z": 1, "g": "b", "h": "v"}
    parts = [
        fit.tidy(),
        fit.vcov,
        *(fit.anova(kind, effect_sizes=True) for kind in (1, 2, 3, "overall")),
        *([result.statistic, result.p_value, *np.ravel(result.df)] for result in results),
        fit.predict(new, interval="confidence"),
    ]
    return np.concatenate([np.asarray(part, float).ravel() for part in parts])


def assert_same_inference(fit, other):
    assert_allclose(inference(fit), inference(other), rtol=1e-9)
