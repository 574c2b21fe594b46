"""Subclasses of DataFrame or Series that keep their own attributes when copied."""

import html
from typing import Any, ClassVar

import pandas as pd


class KeepsMetadata:
    """For a pandas subclass whose copies are of its own kind, unlike all else made from it."""

    _metadata: ClassVar[list[str]]

    def copy(self, deep: bool = True) -> Any:
        """As pandas' ``copy``. A deep one, which is the default, keeps this result's own methods.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.design_matrix("~ x", {"x": [1, 2]}).copy().design.names
        ['Intercept', 'x']
        """
        plain = super().copy(deep)  # type: ignore[misc]
        if deep is not True:  # pandas starts many a derived object from such a copy
            return plain
        again = type(self)(plain)  # type: ignore[call-arg]
        again.attrs = plain.attrs  # type: ignore[attr-defined]
        for name in self._metadata:
            setattr(again, name, getattr(self, name))
        return again

    def __copy__(self) -> Any:
        return self.copy()


class NotedTable(KeepsMetadata, pd.DataFrame):  # type: ignore[misc]
    """A table that prints a note below itself. What is derived from it is a plain DataFrame."""

    _metadata: ClassVar[list[str]] = ["_note"]
    _note = ""

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{self._note}" if self._note else super().__repr__()

    def _repr_html_(self) -> str | None:
        table: str | None = super()._repr_html_()  # type: ignore[misc]
        note = f"\n<p>{html.escape(self._note)}</p>" if self._note else ""
        return table and without_mathjax(table + note)

    def round(self, *arguments: Any, **options: Any) -> pd.DataFrame:  # type: ignore[override]
        """As `DataFrame.round`. The result keeps the note, since it is rounded to be read.

        Examples
        --------
        >>> import linreg as lr
        >>> data = {"g": list("aabb"), "h": list("uvuv"), "y": [1, 2, 4, 6]}
        >>> lr.ols("y ~ g + h", data).means("g").round(1)
           estimate   se  df  lower  upper
        g
        a       1.5  0.4   1   -3.0    6.0
        b       5.0  0.4   1    0.5    9.5
        Averaged over h with equal weights.
        """
        return with_note(super().round(*arguments, **options), self._note)


def without_mathjax(source: str) -> str:
    """HTML in a ``div`` whose classes keep a notebook from reading a $ in a name as mathematics."""
    return f'<div class="linreg tex2jax_ignore mathjax_ignore">{source}</div>'


def with_note(table: pd.DataFrame, note: str) -> pd.DataFrame:
    """The table, which then prints any ``note`` below itself."""
    if note:
        table = NotedTable(table)
        table._note = note
    return table
