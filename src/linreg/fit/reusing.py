"""The design and rows of a fit that is made from another, with some things changed."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.covariance.choice import as_stored, covariance_type, groupings_of
from linreg.data.rows import Rows, Weighting
from linreg.data.tables import Table, as_table
from linreg.data.variables import decode
from linreg.design.centering import Inherited
from linreg.design.design import Design
from linreg.design.preparation import from_arrays, model_of, prepare
from linreg.design.weighting import weighting_of
from linreg.errors import OptionError, UnknownColumnError, listing
from linreg.formula.model import Model
from linreg.formula.updating import with_dots_filled, written_out
from linreg.model.estimator import Estimator
from linreg.model.row_facts import require_rows
from linreg.model.state import State


def reused(
    estimator: Estimator, old: State, formula: Any, data: Any, changes: Mapping[str, Any], cov: Any
) -> tuple[Design, Rows, Any]:
    """The new fit's design, its rows, and ``cov`` as those rows can resolve it.

    ``data`` that have every column of the model take the place of the old rows. Other ``data``
    add columns to them. ``changes`` are the shared keywords that were given.
    """
    design = old.estimator.written_design(old)
    functions = {**design.sources.scope.functions, **(changes.get("functions") or {})}
    new = None if data is None else table_like(design, data)
    model = _model(design.model, formula, new, functions)
    if formula is None and model.endogenous and estimator.drops_instruments:
        model = _model(model, written_out(replace(model, endogenous=())), new, functions)
    model.check_parts(estimator.name, estimator.takes_absorbed, estimator.takes_instruments)
    options = {**old.keywords, "center": _centered_like(old, design), **changes}
    options |= {"functions": functions}
    if "weights" not in changes and old.counts.weighting:
        options["weights"] = old.counts.weighting
    options.pop("cov", None)
    if new is not None and all(request.name in new for request in model.requests):
        model = estimator.model_for(model, new)
        return *_on_new_rows(old, model, new, options, cov), as_stored(cov)
    rows = require_rows(old, "Without data= that has all its columns, a refit").rows
    if model is design.model and new is None and changes.keys() <= {"cov"}:
        return design, rows, cov
    wanted = (*changes.values(), *groupings_of(cov).values(), *vars(estimator).values())
    weighting = _weighting(old, changes, new)
    if weighting and new and (brought := [name for name in weighting.columns if name in new]):
        changes, wanted = {**changes, "weights": weighting}, (*wanted, *brought)
    table = _joined(design.model, rows, new, (*wanted, *dict(model.requests)))
    for key, held in (("weights", rows.precision), ("freq", rows.frequency)):
        given = changes.get(key, held)
        if isinstance(given, str) and given not in table and given == old.keywords.get(key):
            options[key] = held
            continue
        options[key] = _on_kept(rows, given, key) if key in changes and _is_values(given) else given
    named = {
        key: by for key, by in groupings_of(cov).items() if isinstance(by, str) and by in table
    }
    design, kept = prepare(estimator.model_for(model, table), table, groupings=named, **options)
    return design, replace(kept.within(rows), weighting=weighting), cov


def _weighting(old: State, changes: Mapping[str, Any], new: Table | None) -> Weighting | None:
    """Any expression for the weights of the old rows, to which a ``new`` table adds columns."""
    given, names = changes.get("weights"), tuple(dict(old.design.model.requests))
    if "weights" not in changes or (
        isinstance(given, str) and given == old.keywords.get("weights")
    ):
        return old.counts.weighting
    if not isinstance(given, str) or given in names:
        return None
    return weighting_of(given, new or Table({}, [], 0, None), names)


def table_like(design: Design, data: Any) -> Table:
    """``data`` as a table; for a fit of arrays they may be ``(X, y)``."""
    if not (isinstance(data, tuple) and len(data) == 2 and design.model.from_arrays):
        return as_table(data, "data")
    table = from_arrays(data[0], data[1], design.model.intercept)[1]
    table.add(design.response.name, data[1], "y")
    return table


def _model(old: Model, formula: Any, new: Table | None, functions: Any) -> Model:
    if formula is None:
        return old
    names = (*(request.name for request in old.requests), *(() if new is None else new.names))
    names = tuple(dict.fromkeys(names))
    text, has_dot = with_dots_filled(formula, old)
    try:
        model = model_of(text, names, (), functions, () if new is None else new.index_levels)
    except UnknownColumnError as error:
        if new is not None:
            raise
        advice = " A fit keeps only the columns that it uses: bring others with data=.\n"
        raise UnknownColumnError(str(error).replace("\n", advice, 1)) from None
    if has_dot:
        model = model_of(written_out(model), names, (), functions)
    if old.from_arrays and {name for name, _ in model.predictors} <= set(old.offered):
        return replace(model, from_arrays=True, offered=old.offered)
    return model


def _centered_like(old: State, design: Design) -> Inherited | bool:
    """The ``center=`` that a fit hands on: True takes in new predictors, and names do not."""
    names = Inherited(design.sources.atoms[atom].label for atom in design.sources.centers)
    return old.keywords.get("center") is True or names or False


def _on_new_rows(
    old: State, model: Model, new: Table, options: dict[str, Any], cov: Any
) -> tuple[Design, Rows]:
    """The new table's design and rows. What was given as values holds for the old rows only."""
    were_values = {
        "weights": old.counts.has_precision and "weights" not in options,
        "freq": old.counts.has_frequency and "freq" not in options,
        "cov": covariance_type(cov).stands_for_values,
    }
    groupings, rows = {} if were_values["cov"] else groupings_of(cov), old.kept_rows
    if not (carried := [f"{key}=" for key, was in were_values.items() if was]):
        return prepare(model, new, groupings=groupings, **options)
    keys = listing(carried, 3, str)
    refusal = OptionError(f"The fit has {keys}, but not for these rows. Give {keys} too.")
    index = pd.RangeIndex(new.length) if new.index is None else new.index
    if rows is None or not index.equals(rows.source_labels()):
        raise refusal
    for key, values in (("weights", rows.precision), ("freq", rows.frequency)):
        if were_values[key] and values is not None:
            # A row that was dropped as incomplete may be complete now, and must then be noticed.
            options[key] = rows.spread(values, 1 if rows.missing_count else 0)
    design, kept = prepare(model, new, groupings=groupings, **options)
    places = rows.spread(np.arange(rows.length), -1)
    places = places if kept.positions is None else places[kept.positions]
    if places.min() < 0:
        raise refusal
    if were_values["cov"]:
        kept = replace(kept, clusters={key: codes[places] for key, codes in rows.clusters.items()})
    return design, kept


def _joined(old: Model, rows: Rows, new: Table | None, wanted: Iterable[Any]) -> Table:
    """The old rows as a table, with the columns of the new one that any of ``wanted`` names."""
    columns = {}
    for request, variable, values in zip(old.requests, rows.variables, rows.values, strict=True):
        if not (request.as_levels and request.name in columns):
            columns[request.name] = decode(variable, values, request.as_levels)
    if new is not None:
        for name in (each for each in wanted if isinstance(each, str) and each in new):
            columns[name] = _on_kept(rows, new.column(name), f"column {name!r}")
    return Table(columns, list(columns), rows.length, rows.labels())


def _is_values(given: Any) -> bool:
    return bool(pd.api.types.is_list_like(given))


def _on_kept(rows: Rows, values: Any, role: str) -> Any:
    """Values that were given for all the source's rows, or for the fit's, on the fit's."""
    table, kept = rows.table_for(values)
    vector = table.conform(values, role)
    return vector[kept] if isinstance(vector, np.ndarray) else vector.array[kept]
