"""The ``solution`` and ``covariance`` sections: the numbers behind every estimate and error."""

from dataclasses import replace

import numpy as np

from linreg.covariance.choice import TYPES
from linreg.covariance.discounted import Discounted
from linreg.covariance.nested_effects import MIXTURES
from linreg.covariance.saved_tests import LEVELS, SavedTests, directions_and_t, tests_to_save
from linreg.design.basis import Basis
from linreg.design.rebase import rebase_of
from linreg.linalg.extended import Pair
from linreg.linalg.factor import Errors, Factor
from linreg.linalg.solver import Solution, read_solution
from linreg.model.covariance import CLASSICAL, Covariance
from linreg.model.state import State
from linreg.model.unfactored import unfactored
from linreg.stored.fields import Field, Json, write_matrix, write_number, write_numbers

# The format's own lists and limits, which stay if those for new fits change.
_MOST_SLICES = 3
_ERRORS = ("standard_errors", "residual_length", "fitted_values")


def write_solution(solution: Solution) -> Json:
    """The ``solution`` section: the coefficients, the factor and its inverse."""
    factor = solution.factor
    high, low = factor.inverse
    if not factor.triangle.size:
        return {
            "coefficients": write_numbers(solution.coefficients),
            "combination": write_numbers(high[:, -1]),
            "combination_remainder": write_numbers(low[:, -1]),
            "column_lengths": write_numbers(factor.norms),
            "residual_length": write_number(factor.residual),
        }
    return {
        "coefficients": write_numbers(solution.coefficients),
        "unit_errors": write_numbers(solution.unit_errors),
        "aliased": list(map(int, factor.aliased)),
        "residual_length": write_number(factor.residual),
        "perfect": bool(factor.perfect),
        "solver": solution.method,
        "column_lengths": write_numbers(factor.norms),
        "column_magnitudes": write_numbers(factor.magnitudes),
        "condition": write_number(factor.growth),
        "error_bounds": dict(zip(_ERRORS, write_numbers(factor.errors), strict=True)),
        "extra_precision": factor.slices,
        "triangle": write_matrix(factor.triangle),
        "inverse": write_matrix(high),
        "inverse_remainder": write_matrix(low, trimmed=True) if np.ndim(low) else None,
    }


def read_solution_of(field: Field, basis: Basis) -> Solution:
    """The solution in a ``solution`` section, whose factor is that of the basis's columns."""
    width = basis.layout.width
    if field.has("combination"):
        parts = (field.get(key).numbers(width) for key in ("combination", "combination_remainder"))
        combination = Pair(*(part[:, None] for part in parts))
        lengths = field.get("column_lengths").lengths(width), field.get("residual_length").number(0)
        with np.errstate(all="ignore"):
            solution = unfactored(basis, combination, *lengths)
        return solution._replace(coefficients=field.get("coefficients").numbers(width - 1))
    triangle, high = (field.get(name).triangle(width) for name in ("triangle", "inverse"))
    remainder = field.get("inverse_remainder")
    aliased = [each.whole(0, width - 2) for each in field.get("aliased").items()]
    field.get("aliased").require(aliased == sorted({*aliased}), "positions that rise")
    kept = np.delete(np.arange(width - 1), aliased)
    field.require(high.diagonal().all() and triangle.diagonal()[kept].all(), "of full rank")
    factor = Factor(
        triangle,
        Pair(high) if remainder.is_null else Pair(high, remainder.matrix(width)),
        field.get("column_lengths").lengths(width),
        field.get("column_magnitudes").lengths(width),
        field.get("residual_length").number(0),
        field.get("condition").number(0, finite=False),
        Errors(*(field.get("error_bounds").get(name).number(finite=False) for name in _ERRORS)),
        tuple(aliased),
        field.get("perfect").flag(),
        field.get("extra_precision").whole(0, _MOST_SLICES),
    )
    solver = field.get("solver").choice(("normal", "qr"))
    with np.errstate(all="ignore"):
        solution = read_solution(rebase_of(basis), factor, solver)
    field.require(np.isfinite(solution.mapped[:-1]).all(), "within the range of float64")
    # These two are stored, so that no other machine's arithmetic changes what was reported.
    return solution._replace(
        coefficients=field.get("coefficients").numbers(width - 1),
        unit_errors=field.get("unit_errors").lengths(width - 1),
    )


def write_covariance(state: State) -> Json:
    """The ``covariance`` section: its kind, its options and its (r, r) matrix."""
    covariance = state.covariance
    meat, choice, nested = covariance.meat, covariance.choice, covariance.nested
    if meat is None:
        matrix = None
    elif meat.size and np.array_equal(meat, np.eye(len(meat)) * meat[0, 0], equal_nan=True):
        matrix = write_number(meat[0, 0])
    else:
        matrix = write_matrix(meat, trimmed=True)
    return {
        "kind": covariance.name,
        **choice.settings(),
        **({"by_name": not choice.has_values()} if choice.columns() else {}),
        "df": covariance.df,
        "note": covariance.detail,
        "matrix": matrix,
        "nested": None if nested is None else list(map(write_numbers, nested)),
        **(_write_tests(tests_to_save(state)) if _tests_need_rows(covariance) else {}),
    }


def _tests_need_rows(covariance: Covariance) -> bool:
    choice = covariance.choice
    return covariance.meat is not None and (choice.df_vary or choice.has_own_tests)


def _write_tests(tests: SavedTests) -> Json:
    return {
        "tested": tests.positions.tolist(),
        "tests": list(map(write_numbers, tests.answers)),
        "overall": write_numbers(tests.overall),
    }


def _read_tests(field: Field, state: State) -> SavedTests:
    last = len(state.design.columns) - 1
    positions = np.array([each.whole(0, last) for each in field.get("tested").items()], np.intp)
    width = 1 + 2 * len(LEVELS) * state.covariance.choice.has_own_tests
    answers = field.get("tests").rows(len(positions), width, finite=False)
    overall = field.get("overall").numbers(3, finite=False)
    return SavedTests(positions, *directions_and_t(state, positions), answers, overall)


def read_covariance(field: Field, state: State) -> State:
    """The state with the covariance in a ``covariance`` section."""
    own = state.estimator.own_covariance
    types = TYPES | {each.name: each for each in (Discounted(), own)}  # which cov= cannot name
    kind = field.get("kind").choice((*types, "none", "M-estimate", "MM-estimate"))
    matrix = field.get("matrix")
    choice = types.get(kind, CLASSICAL).with_settings(field)
    if choice.columns() and not (field.has("by_name") and field.get("by_name").flag()):
        choice = replace(choice, stands_for_values=True)  # type: ignore[type-var]
    if matrix.is_null:
        meat = None
    elif matrix.has("rows"):
        meat = matrix.matrix(state.rank, finite=False)
    else:
        with np.errstate(invalid="ignore"):
            meat = np.eye(state.rank if state.has_factor else 1) * matrix.number(finite=False)
    df = field.get("df").whole_or_null(1)
    covariance = Covariance(kind, meat, df, field.get("note").text(), choice)
    if not field.has("nested"):  # format 1 leaves the effects nested in clusters to be inferred
        nested = choice.infer_nested(replace(state, covariance=covariance))
    else:
        nested = None if (rows := field.get("nested")).is_null else rows.rows(MIXTURES, state.rank)
    covariance = covariance._replace(nested=nested)
    if _tests_need_rows(covariance):
        tests = _read_tests(field, replace(state, covariance=covariance))
        covariance = covariance._replace(saved_tests=tests)
    return replace(state, covariance=covariance)
