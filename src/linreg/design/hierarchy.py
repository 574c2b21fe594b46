"""Which columns keep their span when an atom's origin moves.

Moving the origin of x turns ``x^2 * z`` into a sum of ``x^2 * z``, ``x * z`` and ``z``. If the
design has those too, the model is the same, and only its coefficients change.
"""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from linreg.design.columns import Column, Powers
from linreg.terms.categorical import Category, Code

# A weight for each column used.
Combination = dict[int, float]


class Lower(NamedTuple):
    """One summand of an expanded column: ``weight * prod((-origin) ** power) * column``."""

    column: int
    weight: float
    origin_powers: Powers


class Hierarchy:
    """Finds products of powers and codes among a design's columns, or as sums of them.

    A constant that is absorbed is the sum of no columns.
    """

    def __init__(
        self, columns: Sequence[Column], categories: Sequence[Category], absorbs: bool = False
    ) -> None:
        self._categories = categories
        self._literal: dict[tuple[Powers, frozenset[Code]], int] = {}
        self._derived: dict[tuple[Powers, frozenset[Code]], Combination | None] = {}
        if absorbs:
            self._derived[(), frozenset()] = {}
        self._category_sets: dict[Powers, dict[frozenset[int], None]] = {}
        for position, (_, powers, codes, _) in enumerate(columns):
            self._literal.setdefault((powers, codes), position)
            if codes:
                used = frozenset(code.category for code in codes)
                self._category_sets.setdefault(powers, {})[used] = None

    def expand(self, column: Column, moved: Collection[int]) -> list[Lower] | None:
        """The other summands of a column when these atoms move, or None if the design lacks one."""
        summands = []
        choices = [range(power + 1 if atom in moved else 1) for atom, power in column.powers]
        # The binomial expansion but for its top, by the power of each atom that its origin takes.
        for taken in itertools.islice(itertools.product(*choices), 1, None):
            pairs = list(zip(column.powers, taken, strict=True))
            left = tuple((atom, power - k) for (atom, power), k in pairs if k < power)
            combination = self.express(left, column.codes)
            if combination is None:
                return None
            origin_powers = tuple((atom, k) for (atom, _), k in pairs if k)
            binomial = float(math.prod(math.comb(power, k) for (_, power), k in pairs))
            summands += [Lower(i, binomial * w, origin_powers) for i, w in combination.items()]
        return summands

    def express(self, powers: Powers, codes: frozenset[Code]) -> Combination | None:
        """The design's columns that sum to this product, or None."""
        if (powers, codes) in self._literal:
            return {self._literal[powers, codes]: 1.0}
        key = powers, codes
        if key not in self._derived:
            self._derived[key] = self._from_indicators(*key) or self._from_contrasts(*key)
        return self._derived[key]

    def _from_indicators(self, powers: Powers, codes: frozenset[Code]) -> Combination | None:
        """The indicators of all levels of further categories sum to one."""
        used = {code.category for code in codes}
        for categories in self._category_sets.get(powers, ()):
            if not used < categories:
                continue
            extra = [self._categories[i].codes(i, full=True) for i in categories - used]
            found = {}
            for cell in itertools.product(*extra):
                if (position := self._literal.get((powers, codes.union(cell)))) is None:
                    break
                found[position] = 1.0
            else:
                return found
        return None

    def _from_contrasts(self, powers: Powers, codes: frozenset[Code]) -> Combination | None:
        """An indicator that the coding left out is a sum of a constant and the contrasts."""
        for code in sorted(codes):
            rest = codes - {code}
            total: Combination = {}
            for other, weight in self._categories[code.category].in_contrasts(code):
                combination = self.express(powers, rest if other is None else rest | {other})
                if combination is None:
                    total = {}
                    break
                for position, each in combination.items():
                    total[position] = total.get(position, 0.0) + weight * each
            if total:
                return {position: weight for position, weight in total.items() if weight}
        return None
