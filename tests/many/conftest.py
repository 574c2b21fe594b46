import pytest

from linreg.many.source import SharedRows


@pytest.fixture
def solved_alone(monkeypatch):
    """The fits that were handed to the ordinary solver."""
    fits, state = [], SharedRows.state

    def noting(self, fit, **keywords):
        fits.append(fit)
        return state(self, fit, **keywords)

    monkeypatch.setattr(SharedRows, "state", noting)
    return fits


@pytest.fixture
def small_batches(monkeypatch, small_blocks):
    """Makes short windows take the route of long ones, in pieces."""
    monkeypatch.setattr("linreg.many.running._MOST_ROWS", 20)
