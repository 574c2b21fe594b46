"""Fits as the arguments of the package's functions."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from linreg.errors import ArgumentError
from linreg.fit.fit import Fit
from linreg.model.state import State


def state_behind(fit: object, caller: str) -> State:
    """The state of a `Fit` that was passed to the function named ``caller``."""
    if not isinstance(fit, Fit):
        raise ArgumentError(f"{caller} takes a Fit, as ols returns it, not {type(fit).__name__}.")
    return fit._state


def formula_names(fits: Sequence[Fit]) -> list[str]:
    """Each fit's formula as its name, numbered if some are the same."""
    return told_apart([fit.design.formula for fit in fits])


def told_apart(names: list[str]) -> list[str]:
    """The names, numbered if some are the same."""
    if len(set(names)) < len(names):
        return [f"{number}: {name}" for number, name in enumerate(names, 1)]
    return names


def named_fits(
    given: tuple[Any, ...],
    caller: str,
    names_for: Callable[[Sequence[Fit]], list[str]] = formula_names,
) -> dict[Any, Fit]:
    """Fits given one by one, as one list, or as one dict whose keys are their names."""
    is_wrapped = len(given) == 1 and isinstance(given[0], Mapping | Sequence)
    fits = given[0] if is_wrapped and not isinstance(given[0], str) else given
    values = list(fits.values() if isinstance(fits, Mapping) else fits)
    others = [type(each).__name__ for each in values if not isinstance(each, Fit)]
    if others or not values:
        found = others[0] if others else "nothing"
        advice = " Give its .best." if found == "Selection" else ""
        raise ArgumentError(
            f"{caller} takes fits, such as a list or a dict of them, not {found}.{advice}"
        )
    return dict(zip(fits if isinstance(fits, Mapping) else names_for(values), values, strict=True))
