import numpy as np
import pytest

import linreg as lr
from linreg.breaks import profile
from tests.streaming.tables import quietly


@pytest.mark.parametrize("seed", range(6))
def test_pooling_a_weak_jumps_gaps_keeps_its_figures_and_a_saved_fit_small(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.random(5000)
    data = {"x": x, "y": 0.03 * seed * (x > 0.4) + rng.normal(size=len(x))}
    new = {"x": np.linspace(0.01, 0.99, 200)}
    pooled = quietly(lr.segmented, "y ~ x", data, jump=True)[0]
    assert len(pooled.to_json()) < 12_000
    monkeypatch.setattr(profile, "MOST_STRETCHES", len(x))
    whole = quietly(lr.segmented, "y ~ x", data, jump=True)[0]
    assert len(whole.to_json()) > 50_000
    assert pooled.breakpoints.equals(whole.breakpoints)
    errors = [fit.predict(new, interval="confidence").se for fit in (pooled, whole)]
    np.testing.assert_allclose(*errors, rtol=0.1)
