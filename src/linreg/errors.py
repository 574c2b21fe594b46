"""The library's errors and warnings, and the checks on options that raise them."""

import difflib
import functools
import inspect
import numbers
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterable
from types import FrameType
from typing import ParamSpec, TypeVar

import numpy as np

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
_Class = TypeVar("_Class", bound=type)


class LinregError(Exception):
    """Base of every error that linreg raises.

    Examples
    --------
    >>> import linreg as lr
    >>> issubclass(lr.DataError, lr.LinregError), issubclass(lr.DataError, ValueError)
    (True, True)
    """


class DataError(LinregError, ValueError):
    """The data cannot be used as they are.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, float("inf")], [2, 3, 5, 6])
    Traceback (most recent call last):
    linreg.errors.DataError: Column 'x1' is infinite at row 3...
    """


class FormulaError(LinregError, ValueError):
    """A formula cannot be read, or does not suit the data.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols("y ~ x^2", {"x": [1, 2, 3, 4], "y": [2, 3, 5, 6]})
    Traceback (most recent call last):
    linreg.errors.FormulaError: Outside I(), this crosses x with itself, which adds nothing...
    """


class UnknownColumnError(FormulaError):
    """A formula names a column that the data lack."""


class OptionError(LinregError, ValueError):
    """An option has a value that is not valid.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, 4], [2, 3, 5, 6], cov="HC9")
    Traceback (most recent call last):
    linreg.errors.OptionError: cov='HC9' is not valid...
    """


class ModelError(LinregError, ValueError):
    """The model cannot answer the question, or cannot answer it accurately.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.from_json(lr.ols([1, 2, 3, 4], [2, 3, 5, 6]).to_json()).residuals
    Traceback (most recent call last):
    linreg.errors.ModelError: residuals needs the rows of the data...
    """


class ArgumentError(LinregError, TypeError):
    """An argument is missing, unknown or of the wrong type.

    Examples
    --------
    >>> import linreg as lr
    >>> lr.ols([1, 2, 3, 4], [2, 3, 5, 6], weight=[1, 1, 2, 2])
    Traceback (most recent call last):
    linreg.errors.ArgumentError: ols() got an unexpected keyword argument 'weight'...
    """


class ReadOnlyError(LinregError, AttributeError):
    """An attempt to change a fit."""


class UnknownAttributeError(LinregError, AttributeError):
    """A name that a fit does not have."""


class MissingExtraError(LinregError, ImportError):
    """An optional package is not installed.

    Examples
    --------
    >>> import linreg as lr
    >>> issubclass(lr.MissingExtraError, ImportError)  # so `except ImportError` catches it
    True
    """


class LinregWarning(UserWarning):
    """Base of every warning that linreg gives.

    Examples
    --------
    >>> import linreg as lr, warnings
    >>> with warnings.catch_warnings(action="ignore", category=lr.LinregWarning):
    ...     lr.ols([1, 2, 3, 4, None], [2, 3, 5, 6, 7]).nobs
    4
    """


class DataWarning(LinregWarning):
    """Rows were dropped, or values look like mistakes.

    Examples
    --------
    >>> import linreg as lr, warnings
    >>> with warnings.catch_warnings(action="error", category=lr.DataWarning):
    ...     lr.ols([1, 2, 3, 4, None], [2, 3, 5, 6, 7])
    Traceback (most recent call last):
    linreg.errors.DataWarning: Dropped 1 of 5 rows for missing values in x1 (1).
    """


class ModelWarning(LinregWarning):
    """The model is degenerate, or is not quite the one that was written.

    Examples
    --------
    >>> import linreg as lr, warnings
    >>> with warnings.catch_warnings(action="error", category=lr.ModelWarning):
    ...     lr.ols([1, 2, 3, 4], [2, 4, 6, 8])
    Traceback (most recent call last):
    linreg.errors.ModelWarning: The fit is perfect up to rounding, so sigma is 0, and tests...
    """


class PredictionWarning(LinregWarning):
    """The fitted data do not support a prediction.

    Examples
    --------
    >>> import linreg as lr, warnings
    >>> with warnings.catch_warnings(action="error", category=lr.PredictionWarning):
    ...     lr.ols("y ~ poly(x, 2)", {"x": [1, 2, 3, 4], "y": [1, 5, 7, 6]}).predict({"x": 9})
    Traceback (most recent call last):
    linreg.errors.PredictionWarning: Extrapolating a curve: x lies outside its fitted range...
    """


def warn(message: str, category: type[LinregWarning]) -> None:
    """Warn at the line that called into the library, however deep we are."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith(("linreg.", "functools")):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def listing(items: Iterable[object], limit: int = 6, show: Callable[[object], str] = repr) -> str:
    """The first few items, and a count of the rest."""
    items = list(items)
    first = ", ".join(map(show, items[:limit]))
    return first if len(items) <= limit else f"{first} and {len(items) - limit:,} more"


def counted(count: float, noun: str) -> str:
    """A count with its noun: ``1 row``, ``1,200 rows``."""
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known names, or else lists them."""
    folded = {candidate.strip().casefold()[:100]: candidate for candidate in known}
    nearest = difflib.get_close_matches(name.strip().casefold()[:100], folded, cutoff=0.5)
    if nearest:
        return f"Did you mean {' or '.join(repr(folded[key]) for key in nearest)}?"
    return f"The choices are {listing(folded.values(), 12)}." if folded else "There are none."


def column_advice(name: str, names: Collection[str], index_levels: Collection[str]) -> str:
    """What to do when a table lacks a column, given its columns and its index's named levels."""
    if name in index_levels:
        return "It is a level of the index. Make it a column with reset_index()."
    for joined in names:
        for mark in ";\t|,":
            if mark in joined and name in (part.strip(' "') for part in joined.split(mark)):
                shown = mark.encode("unicode_escape").decode()
                return f'It is part of the name {joined[:60]!r}. Read the file with sep="{shown}".'
    advice = suggestion(name, names)
    if any(re.fullmatch(r"Unnamed: [1-9]\d*", each) for each in names):
        advice += " If the file has a title above its header, read it with skiprows=."
    return advice


def missing_extra(feature: str, package: str, extra: str) -> MissingExtraError:
    """The error for a feature whose optional package is not installed."""
    # The command names the package, since "linreg" on PyPI is someone else's.
    return MissingExtraError(
        f"{feature} needs {package}, which is in the extra linreg[{extra}]: pip install {package}"
    )


def check_option(name: str, value: object, valid: Collection[object]) -> None:
    """Refuse a value that is not one of the valid ones."""
    if type(value).__hash__ is None or value not in valid:  # an array would compare by element
        raise OptionError(f"{name}={value!r} is not valid. Use one of {listing(valid, 20)}.")


def check_count(
    name: str, value: object, least: int, most: int | None = None, why: str = ""
) -> int:
    """A whole number within its bounds. ``why`` ends the message if it is not."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    count: int = int(value) if is_whole else least - 1  # type: ignore[call-overload]
    if count < least or (most is not None and count > most):
        bounds = f"from {least}" if most is None else f"from {least} to {most:,}"
        raise OptionError(f"{name}={value!r} is not valid. Give a whole number {bounds}{why}.")
    return count


def check_level(level: object, name: str = "level") -> float:
    """A confidence or significance level as a float strictly between 0 and 1."""
    if not isinstance(level, numbers.Real) or not (0 < level < 1 and 0 < float(level) < 1):  # type: ignore[operator]
        raise OptionError(f"{name}={level!r} is not valid. Give a fraction, such as 0.95 or 0.05.")
    return float(level)


def checks_arguments(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """The way into each public function and method, under NumPy's default error handling.

    A call that does not fit the signature is an error that lists the valid keywords.
    """

    @functools.wraps(function)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        try:
            # Whatever the caller has set: a tail probability that underflows to 0 is no error.
            with np.errstate(all="warn", under="ignore"):
                return function(*args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # raised inside the function
                raise
            keywords = [
                name
                for name, parameter in inspect.signature(function).parameters.items()
                if name != "self"
                and parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD)
            ]
            valid = listing(keywords, 20, str) or "none"
            raise ArgumentError(f"{error}. Valid keywords: {valid}.") from None

    return checked


def computes_on_access(kind: _Class) -> _Class:
    """Put a class's properties, ``repr`` and indexing under `checks_arguments` too."""
    for owner in kind.__mro__[:-1]:
        for name, member in vars(owner).items():
            if isinstance(member, property) and member.fget:
                setattr(owner, name, member.getter(checks_arguments(member.fget)))
            elif name in ("__repr__", "__getitem__"):
                setattr(owner, name, checks_arguments(member))
    return kind
