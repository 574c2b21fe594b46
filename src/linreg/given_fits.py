"""Fits as the arguments of the package's functions."""

from collections.abc import Sequence

from linreg.errors import ArgumentError
from linreg.fit import Fit
from linreg.state import State


def state_behind(fit: object, caller: str) -> State:
    if not isinstance(fit, Fit):
        raise ArgumentError(f"{caller} takes a Fit, as ols returns it, not {type(fit).__name__}.")
    return fit._state


def formula_names(fits: Sequence[Fit]) -> list[str]:
    """Each fit's formula as its name, numbered if some are the same."""
    names = [fit.design.formula for fit in fits]
    if len(set(names)) < len(names):
        return [f"{number}: {name}" for number, name in enumerate(names, 1)]
    return names
