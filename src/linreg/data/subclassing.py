"""Subclasses of DataFrame or Series that keep their own attributes when copied."""

from typing import Any, ClassVar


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
