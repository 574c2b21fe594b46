"""Checks on the options of the residual tests."""

import numbers

from linreg.errors import OptionError


def check_count(name: str, value: object, least: int, most: int) -> int:
    """A whole number within limits."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not is_whole or not least <= int(value) <= most:  # type: ignore[call-overload]
        raise OptionError(
            f"{name}={value!r} is not valid. Give a whole number from {least} to {most:,}."
        )
    return int(value)  # type: ignore[call-overload, no-any-return]
