"""Which terms cannot stand without which others. A set of terms is an int with a bit for each."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from linreg.design.design import Design
from linreg.design.term_names import term_named
from linreg.errors import OptionError, suggestion
from linreg.formula.syntax import Node
from linreg.model.state import State
from linreg.terms.polynomial import monomial


def members(terms: int) -> Iterator[int]:
    """The positions of a set's terms, in order."""
    while terms:
        lowest = terms & -terms
        yield lowest.bit_length() - 1
        terms ^= lowest


def powers_in(design: Design, parts: Iterable[Node]) -> Counter[Node]:
    """A product of parts as powers of simpler ones, so that ``I(x^2):g`` holds x twice."""
    powers: Counter[Node] = Counter()
    for part in parts:
        powers.update(monomial(part, design.sources.scope.functions)[1])
    return powers


def names_to_keep(keep: Any) -> tuple[str, ...]:
    """A caller's ``keep=`` as names, which can be read again when a search is repeated."""
    if not isinstance(keep, Iterable):
        raise OptionError(f"keep={keep!r} is not valid. Give a term's name, or a list of them.")
    return (keep,) if isinstance(keep, str) else tuple(map(str, keep))


class Marginality:
    """``below[i]`` is term i with all that it needs, and ``above[i]`` it with all that need it."""

    def __init__(self, state: State) -> None:
        self._design, terms = state.design, state.design.terms
        owners = {column: i for i, term in enumerate(terms) for column in term.columns}
        layout = state.basis.layout
        self.constant = sum({1 << owners[i] for i in layout.constant if i in owners})
        """The factor that stands in for a missing intercept, and so always stays."""
        self.below = _lower_order(state.design)
        # A column formed about an origin spans what it should only beside those that absorb it.
        for built in layout.built:
            for lower in built.lower:
                if built.position in owners and lower.column in owners:
                    self.below[owners[built.position]] |= 1 << owners[lower.column]
        while (wider := list(map(self.with_lower_terms, self.below))) != self.below:
            self.below = wider
        self.above = [0] * len(terms)
        for i, below in enumerate(self.below):
            for lower_term in members(below):
                self.above[lower_term] |= 1 << i

    def with_lower_terms(self, terms: int) -> int:
        """A set of terms together with all that they need."""
        for i in members(terms):
            terms |= self.below[i]
        return terms

    def forced(self, keep: Iterable[str]) -> int:
        """The terms that every candidate has: those named in ``keep``, with all that they need."""
        known, terms = self._design.terms, self.constant
        for name in keep:
            if (term := term_named(self._design, name)) is None:
                raise OptionError(
                    f"keep names {name!r}, which is not a term of the fit. "
                    f"{suggestion(name, (each.label for each in known))}"
                )
            terms |= 1 << known.index(term)
        return self.with_lower_terms(terms)

    def removable(self, terms: int, forced: int) -> list[int]:
        """The positions of a model's terms that are not forced, and that no other of them needs."""
        return [i for i in members(terms & ~forced) if self.above[i] & terms == 1 << i]

    def addable(self, terms: int) -> list[int]:
        """The positions of the terms outside a model that need nothing else outside it."""
        return [i for i, below in enumerate(self.below) if below & ~terms == 1 << i]


def _lower_order(design: Design) -> list[int]:
    """Each term with those that divide it, and those on which its coding rests."""
    terms = design.terms
    powers = [powers_in(design, term.parts) for term in terms]
    below = [1 << i for i in range(len(terms))]
    for i, term in enumerate(terms):
        if powers[i].total() == 1:
            continue
        below[i] |= sum(1 << j for j, other in enumerate(powers) if other < powers[i])
        # In x:z + x:g, g has contrasts only because x:z comes first.
        for factor in term.categorical:
            rest = set(term.parts) - {factor}
            holders = [j for j in range(i) if rest <= set(terms[j].parts)]
            if holders and not any(below[i] >> j & 1 for j in holders):
                below[i] |= 1 << holders[0]
    return below
