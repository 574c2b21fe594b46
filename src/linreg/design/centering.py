"""``center=``: subtracting means before powers and products are formed."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from linreg.data.rows import Rows
from linreg.design.design import Design
from linreg.errors import ModelWarning, OptionError, listing, suggestion, warn
from linreg.stats.moments import mean_of
from linreg.terms.expressions import Frame


class Inherited(tuple[str, ...]):
    """The names that an earlier fit centred. A new model centres those of them that it can."""


def centered(design: Design, rows: Rows, center: Any) -> Design:
    """The design with all numeric predictors centred, or the named ones."""
    design = with_means(design, rows, atoms_to_center(design, center))
    warn_if_model_changed(design)
    return design


def atoms_to_center(design: Design, center: Any) -> list[int]:
    """The positions of the atoms that ``center=`` asks for."""
    available = {atom.label: i for i, atom in enumerate(design.sources.atoms) if atom.can_center}
    if isinstance(center, bool | np.bool_):
        names = list(available) if center else []
    elif isinstance(center, Inherited):
        names = [name for name in center if name in available]
    elif isinstance(center, str):
        names = [center]
    elif isinstance(center, Iterable) and not isinstance(center, Mapping):
        names = list(map(str, center))
    else:
        raise OptionError(f"center={center!r} is not valid. Use True, False or a list of names.")
    for name in names:
        if name not in available:
            raise OptionError(
                f"center names {name!r}, which is not a numeric predictor that this model can "
                f"centre. {suggestion(name, available)} A predictor such as log(x) is named whole, "
                "and an orthogonal poly() is centred already."
            )
    return [available[name] for name in names]


def warn_if_model_changed(design: Design) -> None:
    """Warn if the centred design spans something other than the uncentred one does."""
    if reason := why_model_changed(design):
        warn(f"Centering changes this model, and not only its coefficients: {reason}", ModelWarning)


def with_means(design: Design, rows: Rows, chosen: list[int] | None = None) -> Design:
    """The design with the chosen atoms centred; by default all that can be."""
    scope, atoms, _, _ = design.sources
    frame = Frame(scope, rows)
    return design.with_centers(
        {
            i: mean_of(frame.column(atom.node), rows.frequency)
            for i, atom in enumerate(atoms)
            if atom.can_center and (chosen is None or i in chosen)
        }
    )


def why_model_changed(design: Design) -> str | None:
    """Why the centred design spans something other than the uncentred one does, if it does."""
    hierarchy = design.hierarchy()
    changed = [
        column.name
        for column in design.columns
        if any(
            hierarchy.expand(column, [atom]) is None
            for atom, _ in column.powers
            if atom in design.sources.centers
        )
    ]
    if not changed:
        return None
    names = listing(changed, 3, str)
    return f"it lacks the intercept or a lower-order term that belongs with {names}."
