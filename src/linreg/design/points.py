"""The model at points that are made up rather than observed, as means and calibration need."""

from collections.abc import Mapping
from typing import Any

from linreg.arrays import Floats
from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ArgumentError, OptionError, suggestion
from linreg.formula.syntax import Name, Node, walk
from linreg.terms.expressions import Member


def predictor_names(design: Design) -> list[str]:
    """The data's columns on the right-hand side, each once."""
    return list(dict.fromkeys(request.name for request in design.model.predictors))


def stored_at(design: Design, name: str) -> list[int]:
    """The stored rows that hold a column: two if it is used both as numbers and in ``C()``."""
    return [i for i, request in enumerate(design.model.predictors) if request.name == name]


def numeric_names(design: Design) -> list[str]:
    """The predictors that can move by any amount: those that are never read as levels."""
    levelled = factor_names(design)
    return [name for name in predictor_names(design) if name not in levelled]


def factor_names(design: Design) -> set[str]:
    """The data's columns that are read as levels."""
    return {each.name for each in design.variables if each.is_factor}


def names_in(node: Node) -> set[str]:
    """The names of the data's columns that an expression uses."""
    root = node.argument if isinstance(node, Member) else node
    return {each.name for each in walk(root) if isinstance(each, Name)}


def read_at(at: Any, known: list[str]) -> dict[str, Any]:
    """``at=`` as a dict whose keys are all among the ``known`` predictors."""
    if at is None:
        return {}
    if not isinstance(at, Mapping):
        raise ArgumentError(
            f"at= is a dict of predictors and their values, such as {{'dose': 1}}, "
            f"not {type(at).__name__}."
        )
    given = {str(name): values for name, values in at.items()}
    for name in given:
        check_predictor("at", name, known)
    return given


def check_predictor(option: str, name: str, known: list[str]) -> None:
    """Refuse a name, given in ``option``, that is none of the ``known`` predictors."""
    if name not in known:
        raise OptionError(
            f"{option}= names {name!r}, which is not a predictor. {suggestion(name, known)}"
        )


def rows_at(design: Design, values: Floats) -> Rows:
    """Rows for m made-up points, from their stored values, (variables, m)."""
    model, scope = design.model, design.sources.scope
    rows = Rows(values, scope.variables[: len(model.predictors)], values.shape[1], None)
    return scope.prepare(rows, model.expressions(response=False))
