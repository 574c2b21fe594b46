"""Least squares in exact rational arithmetic, as the reference for the accuracy promise."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np


class Exact(NamedTuple):
    coef: list
    se: list
    rss: Fraction
    inverse: list


def rationals(values):
    """Floats as exact fractions, in an array on which arithmetic is exact too."""
    return np.array([Fraction(value) for value in np.asarray(values).tolist()], dtype=object)


def _whole(column):
    """A column as integers over one denominator, whose products are far quicker to sum."""
    ratios = [value.as_integer_ratio() for value in np.asarray(column).tolist()]
    denominator = math.lcm(*{below for _, below in ratios})
    whole = [above * (denominator // below) for above, below in ratios]
    return np.array(whole, dtype=object), denominator


def cross_products(columns, weights=None):
    whole = [_whole(column) for column in columns]
    w, w_below = (1, 1) if weights is None else _whole(weights)
    gram = [[None] * len(whole) for _ in whole]
    for i, (a, a_below) in enumerate(whole):
        weighted = a * w
        for j, (b, b_below) in enumerate(whole[: i + 1]):
            gram[i][j] = gram[j][i] = Fraction(weighted.dot(b), a_below * b_below * w_below)
    return gram


def root(value):
    """The square root of a fraction of any size, as a float."""
    half = (value.numerator.bit_length() - value.denominator.bit_length()) // 2
    return math.ldexp(math.sqrt(value / Fraction(4) ** half), half)


def least_squares(columns, y, weights=None, observations=None):
    gram = cross_products([*columns, y], weights)
    p = len(columns)
    rows = [gram[i] + [Fraction(i == j) for j in range(p)] for i in range(p)]
    for i in range(p):
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for k in range(p):
            if k != i:
                rows[k] = [a - rows[k][i] * b for a, b in zip(rows[k], rows[i], strict=True)]
    coef, inverse = [row[p] for row in rows], [row[p + 1 :] for row in rows]
    rss = gram[p][p] - sum(b * g for b, g in zip(coef, gram[p], strict=False))
    variance = rss / ((observations or len(y)) - p)
    return Exact(coef, [root(variance * inverse[i][i]) for i in range(p)], rss, inverse)


def promise_error(fit, exact):
    """The worst error of the kept coefficients and their standard errors, as the promise counts."""
    kept = fit.tidy().drop(fit.aliased)
    errors = []
    for b, se, exact_b, exact_se in zip(kept.estimate, kept.se, exact.coef, exact.se, strict=True):
        errors.append(float(abs(Fraction(b) - exact_b) / max(abs(exact_b), Fraction(exact_se))))
        errors.append(abs(se / exact_se - 1))
    return max(errors)
