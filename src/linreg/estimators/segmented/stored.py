"""The ``breaks`` section of a saved fit."""

from dataclasses import replace

from linreg.design.design import Design
from linreg.design.knots import knot_of
from linreg.design.preparation import recall_like
from linreg.estimators.segmented.breaks import Break, Breaks
from linreg.estimators.segmented.profile import Profile, rounded
from linreg.formula.syntax import Chain, Name, Node, Number, render
from linreg.stored.expressions import read_expression, write_expression
from linreg.stored.fields import Field, Json, write_number, write_numbers
from linreg.terms.piecewise import Knot

_ARRAYS = ("left", "right", "deviances", "chances")


def write_breaks(breaks: Breaks) -> dict[str, Json]:
    """The keys ``on`` and ``found``."""
    found = [
        {
            "at": write_number(each.at),
            "hinge_column": each.hinge,
            "jump_column": each.jump,
            "hidden_column": each.hidden,
            "profile": each.profile and _write_profile(rounded(each.profile, each.at)),
        }
        for each in breaks.found
    ]
    return {"on": write_expression(breaks.on), "found": found}


def _write_profile(profile: Profile) -> Json:
    arrays = {key: write_numbers(getattr(profile, key)) for key in _ARRAYS}
    return arrays | {"se": write_number(profile.se), "rounded": profile.is_rounded}


def _read_profile(field: Field) -> Profile:
    left = field.get("left").numbers()
    right, deviances, chances = (field.get(key).numbers(len(left)) for key in _ARRAYS[1:])
    field.require(len(left) and deviances.min() == 0, "a profile with a best stretch")
    field.require((left < right).all() and (right[:-1] <= left[1:]).all(), "stretches in order")
    field.require(chances.min() >= 0 and abs(chances.sum() - 1) < 1e-6, "chances that sum to 1")
    is_rounded = field.has("rounded") and field.get("rounded").flag()
    return Profile(left, right, deviances, chances, field.get("se").number(0), is_rounded)


def read_breaks(field: Field, design: Design) -> Breaks:
    """The breaks in a saved section, checked against the design's columns."""
    on, jump = read_expression(field.get("on")), field.get("jump").flag()
    parts = {term.columns.start: term.parts[0] for term in design.terms if len(term.parts) == 1}
    added = []

    def column(entry: Field, knot: Knot) -> int:
        position = entry.whole()
        entry.require(position in parts and knot_of(design, parts[position]) == knot, "its column")
        added.append(parts[position])
        return position

    found = []
    steps: list[Node] = []
    for entry in field.get("found").items():
        at, bend = entry.get("at").number(), entry.get("hinge_column")
        hinge = None if jump and bend.is_null else column(bend, Knot(on, at, 1))
        if jump:
            step = column(entry.get("jump_column"), Knot(on, at, 0))
            found.append(Break(at, hinge, step, None, _read_profile(entry.get("profile"))))
            continue
        place = design.coefficient_count + len(steps)
        if (hidden := entry.get("hidden_column").whole_or_null(place, place)) is not None:
            steps.append(Chain(0, (">",), (on, Number(0, at, ""))))
        found.append(Break(at, hinge, None, hidden))
    field.require(steps == design.hidden_expressions, "breaks that account for the hidden columns")
    known = [*parts.values(), *(Name(0, name) for name, _ in design.model.predictors)]
    field.get("on").require(on in known, "a predictor or a term")

    suffix = "".join(f" + {render(part)}" for part in added)
    terms = tuple(term for term in design.model.terms if len(term) > 1 or term[0] not in added)
    model = replace(design.model, text=design.formula.removesuffix(suffix), terms=terms)
    return Breaks(on, tuple(found), recall_like(design, model))
