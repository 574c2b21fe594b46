"""Rounding a jump's profile onto a grid keeps its figures, or errs on the wide side."""

import numpy as np
import pytest

import linreg as lr
from linreg.estimators.segmented import fitting
from tests.estimators.streaming.tables import quietly


def both_fits(data, monkeypatch):
    rounded = quietly(lr.segmented, "y ~ x", data, jump=True)[0]
    monkeypatch.setattr(fitting, "rounded", lambda profile, *_: profile)
    return rounded, quietly(lr.segmented, "y ~ x", data, jump=True)[0]


def errors(fit, x):
    return fit.predict({"x": x}, interval="confidence").se


@pytest.mark.parametrize("seed", range(6))
def test_a_weak_jump_keeps_its_errors_and_is_small_when_saved(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.random(5000)
    data = {"x": x, "y": 0.03 * seed * (x > 0.4) + rng.normal(size=len(x))}
    fits = both_fits(data, monkeypatch)
    assert len(fits[0].to_json()) < 12_000
    np.testing.assert_allclose(*(errors(f, np.linspace(0.01, 0.99, 200)) for f in fits), rtol=0.1)


@pytest.mark.parametrize("size", [0.5, 2, 5, 1000])
@pytest.mark.parametrize("seed", range(4))
def test_an_interval_holds_the_exact_one_and_is_under_a_tenth_wider(seed, size, monkeypatch):
    rng = np.random.default_rng(seed)
    x = rng.random(60)
    fits = both_fits({"x": x, "y": size * (x > 0.4) + rng.normal(size=len(x))}, monkeypatch)
    rounded, exact = (fit.breakpoints.loc[1] for fit in fits)
    assert (rounded["estimate"], rounded["se"]) == (exact["estimate"], exact["se"])
    for end in ("lower", "upper"):
        assert 1 <= (rounded[end] - exact["estimate"]) / (exact[end] - exact["estimate"]) < 1.1
    assert x.min() <= rounded["lower"] < rounded["upper"] <= x.max()


def test_the_rows_beside_a_huge_jump_are_not_put_in_doubt(monkeypatch):
    x, noise = np.random.default_rng(0).random((2, 60))
    fits = both_fits({"x": x, "y": 1e6 * (x > 0.4) + noise}, monkeypatch)
    np.testing.assert_allclose(*(errors(fit, x) for fit in fits), rtol=1e-12)
