"""Type III hypotheses, defined without reference to any coding (Goodnight, 1978).

Give every term an indicator for each of its cells. A term's hypothesis is then the estimable
combinations that involve only it and the terms that contain it, and that are orthogonal to those
that involve the containing terms alone. With no empty cell this is the usual test under sum
contrasts, in which every cell counts equally. A flag is a factor of two levels, and flags
that exclude one another, as dummies do, are the levels of one factor.
"""

import itertools

import numpy as np

from linreg.arrays import Floats
from linreg.design.columns import Powers, Term
from linreg.design.design import Design
from linreg.design.hierarchy import Hierarchy
from linreg.errors import ModelError
from linreg.formula.syntax import Node
from linreg.inference.estimable import NEGLIGIBLE, blind_to, left_null_space
from linreg.inference.flags import flag_names, flag_parts
from linreg.inference.subspaces import Subspace, combine_coefficients, design_triangle, subspace_of
from linreg.model.aliasing import null_vectors
from linreg.model.state import State

# The cosine between two indicators that share no row, up to rounding.
_EMPTY = 1e-10


def type_three_subspaces(state: State) -> list[Subspace]:
    """The Type III hypothesis of each term."""
    design = state.design
    if state.absorbed and any(len(term.parts) > 1 for term in design.terms):
        raise ModelError(
            "Type III tests of interactions do not take absorbed effects. Use anova(2), or write "
            "the effects as factors: + C(firm)."
        )
    hierarchy = design.hierarchy()
    flags = _flags_as_factors(state, hierarchy)
    odds = _odds_against(state, hierarchy, flags)
    cells = [
        _in_kept_columns(state, _cells(design, hierarchy, term, flags, odds))
        for term in design.terms
    ]
    constant = np.zeros((len(design.columns), int(state.basis.layout.has_ones)))
    constant[:1] = 1
    if not constant.size and (ones := hierarchy.express((), frozenset())):
        constant = _in_kept_columns(state, _vectors(design, [ones]))
    factors = set(flags).union(*(term.categorical for term in design.terms))
    kinds = [({*term.parts} - factors, {*term.parts} & factors) for term in design.terms]
    everything = np.hstack([constant, *cells])
    owners = np.repeat(np.arange(-1, len(cells)), [each.shape[1] for each in (constant, *cells)])

    subspaces = []
    for position, (numeric, categorical) in enumerate(kinds):
        family = [i for i, (p, c) in enumerate(kinds) if p == numeric and c >= categorical]
        columns = [column for i in family for column in design.terms[i].columns]
        inside = np.isin(owners, family)
        weights = blind_to(state, columns, everything[:, ~inside])
        if len(family) > 1 and len(weights):
            higher = blind_to(state, columns, everything[:, ~inside | (owners == position)])
            weights = _orthogonal_to(weights, higher, everything[:, inside])
        subspaces.append(subspace_of(combine_coefficients(state, weights)))
    return subspaces


def _flags_as_factors(state: State, hierarchy: Hierarchy) -> dict[Node, int]:
    """The flags in interactions, with their atoms, unless negating one gives another model.

    It does in ``y ~ x:flag``, where the flag is a number that sets a slope to zero.
    """
    design = state.design
    crossed = [term for term in design.terms if len(term.parts) > 1]
    flags = flag_parts(design, state.remember(flag_names)) if crossed else {}

    def is_factor(part: Node, atom: int) -> bool:
        columns = [design.columns[i] for t in design.terms if part in t.parts for i in t.columns]
        return any(part in term.parts for term in crossed) and all(
            (atom, 1) in column.powers and hierarchy.expand(column, [atom]) is not None
            for column in columns
        )

    return {part: atom for part, atom in flags.items() if is_factor(part, atom)}


def _odds_against(state: State, hierarchy: Hierarchy, flags: dict[Node, int]) -> dict[int, float]:
    """For each flag's atom, the levels at which it is off over those at which it is on.

    That is 1 for a flag that is crossed with the others, and 2 for a dummy of three levels. Another
    flag divides one side into further levels if it is constant on the other side.
    """
    design, sides = state.design, {}
    for part, atom in flags.items() if len(flags) > 1 else ():
        term = next(term for term in design.terms if part in term.parts)
        powers = design.columns[term.columns.start].powers
        rest = tuple(pair for pair in powers if pair[0] != atom)  # x, in x + x:flag
        both, on = (hierarchy.express(each, frozenset()) for each in (rest, powers))
        if both and on:
            whole, own = _vectors(design, [both, on]).T
            own = own + design.sources.centers.get(atom, 0.0) * whole
            vectors = _in_kept_columns(state, np.column_stack([whole - own, own]))
            sides[part] = rest, design_triangle(state) @ vectors[state.is_kept[:-1]]
    odds = dict.fromkeys(flags.values(), 1.0)
    for part, (rest, own) in sides.items():
        crossed = {each for term in design.terms if part in term.parts for each in term.parts}
        within = [[own[:, 0]], [own[:, 1]]]
        for other, (other_rest, theirs) in sides.items():
            if other not in crossed and other_rest == rest:
                lengths = np.outer(np.linalg.norm(own, axis=0), np.linalg.norm(theirs, axis=0))
                for side, level in np.argwhere(np.abs(own.T @ theirs) <= _EMPTY * lengths):
                    within[1 - side].append(theirs[:, level])
        off, on_levels = (_rank(np.array(each)) for each in within)
        odds[flags[part]] = off / on_levels
    return odds


def _rank(rows: Floats) -> int:
    return int(np.linalg.matrix_rank(rows / np.linalg.norm(rows, axis=1, keepdims=True), _EMPTY))


def _orthogonal_to(weights: Floats, higher: Floats, cells: Floats) -> Floats:
    """The part of the span of ``weights`` that is orthogonal, cell by cell, to ``higher``."""
    on_cells, higher_on_cells = weights @ cells, higher @ cells
    lengths = np.linalg.norm(on_cells, axis=1, keepdims=True)
    return left_null_space(on_cells / lengths @ higher_on_cells.T) @ (weights / lengths)  # type: ignore[no-any-return]


def _cells(
    design: Design, hierarchy: Hierarchy, term: Term, flags: dict[Node, int], odds: dict[int, float]
) -> Floats:
    """Each of a term's numeric columns within each of its cells, in the design's columns."""
    columns = [design.columns[position] for position in term.columns]
    categories = sorted(code.category for code in columns[0].codes)
    atoms = [flags[part] for part in term.parts if part in flags]
    if not (categories or atoms):
        return _vectors(design, [{position: 1.0} for position in term.columns])
    indicators = [design.sources.categories[i].codes(i, full=True) for i in categories]

    def product(powers: Powers) -> Floats:
        """The atoms' product within each cell of the factors."""
        found = []
        for cell in itertools.product(*indicators):
            if (combination := hierarchy.express(powers, frozenset(cell))) is None:
                raise ModelError(
                    f"The model lacks a lower-order term of {term.label}, so it depends on how its "
                    "factors are coded, and Type III tests are not defined. Add that term."
                )
            found.append({i: w / design.columns[i].scale for i, w in combination.items()})
        return _vectors(design, found)

    def split(powers: Powers, atoms: list[int]) -> Floats:
        """The product at each level of these flags. A flag's column may have been centred."""
        if not atoms:
            return product(powers)
        both = split(tuple(pair for pair in powers if pair[0] != atoms[0]), atoms[1:])
        on = split(powers, atoms[1:]) + design.sources.centers.get(atoms[0], 0.0) * both
        # Orthogonality then weights each side of a flag by its number of levels.
        return np.hstack([both - on, on * np.sqrt(odds[atoms[0]])])

    return np.hstack([split(each, atoms) for each in dict.fromkeys(c.powers for c in columns)])


def _vectors(design: Design, combinations: list[dict[int, float]]) -> Floats:
    vectors = np.zeros((len(design.columns), len(combinations)))
    for i, combination in enumerate(combinations):
        vectors[list(combination), i] = list(combination.values())
    return vectors


def _in_kept_columns(state: State, vectors: Floats) -> Floats:
    """Combinations of columns (p, m), with each aliased column replaced by what it equals."""
    null = state.remember(null_vectors)
    on_aliased = vectors[list(state.solution.factor.aliased)]
    reduced = vectors - null @ on_aliased
    reduced[np.abs(reduced) <= NEGLIGIBLE * (np.abs(null) @ np.abs(on_aliased))] = 0
    return reduced
