"""Dependencies that hold only to the rounding of float32 or float16 variables, as t = a + b does.

The solver takes every value for a float64, and would fit the rounding in t as if it were data. So
its factor is searched afterwards, which leaves every other fit, and the test of a perfect one, as
they are.
"""

from collections.abc import Iterable

import numpy as np

from linreg.arrays import Floats
from linreg.data.variables import Variable
from linreg.design.design import Design
from linreg.design.points import names_in
from linreg.linalg.factor import Factor, invert

# Rounding must be this many times less than the variation that it blurs. Else a few small steps
# from a large number, which may well be exact, would pass for the rounding of a constant.
_LEAST_VARIATION = 100
# Values that leave this many bits unused between them do not do so by chance.
_FEWEST_SPARE_BITS = 32


def roundoff_of(variables: Iterable[Variable]) -> float:
    """The greatest relative error in storing a value of any of these; 0 if all are float64."""
    bits = min((variable.bits for variable in variables), default=64)
    return float(np.finfo(f"float{bits}").eps) / 2 if bits < 64 else 0.0


def blurred_columns(design: Design, factor: Factor, values: Floats) -> dict[int, float]:
    """The kept columns that earlier ones explain up to rounding, and how long that may be in each.

    ``values`` has a row for each variable: all its values, or a sample that includes the extremes.
    """
    variables = design.variables
    if not (roundoff := roundoff_of(variables)):
        return {}
    kept = np.delete(np.arange(len(design.columns)), factor.aliased)
    if not (roundoff * factor.magnitudes @ np.abs(factor.inverse.high) >= 1)[kept].any():
        return {}

    _, atoms, categories, _ = design.sources
    roundoffs = {each.name: _carried(each, values[i]) for i, each in enumerate(variables)}
    names = [
        {name for atom, _ in column.powers for name in names_in(atoms[atom].node)}
        | {categories[code.category].name for code in column.codes}
        for column in design.columns
    ]
    roundings = factor.magnitudes[:-1] * [
        max((roundoffs.get(name, 0.0) for name in own), default=0.0) for own in names
    ]
    found: dict[int, float] = {}
    while True:  # one at a time, since later columns lean on a blurred one's leftover
        triangle = _triangle(factor, kept)
        leftovers = np.abs(triangle.diagonal())
        limits = roundings[kept] @ np.abs(invert(triangle)) * leftovers
        for j in np.flatnonzero(leftovers <= limits):
            # The powers of one variable share its rounding, which so cannot make them alike.
            akin = [i for i in kept[: j + 1] if names[i] <= names[kept[j]]]
            variation = abs(_triangle(factor, akin)[-1, -1]) if len(akin) > 1 else np.inf
            if _LEAST_VARIATION * leftovers[j] < variation:
                found[int(kept[j])], kept = limits[j], np.delete(kept, j)
                break
        else:
            return found


def _triangle(factor: Factor, columns: Iterable[int]) -> Floats:
    """The triangular factor of some of the columns."""
    return np.asarray(np.linalg.qr(factor.triangle[:, list(columns)], mode="r"), float)


def _carried(variable: Variable, values: Floats) -> float:
    """A variable's relative rounding error: 0 if its values are to be taken as exact."""
    if not (roundoff := roundoff_of([variable])):
        return 0.0
    distinct = np.unique(values)
    largest = np.abs(distinct).max()
    is_whole = largest * roundoff <= 1 and (distinct == np.rint(distinct)).all()
    if is_whole or np.ptp(distinct) < _LEAST_VARIATION * roundoff * largest:
        return 0.0
    used = np.bitwise_or.reduce(np.ldexp(np.frexp(distinct)[0], 53).astype(np.int64))
    spare_bits = np.log2((used & -used) / 2**53 / roundoff)
    return 0.0 if spare_bits * len(distinct) >= _FEWEST_SPARE_BITS else roundoff
