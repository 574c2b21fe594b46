"""What `center` returns: the caller's kind of container, which also remembers the means."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.data import interchange
from linreg.data.subclassing import KeepsMetadata
from linreg.data.tables import as_table
from linreg.design.design import Design
from linreg.errors import checks_arguments


class Centered:
    """Centred values, as an array, a Series or a DataFrame, with the means that were subtracted.

    Examples
    --------
    >>> import linreg as lr
    >>> x = lr.center([1, 2, 6])
    >>> x.means, x.transform([10]), x.inverse_transform([7])
    (3.0, array([7.]), array([10.]))
    """

    design: Design

    @property
    def means(self) -> Any:
        """A Series for a frame, an array for a matrix, and a float for a single vector.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.center({"a": [1, 2, 6], "b": [0, 0, 3]}).means.to_dict()
        {'a': 3.0, 'b': 1.0}
        """
        means = self.design.centers.rename("mean")
        if isinstance(self, pd.DataFrame):
            return means.set_axis(_own_labels(means.index, self))
        return means.to_numpy() if np.ndim(self) == 2 else float(means.iloc[0])  # type: ignore[arg-type]

    @checks_arguments
    def transform(self, new: Any) -> Any:
        """New values less the remembered means, in the kind of container that they came in.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.center([1, 2, 6]).transform([3, 10])
        array([0., 7.])
        """
        return shaped_like(new, self.design.transform(new))

    @checks_arguments
    def inverse_transform(self, centred: Any) -> Any:
        """Centred values with the means added back.

        Examples
        --------
        >>> import linreg as lr
        >>> lr.center([1, 2, 6]).inverse_transform([0, 7])
        array([ 3., 10.])
        """
        opposite = {atom: -mean for atom, mean in self.design.sources.centers.items()}
        return shaped_like(centred, self.design.with_centers(opposite).transform(centred))


class CenteredFrame(Centered, KeepsMetadata, pd.DataFrame):  # type: ignore[misc]
    _metadata: ClassVar[list[str]] = ["design"]


class CenteredSeries(Centered, KeepsMetadata, pd.Series):  # type: ignore[misc]
    _metadata: ClassVar[list[str]] = ["_name", "design"]


class CenteredArray(Centered, np.ndarray[Any, np.dtype[np.float64]]):
    """As with the pandas kinds, arithmetic and indexing give plain arrays."""

    def __array_finalize__(self, source: Any) -> None:
        if isinstance(source, CenteredArray):
            self.design = source.design

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain if plain.ndim else plain[()]

    def __getitem__(self, key: Any) -> Any:
        return np.asarray(self)[key]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return remembering, (np.asarray(self), self.design)


def remembering(values: Floats | pd.Series | pd.DataFrame, design: Design) -> Any:
    """Centred values as the `Centered` kind of their container, which keeps the design."""
    result: Centered
    if isinstance(values, np.ndarray):
        result = values.view(CenteredArray)
    else:
        result = CenteredSeries(values) if isinstance(values, pd.Series) else CenteredFrame(values)
    result.design = design
    return result


def shaped_like(given: Any, matrix: pd.DataFrame) -> Any:
    """The matrix in the kind of container that the caller gave."""
    if isinstance(given, pd.Series):
        if matrix.shape[1] > 1:  # it was one row of a frame
            return matrix
        return pd.Series(matrix.to_numpy()[:, 0], matrix.index, name=given.name, copy=True)
    if isinstance(given, pd.DataFrame):
        return matrix.set_axis(_own_labels(matrix.columns, given), axis=1)
    if pd.api.types.is_scalar(given):
        return matrix.to_numpy().item()
    if interchange.is_arrow(given) and getattr(given, "name", None):
        return matrix.iloc[:, 0].rename(given.name)
    if as_table(given, "X").is_named:
        return matrix
    return matrix.to_numpy(copy=True).reshape(np.shape(given))


def _own_labels(names: pd.Index, frame: pd.DataFrame) -> pd.Index:
    """A design knows columns by their names as text, which a frame's labels need not be."""
    positions = {str(each): position for position, each in enumerate(frame.columns)}
    if not all(name in positions for name in names):
        return names
    return frame.columns[[positions[name] for name in names]]
